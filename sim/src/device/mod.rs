//! The shell and the board under Verilator, as devices that the host driver can open.

mod board;
mod replay;
mod rig;
mod xdma;

pub use board::{PLL_STAND_IN, SimulatedBoard};
use phaze_host::Xdma;
use phaze_hw::{Description, Project};
pub use replay::{Replayed, replay};
pub use rig::{AXI_LITE_PORTS, Rig};
pub use xdma::{Faults, RING_DESCRIPTORS, SimulatedCard};

use crate::{Design, Instance};

/// Why a device could not be simulated.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// No hardware fits the description.
    #[error(transparent)]
    Hardware(#[from] phaze_hw::Error),
    /// The hardware could not be compiled.
    #[error(transparent)]
    Simulator(#[from] crate::Error),
}

/// The transport to a freshly configured PCIe card that holds `core`, each a file's name and text.
pub fn transport(description: &Description, core: &[(String, String)]) -> Result<Xdma<SimulatedCard>, Error> {
    SimulatedCard::new(description, core).map(Xdma::new)
}

/// One instance of `project` around `core`, with these `ports` in reach.
pub fn instantiate(project: Project, core: &[(String, String)], ports: &[&str]) -> Result<Instance, crate::Error> {
    let ports = ports.iter().map(|&port| port.into()).collect();
    Design { top: project.top, sources: [core, &project.sources].concat(), ports }.instantiate(None)
}
