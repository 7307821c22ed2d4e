//! The record of each change that a watch made.

use std::time::{SystemTime, UNIX_EPOCH};

use phaze_net::Digest;
use serde::{Deserialize, Serialize};

use crate::Error;

const FORMAT: u32 = 1;

/// What happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// The watch began.
    Start,
    /// Misses were admitted.
    Update,
    /// An alarm stopped the loop.
    Stop,
    /// An earlier version was chosen.
    Rollback,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Record {
    /// When, in seconds since 1970.
    time: u64,
    action: Action,
    /// The version that is current afterwards.
    version: usize,
    /// The digest of its map.
    map: Digest,
    /// That of each shard of the map, if several devices got it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    shards: Vec<Digest>,
    /// The details, in words.
    detail: String,
}

/// The content of `log.json`. It has at least one record.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Log {
    format: u32,
    records: Vec<Record>,
}

#[derive(Deserialize)]
struct Unchecked {
    format: u32,
    records: Vec<Record>,
}

impl TryFrom<Unchecked> for Log {
    type Error = Error;

    fn try_from(Unchecked { format, records }: Unchecked) -> Result<Self, Error> {
        match (format, &records[..]) {
            (FORMAT, []) => Err(Error::Invalid("it has no records".into())),
            (FORMAT, _) => Ok(Self { format, records }),
            _ => Err(Error::Invalid(format!("it has format {format}, and this phaze reads {FORMAT}; upgrade it"))),
        }
    }
}

impl Log {
    /// A log whose version 0 has this `map`, which may be split in `shards`.
    pub fn new(map: Digest, shards: &[Digest]) -> Self {
        let mut log = Self { format: FORMAT, records: Vec::new() };
        log.add(Action::Start, 0, map, shards, "the trigger that the watch began with".into());
        log
    }

    /// Records an `action`, after which `version` is current.
    pub fn add(&mut self, action: Action, version: usize, map: Digest, shards: &[Digest], detail: String) {
        let time = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs());
        self.records.push(Record { time, action, version, map, shards: shards.into(), detail });
    }

    /// The current version.
    pub fn current(&self) -> usize {
        self.records[self.records.len() - 1].version
    }

    /// The version that the current one was made from.
    pub fn parent(&self) -> Option<usize> {
        let made = self.records.iter().position(|record| record.version == self.current())?;
        Some(self.records[made.checked_sub(1)?].version)
    }

    /// The highest version.
    pub fn latest(&self) -> usize {
        self.records.iter().map(|record| record.version).max().unwrap_or(0)
    }

    /// The digest of the map of `version`, if there is such a one.
    pub fn map(&self, version: usize) -> Option<Digest> {
        self.records.iter().find(|record| record.version == version).map(|record| record.map)
    }

    /// Whether `map` is one of its versions, or a shard of one.
    pub fn has_run(&self, map: Digest) -> bool {
        self.records.iter().any(|record| record.map == map || record.shards.contains(&map))
    }
}
