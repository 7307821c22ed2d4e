//! Follows each event through the core, and compares what comes out with the golden model.

use std::{
    collections::{BTreeSet, VecDeque},
    fmt,
    rc::Rc,
};

use phaze_map::{Answer, Decision, Layout};
use phaze_net::{Range, packing};
use serde::Serialize;

use crate::{Pin, Pins};

/// A place where the core's values are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// The early exit's output.
    Code,
    /// The fingerprint engine's output.
    Fingerprint,
    /// The result registers.
    Decision,
}

const STAGES: [(Stage, Pin); 3] =
    [(Stage::Code, Pin::CodeValid), (Stage::Fingerprint, Pin::FingerprintValid), (Stage::Decision, Pin::OutValid)];

/// A difference between the core and the golden model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Mismatch {
    /// The event, counted from zero.
    pub event: usize,
    /// The first stage that was wrong.
    pub stage: Stage,
    /// What differed.
    pub detail: String,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "event {}, stage {}: {}", self.event, format!("{:?}", self.stage).to_lowercase(), self.detail)
    }
}

/// An event on its way, with all that it should produce.
pub(crate) struct Expected {
    pub event: usize,
    pub entered: u64,
    pub code: Vec<i64>,
    pub answer: Answer,
    pub tag: u128,
    pub default_decision: u32,
    pub saturated: bool,
}

pub(crate) struct Scoreboard<'a> {
    code: &'a [Range],
    layout: Layout,
    /// The events that each stage still owes.
    waiting: [VecDeque<Rc<Expected>>; 3],
    /// The cycles that the first event took to each stage.
    pub latencies: [Option<u64>; 3],
    /// The fewest cycles between two results.
    pub interval: Option<u64>,
    last_result: Option<u64>,
    newest: usize,
    pub wrong: BTreeSet<usize>,
    pub first: Option<Mismatch>,
}

impl<'a> Scoreboard<'a> {
    pub fn new(code: &'a [Range], layout: Layout) -> Self {
        let (waiting, latencies, wrong) = Default::default();
        Self { code, layout, waiting, latencies, interval: None, last_result: None, newest: 0, wrong, first: None }
    }

    pub fn expect(&mut self, expected: Expected) {
        self.newest = expected.event;
        let expected = Rc::new(expected);
        self.waiting.iter_mut().for_each(|queue| queue.push_back(expected.clone()));
    }

    pub fn is_drained(&self) -> bool {
        self.waiting.iter().all(VecDeque::is_empty)
    }

    /// Counts every event that is still owed as wrong.
    pub fn give_up(&mut self) {
        for (stage, _) in STAGES {
            for expected in std::mem::take(&mut self.waiting[stage as usize]) {
                self.record(expected.event, stage, "it never came out".into());
            }
        }
    }

    /// Checks the settled core in `cycle`.
    pub fn observe(&mut self, core: &impl Pins, cycle: u64) {
        for (stage, valid) in STAGES {
            if core.get(valid) == 0 {
                continue;
            }
            let Some(expected) = self.waiting[stage as usize].pop_front() else {
                self.record(self.newest, stage, "a valid bit rose with no event behind it".into());
                continue;
            };
            let (took, usual) = (cycle - expected.entered, &mut self.latencies[stage as usize]);
            let late =
                (*usual.get_or_insert(took) != took).then(|| format!("it took {took} cycles, unlike the first event"));
            if let Some(detail) = late.or_else(|| self.compare(core, stage, &expected)) {
                self.record(expected.event, stage, detail);
            }
            if let Some(previous) = (stage == Stage::Decision).then(|| self.last_result.replace(cycle)).flatten() {
                self.interval = Some(self.interval.unwrap_or(u64::MAX).min(cycle - previous));
            }
        }
    }

    fn compare(&self, core: &impl Pins, stage: Stage, expected: &Expected) -> Option<String> {
        let (fingerprint, lookup) = (expected.answer.fingerprint.0.into(), expected.answer.lookup);
        let entry = lookup.output(Decision(expected.default_decision));
        let values: &[(Pin, u128)] = match stage {
            Stage::Code => {
                let mut port = vec![0; packing::width(self.code).div_ceil(8)];
                core.sense(Pin::Code, &mut port);
                let code: Vec<i64> = packing::unpack(self.code, &port).collect();
                return (code != expected.code).then(|| format!("the code is {code:?}; expected {:?}", expected.code));
            }
            Stage::Fingerprint => &[(Pin::Fingerprint, fingerprint)],
            Stage::Decision => &[
                (Pin::OutHit, lookup.decision.is_some().into()),
                (Pin::OutMiss, lookup.decision.is_none().into()),
                (Pin::OutDecision, entry.decision.0.into()),
                (Pin::OutFingerprint, fingerprint),
                (Pin::OutTag, expected.tag),
                (Pin::OutSaturated, expected.saturated.into()),
                (Pin::OutCorrected, lookup.corrected.into()),
                (Pin::OutUncorrectable, lookup.uncorrectable.into()),
            ],
        };
        let scores =
            (stage == Stage::Decision && self.layout.scores() > 0).then_some((Pin::OutScore, entry.scores.0.into()));
        let (pin, value) = values.iter().copied().chain(scores).find(|&(pin, value)| core.get(pin) != value)?;
        Some(format!("{} is {}; expected {value}", pin.name(), core.get(pin)))
    }

    fn record(&mut self, event: usize, stage: Stage, detail: String) {
        self.wrong.insert(event);
        if self.first.as_ref().is_none_or(|first| (event, stage) < (first.event, first.stage)) {
            self.first = Some(Mismatch { event, stage, detail });
        }
    }
}
