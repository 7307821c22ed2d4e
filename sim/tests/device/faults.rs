//! A host that dies, and transfers that go wrong.

use std::io;

use phaze_host::{Channels, Device, Error, PAGE_BYTES, Transport, Xdma};
use phaze_registers::{self as registers, command};
use phaze_sim::device::{Faults, RING_DESCRIPTORS, SimulatedCard};

use crate::trigger::Trigger;

/// A host that makes only `accesses` more register accesses, and may flip a bit of one write to the map.
struct Mortal<'a> {
    card: &'a mut SimulatedCard,
    accesses: usize,
    flip: Option<u32>,
}

impl Mortal<'_> {
    fn alive(&mut self) -> io::Result<&mut SimulatedCard> {
        self.accesses = self.accesses.checked_sub(1).ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(self.card)
    }
}

impl Channels for Mortal<'_> {
    fn read_user(&mut self, offset: u32) -> io::Result<u32> {
        self.alive()?.read_user(offset)
    }

    fn write_user(&mut self, offset: u32, word: u32) -> io::Result<()> {
        let flip = self.flip.take_if(|&mut victim| victim == offset).is_some();
        self.alive()?.write_user(offset, word ^ u32::from(flip))
    }

    fn send(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.card.send(bytes)
    }

    fn receive(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.card.receive(buffer)
    }
}

#[test]
fn a_host_killed_at_any_point_of_a_load_leaves_a_whole_map() {
    for trigger in Trigger::all() {
        let (mut device, events) = (trigger.card(), trigger.events(5, 20));
        let maps = [0, 1].map(|version| trigger.map(&events, version));
        let expected = maps.each_ref().map(|(table, _)| trigger.answers(table, &events));
        assert_ne!(expected[0], expected[1]);
        let (mut outcomes, single) = ([0; 3], trigger.description.layout.copies() == 1);
        for accesses in 0.. {
            trigger.load(&mut device, &maps[0].0, maps[0].1);
            let host = Xdma::new(Mortal { card: device.transport().channels(), accesses, flip: None });
            let loaded =
                Device::open(host).and_then(|mut host| host.load(trigger.description.identity, &maps[1].0, maps[1].1));
            let version = maps.iter().position(|map| Some(map.1) == device.label().unwrap()).expect("a whole label");
            let answers = device.inject(&trigger.ranges, &events).unwrap();
            if device.map_enabled().unwrap() {
                assert_eq!(answers, expected[version], "killed after {accesses} accesses");
                outcomes[version] += 1;
            } else {
                assert!(version == 0 && answers.iter().all(|answer| !answer.hit));
                outcomes[2] += 1;
            }
            if loaded.is_ok() {
                assert_eq!(version, 1);
                break;
            }
        }
        assert!(outcomes[0] > 0 && outcomes[1] > 0 && (outcomes[2] > 0) == single, "{outcomes:?}");
    }
}

#[test]
fn a_write_that_is_damaged_on_its_way_is_not_switched_to() {
    let trigger = Trigger::standard();
    let (mut device, events) = (trigger.card(), trigger.events(6, 20));
    let [old, new] = [0, 1].map(|version| trigger.map(&events, version));
    trigger.load(&mut device, &old.0, old.1);
    for victim in [registers::MAP_DATA, registers::STANDBY_CERTIFICATE] {
        let host = Mortal { card: device.transport().channels(), accesses: usize::MAX, flip: Some(victim.offset()) };
        let error = Device::open(Xdma::new(host)).unwrap().load(trigger.description.identity, &new.0, new.1);
        assert!(error.unwrap_err().to_string().contains("not switched"));
        assert_eq!((device.label().unwrap(), device.read_map().unwrap()), (Some(old.1), old.0.clone()));
    }
}

#[test]
fn raw_accesses_cannot_touch_the_running_map() {
    for trigger in Trigger::all() {
        let (mut device, (table, label)) = (trigger.card(), trigger.map(&trigger.events(7, 20), 0));
        trigger.load(&mut device, &table, label);
        let raw = device.transport();
        raw.write(registers::MAP_READ_RUNNING, &[1]).unwrap();
        raw.write(registers::MAP_INDEX, &[0]).unwrap();
        raw.write(registers::MAP_DATA, &[u32::MAX; 10]).unwrap();
        raw.write(registers::MAP_DIGEST, &[u32::MAX; 8]).unwrap();
        raw.write(registers::COMMAND, &[command::SWITCH_MAP.mask()]).unwrap();
        assert_eq!((device.label().unwrap(), device.read_map().unwrap()), (Some(label), table));
    }
}

#[test]
fn short_transfers_change_nothing_and_a_timeout_spoils_only_its_own_run() {
    let trigger = Trigger::standard();
    let (mut device, events, others) = (trigger.card(), trigger.events(8, 30), trigger.events(9, 30));
    let (table, label) = trigger.map(&events, 0);
    trigger.load(&mut device, &table, label);
    let expected = trigger.answers(&table, &events);
    for most_beats in 1..8 {
        device.transport().channels().faults = Faults { most_beats: Some(most_beats), timeout_after_beats: None };
        assert_eq!(device.inject(&trigger.ranges, &events).unwrap(), expected);
    }
    // An event takes two beats, and its result one.
    for beats in 0..3 * events.len() {
        device.transport().channels().faults = Faults { most_beats: None, timeout_after_beats: Some(beats) };
        assert!(matches!(device.inject(&trigger.ranges, &others), Err(Error::Timeout)));
        assert_eq!(device.inject(&trigger.ranges, &events).unwrap(), expected, "after a timeout at beat {beats}");
    }
}

#[test]
fn the_card_keeps_the_kernel_drivers_rules() {
    #[repr(align(64))]
    struct Aligned<const N: usize>([u8; N]);
    let mut device = Trigger::standard().card();
    let (card, mut buffer) = (device.transport().channels(), Box::new(Aligned([0; 32 * 5000])));
    let kind = |result: io::Result<usize>| result.unwrap_err().kind();
    assert_eq!(card.read_user(2).unwrap_err().kind(), io::ErrorKind::InvalidInput);
    assert_eq!(kind(card.send(&buffer.0[1..17])), io::ErrorKind::InvalidInput);
    assert_eq!(kind(card.receive(&mut buffer.0[..16])), io::ErrorKind::InvalidInput);
    assert_eq!(kind(card.receive(&mut buffer.0)), io::ErrorKind::TimedOut);
    assert_eq!((card.send(&buffer.0[..96]).unwrap(), card.receive(&mut buffer.0).unwrap()), (96, 48));
    // With nobody reading, the result queue fills and holds the events back.
    assert_eq!(kind(card.send(&buffer.0)), io::ErrorKind::TimedOut);
    let (trigger, events) = (Trigger::standard(), Trigger::standard().events(10, 5));
    let fingerprints = device.inject(&trigger.ranges, &events).unwrap().into_iter().map(|answer| answer.fingerprint);
    assert!(fingerprints.eq(events.rows().map(|event| trigger.fingerprint(event))));
}

/// A card whose shell is of revision 0, and so has none of the later registers.
struct FirstRevision<'a>(&'a mut SimulatedCard);

fn is_later(offset: u32) -> bool {
    (registers::REVISION.offset()..registers::MAP_DIGEST.offset()).contains(&offset)
}

impl Channels for FirstRevision<'_> {
    fn read_user(&mut self, offset: u32) -> io::Result<u32> {
        if is_later(offset) { Ok(0) } else { self.0.read_user(offset) }
    }

    fn write_user(&mut self, offset: u32, word: u32) -> io::Result<()> {
        if is_later(offset) { Ok(()) } else { self.0.write_user(offset, word) }
    }

    fn send(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.send(bytes)
    }

    fn receive(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.receive(buffer)
    }
}

#[test]
fn no_result_is_lost_where_a_ring_of_descriptors_wraps() {
    #[repr(align(4096))]
    struct Pages([u8; 5 * PAGE_BYTES]);
    let trigger = Trigger::standard();
    let (mut device, events) = (trigger.card(), trigger.events(18, 640));
    let (table, label) = trigger.map(&events, 0);
    trigger.load(&mut device, &table, label);
    let expected = trigger.answers(&table, &events);
    for left in 1..6 {
        device.transport().channels().rings = [RING_DESCRIPTORS - left; 2];
        assert!(device.inject(&trigger.ranges, &events).unwrap() == expected, "{left} descriptors before the wrap");
        device.transport().channels().rings = [RING_DESCRIPTORS - left; 2];
        let mut old = Device::open(Xdma::new(FirstRevision(device.transport().channels()))).unwrap();
        assert_eq!((old.info().revision, old.info().layout), (0, table.layout()));
        assert!(old.inject(&trigger.ranges, &events).unwrap() == expected, "revision 0, {left} before the wrap");
    }

    // Framed by the events' tlast, the same batch does lose a result.
    let (card, mut pages) = (device.transport().channels(), Box::new(Pages([0; _])));
    card.rings = [RING_DESCRIPTORS - 1, 0];
    card.send(&pages.0).unwrap();
    let received: usize = (0..2).map(|_| card.receive(&mut pages.0).unwrap()).sum();
    assert!(received < pages.0.len() / 2);
}

#[test]
fn test_events_stay_out_of_the_counters_and_the_miss_buffer() {
    let trigger = Trigger::standard();
    let (mut device, events) = (trigger.card(), trigger.events(19, 100));
    let (table, label) = trigger.map(&events, 0);
    trigger.load(&mut device, &table, label);
    assert_eq!(device.test(&trigger.ranges, &events).unwrap(), trigger.answers(&table, &events));
    let status = device.status().unwrap();
    assert_eq!((status.counters.events, status.misses_held, device.is_tested().unwrap()), (0, 0, false));
    device.set_tested().unwrap();
    assert!(device.is_tested().unwrap());

    let mut old = Device::open(Xdma::new(FirstRevision(device.transport().channels()))).unwrap();
    old.test(&trigger.ranges, &events).unwrap();
    let status = old.status().unwrap();
    assert_eq!((status.misses_held, status.miss_prescale), (0, 1));
}
