//! The driver's everyday work on the PCIe card.

use phaze_host::{Error, Misses};
use phaze_map::{Decision, Layout};
use phaze_net::Digest;

use crate::trigger::Trigger;

#[test]
fn a_fresh_device_misses_every_event_and_gives_the_default() {
    let trigger = Trigger::standard();
    let (mut device, events) = (trigger.card(), trigger.events(1, 50));
    let info = *device.info();
    assert_eq!((info.identity, info.layout), (trigger.description.identity, trigger.description.layout));
    assert_eq!((info.latency_cycles, info.clock_mhz), (trigger.description.latency, 80.0));
    assert_eq!((device.label().unwrap(), device.map_enabled().unwrap()), (None, false));
    device.set_default_decision(Decision(0b10010)).unwrap();
    assert!(matches!(device.set_default_decision(Decision(32)), Err(Error::Invalid(_))));
    let answers = device.inject(&trigger.ranges, &events).unwrap();
    assert_eq!(answers.len(), 50);
    assert!(answers.iter().all(|answer| !answer.hit && answer.decision == Decision(0b10010)));
    assert_eq!(device.counters().unwrap().decision_bits, [0, 50, 0, 0, 50]);
}

#[test]
fn answers_and_counters_are_the_golden_models() {
    let trigger = Trigger::standard();
    // Enough to fill the result queue many times, and to carry out of a counter's lowest limb.
    let (mut device, events) = (trigger.card(), trigger.events(2, 70_000));
    let (table, label) = trigger.map(&events, 0);
    trigger.load(&mut device, &table, label);
    let expected = trigger.answers(&table, &events);
    assert!(device.inject(&trigger.ranges, &events).unwrap() == expected);

    let count = |test: &dyn Fn(&phaze_host::Answer) -> bool| expected.iter().filter(|a| test(a)).count() as u64;
    let status = device.status().unwrap();
    let (counters, hits) = (&status.counters, count(&|a| a.hit));
    assert!(hits > 0 && hits < 69_000);
    assert_eq!((counters.events, counters.hits, counters.misses), (70_000, hits, 70_000 - hits));
    assert_eq!(counters.saturations, count(&|a| a.saturated));
    assert_eq!(counters.decision_bits, (0..5).map(|bit| count(&|a| a.decision.has(bit))).collect::<Vec<_>>());
    assert_eq!((status.misses_held, counters.misses_dropped), (512, counters.misses - 512));
    assert_eq!((counters.corrected, counters.uncorrectable, counters.scrub_repairs), (0, 0, 0));
    assert_eq!((status.label, status.map_enabled), (Some(label), true));
    assert_eq!(device.read_map().unwrap(), table);
}

#[test]
fn another_builds_map_is_refused() {
    let trigger = Trigger::standard();
    let (mut device, (table, label)) = (trigger.card(), trigger.map(&trigger.events(3, 20), 0));
    assert!(matches!(device.load(Digest([1; 32]), &table, label), Err(Error::Identity { .. })));
    let larger = phaze_map::Table::build(Layout::new(5, 64, 2).unwrap(), &Default::default(), None).unwrap();
    assert!(matches!(device.load(trigger.description.identity, &larger, label), Err(Error::Invalid(_))));
    assert!(matches!(device.inject(&trigger.ranges[1..], &trigger.events(3, 1)), Err(Error::Invalid(_))));
    assert_eq!(device.label().unwrap(), None);
}

#[test]
fn misses_stay_until_released_and_follow_the_prescale() {
    let trigger = Trigger::standard();
    let (mut device, events, ranges) = (trigger.card(), trigger.events(4, 300), &trigger.ranges);
    let (table, label) = trigger.map(&events, 0);
    trigger.load(&mut device, &table, label);
    let answers = device.inject(ranges, &events).unwrap();
    let missed: Vec<usize> = (0..300).filter(|&index| !answers[index].hit).collect();
    assert!(missed.len() > 20);
    let all = Misses { events: events.select(missed.clone()), tags: vec![0; missed.len()] };
    assert_eq!(device.misses(ranges).unwrap(), all);
    assert_eq!(device.misses(ranges).unwrap(), all);

    device.set_miss_prescale(3).unwrap();
    device.inject(ranges, &events).unwrap();
    device.release_misses().unwrap();
    assert_eq!(device.misses(ranges).unwrap().events, events.select(missed.into_iter().skip(2).step_by(3)));
    device.release_misses().unwrap();
    device.set_miss_prescale(0).unwrap();
    device.inject(ranges, &events).unwrap();
    assert!(device.misses(ranges).unwrap().events.is_empty());
    assert_eq!(device.counters().unwrap().misses_dropped, 0);
}

#[test]
fn a_full_miss_buffer_keeps_the_oldest_and_wraps_after_a_release() {
    let trigger = Trigger::standard();
    let (mut device, ranges) = (trigger.card(), &trigger.ranges);
    for (count, dropped) in [(100, 0), (600, 88), (513, 89)] {
        let events = trigger.events(count as u64, count);
        device.inject(ranges, &events).unwrap();
        assert!(device.misses(ranges).unwrap().events == events.select(0..count.min(512)));
        assert_eq!(device.counters().unwrap().misses_dropped, dropped);
        device.release_misses().unwrap();
    }
}
