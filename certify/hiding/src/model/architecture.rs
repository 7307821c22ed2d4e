//! A graph without its secrets, and the limits that bound what a stranger's graph can cost.

use phaze_net::{
    Graph, Range,
    graph::{Node, Op, Size},
};
use serde::{Deserialize, Serialize};

use super::{
    description::{Constants, Description, Part, Secrets},
    lowering::{Lowering, size},
};
use crate::{
    circuit::Tensor,
    error::{Error, Result, require},
};

/// For all events of one proof: the most cells, values in all tensors, and values in one tensor.
const MAX_CELLS: usize = 1 << 27;
const MAX_VALUES: usize = 1 << 30;
const MAX_WIDEST: usize = 1 << 26;
/// The most sealed values, and the most of them that are too wide to be looked up whole.
const MAX_SEALED: usize = 1 << 28;
const MAX_WIDE_SEALED: usize = 1 << 25;
/// The most rows or columns of one tensor of parameters.
const MAX_AXIS: usize = 1 << 24;
const MAX_SEALED_BITS: u32 = 56;
/// The bits of a limb. Within these bounds, its table is 2^[`TABLE_SHARE_BITS`] times smaller than the trace.
const LIMB_BITS: std::ops::RangeInclusive<u32> = 8..=20;
const TABLE_SHARE_BITS: u32 = 4;
/// Cells are counted for limbs of this width.
const USUAL_LIMB_BITS: u32 = 16;
/// The most cells and events in a default batch.
const BATCH_CELLS: usize = 1 << 25;
const MAX_DEFAULT_BATCH: usize = 1 << 14;
/// What an output adds to the proof of its votes.
const CELLS_FOR_OUTPUT: usize = 16;

/// The bits of a limb, in a trace of so many `cells`.
pub fn limb_bits(cells: usize) -> u32 {
    cells.max(1).ilog2().saturating_sub(TABLE_SHARE_BITS).clamp(*LIMB_BITS.start(), *LIMB_BITS.end())
}

/// What a checked description gives and costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Measures {
    pub outputs: usize,
    pub range: Range,
    /// The cells that each event adds.
    pub cells: usize,
    pub max_batch: usize,
}

impl Measures {
    /// Checks `description` by lowering it for one event and for two. `given` makes the first steps' tensors.
    pub fn of(description: &Description, given: impl Fn(&mut Lowering) -> Vec<Tensor>) -> Result<Self> {
        check_tensors(description)?;
        let lower = |events: usize| {
            let mut lowering = Lowering::new(description, None, events, USUAL_LIMB_BITS);
            let given = given(&mut lowering);
            let (output, Lowering { circuit, values, widest, .. }) = (lowering.run(given, &[])?, lowering);
            let values = values + circuit.multiplied / events;
            Ok::<_, Error>((circuit.close().cells(), values, widest, output))
        };
        let (first, values, widest, output) = lower(1)?;
        require!(first <= MAX_CELLS, Unprovable, "one event takes {first} cells; the limit is {MAX_CELLS}");
        let fits = values <= MAX_VALUES && widest <= MAX_WIDEST;
        require!(fits, Unprovable, "one event takes {values} values, and {widest} in one tensor, which is too many");
        let cells = lower(2)?.0.saturating_sub(first).max(1);
        let max_batch = (1 + (MAX_CELLS - first) / cells).min(MAX_VALUES / values).min(MAX_WIDEST / widest);
        Ok(Self { outputs: output.shape[1], range: output.range, cells, max_batch })
    }

    /// Starts a circuit for so many `events`.
    pub fn lowering<'a>(
        &self,
        description: &'a Description,
        secrets: Option<&'a Secrets>,
        events: usize,
    ) -> Result<Lowering<'a>> {
        let limit = self.max_batch;
        require!((1..=limit).contains(&events), Unprovable, "one proof takes 1 to {limit} events, not {events}");
        Ok(Lowering::new(description, secrets, events, limb_bits(events * self.cells)))
    }
}

fn check_tensors(Description { steps, sealed, public }: &Description) -> Result<()> {
    require!(steps.len() <= Size::LIMIT.nodes, Unprovable, "the graph has more than {} nodes", Size::LIMIT.nodes);
    let is_shape = |shape: &[usize]| {
        (1..=2).contains(&shape.len())
            && shape.iter().all(|length| (1..=MAX_AXIS).contains(length))
            && size(shape) <= MAX_SEALED
    };
    let fits = sealed.len() <= 5 * steps.len()
        && sealed.iter().all(|tensor| is_shape(&tensor.shape) && (1..=MAX_SEALED_BITS).contains(&tensor.bits))
        && public.iter().all(|tensor| is_shape(&tensor.shape) && size(&tensor.shape) == tensor.values.len())
        && public.iter().flat_map(|tensor| &tensor.values).all(|value| value.unsigned_abs() < 1 << MAX_SEALED_BITS);
    require!(fits, Unprovable, "a tensor of the graph has an impossible shape or width");
    let count = |bits: u32| sealed.iter().filter(|it| it.bits > bits).map(|it| size(&it.shape)).sum::<usize>();
    let (all, wide) = (count(0), count(USUAL_LIMB_BITS));
    require!(all <= MAX_SEALED, Unprovable, "the graph has {all} weights; the limit is {MAX_SEALED}");
    require!(wide <= MAX_WIDE_SEALED, Unprovable, "{wide} weights have over 16 bits; the limit is {MAX_WIDE_SEALED}");
    Ok(())
}

/// A graph without its secrets. No architecture exists that is malformed or passes a limit.
///
/// The weights and biases of products and convolutions are sealed. So are trees, and tables other than a single
/// function of one value. Only their shapes and widths show. A large table that a later node uses again, as a tied
/// embedding is, is sealed once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Description", into = "Description")]
pub struct Architecture {
    pub(super) description: Description,
    pub(super) measures: Measures,
}

impl From<Architecture> for Description {
    fn from(architecture: Architecture) -> Self {
        architecture.description
    }
}

impl TryFrom<Description> for Architecture {
    type Error = Error;

    fn try_from(description: Description) -> Result<Self> {
        let inputs = inputs(&description);
        Lowering::check_shape(&[inputs.len()])?;
        require!(inputs.iter().all(|range| range.fits_i32()), Unprovable, "the inputs do not fit 32 bits");
        let least = |events: usize| inputs.iter().map(|range| range.lo).collect::<Vec<_>>().repeat(events);
        let measures = Measures::of(&description, |lowering| vec![input(lowering, inputs, least(lowering.events))])?;
        Ok(Self { description, measures })
    }
}

fn inputs(description: &Description) -> &[Range] {
    match description.steps.first().map(|step| &step.op) {
        Some(Op::Input(ranges)) => ranges,
        _ => &[],
    }
}

/// The events, whose `values` lie in these `ranges`.
pub fn input(lowering: &Lowering, ranges: &[Range], values: Vec<i64>) -> Tensor {
    let hull = ranges.iter().fold(ranges[0], |hull, &range| hull.hull(range));
    lowering.circuit.public(vec![lowering.events, ranges.len()], values).within(hull)
}

impl Architecture {
    /// That of `graph`.
    pub fn of(graph: &Graph, constants: Constants) -> Result<Self> {
        Description::of(graph, Some(&constants)).0.try_into()
    }

    /// Whether it has exactly the operators of `nodes`. What is sealed or advice may be empty there. A constant or a
    /// function's table that is not empty must be public and equal.
    pub fn is_of(&self, nodes: &[Node]) -> bool {
        self.description.is_of(nodes)
    }

    /// Whether the prover may choose some of its constants.
    pub fn is_advised(&self) -> bool {
        self.description.steps.iter().any(|step| step.parts.contains(&Part::Advice))
    }

    /// The range of each input.
    pub fn inputs(&self) -> &[Range] {
        inputs(&self.description)
    }

    /// The number of outputs.
    pub fn outputs(&self) -> usize {
        self.measures.outputs
    }

    /// A range that holds every output, whatever the sealed values are.
    pub fn output_range(&self) -> Range {
        self.measures.range
    }

    /// The shape of each sealed tensor. A product has a row of weights for each output and then a list of biases, and
    /// a table has a row for each entry.
    pub fn sealed_shapes(&self) -> impl Iterator<Item = &[usize]> {
        self.description.sealed.iter().map(|declared| &declared.shape[..])
    }

    /// The number of sealed values.
    pub fn sealed_values(&self) -> usize {
        self.sealed_shapes().map(size).sum()
    }

    /// The cells that each event adds to a proof. The prover's time and memory follow them.
    pub fn cells(&self) -> usize {
        self.measures.cells
    }

    /// The events in a batch, unless the user chooses. It is a power of two.
    pub fn batch_size(&self) -> usize {
        let events = BATCH_CELLS / (self.cells() + CELLS_FOR_OUTPUT * self.outputs());
        1 << events.clamp(1, self.max_batch().min(MAX_DEFAULT_BATCH)).ilog2()
    }

    /// The most events in one proof.
    pub fn max_batch(&self) -> usize {
        self.measures.max_batch
    }
}
