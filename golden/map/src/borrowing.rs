//! The public rule by which an entry borrows its neighbours' votes. It uses integers alone.
//!
//! Two codes are neighbours if they differ by one step in some of their [`Role::Axis`] values, and in nothing else.
//! So nothing is borrowed across the guard's levels, or from one bin into another.
//!
//! - An entry lends its votes, scaled down to [`MOST_LENT`] events if it has more.
//! - A loan is divided by [`DISCOUNT`] for each axis in which the two codes differ.
//! - An entry with no vote of its own is a hit if it is lent anything. Where the guard is raised, it must be lent as
//!   much as [`QUORUM`] events one step away would lend, so that a few false alarms do not let faults through.

use std::collections::BTreeMap;

use phaze_net::Role;

use crate::{Fingerprint, Fingerprinter, Pool, Tally};

const MOST_LENT: u64 = 8;
const DISCOUNT: u64 = 4;
const QUORUM: u128 = 3;
/// Loans are counted in parts of a vote, and rounded down to them.
const PARTS: u64 = 256;

/// The pool of every entry that is a hit. Each tally has `bits` votes, and a code of the `fingerprinter`.
pub(crate) fn pools(
    tallies: &BTreeMap<Fingerprint, Tally>,
    bits: usize,
    fingerprinter: &Fingerprinter,
) -> BTreeMap<Fingerprint, Pool> {
    let (code, roles) = (fingerprinter.code(), fingerprinter.roles());
    if !roles.contains(&Role::Axis) {
        return tallies.iter().map(|(&key, tally)| (key, tally.into())).collect();
    }
    let (mut digits, mut count) = (Vec::new(), 1);
    for length in code.iter().map(|range| range.span() as usize + 1) {
        digits.push(Digit { stride: count, length });
        count *= length;
    }
    let with = |role: Role| digits.iter().zip(roles).filter(move |&(_, &own)| own == role).map(|(digit, _)| digit);
    let mut own: Vec<Option<&Tally>> = vec![None; count];
    for tally in tallies.values() {
        let places = tally.code.iter().zip(code).zip(&digits);
        own[places.map(|((value, range), digit)| (value - range.lo) as usize * digit.stride).sum::<usize>()] =
            Some(tally);
    }
    // The weight of an own vote, for each of its parts.
    let full = u128::from(DISCOUNT).pow(with(Role::Axis).count() as u32);
    let pooled = |counted: &dyn Fn(&Tally) -> u64| -> Vec<u128> {
        let whole = |tally: &Tally| u128::from(counted(tally)) * u128::from(PARTS);
        let loan = |tally: &Tally| whole(tally) * u128::from(tally.events.min(MOST_LENT)) / u128::from(tally.events);
        let loans = own.iter().map(|tally| tally.map_or(0, loan)).collect();
        let spread = with(Role::Axis).fold(loans, |values: Vec<u128>, digit| digit.spread(&values));
        // An entry counts all its own votes, and not only those that it lends.
        spread
            .iter()
            .zip(&own)
            .map(|(sum, tally)| sum + tally.map_or(0, |tally| full * (whole(tally) - loan(tally))))
            .collect()
    };
    let events = pooled(&|tally| tally.events);
    let votes: Vec<Vec<u128>> = (0..bits).map(|bit| pooled(&|tally| tally.votes[bit])).collect();
    let quorum = QUORUM * u128::from(PARTS) * full / u128::from(DISCOUNT);
    let is_hit =
        |&index: &usize| events[index] >= if with(Role::Guard).any(|guard| guard.of(index) > 0) { quorum } else { 1 };
    let pool = |index: usize| Pool {
        code: fingerprinter.nth(index as u64).collect(),
        events: events[index],
        votes: votes.iter().map(|bit| bit[index]).collect(),
        unit: full * u128::from(PARTS),
    };
    (0..count).filter(is_hit).map(|index| (fingerprinter.of(fingerprinter.nth(index as u64)), pool(index))).collect()
}

/// One value of the code, as a digit of the code's number.
struct Digit {
    stride: usize,
    length: usize,
}

impl Digit {
    fn of(&self, index: usize) -> usize {
        index / self.stride % self.length
    }

    /// Each value times [`DISCOUNT`], plus the two beside it along this digit.
    fn spread(&self, values: &[u128]) -> Vec<u128> {
        let sum = |index: usize| {
            let below = if self.of(index) > 0 { values[index - self.stride] } else { 0 };
            let above = if self.of(index) + 1 < self.length { values[index + self.stride] } else { 0 };
            u128::from(DISCOUNT) * values[index] + below + above
        };
        (0..values.len()).map(sum).collect()
    }
}
