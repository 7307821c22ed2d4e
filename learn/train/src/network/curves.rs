//! Tables in training. Each is a few curves of its ridge, straight between their knots, and the curves of all ridges
//! are added field by field.

use ndarray::Array2;
use rand::Rng;
use rand_chacha::ChaCha8Rng;

use super::{
    BATCH, Noise, SAMPLE, Stairs,
    maths::{ROUNDER, flat, flat_mut},
};

/// The most curves in a table.
pub(crate) const FIELDS: usize = 4;
/// The knots lie evenly between this value of a ridge and its negative. Beyond them a curve is flat.
pub(crate) const REACH: f32 = 3.8;
const KNOTS: usize = 46;
const KNOTS_PER_UNIT: f32 = (KNOTS - 1) as f32 / (2.0 * REACH);
/// The width of the error that is added to a ridge.
const ROUNDING: f32 = 0.05;
/// The least cost of a bend, beside the loss of one event, and the number of events below which it rises.
const STIFFNESS: f32 = 1e-3;
const STIFF_BELOW: f32 = 200_000.0;
/// The tables' learning rate over the weights'.
const PACE: f32 = 2.0;
/// The values of one table.
const TABLE: usize = KNOTS * FIELDS;

/// The tables of one layer, with their optimiser, which is Adam. No curve leaves the range from -1 to 1.
pub(crate) struct Curves {
    /// For each table and each knot, a value for each field.
    values: Vec<f32>,
    /// How far from zero each may lie.
    bounds: Vec<f32>,
    fields: usize,
    /// What rounds the sums, if they are part of the code.
    pub stairs: Option<Stairs>,
    stiffness: f32,
    /// An error as large as the rounding of an address. It keeps steep tables from cancelling each other.
    rounding: Noise,
    /// Where each ridge of the last batch lay among the knots.
    positions: Array2<f32>,
    momentum: Vec<f32>,
    energy: Vec<f32>,
}

/// The place among the knots of a ridge of this `value`. The first knot is at one.
fn position(value: f32) -> f32 {
    (value + REACH).mul_add(KNOTS_PER_UNIT, 1.0).clamp(0.25, KNOTS as f32 + 0.5)
}

/// The stretch that `position` lies in: the number of knots before it.
fn stretch(position: f32) -> u8 {
    (position - 0.5 + ROUNDER).to_bits() as u8
}

/// A value for each field.
type Fields = [f32; FIELDS];
/// For each stretch of a table, a pair of values for each field. Its length is a power of two, so a mask bounds an index.
type Stretches = [[Fields; 2]; KNOTS.next_power_of_two()];

const FLAT: Stretches = [[[0.0; FIELDS]; 2]; KNOTS.next_power_of_two()];

/// The knots at the two ends of a stretch. They are one and the same beyond the last knots.
fn ends(stretch: usize) -> [usize; 2] {
    [stretch.max(1) - 1, stretch.min(KNOTS - 1)].map(|knot| knot * FIELDS)
}

/// Each stretch of `table` as a line in the position: its intercept and its slope.
fn lines(table: &[f32]) -> Stretches {
    let mut lines = FLAT;
    for (stretch, line) in lines.iter_mut().enumerate().take(KNOTS + 1) {
        let [left, right]: [Fields; 2] = ends(stretch).map(|end| std::array::from_fn(|field| table[end + field]));
        let slopes: Fields = std::array::from_fn(|field| right[field] - left[field]);
        *line = [std::array::from_fn(|field| left[field] - stretch as f32 * slopes[field]), slopes];
    }
    lines
}

impl Curves {
    /// Nearly flat curves for so many `tables`. They are the stiffer, the fewer `events` they learn from.
    pub fn new(rng: &mut impl Rng, tables: usize, fields: usize, events: usize, stairs: Option<Stairs>) -> Self {
        Self {
            values: (0..tables * TABLE).map(|_| rng.random_range(-0.02..0.02)).collect(),
            bounds: vec![1.0; tables * TABLE],
            fields,
            stairs,
            stiffness: STIFFNESS * (STIFF_BELOW / events as f32).max(1.0),
            rounding: Noise::new(rng, |share| ROUNDING * (share - 0.5)),
            positions: Array2::zeros((0, 0)),
            momentum: vec![0.0; tables * TABLE],
            energy: vec![0.0; tables * TABLE],
        }
    }

    /// One table, whose curves start as those of `shape`.
    pub fn of<const N: usize>(rng: &mut impl Rng, events: usize, shape: impl Fn(f32) -> [f32; N]) -> Self {
        let mut curves = Self::new(rng, 1, N, events, None);
        for (knot, values) in curves.values.as_chunks_mut::<FIELDS>().0.iter_mut().enumerate() {
            values
                .iter_mut()
                .zip(shape(knot as f32 / KNOTS_PER_UNIT - REACH))
                .for_each(|(value, own)| *value += 0.8 * own);
        }
        curves
    }

    /// The least and the greatest value of each field.
    pub fn ranges(&self) -> Vec<[f32; 2]> {
        let values = |field: usize| self.values.iter().copied().skip(field).step_by(FIELDS);
        (0..self.fields).map(|field| [values(field).fold(1.0, f32::min), values(field).fold(-1.0, f32::max)]).collect()
    }

    /// Keeps one `field` of a `table` at zero.
    pub fn leave_out(&mut self, table: usize, field: usize) {
        for at in (table * TABLE + field..(table + 1) * TABLE).step_by(FIELDS) {
            (self.values[at], self.bounds[at]) = (0.0, 0.0);
        }
    }

    /// The fields of one `table` where its ridge has this `value`.
    pub fn at(&self, table: usize, value: f32) -> impl Iterator<Item = f32> {
        let position = position(value);
        let stretch = usize::from(stretch(position));
        let ([left, right], share) =
            (ends(stretch).map(|end| &self.values[table * TABLE + end..]), position - stretch as f32);
        (0..self.fields).map(move |field| left[field] + share * (right[field] - left[field]))
    }

    /// The sum of each field, for a batch of `ridges`.
    pub fn forward(&mut self, rng: &mut ChaCha8Rng, mut ridges: Array2<f32>) -> Array2<f32> {
        let events = ridges.ncols();
        let (mut totals, mut stretches) = (vec![Fields::default(); events], vec![0; events]);
        for (row, table) in flat_mut(&mut ridges).chunks_exact_mut(events).zip(self.values.as_chunks::<TABLE>().0) {
            for part in row.chunks_mut(SAMPLE) {
                let errors = self.rounding.row(rng, part.len());
                part.iter_mut().zip(errors).for_each(|(ridge, error)| *ridge = position(*ridge + error));
            }
            stretches.iter_mut().zip(&*row).for_each(|(index, &position)| *index = stretch(position));
            look_up(&lines(table), row, &stretches, &mut totals);
        }
        self.positions = ridges;
        let mut sums = Vec::with_capacity(self.fields * events);
        (0..self.fields).for_each(|field| sums.extend(totals.iter().map(|totals| totals[field])));
        if let Some(stairs) = &mut self.stairs {
            stairs.climb(rng, &mut sums);
        }
        Array2::from_shape_vec((self.fields, events), sums).expect("each field has a row")
    }

    /// Takes one step of size `rate` along the `gradient` at the last sums, and returns the gradient at the ridges.
    pub fn backward(&mut self, mut gradient: Array2<f32>, rate: f32) -> Array2<f32> {
        if let Some(stairs) = &self.stairs {
            stairs.backward(flat_mut(&mut gradient));
        }
        let events = gradient.ncols();
        let (mut pulls, mut stretches) = (vec![Fields::default(); events], vec![0; events]);
        for (field, row) in flat(&gradient).chunks_exact(events).enumerate().take(FIELDS) {
            pulls.iter_mut().zip(row).for_each(|(pull, &slope)| pull[field] = slope);
        }
        let (mut ridges, mut slopes) = (std::mem::take(&mut self.positions), Vec::with_capacity(self.values.len()));
        for (row, table) in flat_mut(&mut ridges).chunks_exact_mut(events).zip(self.values.as_chunks::<TABLE>().0) {
            stretches.iter_mut().zip(&*row).for_each(|(index, &position)| *index = stretch(position));
            let (lines, mut by_line) = (lines(table), FLAT);
            for ((row, stretches), pulls) in row.chunks_mut(BATCH).zip(stretches.chunks(BATCH)).zip(pulls.chunks(BATCH))
            {
                pull(&lines, row, stretches, pulls, &mut by_line);
            }
            let mut by_knot = at_knots(&by_line);
            for at in 0..TABLE - 2 * FIELDS {
                let bend = table[at] - 2.0 * table[at + FIELDS] + table[at + 2 * FIELDS];
                let force = 2.0 * self.stiffness * BATCH as f32 * bend;
                by_knot[at] += force;
                by_knot[at + FIELDS] -= 2.0 * force;
                by_knot[at + 2 * FIELDS] += force;
            }
            slopes.extend(by_knot);
        }
        let rate = rate * PACE;
        let states = self.momentum.iter_mut().zip(&mut self.energy);
        for (((value, bound), slope), (momentum, energy)) in
            self.values.iter_mut().zip(&self.bounds).zip(slopes).zip(states)
        {
            *momentum = 0.9 * *momentum + 0.1 * slope;
            *energy = (0.99 * *energy + 0.01 * slope * slope).max(*momentum * *momentum);
            *value = (*value - rate * *momentum / (energy.sqrt() + 1e-9)).min(*bound).max(-bound);
        }
        ridges
    }
}

/// Adds one table's fields to each event's `totals`.
#[inline(never)]
fn look_up(lines: &Stretches, positions: &[f32], stretches: &[u8], totals: &mut [Fields]) {
    for ((&position, &stretch), totals) in positions.iter().zip(stretches).zip(totals) {
        let [intercepts, slopes] = lines[usize::from(stretch) % lines.len()];
        *totals = std::array::from_fn(|field| slopes[field].mul_add(position, intercepts[field] + totals[field]));
        // This keeps the compiler from vectorising across events, which takes slow gathers.
        std::hint::black_box(());
    }
}

/// Adds up the gradient at a table's `lines`, from each event's `pulls` on its fields. Each position is replaced with
/// the gradient at its ridge.
#[inline(never)]
fn pull(lines: &Stretches, positions: &mut [f32], stretches: &[u8], pulls: &[Fields], by_line: &mut Stretches) {
    let mut parts = [Fields::default(); BATCH];
    for (((&position, &stretch), &pull), parts) in positions.iter().zip(stretches).zip(pulls).zip(&mut parts) {
        let stretch = usize::from(stretch) % lines.len();
        let ([by_intercept, by_slope], slopes) = (by_line[stretch], lines[stretch][1]);
        by_line[stretch] = [
            std::array::from_fn(|field| by_intercept[field] + pull[field]),
            std::array::from_fn(|field| pull[field].mul_add(position, by_slope[field])),
        ];
        *parts = std::array::from_fn(|field| slopes[field] * pull[field]);
    }
    positions.iter_mut().zip(&parts).for_each(|(slope, parts)| *slope = parts.iter().sum::<f32>() * KNOTS_PER_UNIT);
}

/// The gradient at a table's knots, from that at its lines.
fn at_knots(by_line: &Stretches) -> [f32; TABLE] {
    let mut by_knot = [0.0; TABLE];
    for (stretch, [by_intercept, by_slope]) in by_line.iter().enumerate().take(KNOTS + 1) {
        let [left, right] = ends(stretch);
        let on_right: Fields = std::array::from_fn(|field| by_slope[field] - stretch as f32 * by_intercept[field]);
        (0..FIELDS).for_each(|field| by_knot[left + field] += by_intercept[field] - on_right[field]);
        (0..FIELDS).for_each(|field| by_knot[right + field] += on_right[field]);
    }
    by_knot
}
