//! Reads `phaze.toml`, and the settings that override it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use phaze_settings::Student;
pub use phaze_settings::{BitConfig, Class, Config, Family, Formats, Mode, Outputs, ScoreKind};
use toml::{Table, Value};

use crate::read;

const POINT_KEYS: [&str; 3] = ["bit", "classes", "colliding_bunches"];
const SLOT_KEYS: [&str; 3] = ["clock_mhz", "max_latency", "family"];

/// The settings that a user states.
#[derive(Clone, Debug)]
pub struct Settings {
    config: Config,
    stated: Table,
    /// The file to blame for a fault, if all are from one.
    file: Option<PathBuf>,
}

/// Reads and checks a configuration file.
pub fn read_config(path: &Path) -> Result<Config> {
    Settings::new(Some(path), Table::new())?.config()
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

impl Settings {
    /// Those of any `file`, whose paths count from its folder, and the `overrides` of its keys.
    pub fn new(file: Option<&Path>, overrides: Table) -> Result<Self> {
        let parse = |text: &str| Ok((toml::from_str(text)?, toml::from_str(text)?));
        let parsed = file.map(|path| read::text(path, read::MAX_TOML_MIB, parse)).transpose()?;
        let (mut config, mut stated): (Config, Table) = parsed.unwrap_or_default();
        let (to_blame, of_bits) =
            (file.filter(|_| overrides.is_empty()), file.filter(|_| !overrides.contains_key("bit")));
        let of_student = file.filter(|_| overrides.get("early_exit").is_none_or(|table| table.get("file").is_none()));
        if !overrides.is_empty() {
            merge(&mut stated, overrides);
            config = stated.clone().try_into()?;
        }
        if let Some(path) = of_bits {
            config.bits.iter_mut().for_each(|bit| resolve_paths(bit, &path.with_file_name("")));
        }
        if let Some(path) = of_student {
            config.early_exit.file = config.early_exit.file.map(|student| path.with_file_name("").join(student));
        }
        Ok(Self { config, stated, file: to_blame.map(Into::into) })
    }

    /// Those of a build, checked.
    pub fn config(&self) -> Result<Config> {
        self.blame(check(&self.config)).map(|()| self.config.clone())
    }

    /// What they change in a trigger which was `built` so. Any other setting that they state must be as it was.
    pub fn retuning(&self, built: &Config) -> Result<Retuning> {
        self.blame(retuning(self.config.clone(), &self.stated, built))
    }

    fn blame<T>(&self, result: Result<T>) -> Result<T> {
        match &self.file {
            Some(file) => result.with_context(|| file.display().to_string()),
            None => result,
        }
    }
}

fn merge(table: &mut Table, overrides: Table) {
    for (key, value) in overrides {
        match (table.get_mut(&key), value) {
            (Some(Value::Table(inner)), Value::Table(overrides)) => merge(inner, overrides),
            (_, value) => _ = table.insert(key, value),
        }
    }
}

fn retuning(config: Config, stated: &Table, built: &Config) -> Result<Retuning> {
    let usual = Config::default();
    // The build may have had flags for these, which override its file.
    let (own, earlier) = (config.early_exit.file.as_ref(), built.early_exit.file.as_ref());
    let is_same = own.is_none_or(|own| own.file_name() == earlier.and_then(|file| file.file_name()));
    let comparable = Config {
        early_exit: Student { file: if is_same { earlier } else { own }.cloned(), ..config.early_exit.clone() },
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
    let earlier_bits = &built.bits;
    let (wanted, built) = (spelled(comparable)?, spelled(built.clone())?);
    let is_fixed = |key: &&String| ![POINT_KEYS, SLOT_KEYS].as_flattened().contains(&key.as_str());
    config.check_effects()?;
    for key in stated.keys().filter(is_fixed) {
        ensure!(
            wanted[key] == built[key],
            "retune changes only [[bit]], `colliding_bunches`, `classes` and the slot; for another `{key}`, build again"
        );
    }
    let colliding_bunches = has("colliding_bunches").then_some(config.colliding_bunches);
    let changes_points = POINT_KEYS.into_iter().any(|key| has(key) && wanted[key] != built[key]);
    let only_slot = SLOT_KEYS.into_iter().any(has) && !changes_points;
    // A file without bits asks for the default decision, unless it has something else to change.
    let bits = if changes_points && !has("bit") { earlier_bits.clone() } else { config.bits };
    let points = Points { bits, classes: config.classes, colliding_bunches };
    Ok(Retuning { points: (slot == old || !only_slot).then_some(points), slot: (slot != old).then_some(slot) })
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
