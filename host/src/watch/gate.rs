//! One round's misses: whether to stop, and which to admit.

use std::collections::HashMap;

use itertools::Itertools;
use phaze_map::{Fingerprint, Golden};
use phaze_net::{Events, Role};

use super::{
    alarm::{Alarm, exceeds},
    fleet::Counts,
    sieve::{Fault, Sieve},
    surplus::Surplus,
};

/// The most values in each part of a backlog. The oldest events make room.
const KEPT_VALUES: usize = 1 << 22;

/// The misses of earlier rounds that were not admitted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Backlog {
    /// Those that look sound, and wait for more with their fingerprint.
    pub waiting: Events,
    /// Those that look like a broken input. They are never admitted.
    pub broken: Events,
}

/// The input that looks broken in the most misses of a round.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blame {
    /// The input, and its commonest symptom.
    pub fault: Fault,
    /// In how many misses it looks broken.
    pub misses: usize,
}

/// Why the loop must stop. At least one reason holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stop {
    /// The miss rate is above its limit.
    pub jumped: bool,
    /// Broken inputs are above theirs.
    pub blame: Option<Blame>,
}

/// What came of a round.
#[derive(Clone, Debug)]
pub struct Judged {
    /// How many of its misses look like a broken input.
    pub broken: usize,
    /// The backlog with its misses, or else why nothing must be learned from them.
    pub outcome: Result<Backlog, Stop>,
}

/// Stands between a device's misses and its map.
pub struct Gate {
    sieve: Sieve,
    alarm: Alarm,
    surplus: Surplus,
    admit: usize,
}

impl Gate {
    /// A round lasts until it has this many misses, since fewer say too little about their rate.
    pub const LEAST_MISSES: u64 = 8;

    /// For a trigger that was built from events like the `sound` ones, and usually misses the share `usual` of them.
    /// `jump` scales the [`Alarm`], and a fingerprint needs `admit` different sound events.
    pub fn new(sound: &Events, usual: f64, jump: f64, admit: usize) -> Self {
        Self { sieve: Sieve::new(sound), alarm: Alarm::new(usual, jump), surplus: Surplus::new(usual), admit }
    }

    /// When it stops the loop.
    pub fn alarm(&self) -> Alarm {
        self.alarm
    }

    /// Judges a round with these `counts`, whose buffers kept the events `missed`.
    pub fn judge(&mut self, counts: Counts, missed: &Events, earlier: &Backlog) -> Judged {
        // A host that stops before it releases the buffer reads the same events again.
        let all = earlier.broken.rows().chain(earlier.waiting.rows()).chain(missed.rows()).unique().collect_vec();
        let pooled = Events::new(missed.width(), all.concat());
        let faults: HashMap<&[i32], Option<Fault>> = all.iter().copied().zip(self.sieve.faults(&pooled)).collect();
        let new = missed.rows().filter_map(|event| faults[event]).collect_vec();

        // A prescale or a full buffer leaves a sample of the misses, which stands for as large a share of the events.
        let sampled = counts.events as f64 * missed.len() as f64 / counts.misses.max(1) as f64;
        let jumped = exceeds(counts.misses as f64, counts.events as f64, self.alarm.misses);
        let blame = blame(&new).filter(|_| exceeds(new.len() as f64, sampled, self.alarm.broken));
        if jumped || blame.is_some() {
            return Judged { broken: new.len(), outcome: Err(Stop { jumped, blame }) };
        }
        let sound_share = (missed.len() - new.len()) as f64 / missed.len().max(1) as f64;
        self.surplus.add(sound_share * counts.misses as f64, counts.events as f64);
        let known = earlier.broken.rows().unique().count();
        let (broken, waiting): (Vec<usize>, Vec<usize>) =
            (0..all.len()).partition(|&event| event < known || faults[all[event]].is_some());
        let [waiting, broken] =
            [waiting, broken].map(|kept| pooled.select(kept.into_iter().tail(KEPT_VALUES / pooled.width())));
        Judged { broken: new.len(), outcome: Ok(Backlog { waiting, broken }) }
    }

    /// The waiting events whose fingerprints are ready. An entry would turn the broken events that share its
    /// fingerprint into hits too, so the sound ones must outnumber them. One at which the guard is raised would
    /// hide faults that have not yet happened, so it also waits until sound events miss too often.
    pub fn admitted(&self, golden: &Golden, backlog: &Backlog) -> Events {
        let [waiting, broken] = [&backlog.waiting, &backlog.broken].map(|events| golden.run(events.values()));
        let [sound, broken] = [&waiting, &broken].map(|answers| answers.iter().counts_by(|answer| answer.fingerprint));
        let ready =
            |key: Fingerprint| sound[&key] >= self.admit && sound[&key] > broken.get(&key).copied().unwrap_or(0);
        let (early_exit, codes) = (golden.early_exit, golden.codes(backlog.waiting.values()));
        let guard_is_raised = |code: &[i64]| {
            let mut values = code.iter().zip(early_exit.graph.outputs()).zip(&early_exit.roles);
            values.any(|((&value, range), &role)| role == Role::Guard && value > range.lo)
        };
        let admitted = waiting.iter().zip(codes.chunks(early_exit.roles.len())).positions(|(answer, code)| {
            let worthwhile = self.surplus.is_significant() || !guard_is_raised(code);
            answer.lookup.decision.is_none() && ready(answer.fingerprint) && worthwhile
        });
        backlog.waiting.select(admitted)
    }
}

impl Backlog {
    /// Drops the waiting events that the map of `golden` knows.
    pub fn forget_hits(&mut self, golden: &Golden) {
        let answers = golden.run(self.waiting.values());
        self.waiting = self.waiting.select(answers.iter().positions(|answer| answer.lookup.decision.is_none()));
    }
}

fn blame(faults: &[Fault]) -> Option<Blame> {
    let inputs = faults.iter().counts_by(|fault| fault.input);
    let (input, misses) = inputs.into_iter().max_by_key(|&(input, count)| (count, input))?;
    let symptoms = faults.iter().filter(|fault| fault.input == input).counts();
    symptoms.into_iter().max_by_key(|&(fault, count)| (count, fault)).map(|(&fault, _)| Blame { fault, misses })
}
