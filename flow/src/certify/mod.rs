//! `prove` and `verify`: a trigger's certificate.

mod carry;
mod hardware;
mod prove;
mod rule;
mod verify;

use itertools::Itertools;
use phaze_net::Events;
use phaze_proof::Certificate;

use phaze_trigger::{Ballot, Manifest};

pub use crate::commitment::ModelCheck;
pub(crate) use carry::carry_over;
pub use hardware::{Check, Checked, HardwareVerdict, Part, Simulation, check_hardware, require_hardware};
pub(crate) use prove::prove_segments;
pub use prove::{Proved, Task, prove};
pub use rule::describe_rule;
pub(crate) use verify::verify_own;
pub use verify::{Expectations, Verdict, verify};

/// `events` cut into the last few `ballots`, if they are exactly those.
pub(crate) fn match_ballots(ballots: &[Ballot], events: &Events) -> Option<Vec<std::ops::Range<usize>>> {
    let first = (0..ballots.len())
        .find(|&first| ballots[first..].iter().map(|ballot| ballot.events).sum::<usize>() == events.len())?;
    let parts =
        ballots[first..].iter().scan(0, |start, ballot| Some(std::mem::replace(start, *start + ballot.events)..*start));
    let parts: Vec<_> = parts.collect();
    let same = |(part, ballot): (&std::ops::Range<usize>, &Ballot)| events.digest_of(part.clone()) == ballot.digest;
    parts.iter().zip(&ballots[first..]).all(same).then_some(parts)
}

pub(crate) fn other_events(manifest: &Manifest) -> String {
    let counts = manifest.ballots.iter().map(|ballot| ballot.events).join(" + ");
    format!("these are not the {counts} events that voted in this trigger; give the same files, in the same order")
}

pub(crate) fn ballots(certificate: &Certificate) -> Vec<Ballot> {
    certificate.segments().iter().map(|segment| Ballot { digest: segment.events, events: segment.count }).collect()
}
