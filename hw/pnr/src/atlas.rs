//! The delay of the fastest wires from any output to any input, for the placer.
//!
//! Distance alone is a poor guide. Each lane reaches only some of a tile's wires, so two neighbours can be further
//! apart in time than two cells with five tiles between them.

use itertools::iproduct;

use crate::device::{LANES, PACE, Site};

/// Delays are listed for this many tiles each way.
pub const REACH: i32 = 9;
const SIDE: usize = 2 * REACH as usize + 1;
/// Each kind of pin has an entry for each lane, and then one for their mean.
const SLOTS: usize = LANES as usize + 1;

/// A kind of output.
#[derive(Clone, Copy, Debug)]
pub enum Exit {
    Lut,
    /// One of a chain, whose neighbours all want the same way.
    Carry,
    FlipFlop,
}

/// A kind of input.
#[derive(Clone, Copy, Debug)]
pub enum Entry {
    /// Pin A or B of a carry cell.
    SlowCarry,
    /// Pin C or D of one.
    FastCarry,
    /// Whichever pin of a plain look-up table is fastest.
    Lut,
    /// The pin of a flip-flop or a wide multiplexer.
    M,
}

/// Every exit.
pub const EXITS: [Exit; 3] = [Exit::Lut, Exit::Carry, Exit::FlipFlop];
/// Every entry.
pub const ENTRIES: [Entry; 4] = [Entry::SlowCarry, Entry::FastCarry, Entry::Lut, Entry::M];

/// One end of a connection.
#[derive(Clone, Copy)]
pub struct End {
    first: u8,
    lanes: u8,
}

impl End {
    /// A pin of an [`Exit`] or an [`Entry`], given by its number. Unless it is `exact`, its lane is unknown.
    pub fn new(kind: usize, exact: bool) -> Self {
        let (skipped, lanes) = if exact { (0, LANES - 1) } else { (LANES, 0) };
        Self { first: (kind * SLOTS) as u8 + skipped as u8, lanes: lanes as u8 }
    }

    fn slot(self, site: Site) -> usize {
        usize::from(self.first + (site.lane as u8 & self.lanes))
    }
}

/// The picoseconds from each exit to each entry, for each step between their tiles.
pub struct Atlas(Vec<[[u16; SIDE]; SIDE]>);

impl Atlas {
    /// Lists what `delay` says of an exit and an entry, each with its lane, and the columns and rows between them.
    pub fn new(mut delay: impl FnMut((Exit, i32), (Entry, i32), (i32, i32)) -> u16) -> Self {
        let mut sums = vec![[[0u32; SIDE]; SIDE]; EXITS.len() * SLOTS * ENTRIES.len() * SLOTS];
        for (exit, from, entry, to) in iproduct!(EXITS, 0..LANES, ENTRIES, 0..LANES) {
            for (column, row) in iproduct!(0..SIDE, 0..SIDE) {
                let delay = delay((exit, from), (entry, to), (column as i32 - REACH, row as i32 - REACH));
                for (exact_exit, exact_entry) in iproduct!([true, false], [true, false]) {
                    let ends = (End::new(exit as usize, exact_exit), End::new(entry as usize, exact_entry));
                    let weight = [exact_exit, exact_entry].map(|exact| if exact { LANES as u32 } else { 1 });
                    let page = page(ends, Site { lane: from, row: 0 }, Site { lane: to, row: 0 });
                    sums[page][row][column] += weight[0] * weight[1] * u32::from(delay);
                }
            }
        }
        Self(sums.into_iter().map(|page| page.map(|row| row.map(|sum| (sum / LANES.pow(2) as u32) as u16))).collect())
    }

    /// The picoseconds between the `ends` of a connection, on the sites `from` and `to`.
    pub fn delay(&self, ends: (End, End), from: Site, to: Site) -> f32 {
        let (columns, rows) = (to.column() - from.column(), to.row - from.row);
        let [column, row] = [columns, rows].map(|tiles| tiles.clamp(-REACH, REACH));
        let near = self.0[page(ends, from, to)][(row + REACH) as usize][(column + REACH) as usize];
        (i32::from(near) + PACE.0 * (columns - column).abs() + PACE.1 * (rows - row).abs()) as f32
    }
}

fn page((exit, entry): (End, End), from: Site, to: Site) -> usize {
    exit.slot(from) * ENTRIES.len() * SLOTS + entry.slot(to)
}
