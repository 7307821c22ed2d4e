//! What the code may tell about a given student's outputs.

use itertools::{Itertools, izip};
use phaze_map::TriggerBit;
use phaze_net::{
    Error, Range,
    graph::{Binary, Builder, Op, Reduction, Value},
};

use super::scale::{Cut, Shape};
use crate::{
    Job,
    part::{Part, numbered, shifted},
    relu::LOGITS,
    teacher::{self, Teacher},
};

/// One number that follows from the outputs.
pub(super) struct Reading {
    pub name: String,
    pub value: Value,
    pub range: Range,
    pub kind: Kind,
}

pub(super) enum Kind {
    /// The class with the highest output, and that with the next.
    Winner,
    RunnerUp,
    /// An amount.
    Level(Shape),
}

struct Reader<'a> {
    part: Part<'a>,
    outputs: Value,
    readings: Vec<Reading>,
}

/// Adds the readings of `outputs`. If these are classes, the first names the winner.
pub(super) fn push(job: &Job, builder: &mut Builder, outputs: Value, classifies: bool) -> Result<Vec<Reading>, Error> {
    let (width, teacher) = (builder.tensor(outputs).size(), Teacher::new(job));
    let is_alike = width == job.width();
    let names = if is_alike && width > 1 { teacher.names(job) } else { numbered("output", width) };
    let outputs = Part::new(builder, LOGITS).join(vec![outputs], &names)?;
    let mut reader = Reader { part: Part::new(builder, "readings"), outputs, readings: Vec::new() };
    // Each trigger bit with the events that pass it, if its classes are the student's.
    let passing = teacher.cuts.iter().map(|cut| cut.distances.iter().filter(|&&distance| distance >= 0.0).count());
    let bits = izip!(job.bits, passing);
    let has_classes = job.width() > 1 && teacher.kind == teacher::Kind::Classes;
    if width == 2 && job.width() == 1 {
        // A single output speaks for the second class.
        let cuts = bits.map(|(bit, passing)| Cut::of(bit, passing)).collect();
        reader.classes(None)?;
        reader.add_lead("lead", [&[1], &[0]], cuts)?;
    } else if width > 1 && (classifies || is_alike && has_classes) {
        let bits = bits.filter(|_| is_alike).collect_vec();
        // The winner's margin serves every bit that takes the clearest events of one class.
        let wins = |class: usize| job.rows().filter(|row| row.iter().all(|&other| other <= row[class])).count();
        let is_plain = |(bit, passing): &(&TriggerBit, usize)| {
            bit.signal.len() == 1 && bit.against.len() == width - 1 && 10 * passing < 9 * wins(bit.signal[0])
        };
        let (plain, others): (Vec<_>, Vec<_>) = bits.into_iter().partition(is_plain);
        let cuts = plain.iter().map(|&(bit, passing)| Cut::Winning(bit.signal[0], passing)).collect_vec();
        reader.classes((others.is_empty() || !cuts.is_empty()).then_some(cuts))?;
        let sides = |bit: &TriggerBit| (bit.signal.clone(), bit.against.clone());
        for (bit, _) in others.iter().filter(|(bit, _)| !bit.against.is_empty()).unique_by(|(bit, _)| sides(bit)) {
            let same = others.iter().filter(|other| sides(other.0) == sides(bit));
            let cuts = same.map(|&(_, passing)| Cut::Highest(passing)).collect();
            reader.add_lead(&format!("{}_lead", bit.name), [&bit.signal, &bit.against], cuts)?;
        }
    } else {
        let bits = bits.filter(|_| is_alike).collect_vec();
        for (index, name) in names.iter().enumerate() {
            let own = bits.iter().filter(|(bit, _)| bit.signal.contains(&index) || bit.against.contains(&index));
            let cuts = own.map(|&(bit, passing)| Cut::of(bit, passing)).collect();
            let value = reader.part.slice(outputs, vec![index])?;
            let is_score = is_alike && teacher.kind == teacher::Kind::Rank;
            reader.add(&format!("{name}_level"), value, Kind::Level(Shape { has_low_tail: !is_score, cuts }));
        }
    }
    Ok(reader.readings)
}

impl Reader<'_> {
    fn add(&mut self, name: &str, value: Value, kind: Kind) {
        self.readings.push(Reading { name: name.into(), value, range: self.part.builder.tensor(value).hull(), kind });
    }

    fn reduce(&mut self, kind: Reduction, input: Value, name: &str) -> Result<Value, Error> {
        self.part.push(Op::Reduce(kind, input, 0), &[name.into()])
    }

    /// The winner and, if there is a list of `cuts` on its margin over the runner-up, these two as well.
    fn classes(&mut self, cuts: Option<Vec<Cut>>) -> Result<(), Error> {
        let (outputs, tensor) = (self.outputs, self.part.builder.tensor(self.outputs));
        let (width, least) = (tensor.size(), tensor.hull().lo);
        let winner = self.reduce(Reduction::ArgMax, outputs, "winner")?;
        self.add("winner", winner, Kind::Winner);
        let Some(cuts) = cuts else { return Ok(()) };
        // No class but the winner leads all others, so the margin need not wait for it.
        let others = |class: usize| (0..width).filter(|&other| other != class).collect_vec();
        let leads = (0..width).map(|class| self.lead([&[class], &others(class)])).try_collect()?;
        let leads = self.part.join(leads, &[])?;
        let margins = self.part.scale(leads, vec![shifted(0, Range::new(0, i64::MAX))], &[])?;
        let margin = self.reduce(Reduction::Or, margins, "margin")?;
        self.add("margin", margin, Kind::Level(Shape { has_low_tail: false, cuts }));
        if width > 2 {
            let (classes, least) = (self.part.constant((0..width as i64).collect())?, self.part.constant(vec![least])?);
            let from = self.part.push(Op::Binary(Binary::AtLeast, winner, classes), &[])?;
            let up_to = self.part.push(Op::Binary(Binary::AtLeast, classes, winner), &[])?;
            let wins = self.part.push(Op::Binary(Binary::Multiply, from, up_to), &[])?;
            let losers = self.part.push(Op::Select(wins, least, outputs), &[])?;
            let runner_up = self.reduce(Reduction::ArgMax, losers, "runner_up")?;
            self.add("runner_up", runner_up, Kind::RunnerUp);
        }
        Ok(())
    }

    /// How far the best of some classes is ahead of the best of others.
    fn lead(&mut self, sides: [&[usize]; 2]) -> Result<Value, Error> {
        let [own, other] = sides.map(|classes| {
            let outputs = self.part.slice(self.outputs, classes.to_vec())?;
            self.part.push(Op::Reduce(Reduction::Max, outputs, 0), &[])
        });
        self.part.push(Op::Binary(Binary::Subtract, own?, other?), &[])
    }

    fn add_lead(&mut self, name: &str, sides: [&[usize]; 2], cuts: Vec<Cut>) -> Result<(), Error> {
        self.lead(sides).map(|lead| self.add(name, lead, Kind::Level(Shape { has_low_tail: true, cuts })))
    }
}
