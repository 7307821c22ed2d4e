//! How one feature of every object becomes the address of one table.

use itertools::Itertools;
use phaze_net::{Format, Range, graph::Scale};

use crate::{Job, network::REACH};

/// The width of the address of a table that two objects share.
pub(super) const ADDRESS_BITS: u32 = 10;
/// The events that a ruler is fitted to.
const SAMPLE: usize = 8192;
/// One value in so many may lie beyond either end.
const OUTLIERS: usize = 10_000;
/// A ruler reaches at most this many times as far as nine values in ten do, so a long tail cannot set its step.
const LONGEST_TAIL: f64 = 16.0;
/// A step that is no power of two times an input's is approached by a multiplier of this many bits.
const MULTIPLIER_BITS: i32 = 8;

/// The address `a` stands for the values from `origin + a * step` on. The objects' formats may differ.
pub(super) struct Ruler {
    origin: f64,
    step: f64,
    pub addresses: Range,
    /// The address from which on a curve has its knots at equal ratios, and not at equal distances.
    knee: f64,
}

/// The `sorted` values without one at either end that is far from all others, as -999 for an absent object is.
fn without_padding(sorted: &[f64]) -> &[f64] {
    let (first, last) = (sorted[0], sorted[sorted.len() - 1]);
    let ends = [&sorted[sorted.partition_point(|&x| x <= first)..], &sorted[..sorted.partition_point(|&x| x < last)]];
    let spans = |rest: &&[f64]| matches!(rest, [low, .., high] if high > low && last - first > 4.0 * (high - low));
    ends.into_iter().find(spans).unwrap_or(sorted)
}

impl Ruler {
    /// The one that suits these `inputs` of the job's events.
    pub fn new(job: &Job, inputs: impl Iterator<Item = usize> + Clone) -> Self {
        let format = |input: usize| job.features[input].format;
        let of_event = |event: &[i32]| inputs.clone().map(|input| format(input).value(event[input])).collect_vec();
        let values = job.events.rows().take(SAMPLE).flat_map(of_event).sorted_unstable_by(f64::total_cmp).collect_vec();
        let values = without_padding(&values);
        let (least, most) = (values[values.len() / OUTLIERS], values[values.len() - 1 - values.len() / OUTLIERS]);
        // An origin costs an adder, so only values that lie far from zero get one.
        let origin = if least.abs().min(most.abs()) > most - least { least } else { 0.0 };
        let sizes = values.iter().map(|value| (value - origin).abs()).filter(|&size| size > 0.0);
        let sizes = sizes.sorted_unstable_by(f64::total_cmp).collect_vec();
        let size = |tenths: usize| sizes.get(sizes.len() * tenths / 10).copied().unwrap_or(0.0);
        let reach = (least - origin).abs().max((most - origin).abs()).min(LONGEST_TAIL * size(9));
        let (finest, signed) = (inputs.map(|input| format(input).step).fold(f64::MAX, f64::min), least < origin);
        let bits = (reach / finest + 1.0).log2().ceil().max(1.0) as u32 + u32::from(signed);
        let step = finest * 2f64.powi(bits.saturating_sub(ADDRESS_BITS) as i32);
        Self {
            origin,
            step,
            addresses: Range::of_bits(bits.min(ADDRESS_BITS), signed),
            knee: (size(2) / step).max(1.0),
        }
    }

    /// What is added to an input of this `format`, and how the sum then becomes an address.
    pub fn reading(&self, format: Format) -> (i64, Scale) {
        let ratio = format.step / self.step;
        let shift = (MULTIPLIER_BITS - ratio.log2().ceil() as i32).clamp(0, 50);
        let multiplier = (ratio * 2f64.powi(shift)).round().clamp(1.0, 65_536.0) as i64;
        let spare = multiplier.trailing_zeros().min(shift as u32);
        let scale = Scale { multiplier: multiplier >> spare, shift: shift as u32 - spare, clamp: self.addresses };
        (((format.offset - self.origin) / format.step).round() as i64, scale)
    }

    /// Where an `address` lies among a curve's knots.
    pub fn place(&self, address: i64) -> f32 {
        let [lo, hi, own] = [self.addresses.lo, self.addresses.hi, self.addresses.clamp_value(address)]
            .map(|address| (address as f64 / self.knee).asinh() as f32);
        REACH * (2.0 * (own - lo) / (hi - lo) - 1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::without_padding;

    #[test]
    fn only_a_value_far_from_all_others_is_padding() {
        assert_eq!(without_padding(&[-999.0, -999.0, -2.0, 0.0, 2.5]), [-2.0, 0.0, 2.5]);
        assert_eq!(without_padding(&[-2.0, 2.5, 9999.0]), [-2.0, 2.5]);
        for plain in [&[0.0, 0.0, 20.0, 120.0, 300.0][..], &[0.0, 1.0, 1.0], &[3.0]] {
            assert_eq!(without_padding(plain), plain);
        }
    }
}
