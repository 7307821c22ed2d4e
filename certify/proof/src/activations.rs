//! The activation trace: a slot for each clamped neuron and event.
//!
//! Each event takes the same number of whole rows. The link holds, for each neuron, the sums over the
//! batch of its parts and of `excess * output`.

use phaze_net::Digest;
use rayon::prelude::*;
use winter_math::{FieldElement, get_power_series};

use crate::{
    field::{Cell, Dot, F, Q, int},
    slot::{EXCESS_BITS, PARTS, Part, Parts},
    stark::{Claim, Clamp, Limbs, MAX_CELLS, MAX_COLUMNS, MAX_ROWS, MIN_ROWS, Room, Shape, Trace},
};

/// Where each limb of a batch lies.
pub struct Grid {
    pub shape: Shape,
    /// The width of each part; zero if it is absent.
    pub bits: Parts<u32>,
    limb_bits: u32,
    /// Where each part starts within a slot, then the slot's length.
    starts: [usize; PARTS + 1],
    slots: usize,
    slots_per_row: usize,
    rows_per_event: usize,
}

impl Grid {
    /// The cheapest grid for `events` with parts of at least these `bits`, if one proof can hold them.
    pub fn plan(slots: usize, bits: Parts<u32>, events: usize) -> Option<Self> {
        let heights = (MIN_ROWS.ilog2()..=MAX_ROWS.ilog2()).map(|log| 1 << log);
        heights.filter_map(|rows| Self::with_rows(rows, slots, bits, events)).min_by_key(|grid| grid.shape.cost())
    }

    fn with_rows(rows: usize, slots: usize, mut bits: Parts<u32>, events: usize) -> Option<Self> {
        let limb_bits = rows.ilog2() - 1;
        // A whole limb shares its table with the other parts.
        bits.0[Part::Excess as usize] = bits[Part::Excess].next_multiple_of(limb_bits).min(EXCESS_BITS);
        let (mut limbs, mut starts) = (Vec::new(), [0; PARTS + 1]);
        for (&bits, end) in bits.0.iter().zip(&mut starts[1..]) {
            limbs.extend((0..bits).step_by(limb_bits as usize).map(|low| limb_bits.min(bits - low)));
            *end = limbs.len();
        }
        let slots_per_row = slots.max(1).div_ceil((rows - 1).checked_div(events).filter(|&rows| rows > 0)?);
        let columns = slots_per_row * limbs.len();
        (columns <= MAX_COLUMNS && rows * columns <= MAX_CELLS).then(|| {
            let (shape, rows_per_event) =
                (Shape::new(rows, &limbs.repeat(slots_per_row)), slots.div_ceil(slots_per_row));
            Self { shape, bits, limb_bits, starts, slots, slots_per_row, rows_per_event }
        })
    }

    fn slot_width(&self) -> usize {
        self.starts[PARTS]
    }

    /// The indices of the parts that are present.
    fn parts(&self) -> impl Iterator<Item = usize> {
        (0..PARTS).filter(|&part| self.bits.0[part] > 0)
    }

    /// The limbs of a part of the slot at `place` in its row.
    fn limbs(&self, place: usize, part: usize) -> Limbs {
        let first = place * self.slot_width();
        Limbs { columns: first + self.starts[part]..first + self.starts[part + 1], radix: F::new(1 << self.limb_bits) }
    }

    /// The trace that holds `parts(event, slot)`.
    pub fn trace(&self, events: usize, parts: impl Fn(usize, usize) -> Parts<i64> + Sync) -> Trace {
        let mut trace = Trace::zeros(self.shape.clone());
        let rows = trace.cells.par_chunks_mut(self.shape.width()).take(events * self.rows_per_event);
        rows.enumerate().for_each(|(index, row)| {
            let (event, first) = (index / self.rows_per_event, index % self.rows_per_event * self.slots_per_row);
            let places = row[..self.shape.data_columns()].chunks_exact_mut(self.slot_width());
            for (slot, cells) in (first..self.slots).zip(places) {
                for (mut value, ends) in parts(event, slot).0.into_iter().zip(self.starts.windows(2)) {
                    let Some((top, lower)) = cells[ends[0]..ends[1]].split_last_mut() else { continue };
                    for limb in lower {
                        *limb = (value & ((1 << self.limb_bits) - 1)) as i32;
                        value >>= self.limb_bits;
                    }
                    *top = value as i32;
                }
            }
        });
        trace
    }

    /// The link's entries for each slot.
    fn entries(&self) -> usize {
        self.parts().count() + 1
    }

    pub fn link_len(&self) -> usize {
        self.slots * self.entries()
    }

    /// Sums the trace over the events, with one of the `event_weights` for each.
    pub fn link(&self, trace: &Trace, event_weights: &[Q]) -> Vec<Q> {
        let entries = self.entries();
        let places = (0..self.slots_per_row).map(|place| self.parts().map(|part| self.limbs(place, part)).collect());
        let places: Vec<Vec<Limbs>> = places.collect();
        let sums = (0..self.rows_per_event).into_par_iter().flat_map_iter(|offset| {
            let (mut sums, mut row) = (vec![Dot::default(); places.len() * entries], Vec::new());
            for (event, &weight) in event_weights.iter().enumerate() {
                row.clear();
                row.extend(trace.row(event * self.rows_per_event + offset).iter().map(|&cell| int(cell.into())));
                for (sums, parts) in sums.chunks_exact_mut(entries).zip(&places) {
                    sums.iter_mut().zip(parts).for_each(|(sum, limbs)| sum.add(weight, limbs.value(&row)));
                    let product = parts[Part::Output as usize].value(&row) * parts[Part::Excess as usize].value(&row);
                    sums[entries - 1].add(weight, product);
                }
            }
            sums.into_iter().map(Dot::total)
        });
        let mut link: Vec<Q> = sums.collect();
        link.truncate(self.link_len());
        link
    }

    /// Each slot's parts and product in a `link`.
    pub fn unpack(&self, link: &[Q]) -> impl Iterator<Item = (Parts<Q>, Q)> {
        link.chunks_exact(self.entries()).map(|entries| {
            let mut parts = Parts([Q::ZERO; PARTS]);
            self.parts().zip(entries).for_each(|(part, &entry)| parts.0[part] = entry);
            (parts, entries[entries.len() - 1])
        })
    }

    /// The claim that every slot keeps its ranges and clamp, and that `link` is right, entry `i` weighing `s^i`.
    pub fn claim(&self, seed: Digest, event_weights: &[Q], link: &[Q], s: Q) -> Claim {
        let per_row = self.slots_per_row * self.entries();
        let powers = get_power_series(s, per_row * self.rows_per_event.max(1));
        let (mut column_weights, mut clamps) = (Vec::new(), Vec::new());
        for (place, powers) in powers[..per_row].chunks_exact(self.entries()).enumerate() {
            for (limbs, &power) in self.parts().map(|part| self.limbs(place, part)).zip(powers) {
                let weights = std::iter::successors(Some(power), |&weight| Some(limbs.radix.times(weight)));
                column_weights.extend(weights.take(limbs.columns.len()));
            }
            let [output, excess, room] =
                [Part::Output, Part::Excess, Part::OutputRoom].map(|part| self.limbs(place, part as usize));
            let top = F::new((1 << self.bits[Part::Output]) - 1);
            let room = if room.columns.is_empty() { Room::Below(top) } else { Room::Stored(room) };
            clamps.push(Clamp { output, excess, room, product_weight: powers[powers.len() - 1] });
        }
        let firsts = || powers.iter().step_by(per_row).take(self.rows_per_event);
        let row_weights = event_weights.iter().flat_map(|&event| firsts().map(move |&first| event * first)).collect();
        let total = Q::dot(&powers, link.iter().copied());
        Claim { seed, shape: self.shape.clone(), in_range: true, clamps, row_weights, column_weights, total }
    }
}
