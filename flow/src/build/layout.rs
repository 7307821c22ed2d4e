//! The shape of a new trigger's map.

use anyhow::{Result, ensure};
use phaze_map::{Layout, MAX_DIRECT_BITS, Scheme};
use phaze_settings::{Config, Engine};

/// The default capacity is this many times the entries, and at least [`MIN_SLOTS`].
const HEADROOM: usize = 4;
const MIN_SLOTS: usize = 4096;
/// A decision of this many bits is no dearer than one of a single bit, and leaves room for later
/// working points on the same hardware.
const FREE_DECISION_BITS: u32 = 5;

/// A code addresses its map directly if that takes no more slots than are allowed.
pub(crate) fn scheme(config: &Config, code_bits: usize) -> Scheme {
    let fits =
        code_bits <= MAX_DIRECT_BITS && config.map.slots.is_none_or(|slots| slots.next_power_of_two() >> code_bits > 0);
    match config.fingerprint {
        Engine::Rabin if fits => Scheme::Direct,
        Engine::Rabin => Scheme::Rabin,
        Engine::Barycentric | Engine::Estrin => Scheme::Goldilocks,
    }
}

/// The map for decisions of so many `bits`, and for codes of which so many `entries` hit.
pub(crate) fn layout(config: &Config, bits: usize, code_bits: usize, entries: usize) -> Result<Layout> {
    let decision_bits = config.map.decision_bits.unwrap_or(FREE_DECISION_BITS.max(bits as u32));
    let needed = if config.bits.is_empty() { bits } else { config.bits.len() };
    ensure!(
        needed <= decision_bits as usize,
        "a decision needs {needed} bits, but `map.decision_bits` is {decision_bits}"
    );
    let scheme = scheme(config, code_bits);
    let slots = match scheme {
        Scheme::Direct => 1 << code_bits,
        _ => config.map.slots.unwrap_or((HEADROOM * entries).clamp(MIN_SLOTS, phaze_map::MAX_SLOTS)),
    };
    Ok(Layout::new(decision_bits, slots, if config.map.single_copy { 1 } else { 2 })?.with(scheme))
}
