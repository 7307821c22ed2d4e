//! The shells under Icarus Verilog, where a register with no initial value is unknown and spreads.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Command, Stdio},
};

use phaze_host::{Answer, Device, Error, Transport};
use phaze_hw::{Board, Project, Shell};
use phaze_registers::{BEAT_BYTES, COMMAND, MISS_DATA, MISSES, Register, command, serial};
use phaze_sim::device::PLL_STAND_IN;

use crate::trigger::Trigger;

/// `icarus.sv` around one shell.
struct Icarus {
    child: Child,
    replies: BufReader<ChildStdout>,
    _folder: tempfile::TempDir,
}

impl Icarus {
    fn start(trigger: &Trigger, project: Project, kind: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let own =
            [PLL_STAND_IN, ("icarus.sv", include_str!("icarus.sv"))].map(|(name, text)| (name.into(), text.into()));
        let sources = [&project.sources[..], &own, &trigger.core].concat();
        sources.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
        let values = [
            ("EVENT_BITS", trigger.description.event_bits),
            ("EVENT", serial::EVENT),
            ("FIRE", serial::FIRE),
            ("RESULT", serial::RESULT),
        ];
        let compiled = Command::new("iverilog")
            .current_dir(&folder)
            .args(["-g2012", "-s", "bench", &format!("-D{kind}"), &format!("-DTOP={}", project.top)])
            .args(values.map(|(name, value)| format!("-D{name}={value}")))
            .args(sources.iter().map(|(name, _)| name))
            .output()
            .expect("Icarus Verilog is installed");
        assert!(compiled.status.success(), "{}", String::from_utf8_lossy(&compiled.stderr));
        let mut run = Command::new("vvp");
        let mut child =
            run.current_dir(&folder).arg("a.out").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { replies: BufReader::new(child.stdout.take().unwrap()), child, _folder: folder }
    }

    /// Fails if any bit of the reply is unknown.
    fn ask(&mut self, request: String) -> u128 {
        writeln!(self.child.stdin.as_ref().unwrap(), "{request}").unwrap();
        let mut reply = String::new();
        self.replies.read_line(&mut reply).unwrap();
        u128::from_str_radix(reply.trim(), 16).unwrap_or_else(|_| panic!("{request} gave {reply:?}"))
    }
}

impl Drop for Icarus {
    fn drop(&mut self) {
        // The bench ends with its input.
        self.child.wait().unwrap();
    }
}

impl Transport for Icarus {
    fn read(&mut self, register: Register, words: &mut [u32]) -> Result<(), Error> {
        for (word, address) in words.iter_mut().zip(register.addresses()) {
            *word = self.ask(format!("0 {address:x} 0")) as u32;
        }
        Ok(())
    }

    fn write(&mut self, register: Register, words: &[u32]) -> Result<(), Error> {
        for (word, address) in words.iter().zip(register.addresses()) {
            self.ask(format!("1 {address:x} {word:x}"));
        }
        Ok(())
    }

    fn exchange(&mut self, _: u32, events: &[u8], results: &mut [u8]) -> Result<(), Error> {
        let records = events.chunks(events.len() / (results.len() / BEAT_BYTES));
        for (record, result) in records.zip(results.as_chunks_mut().0) {
            let bits: String = record.iter().rev().map(|byte| format!("{byte:02x}")).collect();
            *result = self.ask(format!("2 0 {bits}")).to_le_bytes();
        }
        Ok(())
    }
}

/// Uses a shell that was never reset.
fn check(shell: Shell, kind: &str) {
    let trigger = Trigger::standard();
    let (mut device, events) = (
        Device::open(Icarus::start(trigger, shell.project(&trigger.description).unwrap(), kind)).unwrap(),
        trigger.events(22, 12),
    );
    let (table, label) = trigger.map(&events, 0);
    trigger.load(&mut device, &table, label);
    let expected = trigger.answers(&table, &events);
    assert_eq!(device.inject(&trigger.ranges, &events).unwrap(), expected);
    let missed = events.select((0..events.len()).filter(|&event| !expected[event].hit));
    assert!(!missed.is_empty() && device.misses(&trigger.ranges).unwrap().events == missed);
    let counters = device.status().unwrap().counters;
    assert_eq!((counters.events, counters.misses, counters.scrub_failures), (12, missed.len() as u64, 0));
}

#[test]
fn the_ipbus_shell_gives_no_unknown_bit() {
    check(Shell::Ipbus, "IPBUS");
}

#[test]
fn the_axi_and_dma_shells_give_no_unknown_bit() {
    check(Shell::Dma, "DMA");
}

#[test]
fn the_ecp5_board_gives_no_unknown_bit() {
    // The UART is slow to simulate, so this is one event and what it leaves behind.
    let (trigger, mut words) = (Trigger::standard(), [0; 2]);
    let (mut board, events) =
        (Icarus::start(trigger, Board::Ecp5Evn.project(&trigger.description).unwrap(), "ECP5"), trigger.events(22, 1));
    let (record, mut result) = (trigger.records(&events).concat(), [0; BEAT_BYTES]);
    board.exchange(0, &record, &mut result).unwrap();
    assert_eq!(
        Answer::from_record(u128::from_le_bytes(result), trigger.description.layout).fingerprint,
        trigger.fingerprint(events.row(0))
    );
    board.write(COMMAND, &[command::LATCH_COUNTERS.mask()]).unwrap();
    board.read(MISSES, &mut words).unwrap();
    assert_eq!(words, [1, 0]);
    board.read(MISS_DATA, &mut words).unwrap();
    assert_eq!(words.map(u32::to_le_bytes).as_flattened(), &record[..8]);
}
