//! Events with the teacher's outputs, split into those that fit the trigger and those that judge it.
//!
//! An event and all its copies fall on one side. There it counts once, with the weight of them all, so that a rate is
//! that of the file and its interval that of the different events. Every copy still votes.

use std::collections::HashMap;

use itertools::Itertools;
use phaze_net::{Events, random};
use phaze_settings::Config;
use rand::seq::SliceRandom;

use crate::{Outputs, repeats};

/// Events, and all that is known of each.
pub struct Sample {
    /// The events.
    pub events: Events,
    /// The teacher's outputs.
    pub outputs: Outputs,
    /// Each event's true class.
    pub labels: Option<Vec<u32>>,
    weights: Option<Vec<f64>>,
    /// Each event's weight, with those of the copies that it stands for.
    totals: Option<Vec<f64>>,
    /// How many events each stands for, itself included; none if another stands for it.
    copies: Vec<u32>,
    held: Side,
    fit: Side,
}

/// The events on one side of the split.
#[derive(Default)]
struct Side {
    /// Those that count, in shuffled order.
    counted: Vec<u32>,
    /// Those that they stand for.
    copies: Vec<u32>,
    /// How many different values they have.
    different: usize,
}

impl Side {
    fn counted(&self) -> impl ExactSizeIterator<Item = usize> + Clone {
        self.counted.iter().map(|&event| event as usize)
    }

    fn all(&self) -> impl Iterator<Item = usize> + Clone {
        self.counted.iter().chain(&self.copies).map(|&event| event as usize)
    }
}

impl Sample {
    /// Splits the events by the seed and the share in `config`.
    pub fn new(
        events: Events,
        outputs: Outputs,
        labels: Option<Vec<u32>>,
        weights: Option<Vec<f64>>,
        config: &Config,
    ) -> Self {
        let (totals, copies, held, fit) = Default::default();
        let mut sample = Self { events, outputs, labels, weights, totals, copies, held, fit };
        sample.split(sample.events.len(), config);
        sample
    }

    /// Holds out the events that a build from the first, `built` ones alone would, and their later copies.
    pub fn split(&mut self, built: usize, config: &Config) {
        let Self { events, labels, .. } = &*self;
        let firsts = repeats::firsts(events);
        let originals = repeats::originals(events, &firsts, built);
        let mut order = (0..events.len() as u32).collect_vec();
        order[..built].shuffle(&mut random::seeded(config.seed));
        // Only an original's place decides its side, since the first of many copies would come early.
        let drawn = order[..built].iter().filter(|&&event| originals[event as usize] == event);
        let mut is_held = vec![false; events.len()];
        let held = (config.holdout * drawn.clone().count() as f64).ceil() as usize;
        drawn.take(held).for_each(|&event| is_held[event as usize] = true);

        let (mut copies, mut totals, mut relabelled) = (vec![0; events.len()], self.weights.clone(), HashMap::new());
        for (event, &original) in originals.iter().enumerate() {
            // A copy with another label counts apart, so that each class keeps its weight.
            let counted = match labels.as_ref().filter(|labels| labels[event] != labels[original as usize]) {
                Some(labels) => *relabelled.entry((original, labels[event])).or_insert(event),
                None => original as usize,
            };
            copies[counted] += 1;
            if let Some(totals) = totals.as_mut().filter(|_| counted != event) {
                totals[counted] += std::mem::take(&mut totals[event]);
            }
        }

        let [held, fit] = [true, false].map(|held| {
            let (mut side, mut met) = (Side::default(), vec![false; events.len()]);
            for &event in order.iter().filter(|&&event| is_held[originals[event as usize] as usize] == held) {
                if copies[event as usize] > 0 { &mut side.counted } else { &mut side.copies }.push(event);
                side.different += usize::from(!std::mem::replace(&mut met[firsts[event as usize] as usize], true));
            }
            side
        });
        (self.totals, self.copies, self.held, self.fit) = (totals, copies, held, fit);
    }

    /// The events that play no part in training, or in the map while it is judged, without their copies.
    pub fn held(&self) -> impl ExactSizeIterator<Item = usize> + Clone {
        self.held.counted()
    }

    /// The other events without their copies, in shuffled order.
    pub fn fit(&self) -> impl ExactSizeIterator<Item = usize> + Clone {
        self.fit.counted()
    }

    /// The held-out events with their copies.
    pub fn held_voters(&self) -> impl Iterator<Item = usize> + Clone {
        self.held.all()
    }

    /// The other events with their copies.
    pub fn fit_voters(&self) -> impl Iterator<Item = usize> + Clone {
        self.fit.all()
    }

    /// The number of held-out events that differ from each other.
    pub fn different_held(&self) -> usize {
        self.held.different
    }

    /// The number of events, without the copies.
    pub fn counted(&self) -> usize {
        self.held.counted.len() + self.fit.counted.len()
    }

    /// How many votes an event casts together with its copies. For a copy, it is zero.
    pub fn copies(&self, event: usize) -> u32 {
        self.copies[event]
    }

    /// An event's label, or else the teacher's best class.
    pub fn class(&self, event: usize) -> usize {
        self.labels.as_ref().map_or_else(|| self.outputs.best_class(event), |labels| labels[event] as usize)
    }

    /// The weight in rates and efficiencies of an event together with its copies. For a copy, it is zero.
    pub fn weight(&self, event: usize) -> f64 {
        self.totals.as_ref().map_or(self.copies[event].into(), |totals| totals[event])
    }
}
