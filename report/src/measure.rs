//! Measures what a trigger selects, on a build's held-out events or on any others.

use crate::{
    Answered, Answers, Binning, Bit, BitFigures, Curves, Menu, Misses, Passing, Rate, Selection, Signal, curve::Cuts,
    proportion::Count,
};

/// For one bit, each event's score by the map, by a dense head and by the teacher, as far as there are such.
pub type Rankings = [Option<Vec<f64>>; 3];

/// A sample whose events can be ranked, to show what other cuts would give.
pub struct Ranked<'a> {
    /// The sample.
    pub answers: &'a Answers,
    /// Ranks it for one bit. All bits at once might not fit in memory.
    pub rank: Box<dyn Fn(&Bit) -> Rankings + 'a>,
}

/// All that a trigger is measured on.
pub struct Samples<'a> {
    /// The events that hold the background, and perhaps signal.
    pub main: Ranked<'a>,
    /// Whether those have labels.
    pub labelled: bool,
    /// The names of their classes.
    pub classes: &'a [String],
    /// For each bit, any background of its own.
    pub own: Vec<Option<Ranked<'a>>>,
    /// Samples that are all signal.
    pub signals: Vec<Ranked<'a>>,
    /// The quantities to plot against, which every sample has.
    pub versus: &'a [Binning],
    /// The collisions in a second.
    pub collisions: f64,
}

/// The score and the weight of each event `among` those of `sample`.
fn scored<'a>(
    sample: &'a Answers,
    scores: &'a [f64],
    among: impl Fn(&Answered) -> bool + 'a,
) -> impl Iterator<Item = (f64, f64)> + 'a {
    sample.events.iter().zip(scores).filter(move |(event, _)| among(event)).map(|(event, &score)| (score, event.weight))
}

impl Samples<'_> {
    /// Measures these `bits`.
    pub fn measure(&self, bits: &[Bit]) -> Selection {
        let main = self.main.answers;
        let background = self.own.iter().flatten().next().map_or(main, |own| own.answers);
        let signals =
            self.signals.iter().filter_map(|signal| Misses::of(&signal.answers.name, signal.answers.events.iter()));
        Selection {
            labelled: self.labelled,
            bits: bits.iter().map(|bit| self.bit(bit)).collect(),
            menu: Menu::new(bits, background, self.collisions),
            confusion: self.confusion(bits.len()),
            misses_by_class: Misses::by_class(main, self.classes).into_iter().chain(signals).collect(),
        }
    }

    fn bit(&self, bit: &Bit) -> BitFigures {
        let (main, own) = (self.main.answers, self.own.get(bit.index).and_then(Option::as_ref));
        let (is_background, is_signal) =
            (|event: &Answered| bit.is_background(event), |event: &Answered| bit.is_signal(event));
        let (ranks, own_ranks) = ((self.main.rank)(bit), own.map(|own| (own.rank)(bit)));
        let background = own.map_or(main, |own| own.answers);
        let cuts = own_ranks.as_ref().unwrap_or(&ranks).each_ref();
        let cuts =
            cuts.map(|scores| scores.as_ref().map(|scores| Cuts::new(scored(background, scores, is_background))));
        let curves = |sample: &Answers, ranks: &Rankings, among: &dyn Fn(&Answered) -> bool| -> Curves {
            std::array::from_fn(|by| match (&cuts[by], &ranks[by]) {
                (Some(cuts), Some(scores)) => cuts.curve(scored(sample, scores, among)),
                _ => Vec::new(),
            })
        };
        let by_score = |sample: &Answers, [.., teacher]: &Rankings| {
            teacher.as_ref().map_or(Vec::new(), |scores| Misses::by_score(sample, bit.index, scores))
        };
        let signals = self.signals.iter().map(|Ranked { answers, rank }| {
            let ((trigger, teacher), ranks) = (bit.passing(answers, |_| true), rank(bit));
            Signal {
                name: answers.name.clone(),
                efficiency: trigger.share(),
                full_model: teacher.map(Count::share),
                overlap: answers.overlap(bit.index),
                curves: curves(answers, &ranks, &|_| true),
                misses_by_score: by_score(answers, &ranks),
            }
        });

        let (background_name, signal_name) =
            (bit.background_name(background, self.classes), bit.signal_name(main, self.classes));
        let (mut turn_ons, mut rates_versus) = (Vec::new(), Vec::new());
        for (column, binning) in self.versus.iter().enumerate() {
            turn_ons.extend(signal_name.iter().map(|name| binning.trend(name, bit, (main, column), is_signal)));
            let samples = self.signals.iter().map(|signal| signal.answers);
            turn_ons.extend(samples.map(|sample| binning.trend(&sample.name, bit, (sample, column), |_| true)));
            rates_versus.push(binning.trend(&background_name, bit, (background, column), is_background));
        }

        let (rates, efficiencies) = (bit.passing(background, is_background), bit.passing(main, is_signal));
        let passing = |rate: Count, efficiency: Count| Passing {
            rate: Rate::new(rate.share(), self.collisions),
            efficiency: bit.signal.as_ref().map(|_| efficiency.share()),
        };
        let (trigger, overlap) = (passing(rates.0, efficiencies.0), main.overlap(bit.index));
        BitFigures {
            name: bit.name.clone(),
            background: Some(background_name),
            signal: signal_name,
            requested_pass_fraction: bit.requested,
            pass_fraction: Some(trigger.rate.pass_fraction.value),
            rate_hz: Some(trigger.rate.rate_hz),
            overlap: overlap.map(|share| share.value),
            overlap_interval: overlap.map(|share| share.interval),
            trigger,
            full_model: rates.1.zip(efficiencies.1).map(|(rate, efficiency)| passing(rate, efficiency)),
            curves: curves(main, &ranks, &is_signal),
            misses_by_score: by_score(main, &ranks),
            signals: signals.collect(),
            turn_ons,
            rates_versus,
        }
    }

    fn confusion(&self, bits: usize) -> Vec<Vec<f64>> {
        let mut rows = Vec::new();
        for (event, class) in self.main.answers.events.iter().filter_map(|event| Some((event, event.class?))) {
            rows.resize_with(self.classes.len(), || (vec![0.0; bits + 1], 0.0));
            let (row, total) = &mut rows[class as usize];
            let counts = (0..bits).map(|bit| event.decision.has(bit)).chain([!event.hit]);
            row.iter_mut().zip(counts).for_each(|(cell, counts)| *cell += f64::from(counts) * event.weight);
            *total += event.weight;
        }
        let share = |(row, total): (Vec<f64>, f64)| {
            row.iter().map(|cell| if total > 0.0 { cell / total } else { 0.0 }).collect()
        };
        rows.into_iter().map(share).collect()
    }
}
