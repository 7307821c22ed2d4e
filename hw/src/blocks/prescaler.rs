//! Chooses one pulse in every so many.

use rust_hdl_core::prelude::*;
use rust_hdl_widgets::prelude::*;

/// `chosen` follows every `prescale`-th `offered` by one cycle. A prescale of zero chooses none.
///
/// Whether a pulse is due is worked out one pulse ahead, so that no comparison feeds the counter.
#[derive(LogicBlock, Default)]
pub struct Prescaler {
    pub clk: Signal<In, Clock>,
    pub prescale: Signal<In, Bits<16>>,
    /// A pulse with each new prescale, which starts the count again.
    pub restart: Signal<In, Bit>,
    pub offered: Signal<In, Bit>,
    pub chosen: Signal<Out, Bit>,
    below_two: DFF<Bit>,
    /// The number of the pulse after the next.
    ahead: DFF<Bits<16>>,
    due: DFF<Bit>,
    taken: DFF<Bit>,
}

impl Logic for Prescaler {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clk, below_two, ahead, due, taken);
        self.chosen.next = self.taken.q.val();
        self.below_two.d.next = !self.prescale.val().get_bits::<15>(1).any();
        self.taken.d.next = self.offered.val() & self.due.q.val();
        if self.below_two.q.val() {
            self.taken.d.next = self.offered.val() & self.prescale.val().get_bit(0);
        }
        if self.restart.val() | (self.offered.val() & self.due.q.val()) {
            self.ahead.d.next = 2.into();
            self.due.d.next = false;
        } else if self.offered.val() {
            self.ahead.d.next = self.ahead.q.val() + 1;
            self.due.d.next = self.ahead.q.val() == self.prescale.val();
        }
    }
}
