//! Flipped bits in the map.

use phaze_host::{Device, Transport};
use phaze_map::Table;
use phaze_net::Events;
use phaze_registers::{self as registers, command};

use crate::trigger::{Card, Trigger};

/// A card whose copies all hold one map, and an event whose entry lies in the word `victim`.
struct Bench {
    trigger: &'static Trigger,
    device: Device<Card>,
    table: Table,
    event: Events,
    victim: usize,
}

impl Bench {
    fn new(trigger: &'static Trigger) -> Self {
        let (mut device, events, layout) = (trigger.card(), trigger.events(11, 20), trigger.description.layout);
        let (table, label) = trigger.map(&events, 0);
        device.set_scrub(false).unwrap();
        (0..2).for_each(|_| trigger.load(&mut device, &table, label));
        let key = trigger.fingerprint(events.row(0));
        let holds_key = |&index: &usize| flipped(&table, index, table.words()[index]).lookup(key).decision.is_none();
        let victim = (0..layout.banks()).map(|bank| layout.word_index(key, bank)).find(holds_key).unwrap();
        Self { trigger, device, table, event: events.select([0]), victim }
    }

    /// Switches to the map with `flips` in the victim, writing only what a switch needs.
    fn damage(&mut self, flips: u128) -> Table {
        let (table, layout) = (flipped(&self.table, self.victim, flips), self.table.layout());
        self.device.disable_map().unwrap();
        let raw = self.device.transport();
        for index in [self.victim, layout.words() - 1] {
            let parts = match registers::words_per_access(layout.word_bits()) {
                1 => [0, 32, 64, 96].map(|shift| (table.words()[index] >> shift) as u32),
                _ => [(table.words()[index & !1] | (table.words()[index | 1] << 16)) as u32, 0, 0, 0],
            };
            raw.write(registers::MAP_INDEX, &[index as u32]).unwrap();
            raw.write(registers::MAP_DATA, &parts[..layout.word_bits().div_ceil(32) as usize]).unwrap();
        }
        raw.write(registers::COMMAND, &[command::SWITCH_MAP.mask()]).unwrap();
        table
    }

    fn answer(&mut self) -> phaze_host::Answer {
        self.device.inject(&self.trigger.ranges, &self.event).unwrap()[0]
    }

    /// Lets the scrubber pass every word twice: to find a flip, and to mirror the map.
    fn scrub(&mut self) {
        let layout = self.table.layout();
        self.device.set_scrub(true).unwrap();
        self.device.transport().channels().rig.idle(2 * 12 * (layout.words() as u64 + 2));
        self.device.set_scrub(false).unwrap();
    }
}

fn flipped(table: &Table, index: usize, flips: u128) -> Table {
    let mut words = table.words().to_vec();
    words[index] ^= flips;
    Table::from_words(table.layout(), words).unwrap()
}

#[test]
fn every_single_flip_is_corrected_and_then_repaired() {
    for mut bench in Trigger::all().map(Bench::new) {
        let (clean, bits) = (bench.answer(), bench.table.layout().word_bits());
        assert!(clean.hit && !clean.corrected);
        for bit in 0..bits {
            bench.damage(1 << bit);
            assert_eq!(bench.answer(), phaze_host::Answer { corrected: true, ..clean }, "bit {bit}");
            bench.scrub();
            assert_eq!((bench.device.read_map().unwrap(), bench.answer()), (bench.table.clone(), clean), "bit {bit}");
        }
        let counters = bench.device.counters().unwrap();
        assert_eq!(
            (counters.corrected, counters.scrub_repairs, counters.scrub_failures),
            (bits.into(), bits.into(), 0)
        );
    }
}

#[test]
fn every_double_flip_in_a_codeword_is_a_flagged_miss() {
    for mut bench in Trigger::all().map(Bench::new) {
        let (clean, layout, mut flagged) = (bench.answer(), bench.table.layout(), 0);
        let codeword_bits = layout.secded().bits();
        for (first, second) in (0..layout.word_bits()).flat_map(|first| (0..first).map(move |second| (first, second))) {
            bench.damage((1 << first) | (1 << second));
            let answer = bench.answer();
            if first / codeword_bits == second / codeword_bits {
                assert!(answer.uncorrectable && !answer.hit && answer.decision.0 == 0, "bits {first} and {second}");
                flagged += 1;
            } else {
                assert_eq!(answer, phaze_host::Answer { corrected: true, ..clean }, "bits {first} and {second}");
            }
        }
        assert_eq!(bench.device.counters().unwrap().uncorrectable, flagged);

        let damaged = bench.damage(0b101);
        bench.scrub();
        let counters = bench.device.counters().unwrap();
        assert!(counters.scrub_failures > 0 && counters.scrub_repairs == 0);
        assert_eq!(bench.device.read_map().unwrap(), damaged);
    }
}

#[test]
fn a_repair_under_way_never_lands_in_the_next_map() {
    for trigger in Trigger::all() {
        let (mut device, events) = (trigger.card(), trigger.events(12, 20));
        let [(old, old_label), (new, new_label)] = [0, 1].map(|version| trigger.map(&events, version));
        let damaged = Table::from_words(old.layout(), old.words().iter().map(|word| word ^ 1).collect()).unwrap();
        for delay in 0..160 {
            device.set_scrub(false).unwrap();
            trigger.load(&mut device, &damaged, old_label);
            device.set_scrub(true).unwrap();
            device.transport().channels().rig.idle(delay);
            trigger.load(&mut device, &new, new_label);
            assert_eq!(device.read_map().unwrap(), new);
        }
        assert!(device.counters().unwrap().scrub_repairs > 0);
    }
}

#[test]
fn the_scrubber_leaves_a_half_written_standby_copy_alone_and_says_so() {
    let mut bench = Bench::new(Trigger::standard());
    let damaged = bench.damage(1);
    bench.device.transport().write(registers::MAP_DATA, &[0]).unwrap();
    bench.scrub();
    let counters = bench.device.counters().unwrap();
    assert!(counters.scrub_failures > 0 && counters.scrub_repairs == 0);
    assert_eq!(bench.device.read_map().unwrap(), damaged);
}
