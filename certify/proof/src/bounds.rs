//! What each file of a certificate may hold. A value can take many times its stored bytes in memory,
//! so a file's lists are counted, without being kept, before it is decoded.

use phaze_hiding::MAX_PROOF_BYTES;
use phaze_map::{LEVELS, MAX_BINS, MAX_DECISION_BITS, MAX_KNOTS};
use phaze_net::{Digest, Feature, Neuron, Range, Rounding};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Checked, Segment,
    architecture::{Activation, Architecture},
    limits::{self, Limit},
    slot::PARTS,
};

pub const DAMAGED: &str = "it is damaged or cut short";

/// In a public certificate, the widest and longest trace has a proof of under 3 MB.
const PROOF_BYTES: usize = 4 << 20;
/// A statement at every limit takes under 120 MB, besides its features' names.
const STATEMENT_BYTES: usize = 128 << 20;
/// Room for a file's header, digests, lengths and names.
const SLACK_BYTES: usize = 64 << 10;
/// A trigger bit's ramp, its cuts in bins, and the levels of its score.
const BIT_BYTES: usize = size_of::<f64>() * (MAX_KNOTS + 2 * MAX_BINS + LEVELS);

/// The version of the format and of the protocol, which opens every file.
#[derive(Clone, Copy)]
pub enum Version {
    One = 1,
    Two = 2,
    Three = 3,
}

impl Version {
    fn header(self) -> String {
        format!("phaze certificate {}\n", self as u8)
    }

    /// The file that holds `value`.
    pub fn encode(self, value: &impl Serialize) -> Vec<u8> {
        postcard::to_extend(value, self.header().into_bytes()).expect("a vector takes any bytes")
    }

    /// A file's version, and what follows its header.
    pub fn split(bytes: &[u8]) -> Checked<(Self, &[u8])> {
        let body = |version: Self| Some((version, bytes.strip_prefix(version.header().as_bytes())?));
        let unknown = "it does not start as a certificate's files do; it is damaged or from a later version";
        Ok([Self::One, Self::Two, Self::Three].into_iter().find_map(body).ok_or(unknown)?)
    }
}

/// A kind of file, with what fixes its size.
#[derive(Clone, Copy)]
pub enum Bounds<'a> {
    Statement,
    Registration,
    Map {
        logits: usize,
    },
    /// The `events` are at most the `architecture`'s largest batch.
    Batch {
        architecture: &'a Architecture,
        events: usize,
    },
    HidingRegistration,
    /// It has so many feature values.
    HidingBatch {
        values: usize,
    },
    Votes {
        sums: usize,
    },
}

impl Bounds<'_> {
    /// The longest file. postcard takes up to 3 bytes for a class, 5 for a feature value and 10 for a logit.
    pub fn bytes(self) -> Limit {
        let most = match self {
            Self::Statement => STATEMENT_BYTES,
            Self::Registration => PROOF_BYTES,
            Self::Map { logits } => SLACK_BYTES + MAX_DECISION_BITS * (2 * 3 * logits + BIT_BYTES),
            Self::Batch { architecture, events } => {
                let link = architecture.neurons() * (PARTS + 1) * size_of::<crate::field::Q>();
                let event = 5 * architecture.frame.features.len() + 10 * architecture.logits();
                SLACK_BYTES + events * event + link + 2 * PROOF_BYTES
            }
            Self::HidingRegistration => SLACK_BYTES + MAX_PROOF_BYTES,
            Self::HidingBatch { values } => SLACK_BYTES + 5 * values + MAX_PROOF_BYTES,
            Self::Votes { sums } => SLACK_BYTES + 10 * sums + MAX_PROOF_BYTES,
        };
        Limit(most, "bytes in the file")
    }

    /// Checks the lengths of the lists in a file's `body`.
    pub fn count(self, version: Version, body: &[u8]) -> Checked<()> {
        let mut reader = Reader(body);
        match self {
            Self::Statement => reader.statement(version),
            // A registration is plain bytes, and the map's file is short.
            Self::Registration | Self::HidingRegistration | Self::Map { .. } => Ok(()),
            Self::HidingBatch { values } => reader.length(Limit(values, "feature values"), &mut 0).map(drop),
            Self::Votes { sums } => reader.length(Limit(sums, "sums of votes"), &mut 0).map(drop),
            Self::Batch { architecture, events } => {
                reader.skip::<i32>(Limit(events * architecture.frame.features.len(), "feature values"), &mut 0)?;
                reader.length(Limit(events * architecture.logits(), "logits"), &mut 0).map(drop)
            }
        }
    }
}

/// The bytes that are still to be read.
struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn take<T: DeserializeOwned>(&mut self) -> Checked<T> {
        let (value, rest) = postcard::take_from_bytes(self.0).map_err(|_| DAMAGED)?;
        self.0 = rest;
        Ok(value)
    }

    /// Reads a list's length, and adds it to the `total` that the `limit` is for.
    fn length(&mut self, limit: Limit, total: &mut usize) -> Checked<usize> {
        let length = self.take()?;
        *total = total.saturating_add(length);
        limit.check(*total).map(|()| length)
    }

    /// Passes over a list of `T`.
    fn skip<T: DeserializeOwned>(&mut self, limit: Limit, total: &mut usize) -> Checked<()> {
        (0..self.length(limit, total)?).try_for_each(|_| self.take::<T>().map(drop))
    }

    /// Follows an early exit of dense layers.
    fn chain(&mut self) -> Checked<()> {
        self.skip::<Range>(limits::FEATURES, &mut 0)?;
        let [mut weights, mut neurons] = [0; 2];
        for _ in 0..self.length(limits::LAYERS, &mut 0)? {
            self.skip::<i16>(limits::EXIT_WEIGHTS, &mut weights)?;
            self.skip::<Neuron>(limits::EXIT_NEURONS, &mut neurons)?;
            self.take::<Rounding>()?;
        }
        self.take().map(|_trunk: usize| ())
    }

    /// Follows the fields of a statement.
    fn statement(&mut self, version: Version) -> Checked<()> {
        self.skip::<Feature>(limits::FEATURES, &mut 0)?;
        let _logit_step: f64 = self.take()?;
        match version {
            Version::One => self.chain()?,
            Version::Two | Version::Three => self.skip::<u8>(limits::EXIT_BYTES, &mut 0)?,
        }
        match version {
            Version::One | Version::Two => self.layers()?,
            Version::Three => {
                self.skip::<u8>(limits::MODEL_BYTES, &mut 0)?;
                let _key_tag: Digest = self.take()?;
            }
        }
        let _root: Digest = self.take()?;
        self.skip::<Segment>(limits::SEGMENTS, &mut 0)
    }

    /// Follows the committed layers of a public certificate.
    fn layers(&mut self) -> Checked<()> {
        let mut neurons = 0;
        (0..self.length(limits::LAYERS, &mut 0)?).try_for_each(|_| {
            let _widths_and_rounding: (u32, u32, Rounding) = self.take()?;
            self.skip::<Activation>(limits::NEURONS, &mut neurons)
        })
    }
}
