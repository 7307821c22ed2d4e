//! A rent on crowded tiles, which drives away the groups that have least need to be there.
//!
//! Each net is taken to spread its wires evenly over the box around its cells, as in RUDY (Spindler and Johannes, 2007).

use itertools::Itertools;

use super::groups::Home;
use crate::{
    device::{COLUMNS, ROWS, Site},
    timing::Connection,
};

/// The wires that may cross a tile each way without any rent. It has about 80.
const ROOM: f32 = 45.0;
/// The rent for each pin on a tile with twice as many.
const RATE: f32 = 10.0;
/// The share of the way to its due that a rent goes in one review.
const MEMORY: f32 = 0.03;

/// The rent of each tile.
pub struct Rents {
    /// The cells of each net.
    nets: Vec<Vec<Home>>,
    /// For each pin, and each tile.
    rents: Vec<f32>,
}

/// The place of a tile in a list that has one more row and column than the chip.
fn place(column: i32, row: i32) -> usize {
    (row * (COLUMNS + 1) + column) as usize
}

impl Rents {
    /// No rent yet, for the nets of `connections`.
    pub fn new<'a>(connections: impl Iterator<Item = &'a Connection<'a>>, homes: &[Home]) -> Self {
        let nets = connections.into_group_map_by(|connection| connection.net).into_iter().sorted_by_key(|net| net.0);
        let cells =
            |net: Vec<&Connection>| net.iter().map(|one| homes[one.to.0]).chain([homes[net[0].from.0]]).collect();
        Self { nets: nets.map(|(_, net)| cells(net)).collect(), rents: vec![0.0; place(0, ROWS + 1)] }
    }

    /// Raises the rent where more wires would cross a tile than it has room for, and lowers it elsewhere.
    pub fn review(&mut self, starts: &[Site]) {
        // A box is noted at its corners, and summing then fills it.
        let mut wires = vec![[0.0f32; 2]; self.rents.len()];
        for net in &self.nets {
            let span = |along: fn(Site) -> i32| {
                let (low, high) =
                    net.iter().map(|home| along(home.site(starts))).minmax().into_option().unwrap_or_default();
                (low, high + 1)
            };
            let ((left, right), (top, bottom)) = (span(Site::column), span(|site| site.row));
            let branching = (0.5 * (net.len() as f32).sqrt()).max(1.0);
            let shares = [bottom - top, right - left].map(|tiles| branching / tiles as f32);
            for (column, row, sign) in
                [(left, top, 1.0), (right, top, -1.0), (left, bottom, -1.0), (right, bottom, 1.0)]
            {
                wires[place(column, row)].iter_mut().zip(shares).for_each(|(wires, share)| *wires += sign * share);
            }
        }
        for step in [place(1, 0), place(0, 1)] {
            for index in step..wires.len() {
                wires[index] = [0, 1].map(|way| wires[index][way] + wires[index - step][way]);
            }
        }
        for (rent, [across, down]) in self.rents.iter_mut().zip(wires) {
            *rent += MEMORY * (RATE * (across.max(down) / ROOM - 1.0).max(0.0) - *rent);
        }
    }

    /// The rent for one pin on `site`.
    pub fn at(&self, site: Site) -> f32 {
        self.rents[place(site.column(), site.row)]
    }
}
