//! The handshakes of an AXI4-Lite slave. Its data goes straight to and from the crossing.

use rust_hdl_core::prelude::*;
use rust_hdl_widgets::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, LogicState)]
enum Phase {
    Idle,
    Accept,
    Wait,
    Respond,
}

/// Serves one access at a time, taking turns if a read and a write both wait. A write of less than a
/// word changes nothing and gets SLVERR.
#[derive(LogicBlock, Default)]
pub struct AxiLite {
    pub clk: Signal<In, Clock>,
    pub resetn: Signal<In, Bit>,
    pub awvalid: Signal<In, Bit>,
    pub awready: Signal<Out, Bit>,
    pub awaddr: Signal<In, Bits<10>>,
    pub wvalid: Signal<In, Bit>,
    pub wready: Signal<Out, Bit>,
    pub wstrb: Signal<In, Bits<4>>,
    pub bvalid: Signal<Out, Bit>,
    pub bready: Signal<In, Bit>,
    pub bresp: Signal<Out, Bits<2>>,
    pub arvalid: Signal<In, Bit>,
    pub arready: Signal<Out, Bit>,
    pub araddr: Signal<In, Bits<10>>,
    pub rvalid: Signal<Out, Bit>,
    pub rready: Signal<In, Bit>,
    pub rresp: Signal<Out, Bits<2>>,
    pub start: Signal<Out, Bit>,
    pub write: Signal<Out, Bit>,
    pub address: Signal<Out, Bits<8>>,
    pub idle: Signal<In, Bit>,
    pub done: Signal<In, Bit>,
    phase: DFF<Phase>,
    writing: DFF<Bit>,
    refused: DFF<Bit>,
}

impl Logic for AxiLite {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clk, phase, writing, refused);
        self.awready.next = (self.phase.q.val() == Phase::Accept) & self.writing.q.val();
        self.wready.next = (self.phase.q.val() == Phase::Accept) & self.writing.q.val();
        self.arready.next = (self.phase.q.val() == Phase::Accept) & !self.writing.q.val();
        self.bvalid.next = (self.phase.q.val() == Phase::Respond) & self.writing.q.val();
        self.rvalid.next = (self.phase.q.val() == Phase::Respond) & !self.writing.q.val();
        self.start.next = (self.phase.q.val() == Phase::Accept) & !self.refused.q.val() & self.resetn.val();
        self.write.next = self.writing.q.val();
        self.rresp.next = 0.into();
        self.bresp.next = 0.into();
        if self.refused.q.val() {
            self.bresp.next = 2.into();
        }
        self.address.next = bit_cast::<8, 10>(self.araddr.val() >> 2);
        if self.writing.q.val() {
            self.address.next = bit_cast::<8, 10>(self.awaddr.val() >> 2);
        }

        if !self.resetn.val() {
            self.phase.d.next = Phase::Idle;
        } else if self.phase.q.val() == Phase::Idle {
            if self.idle.val() & self.awvalid.val() & self.wvalid.val() & !(self.arvalid.val() & self.writing.q.val()) {
                self.phase.d.next = Phase::Accept;
                self.writing.d.next = true;
                self.refused.d.next = !self.wstrb.val().all();
            } else if self.idle.val() & self.arvalid.val() {
                self.phase.d.next = Phase::Accept;
                self.writing.d.next = false;
                self.refused.d.next = false;
            }
        } else if self.phase.q.val() == Phase::Accept {
            self.phase.d.next = Phase::Wait;
        } else if self.phase.q.val() == Phase::Wait {
            if self.done.val() | self.refused.q.val() {
                self.phase.d.next = Phase::Respond;
            }
        } else if (self.writing.q.val() & self.bready.val()) | (!self.writing.q.val() & self.rready.val()) {
            self.phase.d.next = Phase::Idle;
        }
    }
}
