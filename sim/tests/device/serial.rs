//! The ECP5 board through its UART.

use std::{
    io::{Read, Write},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::Duration,
};

use phaze_host::{Device, Serial};
use phaze_registers::{
    DEFAULT_DECISION, MAGIC, MAGIC_VALUE,
    serial::{reply, request},
};
use phaze_sim::device::SimulatedBoard;
use serialport::{SerialPort, TTYPort};

use crate::trigger::Trigger;

fn board() -> SimulatedBoard {
    let trigger = Trigger::standard();
    let mut board = SimulatedBoard::new(&trigger.description, &trigger.core).unwrap();
    // A UART must bear a partner whose clock is 2% fast.
    board.bit_cycles /= 1.02;
    board
}

#[test]
fn the_driver_works_through_a_pseudo_terminal() {
    let (trigger, mut board, finished) = (Trigger::standard(), board(), AtomicBool::new(false));
    let (mut cable, mut terminal) = TTYPort::pair().unwrap();
    cable.set_timeout(Duration::from_millis(200)).unwrap();
    // An earlier host died with a reply unread, and halfway through its next request.
    terminal.write_all(&[request(MAGIC.address, None); 2].as_flattened()[..10]).unwrap();
    let path = terminal.name().unwrap();
    let host = || {
        let (mut device, events) = (Device::open(Serial::open(&path).unwrap()).unwrap(), trigger.events(16, 60));
        let (table, label) = trigger.map(&events, 0);
        trigger.load(&mut device, &table, label);
        let expected = trigger.answers(&table, &events);
        assert_eq!(device.inject(&trigger.ranges, &events).unwrap(), expected);
        let missed = events.select((0..60).filter(|&index| !expected[index].hit));
        assert_eq!(device.misses(&trigger.ranges).unwrap().events, missed);
        let status = device.status().unwrap();
        assert_eq!((status.label, status.counters.events), (Some(label), 60));
        assert_eq!(status.counters.misses, missed.len() as u64);
    };
    thread::scope(|scope| {
        scope.spawn(|| {
            let mut bytes = [0; 4096];
            while !finished.load(Relaxed) {
                if let Ok(count) = cable.read(&mut bytes) {
                    let replies = board.transfer(&bytes[..count]);
                    cable.write_all(&replies).unwrap();
                }
            }
        });
        let outcome = scope.spawn(host).join();
        finished.store(true, Relaxed);
        outcome.unwrap();
    });
}

#[test]
fn a_damaged_request_is_dropped() {
    let mut board = board();
    let write = request(DEFAULT_DECISION.address, Some(0b10101));
    for bit in 0..8 * write.len() {
        let mut damaged = write;
        damaged[bit / 8] ^= 1 << (bit % 8);
        assert_eq!(board.transfer(&damaged), [0u8; 0], "bit {bit}");
    }
    let mut ask = |frame: [u8; 7]| reply(board.transfer(&frame).try_into().unwrap());
    assert_eq!(ask(request(MAGIC.address, None)), Some(MAGIC_VALUE));
    assert_eq!(ask(request(DEFAULT_DECISION.address, None)), Some(0));
    assert!(ask(write).is_some());
    assert_eq!(ask(request(DEFAULT_DECISION.address, None)), Some(0b10101));
}
