//! Cells that dedicated wires join, and that can only move together.

use std::collections::HashMap;

use itertools::Itertools;

use crate::{
    device::{Kind, LANES, Site},
    netlist::Cell,
    timing::Connection,
};

/// One cell of a group.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    /// Its index among the cells.
    cell: usize,
    pub kind: Kind,
    /// The lanes from the group's first to its own.
    pub offset: i32,
    /// Whether it takes its lane's `M` pin, which a flip-flop and a wide multiplexer cannot share.
    pub takes_m: bool,
    /// The flip-flops of a tile share a clock and a reset, and have equal numbers here.
    pub tile_controls: usize,
    /// Those of a slice also share an enable.
    pub slice_controls: usize,
}

/// A carry chain, a wide multiplexer, or a single cell; each with the flip-flops that it feeds directly.
#[derive(Debug)]
pub struct Group {
    pub members: Vec<Member>,
    /// Its first lane is a multiple of this.
    pub alignment: i32,
}

impl Group {
    pub fn is_ram(&self) -> bool {
        self.members[0].kind == Kind::Ram
    }
}

/// Where a cell is among the groups.
#[derive(Clone, Copy, Default)]
pub struct Home {
    pub group: u32,
    offset: i32,
}

impl Home {
    /// The cell's site, if the groups begin at `starts`.
    pub fn site(self, starts: &[Site]) -> Site {
        starts[self.group as usize].along(self.offset)
    }
}

/// The home of each cell.
pub fn homes(groups: &[Group]) -> Vec<Home> {
    let mut homes = vec![Home::default(); groups.iter().map(|group| group.members.len()).sum()];
    for (Group { members, .. }, group) in groups.iter().zip(0..) {
        members.iter().for_each(|&Member { cell, offset, .. }| homes[cell] = Home { group, offset });
    }
    homes
}

/// If a connection's cells must lie beside each other, the lanes from the one that it reaches to its driver.
fn dedicated(cells: &[(&Cell, Kind)], connection: &Connection) -> Option<i32> {
    // A multiplexer of two slices lies between theirs, and so does one of four.
    let reach = || if cells[connection.from.0].0.net("F1").is_some() { 1 } else { 2 };
    match connection.to.1 {
        "DI" => Some(0),
        "FCI" => Some(-1),
        "F1" => Some(1),
        "FXA" => Some(reach()),
        "FXB" => Some(-reach()),
        _ => None,
    }
}

/// Divides the cells into groups.
pub fn find(cells: &[(&Cell, Kind)], connections: &[Connection]) -> Vec<Group> {
    let mut ties = vec![Vec::new(); cells.len()];
    for connection @ &Connection { from: (driver, _), to: (reader, _), .. } in connections {
        if let Some(lanes) = dedicated(cells, connection) {
            ties[reader].push((driver, lanes));
            ties[driver].push((reader, -lanes));
        }
    }
    let mut numbers = HashMap::new();
    let mut number = |cell: &Cell, ports: [&str; 2], parameters: [&str; 3]| {
        let next = numbers.len();
        let key = (ports.map(|port| cell.net(port)), parameters.map(|name| cell.parameter(name).to_owned()));
        *numbers.entry(key).or_insert(next)
    };
    let (mut taken, mut groups) = (vec![false; cells.len()], Vec::new());
    for first in 0..cells.len() {
        let (mut members, mut waiting) = (Vec::new(), vec![(first, 0)]);
        while let Some((index, offset)) = waiting.pop() {
            if !std::mem::replace(&mut taken[index], true) {
                let (cell, kind) = cells[index];
                members.push(Member {
                    cell: index,
                    kind,
                    offset,
                    takes_m: cell.net("M").is_some(),
                    tile_controls: number(cell, ["CLK", "LSR"], ["CLKMUX", "LSRMUX", "SRMODE"]),
                    slice_controls: number(cell, ["CLK", "CE"], ["CLKMUX", "CEMUX", "GSR"]),
                });
                waiting.extend(ties[index].iter().map(|&(other, lanes)| (other, offset + lanes)));
            }
        }
        if let Some((low, high)) = members.iter().map(|member| member.offset).minmax().into_option() {
            members.iter_mut().for_each(|member| member.offset -= low);
            let whole_tiles = members.iter().any(|member| member.kind == Kind::Ram || cells[member.cell].0.is_carry());
            groups.push(Group { members, alignment: if whole_tiles { LANES } else { high - low + 1 } });
        }
    }
    groups
}
