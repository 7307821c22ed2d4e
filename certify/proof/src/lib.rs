//! Certificates of a decision map.
//!
//! A [`Prover`] commits to a model, and proves the votes of a [`Job`]'s events, thousands to a proof.
//! From the certificate alone, [`verify`] checks every proof, recomputes every fingerprint and rebuilds
//! the map. Under one [`Scheme`] the proofs hide the model, and under the other they publish it. `docs/proofs.md` says
//! what each shows.
//!
//! ```
//! use phaze_map::{Layout, Rule};
//! use phaze_net::{EarlyExit, Model, random};
//! use phaze_proof::{Job, Key, Prover, verify};
//!
//! let rng = &mut random::seeded(1);
//! let features = random::features(rng, 4);
//! let early_exit = EarlyExit::exact(random::chain(rng, &features, &[2], 4, false), 0);
//! let model = Model::of_logits(features.clone(), random::chain(rng, &features, &[8, 3], 8, true), 1.0);
//! let events = random::events(rng, model.graph.inputs(), 100);
//!
//! let scratch = tempfile::tempdir()?;
//! let (work, folder) = (scratch.path().join("work"), scratch.path().join("certificate"));
//! let prover = Prover::hiding(&model, &early_exit, &Key::generate()?)?;
//! prover.certify(&Job::new(&events, &work), Layout::new(3, 256, 2)?, &Rule::highest_logit(3), &folder, |_| ())?;
//!
//! let verified = verify(&folder)?;
//! assert_eq!(verified.certificate.commitment(), prover.commitment());
//! assert_eq!(verified.votes.events(), 100);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod activations;
mod architecture;
mod ballot;
mod batch;
mod bounds;
mod certificate;
mod circuit;
#[cfg(test)]
mod dishonest;
mod engine;
mod field;
mod frame;
mod goldilocks;
mod hiding;
mod job;
mod limits;
mod prover;
mod public;
mod runs;
mod scheme;
mod segment;
mod slot;
mod stark;
mod statement;
mod store;
mod trunk;
mod verify;
mod weights;
mod witness;

use std::{
    io,
    path::{Path, PathBuf},
};

pub use certificate::Certificate;
pub use hiding::check_provable;
pub use job::{Job, Progress, Shard};
pub use phaze_hiding::Key;
pub use prover::Prover;
pub use scheme::Scheme;
pub use segment::Segment;
pub use stark::Security;
pub use verify::{Verified, set_map, verify};
pub use witness::{Sums, weighted_sums};

/// Why a certificate cannot be made or trusted.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The certificate was read, and is wrong.
    #[error("the certificate is invalid: {}: {flaw}", path.display())]
    Invalid {
        /// The file or folder at fault.
        path: PathBuf,
        /// What is wrong with it.
        flaw: String,
    },
    /// A file or folder cannot be read or written, or is no certificate at all.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the system reported.
        cause: io::Error,
    },
    /// The model is outside what a proof can cover.
    #[error("the model cannot be proved: {0}")]
    Unprovable(String),
    /// The job's events, settings or folders cannot be used.
    #[error("{0}")]
    Refused(String),
    /// Some parts of the job are not proved yet.
    #[error("{missing} of {parts} parts are not proved yet, such as {}; run every shard first, in the same scheme", first.display())]
    Incomplete {
        /// How many are missing.
        missing: usize,
        /// How many the job has.
        parts: usize,
        /// The first that is missing.
        first: PathBuf,
    },
    /// The votes give no map under the layout and rule that were asked for.
    #[error(transparent)]
    Map(#[from] phaze_map::Error),
}

impl Error {
    fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::Io { path: path.into(), cause }
    }

    fn invalid(path: &Path) -> impl FnOnce(String) -> Self {
        |flaw| Self::Invalid { path: path.into(), flaw }
    }
}

/// A result whose error is a flaw in words, for the caller to place and to classify.
type Checked<T> = Result<T, String>;

/// Returns a formatted flaw unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+));
        }
    };
}
pub(crate) use ensure;
