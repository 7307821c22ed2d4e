//! Every top is clean under `verilator --lint-only -Wall`, whatever its widths.

use phaze_host::Shards;
use phaze_hw::{Board, Description, Project, Shell, merge};
use phaze_map::Layout;
use phaze_sim::{device::PLL_STAND_IN, lint};

use crate::trigger::Trigger;

const STAND_INS: [(&str, &str); 2] = [PLL_STAND_IN, ("xilinx.v", include_str!("xilinx.v"))];

pub fn check(trigger: &Trigger, project: Project) {
    let stand_ins = STAND_INS.map(|(name, text)| (name.into(), text.into()));
    let sources = [&trigger.core[..], &project.sources, &stand_ins].concat();
    lint(&project.top, &sources).unwrap_or_else(|error| panic!("{:?}: {error}", trigger.description));
}

#[test]
fn every_top_is_clean() {
    // The features' width and number, the tag, the decision, the slots, the copies and the miss buffer.
    let shapes =
        [(1, 1, 1, 1, 16, 1, 0), (16, 2, 32, 8, 64, 2, 2), (16, 8, 12, 32, 4096, 2, 512), (11, 3, 31, 17, 16, 1, 64)];
    let direct = Trigger::direct();
    check(direct, Board::Ecp5Evn.project(&Description { is_shard: true, ..direct.description.clone() }).unwrap());
    for (bits, features, tag_bits, decision_bits, slots, copies, miss_depth) in shapes {
        let layout = Layout::new(decision_bits, slots, copies).unwrap();
        let trigger = Trigger::new("odd", &vec![bits; features], tag_bits, layout);
        let description = Description { miss_depth, is_shard: copies == 1, ..trigger.description.clone() };
        check(&trigger, Board::Ecp5Evn.project(&description).unwrap());
        check(&trigger, Board::Vcu118.project(&description).unwrap());
        check(&trigger, Shell::Ipbus.project(&description).unwrap());
        check(&trigger, merge(&description, Shards::new(2 << copies).unwrap()).unwrap());
    }
}

#[test]
fn every_module_carries_the_triggers_name() {
    let description = &Trigger::standard().description;
    let boards = Board::ALL.map(|board| board.project(description).unwrap());
    for (file, text) in boards.into_iter().chain(Shell::Ipbus.project(description)).flat_map(|project| project.sources)
    {
        let modules: Vec<&str> = text.lines().filter_map(|line| line.trim().strip_prefix("module ")).collect();
        assert!(!modules.is_empty() && modules.iter().all(|module| module.starts_with("jets_")), "{file}");
    }
}
