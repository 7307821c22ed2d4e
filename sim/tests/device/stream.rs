//! The AXI shell while events flow.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use phaze_host::{Answer, Device, Error, Transport};
use phaze_hw::{Project, Shell};
use phaze_registers::{DEFAULT_DECISION, Register};
use phaze_sim::device::{AXI_LITE_PORTS, Rig, instantiate};
use rand::Rng;

use crate::trigger::Trigger;

#[rustfmt::skip]
const PORTS: [&str; 15] = [
    "clk", "rst", "latch", "s_axi_aclk", "s_axi_aresetn", "s_axis_tvalid", "s_axis_tready", "s_axis_tdata",
    "s_axis_tuser", "s_axis_tlast", "m_axis_tvalid", "m_axis_tready", "m_axis_tdata", "m_axis_tuser", "m_axis_tlast",
];
/// The events repeat after this many, and so do their tags.
pub const PERIOD: usize = 16;
/// A gap in the traffic comes once in this many cycles.
const ORBIT: u32 = 101;

/// The registers of a shell whose events come from elsewhere.
pub struct Registers(pub Rig);

impl Registers {
    /// Opens `project`, an AXI shell around the core of `trigger`.
    pub fn open(project: Project, trigger: &Trigger, host_mhz: f64) -> Device<Self> {
        let instance = instantiate(project, &trigger.core, &[&PORTS[..], &AXI_LITE_PORTS].concat()).unwrap();
        let mut rig = Rig::new(instance, 80.0, "s_axi_aclk", host_mhz);
        rig.set("s_axi_aresetn", true);
        Device::open(Self(rig)).unwrap()
    }
}

impl Transport for Registers {
    fn read(&mut self, register: Register, words: &mut [u32]) -> Result<(), Error> {
        words.iter_mut().zip(register.addresses()).try_for_each(|(word, at)| self.0.read(4 * at).map(|w| *word = w))?;
        Ok(())
    }

    fn write(&mut self, register: Register, words: &[u32]) -> Result<(), Error> {
        Ok(words.iter().zip(register.addresses()).try_for_each(|(&word, at)| self.0.write(4 * at, word, 0xf))?)
    }

    fn exchange(&mut self, _: u32, _: &[u8], _: &mut [u8]) -> Result<(), Error> {
        unreachable!("these tests drive the stream themselves")
    }
}

#[derive(Default)]
pub struct Log {
    /// Each answer, and the cycles that it took.
    pub answers: Vec<(Answer, u32)>,
    pub refusals: usize,
}

fn shell(host_mhz: f64) -> Device<Registers> {
    let trigger = Trigger::standard();
    Registers::open(Shell::Axi.project(&trigger.description).unwrap(), trigger, host_mhz)
}

/// Offers an event in every cycle but for a `gap` in each orbit, takes a result in the `ready` share of
/// cycles, and checks tags and tlast.
pub fn start_traffic(rig: &mut Rig, trigger: &Trigger, ready: f64, gap: u32) -> Arc<Mutex<Log>> {
    let (records, log) = (trigger.records(&trigger.events(13, PERIOD)), Arc::new(Mutex::new(Log::default())));
    let [_, _, _, _, _, valid, accepts, data, tag, last, out_valid, out_ready, out_data, out_tag, out_last] =
        PORTS.map(|name| rig.instance.port(name));
    let (tags, layout) = (PERIOD.min(1 << trigger.description.tag_bits), trigger.description.layout);
    let (shared, mut rng) = (log.clone(), phaze_net::random::seeded(14));
    let (mut cycle, mut sent, mut sent_at) = (0, 0, VecDeque::new());
    rig.traffic = Some(Box::new(move |shell| {
        let (mut log, taking) = (shared.lock().unwrap(), rng.random_bool(ready));
        let offered = cycle % ORBIT >= gap;
        shell.bytes_mut(data).iter_mut().zip(&records[sent % PERIOD]).for_each(|(byte, &new)| *byte = new);
        for (port, value) in
            [(valid, offered.into()), (tag, sent % tags), (last, (sent % 7 == 0).into()), (out_ready, taking.into())]
        {
            shell.set(port, value as u128);
        }
        if shell.get(accepts) == 0 {
            log.refusals += 1;
        } else if offered {
            sent += 1;
            sent_at.push_back(cycle);
        }
        if taking && shell.get(out_valid) == 1 {
            let index = log.answers.len();
            assert_eq!((shell.get(out_tag) as usize, shell.get(out_last) == 1), (index % tags, index % 7 == 0));
            log.answers.push((Answer::from_record(shell.get(out_data), layout), cycle - sent_at.pop_front().unwrap()));
        }
        cycle += 1;
    }));
    log
}

#[test]
fn a_thousand_switches_at_full_rate_lose_delay_and_mix_nothing() {
    let trigger = Trigger::standard();
    let (mut device, events) = (shell(190.0), trigger.events(13, PERIOD));
    // With three maps in two copies, every load changes the copy that it writes.
    let maps = [0, 1, 2].map(|version| trigger.map(&events, version));
    let expected = maps.each_ref().map(|(table, _)| trigger.answers(table, &events));
    trigger.load(&mut device, &maps[0].0, maps[0].1);
    let log = start_traffic(&mut device.transport().0, trigger, 1.0, 0);
    (1..=1000).for_each(|switch| trigger.load(&mut device, &maps[switch % 3].0, maps[switch % 3].1));

    let (log, mut switches) = (log.lock().unwrap(), 0);
    for (index, &(answer, cycles)) in log.answers.iter().enumerate() {
        switches += usize::from(answer != expected[switches % 3][index % PERIOD]);
        assert_eq!((answer, cycles), (expected[switches % 3][index % PERIOD], trigger.description.latency + 3));
    }
    assert_eq!((switches, log.refusals), (1000, 0));
}

#[test]
fn a_slow_reader_holds_events_back_and_loses_none() {
    let trigger = Trigger::standard();
    let (mut device, events) = (shell(31.0), trigger.events(13, PERIOD));
    let (table, label) = trigger.map(&events, 0);
    trigger.load(&mut device, &table, label);
    let log = start_traffic(&mut device.transport().0, trigger, 0.3, 0);
    device.transport().0.idle(8000);
    let misses = device.misses(&trigger.ranges).unwrap();
    assert!(!misses.tags.is_empty() && misses.events == events.select(misses.tags.iter().map(|&tag| tag as usize)));
    let (log, expected) = (log.lock().unwrap(), trigger.answers(&table, &events));
    assert!(log.refusals > 1000 && log.answers.len() > 2000);
    assert!(log.answers.iter().zip(expected.iter().cycle()).all(|((answer, _), expected)| answer == expected));
}

#[test]
fn counters_latch_together_under_traffic() {
    let trigger = Trigger::standard();
    let (mut device, (table, label)) = (shell(250.0), trigger.map(&trigger.events(13, PERIOD), 0));
    trigger.load(&mut device, &table, label);
    start_traffic(&mut device.transport().0, trigger, 1.0, 0);
    let mut last = device.counters().unwrap();
    for round in 0..40 {
        let rig = &mut device.transport().0;
        rig.idle(round);
        let counters = if round % 2 == 0 {
            device.counters().unwrap()
        } else {
            rig.set("latch", true);
            rig.idle(2);
            rig.set("latch", false);
            device.latched_counters().unwrap()
        };
        assert!(counters.hits > last.hits && counters.misses > last.misses);
        assert_eq!(counters.hits + counters.misses, counters.events);
        assert_eq!(counters.events - last.events, counters.cycles - last.cycles);
        assert_eq!(device.latched_counters().unwrap(), counters);
        last = counters;
    }
}

#[test]
fn resets_and_partial_writes_leave_the_map_and_settings() {
    let trigger = Trigger::standard();
    let (mut device, (table, label)) = (shell(125.0), trigger.map(&trigger.events(13, PERIOD), 0));
    trigger.load(&mut device, &table, label);
    let rig = &mut device.transport().0;
    rig.write(DEFAULT_DECISION.offset(), 3, 0xf).unwrap();
    assert!(rig.write(DEFAULT_DECISION.offset(), 4, 0x1).is_err());
    for steps in 0..40 {
        rig.set("s_axi_araddr", 0u8);
        rig.handshake(&["s_axi_arvalid"], "s_axi_arready", |_| ()).unwrap();
        (0..steps).for_each(|_| rig.step());
        for reset in [true, false] {
            rig.set("s_axi_aresetn", !reset);
            rig.set("rst", reset);
            rig.step();
        }
        assert_eq!(rig.read(DEFAULT_DECISION.offset()).unwrap(), 3, "reset {steps} cycles into a read");
    }
    assert_eq!((device.label().unwrap(), device.read_map().unwrap()), (Some(label), table));
}
