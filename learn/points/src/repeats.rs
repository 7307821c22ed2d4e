//! Which events of a sample are copies of others.
//!
//! A file that was resampled, or joined to itself, repeats events that no new one will equal. But some events recur in
//! any sample, such as an empty one. Each of their rows is a draw of its own, and so no copy.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use itertools::Itertools;
use phaze_net::Events;

/// An event recurs if it is more than one in so many of the sample, and has so many times the rows of the median event.
const COMMON: (usize, usize) = (100, 4);
/// All events recur if they fill at least one in so many points of the grid that their values lie on.
const FILLED: usize = 8;

/// For each event, the first one that has the same values.
pub(crate) fn firsts(events: &Events) -> Vec<u32> {
    // With half a hash above each position, one sort of plain integers brings equal events together.
    let hasher = BuildHasherDefault::<DefaultHasher>::new();
    let mut keys =
        events.rows().zip(0..).map(|(row, event): (_, u64)| hasher.hash_one(row) << 32 | event).collect_vec();
    keys.sort_unstable();
    let (mut firsts, row) = (vec![0; events.len()], |key: &u64| events.row(*key as u32 as usize));
    for alike in keys.chunk_by_mut(|a, b| a >> 32 == b >> 32) {
        alike.sort_by_key(row);
        for equal in alike.chunk_by(|a, b| row(a) == row(b)) {
            equal.iter().for_each(|&key| firsts[key as u32 as usize] = equal[0] as u32);
        }
    }
    firsts
}

/// For each event, the one that it is a copy of, or else itself. Only the first `known` events say which ones recur.
pub(crate) fn originals(events: &Events, firsts: &[u32], known: usize) -> Vec<u32> {
    let mut rows = vec![0u32; events.len()];
    firsts[..known].iter().for_each(|&first| rows[first as usize] += 1);
    let mut counts = rows.iter().copied().filter(|&count| count > 0).collect_vec();
    let different = counts.len();
    if different == known {
        return firsts.to_vec();
    }
    let median = *counts.select_nth_unstable((different - 1) / 2).1 as usize;
    let is_filled = fills_grid(events, known, different);
    let recurs = |first: u32| is_filled || rows[first as usize] as usize > (known / COMMON.0).max(COMMON.1 * median);
    firsts.iter().zip(0..).map(|(&first, event)| if recurs(first) { event } else { first }).collect()
}

/// Whether the first `known` events, of which so many are `different`, leave few values that a new event could have.
fn fills_grid(events: &Events, known: usize, different: usize) -> bool {
    let points = |feature: usize| {
        let values = events.rows().take(known).map(move |row| i64::from(row[feature]));
        let (low, high) = values.clone().minmax().into_option().expect("there are events");
        let step = values.fold(0, |step, value| common_divisor(value - low, step));
        ((high - low) / step.max(1) + 1) as usize
    };
    let within = |grid: usize, feature| grid.checked_mul(points(feature)).filter(|&grid| grid <= FILLED * different);
    (0..events.width()).try_fold(1, within).is_some()
}

fn common_divisor(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { common_divisor(b, a % b) }
}
