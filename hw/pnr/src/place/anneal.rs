//! Simulated annealing. Groups start anywhere, and try random moves, of which ever fewer bad ones are kept.

use std::cmp::Reverse;

use itertools::Itertools;
use rand::{Rng, SeedableRng, rngs::SmallRng, seq::IndexedRandom};

use super::{grid::Grid, groups::Group, springs::Springs};
use crate::device::{LANES, Site};

/// In each round the springs are weighed anew, and then every group has a turn.
const ROUNDS: usize = 1200;
/// The temperature of the first round and of the last.
const HEAT: (f32, f32) = (220.0, 8.0);
/// A stiff group is hotter, by this power of its stiffness, so that large and small ones settle together.
const STIFFNESS_POWER: f32 = 0.7;
/// In the first round and in the last, paths that are this many picoseconds shorter share the longest one's blame.
const MARGIN: (f32, f32) = (800.0, 110.0);
/// The moves in a turn of a block RAM or a carry chain, and in one of a smaller group.
const MOVES: (usize, usize) = (20, 2);
/// For every eight moves, this many more start from a neighbour's place. They take a group past what lies between.
const LEAPS: usize = 3;
/// A group that finds no first site in this many tries has no room.
const TRIES: usize = 10_000;
/// A move shifts at most this many groups.
const MOST_SHIFTED: usize = 16;
/// The least and the greatest distance, in tiles, over which a group draws its moves.
const REACH: (f32, f32) = (2.0, 40.0);

struct Annealer<'a> {
    groups: &'a [Group],
    grid: Grid,
    springs: Springs<'a>,
    /// The first site of each group.
    starts: Vec<Site>,
    random: SmallRng,
    /// The cost of the group whose turn it is, if that is known.
    cost: Option<f32>,
    /// The move that is being tried: each group in it, and its step.
    shifted: Vec<(usize, Site)>,
}

/// The value that lies the share `progress` of the way from `first` to `last`, on a logarithmic scale.
fn between((first, last): (f32, f32), progress: f32) -> f32 {
    first * libm::powf(last / first, progress)
}

/// The first site of each group when the longest path was least, or nothing if the area has too little room.
pub fn anneal<'a>(groups: &'a [Group], grid: Grid, springs: Springs<'a>, seed: u64) -> Option<Vec<Site>> {
    let mut annealer = Annealer {
        groups,
        grid,
        springs,
        starts: vec![Site::default(); groups.len()],
        random: SmallRng::seed_from_u64(seed),
        cost: None,
        shifted: Vec::new(),
    };
    annealer.scatter()?;
    let (mut reaches, mut best) = (vec![REACH.1; groups.len()], (Vec::new(), f32::INFINITY));
    for round in 0..ROUNDS {
        let progress = round as f32 / ROUNDS as f32;
        let longest = annealer.springs.weigh(&annealer.starts, between(MARGIN, progress));
        if longest < best.1 {
            best = (annealer.starts.clone(), longest);
        }
        let heat = between(HEAT, progress);
        reaches.iter_mut().enumerate().for_each(|(group, reach)| annealer.take_turn(group, reach, heat, round));
    }
    Some(best.0)
}

impl Annealer<'_> {
    /// Tries some moves of `group`. Its `reach` grows when they are kept, and shrinks when they are not.
    fn take_turn(&mut self, group: usize, reach: &mut f32, heat: f32, round: usize) {
        let temperature = heat * libm::powf(self.springs.stiffness(group), STIFFNESS_POWER);
        let moves = if self.groups[group].alignment == LANES { MOVES.0 } else { MOVES.1 };
        self.cost = None;
        for _ in 0..(moves * LEAPS + round % 8) / 8 {
            let near = self.starts[self.springs.neighbour(group, self.random.random())];
            self.attempt(group, near, (*reach as i32).max(3), temperature);
        }
        for _ in 0..moves {
            let kept = self.attempt(group, self.starts[group], *reach as i32, temperature);
            *reach = (*reach * if kept { 1.2 } else { 0.97 }).clamp(REACH.0, REACH.1);
        }
    }

    /// Puts each group anywhere that it fits, the largest first.
    fn scatter(&mut self) -> Option<()> {
        for (index, group) in self.groups.iter().enumerate().sorted_by_key(|(_, group)| Reverse(group.members.len())) {
            let tiles = if group.is_ram() { &self.grid.rams } else { &self.grid.logic };
            let draw =
                |_| Some(tiles.choose(&mut self.random)?.along(self.random.random_range(0..LANES) & -group.alignment));
            let fits = |&start: &Site| self.grid.offers(group, start) && self.grid.admits(group, start);
            self.starts[index] = (0..TRIES).filter_map(draw).find(fits)?;
            self.grid.enter(index, group, self.starts[index]);
        }
        Some(())
    }

    /// Tries one move of `group` to within `reach` tiles of `near`, and says whether it was kept.
    fn attempt(&mut self, group: usize, near: Site, reach: i32, temperature: f32) -> bool {
        let step = self.draw(group, near, reach) - self.starts[group];
        if step == Site::default() || !self.grid.offers(&self.groups[group], self.starts[group] + step) {
            return false;
        }
        let tolerated = -temperature * libm::logf(self.random.random());
        // Most moves fail on the group's own account, before the others in it need be weighed.
        let before = *self.cost.get_or_insert_with(|| self.springs.cost(group, &self.starts));
        self.starts[group] = self.starts[group] + step;
        let mut change = self.springs.cost(group, &self.starts) - before;
        self.starts[group] = self.starts[group] - step;
        if change > tolerated || !self.make_way(group, step) {
            return false;
        }
        for (index, &(group, step)) in self.shifted.iter().enumerate() {
            let cost = |starts: &[Site]| if index == 0 { 0.0 } else { self.springs.cost(group, starts) };
            change -= cost(&self.starts);
            self.starts[group] = self.starts[group] + step;
            change += cost(&self.starts);
        }
        let kept = change <= tolerated && self.settle();
        self.cost.take_if(|_| kept);
        if !kept {
            self.shifted.iter().for_each(|&(group, step)| self.starts[group] = self.starts[group] - step);
        }
        kept
    }

    /// A new start for `group`, which may be taken or lie outside the area.
    fn draw(&mut self, group: usize, near: Site, reach: i32) -> Site {
        let (start, group) = (self.starts[group], &self.groups[group]);
        let reach = if group.is_ram() { 2 * reach } else { reach };
        let lanes = self.random.random_range(-reach * LANES..(reach + 1) * LANES);
        let row = near.row + self.random.random_range(-reach..=reach);
        let aim = Site { lane: (near.column() * LANES + lanes) & -group.alignment, row };
        let others = self.grid.rams.iter().filter(|&&site| site != start);
        if group.is_ram() { others.min_by_key(|site| site.distance(aim)).copied().unwrap_or(start) } else { aim }
    }

    /// Lists `group` with `step`, whatever is in its way with the opposite step, whatever is in theirs, and so on.
    fn make_way(&mut self, group: usize, step: Site) -> bool {
        self.shifted.clear();
        self.shifted.push((group, step));
        for next in 0..MOST_SHIFTED {
            let Some(&(group, step)) = self.shifted.get(next) else { return true };
            let (target, group) = (self.starts[group] + step, &self.groups[group]);
            if !self.grid.offers(group, target) {
                return false;
            }
            for holder in self.grid.holders(group, target) {
                // A large group would be dear to weigh, and has moves of its own.
                if self.groups[holder].alignment > self.groups[self.shifted[0].0].alignment {
                    return false;
                }
                if self.shifted.iter().all(|&(listed, _)| listed != holder) {
                    self.shifted.push((holder, -step));
                }
            }
        }
        false
    }

    /// Moves the shifted groups on the grid to their new starts, unless that breaks a rule.
    fn settle(&mut self) -> bool {
        let Self { groups, grid, starts, shifted, .. } = self;
        shifted.iter().for_each(|&(group, step)| grid.leave(&groups[group], starts[group] - step));
        for (done, &(group, _)) in shifted.iter().enumerate() {
            if !grid.admits(&groups[group], starts[group]) {
                shifted[..done].iter().for_each(|&(group, _)| grid.leave(&groups[group], starts[group]));
                shifted.iter().for_each(|&(group, step)| grid.enter(group, &groups[group], starts[group] - step));
                return false;
            }
            grid.enter(group, &groups[group], starts[group]);
        }
        true
    }
}
