//! What to prove, and which share of it.

use std::{fmt, path::Path, str::FromStr};

use phaze_net::Events;

use crate::{Certificate, Error, Sums};

/// The events to prove. Every shard, and the step that finishes them, must be given the same.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// The new segments, in order.
    pub segments: &'a [Events],
    /// The certificate that they extend. Its events are not proved again.
    pub parent: Option<&'a Certificate>,
    /// The events in one proof; by default [`Prover::default_batch_size`](crate::Prover::default_batch_size).
    pub batch_size: Option<usize>,
    /// The folder of finished parts. Its files are named by what they prove, so jobs can share it, and
    /// the folders of several shards can be copied into one.
    pub work: &'a Path,
    /// Supplies a public proof's weighted sums in place of running the model. Wrong sums give an invalid certificate.
    pub sums: Option<&'a Sums<'a>>,
}

impl<'a> Job<'a> {
    /// A new certificate of one segment.
    pub fn new(events: &'a Events, work: &'a Path) -> Self {
        Self { segments: std::slice::from_ref(events), parent: None, batch_size: None, work, sums: None }
    }
}

/// Part `I` of `N` of a job, counted from 1 and written `I/N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    /// The whole job.
    pub const ALL: Self = Self { index: 1, count: 1 };

    /// Shard `index` of `count`.
    pub fn new(index: usize, count: usize) -> Result<Self, Error> {
        if !(1..=count).contains(&index) {
            return Err(Error::Refused(format!(
                "there is no shard {index} of {count}; expected I/N with I from 1 to N"
            )));
        }
        Ok(Self { index, count })
    }

    /// This shard's share of `parts`.
    pub(crate) fn select<T>(self, parts: Vec<T>) -> Vec<T> {
        parts.into_iter().skip(self.index - 1).step_by(self.count).collect()
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let numbers = text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        let refusal = || Error::Refused(format!("the shard is {text:?}; expected I/N, such as 1/4"));
        numbers.ok_or_else(refusal).and_then(|(index, count)| Self::new(index, count))
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

/// How far a shard has come. Its parts are batches and, in the first shard, the registration.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// The parts in this shard.
    pub parts: usize,
    /// Those that are finished.
    pub done: usize,
    /// Those of the finished ones that an earlier run left.
    pub reused: usize,
    /// The events in the finished parts.
    pub events: usize,
}
