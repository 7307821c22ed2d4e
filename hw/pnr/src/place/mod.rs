//! The floorplan: a site for every cell, found by annealing.

mod anneal;
mod grid;
mod groups;
mod rents;
mod springs;

pub use grid::radius;

use crate::{
    Error,
    atlas::Atlas,
    device::{Kind, Site},
    netlist::Cell,
    timing::Timing,
};

/// The site of each of `cells`.
pub fn place(cells: &[(&Cell, Kind)], timing: &Timing, atlas: &Atlas, seed: u64) -> Result<Vec<Site>, Error> {
    let groups = groups::find(cells, &timing.connections);
    let springs = springs::Springs::new(cells, &groups, timing, atlas);
    let starts = anneal::anneal(&groups, grid::Grid::new(radius(cells)?), springs, seed).ok_or(Error::TooLarge)?;
    Ok(groups::homes(&groups).into_iter().map(|home| home.site(&starts)).collect())
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::place;
    use crate::{
        Error, Grade,
        atlas::Atlas,
        device::{Kind, LANES, Site},
        sketch::Sketch,
        timing::{Connection, Timing},
    };

    /// Registers with three resets and two enables feed an adder for each of two block RAMs, whose words meet in a wide
    /// multiplexer.
    fn design() -> Sketch {
        let mut sketch = Sketch::default();
        let controls = [0; 5].map(|_| sketch.register(&[]));
        let pins = |index: usize| [("LSR", controls[index % 3]), ("CE", controls[3 + index % 2]), ("M", controls[0])];
        let inputs = (0..12).map(|index| sketch.register(&pins(index))).collect_vec();
        let sums = [0; 2].map(|_| sketch.adder(&inputs));
        let words = sums.each_ref().map(|sum| sketch.ram(sum));
        let other = sketch.lut(&[("A", words[0])], "F");
        let chosen = sketch.lut(&[("A", words[1]), ("F1", other), ("M", inputs[0])], "OFX");
        sketch.register(&[("DI", chosen)]);
        // No path runs through this one, so its connections have infinite slack.
        sketch.lut(&[("A", sums[0][0]), ("B", sums[1][0])], "F");
        sketch
    }

    fn placed(sketch: &Sketch, seed: u64) -> Vec<Site> {
        let cells = sketch.cells();
        let atlas = Atlas::new(|_, _, (columns, rows)| 200 + 40 * (columns.abs() + rows.abs()) as u16);
        place(&cells, &Timing::new(&cells, Grade::FiveG), &atlas, seed).unwrap()
    }

    #[test]
    fn a_placement_keeps_every_rule_of_the_chip_and_its_critical_wires_short() {
        let sketch = design();
        let (cells, sites) = (sketch.cells(), placed(&sketch, 1));
        assert!(cells.iter().zip(&sites).all(|(&(_, kind), site)| site.has(kind)));
        assert!(cells.iter().zip(&sites).map(|(&(_, kind), site)| site.name(kind)).all_unique());
        let timing = Timing::new(&cells, Grade::FiveG);
        let longest = |pace: f32| {
            let general = |one: &Connection| if one.is_hard_wired() { 0.0 } else { 1.0 };
            let delay =
                |one: &Connection| general(one) * (200.0 + pace * sites[one.from.0].distance(sites[one.to.0]) as f32);
            timing.paths(&timing.connections.iter().map(delay).collect_vec()).0
        };
        let tiles = (longest(40.0) - longest(0.0)) / 40.0;
        assert!(tiles <= 5.0, "the longest path loses {tiles} tiles");
        for connection in &timing.connections {
            let (from, to) = (sites[connection.from.0], sites[connection.to.0]);
            match connection.to.1 {
                "FCI" => assert_eq!(from, to.along(-1)),
                "F1" => assert_eq!((from, to.lane % 2), (to.along(1), 0)),
                "DI" => assert_eq!(from, to),
                _ => {}
            }
        }
        for (((a, a_kind), a_site), ((b, b_kind), b_site)) in cells.iter().zip(&sites).tuple_combinations() {
            let share = |lanes: i32| a_site.row == b_site.row && a_site.lane / lanes == b_site.lane / lanes;
            assert!(!share(1) || a.net("M").is_none() || b.net("M").is_none());
            for (port, lanes) in [("LSR", LANES), ("CE", 2)] {
                assert!([*a_kind, *b_kind] != [Kind::FlipFlop; 2] || !share(lanes) || a.net(port) == b.net(port));
            }
        }
    }

    #[test]
    fn the_seed_alone_decides_the_placement() {
        let sketch = design();
        assert_eq!(placed(&sketch, 2), placed(&sketch, 2));
    }

    #[test]
    fn a_design_with_too_much_block_ram_is_refused() {
        let mut sketch = Sketch::default();
        for (blocks, expected) in [(208, true), (1, false)] {
            for _ in 0..blocks {
                sketch.ram(&[]);
            }
            assert_eq!(super::radius(&sketch.cells()).err(), (!expected).then_some(Error::TooLarge));
        }
    }
}
