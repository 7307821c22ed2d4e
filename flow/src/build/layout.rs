//! The shape of a new trigger's map.

use anyhow::{Result, ensure};
use phaze_map::{Cells, Fingerprinter, Layout, MAX_DIRECT_BITS, Scheme};
use phaze_net::{EarlyExit, packing};
use phaze_settings::{Config, Engine};

/// The default capacity is this many times the entries, and at least [`MIN_SLOTS`].
const HEADROOM: usize = 4;
const MIN_SLOTS: usize = 4096;
/// A decision of this many bits is no dearer than one of a single bit, and leaves room for later
/// working points on the same hardware.
const FREE_DECISION_BITS: u32 = 5;
const USUAL_SCORE_BITS: u32 = 8;
/// The most bits that address a cuckoo map's fallback. It then takes a third of the block RAM of the smallest map.
const FALLBACK_BITS: u32 = 12;

/// A code addresses its map directly if that takes no more slots than are allowed.
fn scheme(config: &Config, code_bits: usize) -> Scheme {
    let fits =
        code_bits <= MAX_DIRECT_BITS && config.map.slots.is_none_or(|slots| slots.next_power_of_two() >> code_bits > 0);
    match config.fingerprint {
        Engine::Rabin if fits => Scheme::Direct,
        Engine::Rabin => Scheme::Rabin,
        Engine::Barycentric | Engine::Estrin => Scheme::Goldilocks,
    }
}

/// As much of the map as the settings fix, for a teacher that has so many `outputs`.
pub(crate) fn of_settings(config: &Config, outputs: usize) -> Result<Layout> {
    let needed = if config.bits.is_empty() { outputs } else { config.bits.len() };
    let decision_bits = config.map.decision_bits.unwrap_or(FREE_DECISION_BITS.max(needed.max(outputs) as u32));
    ensure!(
        needed <= decision_bits as usize,
        "a decision needs {needed} bits, but `map.decision_bits` is {decision_bits}"
    );
    let asked = config.bits.iter().filter(|bit| bit.score).count() as u32;
    let scores = config.map.scores.unwrap_or(asked);
    ensure!(asked <= scores, "the bits ask for {asked} scores, but `map.scores` is {scores}");
    let layout = Layout::new(decision_bits, config.map.slots.unwrap_or(1), if config.map.single_copy { 1 } else { 2 })?;
    Ok(layout.with_scores(scores, config.map.score_bits.unwrap_or(USUAL_SCORE_BITS))?)
}

/// The map for the codes of `early_exit`, as long as none hits.
pub(crate) fn of_codes(config: &Config, outputs: usize, early_exit: &EarlyExit) -> Result<Layout> {
    let code_bits = packing::width(early_exit.graph.outputs());
    let (layout, scheme) = (of_settings(config, outputs)?, scheme(config, code_bits));
    let (layout, most) = match scheme {
        Scheme::Direct => (layout.with_slots(1 << code_bits)?, code_bits as u32),
        _ => (layout, FALLBACK_BITS),
    };
    let cell_bits = Cells::new(&Fingerprinter::new(early_exit, scheme), most).bits().max(1);
    Ok(layout.with(scheme).with_fallback(if config.map.fallback == Some(false) { 0 } else { cell_bits })?)
}

/// That `layout` with room for so many `entries`, unless its capacity is fixed.
pub(crate) fn with_room(layout: Layout, config: &Config, entries: usize) -> Result<Layout> {
    if layout.scheme() == Scheme::Direct || config.map.slots.is_some() {
        return Ok(layout);
    }
    Ok(layout.with_slots((HEADROOM * entries).clamp(MIN_SLOTS, phaze_map::MAX_SLOTS))?)
}
