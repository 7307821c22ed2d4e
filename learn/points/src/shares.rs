//! Fits a working point's cuts on the votes, and the levels of its score, to the events that are not held out.

use itertools::Itertools;
use phaze_map::{BinCuts, Cut, Grading, Pool, Pools, Rule, TriggerBit};

use crate::{Codes, Error, Part, Sample, WorkingPoint, cut::Spectrum, scale};

/// No entry has this share of the votes.
const NEVER: f64 = 2.0;

/// A working point in a map that these events have filled.
#[derive(Clone, Copy)]
pub(crate) struct Fitting<'a> {
    pub point: &'a WorkingPoint,
    /// The number of its bit.
    pub index: usize,
    /// The position in the code of its bin's number.
    pub position: Option<usize>,
    pub pools: &'a Pools,
    /// The events that voted.
    pub voters: (&'a Sample, &'a Codes),
    /// Those that hold its background, which may be the same.
    pub background: (&'a Sample, &'a Codes),
}

impl Fitting<'_> {
    /// The bit with its cuts and its levels.
    pub fn bit(&self) -> Result<TriggerBit, Error> {
        let Self { point, background: (sample, _), voters: (voters, _), .. } = *self;
        let background = || sample.fit().filter(|&event| point.is_background(sample, event));
        let spectra = match point.requested.is_some() || point.scored {
            true => self.met(self.background, background(), |event, _| sample.weight(event))?,
            false => Vec::new(),
        };
        let cuts = match (point.requested, &point.bit.grading) {
            (Some(_), _) => self.each(&spectra, |bin, part, shares| self.at_rate(bin, part, shares))?,
            (None, Grading::Ramp(knots)) => {
                let gain = |event: usize, part: &Part| {
                    voters.weight(event)
                        * if voters.outputs.score(&point.bit, event) >= part.threshold { 1.0 } else { -1.0 }
                };
                let gains = self.met(self.voters, voters.fit(), gain)?;
                self.each(&gains, |bin, part, gains| Some(self.at_threshold(bin, part, knots, gains)))?
            }
            (None, _) => {
                point.parts.iter().map(|part| Cut { threshold: part.threshold, share: point.bit.share }).collect()
            }
        };
        // An entry can have a whole vote, and no cut would then lie above it.
        let cuts_of_all = || [1f64.next_up()].into_iter().chain(self.between(None)).collect_vec();
        Ok(TriggerBit {
            share: if self.position.is_some() { point.bit.share } else { cuts[0].share },
            bins: self.position.map(|position| BinCuts { position, cuts }),
            levels: point.scored.then(|| scale::levels(&Spectrum::joined(spectra), &cuts_of_all())),
            ..point.bit.clone()
        })
    }

    /// The cut in each bin, at the `share` that follows from its spectrum.
    fn each(
        &self,
        spectra: &[Spectrum],
        share: impl Fn(usize, &Part, &Spectrum) -> Option<f64>,
    ) -> Result<Vec<Cut>, Error> {
        let cut = |(bin, (part, spectrum)): (usize, (&Part, _))| {
            let unfit = || Error::Unfit("no build event scores as high as this rate asks; give more signal".into());
            let share = share(bin, part, spectrum).ok_or_else(|| unfit().within(&part.name))?;
            Ok(Cut { threshold: part.threshold, share })
        };
        self.point.parts.iter().zip(spectra).enumerate().map(cut).collect()
    }

    /// For each bin, the share of the votes that each of `events` meets in the map, with its `weight`. A new event has
    /// not voted, so each of these is judged without its own vote and its copies'. If that leaves its entry empty, it
    /// is a miss, and meets the fallback.
    fn met(
        &self,
        (sample, codes): (&Sample, &Codes),
        events: impl Iterator<Item = usize>,
        weight: impl Fn(usize, &Part) -> f64,
    ) -> Result<Vec<Spectrum>, Error> {
        let (Self { point, index, pools, .. }, mut met) = (*self, vec![Vec::new(); self.point.parts.len()]);
        let (alone, has_voted) = (Rule::Bits(vec![point.bit.clone()]), std::ptr::eq(sample, self.voters.0));
        for (event, vote) in sample.outputs.votes(&alone, events)? {
            let (address, bin) = (codes.address(event), point.bin(sample, event));
            let copies = if has_voted { sample.copies(event) } else { 0 };
            let without = |pool: &Pool| pool.share_without(index, point.bit.whole(), vote.0[0], copies);
            let fallback = pools.fallback(address).filter(|_| !point.bit.hits_only);
            // An event that is alone in its cell stands in for the neighbour that would answer.
            let missed =
                || fallback.map_or(0.0, |pool| without(pool).unwrap_or_else(|| point.bit.share_in(pool, index)));
            let share = pools.hits.get(&address.fingerprint).and_then(without).unwrap_or_else(missed);
            met[bin].push((share, weight(event, &point.parts[bin])));
        }
        Ok(met.into_iter().map(Spectrum::new).collect())
    }

    /// The shares that lie halfway between those of two entries of `bin`, or of any, from the highest down. The next vote is
    /// unlikely to move either entry across such a cut.
    fn between(&self, bin: Option<usize>) -> impl Iterator<Item = f64> {
        let pools = self.pools.hits.values().chain(self.pools.fallback.iter().flatten());
        let own =
            pools.filter(|pool| self.position.zip(bin).is_none_or(|(position, bin)| pool.code[position] == bin as i64));
        let shares = own.map(|pool| self.point.bit.share_in(pool, self.index)).chain([0.0]);
        shares.sorted_by(|a, b| b.total_cmp(a)).dedup().tuple_windows().map(|(high, low)| high.midpoint(low))
    }

    /// The share at which the map comes nearest to the rate of `part`, whose background meets these `shares`.
    fn at_rate(&self, bin: usize, part: &Part, shares: &Spectrum) -> Option<f64> {
        match part.requested? {
            0.0 => Some(NEVER),
            1.0 => Some(0.0),
            requested => shares.cut(requested, self.between(Some(bin))),
        }
    }

    /// The share at which the map agrees with the teacher most often. The `gains` are positive for the events that the
    /// teacher passes, and negative for the others. Of equally good shares, the nearest to the threshold's own wins.
    fn at_threshold(&self, bin: usize, part: &Part, knots: &[f64], gains: &Spectrum) -> f64 {
        let own = knots.partition_point(|&knot| knot < part.threshold) as f64 / (knots.len() - 1) as f64;
        let merit = |share: &f64| (gains.weight_from(*share), -(share - own).abs());
        let best = self
            .between(Some(bin))
            .chain([own])
            .max_by(|a, b| merit(a).partial_cmp(&merit(b)).expect("weights are finite"));
        best.unwrap_or(own)
    }
}
