//! The host driver: it loads maps, injects events and reads counters and misses. [`watch`] has the miss
//! loop's logic, and [`patterns`] the files that test a trigger in a board's framework.
//!
//! A [`Device`] works over any [`Transport`]: [`Xdma`] for PCIe, [`Serial`] for a UART, or a
//! simulation. Wherever the host stops, the device is left on a whole map or on none.
//!
//! ```
//! use phaze_host::{Address, Records};
//! use phaze_net::Range;
//!
//! assert_eq!("xdma:/dev/xdma0".parse::<Address>()?, Address::Xdma("/dev/xdma0".into()));
//! let records = Records::new(&[Range::new(-8, 7), Range::new(0, 255)]);
//! let mut record = [0; 16];
//! records.pack(&[-1, 0x12], &mut record)?;
//! assert_eq!(record[..2], [0x2f, 0x01]);
//! # Ok::<(), phaze_host::Error>(())
//! ```

mod answer;
mod check;
mod device;
mod events;
mod load;
pub mod patterns;
mod records;
mod serial;
mod shard;
mod status;
mod transport;
pub mod watch;
mod xdma;

use std::io;

pub use answer::Answer;
pub use check::Checked;
pub use device::{Device, Info};
pub use events::Misses;
pub use load::{Certified, Label};
use phaze_net::Digest;
pub use phaze_registers::shard::Shards;
pub use records::Records;
pub use serial::Serial;
pub use shard::Shard;
pub use status::{Counters, Status};
pub use transport::{Address, PAGE_BYTES, Transport};
pub use xdma::{Channels, CharacterDevices, READ_MULTIPLE, Xdma};

/// Why a device did not do what was asked.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The device's files could not be opened.
    #[error("cannot open {path}: {cause}; check that it exists, that you may use it and that no other program has it")]
    Open {
        /// The file.
        path: String,
        /// What the system said.
        cause: io::Error,
    },
    /// The device stopped answering.
    #[error("the device did not answer in time; check its power, cable and bitstream, then try again")]
    Timeout,
    /// A transfer failed.
    #[error("a transfer to or from the device failed: {0}")]
    Io(io::Error),
    /// The device gave an answer that no working one would.
    #[error("{0}")]
    Faulty(String),
    /// The device holds another build.
    #[error(
        "the device has the identity {found}, but this trigger has {expected}; program it with this trigger's bitstream"
    )]
    Identity {
        /// The trigger's identity.
        expected: Digest,
        /// The device's.
        found: Digest,
    },
    /// An address, a map, an event or a setting does not fit.
    #[error("{0}")]
    Invalid(String),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::TimedOut { Self::Timeout } else { Self::Io(error) }
    }
}
