//! The fingerprint, the votes and the decision map.
//!
//! A [`Fingerprinter`] hashes an early exit's code. Each build event adds the full model's
//! [`Decision`] to the [`Votes`] of its fingerprint, a public [`Rule`] settles each entry, and the
//! [`Table`] holds the result word for word as the block RAM does. A code with no entry is a miss, and gets the
//! fallback of its [`Cells`].
//!
//! ```
//! use phaze_map::{Decision, Fingerprinter, Layout, Rule, Scheme, Votes};
//! use phaze_net::{Digest, Range};
//!
//! let fingerprinter = Fingerprinter::from_seed(Digest::of("example", &0), vec![Range::new(0, 7); 2], Scheme::Direct);
//! let rule = Rule::highest_logit(3);
//! let mut votes = Votes::new(&rule);
//! votes.add(fingerprinter.fingerprint(&[1, 5]), &[1, 5], rule.decide(&[0, 9, 2], 1.0))?;
//! let layout = Layout::new(3, 64, 2)?.with(Scheme::Direct);
//! let table = votes.table(&rule, layout, &fingerprinter)?;
//! assert_eq!(table.lookup(fingerprinter.fingerprint(&[1, 5])).decision, Some(Decision(0b010)));
//! assert_eq!(table.lookup(fingerprinter.fingerprint(&[2, 5])).decision, None);
//! # Ok::<(), phaze_map::Error>(())
//! ```

mod bit;
mod borrowing;
mod cuckoo;
mod entry;
mod fallback;
mod filling;
mod fingerprint;
mod format1;
mod golden;
mod goldilocks;
mod key;
mod layout;
mod rabin;
mod rule;
mod secded;
mod table;
mod tally;
mod votes;
mod voting;

pub use bit::{BinCuts, Cut, Grading, LEVELS, MAX_BINS, MAX_KNOTS, Pooling, TriggerBit};
pub use entry::{Entry, Lookup, Scores};
pub use fallback::Cells;
pub use filling::{Address, Filling, Pools};
pub use fingerprint::{Fingerprinter, Hash};
pub use format1::Format1;
pub use golden::{Answer, Golden};
pub use goldilocks::{Field, Goldilocks, MODULUS, canonical};
pub use key::{Fingerprint, Scheme};
pub use layout::{Layout, MAX_DIRECT_BITS, MAX_SCORES, MAX_SLOTS};
pub use rabin::Rabin;
pub use rule::{Decision, MAX_DECISION_BITS, Rule, Vote};
pub use secded::{Decoded, Secded};
pub use table::Table;
pub use tally::{Pool, Tally};
pub use votes::Votes;
pub use voting::Voting;

/// Why a map cannot be made or read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The entries do not fit the table.
    #[error("the map is full: {entries} entries do not fit {slots} slots; build with a larger `map.slots`")]
    Full {
        /// The number of entries.
        entries: usize,
        /// The table's capacity.
        slots: usize,
    },
    /// Two codes have one fingerprint.
    #[error("the codes {0:?} and {1:?} have the same fingerprint; build with another seed")]
    Collision(Vec<i64>, Vec<i64>),
    /// A layout, rule or image breaks a limit.
    #[error("{0}")]
    Invalid(String),
    /// The outputs cannot be turned into votes within the limits of a graph.
    #[error("the votes cannot be computed: {0}")]
    Graph(#[from] phaze_net::Error),
}
