//! What a trigger and its teacher made of each event of a sample. Every figure is counted from this.

use phaze_map::Decision;

use crate::{Proportion, proportion::Count};

/// One event.
#[derive(Clone, Copy, Debug)]
pub struct Answered {
    /// Whether the map had an entry for it.
    pub hit: bool,
    /// What the trigger put out, on a miss too.
    pub decision: Decision,
    /// The teacher's decision, if there is a teacher.
    pub teacher: Option<Decision>,
    /// Its label, or else the teacher's best class, if there is either.
    pub class: Option<u32>,
    /// Its weight.
    pub weight: f64,
}

impl Answered {
    /// Whether it hit with the teacher's decision.
    pub fn agrees(&self) -> bool {
        self.hit && Some(self.decision) == self.teacher
    }

    /// Whether the teacher sets `bit` for it.
    pub fn is_selected(&self, bit: usize) -> bool {
        self.teacher.is_some_and(|teacher| teacher.has(bit))
    }
}

/// One sample.
#[derive(Clone, Debug)]
pub struct Answers {
    /// What the report calls it.
    pub name: String,
    /// Its events.
    pub events: Vec<Answered>,
    /// Each event's value of each quantity to plot against.
    pub versus: Vec<Vec<f64>>,
}

impl Answers {
    /// Whether a teacher judged the events.
    pub fn has_teacher(&self) -> bool {
        self.events.first().is_some_and(|event| event.teacher.is_some())
    }

    /// Counts the events that `pass`, `among` some of them.
    pub(crate) fn count(&self, among: impl Fn(&Answered) -> bool, pass: impl Fn(&Answered) -> bool) -> Count {
        Count::of(self.events.iter().filter(|event| among(event)).map(|event| (pass(event), event.weight)))
    }

    /// The share of all events that `pass`.
    pub fn share(&self, pass: impl Fn(&Answered) -> bool) -> Proportion {
        self.count(|_| true, pass).share()
    }

    /// The share that misses.
    pub fn misses(&self) -> Proportion {
        self.share(|event| !event.hit)
    }

    /// The share of the events that the teacher selects for `bit` which the trigger selects too; none if there are none.
    pub fn overlap(&self, bit: usize) -> Option<Proportion> {
        let selected = |event: &Answered| event.is_selected(bit);
        self.events.iter().any(selected).then(|| self.count(selected, |event| event.decision.has(bit)).share())
    }

    /// The agreement of a trigger that never fires.
    pub fn silent(&self) -> f64 {
        self.share(|event| event.teacher == Some(Decision::default())).value
    }
}

/// Whether an `agreement` says anything: a trigger that never fires, and so agrees on the `silent` share, would have
/// less, and not nearly as much.
pub fn agreement_tells(agreement: f64, silent: f64) -> bool {
    silent < agreement.min(0.9)
}
