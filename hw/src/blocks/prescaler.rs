//! Chooses one pulse in every so many.

use rust_hdl_core::prelude::*;
use rust_hdl_widgets::prelude::*;

/// `chosen` follows every `prescale`-th `offered` by one cycle. A prescale of zero chooses none.
#[derive(LogicBlock, Default)]
pub struct Prescaler {
    pub clk: Signal<In, Clock>,
    pub prescale: Signal<In, Bits<16>>,
    pub offered: Signal<In, Bit>,
    pub chosen: Signal<Out, Bit>,
    gap: DFF<Bits<16>>,
    enabled: DFF<Bit>,
    skipped: DFF<Bits<16>>,
    due: DFF<Bit>,
}

impl Logic for Prescaler {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clk, gap, enabled, skipped, due);
        self.chosen.next = self.due.q.val();
        self.gap.d.next = self.prescale.val() - 1;
        self.enabled.d.next = self.prescale.val().any();
        self.due.d.next = false;
        if self.offered.val() {
            self.skipped.d.next = self.skipped.q.val() + 1;
            if self.skipped.q.val() >= self.gap.q.val() {
                self.skipped.d.next = 0.into();
                self.due.d.next = self.enabled.q.val();
            }
        }
    }
}
