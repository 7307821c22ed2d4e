//! Reads `phaze.toml`.

use std::path::Path;

use anyhow::{Result, ensure};
pub use phaze_settings::{BitConfig, Class, Config, Formats, Mode, Outputs, ScoreKind};

use serde_json::Value;

use crate::read;

/// Reads and checks a configuration file. The paths in it count from its folder.
pub fn read_config(path: &Path) -> Result<Config> {
    let (config, _) = parse(path)?;
    read::within(path, || check(&config))?;
    Ok(config)
}

/// What `retune` changes. The trigger keeps every other setting of its build.
#[derive(Clone, Debug, Default)]
pub struct Retuning {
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
    let spelled = |config: Config| {
        serde_json::to_value(Config {
            clock_mhz: Some(config.options().clock_mhz),
            exit_depth: Some(config.trunk()),
            ..config
        })
    };
    let (wanted, built) = (spelled(comparable)?, spelled(built.clone())?);
    let is_free = |key: &&String| ["bit", "classes", "colliding_bunches"].contains(&key.as_str());
    read::within(path, || {
        config.check_effects()?;
        stated.keys().filter(|key| !is_free(key)).try_for_each(|key| {
            ensure!(
                wanted[key] == built[key],
                "retune changes only [[bit]], `colliding_bunches` and `classes`; for another `{key}`, build again"
            );
            Ok(())
        })
    })?;
    let colliding_bunches = stated.contains_key("colliding_bunches").then_some(config.colliding_bunches);
    Ok(Retuning { bits: config.bits, classes: config.classes, colliding_bunches })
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
