//! The public rule that gives a miss its decision. It uses integers alone.
//!
//! The *cell* of a code is that code without the guard's bits. If more bits are left than the map has room for, the
//! widest axes lose their lowest bits first, and then the last values. A cell decides on the pools of all its entries
//! in which an event has voted, added up.
//!
//! A cell with no such entry takes the nearest that has one, in the same [`Role::Bin`]. Distance is the number of steps
//! along the axes, but a step in a [`Role::Exact`] value is longer than any way along the axes and the later values.
//! Among equally near cells the one with most votes wins, and then the first.

use std::cmp::Reverse;

use phaze_net::{Range, Role};

use crate::{Fingerprinter, Pool};

/// The bits of a code that address the fallback.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cells(Vec<Part>);

/// The highest few bits of one value of the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Part {
    value: usize,
    role: Role,
    range: Range,
    kept: u32,
}

impl Part {
    fn dropped(self) -> u32 {
        self.range.bits() - self.kept
    }

    /// Its bits, in the order of the numbers that they stand for.
    fn rising(self) -> impl DoubleEndedIterator<Item = usize> {
        let sign = usize::from(self.range.signed()) << (self.kept - 1);
        (0..1 << self.kept).map(move |bits| bits ^ sign)
    }
}

impl Cells {
    /// The cells of the `fingerprinter`'s codes, in at most so many `bits`.
    pub fn new(fingerprinter: &Fingerprinter, bits: u32) -> Self {
        let values = fingerprinter.code().iter().zip(fingerprinter.roles()).enumerate();
        let parts = values.map(|(value, (&range, &role))| Part { value, role, range, kept: range.bits() });
        let mut parts: Vec<Part> = parts.filter(|part| part.role != Role::Guard).collect();
        // Each value that stays keeps a bit.
        parts.sort_by_key(|part| part.role != Role::Bin);
        parts.truncate(bits as usize);
        while parts.iter().map(|part| part.kept).sum::<u32>() > bits {
            let spare =
                |part: &&mut Part| (if part.role == Role::Axis { part.kept } else { 1 }, part.role != Role::Bin);
            parts.iter_mut().filter(|part| part.kept > 0).max_by_key(spare).expect("some part has a bit").kept -= 1;
        }
        parts.retain(|part| part.kept > 0);
        Self(parts)
    }

    /// The width of a cell's number.
    pub fn bits(&self) -> u32 {
        self.0.iter().map(|part| part.kept).sum()
    }

    /// For each bit of that number, lowest first, the value of the code that it is taken from, and the bit of that.
    pub fn sources(&self) -> impl Iterator<Item = (usize, u32)> {
        self.0.iter().flat_map(|part| (part.dropped()..part.range.bits()).map(|bit| (part.value, bit)))
    }

    /// The number of the cell that `code` lies in.
    pub fn of(&self, code: &[i64]) -> usize {
        let bits = |part: &Part| (code[part.value] >> part.dropped()) as usize & ((1 << part.kept) - 1);
        self.0.iter().rev().fold(0, |cell, part| (cell << part.kept) | bits(part))
    }

    /// What each cell decides on, from the pools of the entries in which events have `voted`. A bin that has no
    /// votes leaves its cells with none.
    pub(crate) fn pools<'a>(&self, voted: impl Iterator<Item = &'a Pool>) -> Vec<Option<Pool>> {
        let mut own: Vec<Option<Pool>> = vec![None; 1 << self.bits()];
        for pool in voted {
            match &mut own[self.of(&pool.code)] {
                Some(sum) => sum.add(pool),
                empty => *empty = Some(pool.clone()),
            }
        }
        let source = |(cell, pool): (usize, &Option<Pool>)| Some((0, Reverse(pool.as_ref()?.events), cell));
        let mut nearest: Vec<Option<Source>> = own.iter().enumerate().map(source).collect();
        let (mut shift, mut exact_step) = (self.bits(), own.len() as u64);
        for part in self.0.iter().rev() {
            shift -= part.kept;
            match part.role {
                Role::Axis => spread(&mut nearest, *part, shift, 1),
                Role::Exact => {
                    spread(&mut nearest, *part, shift, exact_step);
                    exact_step <<= part.kept;
                }
                Role::Bin | Role::Guard => {}
            }
        }
        nearest.into_iter().map(|source| own[source?.2].clone()).collect()
    }
}

/// A cell that has votes: how far away it is, its votes, and its number. The least is the best.
type Source = (u64, Reverse<u128>, usize);

/// Lets each cell take the source of any other that differs from it only in `part`, which lies at `shift` in its number.
fn spread(nearest: &mut [Option<Source>], part: Part, shift: u32, step: u64) {
    for first in (0..nearest.len()).filter(|cell| (cell >> shift).is_multiple_of(1 << part.kept)) {
        let mut carried: Option<Source> = None;
        for cell in part.rising().chain(part.rising().rev()).map(|bits| first | (bits << shift)) {
            let offered = carried.map(|(distance, votes, source)| (distance + step, votes, source));
            nearest[cell] = offered.into_iter().chain(nearest[cell]).min();
            carried = nearest[cell];
        }
    }
}
