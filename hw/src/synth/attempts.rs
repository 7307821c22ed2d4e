//! Places and routes with one seed after another, and changes the router when one gets nowhere.

use super::{
    error::Error,
    floorplan::Floorplan,
    implemented::Router,
    nextpnr::{self, Attempt, NETLIST},
    run::Run,
    tools,
};

/// A placement that reaches this share of the clock is worth trying again with another seed.
const NEAR_MISS: f64 = 0.8;
const ATTEMPTS: u32 = 5;
/// After this many attempts in which a router gets nowhere, the next router takes over.
const STALLS: u32 = 2;

/// The best attempt. If that meets its clock, it is the one in [`nextpnr::CONFIGURATION`].
pub fn route(run: &Run, floorplan: Option<Floorplan>, seed: u32) -> Result<Attempt, Error> {
    let clock_mhz = run.description.clock_mhz;
    let (mut attempts, mut stalls, mut best, mut before) = (0, 0, None::<Attempt>, String::new());
    loop {
        let router = match stalls / STALLS + u32::from(floorplan.is_none()) {
            0 => Router::Phaze,
            1 => Router::Router1,
            _ => Router::Router2,
        };
        let seed = seed.wrapping_add(attempts + stalls);
        (run.step)(&format!("{before}Placing and routing with seed {seed} and {router}; this takes minutes"));
        let made = match floorplan.as_ref().filter(|_| router == Router::Phaze) {
            Some(floorplan) => floorplan.attempt(run, seed)?,
            None => {
                let inputs = ["--json", NETLIST, "--lpf", &run.project.support[0].0, "--placer", "static"];
                nextpnr::attempt(run, &tools::require(nextpnr::PROGRAM, run.step)?, &inputs, seed, router)?
            }
        };
        let Some(attempt) = made else {
            (stalls, before) = (stalls + 1, "That got nowhere. ".into());
            continue;
        };
        before = format!("That reached {:.1} of {clock_mhz} MHz. ", attempt.fmax_mhz);
        let kept = best.filter(|best| best.fmax_mhz > attempt.fmax_mhz).unwrap_or(attempt);
        attempts += 1;
        if !(NEAR_MISS * clock_mhz..clock_mhz).contains(&kept.fmax_mhz) || attempts == ATTEMPTS {
            return Ok(kept);
        }
        best = Some(kept);
    }
}
