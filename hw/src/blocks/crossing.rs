//! Carries one register access at a time from the host's clock to the trigger's, and back.

use rust_hdl_core::prelude::*;
use rust_hdl_widgets::prelude::*;

/// Each direction holds its data still and toggles one bit, which crosses through two flip-flops.
/// It has no reset, so resetting either side can neither repeat an access nor leave one half done.
#[derive(LogicBlock, Default)]
pub struct Crossing {
    pub host_clk: Signal<In, Clock>,
    /// Starts an access; only while `idle`.
    pub start: Signal<In, Bit>,
    pub write: Signal<In, Bit>,
    pub address: Signal<In, Bits<8>>,
    pub write_data: Signal<In, Bits<32>>,
    pub idle: Signal<Out, Bit>,
    /// A pulse; `read_data` is valid from the next cycle until the next one.
    pub done: Signal<Out, Bit>,
    pub read_data: Signal<Out, Bits<32>>,
    pub clk: Signal<In, Clock>,
    pub bus_request: Signal<Out, Bit>,
    pub bus_write: Signal<Out, Bit>,
    pub bus_address: Signal<Out, Bits<8>>,
    pub bus_write_data: Signal<Out, Bits<32>>,
    pub bus_done: Signal<In, Bit>,
    pub bus_read_data: Signal<In, Bits<32>>,
    asked: DFF<Bit>,
    held_write: DFF<Bit>,
    held_address: DFF<Bits<8>>,
    held_data: DFF<Bits<32>>,
    answered_sync1: DFF<Bit>,
    answered_sync2: DFF<Bit>,
    answer_seen: DFF<Bit>,
    answer: DFF<Bits<32>>,
    asked_sync1: DFF<Bit>,
    asked_sync2: DFF<Bit>,
    ask_seen: DFF<Bit>,
    requesting: DFF<Bit>,
    far_write: DFF<Bit>,
    far_address: DFF<Bits<8>>,
    far_data: DFF<Bits<32>>,
    answered: DFF<Bit>,
    held_answer: DFF<Bits<32>>,
}

impl Logic for Crossing {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, host_clk, asked, held_write, held_address, held_data);
        dff_setup!(self, host_clk, answered_sync1, answered_sync2, answer_seen, answer);
        dff_setup!(self, clk, asked_sync1, asked_sync2, ask_seen, requesting);
        dff_setup!(self, clk, far_write, far_address, far_data, answered, held_answer);

        if self.start.val() {
            self.asked.d.next = !self.asked.q.val();
            self.held_write.d.next = self.write.val();
            self.held_address.d.next = self.address.val();
            self.held_data.d.next = self.write_data.val();
        }

        self.asked_sync1.d.next = self.asked.q.val();
        self.asked_sync2.d.next = self.asked_sync1.q.val();
        self.ask_seen.d.next = self.asked_sync2.q.val();
        self.requesting.d.next = self.asked_sync2.q.val() != self.ask_seen.q.val();
        if self.asked_sync2.q.val() != self.ask_seen.q.val() {
            self.far_write.d.next = self.held_write.q.val();
            self.far_address.d.next = self.held_address.q.val();
            self.far_data.d.next = self.held_data.q.val();
        }
        self.bus_request.next = self.requesting.q.val();
        self.bus_write.next = self.far_write.q.val();
        self.bus_address.next = self.far_address.q.val();
        self.bus_write_data.next = self.far_data.q.val();

        if self.bus_done.val() {
            self.answered.d.next = !self.answered.q.val();
            self.held_answer.d.next = self.bus_read_data.val();
        }

        self.answered_sync1.d.next = self.answered.q.val();
        self.answered_sync2.d.next = self.answered_sync1.q.val();
        self.answer_seen.d.next = self.answered_sync2.q.val();
        if self.answered_sync2.q.val() != self.answer_seen.q.val() {
            self.answer.d.next = self.held_answer.q.val();
        }
        self.done.next = self.answered_sync2.q.val() != self.answer_seen.q.val();
        self.idle.next = self.asked.q.val() == self.answer_seen.q.val();
        self.read_data.next = self.answer.q.val();
    }
}
