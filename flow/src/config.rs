//! Reads `phaze.toml`.

use std::path::Path;

use anyhow::Result;
pub use phaze_settings::{BitConfig, Class, Config, Formats, Mode, Outputs, ScoreKind};

use crate::read;

/// Reads and checks a configuration file. The paths in it count from its folder.
pub fn read_config(path: &Path) -> Result<Config> {
    let mut config: Config = read::toml(path)?;
    config.bits.iter_mut().for_each(|bit| resolve_paths(bit, &path.with_file_name("")));
    read::within(path, || check(&config))?;
    Ok(config)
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
