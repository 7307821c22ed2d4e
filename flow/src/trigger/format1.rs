//! Reads the files that format 1 stored differently. It knew only chains of dense layers that give logits.

use phaze_net::{Chain, Digest, EarlyExit, Feature};
use serde::{Deserialize, Serialize};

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
