//! What `evaluate` found, as its `report.json` holds it.

use serde::Serialize;

use crate::{Answered, Bit, Proportion, Provenance, Samples, Selection, Size, hertz};

/// A trigger's figures on any samples.
#[derive(Clone, Debug, Serialize)]
pub struct Evaluation {
    /// The number of events, without those of the signal samples.
    pub events: usize,
    /// The share of them that missed.
    pub miss_rate: f64,
    /// Its interval.
    pub miss_rate_interval: [f64; 2],
    /// The share that hit with the teacher's decision; none without a teacher.
    pub agreement: Option<f64>,
    /// Its interval.
    pub agreement_interval: Option<[f64; 2]>,
    /// The agreement of a trigger that never fires.
    pub silent: f64,
    /// The input values of all samples that lay outside their formats.
    pub saturations: u64,
    /// What a reviewer must not overlook, in sentences.
    pub findings: Vec<String>,
    /// The names of the events' classes.
    pub classes: Vec<String>,
    /// The size of the hardware, if the trigger's report has it.
    pub size: Option<Size>,
    /// What was measured with what.
    pub provenance: Provenance,
    /// What the trigger selects.
    #[serde(flatten)]
    pub selection: Selection,
}

impl Evaluation {
    /// Measures `bits` on `samples`.
    pub fn new(samples: &Samples, bits: &[Bit], saturations: u64, size: Option<Size>, provenance: Provenance) -> Self {
        let (main, selection) = (samples.main.answers, samples.measure(bits));
        let (misses, agreement) = (main.misses(), main.has_teacher().then(|| main.share(Answered::agrees)));
        let astray = bits.iter().filter_map(|bit| {
            let (requested, rate) = (bit.requested?, bit.passing(main, |event| bit.is_background(event)).0.surely());
            let [found, asked] = [rate.value, requested].map(|share| hertz(share * samples.collisions));
            let (name, background) = (&bit.name, bit.background_name(main, samples.classes));
            (!rate.allows(requested))
                .then(|| format!("Bit {name} fires at {found} on {background}, and was set for {asked}."))
        });
        Self {
            events: main.events.len(),
            miss_rate: misses.value,
            miss_rate_interval: misses.interval,
            agreement: agreement.map(|share| share.value),
            agreement_interval: agreement.map(|share| share.interval),
            silent: main.silent(),
            findings: astray.chain(selection.departures()).collect(),
            classes: samples.classes.into(),
            saturations,
            size,
            provenance,
            selection,
        }
    }

    /// The miss rate, with its interval.
    pub fn misses(&self) -> Proportion {
        Proportion { value: self.miss_rate, interval: self.miss_rate_interval }
    }

    /// The agreement, with its interval.
    pub fn agreement(&self) -> Option<Proportion> {
        self.agreement.zip(self.agreement_interval).map(|(value, interval)| Proportion { value, interval })
    }
}
