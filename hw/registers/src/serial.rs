//! The frames and the extra addresses of a board's UART.
//!
//! A frame carries seven bits a byte, highest first, and ends with the XOR of those. Only its first
//! byte has bit 7 set, so a frame that was cut short is dropped when the next begins. A request holds
//! a write flag, a 9-bit address and 32 bits of data; its reply holds 32 bits.

/// The line's speed. A byte has 8 bits, no parity and one stop bit.
pub const BAUD: u32 = 1_000_000;
/// The length of a request.
pub const REQUEST_BYTES: usize = 7;
/// The length of a reply. It is the shorter, so requests can follow each other without a pause.
pub const REPLY_BYTES: usize = 6;

/// A write shifts in the next 32 bits of an event, lowest first.
pub const EVENT: u32 = 0x100;
/// A write sends the event with this tag, and completes with its result.
pub const FIRE: u32 = 0x101;
/// A write is answered with its own data.
pub const ECHO: u32 = 0x102;
/// The four words of the last result record.
pub const RESULT: u32 = 0x104;

/// The frame that writes `data` to `address`, or reads it if there is none.
pub fn request(address: u32, data: Option<u32>) -> [u8; REQUEST_BYTES] {
    frame((u64::from(data.is_some()) << 41) | (u64::from(address) << 32) | u64::from(data.unwrap_or(0)))
}

/// The data in a reply, unless the frame is damaged.
pub fn reply(bytes: [u8; REPLY_BYTES]) -> Option<u32> {
    let data = bytes[..REPLY_BYTES - 1].iter().fold(0, |data, &byte| (data << 7) | u32::from(byte & 0x7f));
    (frame(data.into()) == bytes).then_some(data)
}

fn frame<const BYTES: usize>(payload: u64) -> [u8; BYTES] {
    let mut bytes = std::array::from_fn(|index| ((payload << 7) >> (7 * (BYTES - 1 - index))) as u8 & 0x7f);
    bytes[BYTES - 1] = bytes.iter().fold(0, |check, byte| check ^ byte);
    bytes[0] |= 0x80;
    bytes
}
