//! The miss loop on a simulated device.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    slice,
    time::Duration,
};

use phaze_flow::{
    Quiet, Source, Trigger,
    device::{self, Device, Permission, Watch},
};
use phaze_host::{Error, Transport};
use phaze_registers::Register;
use serde_json::Value;

use crate::{
    Desk,
    devices::{open, trigger},
    number,
};

/// Writes the events of `from` with `change` applied to each one's values.
fn altered(desk: &Desk, from: &str, to: &str, mut change: impl FnMut(&mut [f32])) {
    let text = desk.read(from);
    let rows = text.lines().skip(1).map(|line| {
        let mut values: Vec<f32> = line.split(',').filter_map(|cell| cell.parse().ok()).collect();
        change(&mut values);
        values.iter().map(f32::to_string).collect::<Vec<_>>().join(" ") + "\n"
    });
    desk.write(to, rows.collect::<String>());
}

fn drifted(desk: &Desk) {
    altered(desk, "build.csv", "drifted.txt", |values| values[1] *= 1.2);
}

fn actions(desk: &Desk) -> Vec<String> {
    let log: Value = serde_json::from_str(&desk.read("watch/log.json")).unwrap();
    log["records"].as_array().unwrap().iter().map(|record| record["action"].as_str().unwrap().into()).collect()
}

#[test]
fn the_watch_learns_a_drift_goes_on_where_it_ended_and_rolls_back() {
    let desk = Desk::new();
    drifted(&desk);
    altered(&desk, "test.csv", "fresh.txt", |values| values[1] *= 1.2);
    let watch = "device watch --device sim:proved --out watch --events drifted.txt --round-events 7000 --jump 200";
    let watched = desk.json(watch);
    let (version, current) = (number(&watched["version"]), watched["trigger"].as_str().unwrap());
    let misses = |name: &str| number(&desk.json(&format!("run {name} --events fresh.txt --out run.csv"))["misses"]);
    assert!(version >= 2.0 && misses(current) < misses("proved") / 2.0, "{watched}");
    desk.json(&format!("verify {current}"));
    let (old, new) = (trigger(&desk, "proved").votes().unwrap(), trigger(&desk, current).votes().unwrap());
    assert!(new.tallies().iter().all(|(key, tally)| old.tallies().contains_key(key) || tally.events >= 3));
    assert_eq!(desk.json(&format!("{watch} --rounds 0"))["waiting"], watched["waiting"]);

    let back = desk.json("device rollback watch --device sim:proved");
    let before = trigger(&desk, &format!("watch/version-{:04}", version as usize - 1));
    assert_eq!(back["label"]["map"], before.manifest.map.to_string());
    desk.json("device rollback watch --device sim:proved --to 0");
    let resumed = desk.json(&format!("{watch} --rounds 0"));
    assert_eq!((&resumed["version"], &resumed["waiting"]), (&0.into(), &0.into()));
    assert!(actions(&desk).ends_with(&["update", "rollback", "rollback"].map(String::from)));
    desk.refuses("device rollback watch --device sim:proved", &["none to go back to"]);
}

#[test]
fn the_watch_stops_at_a_broken_detector_and_learns_nothing() {
    let desk = Desk::new();
    altered(&desk, "test.csv", "broken.txt", |values| values[1] = 1e6);
    desk.exits(1, "device watch --device sim:trigger --out watch --events broken.txt");
    assert!(!desk.path("watch").exists(), "an uncertified trigger starts no watch");
    let watched = desk.exits(1, "device watch --device sim:proved --out watch --events broken.txt");
    assert!(watched["problems"][0].to_string().contains("jumped"), "{watched}");
    assert!(watched["problems"][0].as_str().unwrap().contains("input 1, \"mass\", looks broken"), "{watched}");
    assert_eq!((&watched["version"], &watched["waiting"]), (&0.into(), &0.into()));
    assert_eq!(actions(&desk), ["start", "stop"]);
    assert!(desk.path("watch/set-aside-1.raw.npy").exists());
}

/// A host that dies after a number of register writes, on a device that lives on.
struct Mortal(Rc<RefCell<Device>>, Rc<Cell<usize>>);

impl Transport for Mortal {
    fn read(&mut self, register: Register, words: &mut [u32]) -> Result<(), Error> {
        self.0.borrow_mut().transport().read(register, words)
    }

    fn write(&mut self, register: Register, words: &[u32]) -> Result<(), Error> {
        self.1.set(self.1.get().checked_sub(1).ok_or(Error::Timeout)?);
        self.0.borrow_mut().transport().write(register, words)
    }

    fn exchange(&mut self, bits: u32, events: &[u8], results: &mut [u8]) -> Result<(), Error> {
        self.0.borrow_mut().transport().exchange(bits, events, results)
    }
}

#[test]
fn a_host_that_dies_in_the_loop_leaves_a_whole_map_that_the_log_knows() {
    let desk = Desk::new();
    drifted(&desk);
    let (first, traffic) = (trigger(&desk, "proved"), Some((Source::new([desk.path("drifted.txt")]), 2000)));
    let settings = Watch {
        admit: 1,
        jump: 1000.0,
        interval: Duration::ZERO,
        rounds: Some(1),
        traffic,
        split: None,
        permission: Permission::default(),
    };
    // Returns the writes that were left.
    let live = |writes: usize| {
        let (card, left, folder) = (Rc::new(RefCell::new(open(&desk))), Rc::new(Cell::new(writes)), desk.path("watch"));
        _ = std::fs::remove_dir_all(&folder);
        let mut host: Device =
            Device::open(Box::new(Mortal(card.clone(), left.clone())) as Box<dyn Transport>).unwrap();
        let finished = device::watch(slice::from_mut(&mut host), &first, &folder, &settings, &Quiet).is_ok();
        assert_eq!(finished, writes == usize::MAX);
        let mut card = card.borrow_mut();
        let (label, table) = (card.label().unwrap().unwrap(), card.read_map().unwrap());
        assert!(
            table.digest(&first.manifest.rule) == label.map
                && desk.read("watch/log.json").contains(&label.map.to_string())
        );
        let resumed = device::watch(
            slice::from_mut(&mut card),
            &first,
            &folder,
            &Watch { rounds: Some(0), ..settings.clone() },
            &Quiet,
        )
        .unwrap();
        assert!(
            resumed.problems.is_empty() && card.read_map().unwrap() == Trigger::open(&resumed.trigger).unwrap().table
        );
        assert!(
            resumed.version == 1 || resumed.waiting > 0 || folder.join("set-aside-1.raw.npy").exists(),
            "misses were lost"
        );
        left.get()
    };
    let all = usize::MAX - live(usize::MAX);
    // The switch, a write of the standby copy, the release of the buffer, and the look before it.
    for short in [1, 8, 12, 13] {
        live(all - short);
    }
}

#[test]
fn a_rare_stuck_input_stops_the_watch_and_is_never_learned() {
    let desk = Desk::new();
    let mut count = 0;
    altered(&desk, "build.csv", "traffic.txt", |values| {
        count += 1;
        values[4] = if count % 100 == 0 { 0.9 } else { values[4] };
    });
    let watch = "device watch --device sim:proved --out watch --events traffic.txt --round-events 5000";
    let stopped = desk.exits(1, watch);
    let problem = stopped["problems"][0].as_str().unwrap();
    assert!(problem.contains("\"girth\", looks broken") && problem.contains("stuck at 0."), "{problem}");
    assert!(!problem.contains("jumped") && stopped["version"] == 0, "{stopped}");

    let watched = desk.json(&format!("{watch} --jump 1000"));
    assert!(number(&watched["broken"]) > 150.0 && desk.path("watch/set-aside-broken.raw.npy").exists(), "{watched}");
    altered(&desk, "test.csv", "stuck.txt", |values| values[4] = 0.9);
    let flagged = |name: &str| number(&desk.json(&format!("run {name} --events stuck.txt --out run.csv"))["miss_rate"]);
    assert!(flagged("proved") > 0.75 && flagged(watched["trigger"].as_str().unwrap()) >= 0.95 * flagged("proved"));

    desk.json("update proved --events watch/set-aside-broken.raw.npy --raw --out admitted");
    assert!(flagged("admitted") < 0.9 * flagged("proved"));
}

#[test]
fn a_watch_on_shards_learns_what_one_on_the_whole_map_does() {
    let desk = Desk::new();
    drifted(&desk);
    desk.json("device split proved --shards 2 --out split");
    let (shards, options) =
        ("--device sim:split/shard-0 --device sim:split/shard-1", "--events drifted.txt --jump 200");
    let watch = |devices: &str, out: &str| {
        desk.json(&format!("device watch proved {devices} {options} --round-events 2000 --rounds 3 --out {out}"))
    };
    let (whole, parts) = (watch("--device sim:proved", "whole"), watch(shards, "watch"));
    assert!(number(&whole["version"]) > 0.0 && whole["rounds"] == parts["rounds"], "{whole}\n{parts}");
    let map = |watched: &Value| trigger(&desk, watched["trigger"].as_str().unwrap()).manifest.map;
    assert_eq!(map(&whole), map(&parts));

    let back = desk.json(&format!("device rollback watch {shards} --split split --to 0"));
    assert_eq!(back["label"]["map"], trigger(&desk, "split/shard-0").manifest.map.to_string());
    desk.refuses(&format!("device watch split/shard-0 {shards} {options} --out other"), &["one shard of a map"]);
    let twice = format!("device watch proved --device sim:proved --device sim:proved {options} --out other");
    desk.refuses(&twice, &["cannot tell its own misses"]);
}
