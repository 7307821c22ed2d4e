//! What the hardware around a core needs to know of it.

use phaze_codegen::Options;
use phaze_map::Layout;
use phaze_net::Digest;

use crate::Error;

const MAX_EVENT_BITS: u32 = 1 << 16;
/// The shell's result queue must outlast the pipeline.
const MAX_LATENCY: u32 = 500;
const MAX_MISS_DEPTH: u32 = 1 << 16;

/// The shape of a core, and the choices for what surrounds it.
#[derive(Clone, Debug, PartialEq)]
pub struct Description {
    /// The start of every module's name.
    pub name: String,
    /// The width of a packed event.
    pub event_bits: u32,
    /// The width of the user's tag: 1 to 32.
    pub tag_bits: u32,
    /// The map's shape.
    pub layout: Layout,
    /// The core's latency in cycles.
    pub latency: u32,
    /// What the `IDENTITY` register reads. It must not depend on the map's entries.
    pub identity: Digest,
    /// The clock that is asked for, in MHz. A board gives the nearest that is not above it.
    pub clock_mhz: f64,
    /// How many misses the buffer keeps: a power of two, or 0 for no buffer.
    pub miss_depth: u32,
    /// Whether it holds one shard of a map, and so can leave the events of the others uncounted.
    pub is_shard: bool,
}

impl Description {
    /// A core with a 12-bit tag at 80 MHz, and room for 512 misses.
    pub fn new(name: &str, event_bits: u32, layout: Layout, latency: u32, identity: Digest) -> Self {
        Self {
            name: name.into(),
            event_bits,
            tag_bits: 12,
            layout,
            latency,
            identity,
            clock_mhz: 80.0,
            miss_depth: 512,
            is_shard: false,
        }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        let Self { event_bits, tag_bits, latency, clock_mhz, miss_depth, .. } = *self;
        let core = Options { name: self.name.clone(), tag_bits, clock_mhz, ..Options::default() };
        core.check().map_err(|error| Error(error.to_string()))?;
        let problem = if !(1..=MAX_EVENT_BITS).contains(&event_bits) {
            format!("an event has {event_bits} bits; expected 1 to {MAX_EVENT_BITS}")
        } else if !(1..=MAX_LATENCY).contains(&latency) {
            format!("the latency is {latency} cycles; expected 1 to {MAX_LATENCY}")
        } else if miss_depth != 0 && !(miss_depth.is_power_of_two() && (2..=MAX_MISS_DEPTH).contains(&miss_depth)) {
            format!(
                "the miss buffer holds {miss_depth} events; expected 0, or a power of two from 2 to {MAX_MISS_DEPTH}"
            )
        } else {
            return Ok(());
        };
        Err(Error(problem))
    }
}
