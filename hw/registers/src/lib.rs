//! The one description of a device's registers and records.
//!
//! The constants here are the Rust accessors. The same list gives the addresses in the Verilog
//! register block, a C header ([`c_header`]), a uHAL address table ([`uhal_table`]) and the table in
//! the manual ([`markdown`]).
//!
//! ```
//! use phaze_registers::{STATUS, c_header, status};
//!
//! assert_eq!(status::MAP_ENABLED.get(0b01), 1);
//! assert!(c_header().contains(&format!("#define PHAZE_STATUS {:#05x}u", STATUS.offset())));
//! ```

mod list;
pub mod serial;
pub mod shard;
mod tables;

pub use list::*;
use phaze_map::Scheme;
pub use tables::{c_header, markdown, uhal_table};

/// The width of a word address.
pub const ADDRESS_BITS: u32 = 8;
/// What [`MAGIC`] reads: `PHZ` and the version of this description.
pub const MAGIC_VALUE: u32 = 0x5048_5a01;
/// What [`REVISION`] reads. Each revision only adds to the one before.
pub const REVISION_VALUE: u32 = 1;
/// What each value of [`MAP_SCHEME`] stands for.
pub const SCHEMES: [Scheme; 3] = [Scheme::Goldilocks, Scheme::Rabin, Scheme::Direct];
/// The size of a result record, and of a beat on the DMA streams.
pub const BEAT_BYTES: usize = 16;

/// How many words of the map one access to [`MAP_DATA`] carries, 16 bits apart, if each has `word_bits`.
pub const fn words_per_access(word_bits: u32) -> u32 {
    if word_bits <= 16 { 2 } else { 1 }
}

/// One or more 32-bit words, lowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register {
    /// Its name, in capitals.
    pub name: &'static str,
    /// The address of its first word, counted in words. It is a multiple of `words`.
    pub address: u32,
    /// Its size, a power of two.
    pub words: u32,
    /// How it behaves.
    pub kind: Kind,
    /// Its named bits, if it has any.
    pub fields: &'static [Field],
    doc: &'static str,
}

/// How a register behaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A value that the hardware shows.
    Status,
    /// A value that the host sets and can read back.
    Setting {
        /// How many bits it keeps, at most.
        bits: u32,
        /// Its value after configuration.
        initial: u32,
    },
    /// A write acts once for each field that it sets.
    Command,
    /// A write moves a position.
    Position,
    /// Each read or write takes the next word of a sequence.
    Port {
        /// Whether it takes writes.
        writable: bool,
    },
    /// Part of the label that is switched together with a map.
    Label {
        /// Whether it is the standby map's, which takes writes.
        standby: bool,
    },
    /// 64-bit counts, as of the last latch.
    Counter,
}

/// Some bits of a register or record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// Its name, in capitals.
    pub name: &'static str,
    /// Its lowest bit.
    pub shift: u32,
    /// Its width.
    pub bits: u32,
    doc: &'static str,
}

impl Register {
    /// The address in bytes, as AXI4-Lite and PCIe count it.
    pub const fn offset(self) -> u32 {
        4 * self.address
    }

    /// Whether a read means anything.
    pub const fn readable(self) -> bool {
        !matches!(self.kind, Kind::Command | Kind::Position)
    }

    /// Whether a write does anything.
    pub const fn writable(self) -> bool {
        match self.kind {
            Kind::Status | Kind::Counter => false,
            Kind::Setting { .. } | Kind::Command | Kind::Position => true,
            Kind::Port { writable } | Kind::Label { standby: writable } => writable,
        }
    }

    /// The address of each word of an access: a port keeps one address, and other registers count up.
    pub fn addresses(self) -> impl Iterator<Item = u32> {
        let step = u32::from(!matches!(self.kind, Kind::Port { .. }));
        (0..).map(move |word| self.address + step * word)
    }
}

impl Field {
    /// This field of `value`.
    #[inline]
    pub const fn get(self, value: u128) -> u64 {
        (value >> self.shift) as u64 & (u64::MAX >> (64 - self.bits))
    }

    /// The bits of its register that this field takes.
    pub const fn mask(self) -> u32 {
        (u32::MAX >> (32 - self.bits)) << self.shift
    }
}
