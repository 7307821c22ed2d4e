//! The devices that hold one map between them.

use std::ops::Sub;

use phaze_net::{Digest, Events, Range};

use crate::{Device, Error};

/// What the devices have counted between them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// The events.
    pub events: u64,
    /// Those that missed.
    pub misses: u64,
    /// The misses that found a buffer full.
    pub dropped: u64,
}

impl Sub for Counts {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        Self {
            events: self.events.saturating_sub(earlier.events),
            misses: self.misses.saturating_sub(earlier.misses),
            dropped: self.dropped.saturating_sub(earlier.dropped),
        }
    }
}

/// One device, or a device for each shard. Every shard sees each event, and counts and keeps only its own.
pub struct Fleet<'a>(pub &'a mut [Device]);

impl Fleet<'_> {
    /// Sends `events`, whose features have these `ranges`, to every device.
    pub fn inject(&mut self, ranges: &[Range], events: &Events) -> Result<(), Error> {
        self.0.iter_mut().try_for_each(|device| device.inject(ranges, events).map(drop))
    }

    /// The kept misses. They stay on the devices until [`Fleet::release_misses`].
    pub fn misses(&mut self, ranges: &[Range]) -> Result<Events, Error> {
        let mut values = Vec::new();
        for device in self.0.iter_mut() {
            values.extend(device.misses(ranges)?.events.values());
        }
        Ok(Events::new(ranges.len(), values))
    }

    /// Frees the misses that were read.
    pub fn release_misses(&mut self) -> Result<(), Error> {
        self.0.iter_mut().try_for_each(Device::release_misses)
    }

    /// Latches the counters, and adds them up.
    pub fn counts(&mut self) -> Result<Counts, Error> {
        self.0.iter_mut().try_fold(Counts::default(), |Counts { events, misses, dropped }, device| {
            let own = device.counters()?;
            Ok(Counts {
                events: events + own.events,
                misses: misses + own.misses,
                dropped: dropped + own.misses_dropped,
            })
        })
    }

    /// The digest of the map that answers on each device, if one does.
    pub fn maps(&mut self) -> Result<Vec<Option<Digest>>, Error> {
        let running = |device: &mut Device| {
            let enabled = device.map_enabled()?;
            Ok(device.label()?.filter(|_| enabled).map(|label| label.map))
        };
        self.0.iter_mut().map(running).collect()
    }
}
