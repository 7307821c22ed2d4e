//! One trigger's events and results as patterns.

use itertools::Itertools;
use phaze_map::{Answer, Golden, Layout, MAX_SCORES, Scores};
use phaze_net::{Events, Feature, Range, is_saturated, packing};

use super::{
    emp::{Frame, Pattern},
    error::{Error, require},
    packet::Packet,
    wiring::{Spacing, Wiring},
};

/// An event's decision, hit, saturated, tag and fingerprint, and then its scores and zeros.
pub type Outputs = [u64; 5 + MAX_SCORES];

/// The [`Outputs`] that start with `fields`, and have these `scores` of a map with this `layout`.
pub fn with_scores(fields: [u64; 5], scores: Scores, layout: Layout) -> Outputs {
    let mut values = fields.into_iter().chain(layout.split(scores).map(u64::from));
    std::array::from_fn(|_| values.next().unwrap_or(0))
}

/// What goes into a trigger and comes out of it.
#[derive(Clone, Copy, Debug)]
pub struct Ports<'a> {
    /// The inputs.
    pub features: &'a [Feature],
    /// The width of the user's tag.
    pub tag_bits: u32,
    /// The map's shape.
    pub layout: Layout,
}

impl Ports<'_> {
    /// The name and width of each value that goes in: the features, then the tag.
    fn inputs(&self) -> Vec<(String, u32)> {
        let names: Option<Vec<String>> = self.features.iter().map(|feature| feature.name.clone()).collect();
        let names = names.filter(|names| names.iter().map(String::as_str).chain(["tag"]).all_unique());
        let names = names.unwrap_or_else(|| (0..self.features.len()).map(|index| format!("feature_{index}")).collect());
        let widths = self.features.iter().map(|feature| feature.format.range.bits());
        names.into_iter().zip(widths).chain([("tag".into(), self.tag_bits)]).collect()
    }

    /// The same for [`Outputs`].
    fn outputs(&self) -> Vec<(String, u32)> {
        let all = [
            ("decision", self.layout.decision_bits()),
            ("hit", 1),
            ("saturated", 1),
            ("tag", self.tag_bits),
            ("fingerprint", 64),
        ];
        let scores = self.layout.score_names().map(|name| (name, self.layout.score_bits()));
        all.into_iter().map(|(name, bits)| (name.into(), bits)).chain(scores).collect()
    }
}

/// The events of an input pattern.
pub struct Arrivals {
    /// The events.
    pub events: Events,
    /// The tag of each.
    pub tags: Vec<u64>,
    /// The cycle of each one's last frame.
    pub cycles: Vec<usize>,
}

/// A wiring that fits one trigger.
pub struct Packets {
    wiring: Wiring,
    ranges: Vec<Range>,
    input: Packet,
    output: Packet,
}

impl Packets {
    /// Applies `wiring` to `ports`. Without one, an event takes one frame, from link 0 on.
    pub fn new(ports: Ports, wiring: Option<Wiring>, spacing: Spacing) -> Result<Self, Error> {
        let (inputs, outputs) = (ports.inputs(), ports.outputs());
        let mut wiring = wiring.unwrap_or_else(|| Wiring::plain(&inputs, &outputs)).spaced(spacing)?;
        let frames = wiring.frames();
        Ok(Self {
            input: Packet::new("input", &mut wiring.input, &inputs, ports.features.len(), frames)?,
            output: Packet::new("output", &mut wiring.output, &outputs, 1, frames)?,
            ranges: ports.features.iter().map(|feature| feature.format.range).collect(),
            wiring,
        })
    }

    /// The wiring, with every field's width.
    pub fn wiring(&self) -> &Wiring {
        &self.wiring
    }

    /// The links that carry an event.
    pub fn input_links(&self) -> &[usize] {
        &self.input.links
    }

    /// The input pattern of `events`, each tagged with its index, and the output that is expected with no latency.
    pub fn patterns(&self, golden: &Golden, events: &Events) -> [Pattern; 2] {
        let tags: Vec<u64> = (0..events.len() as u64).collect();
        let starts = (self.wiring.offset..).step_by(self.wiring.frames() + self.wiring.gap);
        let values = |(event, &tag): (&[i32], &u64)| event.iter().map(|&value| value as u64).chain([tag]).collect_vec();
        [
            self.input.pattern(starts.clone().zip(events.rows().zip(&tags).map(values))),
            self.output.pattern(starts.zip(outputs(golden, events, &tags))),
        ]
    }

    /// The output pattern of these results, each after its cycle.
    pub fn capture(&self, results: &[(usize, Outputs)]) -> Pattern {
        self.output.pattern(results.iter().copied())
    }

    /// The events in `pattern`, which has the columns of [`Packets::input_links`].
    pub fn arrivals(&self, pattern: &Pattern) -> Result<Arrivals, Error> {
        let (length, width) = (self.input.frames, self.ranges.len());
        let (mut values, mut tags, mut cycles, mut next) = (Vec::new(), Vec::new(), Vec::new(), 0);
        while let Some(idle) = pattern.frames[next..].iter().position(Frame::is_valid) {
            let (first, whole) = (next + idle, |frame: &Frame| frame.cells.iter().all(|cell| cell.valid));
            next = first + length;
            let Some(frames) = pattern.frames.get(first..next).filter(|frames| frames.iter().all(whole)) else {
                let number = pattern.frames[first].number;
                return Err(Error::Pattern(format!(
                    "the event at frame {number} is not valid on every link in all its frames; `frames_per_event` is {length}"
                )));
            };
            let mut fields = vec![0; width + 1];
            self.input.read(frames, &mut fields);
            for (field, &range) in fields.iter().zip(&self.ranges) {
                values.extend(packing::unpack(&[range], &field.to_le_bytes()).map(|value| value as i32));
            }
            tags.push(fields[width]);
            cycles.push(next - 1);
        }
        require!(!tags.is_empty(), Pattern, "it has no valid frames, so there is nothing to compare");
        let events = Events::new(width, values);
        events.check(&self.ranges)?;
        Ok(Arrivals { events, tags, cycles })
    }
}

/// What the golden model gives for each of `events`, which have these `tags`.
pub fn outputs(golden: &Golden, events: &Events, tags: &[u64]) -> Vec<Outputs> {
    let result = |((event, &tag), answer): ((&[i32], &u64), Answer)| {
        let (saturated, lookup) = (is_saturated(golden.early_exit.graph.inputs(), event), answer.lookup);
        let fields =
            [lookup.given().0.into(), lookup.decision.is_some().into(), saturated.into(), tag, answer.fingerprint.0];
        with_scores(fields, lookup.scores, golden.table.layout())
    };
    events.rows().zip(tags).zip(golden.run(events.values())).map(result).collect()
}
