//! A trigger on a simulated device. What needs one device over several steps uses the library.

use std::{fs, path::Path};

use phaze_flow::{
    Quiet, Source, Trigger,
    certify::Simulation,
    device::{self, Address, Device, Permission, Which},
};
use phaze_host::{Error, Transport, Xdma};
use phaze_registers::{BEAT_BYTES, Register, result};
use phaze_sim::device::SimulatedCard;

use crate::{Desk, number};

pub fn open(desk: &Desk) -> Device {
    device::open(&Address::Sim(desk.path("proved")), &Quiet).unwrap()
}

pub fn trigger(desk: &Desk, name: &str) -> Trigger {
    Trigger::open(&desk.path(name)).unwrap()
}

/// Checks that a device which runs `running` takes `next` only when it is told to replace it.
pub fn assert_refused_after(desk: &Desk, running: &str, next: &str, reason: &str) {
    let (mut device, allowed) = (open(desk), Permission { uncertified: true, ..Permission::default() });
    let first = device::load(&mut device, &trigger(desk, running), None, allowed, &Quiet).unwrap();
    let refused = device::load(&mut device, &trigger(desk, next), None, allowed, &Quiet).unwrap();
    assert!(!refused.loaded && refused.problems[0].contains(reason), "{refused:?}");
    assert_eq!(device.label().unwrap(), Some(first.label));
    let replace = Permission { replace: true, ..allowed };
    let forced = device::load(&mut device, &trigger(desk, next), None, replace, &Quiet).unwrap();
    assert_eq!(device.label().unwrap(), Some(forced.label));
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
    assert!(device::inject(&mut device, &other, &source, None, &Quiet).unwrap().checked.mismatches > 0);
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
    fs::copy(desk.path("proved/certificate/map.bin"), desk.path("new/certificate/map.bin")).unwrap();
    assert_eq!(desk.exits(1, "device load new --device sim:trigger --uncertified --replace")["loaded"], false);
}

#[test]
fn a_map_under_another_rule_needs_replace_whether_or_not_it_is_certified() {
    let desk = Desk::new();
    desk.write("bits.toml", "[[bit]]\nname = 'top'\nsignal = ['top']\nthreshold = 0.9");
    for name in ["proved", "trigger"] {
        desk.json(&format!("retune {name} --config bits.toml --events build.csv --out tuned-{name}"));
        assert_refused_after(&desk, name, &format!("tuned-{name}"), "another decision rule");
    }

    // The first release's host named no rule.
    let (mut device, proved, asked) = (open(&desk), trigger(&desk, "proved"), Permission::default());
    let label = device::load(&mut device, &proved, None, asked, &Quiet).unwrap().label;
    device.load(proved.manifest.hardware.identity, &proved.table, label).unwrap();
    assert!(!device::load(&mut device, &trigger(&desk, "tuned-proved"), None, asked, &Quiet).unwrap().loaded);
    assert!(device::load(&mut device, &proved, None, asked, &Quiet).unwrap().loaded);
}

/// A board that cannot keep its clock: the last result of every batch has a wrong decision.
struct Slow(Device);

impl Transport for Slow {
    fn read(&mut self, register: Register, words: &mut [u32]) -> Result<(), Error> {
        self.0.transport().read(register, words)
    }

    fn write(&mut self, register: Register, words: &[u32]) -> Result<(), Error> {
        self.0.transport().write(register, words)
    }

    fn exchange(&mut self, bits: u32, events: &[u8], results: &mut [u8]) -> Result<(), Error> {
        self.0.transport().exchange(bits, events, results)?;
        results[results.len() - BEAT_BYTES + result::DECISION.shift as usize / 8] ^= 1;
        Ok(())
    }
}

#[test]
fn the_first_load_tests_the_device_and_leaves_no_map_on_one_that_fails() {
    let desk = Desk::new();
    let proved = trigger(&desk, "proved");
    let load = |device: &mut Device| device::load(device, &proved, None, Permission::default(), &Quiet).unwrap();
    let mut sound = open(&desk);
    assert!(load(&mut sound).test.is_some_and(|test| test.events > 1000 && test.mismatches == 0));
    let status = sound.status().unwrap();
    assert_eq!((status.map_enabled, status.counters.events, status.misses_held), (true, 0, 0));
    assert!(load(&mut sound).test.is_none());

    let mut slow: Device = Device::open(Box::new(Slow(open(&desk))) as Box<dyn Transport>).unwrap();
    for _ in 0..2 {
        let failed = load(&mut slow);
        assert!(!failed.loaded && failed.problems[0].contains("answered 1 of") && !slow.map_enabled().unwrap());
    }
}

#[test]
fn a_device_with_the_first_releases_shell_still_loads() {
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/first-release");
    let trigger = Trigger::open(&stored).unwrap();
    let mut project = phaze_hw::Shell::Dma.project(&phaze_flow::firmware::description(&trigger)).unwrap();
    project.sources.retain(|(name, _)| name.ends_with("_dma.v") || name.ends_with("_async_fifo.v"));
    for file in trigger.list("shell").unwrap().iter().filter(|file| file.extension().is_some_and(|end| end == "sv")) {
        let name = file.file_name().unwrap().to_str().unwrap();
        project.sources.push((name.into(), fs::read_to_string(stored.join(file)).unwrap()));
    }
    let card = Xdma::new(SimulatedCard::around(project, &trigger.verilog().unwrap()).unwrap());
    let mut device: Device = Device::open(Box::new(card) as Box<dyn Transport>).unwrap();
    let permission = Permission { simulation: Simulation::Skip, ..Permission::default() };
    for first in [true, false] {
        let loaded = device::load(&mut device, &trigger, None, permission, &Quiet).unwrap();
        assert!(loaded.loaded && loaded.test.is_some() == first, "{loaded:?}");
    }
    let status = device.status().unwrap();
    assert_eq!((status.info.revision, status.misses_held, status.miss_prescale), (0, 0, 1));
    assert!(status.rule.is_some() && device.read_map().unwrap() == trigger.table);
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
    device::misses(&mut device, &trigger, Some(&traffic), true, None, &Quiet).unwrap();
    assert!(device::misses(&mut device, &trigger, None, true, Some(&nowhere), &Quiet).is_err());
    device::misses(&mut device, &trigger, None, true, Some(&desk.path("raw.csv")), &Quiet).unwrap();
    assert_eq!((read("raw.csv", true).unwrap().events, device.status().unwrap().misses_held), (missed, 0));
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
    desk.refuses("device split proved --shards 3 --out other", &["expected 2, 4"]);
    desk.refuses("device split split/shard-0 --shards 2 --out other", &["one shard of a map"]);
    desk.refuses("update split/shard-0 --events test.csv --out other", &["one shard of a map"]);

    // The same early exit on other hardware, as if the code generator had changed since the split.
    desk.build_with("tag_bits = 9", "", "other");
    let load = "device load other --shard 2 --shards 4 --uncertified --device sim:split/shard-0";
    assert!(desk.exits(1, load)["problems"][0].to_string().contains("give --split"));
    assert_eq!(desk.json(&format!("{load} --split split"))["label"]["map"], loaded["label"]["map"]);
    assert!(
        desk.exits(1, "device load other --uncertified --device sim:proved")["problems"][0]
            .to_string()
            .contains("has the identity")
    );
    desk.edit("split/shard-2/trigger.json", |text| text.replace("\"tag_bits\": 12", "\"tag_bits\": 9"));
    desk.refuses(&format!("{load} --split split"), &["shard-2", "restore it"]);
}

#[test]
fn a_certified_shard_comes_from_the_certificate_and_not_from_the_votes_file() {
    let desk = Desk::new();
    desk.json("device split proved --shards 4 --out split");
    for name in ["proved", "trigger"] {
        let mut votes: serde_json::Value = serde_json::from_str(&desk.read(&format!("{name}/votes.json"))).unwrap();
        let moved = |(key, tally): (&String, &serde_json::Value)| {
            ((key.parse::<u64>().unwrap() ^ (1 << 63)).to_string(), tally.clone())
        };
        votes["tallies"] = votes["tallies"].as_object().unwrap().iter().map(moved).collect();
        desk.write(&format!("{name}/votes.json"), votes.to_string());
    }
    let mut device = device::open(&Address::Sim(desk.path("split/shard-0")), &Quiet).unwrap();
    let (shard, permission) =
        (Which::new(2, 4, None).unwrap(), Permission { uncertified: true, ..Permission::default() });
    assert!(device::load(&mut device, &trigger(&desk, "trigger"), Some(&shard), permission, &Quiet).is_err());
    assert!(device::load(&mut device, &trigger(&desk, "proved"), Some(&shard), permission, &Quiet).unwrap().loaded);
    assert!(device.read_map().unwrap() == trigger(&desk, "split/shard-2").table);
}
