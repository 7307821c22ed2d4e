//! Block RAM that gives garbage when one port reads what the other writes.

use phaze_host::{Answer, Device};
use phaze_hw::Shell;
use phaze_map::Table;

use crate::{
    stream::{PERIOD, Registers, start_traffic},
    trigger::Trigger,
};

const READ: &str = "read_data <= words[read_address];";
const GARBLED_READ: &str =
    "read_data <= write && write_address == read_address ? ~words[read_address] : words[read_address];";

/// The AXI shell, with collisions in its own RAMs and in the core's.
fn fragile_shell(trigger: &Trigger) -> Device<Registers> {
    let (description, layout) = (&trigger.description, trigger.description.layout);
    let core = format!("{}_core", description.name);
    let values = [
        ("@EVENT_BITS@", description.event_bits),
        ("@TAG_BITS@", description.tag_bits),
        ("@LATENCY@", description.latency),
        ("@DECISION_BITS@", layout.decision_bits()),
        ("@INDEX_BITS@", layout.index_bits()),
        ("@WORD_BITS@", layout.word_bits()),
        ("@COPIES@", layout.copies() as u32),
    ];
    let wrapper = include_str!("fragile.v").replace("@CORE@", &core);
    let wrapper = values.iter().fold(wrapper, |text, (key, value)| text.replace(key, &value.to_string()));
    let mut project = Shell::Axi.project(description).unwrap();
    for (old, new) in [(&*format!("{core} core"), "fragile_core core"), (READ, GARBLED_READ)] {
        let (_, text) = project.sources.iter_mut().find(|(_, text)| text.contains(old)).expect(old);
        *text = text.replace(old, new);
    }
    project.sources.push(("fragile.v".into(), wrapper));
    Registers::open(project, trigger, 125.0)
}

#[test]
fn no_repair_or_load_meets_a_look_up() {
    // Two copies are repaired at the full rate. One needs a gap, as the LHC has in every orbit.
    for (trigger, gap) in [(Trigger::standard(), 0), (Trigger::single_copy(), 24), (Trigger::direct(), 0)] {
        let (mut device, events) = (fragile_shell(trigger), trigger.events(13, PERIOD));
        let (table, label) = trigger.map(&events, 0);
        let damaged = Table::from_words(table.layout(), table.words().iter().map(|word| word ^ 4).collect()).unwrap();
        let log = start_traffic(&mut device.transport().0, trigger, 1.0, gap);
        for round in 0..20 {
            trigger.load(&mut device, &damaged, label);
            device.transport().0.idle(1500 + 20 * table.words().len() as u64 + round);
            assert_eq!(device.read_map().unwrap(), table, "round {round}");
        }
        let counters = device.counters().unwrap();
        assert_eq!((counters.scrub_repairs, counters.uncorrectable), (20 * table.words().len() as u64, 0));
        assert_eq!(counters.hits + counters.misses, counters.events);

        let (log, expected) = (log.lock().unwrap(), trigger.answers(&table, &events));
        assert!(log.refusals == 0 && log.answers.iter().any(|(answer, _)| answer.hit && answer.corrected));
        for ((answer, _), expected) in log.answers.iter().zip(expected.iter().cycle()) {
            let without_a_map = Answer { hit: false, decision: Default::default(), ..*expected };
            assert!([*expected, without_a_map].contains(&Answer { corrected: false, ..*answer }), "{answer:?}");
        }
    }
}
