//! Reads the files that format 1 stored differently. It knew only chains of dense layers that give logits.

use phaze_net::{Chain, Digest, EarlyExit, Feature};
use phaze_settings::{Mode, Outputs};
use serde::{Deserialize, Serialize};

use crate::{
    Error, Manifest,
    files::{Files, MANIFEST, RTL},
};

/// States in `manifest` what format 1 left unsaid.
pub fn migrate(manifest: &mut Manifest, files: &Files) -> Result<(), Error> {
    let config = &mut manifest.config;
    config.exit_depth = config.exit_depth.filter(|_| config.mode == Mode::Prefix);
    // Several outputs were always classes, and one was a label, for which this setting means the same.
    config.outputs = Some(Outputs::Classes);
    if config.clock_mhz.is_none() {
        config.clock_mhz = Some(files.read(format!("{RTL}/{}_core.v", config.name), |content| {
            let before = str::from_utf8(content)?.split_once(" MHz.").map(|(before, _)| before);
            let clock = before.and_then(|before| before.rsplit(' ').next()?.parse().ok());
            Ok(clock.ok_or(format!("its header states no clock; set `clock_mhz` in {MANIFEST}"))?)
        })?);
    }
    Ok(())
}

/// `early_exit.json`.
#[derive(Deserialize)]
pub struct Exit {
    network: Chain,
    trunk: usize,
}

impl From<Exit> for EarlyExit {
    fn from(exit: Exit) -> Self {
        Self::exact(exit.network, exit.trunk)
    }
}

/// `model.bin`, after its version.
#[derive(Serialize, Deserialize)]
pub struct Model {
    features: Vec<Feature>,
    network: Chain,
    logit_step: f64,
}

impl Model {
    /// The digest that the manifest keeps, and the model as a graph.
    pub fn migrate(self) -> (Digest, phaze_net::Model) {
        (Digest::of("phaze model 1", &self), phaze_net::Model::of_logits(self.features, self.network, self.logit_step))
    }
}
