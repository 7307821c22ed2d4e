//! The votes: what the sealed outputs of a run of batches add up to in each entry of a map.

use std::fmt::Display;

use phaze_net::{
    Digest, Range, Rounding,
    graph::{Builder, Op, Scale, Value},
};

use super::{
    architecture::{Architecture, Measures},
    description::{Description, Secrets},
    lowering::Lowering,
    prover::Outputs,
    public::Statement,
};
use crate::{
    argument::{prove, verify},
    circuit::{Expr, Store, Tensor, WIDEST},
    commit::Seal,
    error::{Error, Result, require},
    key::Key,
};

/// An output of greater magnitude cannot vote.
const REACH: u64 = 1 << 50;
const MAX_RUN: usize = 64;
/// A run of several batches has at most this many cells.
const RUN_CELLS: usize = 1 << 23;

/// How an event's outputs become its grades: a graph in which everything is public.
pub struct Tally {
    description: Description,
    measures: Measures,
    outputs: Source,
}

/// What is known of a model's outputs.
#[derive(Clone, Copy)]
struct Source {
    width: usize,
    range: Range,
    /// What the graph was made for.
    expected: Range,
}

impl Source {
    /// The first two steps' tensors, for `batches` with so many events, and their values if those are known.
    fn tensors(self, lowering: &mut Lowering, batches: &[(usize, Option<&[i64]>)]) -> Vec<Tensor> {
        let batches = batches.iter().enumerate().map(|(index, &(events, values))| {
            let tensor = Tensor::new(vec![events, self.width], Expr::Stored(Store::Sealed(index), 0), &[]);
            tensor.holding(values.map(<[i64]>::to_vec)).within(self.range)
        });
        let joined = lowering.circuit.copy(&Tensor::concatenate(&batches.collect::<Vec<_>>(), 0));
        vec![lowering.circuit.narrow("output", &joined, &[self.expected]); 2]
    }
}

impl Tally {
    /// `append` adds the nodes that take the outputs of a model with this `architecture` to a list of grades. The
    /// ranges that it is shown depend on no weight.
    pub fn new<E: Display>(
        architecture: &Architecture,
        append: impl FnOnce(&mut Builder, Value) -> Result<Value, E>,
    ) -> Result<Self> {
        let refusal = |error: &dyn Display| Error::Unprovable(error.to_string());
        let (width, range) = (architecture.outputs(), architecture.output_range());
        // A graph's inputs have 32 bits, so the second node stands for the outputs.
        let reach = range.magnitude().clamp(1, REACH) as i64;
        let scales = vec![Scale { multiplier: reach, ..Scale::IDENTITY }];
        let mut builder = Builder::new(vec![Range::new(-1, 1); width]).map_err(|error| refusal(&error))?;
        let outputs =
            builder.push("outputs", Op::Requantise { input: Value::INPUT, scales, rounding: Rounding::Floor });
        let grades =
            append(&mut builder, outputs.map_err(|error| refusal(&error))?).map_err(|error| refusal(&error))?;
        let last = Op::Requantise { input: grades, scales: vec![Scale::IDENTITY], rounding: Rounding::Floor };
        let graph = builder.push("grades", last).and_then(|_| builder.finish()).map_err(|error| refusal(&error))?;

        let (description, outputs) =
            (Description::of(&graph, None).0, Source { width, range, expected: Range::new(-reach, reach) });
        let measures = Measures::of(&description, |lowering| outputs.tensors(lowering, &[(lowering.events, None)]))?;
        Ok(Self { description, measures, outputs })
    }

    /// The number of grades that an event has.
    pub fn grades(&self) -> usize {
        self.measures.outputs
    }

    /// The most events in one run, and so in one batch.
    pub fn max_events(&self) -> usize {
        self.measures.max_batch
    }

    /// How many batches of `batch_size` events make one run.
    pub fn run_length(&self, batch_size: usize) -> usize {
        (self.max_events().min(RUN_CELLS / self.measures.cells) / batch_size.max(1)).clamp(1, MAX_RUN)
    }

    /// The statement and the sums that it has. The prover gives its `outputs`, and the verifier the `claimed` sums.
    fn statement(
        &self,
        (context, entries): (&Digest, &[u32]),
        batches: &[(Digest, usize)],
        outputs: Option<&[Outputs]>,
        claimed: &[i64],
    ) -> Result<(Statement, Vec<i64>)> {
        let (events, secrets) = (entries.len(), Secrets::default());
        let fits = batches.len() <= MAX_RUN
            && batches.iter().all(|&(_, count)| (1..=events).contains(&count))
            && batches.iter().map(|(_, count)| count).sum::<usize>() == events
            && entries.iter().all(|&entry| (entry as usize) < events);
        require!(
            fits,
            Unprovable,
            "a run has at most {MAX_RUN} batches, and an entry below their number for each event"
        );
        let mut lowering = self.measures.lowering(&self.description, outputs.map(|_| &secrets), events)?;
        let known = |index: usize| outputs.map(|outputs| &outputs[index].values[..]);
        let parts: Vec<_> = batches.iter().enumerate().map(|(index, &(_, count))| (count, known(index))).collect();
        let given = self.outputs.tensors(&mut lowering, &parts);
        let (grades, mut circuit) = (lowering.run(given, &[])?, lowering.circuit);
        let reach = grades.range.magnitude().saturating_mul(events as u64);
        require!(reach <= WIDEST as u64, Unprovable, "the sum of the grades could wrap around");

        let count = entries.iter().max().map_or(0, |&last| last as usize + 1);
        let sums = grades.route(0, count, entries.iter().map(|&entry| entry as usize).zip(0..));
        let values = circuit.choose("sums", sums.known().map(<[i64]>::to_vec)).unwrap_or_else(|| claimed.to_vec());
        let fits = values.len() == sums.size() && values.iter().all(|sum| sum.unsigned_abs() <= reach);
        require!(fits, Invalid, "the votes cannot have these sums");
        let subject = (context, &self.description, self.outputs.range, batches, entries, &values);
        let (digest, public) =
            (Digest::of("phaze hiding votes 1", &subject), circuit.public(sums.shape.clone(), values.clone()));
        circuit.assert_equal("sums", &sums, &public);
        Ok((Statement { digest, circuit: circuit.close() }, values))
    }

    /// The sum of each grade in each entry, entry after entry, and the proof for [`Tally::verify`]. `entries` has the
    /// number of each event's entry, which is below the number of events.
    pub fn prove(
        &self,
        key: &Key,
        context: &Digest,
        batches: &[Outputs],
        entries: &[u32],
    ) -> Result<(Vec<i64>, Vec<u8>)> {
        let width = self.outputs.width;
        require!(batches.iter().all(|batch| batch.shape[1] == width), Unprovable, "each event needs {width} outputs");
        let (roots, sealed): (Vec<_>, Vec<_>) = batches.iter().map(|it| ((it.root(), it.shape[0]), &it.sealed)).unzip();
        let (Statement { digest, circuit }, sums) = self.statement((context, entries), &roots, Some(batches), &[])?;
        Ok((sums, prove(key, &digest, &circuit, &sealed)?))
    }

    /// Checks the `sums`. Each of the `batches` is the root of some outputs, with the number of their events, and must
    /// have passed [`Public::verify_batch`](crate::Public::verify_batch).
    pub fn verify(
        &self,
        context: &Digest,
        batches: &[(Digest, usize)],
        entries: &[u32],
        sums: &[i64],
        proof: &[u8],
    ) -> Result<()> {
        let (Statement { digest, circuit }, _) = self.statement((context, entries), batches, None, sums)?;
        let seal = |(root, events): &(Digest, usize)| Seal::new([&[*events, self.outputs.width][..]], root);
        verify(&digest, &circuit, &batches.iter().map(seal).collect::<Vec<_>>().iter().collect::<Vec<_>>(), proof)
    }
}
