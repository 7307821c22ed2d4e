//! The two networks of a trigger.

use serde::{Deserialize, Serialize};

use crate::{Digest, Error, Feature, Network, require};

/// The integer full model: the classifier whose decisions a trigger reproduces.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Model {
    /// The inputs, in order.
    pub features: Vec<Feature>,
    /// Maps an event to its logits.
    pub network: Network,
    /// The value of one unit of every logit; positive.
    pub logit_step: f64,
}

impl Model {
    /// Checks that the network takes exactly the features' integers.
    pub fn check(&self) -> Result<(), Error> {
        require!(self.logit_step > 0.0 && self.logit_step.is_finite(), "the logits' step must be positive");
        check_inputs(&self.features, &self.network)
    }
}

/// The small public network that runs on the FPGA. Its outputs are the event's code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EarlyExit {
    /// Maps an event to its code.
    pub network: Network,
    /// How many of its first layers are the full model's own: zero in `distil` mode.
    pub trunk: usize,
}

impl EarlyExit {
    /// Identifies the early exit, and seeds its fingerprint.
    pub fn digest(&self) -> Digest {
        Digest::of("phaze early exit 1", self)
    }

    /// Checks that the network takes exactly the features' integers and gives a 32-bit code.
    pub fn check(&self, features: &[Feature]) -> Result<(), Error> {
        let layers = self.network.layers().len();
        require!(self.trunk <= layers, "the trunk has {} layers, but the early exit {layers}", self.trunk);
        require!(self.network.outputs().iter().all(|range| range.fits_i32()), "the code does not fit 32 bits");
        check_inputs(features, &self.network)
    }
}

fn check_inputs(features: &[Feature], network: &Network) -> Result<(), Error> {
    features.iter().try_for_each(|feature| feature.format.check())?;
    require!(
        features.iter().map(|feature| &feature.format.range).eq(network.inputs()),
        "the network's input ranges are not those of the input formats"
    );
    Ok(())
}
