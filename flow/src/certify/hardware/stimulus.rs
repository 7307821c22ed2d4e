//! The events that an earlier generator's hardware is simulated on.

use anyhow::Result;
use itertools::Itertools;
use phaze_net::{Digest, Events, random};
use phaze_proof::Certificate;
use phaze_trigger::Trigger;
use rand::seq::IteratorRandom;

use super::parts::Files;

/// The most events of each origin, and the most values.
const CERTIFIED: usize = 20_000;
const RANDOM: usize = 1000;
const VALUES: usize = 1 << 21;

/// An event for each entry of the map from `certificate`, the trigger's test events, and random ones.
/// The choice follows from the `files`, so whoever wrote those could not know it.
pub(super) fn events(trigger: &Trigger, certificate: Option<&Certificate>, files: &[Files]) -> Result<Events> {
    let seed = Digest::of("phaze stimulus 1", files).0.into_iter().fold(0, |seed, byte| seed << 8 | u64::from(byte));
    let (mut rng, ranges) = (random::seeded(seed), trigger.early_exit.graph.inputs());
    let most = |events: usize| events.min(VALUES / ranges.len()).max(1);

    // Whether the certificate is whole, and is this trigger's, is for its own check to say.
    let segments = certificate.and_then(|certificate| certificate.events().ok()).unwrap_or_default();
    let (segments, golden) = (segments.iter().filter(|events| events.check(ranges).is_ok()), trigger.golden());
    let voters = segments.flat_map(|events| events.rows().zip(golden.run(events.values())));
    let voters = voters.unique_by(|(_, answer)| answer.fingerprint).choose_multiple(&mut rng, most(CERTIFIED));
    let (own, random) = (trigger.test_events()?, random::events(&mut rng, ranges, most(RANDOM)));
    let rows = voters.into_iter().map(|(event, _)| event).chain(own.rows().take(most(RANDOM))).chain(random.rows());
    Ok(Events::new(ranges.len(), rows.flatten().copied().collect()))
}
