//! Reads `phaze.toml`.

use std::path::Path;

use anyhow::{Result, ensure};
pub use phaze_settings::{BitConfig, Class, Config, Family, Formats, Mode, Outputs, ScoreKind};

use serde_json::Value;

use crate::read;

const POINT_KEYS: [&str; 3] = ["bit", "classes", "colliding_bunches"];
const SLOT_KEYS: [&str; 3] = ["clock_mhz", "max_latency", "family"];

/// Reads and checks a configuration file. The paths in it count from its folder.
pub fn read_config(path: &Path) -> Result<Config> {
    let (config, _) = parse(path)?;
    read::within(path, || check(&config))?;
    Ok(config)
}

/// What `retune` changes. The trigger keeps every other setting of its build.
#[derive(Clone, Debug)]
pub struct Retuning {
    /// New working points, unless only the slot changes.
    pub points: Option<Points>,
    /// A new slot for the hardware.
    pub slot: Option<Slot>,
}

/// The time that a core has, and the chip that it is on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slot {
    /// The clock.
    pub clock_mhz: f64,
    /// The latency in cycles, or as few as it needs.
    pub max_latency: Option<usize>,
    /// Whose delays place the registers.
    pub family: Family,
}

impl Slot {
    fn of(config: &Config) -> Self {
        Self { clock_mhz: config.options().clock_mhz, max_latency: config.max_latency, family: config.family }
    }
}

/// The settings behind a map's decisions.
#[derive(Clone, Debug, Default)]
pub struct Points {
    /// The new trigger bits; with none, the teacher's own decision.
    pub bits: Vec<BitConfig>,
    /// New names for the classes.
    pub classes: Option<Vec<String>>,
    /// Another number of colliding bunches.
    pub colliding_bunches: Option<u32>,
}

/// Reads the file that retunes a trigger which was `built` so. Any other setting that it states must be as it was.
pub fn read_retuning(path: &Path, built: &Config) -> Result<Retuning> {
    let ((config, stated), usual) = (parse(path)?, Config::default());
    // The build may have had flags for these, which override its file.
    let comparable = Config {
        seed: if config.seed == usual.seed { built.seed } else { config.seed },
        miss_rate: if config.miss_rate == usual.miss_rate { built.miss_rate } else { config.miss_rate },
        fingerprint: if config.fingerprint == usual.fingerprint { built.fingerprint } else { config.fingerprint },
        ..config.clone()
    };
    let (has, old, new) = (|key: &str| stated.contains_key(key), Slot::of(built), Slot::of(&config));
    let slot = Slot {
        clock_mhz: if has("clock_mhz") { new.clock_mhz } else { old.clock_mhz },
        max_latency: new.max_latency.or(old.max_latency),
        family: if has("family") { new.family } else { old.family },
    };
    let spelled = |config: Config| serde_json::to_value(Config { exit_depth: Some(config.trunk()), ..config });
    let (wanted, built) = (spelled(comparable)?, spelled(built.clone())?);
    let is_fixed = |key: &&String| ![POINT_KEYS, SLOT_KEYS].as_flattened().contains(&key.as_str());
    read::within(path, || {
        config.check_effects()?;
        stated.keys().filter(is_fixed).try_for_each(|key| {
            ensure!(
                wanted[key] == built[key],
                "retune changes only [[bit]], `colliding_bunches`, `classes` and the slot; for another `{key}`, build again"
            );
            Ok(())
        })
    })?;
    let colliding_bunches = has("colliding_bunches").then_some(config.colliding_bunches);
    let only_slot =
        SLOT_KEYS.into_iter().any(has) && POINT_KEYS.iter().all(|&key| !has(key) || wanted[key] == built[key]);
    let points = Points { bits: config.bits, classes: config.classes, colliding_bunches };
    Ok(Retuning { points: (slot == old || !only_slot).then_some(points), slot: (slot != old).then_some(slot) })
}

/// The settings in a file, and the keys that it states.
fn parse(path: &Path) -> Result<(Config, serde_json::Map<String, Value>)> {
    let (mut config, stated): (Config, _) =
        read::text(path, read::MAX_TOML_MIB, |text| Ok((toml::from_str(text)?, toml::from_str(text)?)))?;
    config.bits.iter_mut().for_each(|bit| resolve_paths(bit, &path.with_file_name("")));
    Ok((config, stated))
}

/// Checks everything that can be checked without the model and the events.
pub(crate) fn check(config: &Config) -> Result<()> {
    config.check()?;
    config.check_effects()?;
    phaze_train::check(&config.early_exit)?;
    phaze_map::Layout::new(config.map.decision_bits.unwrap_or(1), config.map.slots.unwrap_or(1), 1)?;
    Ok(())
}

fn resolve_paths(bit: &mut BitConfig, folder: &Path) {
    bit.background_events = bit.background_events.as_ref().map(|file| folder.join(file));
    // Weights that name no file name a column.
    let file = bit.background_weights.as_ref().map(|text| folder.join(text).display().to_string());
    bit.background_weights = file.filter(|file| phaze_events::names_a_file(file)).or(bit.background_weights.take());
}
