//! A UART: eight bits, no parity, one stop bit. A bit lasts `period` cycles.

use rust_hdl_core::prelude::*;
use rust_hdl_widgets::prelude::*;

/// Samples each bit in its middle, and pulses `valid` for a byte whose stop bit is high.
#[derive(LogicBlock, Default)]
pub struct Receiver {
    pub clk: Signal<In, Clock>,
    pub period: Signal<In, Bits<4>>,
    pub line: Signal<In, Bit>,
    pub valid: Signal<Out, Bit>,
    pub data: Signal<Out, Bits<8>>,
    low_sync1: DFF<Bit>,
    low_sync2: DFF<Bit>,
    timer: DFF<Bits<4>>,
    bits_left: DFF<Bits<4>>,
    shift: DFF<Bits<8>>,
    complete: DFF<Bit>,
}

impl Logic for Receiver {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clk, low_sync1, low_sync2, timer, bits_left, shift, complete);
        self.valid.next = self.complete.q.val();
        self.data.next = self.shift.q.val();
        self.low_sync1.d.next = !self.line.val();
        self.low_sync2.d.next = self.low_sync1.q.val();
        self.complete.d.next = false;
        self.timer.d.next = self.timer.q.val() - 1;
        if self.bits_left.q.val() == 0 {
            self.timer.d.next = self.period.val() >> 1;
            if self.low_sync2.q.val() {
                self.bits_left.d.next = 10.into();
            }
        } else if self.timer.q.val() == 1 {
            self.timer.d.next = self.period.val();
            self.bits_left.d.next = self.bits_left.q.val() - 1;
            if self.bits_left.q.val() == 1 {
                self.complete.d.next = !self.low_sync2.q.val();
            } else if self.low_sync2.q.val() {
                self.shift.d.next = self.shift.q.val() >> 1;
            } else if self.bits_left.q.val() == 10 {
                // The start bit was a glitch.
                self.bits_left.d.next = 0.into();
            } else {
                self.shift.d.next = (self.shift.q.val() >> 1) | 0x80;
            }
        }
    }
}

/// Sends `data` when `send` is high while `ready`.
#[derive(LogicBlock, Default)]
pub struct Sender {
    pub clk: Signal<In, Clock>,
    pub period: Signal<In, Bits<4>>,
    pub send: Signal<In, Bit>,
    pub data: Signal<In, Bits<8>>,
    pub ready: Signal<Out, Bit>,
    pub line: Signal<Out, Bit>,
    low: DFF<Bit>,
    timer: DFF<Bits<4>>,
    bits_left: DFF<Bits<4>>,
    shift: DFF<Bits<8>>,
}

impl Logic for Sender {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clk, low, timer, bits_left, shift);
        self.line.next = !self.low.q.val();
        self.ready.next = self.bits_left.q.val() == 0;
        self.timer.d.next = self.timer.q.val() - 1;
        if self.bits_left.q.val() == 0 {
            self.timer.d.next = self.period.val();
            self.shift.d.next = self.data.val();
            if self.send.val() {
                self.low.d.next = true;
                self.bits_left.d.next = 10.into();
            }
        } else if self.timer.q.val() == 1 {
            self.timer.d.next = self.period.val();
            self.bits_left.d.next = self.bits_left.q.val() - 1;
            self.low.d.next = !self.shift.q.val().get_bit(0);
            self.shift.d.next = (self.shift.q.val() >> 1) | 0x80;
        }
    }
}
