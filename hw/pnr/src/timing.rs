//! The connections between cells, and the paths that they make. Delays are in picoseconds.

use std::collections::HashMap;

use itertools::Itertools;

use crate::{
    Grade,
    device::Kind,
    netlist::{Cell, Direction, Net},
};

/// The node of the clock's next edge.
const EDGE: usize = 0;

/// From one cell's output to another's input.
#[derive(Clone, Copy, Debug)]
pub struct Connection<'a> {
    pub net: Net,
    /// The driver's index among the cells, and its port.
    pub from: (usize, &'a str),
    pub to: (usize, &'a str),
    /// The inputs that the net reaches.
    pub loads: usize,
}

impl Connection<'_> {
    /// Whether it runs along a carry chain or into a wide multiplexer, on a wire that serves nothing else.
    pub fn is_hard_wired(&self) -> bool {
        ["FCI", "F1", "FXA", "FXB"].contains(&self.to.1)
    }
}

/// A way through a connection and the cell after it, from one node to another.
struct Arc {
    from: usize,
    to: usize,
    connection: usize,
    /// The cell's part of its delay.
    delay: f32,
}

/// The paths between the registers and block RAMs of one clock. Each net is a node, and so is the clock's next edge.
pub struct Timing<'a> {
    pub connections: Vec<Connection<'a>>,
    /// Each comes after all that lead to it.
    arcs: Vec<Arc>,
    /// When each node settles if no arc leads to it: never, unless the clock launches it.
    launches: Vec<f32>,
}

impl<'a> Timing<'a> {
    /// The paths among `cells` of the clock that has the most of them.
    pub fn new(cells: &[(&'a Cell, Kind)], grade: Grade) -> Self {
        let clocks = cells.iter().flat_map(|(cell, _)| cell.clocks()).counts();
        let clock = clocks.into_iter().max_by_key(|&(net, registers)| (registers, net)).map(|(net, _)| net);
        let is_clocked = |cell: &Cell| cell.clocks().any(|net| Some(net) == clock);
        let (mut drivers, mut launches) = (HashMap::new(), vec![f32::NEG_INFINITY]);
        for (index, &(cell, kind)) in cells.iter().enumerate() {
            for (port, net) in cell.pins(Direction::Output) {
                drivers.insert(net, ((index, port), launches.len()));
                launches.push(if is_clocked(cell) { grade.launch(kind) } else { f32::NEG_INFINITY });
            }
        }
        let loads = cells.iter().flat_map(|(cell, _)| cell.pins(Direction::Input)).counts_by(|(_, net)| net);
        let (mut connections, mut arcs) = (Vec::new(), Vec::new());
        for (index, &(cell, kind)) in cells.iter().enumerate() {
            for (port, net) in cell.pins(Direction::Input) {
                let Some(&(driver, from)) = drivers.get(&net) else { continue };
                let arc = |to, delay| Arc { from, to, connection: connections.len(), delay };
                if kind == Kind::Lut {
                    let through = |(output, net)| Some(arc(drivers[&net].1, grade.through(port, output)?));
                    arcs.extend(cell.pins(Direction::Output).filter_map(through));
                } else if is_clocked(cell) {
                    arcs.push(arc(EDGE, grade.setup(kind, port)));
                }
                connections.push(Connection { net, from: driver, to: (index, port), loads: loads[&net] });
            }
        }
        Self { connections, arcs: in_order(arcs, launches.len()), launches }
    }

    /// When each node settles, if the connections take `delays`.
    fn settle(&self, delays: &[f32]) -> Vec<f32> {
        let mut times = self.launches.clone();
        for arc in &self.arcs {
            times[arc.to] = times[arc.to].max(times[arc.from] + delays[arc.connection] + arc.delay);
        }
        times
    }

    /// The longest path of all, and the longest through each connection.
    pub fn paths(&self, delays: &[f32]) -> (f32, Vec<f32>) {
        let (before, mut after) = (self.settle(delays), vec![f32::NEG_INFINITY; self.launches.len()]);
        let mut paths = vec![f32::NEG_INFINITY; delays.len()];
        after[EDGE] = 0.0;
        for arc in self.arcs.iter().rev() {
            let rest = delays[arc.connection] + arc.delay + after[arc.to];
            after[arc.from] = after[arc.from].max(rest);
            paths[arc.connection] = paths[arc.connection].max(before[arc.from] + rest);
        }
        (before[EDGE].max(0.0), paths)
    }

    /// Each connection's share of the blame for the longest path.
    ///
    /// The blame starts whole at the clock's edge. Each node passes its own back to the arcs that lead to it: most
    /// to the latest, and about a third as much to one that comes `margin` earlier.
    pub fn blame(&self, delays: &[f32], margin: f32) -> Vec<f32> {
        let times = self.settle(delays);
        let early = |arc: &Arc| times[arc.to] - (times[arc.from] + delays[arc.connection] + arc.delay);
        let timed = self.arcs.iter().filter(|arc| times[arc.from].is_finite());
        let parts = timed.map(|arc| (arc, libm::expf(-early(arc) / margin))).collect_vec();
        let (mut wholes, mut blames) = (vec![0.0; times.len()], vec![0.0; times.len()]);
        parts.iter().for_each(|(arc, part)| wholes[arc.to] += part);
        let mut shares = vec![0.0; delays.len()];
        blames[EDGE] = 1.0;
        for (arc, part) in parts.into_iter().rev() {
            let share = blames[arc.to] * part / wholes[arc.to];
            blames[arc.from] += share;
            shares[arc.connection] += share;
        }
        shares
    }
}

/// Sorts `arcs` so that each comes after all that lead to it. Any in or behind a loop are left out.
fn in_order(arcs: Vec<Arc>, nodes: usize) -> Vec<Arc> {
    let mut awaited = vec![0; nodes];
    arcs.iter().for_each(|arc| awaited[arc.to] += 1);
    let mut leaving = arcs.into_iter().into_group_map_by(|arc| arc.from);
    let (mut ready, mut sorted) = ((0..nodes).filter(|&node| awaited[node] == 0).collect_vec(), Vec::new());
    while let Some(node) = ready.pop() {
        for arc in leaving.remove(&node).unwrap_or_default() {
            awaited[arc.to] -= 1;
            ready.extend((awaited[arc.to] == 0).then_some(arc.to));
            sorted.push(arc);
        }
    }
    sorted
}

#[cfg(test)]
mod tests {
    use super::Timing;
    use crate::{Grade, sketch::Sketch};

    #[test]
    fn the_longest_path_ripples_from_the_lowest_bit_and_takes_the_blame() {
        let mut sketch = Sketch::default();
        let inputs = [0; 3].map(|_| sketch.register(&[]));
        let sum = sketch.adder(&inputs);
        let word = sketch.ram(&sum[2..]);
        sketch.register(&[("M", word)]);
        let cells = sketch.cells();
        let timing = Timing::new(&cells, Grade::FiveG);
        let wire = |hard: bool| if hard { 0.0 } else { 1000.0 };
        let delays: Vec<f32> = timing.connections.iter().map(|connection| wire(connection.is_hard_wired())).collect();
        let (longest, paths) = timing.paths(&delays);
        assert_eq!(longest, 309.0 + 1000.0 + 278.0 + 43.0 + 257.0 + 1000.0 + 67.0);

        let from = |net| timing.connections.iter().position(|connection| connection.net == net).unwrap();
        let [lowest, middle, out] = [inputs[0], inputs[1], word].map(from);
        assert_eq!([paths[lowest], paths[middle], paths[out]], [longest, longest - 43.0, 1419.0 + 1000.0]);
        let blame = timing.blame(&delays, 43.0);
        assert!((blame[lowest] / blame[middle] - std::f32::consts::E).abs() < 1e-3);
        assert!(blame[from(sum[2])] > 0.999 && blame[out] < 1e-3);
    }
}
