//! Routing by negotiation, as in PathFinder (McMurchie and Ebeling, 1995).
//!
//! At first every connection takes its fastest wires, shared or not. Then a shared wire takes a toll that rises from
//! round to round, and connections with time to spare give way first. Once no wire is shared, the slowest
//! connections may claim better ones, and the negotiation begins again.

mod chip;
mod pins;
mod search;
mod signposts;
mod survey;
mod ties;

use std::collections::HashMap;

pub use chip::Chip;
use itertools::{Itertools, izip};
pub use survey::atlas;
pub use ties::Ties;

use self::{
    chip::Switch,
    pins::{Sink, wire_at},
    search::{Haste, Search, Tree},
};
use crate::{
    Error,
    device::{Kind, Site},
    netlist::{Cell, Net},
    timing::{Connection, Timing},
};

/// The negotiation has this many rounds, and up to the second number if no agreement has come by then.
const ROUNDS: (usize, usize) = (100, 300);
/// The toll for sharing a wire after the first round, and after an agreement.
const TOLLS: (f32, f32) = (10.0, 150.0);
/// In each round it grows by this factor, but by no more than this much.
const GROWTH: (f32, f32) = (1.2, 60.0);
/// The toll of any wire, and what each dispute over it adds.
const BASE_TOLL: f32 = 5.0;
const DISPUTE_TOLL: f32 = 20.0;
/// The least urgency and the greatest.
const URGENCY: (f32, f32) = (0.1, 40.0);
/// A path that is this many picoseconds longer than another is `e` times as urgent.
const MARGIN: f32 = 250.0;
/// In each round, urgency grows by the first factor while a path misses the goal, and else fades by the second.
const TRENDS: (f32, f32) = (1.15, 0.95);
/// In one round a connection may take this share of its path's slack.
const SPEND: f32 = 0.6;
/// After an agreement, the goal lies this many picoseconds below it.
const AMBITION: f32 = 60.0;
/// Otherwise the goal goes this share of the way to the longest path.
const RESIGNATION: f32 = 0.07;

/// One connection of a net.
struct Branch {
    /// Its index among the design's connections.
    connection: usize,
    sink: Sink,
    /// From the net's source; empty until it is routed.
    path: Vec<Switch>,
}

struct Route {
    net: Net,
    tree: Tree,
    branches: Vec<Branch>,
}

/// The demand for one wire.
#[derive(Clone, Copy, Default)]
struct Demand {
    holders: u16,
    /// The rounds in which it was shared.
    disputes: u16,
}

struct Router<'a> {
    chip: &'a Chip,
    search: Search<'a>,
    demand: Vec<Demand>,
    /// For each connection, its delay and how much that matters.
    delays: Vec<f32>,
    hastes: Vec<Haste>,
}

/// Each net's `ROUTING` attribute, and the longest path in picoseconds.
pub fn route(
    chip: &Chip,
    cells: &[(&Cell, Kind)],
    sites: &[Site],
    timing: &Timing,
) -> Result<(HashMap<Net, String>, f32), Error> {
    let mut routes = unrouted(chip, cells, sites, timing)?;
    let mut router = Router {
        chip,
        search: Search::new(chip),
        demand: vec![Demand::default(); chip.wires()],
        delays: vec![0.0; timing.connections.len()],
        hastes: vec![Haste { urgency: 1.0, allowance: f32::INFINITY }; timing.connections.len()],
    };
    let (mut toll, mut goal, mut best) = (0.0, None, None::<(HashMap<_, _>, f32)>);
    let mut slow = vec![true; timing.connections.len()];
    for round in 0..ROUNDS.1 {
        for route in &mut routes {
            router.reroute(route, &slow, toll).ok_or(Error::Database)?;
        }
        let (longest, paths) = timing.paths(&router.delays);
        let goal = goal.get_or_insert(longest);
        for (haste, &delay, &path) in izip!(&mut router.hastes, &router.delays, &paths) {
            let trend = if path > *goal { TRENDS.0 } else { TRENDS.1 };
            let lasting = if round == 0 { 0.0 } else { trend * haste.urgency };
            haste.urgency = libm::expf((path - *goal) / MARGIN).max(lasting).clamp(URGENCY.0, URGENCY.1);
            haste.allowance = delay + SPEND * (*goal - path).max(0.0);
        }
        if router.note_disputes(&routes) > 0 {
            toll = (toll * GROWTH.0).clamp(TOLLS.0, toll + GROWTH.1);
            *goal += (RESIGNATION * (longest - *goal)).max(1.0);
        } else {
            if best.as_ref().is_none_or(|best| longest < best.1) {
                let written = |route: &Route| (route.net, chip.routing(route.tree.source, route.tree.switches()));
                best = Some((routes.iter().map(written).collect(), longest));
            }
            (toll, *goal) = (TOLLS.1, goal.min(longest) - AMBITION);
        }
        if round >= ROUNDS.0 && best.is_some() {
            break;
        }
        slow = paths.iter().map(|&path| path > *goal).collect();
    }
    best.ok_or(Error::Crowded)
}

/// The nets that need general wires. nextpnr adds the dedicated ones, the clocks, and those of the pins.
fn unrouted(chip: &Chip, cells: &[(&Cell, Kind)], sites: &[Site], timing: &Timing) -> Result<Vec<Route>, Error> {
    let general = timing.connections.iter().enumerate().filter(|(_, connection)| !connection.is_hard_wired());
    let nets = general.into_group_map_by(|(_, connection)| connection.net);
    let route = |(net, connections): (Net, Vec<(usize, &Connection)>)| {
        let (driver, output) = connections[0].1.from;
        let branch = |&(connection, &Connection { to: (cell, port), .. })| {
            Ok(Branch {
                connection,
                sink: Sink::new(chip, wire_at(chip, cells[cell].1, sites[cell], port)?, cells[cell].0.is_carry()),
                path: Vec::new(),
            })
        };
        let tree = Tree::new(wire_at(chip, cells[driver].1, sites[driver], output)?);
        Ok(Route { net, tree, branches: connections.iter().map(branch).collect::<Result<_, Error>>()? })
    };
    nets.into_iter().sorted_by_key(|(net, _)| *net).map(route).collect()
}

impl Router<'_> {
    /// Routes those branches again that share a wire with another net, or are `slow`.
    fn reroute(&mut self, route: &mut Route, slow: &[bool], toll: f32) -> Option<()> {
        let Self { chip, search, demand, delays, hastes } = self;
        let is_shared = |switch: &Switch| demand[chip.number(switch.to)].holders > 1;
        let (mut moving, staying): (Vec<_>, Vec<_>) =
            route.branches.iter_mut().partition(|branch| slow[branch.connection] || branch.path.iter().any(is_shared));
        if moving.is_empty() {
            return Some(());
        }
        route.tree.switches().for_each(|switch| demand[chip.number(switch.to)].holders -= 1);
        route.tree = Tree::new(route.tree.source);
        staying.iter().for_each(|branch| route.tree.graft(&branch.path));
        moving.sort_by(|a, b| hastes[b.connection].urgency.total_cmp(&hastes[a.connection].urgency));
        let toll = |wire: usize| {
            let Demand { holders, disputes } = demand[wire];
            let disputes = f32::from(disputes);
            BASE_TOLL + DISPUTE_TOLL * disputes + toll * f32::from(holders) * (1.0 + 0.05 * disputes)
        };
        for branch in moving {
            branch.path = search.run(&route.tree, &branch.sink, hastes[branch.connection], toll)?;
            route.tree.graft(&branch.path);
        }
        route.tree.switches().for_each(|switch| demand[chip.number(switch.to)].holders += 1);
        let found = route.tree.delays_of(route.branches.iter().map(|branch| &*branch.path));
        route.branches.iter().zip(found).for_each(|(branch, delay)| delays[branch.connection] = delay);
        Some(())
    }

    /// Counts the wires that several nets hold, and makes each dearer for good.
    fn note_disputes(&mut self, routes: &[Route]) -> usize {
        let held = routes.iter().flat_map(|route| route.tree.switches()).map(|switch| self.chip.number(switch.to));
        let shared = held.filter(|&wire| self.demand[wire].holders > 1).unique().collect_vec();
        shared.iter().for_each(|&wire| self.demand[wire].disputes += 1);
        shared.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Grade, device::CENTRE, sketch::Sketch};

    /// Two nets would take the wire `FAST`, and may have `detours`. The first has time to spare. The second goes on
    /// through a table.
    fn contested(detours: &[(&str, &str, u16)]) -> Result<[String; 2], Error> {
        let mut sketch = Sketch::default();
        let nets = [sketch.register(&[]), sketch.register(&[])];
        sketch.register(&[("M", nets[0])]);
        let later = sketch.lut(&[("A", nets[1])], "F");
        sketch.register(&[("M", later)]);
        let shared = [
            ("Q0_SLICE", "FAST", 50),
            ("Q1_SLICE", "FAST", 50),
            ("FAST", "M2_SLICE", 50),
            ("FAST", "A3_SLICE", 50),
            ("F3_SLICE", "M4_SLICE", 2000),
        ];
        let (chip, cells) = (Chip::sketch(&[&shared, detours].concat()), sketch.cells());
        let sites = (0..5).map(|lane| CENTRE.along(lane)).collect_vec();
        let (routings, _) = route(&chip, &cells, &sites, &Timing::new(&cells, Grade::FiveG))?;
        Ok(nets.map(|net| routings[&net].clone()))
    }

    #[test]
    fn the_net_with_time_to_spare_gives_way_even_if_its_detour_is_longer() {
        let first = [("Q0_SLICE", "LONG", 300), ("LONG", "M2_SLICE", 300)];
        let second = [("Q1_SLICE", "SHORT", 150), ("SHORT", "A3_SLICE", 150)];
        let takes_fast = |detours: &[_]| contested(detours).unwrap().map(|routing| routing.contains("FAST"));
        assert_eq!(takes_fast(&[first, second].concat()), [false, true]);
        // An urgent net gives way if it alone can.
        assert_eq!(takes_fast(&second), [true, false]);
    }

    #[test]
    fn two_nets_never_share_a_wire() {
        assert_eq!(contested(&[]), Err(Error::Crowded));
    }
}
