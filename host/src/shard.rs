//! One map over several devices.

use std::collections::BTreeMap;

use phaze_map::{Decision, Fingerprint};

use crate::Shards;

/// The part of `entries` that each device owns, shard 0 first. Each part makes an ordinary map.
pub fn split(entries: &BTreeMap<Fingerprint, Decision>, shards: Shards) -> Vec<BTreeMap<Fingerprint, Decision>> {
    let mut parts = vec![BTreeMap::new(); shards.count()];
    for (&key, &decision) in entries {
        parts[shards.owner(key.0)].insert(key, decision);
    }
    parts
}
