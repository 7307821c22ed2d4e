//! One map over four devices.

use std::collections::BTreeMap;

use phaze_host::{Answer, Device, Shard, Shards, Transport};
use phaze_hw::{Description, MERGE_LATENCY, merge};
use phaze_map::{Decision, Layout, Table};
use phaze_registers::BEAT_BYTES;
use phaze_sim::device::{instantiate, transport};

use crate::trigger::Trigger;

const PORTS: [&str; 8] = ["clk", "in_valid", "in_tag", "in_result", "out_valid", "out_skewed", "out_tag", "out_result"];
const EVENTS: usize = 200;

#[test]
fn four_shards_give_the_answers_of_one_large_map() {
    #[repr(align(64))]
    struct Records([u8; 32 * EVENTS]);
    let (trigger, shards) = (Trigger::standard(), Shards::new(4).unwrap());
    let (events, layout) = (trigger.events(17, EVENTS), trigger.description.layout);
    let entries = trigger.entries(&events, 28, 0);
    assert!(entries.len() > layout.slots(), "the map must be too large for one device");
    let large = Table::build(Layout::new(5, 4 * layout.slots(), 2).unwrap(), &entries, None).unwrap();
    let records = Records(trigger.records(&events).concat().try_into().unwrap());

    let run = |mut part: BTreeMap<_, _>| {
        // A device may have a false hit on a key that it does not own. Give three of them one.
        part.entry(trigger.fingerprint(events.row(0))).or_insert(Decision(0b11111));
        let (mut device, table) = (trigger.card(), Table::build(layout, &part, None).unwrap());
        trigger.load(&mut device, &table, trigger.map(&events, 0).1);
        let mut results = vec![[0; BEAT_BYTES]; EVENTS];
        device.transport().exchange(trigger.description.event_bits, &records.0, results.as_flattened_mut()).unwrap();
        results
    };
    let part = |shard| entries.clone().into_iter().filter(|(key, _)| shards.owner(key.0) == shard).collect();
    let results: Vec<_> = (0..shards.count()).map(part).map(run).collect();

    let mut block = instantiate(merge(&trigger.description, shards).unwrap(), &[], &PORTS).unwrap();
    let [clk, valid, tag, result, out_valid, out_skewed, out_tag, out_result] = PORTS.map(|name| block.port(name));
    let all_tags = |tag: usize| (0..4).map(|shard| (tag as u128) << (12 * shard)).sum::<u128>();
    let (expected, delay) = (trigger.answers(&large, &events), MERGE_LATENCY as usize - 1);
    block.set(valid, 0b1111);
    for cycle in 0..EVENTS + delay {
        block.set(tag, all_tags(cycle));
        block.bytes_mut(result).copy_from_slice(&results.iter().flat_map(|r| r[cycle % EVENTS]).collect::<Vec<_>>());
        block.tick(clk);
        assert_eq!((block.get(out_valid), block.get(out_skewed)), ((cycle >= delay).into(), 0));
        if let Some(index) = cycle.checked_sub(delay) {
            assert_eq!(
                (Answer::from_record(block.get(out_result), layout), block.get(out_tag)),
                (expected[index], index as u128)
            );
        }
    }
    for (valids, tags) in [(0b1011, all_tags(1)), (0b1111, all_tags(1) + (1 << 24))] {
        block.set(valid, valids);
        block.set(tag, tags);
        (0..MERGE_LATENCY).for_each(|_| block.tick(clk));
        assert_eq!((block.get(out_valid), block.get(out_skewed)), (0, 1));
    }
}

#[test]
fn a_shard_counts_and_keeps_only_its_own_events() {
    let trigger = Trigger::standard();
    let description = Description { is_shard: true, ..trigger.description.clone() };
    let (mut device, events) =
        (Device::open(transport(&description, &trigger.core).unwrap()).unwrap(), trigger.events(21, 400));
    let mut counted = 0;
    for shards in [2, 4, 8, 16, 32, 64].map(|count| Shards::new(count).unwrap()) {
        let owner = |event: usize| shards.owner(trigger.fingerprint(events.row(event)).0);
        device.set_shard(Some(Shard { shards, index: owner(0) })).unwrap();
        device.inject(&trigger.ranges, &events).unwrap();
        let own = events.select((0..events.len()).filter(|&event| owner(event) == owner(0)));
        counted += own.len() as u64;
        assert!(own.len() < events.len() && device.misses(&trigger.ranges).unwrap().events == own);
        assert_eq!(device.counters().unwrap().misses, counted);
        device.release_misses().unwrap();
    }
    assert!(device.is_shard().unwrap() && !trigger.card().is_shard().unwrap());
}
