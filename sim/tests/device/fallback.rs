//! Scores and a cuckoo map's fallback, through a shell.

use phaze_host::Answer;
use phaze_hw::{Board, Shell};
use phaze_map::{Decision, Entry, Filling, Layout, Scheme, Scores, Table};

use crate::{lint, trigger::Trigger};

#[test]
fn scores_and_fallbacks_reach_the_host_and_the_scrubber_repairs_them() {
    // So many scores do not fit their own field of the record, and the words are no power of two.
    let layout =
        Layout::new(5, 16, 2).unwrap().with(Scheme::Rabin).with_scores(5, 10).unwrap().with_fallback(3).unwrap();
    let trigger = Trigger::new("scored", &[9, 8, 10], 4, layout);
    lint::check(&trigger, Board::Ecp5Evn.project(&trigger.description).unwrap());
    lint::check(&trigger, Shell::Ipbus.project(&trigger.description).unwrap());
    let (mut device, events) = (trigger.card(), trigger.events(5, 200));
    let entry = |seed: u64| Entry {
        decision: Decision(seed as u32 % 32),
        scores: Scores(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 14),
    };
    let entries = trigger.entries(&events, 8, 0).into_keys().map(|key| (key, entry(key.0))).collect();
    let table = Table::holding(layout, &Filling { entries, fallback: (1..=8).map(entry).collect() }, None).unwrap();
    let label = trigger.map(&events, 0).1;
    assert_eq!(device.info().layout, layout);

    // A flip in the decision of every fallback.
    let flip = |index: usize| u128::from(index >= layout.bank_words()) << (layout.tag_bits() + 1);
    let damaged = table.words().iter().enumerate().map(|(index, word)| word ^ flip(index)).collect();
    device.set_scrub(false).unwrap();
    trigger.load(&mut device, &Table::from_words(layout, damaged).unwrap(), label);
    let expected = trigger.answers(&table, &events);
    assert!(expected.iter().any(|answer| answer.hit) && expected.iter().all(|answer| answer.scores != Scores(0)));
    let corrected: Vec<_> = expected.iter().map(|&answer| Answer { corrected: true, ..answer }).collect();
    assert_eq!(device.inject(&trigger.ranges, &events).unwrap(), corrected);

    device.set_scrub(true).unwrap();
    device.transport().channels().rig.idle(3 * 12 * layout.words() as u64);
    assert_eq!((device.read_map().unwrap(), device.counters().unwrap().scrub_repairs), (table, 8));
    assert_eq!(device.inject(&trigger.ranges, &events).unwrap(), expected);

    device.set_default_decision(Decision(2)).unwrap();
    for (seen, expected) in device.inject(&trigger.ranges, &events).unwrap().into_iter().zip(expected) {
        assert_eq!(seen.entry(), if expected.hit { expected.entry() } else { Decision(2).into() });
    }
}
