//! Which group holds which site, and the rules for sharing a tile.

use itertools::Itertools;

use super::groups::{Group, Member};
use crate::{
    Error,
    device::{CENTRE, COLUMNS, Kind, LANES, ROWS, Site},
    netlist::Cell,
};

/// The area has this many times the sites that the logic needs, so that groups can pass each other.
const LOGIC_ROOM: f32 = 4.0;
const RAM_ROOM: f32 = 1.15;
/// A design that cannot have that much takes the whole chip, if that has this many times its logic.
const LEAST_LOGIC_ROOM: f32 = 2.5;
const KINDS: [Kind; 3] = [Kind::Lut, Kind::FlipFlop, Kind::Ram];

/// A [`Member`] on its site.
#[derive(Clone, Copy)]
struct Tenant {
    group: u32,
    takes_m: bool,
    tile_controls: u16,
    slice_controls: u16,
}

/// The part of the chip that a design may use.
pub struct Grid {
    /// For each tile, whether it offers each kind.
    offers: Vec<[bool; 3]>,
    /// For each lane, its look-up table or block RAM, and its flip-flop.
    tenants: Vec<[Option<Tenant>; 2]>,
    /// The tiles that offer logic.
    pub logic: Vec<Site>,
    /// Those that offer a block RAM.
    pub rams: Vec<Site>,
}

fn index(site: Site) -> usize {
    (site.row * COLUMNS * LANES + site.lane) as usize
}

fn layer(member: &Member) -> usize {
    usize::from(member.kind == Kind::FlipFlop)
}

/// How far from the centre an area must reach to have room for `cells`.
pub fn radius(cells: &[(&Cell, Kind)]) -> Result<i32, Error> {
    let nearest = Site::tiles().sorted_by_key(|tile| tile.distance(CENTRE)).collect_vec();
    KINDS.into_iter().try_fold(0, |radius, kind| {
        let count = cells.iter().filter(|cell| cell.1 == kind).count() as f32;
        let [least, wanted] = if kind == Kind::Ram {
            [1.0, RAM_ROOM]
        } else {
            [LEAST_LOGIC_ROOM, LOGIC_ROOM].map(|room| room / LANES as f32)
        };
        let tiles = nearest.iter().filter(|tile| tile.has(kind)).collect_vec();
        let last = tiles[((count * wanted) as usize).min(tiles.len() - 1)];
        if count * least <= tiles.len() as f32 { Ok(last.distance(CENTRE).max(radius)) } else { Err(Error::TooLarge) }
    })
}

impl Grid {
    /// The empty area within `radius` of the centre.
    pub fn new(radius: i32) -> Self {
        let offers = |tile: Site, kind| tile.distance(CENTRE) <= radius && tile.has(kind);
        let all = |kind| Site::tiles().filter(|&tile| offers(tile, kind)).collect();
        Self {
            offers: Site::tiles().map(|tile| KINDS.map(|kind| offers(tile, kind))).collect(),
            tenants: vec![[None; 2]; (ROWS * COLUMNS * LANES) as usize],
            logic: all(Kind::Lut),
            rams: all(Kind::Ram),
        }
    }

    /// Whether the area has sites for `group` from `start` on, free or not.
    pub fn offers(&self, group: &Group, start: Site) -> bool {
        let offered = |member: &Member| {
            let site = start.along(member.offset);
            let on_chip = (0..ROWS).contains(&site.row) && (0..COLUMNS * LANES).contains(&site.lane);
            on_chip && self.offers[index(site) / LANES as usize][member.kind as usize]
        };
        start.lane & (group.alignment - 1) == 0 && group.members.iter().all(offered)
    }

    /// The groups on the sites that `group` would take from `start` on.
    pub fn holders(&self, group: &Group, start: Site) -> impl Iterator<Item = usize> {
        let holder = move |member: &Member| self.tenants[index(start.along(member.offset))][layer(member)];
        group.members.iter().filter_map(holder).map(|tenant| tenant.group as usize)
    }

    /// Whether `group` may take the offered sites from `start` on, beside what is there now.
    pub fn admits(&self, group: &Group, start: Site) -> bool {
        group.members.iter().all(|member| {
            let (lane, own) = (index(start.along(member.offset)), layer(member));
            let flip_flops =
                |lanes: usize| self.tenants[lane - lane % lanes..][..lanes].iter().filter_map(|pair| pair[1]);
            let controlled = || {
                flip_flops(LANES as usize).all(|other| other.tile_controls == member.tile_controls as u16)
                    && flip_flops(2).all(|other| other.slice_controls == member.slice_controls as u16)
            };
            let m_is_taken = self.tenants[lane][1 - own].is_some_and(|other| other.takes_m);
            self.tenants[lane][own].is_none()
                && !(member.takes_m && m_is_taken)
                && (member.kind != Kind::FlipFlop || controlled())
        })
    }

    /// Gives `group`, whose index is `number`, the sites from `start` on.
    pub fn enter(&mut self, number: usize, group: &Group, start: Site) {
        for member in &group.members {
            self.tenants[index(start.along(member.offset))][layer(member)] = Some(Tenant {
                group: number as u32,
                takes_m: member.takes_m,
                tile_controls: member.tile_controls as u16,
                slice_controls: member.slice_controls as u16,
            });
        }
    }

    /// Frees the sites of `group` from `start` on.
    pub fn leave(&mut self, group: &Group, start: Site) {
        for member in &group.members {
            self.tenants[index(start.along(member.offset))][layer(member)] = None;
        }
    }
}
