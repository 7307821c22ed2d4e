//! Which events are a decision bit's signal, and which its background.

use itertools::Itertools;
use phaze_map::{Address, Pooling, Pools, Rule, TriggerBit};
use phaze_points::{Error, Outputs, positions};
use phaze_settings::{BitConfig, Config};

use crate::{Answered, Answers, proportion::Count};

/// One bit of a decision.
#[derive(Clone, Debug)]
pub struct Bit {
    /// Its position.
    pub index: usize,
    /// Its name.
    pub name: String,
    /// The share of the background that it was asked to pass.
    pub requested: Option<f64>,
    /// The classes that it should select; none if the sample holds no signal. An event that has no class is signal if
    /// the teacher selects it.
    pub signal: Option<Vec<usize>>,
    /// The events that its rate is measured on.
    pub against: Against,
}

/// A bit's background.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Against {
    /// Every event.
    All,
    /// The events of these classes.
    Classes(Vec<usize>),
    /// Those that are not its signal.
    Others,
}

impl Bit {
    /// The bits of a trigger with this `rule`, these `classes` and these settings.
    pub fn all(rule: &Rule, classes: &[String], config: &Config) -> Result<Vec<Self>, Error> {
        let by_default = |index: usize| {
            // A single output speaks for the second class.
            let (name, class) = match rule {
                Rule::Bits(bits) => (&bits[index].name, if bits.len() == 1 { 1 } else { index }),
                Rule::Plurality { .. } => (&classes[index], index),
            };
            Ok(Self { index, name: name.clone(), requested: None, signal: Some(vec![class]), against: Against::Others })
        };
        let asked = |(index, bit): (usize, &BitConfig)| {
            let background = bit.background.as_ref().map(|labels| positions(labels, classes)).transpose()?;
            Ok(Self {
                index,
                name: bit.name.clone(),
                requested: config.pass_fraction(bit),
                signal: Some(if bit.signal.is_empty() { vec![1] } else { positions(&bit.signal, classes)? }),
                against: background.map_or(Against::All, Against::Classes),
            })
        };
        match config.bits.is_empty() {
            true => (0..rule.bits()).map(by_default).collect(),
            false => config.bits.iter().enumerate().map(asked).collect(),
        }
    }

    /// Its score under `rule` for each of `events`, by their `outputs`.
    pub fn scores(&self, rule: &Rule, outputs: &Outputs, events: impl Iterator<Item = usize>) -> Vec<f64> {
        let cut = match rule {
            Rule::Bits(bits) => bits[self.index].clone(),
            Rule::Plurality { classes } => TriggerBit {
                against: (0..*classes).filter(|&other| other != self.index).collect(),
                pooling: Pooling::of(outputs.meaning, outputs.width),
                ..TriggerBit::of_output(&self.name, self.index)
            },
        };
        events.map(|event| outputs.score(&cut, event)).collect()
    }

    /// The share of its votes in the entry at `address` or in that one's fallback, which is what the map cuts on.
    pub fn share(&self, rule: &Rule, pools: &Pools, address: Address) -> f64 {
        let pool = pools.hits.get(&address.fingerprint).or_else(|| pools.fallback(address));
        pool.map_or(f64::MIN, |pool| pool.share(self.index, rule.whole(self.index)))
    }

    /// Whether `event` is its signal.
    pub fn is_signal(&self, event: &Answered) -> bool {
        let among = |signal: &Vec<usize>| match event.class {
            Some(class) => signal.contains(&(class as usize)),
            None => event.is_selected(self.index),
        };
        self.signal.as_ref().is_some_and(among)
    }

    /// Whether it is its background.
    pub fn is_background(&self, event: &Answered) -> bool {
        match &self.against {
            Against::All => true,
            Against::Classes(classes) => event.class.is_some_and(|class| classes.contains(&(class as usize))),
            Against::Others => !self.is_signal(event),
        }
    }

    /// What the trigger passes `among` the events of `sample`, and what the teacher does if there is one.
    pub(crate) fn passing(&self, sample: &Answers, among: impl Fn(&Answered) -> bool) -> (Count, Option<Count>) {
        let teacher = sample.has_teacher().then(|| sample.count(&among, |event| event.is_selected(self.index)));
        (sample.count(&among, |event| event.decision.has(self.index)), teacher)
    }

    /// Its signal among the events of `sample`, in words.
    pub(crate) fn signal_name(&self, sample: &Answers, classes: &[String]) -> Option<String> {
        let signal = self.signal.as_ref()?;
        let classed = sample.events.iter().any(|event| event.class.is_some());
        Some(if classed { named(signal, classes) } else { "the teacher's selection".into() })
    }

    /// The same of its background.
    pub(crate) fn background_name(&self, sample: &Answers, classes: &[String]) -> String {
        match &self.against {
            Against::All => sample.name.clone(),
            Against::Classes(background) => named(background, classes),
            Against::Others => format!("all but {}", self.signal_name(sample, classes).unwrap_or("signal".into())),
        }
    }
}

fn named(chosen: &[usize], classes: &[String]) -> String {
    let names = chosen.iter().map(|&class| &classes[class]);
    let numbered = names.clone().all(|name| name.parse::<f64>().is_ok());
    format!("{}{}", if numbered { "class " } else { "" }, names.format(", "))
}
