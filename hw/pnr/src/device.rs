//! Where the sites of the ECP5 85F are.

use std::ops::{Add, Neg, Sub};

/// The tiles in a row.
pub const COLUMNS: i32 = 127;
/// The tiles in a column.
pub const ROWS: i32 = 96;
/// A logic tile has this many look-up tables, each with a flip-flop. Two of them make a slice.
pub const LANES: i32 = 8;
/// The two rows of block RAM that lie closest together have this between them.
pub const CENTRE: Site = Site { lane: 63 * LANES, row: 76 };
/// The picoseconds for each column and row on the longest wires.
pub const PACE: (i32, i32) = (32, 39);
const RAM_ROWS: [i32; 4] = [22, 46, 70, 82];
const MULTIPLIER_ROWS: [i32; 3] = [10, 34, 58];
/// The first column of each run of four block RAMs.
const RAM_RUNS: [i32; 13] = [4, 13, 22, 31, 40, 49, 58, 69, 78, 87, 96, 105, 114];

/// What a site holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Lut,
    FlipFlop,
    Ram,
}

/// A place on the chip, or the step between two. Lanes are counted along the whole row, as a carry chain runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Site {
    pub lane: i32,
    pub row: i32,
}

impl Site {
    /// The first lane of each tile.
    pub fn tiles() -> impl Iterator<Item = Self> {
        (0..ROWS).flat_map(|row| (0..COLUMNS).map(move |column| Self { lane: column * LANES, row }))
    }

    pub fn column(self) -> i32 {
        self.lane.div_euclid(LANES)
    }

    /// The site `lanes` further along the row.
    pub fn along(self, lanes: i32) -> Self {
        Self { lane: self.lane + lanes, ..self }
    }

    /// The distance in tiles.
    pub fn distance(self, other: Self) -> i32 {
        (self.column() - other.column()).abs() + (self.row - other.row).abs()
    }

    /// Whether this tile has sites of that kind.
    pub fn has(self, kind: Kind) -> bool {
        match kind {
            Kind::Ram => RAM_ROWS.contains(&self.row) && self.ram_in_run().is_some(),
            Kind::Lut | Kind::FlipFlop => {
                let inside = (2..COLUMNS - 2).contains(&self.column()) && (2..ROWS - 2).contains(&self.row);
                inside && !RAM_ROWS.contains(&self.row) && !MULTIPLIER_ROWS.contains(&self.row)
            }
        }
    }

    fn ram_in_run(self) -> Option<i32> {
        (0..4).find(|index| RAM_RUNS.contains(&(self.column() - 2 * index)))
    }

    /// The letter of its slice.
    pub fn slice(self) -> char {
        char::from(b'A' + (self.lane % LANES / 2) as u8)
    }

    /// What nextpnr calls the site of that kind.
    pub fn name(self, kind: Kind) -> String {
        let (slice, half) = (self.slice(), self.lane % 2);
        let within = match kind {
            Kind::Lut => format!("SLICE{slice}.K{half}"),
            Kind::FlipFlop => format!("SLICE{slice}.FF{half}"),
            Kind::Ram => format!("EBR{}", self.ram_in_run().expect("block RAMs are placed on their own sites")),
        };
        format!("X{}/Y{}/{within}", self.column(), self.row)
    }
}

impl Add for Site {
    type Output = Self;

    fn add(self, step: Self) -> Self {
        Self { lane: self.lane + step.lane, row: self.row + step.row }
    }
}

impl Neg for Site {
    type Output = Self;

    fn neg(self) -> Self {
        Self { lane: -self.lane, row: -self.row }
    }
}

impl Sub for Site {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}
