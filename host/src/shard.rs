//! One device's part of a map.

use phaze_map::{Filling, Fingerprinter, Layout, Table};
use phaze_registers::{self as registers, shard::Shards};

use crate::{Device, Error, Transport};

/// One of the devices that share a map.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    /// How many there are.
    pub shards: Shards,
    /// Which this is, from 0.
    pub index: usize,
}

impl Shard {
    /// Its part of a map that has the layout `whole` and this `filling`. The fallback is not divided.
    pub fn table(
        self,
        whole: Layout,
        filling: &Filling,
        fingerprinter: &Fingerprinter,
    ) -> Result<Table, phaze_map::Error> {
        let mut own = filling.clone();
        own.entries.retain(|key, _| self.shards.owner(key.0) == self.index);
        Table::holding(self.shards.layout(whole), &own, Some(fingerprinter))
    }
}

impl<T: Transport> Device<T> {
    /// Whether its shell can keep the events of other shards out of its counters and its miss buffer.
    pub fn is_shard(&mut self) -> Result<bool, Error> {
        Ok(self.read(registers::IS_SHARD)? == 1)
    }

    /// Makes such a device count and keep only the events of `shard`, or all.
    pub fn set_shard(&mut self, shard: Option<Shard>) -> Result<(), Error> {
        self.transport.write(registers::SHARD_INDEX, &[shard.map_or(0, |shard| shard.index as u32)])?;
        self.transport.write(registers::SHARD_BITS, &[shard.map_or(0, |shard| shard.shards.bits())])
    }
}
