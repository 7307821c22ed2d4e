//! Runs the first generator's C++ emulator against the golden model.

use std::{
    fs::{self, File},
    process::{Command, Stdio},
};

use anyhow::{Context, Result};
use itertools::Itertools;
use phaze_files::Scratch;
use phaze_net::{Events, is_saturated};
use phaze_trigger::Trigger;

use super::{parts::Files, sandbox};

/// The driver answers each event with the built-in map, and then with the file's.
const MAPS: [&str; 2] = ["its built-in map", "map.txt"];

/// The files that hold the early exit and the map. The others are the same for every trigger.
pub(super) fn simulated_files(trigger: &Trigger) -> [String; 2] {
    [format!("{}.hpp", trigger.manifest.config.name), "map.txt".into()]
}

/// How the emulator in `files` fails to give the golden model's answers.
pub(super) fn simulate(trigger: &Trigger, files: &Files, events: &Events) -> Result<Option<String>> {
    let (scratch, names) = (Scratch::new()?, simulated_files(trigger));
    let path = |name: &str| scratch.path().join(name);
    let (input, expected) = exercise(trigger, events);
    names.iter().try_for_each(|name| fs::write(path(name), &files[name]))?;
    fs::write(path("driver.cpp"), include_str!("driver.cpp"))?;
    fs::write(path("input"), input)?;

    // The compiler's messages are dropped, since they could quote any file that the header includes.
    let compile = |arguments: &[&str]| {
        let mut compiler = Command::new("c++");
        compiler
            .current_dir(scratch.path())
            .env("TMPDIR", scratch.path())
            .args(["-std=c++17", "-fno-lto", "-w"])
            .args(arguments);
        sandbox::limit(compiler.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()));
        compiler.status().context("cannot run the compiler c++")
    };
    let namespace = format!("-DTRIGGER=phaze_{}", trigger.manifest.config.name);
    if !compile(&["-include", &names[0], &namespace, "driver.cpp", "-o", "driver"])?.success() {
        return Ok(Some(format!("emulator/{} does not compile with c++ -std=c++17", names[0])));
    }
    let mut driver = Command::new(path("driver"));
    driver.current_dir(scratch.path()).stdin(File::open(path("input"))?).stdout(File::create(path("output"))?);
    sandbox::confine(driver.stderr(Stdio::null()))?;
    let status = driver.status().context("cannot run the emulator in its sandbox")?;
    if !status.success() {
        return Ok(Some(format!("emulator/ refuses its own map.txt, or fails on an event ({status})")));
    }
    let output = fs::read(path("output"))?;
    let output = String::from_utf8_lossy(&output);
    let mut lines = output.lines().zip_longest(&expected);
    let wrong = lines.position(|pair| pair.both().is_none_or(|(seen, expected)| seen != expected));
    Ok(wrong.map(|line| match (line / MAPS.len(), MAPS[line % MAPS.len()]) {
        (0, map) => format!("emulator/ is for another trigger: {map} has another digest"),
        (event, map) => format!("emulator/ differs from the golden model with {map}, first at event {}", event - 1),
    }))
}

/// The driver's input for `events`, and the lines that it must print.
fn exercise(trigger: &Trigger, events: &Events) -> (Vec<u8>, Vec<String>) {
    let formats = || trigger.manifest.features.iter().map(|feature| feature.format).cycle();
    // Between the steps too, so that the rounding counts.
    let shares = [0.0, 0.25, 0.5, 0.75, 0.0].into_iter().cycle().flat_map(|share| vec![share; events.width()]);
    let values = events.values().iter().zip(formats()).zip(shares);
    let values = values.map(|((&raw, format), share)| (format.value(raw) + share * format.step) as f32).collect_vec();
    let raw = values.iter().zip(formats()).map(|(&value, format)| format.quantise(value).raw).collect_vec();

    let answers = trigger.golden().run(&raw).into_iter().zip(raw.chunks(events.width())).map(|(answer, event)| {
        let (decision, saturated) = (answer.lookup.decision, is_saturated(trigger.early_exit.graph.inputs(), event));
        let (hit, decision) = (u8::from(decision.is_some()), decision.unwrap_or_default().0);
        format!("{hit} {decision} {} {}", answer.fingerprint.0, u8::from(saturated))
    });
    let lines = [trigger.manifest.map.to_string()].into_iter().chain(answers).flat_map(|line| vec![line; MAPS.len()]);
    (values.into_iter().flat_map(f32::to_ne_bytes).collect(), lines.collect())
}
