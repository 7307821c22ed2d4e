//! The IPbus slave, reached at the addresses in its uHAL table.

use phaze_host::{Device, Error, Transport};
use phaze_hw::Shell;
use phaze_map::Layout;
use phaze_registers::{self as registers, BEAT_BYTES, Register, command};
use phaze_sim::device::{Rig, instantiate};

use crate::trigger::Trigger;

#[rustfmt::skip]
const PORTS: [&str; 12] = [
    "clk", "in_valid", "in_event", "out_valid", "out_result",
    "ipb_clk", "ipb_addr", "ipb_wdata", "ipb_strobe", "ipb_write", "ipb_rdata", "ipb_ack",
];
/// An IPbus master gives up after this many of its cycles.
const TIMEOUT_CYCLES: usize = 255;

struct Master {
    rig: Rig,
    table: String,
    latency: usize,
}

impl Master {
    fn new(trigger: &Trigger, clock_mhz: f64, bus_mhz: f64) -> Self {
        let project = Shell::Ipbus.project(&trigger.description).unwrap();
        let table = project.support[0].1.clone();
        let rig = Rig::new(instantiate(project, &trigger.core, &PORTS).unwrap(), clock_mhz, "ipb_clk", bus_mhz);
        Self { rig, table, latency: trigger.description.latency as usize }
    }

    /// A block transfer, with the strobe high from its first word to its last.
    fn transfer(&mut self, register: Register, words: &mut [u32], write: bool) {
        let document = roxmltree::Document::parse(&self.table).unwrap();
        let id = register.name.to_lowercase();
        let node = document.root_element().children().find(|node| node.attribute("id") == Some(&id)).unwrap();
        assert!(node.attribute("permission").unwrap().contains(if write { 'w' } else { 'r' }));
        let address = u32::from_str_radix(&node.attribute("address").unwrap()[2..], 16).unwrap();
        let step = u32::from(node.attribute("mode") != Some("port"));
        let rig = &mut self.rig;
        rig.set("ipb_write", write);
        rig.set("ipb_strobe", true);
        for (index, word) in words.iter_mut().enumerate() {
            rig.set("ipb_addr", 0x4000_0000 + address + step * index as u32);
            rig.set("ipb_wdata", *word);
            let acknowledged = (0..TIMEOUT_CYCLES).any(|_| {
                rig.step();
                rig.get("ipb_ack") == 1
            });
            assert!(acknowledged);
            *word = rig.get("ipb_rdata") as u32;
            rig.step();
        }
        rig.set("ipb_strobe", false);
        rig.step();
    }
}

impl Transport for Master {
    fn read(&mut self, register: Register, words: &mut [u32]) -> Result<(), Error> {
        self.transfer(register, words, false);
        Ok(())
    }

    fn write(&mut self, register: Register, words: &[u32]) -> Result<(), Error> {
        self.transfer(register, &mut words.to_vec(), true);
        Ok(())
    }

    /// Drives the plain ports, and takes each result a fixed number of cycles later.
    fn exchange(&mut self, _: u32, events: &[u8], results: &mut [u8]) -> Result<(), Error> {
        let design = &mut self.rig.instance;
        let [clk, valid, event, out_valid, out_result, ..] = PORTS.map(|name| design.port(name));
        let (count, latency) = (results.len() / BEAT_BYTES, self.latency);
        let mut records = events.chunks(events.len() / count);
        for cycle in 0..=count + latency {
            let record = records.next();
            design.set(valid, record.is_some().into());
            design.bytes_mut(event).iter_mut().zip(record.unwrap_or(&[])).for_each(|(byte, &new)| *byte = new);
            design.tick(clk);
            let result = cycle.checked_sub(latency).and_then(|index| results.as_chunks_mut().0.get_mut(index));
            assert_eq!(design.get(out_valid) == 1, result.is_some());
            result.into_iter().for_each(|result| *result = design.get(out_result).to_le_bytes());
        }
        Ok(())
    }
}

#[test]
fn the_ipbus_slave_loads_a_map() {
    let trigger = Trigger::standard();
    let (mut device, events) = (Device::open(Master::new(trigger, 80.0, 31.25)).unwrap(), trigger.events(15, 100));
    for version in 0..2 {
        let (table, label) = trigger.map(&events, version);
        trigger.load(&mut device, &table, label);
        assert_eq!(device.inject(&trigger.ranges, &events).unwrap(), trigger.answers(&table, &events));
    }
    assert_eq!(device.status().unwrap().counters.events, 200);
}

#[test]
fn no_access_outlasts_the_masters_timeout_even_with_the_longest_latch() {
    let trigger = Trigger::new("wide", &[9, 8], 3, Layout::new(32, 16, 2).unwrap());
    let events = trigger.events(20, 1);
    for bus_mhz in [31.25, 125.0] {
        let mut device = Device::open(Master::new(&trigger, 40.0, bus_mhz)).unwrap();
        device.set_default_decision(phaze_map::Decision(1 << 31)).unwrap();
        for sent in 1..40 {
            device.inject(&trigger.ranges, &events).unwrap();
            device.transport().rig.idle(7 * sent);
            if bus_mhz < 40.0 {
                // At the usual clock, software that never polls BUSY reads fresh counts too.
                let mut count = [0; 64];
                device.transport().write(registers::COMMAND, &[command::LATCH_COUNTERS.mask()]).unwrap();
                device.transport().read(registers::DECISION_COUNTS, &mut count).unwrap();
                assert_eq!((count[0], u64::from(count[62])), (0, sent));
            }
            let counters = device.counters().unwrap();
            assert_eq!((counters.events, counters.decision_bits[31]), (sent, sent));
        }
    }
}
