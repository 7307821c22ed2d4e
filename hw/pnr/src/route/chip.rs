//! The chip's wires and switches, from nextpnr's database, `chipdb-85k.bin`.
//!
//! The file is a tree of little-endian records. A list is the distance to its first record and their number. Tiles
//! that look alike share one description, in which every place is relative to the tile.

use std::collections::HashMap;

use itertools::Itertools;

use crate::{
    Error, Grade,
    device::{COLUMNS, ROWS},
};

/// A wire's name within its tile.
pub type Name = u16;

/// A tile, or the step between two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tile(pub i16, pub i16);

/// One wire of the chip.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Wire {
    pub tile: Tile,
    index: u16,
}

/// A switch from one wire to another.
#[derive(Clone, Copy, Debug)]
pub struct Switch {
    pub from: Wire,
    pub to: Wire,
    tile: Tile,
    /// Its picoseconds, and those that each closed switch on `from` adds.
    pub delay: [u16; 2],
}

/// What tiles of one kind hold.
struct Layout {
    names: Vec<Name>,
    /// For each wire, the switches into it and those out of it: their tiles, and their indices there.
    ends: Vec<[Vec<(Tile, usize)>; 2]>,
    switches: Vec<Switch>,
}

/// The chip's wires and switches.
pub struct Chip {
    pub(crate) grade: Grade,
    layouts: Vec<Layout>,
    /// For each tile, its layout, and how many wires the tiles before it have.
    tiles: Vec<(usize, usize)>,
    names: Vec<String>,
    numbers: HashMap<String, Name>,
}

/// The file, from one record on.
#[derive(Clone, Copy)]
struct Record<'a>(&'a [u8], usize);

impl<'a> Record<'a> {
    fn short(self, offset: usize) -> Option<i16> {
        Some(i16::from_le_bytes(*self.0.get(self.1 + offset..)?.first_chunk()?))
    }

    fn int(self, offset: usize) -> Option<i32> {
        Some(i32::from_le_bytes(*self.0.get(self.1 + offset..)?.first_chunk()?))
    }

    fn tile(self, offset: usize) -> Option<Tile> {
        Some(Tile(self.short(offset)?, self.short(offset + 2)?))
    }

    fn follow(self, offset: usize) -> Option<Self> {
        Some(Self(self.0, (self.1 + offset).checked_add_signed(self.int(offset)? as isize)?))
    }

    /// What `read` makes of each record, of `size` bytes, in the list at `offset`.
    fn list<T>(self, offset: usize, size: usize, mut read: impl FnMut(Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.int(offset + 4)?)
            .map(|index| read(Self(self.0, self.follow(offset)?.1 + size * index as usize)))
            .collect()
    }

    fn text(self, offset: usize) -> Option<&'a str> {
        std::ffi::CStr::from_bytes_until_nul(self.0.get(self.follow(offset)?.1..)?).ok()?.to_str().ok()
    }
}

impl Tile {
    fn plus(self, step: Self) -> Self {
        Self(self.0 + step.0, self.1 + step.1)
    }

    /// The step from `origin` to this tile.
    pub fn from(self, origin: Self) -> Self {
        Self(self.0 - origin.0, self.1 - origin.1)
    }

    fn index(self) -> usize {
        self.1 as usize * COLUMNS as usize + self.0 as usize
    }
}

impl Chip {
    /// Reads the database, with the delays of one speed grade.
    pub fn read(database: &[u8], grade: Grade) -> Result<Self, Error> {
        Self::parse(database, grade).ok_or(Error::Database)
    }

    fn parse(database: &[u8], grade: Grade) -> Option<Self> {
        let chip =
            Record(database, 0).follow(0).filter(|chip| (chip.int(0), chip.int(4)) == (Some(COLUMNS), Some(ROWS)))?;
        let classes = |grade: Record| grade.list(8, 16, |class| Some([class.int(4)? as u16, class.int(12)? as u16]));
        let delays = chip.list(72, 16, classes)?.into_iter().nth(grade.index())?;
        let (mut names, mut numbers) = (Vec::new(), HashMap::new());
        let mut number = |name: &str| {
            *numbers.entry(name.to_owned()).or_insert_with(|| {
                names.push(name.to_owned());
                (names.len() - 1) as Name
            })
        };
        let end = |end: Record| Some((end.tile(0)?, end.int(4)? as usize));
        let switch = |switch: Record| {
            let wire = |tile, index| Some(Wire { tile: switch.tile(tile)?, index: switch.short(index)? as u16 });
            let delay = *delays.get(switch.short(12)? as usize)?;
            Some(Switch { from: wire(0, 8)?, to: wire(4, 10)?, tile: Tile(0, 0), delay })
        };
        let layouts = chip.list(16, 24, |layout| {
            Some(Layout {
                names: layout.list(8, 32, |wire| wire.text(0).map(&mut number))?,
                ends: layout.list(8, 32, |wire| Some([wire.list(8, 8, end)?, wire.list(16, 8, end)?]))?,
                switches: layout.list(16, 20, switch)?,
            })
        })?;
        let mut wires = 0;
        let tiles = chip.list(24, 4, |tile| {
            let (layout, before) = (tile.int(0)? as usize, wires);
            wires += layouts.get(layout)?.names.len();
            Some((layout, before))
        })?;
        (tiles.len() == (COLUMNS * ROWS) as usize).then_some(Self { grade, layouts, tiles, names, numbers })
    }

    fn layout(&self, tile: Tile) -> &Layout {
        &self.layouts[self.tiles[tile.index()].0]
    }

    /// How many wires there are.
    pub(crate) fn wires(&self) -> usize {
        self.tiles.iter().map(|&(layout, _)| self.layouts[layout].names.len()).sum()
    }

    /// How many names they have.
    pub(crate) fn names(&self) -> usize {
        self.names.len()
    }

    /// The place of `wire` among all.
    pub(crate) fn number(&self, wire: Wire) -> usize {
        self.tiles[wire.tile.index()].1 + usize::from(wire.index)
    }

    pub(crate) fn name(&self, wire: Wire) -> Name {
        self.layout(wire.tile).names[usize::from(wire.index)]
    }

    pub(crate) fn text(&self, wire: Wire) -> &str {
        &self.names[usize::from(self.name(wire))]
    }

    pub(crate) fn find(&self, tile: Tile, text: &str) -> Option<Wire> {
        let name = self.numbers.get(text)?;
        Some(Wire { tile, index: self.layout(tile).names.iter().position(|other| other == name)? as u16 })
    }

    fn switches(&self, wire: Wire, side: usize) -> impl ExactSizeIterator<Item = Switch> {
        self.layout(wire.tile).ends[usize::from(wire.index)][side].iter().map(move |&(step, index)| {
            let tile = wire.tile.plus(step);
            let Switch { from, to, delay, .. } = self.layout(tile).switches[index];
            let [from, to] = [from, to].map(|wire| Wire { tile: tile.plus(wire.tile), ..wire });
            Switch { from, to, tile, delay }
        })
    }

    pub(crate) fn switches_into(&self, wire: Wire) -> impl ExactSizeIterator<Item = Switch> {
        self.switches(wire, 0)
    }

    pub(crate) fn switches_from(&self, wire: Wire) -> impl ExactSizeIterator<Item = Switch> {
        self.switches(wire, 1)
    }

    /// A net's `ROUTING` attribute: each wire, the switch that drives it, and 1, which lets nextpnr move it.
    pub(crate) fn routing(&self, source: Wire, switches: impl Iterator<Item = Switch>) -> String {
        let named = |wire: Wire| format!("X{}/Y{}/{}", wire.tile.0, wire.tile.1, self.text(wire));
        let entry = |Switch { from, to, tile, .. }| {
            let [first, second] = [from, to].map(|wire| {
                let Tile(columns, rows) = wire.tile.from(tile);
                format!("{columns}_{rows}_{}", self.text(wire))
            });
            format!("{};X{}/Y{}/{first}->{second};1", named(to), tile.0, tile.1)
        };
        [format!("{};;1", named(source))].into_iter().chain(switches.map(entry)).join(";")
    }
}

#[cfg(test)]
impl Chip {
    /// One in which every tile has these switches, each from a wire to another in so many picoseconds, and none leaves it.
    pub(super) fn sketch(listed: &[(&str, &str, u16)]) -> Self {
        let names = listed.iter().flat_map(|&(from, to, _)| [from, to]).unique().map(String::from).collect_vec();
        let (numbers, here): (HashMap<String, Name>, _) = (names.iter().cloned().zip(0..).collect(), Tile(0, 0));
        let wire = |name: &str| Wire { tile: here, index: numbers[name] };
        let switch = |&(from, to, delay): &(&str, &str, u16)| Switch {
            from: wire(from),
            to: wire(to),
            tile: here,
            delay: [delay, 0],
        };
        let switches = listed.iter().map(switch).collect_vec();
        let ends = |name: &String| {
            let sides = [|own: &Switch| own.to, |own: &Switch| own.from];
            sides
                .map(|end| switches.iter().positions(|own| end(own) == wire(name)).map(|index| (here, index)).collect())
        };
        let layout =
            Layout { names: (0..names.len() as Name).collect(), ends: names.iter().map(ends).collect(), switches };
        let tiles = (0..(COLUMNS * ROWS) as usize).map(|tile| (0, tile * names.len())).collect();
        Self { grade: Grade::FiveG, layouts: vec![layout], tiles, names, numbers }
    }
}

#[cfg(test)]
mod tests {
    use super::{COLUMNS, Chip, ROWS};
    use crate::{Error, Grade};

    #[test]
    fn a_file_that_is_no_database_is_refused() {
        let astray = [4, COLUMNS, ROWS].into_iter().chain([i32::MAX; 20]).flat_map(i32::to_le_bytes).collect();
        for file in [vec![], vec![0; 200], vec![0xff; 200], astray] {
            assert_eq!(Chip::read(&file, Grade::FiveG).err(), Some(Error::Database));
        }
    }
}
