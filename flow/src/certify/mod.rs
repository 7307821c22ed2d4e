//! `prove` and `verify`: a trigger's certificate.

mod carry;
mod hardware;
mod prove;
mod rule;
mod verify;

use itertools::Itertools;
use phaze_net::Events;
use phaze_proof::Certificate;

use phaze_trigger::{EventSet, Manifest};

pub use crate::commitment::ModelCheck;
pub(crate) use carry::{carry_key, carry_over};
pub use hardware::{Check, Checked, HardwareVerdict, Part, Simulation, check_hardware, require_hardware};
pub(crate) use prove::prove_segments;
pub use prove::{Proved, Proving, Task, prove};
pub use rule::describe_rule;
pub(crate) use verify::verify_own;
pub use verify::{Expectations, Verdict, trigger_to_verify, verify};

/// `events` cut into the last few `voters`, if they are exactly those.
pub(crate) fn match_sets(voters: &[EventSet], events: &Events) -> Option<Vec<std::ops::Range<usize>>> {
    let first =
        (0..voters.len()).find(|&first| voters[first..].iter().map(|set| set.events).sum::<usize>() == events.len())?;
    let parts =
        voters[first..].iter().scan(0, |start, set| Some(std::mem::replace(start, *start + set.events)..*start));
    let parts: Vec<_> = parts.collect();
    let same = |(part, set): (&std::ops::Range<usize>, &EventSet)| events.digest_of(part.clone()) == set.digest;
    parts.iter().zip(&voters[first..]).all(same).then_some(parts)
}

pub(crate) fn other_events(manifest: &Manifest) -> String {
    let counts = manifest.voters.iter().map(|set| set.events).join(" + ");
    format!("these are not the {counts} events that voted in this trigger; give the same files, in the same order")
}

pub(crate) fn voters(certificate: &Certificate) -> Vec<EventSet> {
    certificate.segments().iter().map(|segment| EventSet { digest: segment.events, events: segment.count }).collect()
}
