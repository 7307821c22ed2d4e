//! A trigger on a simulated device. What needs one device over several steps uses the library.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    time::Duration,
};

use phaze_flow::{
    Quiet, Source, Trigger,
    device::{self, Address, Device, Permission, Watch},
};
use phaze_host::{Error, Transport};
use phaze_registers::Register;
use serde_json::Value;

use crate::{Desk, number};

fn open(desk: &Desk) -> Device {
    device::open(&Address::Sim(desk.path("proved")), &Quiet).unwrap()
}

fn trigger(desk: &Desk, name: &str) -> Trigger {
    Trigger::open(&desk.path(name)).unwrap()
}

/// Checks that a device which runs `running` takes `next` only when it is told to replace it.
pub fn assert_refused_after(desk: &Desk, running: &str, next: &str, reason: &str) {
    let (mut device, allowed) = (open(desk), Permission { uncertified: true, replace: false });
    let first = device::load(&mut device, &trigger(desk, running), None, allowed, &Quiet).unwrap();
    let refused = device::load(&mut device, &trigger(desk, next), None, allowed, &Quiet).unwrap();
    assert!(!refused.loaded && refused.problems[0].contains(reason), "{refused:?}");
    assert_eq!(device.label().unwrap(), Some(first.label));
    let replace = Permission { replace: true, ..allowed };
    let forced = device::load(&mut device, &trigger(desk, next), None, replace, &Quiet).unwrap();
    assert_eq!(device.label().unwrap(), Some(forced.label));
}

/// Writes the events of `from` with `change` applied to each one's values.
fn altered(desk: &Desk, from: &str, to: &str, change: impl Fn(&mut [f32])) {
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
fn inject_writes_what_run_writes_and_notices_wrong_hardware() {
    let desk = Desk::new();
    desk.json("run trigger --events test.csv --out run.csv");
    let seen = desk.json("device inject --device sim:trigger --events test.csv --out device.csv");
    assert_eq!((&seen["events"], &seen["mismatches"]), (&5000.into(), &0.into()));
    assert!(desk.read("run.csv") == desk.read("device.csv"));
    assert_eq!(desk.json("device status --device sim:trigger")["map_enabled"], false);
    assert_eq!(desk.json("device set --device sim:trigger --default-decision 4")["default_decision"], 4);

    let (mut device, mut other) = (open(&desk), trigger(&desk, "proved"));
    let source = Source::new([desk.path("test.csv")]);
    assert!(
        device::inject(&mut device, &other, &source, None, &Quiet).unwrap_err().to_string().contains("not running")
    );
    device::load(&mut device, &other, None, Permission::default(), &Quiet).unwrap();
    desk.json("update trigger --events test.csv --out new");
    other.table = trigger(&desk, "new").table;
    assert!(device::inject(&mut device, &other, &source, None, &Quiet).unwrap().mismatches > 0);
}

#[test]
fn only_a_certified_map_that_continues_the_running_one_loads_unasked() {
    let desk = Desk::new();
    assert!(desk.exits(1, "device load --device sim:trigger")["problems"][0].to_string().contains("not certified"));
    desk.json("device load --device sim:trigger --uncertified");
    desk.json("update proved --events test.csv --out new");
    let mut device = open(&desk);
    for name in ["proved", "new"] {
        assert!(device::load(&mut device, &trigger(&desk, name), None, Permission::default(), &Quiet).unwrap().loaded);
    }
    assert_refused_after(&desk, "new", "proved", "does not extend");
    assert_refused_after(&desk, "proved", "trigger", "has no certificate");
    std::fs::copy(desk.path("proved/certificate/map.bin"), desk.path("new/certificate/map.bin")).unwrap();
    assert_eq!(desk.exits(1, "device load new --device sim:trigger --uncertified --replace")["loaded"], false);
}

#[test]
fn drained_misses_read_back_as_the_same_integers() {
    let desk = Desk::new();
    let trigger = trigger(&desk, "trigger");
    let read = |name: &str, raw| Source { raw, ..Source::new([desk.path(name)]) }.read(&trigger.manifest.features);
    let events = read("test.csv", false).unwrap().events;
    let answers = trigger.golden().run(events.values());
    let missed = events.select((0..events.len()).filter(|&event| answers[event].lookup.decision.is_none()));
    for name in ["misses.csv", "misses.npy"] {
        let found = desk.json(&format!("device misses --device sim:trigger --events test.csv --out {name}"));
        assert!(found["events"] == missed.len() && read(name, false).unwrap().events == missed);
    }
    desk.refuses("device misses --device sim:trigger --out misses.csv", &["may hold earlier misses"]);
    assert_eq!(desk.json("update trigger --events misses.csv --out new")["missed_before"]["value"], 1.0);

    let mut device = device::open_for(&Address::Sim(desk.path("trigger")), &trigger, &Quiet).unwrap();
    let (traffic, nowhere) = (Source::new([desk.path("test.csv")]), desk.path("no/folder.csv"));
    assert!(device::misses(&mut device, &trigger, Some(&traffic), true, Some(&nowhere), &Quiet).is_err());
    device::misses(&mut device, &trigger, None, true, Some(&desk.path("raw.csv")), &Quiet).unwrap();
    assert_eq!((read("raw.csv", true).unwrap().events, device.status().unwrap().misses_held), (missed, 0));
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
        permission: Permission::default(),
    };
    // Returns the writes that were left.
    let live = |writes: usize| {
        let (card, left, folder) = (Rc::new(RefCell::new(open(&desk))), Rc::new(Cell::new(writes)), desk.path("watch"));
        _ = std::fs::remove_dir_all(&folder);
        let mut host: Device =
            Device::open(Box::new(Mortal(card.clone(), left.clone())) as Box<dyn Transport>).unwrap();
        let finished = device::watch(&mut host, &first, &folder, &settings, &Quiet).is_ok();
        assert_eq!(finished, writes == usize::MAX);
        let mut card = card.borrow_mut();
        let (label, table) = (card.label().unwrap().unwrap(), card.read_map().unwrap());
        assert!(
            table.digest(&first.manifest.rule) == label.map
                && desk.read("watch/log.json").contains(&label.map.to_string())
        );
        let resumed =
            device::watch(&mut card, &first, &folder, &Watch { rounds: Some(0), ..settings.clone() }, &Quiet).unwrap();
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
    for short in [1, 7, 9, 10] {
        live(all - short);
    }
}

#[test]
fn the_shards_together_answer_as_the_whole_map() {
    let desk = Desk::new();
    let split = desk.json("device split proved --shards 4 --out split");
    let entries: f64 = split["entries"].as_array().unwrap().iter().map(number).sum();
    assert_eq!(entries, number(&desk.json("verify proved")["entries"]));
    assert!(desk.read("split/toy_merge.sv").contains("module toy_merge"));
    let hits = |name: &str| {
        desk.json(&format!("run {name} --events test.csv --out run.csv"));
        let text = desk.read("run.csv");
        text.lines().filter(|line| line.contains(",1,")).map(String::from).collect::<Vec<_>>()
    };
    let (mut whole, mut parts) = (hits("proved"), Vec::new());
    for shard in (0..4).map(|index| format!("split/shard-{index}")) {
        assert!(desk.tree(&format!("{shard}/rtl")) == desk.tree("split/shard-0/rtl"));
        parts.extend(hits(&shard));
    }
    whole.sort();
    parts.sort();
    assert!(whole == parts);
    let loaded = desk.json("device load proved --shard 2 --shards 4 --device sim:split/shard-0");
    assert_eq!(loaded["label"]["map"], trigger(&desk, "split/shard-2").manifest.map.to_string());
    assert!(loaded["label"]["certified"].is_object());
    let refused = desk.exits(1, "device load proved --device sim:split/shard-0");
    assert!(refused["problems"][0].to_string().contains("holds build"));
    desk.refuses("device split proved --shards 3 --out other", &["expected 2, 4"]);
    desk.refuses("device split split/shard-0 --shards 2 --out other", &["one shard of a map"]);
    desk.refuses("update split/shard-0 --events test.csv --out other", &["one shard of a map"]);
    for name in ["proved", "split/shard-0"] {
        let watch = format!("device watch {name} --device sim:split/shard-0 --events test.csv --out watch");
        desk.refuses(&watch, &["does not work on shards"]);
    }

    // As if the code generator had changed since the split.
    desk.edit("proved/trigger.json", |text| text.replace("\"max_latency\": null", "\"max_latency\": 30"));
    let load = "device load proved --shard 2 --shards 4 --device sim:split/shard-0";
    assert!(desk.exits(1, load)["problems"][0].to_string().contains("give --split"));
    assert_eq!(desk.json(&format!("{load} --split split"))["label"], loaded["label"]);
    desk.refuses("device load proved --shard 1 --shards 2 --split split --device sim:proved", &["does not hold 2"]);
}
