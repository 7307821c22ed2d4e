//! The bits that have a cut in each bin of a feature, bin by bin.

use phaze_points::{Codes, HeldOutMap, Sample};
use serde::{Deserialize, Serialize};

use crate::{Proportion, percent, proportion::Count};

/// One bit in one of its bins, on the held-out events.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BinFigures {
    /// The bit's name.
    pub bit: String,
    /// The bin in words.
    pub bin: String,
    /// The share of the bin's background that it was asked to pass.
    pub requested_pass_fraction: Option<f64>,
    /// The share that it passes.
    pub pass_fraction: Proportion,
    /// The share of the events that the teacher selects there which the trigger selects too; none if there are none.
    pub overlap: Option<Proportion>,
}

impl BinFigures {
    /// Measures `map`. Also gives a sentence for each bin whose 99.9% interval excludes the rate that was asked for.
    pub fn all(map: &HeldOutMap) -> (Vec<Self>, Vec<String>) {
        let (mut figures, mut problems) = (Vec::new(), Vec::new());
        for (index, point) in map.points.iter().enumerate().filter(|(_, point)| point.bins.is_some()) {
            for (bin, part) in point.parts.iter().enumerate() {
                let count = |(sample, codes): (&Sample, &Codes), among: &dyn Fn(usize) -> bool| {
                    let events = sample.held().filter(|&event| point.bin(sample, event) == bin && among(event));
                    let passes = |event: usize| map.look_up(codes.address(event)).given().has(index);
                    (
                        events.clone().next().is_some(),
                        Count::of(events.map(|event| (passes(event), sample.weight(event)))),
                    )
                };
                let (_, background) = count(map.background(index), &|event| map.is_background(index, event));
                let (any, selected) = count((map.sample, &map.codes), &|event| map.full(event).has(index));
                let (name, rate) = (&point.bit.name, background.surely());
                problems.extend(part.requested.filter(|&requested| !rate.allows(requested)).map(|requested| {
                    format!(
                        "trigger bit {name:?} passes {rate} of the held-out background for {}, not the {} asked for: the \
                         code is too coarse there. Give this bit to `build`, or ask for fewer bins or another rate",
                        part.name,
                        percent(requested)
                    )
                }));
                figures.push(Self {
                    bit: name.clone(),
                    bin: part.name.clone(),
                    requested_pass_fraction: part.requested,
                    pass_fraction: background.share(),
                    overlap: any.then(|| selected.share()),
                });
            }
        }
        (figures, problems)
    }

    /// The figures in a line.
    pub fn describe(&self) -> String {
        let asked =
            self.requested_pass_fraction.map_or(String::new(), |share| format!(" for {} asked", percent(share)));
        let overlap = self.overlap.map_or(String::new(), |overlap| format!("; overlap {}", percent(overlap.value)));
        format!("{}, {}: passes {}{asked}{overlap}", self.bit, self.bin, self.pass_fraction)
    }
}
