//! `device`: a trigger on a running device.

mod inject;
mod journal;
mod load;
mod misses;
mod rounds;
mod shard;
mod watch;

use anyhow::Result;
pub use phaze_host::{Address, Device, Label, Status, watch::Alarm};
use phaze_host::{Serial, Transport, Xdma};
pub use phaze_map::Decision;
use phaze_trigger::Trigger;

use crate::progress::Progress;
pub use inject::{Injected, inject};
pub use load::{Loaded, Permission, load};
pub use misses::{Drained, misses};
pub use rounds::Round;
pub use shard::{Split, Which, split};
pub use watch::{Watch, Watched, rollback, watch};

/// Opens the device at `address`. A simulated one is fresh, and has no map.
pub fn open(address: &Address, progress: &dyn Progress) -> Result<Device> {
    let transport: Box<dyn Transport> = match address {
        Address::Xdma(prefix) => Box::new(Xdma::open(prefix)?),
        Address::Serial(port) => Box::new(Serial::open(port)?),
        Address::Sim(folder) => {
            let trigger = Trigger::open(folder)?;
            progress.step("Starting the simulated device");
            Box::new(phaze_sim::device::transport(&crate::firmware::description(&trigger), &trigger.verilog()?)?)
        }
    };
    Ok(Device::open(transport)?)
}

/// Opens the device at `address` to work with `trigger`. A simulated one is given its map, certified
/// or not; any other is left as it is.
pub fn open_for(address: &Address, trigger: &Trigger, progress: &dyn Progress) -> Result<Device> {
    let (mut device, identity) = (open(address, progress)?, trigger.manifest.hardware.identity);
    device.check_identity(identity)?;
    if matches!(address, Address::Sim(_)) {
        device.load(identity, &trigger.table, Label { map: trigger.manifest.map, certified: None })?;
    }
    Ok(device)
}
