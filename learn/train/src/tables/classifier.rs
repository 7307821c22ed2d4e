//! The tables' classifier: each sum of fields, cut to a few bits, is one axis of the code.

use ndarray::Axis;
use phaze_net::{
    Range,
    graph::{Builder, Value},
    random::seeded,
};

use super::{
    bank::{Addresses, Bank},
    fields::{self, Field, WORD_BITS},
    grade::Grade,
    student::Student,
};
use crate::{
    Error, Job,
    inputs::{Front, Gauge},
    meter::Meter,
    network::{Activation, Curves, Network, Stairs},
    part::{Part, numbered, shifted},
    recipe::TableRecipe,
};

/// The name of the part that adds the classifier's fields.
pub(crate) const SUMS: &str = "sums";
/// The hidden neurons of the head that stands in for the map.
const HEAD: usize = 32;
/// A field has at most this many bits more than its axis.
const FINER_BITS: u32 = 5;

/// The widest step between two addresses, in a ridge's usual spread, that a table may have in order to hold every event.
const COARSEST: f64 = 0.15;

pub(crate) struct Classifier {
    bank: Bank,
    /// Each axis's field, the bits of its sum below the code's, and its bits in the code.
    fields: Vec<Field>,
    cuts: Vec<(i32, u32)>,
}

impl Classifier {
    /// Trains one whose axes have so many `bits`.
    pub fn train(job: &Job, recipe: &TableRecipe, front: &Front, bits: Vec<u32>, meter: &Meter) -> Result<Self, Error> {
        let (gauge, axes) = (Gauge::new(front, job.events)?, bits.len() as u32);
        let mut student = job.with_copies(front, |job, teacher| {
            let inputs = gauge.read(front, job.events.values())?;
            let mut rng = seeded(job.config.seed);
            let (mut task, stairs) =
                (Grade::new(&mut rng, &inputs, teacher, recipe.steps), Stairs::new(&mut rng, bits.clone()));
            let mut curves = Curves::new(&mut rng, recipe.tables, bits.len(), inputs.len(), Some(stairs));
            (0..recipe.short_tables(axes)).for_each(|table| curves.leave_out(table, table % bits.len()));
            let tables = (recipe.tables, Activation::Tables(Box::new(curves)));
            let network = [tables, (HEAD, Activation::Relu), (task.width(), Activation::Linear)];
            let network = Network::new(rng, &mut task, network.into());
            Ok(Student::train(network, &mut task, recipe.terms, recipe.steps, meter))
        })?;
        let bank = Bank::new(&mut student, front, &gauge, job.events, recipe.overflow, COARSEST)?;

        let field = |(curves, &own): (_, &u32)| {
            let width = recipe.field_bits.unwrap_or(own + FINER_BITS).min(WORD_BITS / axes);
            let with = |fraction: i32| {
                let (step, levels) = (2f32.powi(fraction), (1 << own) as f32);
                let unit = ((levels * step) as i64).max(1);
                Some((Field::new(curves, Stairs::gain(own) * step, levels / 2.0 * step, unit, width)?, (fraction, own)))
            };
            (-16..=width as i32).rev().find_map(with).expect("the coarsest field is zero, and its sum has no fraction")
        };
        let (fields, cuts) = bank.curves.axis_iter(Axis(2)).zip(&bits).map(field).unzip();
        Ok(Self { bank, fields, cuts })
    }

    /// The width of its axes.
    pub fn bits(&self) -> u32 {
        self.cuts.iter().map(|cut| cut.1).sum()
    }

    /// Adds its nodes, and returns the axes, their names, and the ridges' addresses.
    pub(super) fn push_to(
        &self,
        builder: &mut Builder,
        front: &Front,
    ) -> Result<(Value, Vec<String>, Addresses), phaze_net::Error> {
        let names = numbered("axis", self.fields.len());
        let addresses = self.bank.push_addresses(builder, front, "ridges")?;
        let sums = fields::push_sums(builder, &addresses, &self.fields, ["tables", SUMS], &names)?;
        let mut part = Part::new(builder, "axes");
        let moved = part.offset(sums, self.fields.iter().map(|field| field.rest).collect())?;
        let scales = self.cuts.iter().map(|&(fraction, bits)| shifted(fraction, Range::of_bits(bits, false)));
        Ok((part.scale(moved, scales.collect(), &names)?, names, addresses))
    }
}
