//! What the device commands print. Each says whether its checks passed.

use std::path::Path;

use anyhow::Result;
use phaze_flow::{
    counted,
    device::{Drained, Injected, Label, Loaded, Split, Status},
};

use crate::{
    commands::certify::{describe_hardware, describe_model},
    terminal::{Terminal, facts},
};

fn describe(label: &Label) -> Vec<(&'static str, String)> {
    let map = ("Map digest", label.map.to_string());
    match label.certified {
        Some(by) => vec![map, ("Commitment", by.commitment.to_string()), ("Certificate", by.certificate.to_string())],
        None => vec![map, ("Certificate", "none".into())],
    }
}

pub fn load(loaded: &Loaded, terminal: &Terminal) -> Result<bool> {
    let tested = loaded.test.map(|test| ("Test", format!("{} answered rightly", counted(test.events, "event"))));
    let rows = describe(&loaded.label).into_iter().chain(describe_model(loaded.model.as_ref()));
    let rows = rows.chain(describe_hardware(&loaded.hardware)).chain(tested);
    terminal.show(loaded, || match (loaded.loaded, loaded.test) {
        (true, _) => format!("The device runs the map.\n{}", facts(rows)),
        (false, Some(_)) => format!("FAILED; every event is a miss.\n{}", loaded.problems.join("\n")),
        (false, None) => format!("REFUSED; the device is as it was.\n{}", loaded.problems.join("\n")),
    })?;
    Ok(loaded.loaded)
}

pub fn status(status: &Status, terminal: &Terminal) -> Result<bool> {
    let (info, counters) = (&status.info, &status.counters);
    let state = [
        ("Identity", info.identity.to_string()),
        ("Latency", format!("{} at {} MHz", counted(info.latency_cycles, "cycle"), info.clock_mhz)),
        ("Capacity", format!("{} slots, in {}", info.layout.slots(), counted(info.layout.copies(), "copy"))),
        ("Map", if status.map_enabled { "answering" } else { "none: every event is a miss" }.into()),
    ];
    let counts = [
        ("Default decision", status.default_decision.into()),
        ("Miss prescale", status.miss_prescale.into()),
        ("Events", counters.events),
        ("Hits", counters.hits),
        ("Misses", counters.misses),
        ("  in the buffer", status.misses_held.into()),
        ("  dropped", counters.misses_dropped),
        ("Saturations", counters.saturations),
        ("Corrected look-ups", counters.corrected),
        ("Uncorrectable look-ups", counters.uncorrectable),
        ("Scrub repairs", counters.scrub_repairs),
        ("Scrub failures", counters.scrub_failures),
    ];
    let counts = counts.map(|(label, count): (_, u64)| (label, count.to_string()));
    let rule = status.rule.map(|rule| ("Decision rule", rule.to_string()));
    let bits = ("Decision bits, from 0", format!("{:?}", counters.decision_bits));
    let rows = state.into_iter().chain(status.label.iter().flat_map(describe)).chain(rule).chain(counts).chain([bits]);
    terminal.show(status, || facts(rows))?;
    Ok(true)
}

pub fn inject(seen: &Injected, terminal: &Terminal) -> Result<bool> {
    let first = seen.checked.first_mismatch.map_or(String::new(), |event| format!("; FAILED first at event {event}"));
    terminal.show(seen, || {
        facts([
            ("Events", seen.checked.events.to_string()),
            ("Misses", seen.misses.to_string()),
            ("Mismatches", format!("{}{first}", seen.checked.mismatches)),
            ("Throughput", format!("{:.0} events a second", seen.events_per_second)),
        ])
    })?;
    Ok(seen.checked.mismatches == 0)
}

pub fn misses(found: &Drained, out: Option<&Path>, terminal: &Terminal) -> Result<bool> {
    let place = match out.filter(|_| found.events > 0) {
        Some(out) => format!("moved to {}", out.display()),
        None => "in the buffer".into(),
    };
    terminal.show(found, || {
        format!("{} {place}; {} found the buffer full", counted(found.events, "miss"), found.dropped)
    })?;
    Ok(true)
}

pub fn split(split: &Split, terminal: &Terminal) -> Result<bool> {
    let part = |(index, entries)| {
        (format!("shard-{index}"), format!("{} in {} slots", counted(entries, "entry"), split.slots))
    };
    let latency = ("Latency".into(), format!("{} cycles with the merge block", split.latency_cycles));
    terminal.show(split, || facts(split.entries.iter().enumerate().map(part).chain([latency])))?;
    Ok(true)
}
