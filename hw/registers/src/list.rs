//! Every register and field.

use crate::{Field, Kind::*, Register};

macro_rules! fields {
    ($(
        #[doc = $about:literal]
        $module:ident { $(#[doc = $doc:literal] $name:ident = $shift:literal, $bits:literal;)+ }
    )+) => {$(
        #[doc = $about]
        pub mod $module {
            use super::Field;
            $(
                #[doc = $doc]
                pub const $name: Field =
                    Field { name: stringify!($name), shift: $shift, bits: $bits, doc: $doc.trim_ascii() };
            )+
            /// All of them, lowest first.
            pub const FIELDS: &[Field] = &[$($name),+];
        }
    )+};
}

macro_rules! registers {
    ($(#[doc = $doc:literal] $name:ident = $address:literal, $words:literal, $kind:expr $(, $fields:ident)?;)+) => {
        $(
            #[doc = $doc]
            pub const $name: Register = Register {
                name: stringify!($name),
                address: $address,
                words: $words,
                kind: $kind,
                fields: [$($fields::FIELDS,)? &[]][0],
                doc: $doc.trim_ascii(),
            };
        )+
        /// Every register, by rising address.
        pub const REGISTERS: &[Register] = &[$($name),+];
    };
}

fields! {
    /// The fields of [`STATUS`].
    status {
        /// A map is answering. While this is low, every event is a miss.
        MAP_ENABLED = 0, 1;
        /// The last word of the standby copy was the last one written, so a switch will be taken.
        STANDBY_FULL = 1, 1;
        /// An event or a result is still in the stream.
        STREAM_BUSY = 2, 1;
        /// A switch or a latch is under way. Only an IPbus access ever ends before this is low.
        BUSY = 3, 1;
    }
    /// The fields of [`COMMAND`].
    command {
        /// Makes the standby copy and its label the running ones, in one cycle.
        SWITCH_MAP = 0, 1;
        /// Stops answering from the map. The label stays.
        DISABLE_MAP = 1, 1;
        /// Copies all counts, as of one cycle, to the counter registers.
        LATCH_COUNTERS = 2, 1;
        /// Moves `MISS_DATA` back to the oldest kept miss.
        REWIND_MISSES = 3, 1;
        /// Frees the misses that were read in full.
        RELEASE_MISSES = 4, 1;
    }
    /// The fields of a 128-bit result record.
    result {
        /// The event's fingerprint.
        FINGERPRINT = 0, 64;
        /// The decision in its lowest `DECISION_BITS`. Above them are the bits of the scores beyond 24, if there are any.
        DECISION = 64, 32;
        /// The map knew the fingerprint.
        HIT = 96, 1;
        /// It did not.
        MISS = 97, 1;
        /// An input sat at a limit of its format.
        SATURATED = 98, 1;
        /// A word that was read had one flipped bit.
        CORRECTED = 99, 1;
        /// A word of the map had two, or a word of a neuron's table had one. The event is a miss.
        UNCORRECTABLE = 100, 1;
        /// Zero.
        RESERVED = 101, 3;
        /// The scores side by side, the first lowest.
        SCORES = 104, 24;
    }
}

registers! {
    /// 0x50485a01: `PHZ` and the version of this register map.
    MAGIC = 0x00, 1, Status;
    /// The width of an event.
    EVENT_BITS = 0x01, 1, Status;
    /// The width of the user's tag.
    TAG_BITS = 0x02, 1, Status;
    /// The width of a decision.
    DECISION_BITS = 0x03, 1, Status;
    /// How many copies of the map there are: 1 or 2.
    MAP_COPIES = 0x04, 1, Status;
    /// Cycles from the input register to the decision register.
    LATENCY = 0x05, 1, Status;
    /// The trigger's clock, in kHz.
    CLOCK_KHZ = 0x06, 1, Status;
    /// How many events may be sent before their results are taken.
    RESULT_DEPTH = 0x07, 1, Status;
    /// The build identity. A map fits only the build that it was made for.
    IDENTITY = 0x08, 8, Status;
    /// The state of the map and the stream.
    STATUS = 0x10, 1, Status, status;
    /// Actions. They have taken effect when `BUSY` is low.
    COMMAND = 0x11, 1, Command, command;
    /// Unless it is 0, the decision of every miss, in place of the map's fallback.
    DEFAULT_DECISION = 0x12, 1, Setting { bits: 32, initial: 0 };
    /// 1 repairs single flips in the running map in the background.
    SCRUB = 0x13, 1, Setting { bits: 1, initial: 1 };
    /// 1 discards the results and any half-sent event in the DMA streams.
    FLUSH = 0x14, 1, Setting { bits: 1, initial: 0 };
    /// 1 makes `MAP_DATA` read the running copy, and 0 the standby copy.
    MAP_READ_RUNNING = 0x15, 1, Setting { bits: 1, initial: 0 };
    /// Moves `MAP_DATA` to the start of this word of the map, or of its pair.
    MAP_INDEX = 0x16, 1, Position;
    /// The map's words, in 32-bit parts from the lowest; those of up to 16 bits in pairs, the even one in bits 0 to 15.
    MAP_DATA = 0x17, 1, Port { writable: true };
    /// Keeps one miss in this many. 0 keeps none.
    MISS_PRESCALE = 0x18, 1, Setting { bits: 16, initial: 1 };
    /// How many misses are kept.
    MISS_COUNT = 0x19, 1, Status;
    /// The kept misses, oldest first: each is the event with its tag above it, in 32-bit parts, lowest first.
    MISS_DATA = 0x1a, 1, Port { writable: false };
    /// The capacity of one copy of the map.
    MAP_SLOTS = 0x1b, 1, Status;
    /// Reads 1. A shell that reads 0 here has no `BUSY` bit and no register from here to `MAP_DIGEST`.
    REVISION = 0x1c, 1, Status;
    /// How a code finds its slot: 0 by Goldilocks and a cuckoo map, 1 by Rabin and a cuckoo map, 2 directly.
    MAP_SCHEME = 0x1d, 1, Status;
    /// 1 in a shard's shell, the only kind that has `SHARD_BITS` and `SHARD_INDEX`.
    IS_SHARD = 0x1e, 1, Status;
    /// How many bits of a code tell the fallback of a miss; 0 if the map has none.
    MAP_FALLBACK_BITS = 0x1f, 1, Status;
    /// Ends a packet of results after this many. With 0, each result has the `tlast` of its event.
    PACKET_RESULTS = 0x20, 1, Setting { bits: 16, initial: 0 };
    /// 1 keeps answers out of the counters and the miss buffer.
    TESTING = 0x21, 1, Setting { bits: 1, initial: 0 };
    /// The host sets this when the device has answered the test events rightly.
    TESTED = 0x22, 1, Setting { bits: 1, initial: 0 };
    /// The map is split between 2 to this power devices.
    SHARD_BITS = 0x23, 1, Setting { bits: 3, initial: 0 };
    /// Which of them this is. The events of the others stay out of its counters and its miss buffer.
    SHARD_INDEX = 0x24, 1, Setting { bits: 6, initial: 0 };
    /// The number of scores.
    SCORE_COUNT = 0x25, 1, Status;
    /// The width of each.
    SCORE_BITS = 0x26, 1, Status;
    /// The digest of the running map; zero before the first load.
    MAP_DIGEST = 0x40, 8, Label { standby: false };
    /// The commitment to its full model; zero if it is uncertified.
    COMMITMENT = 0x48, 8, Label { standby: false };
    /// The digest of its certificate; zero if it is uncertified.
    CERTIFICATE = 0x50, 8, Label { standby: false };
    /// The digest of its decision rule; zero if the host did not say.
    RULE = 0x58, 8, Label { standby: false };
    /// `MAP_DIGEST` after the next switch.
    STANDBY_MAP_DIGEST = 0x60, 8, Label { standby: true };
    /// `COMMITMENT` after the next switch.
    STANDBY_COMMITMENT = 0x68, 8, Label { standby: true };
    /// `CERTIFICATE` after the next switch.
    STANDBY_CERTIFICATE = 0x70, 8, Label { standby: true };
    /// `RULE` after the next switch.
    STANDBY_RULE = 0x78, 8, Label { standby: true };
    /// Clock cycles.
    CYCLES = 0x80, 2, Counter;
    /// Events answered.
    EVENTS = 0x82, 2, Counter;
    /// Hits.
    HITS = 0x84, 2, Counter;
    /// Misses.
    MISSES = 0x86, 2, Counter;
    /// Events with an input at a limit of its format.
    SATURATIONS = 0x88, 2, Counter;
    /// Look-ups that corrected a single flip.
    CORRECTED = 0x8a, 2, Counter;
    /// Events that met flipped bits beyond correction, and so missed.
    UNCORRECTABLE = 0x8c, 2, Counter;
    /// Words that the scrubber repaired.
    SCRUB_REPAIRS = 0x8e, 2, Counter;
    /// Times that the scrubber passed a word that it could not repair. Load the map again.
    SCRUB_FAILURES = 0x90, 2, Counter;
    /// Misses that passed the prescale and found the buffer full.
    MISSES_DROPPED = 0x92, 2, Counter;
    /// For each decision bit, the answers that set it, misses included.
    DECISION_COUNTS = 0xc0, 64, Counter;
}
