//! The handshake of an IPbus slave. Its address and data go straight to and from the crossing.

use rust_hdl_core::prelude::*;
use rust_hdl_widgets::prelude::*;

/// The master holds `strobe` until `ack`, and may keep it high to start the next access at once. An
/// access that the master gave up on is finished, but not acknowledged.
///
/// A master gives up after 255 cycles, so `late` rises after 128 and leaves the rest to finish in.
#[derive(LogicBlock, Default)]
pub struct IpbusSlave {
    pub clk: Signal<In, Clock>,
    pub reset: Signal<In, Bit>,
    pub strobe: Signal<In, Bit>,
    pub ack: Signal<Out, Bit>,
    pub start: Signal<Out, Bit>,
    pub idle: Signal<In, Bit>,
    pub done: Signal<In, Bit>,
    pub late: Signal<Out, Bit>,
    waited: DFF<Bits<8>>,
    waiting: DFF<Bit>,
    answered: DFF<Bit>,
}

impl Logic for IpbusSlave {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clk, waited, waiting, answered);
        self.late.next = self.waited.q.val().get_bit(7);
        if self.idle.val() | self.done.val() {
            self.waited.d.next = 0.into();
        } else if !self.waited.q.val().get_bit(7) {
            self.waited.d.next = self.waited.q.val() + 1;
        }
        self.ack.next = self.answered.q.val() & self.strobe.val();
        self.start.next = self.strobe.val() & self.idle.val() & !self.answered.q.val() & !self.reset.val();
        self.answered.d.next = self.waiting.q.val() & self.done.val() & self.strobe.val();
        if self.reset.val() | !self.strobe.val() | self.done.val() {
            self.waiting.d.next = false;
        } else if self.idle.val() & !self.answered.q.val() {
            self.waiting.d.next = true;
        }
    }
}
