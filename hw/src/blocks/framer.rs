//! Turns the frames of `phaze_registers::serial` into register accesses.

use rust_hdl_core::prelude::*;
use rust_hdl_widgets::prelude::*;

/// A request whose check byte is right pulses `request`, and `done` sends the reply.
#[derive(LogicBlock, Default)]
pub struct Framer {
    pub clk: Signal<In, Clock>,
    pub received: Signal<In, Bit>,
    pub received_byte: Signal<In, Bits<8>>,
    pub send: Signal<Out, Bit>,
    pub send_byte: Signal<Out, Bits<8>>,
    pub can_send: Signal<In, Bit>,
    pub request: Signal<Out, Bit>,
    pub write: Signal<Out, Bit>,
    pub address: Signal<Out, Bits<9>>,
    pub write_data: Signal<Out, Bits<32>>,
    pub done: Signal<In, Bit>,
    pub read_data: Signal<In, Bits<32>>,
    frame: DFF<Bits<42>>,
    frame_left: DFF<Bits<3>>,
    frame_check: DFF<Bits<7>>,
    accepted: DFF<Bit>,
    reply: DFF<Bits<35>>,
    reply_left: DFF<Bits<3>>,
    reply_check: DFF<Bits<7>>,
    sending: DFF<Bit>,
    payload: Signal<Local, Bits<7>>,
}

impl Logic for Framer {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clk, frame, frame_left, frame_check, accepted, reply, reply_left, reply_check, sending);
        self.request.next = self.accepted.q.val();
        self.write.next = self.frame.q.val().get_bit(41);
        self.address.next = self.frame.q.val().get_bits::<9>(32);
        self.write_data.next = self.frame.q.val().get_bits::<32>(0);

        self.payload.next = self.received_byte.val().get_bits::<7>(0);
        self.accepted.d.next = false;
        if self.received.val() {
            if self.received_byte.val().get_bit(7) | (self.frame_left.q.val() != 1) {
                self.frame.d.next = (self.frame.q.val() << 7) | bit_cast::<42, 7>(self.payload.val());
            } else {
                self.accepted.d.next = self.frame_check.q.val() == self.payload.val();
            }
            if self.received_byte.val().get_bit(7) {
                self.frame_left.d.next = 6.into();
                self.frame_check.d.next = self.payload.val();
            } else if self.frame_left.q.val() != 0 {
                self.frame_left.d.next = self.frame_left.q.val() - 1;
                self.frame_check.d.next = self.frame_check.q.val() ^ self.payload.val();
            }
        }

        self.send.next = self.sending.q.val();
        self.send_byte.next = bit_cast::<8, 7>(self.reply.q.val().get_bits::<7>(28));
        if self.reply_left.q.val() == 6 {
            self.send_byte.next = bit_cast::<8, 7>(self.reply.q.val().get_bits::<7>(28)) | 0x80;
        } else if self.reply_left.q.val() == 1 {
            self.send_byte.next = bit_cast::<8, 7>(self.reply_check.q.val());
        }
        self.sending.d.next = self.can_send.val() & !self.sending.q.val() & (self.reply_left.q.val() != 0);
        if self.done.val() {
            self.reply.d.next = bit_cast::<35, 32>(self.read_data.val());
            self.reply_left.d.next = 6.into();
            self.reply_check.d.next = 0.into();
        } else if self.sending.q.val() {
            self.reply.d.next = self.reply.q.val() << 7;
            self.reply_left.d.next = self.reply_left.q.val() - 1;
            self.reply_check.d.next = self.reply_check.q.val() ^ self.reply.q.val().get_bits::<7>(28);
        }
    }
}
