//! The checks that stand between a trigger and a running device.

use std::slice;

use anyhow::Result;
use itertools::Itertools;
use phaze_host::{Certified, Checked, Device, Label};
use phaze_map::{Golden, Table};
use phaze_net::Digest;
use phaze_proof::Certificate;
use phaze_trigger::Trigger;
use serde::Serialize;

use super::shard::Which;
use crate::{
    certify::{self, HardwareVerdict, ModelCheck, Simulation},
    progress::Progress,
    simulate::default_events,
};

/// What a load may do that it would otherwise refuse. Nothing permits an invalid certificate, or
/// another build's map.
#[derive(Clone, Copy, Debug, Default)]
pub struct Permission {
    /// To load a map that has no certificate.
    pub uncertified: bool,
    /// To replace the running map with one under another rule, or a certified one with one that does not continue it.
    pub replace: bool,
    /// To load a trigger that failed the checks of its build.
    pub failed: bool,
    /// Whether hardware from an earlier generator may go unsimulated.
    pub simulation: Simulation,
}

/// What `load` did. Of several shards, the labels and the test are the first one's.
#[derive(Clone, Debug, Serialize)]
pub struct Loaded {
    /// Whether the device now runs the map. If not, it was not touched, unless it failed its test.
    pub loaded: bool,
    /// Why it does not.
    pub problems: Vec<String>,
    /// The map's label.
    pub label: Label,
    /// The label that the device had.
    pub previous: Option<Label>,
    /// How the trigger's full model compares with a valid certificate.
    pub model: Option<ModelCheck>,
    /// The check of the trigger's hardware.
    pub hardware: HardwareVerdict,
    /// The device's test, if this was its first load. One that fails is left with no map.
    pub test: Option<Checked>,
}

/// Checks `trigger`, and switches `device` to its map or to one `shard` of it.
pub fn load(
    device: &mut Device,
    trigger: &Trigger,
    shard: Option<&Which>,
    permission: Permission,
    progress: &dyn Progress,
) -> Result<Loaded> {
    load_recorded(slice::from_mut(device), trigger, shard, permission, progress, |_| Ok(()))
}

/// [`load`] for `devices` that hold the shards from `first` on, or for one that holds the whole map. It calls
/// `record` with the digests of any shards after the checks have passed, and before any device changes.
pub(super) fn load_recorded(
    devices: &mut [Device],
    trigger: &Trigger,
    first: Option<&Which>,
    permission: Permission,
    progress: &dyn Progress,
    record: impl FnOnce(&[Digest]) -> Result<()>,
) -> Result<Loaded> {
    let hardware = certify::check_hardware(trigger, permission.simulation, progress)?;
    let (name, mut problems) = (trigger.name(), hardware.problems.clone());
    let failures = trigger.manifest.problems.iter().filter(|_| !permission.failed);
    problems.extend(
        failures.map(|problem| format!("{name} failed its build: {problem}; to load it anyway, give --failed")),
    );
    progress.step("Checking the certificate");
    let (mut certificate, mut votes, mut model) = (None, None, None);
    match certify::verify_own(trigger)? {
        Some(verdict) if verdict.valid => {
            (certificate, votes, model) = (verdict.certificate, verdict.votes, verdict.model);
        }
        Some(verdict) => problems.extend(verdict.problems),
        None if permission.uncertified => {}
        None => problems.push(format!("{name} is not certified; run `phaze prove` on it, or give --uncertified")),
    }
    trigger.unchanged()?;
    let (identity, tables) = match first {
        None => (trigger.manifest.hardware.identity, vec![trigger.table.clone()]),
        Some(first) => {
            let votes = votes.map_or_else(|| trigger.votes(), Ok)?;
            (first.identity(trigger, permission.simulation, progress)?, first.tables(trigger, &votes, devices.len())?)
        }
    };
    let certified =
        certificate.as_ref().map(|own| Certified { commitment: own.commitment(), certificate: own.digest() });
    let labels =
        tables.iter().map(|table| Label { map: table.digest(&trigger.manifest.rule), certified }).collect_vec();
    let previous = devices[0].label()?;

    for (device, &label) in devices.iter_mut().zip(&labels) {
        let hint = first.map_or("", Which::hint);
        problems.splice(0..0, device.check_identity(identity).err().map(|error| format!("{error}{hint}")));
        if problems.is_empty() && !permission.replace {
            let problem = discontinuity(device, trigger, label, certificate.as_ref())?;
            problems.extend(problem.map(|problem| format!("{name} {problem}; if you mean that, give --replace")));
        }
    }
    let mut tests = Vec::new();
    if problems.is_empty() {
        record(&labels.iter().map(|label| label.map).filter(|_| first.is_some()).collect_vec())?;
        for (place, (device, table)) in devices.iter_mut().zip(&tables).enumerate() {
            device.set_shard(first.map(|first| first.shard(place)))?;
            tests.extend(switch(device, trigger, identity, table, labels[place], progress)?);
        }
    }
    problems.extend(tests.iter().filter(|test| test.mismatches > 0).map(|Checked { mismatches, events, .. }| {
        format!(
            "the device answered {mismatches} of {events} test events wrongly, so its map is disabled; \
             if its bitstream is this trigger's, build the trigger for a lower `clock_mhz`"
        )
    }));
    let test = tests.iter().find(|test| test.mismatches > 0).or(tests.first()).copied();
    Ok(Loaded { loaded: problems.is_empty(), problems, label: labels[0], previous, model, hardware, test })
}

/// Loads `table`, and then tests the device unless it has passed before.
fn switch(
    device: &mut Device,
    trigger: &Trigger,
    identity: Digest,
    table: &Table,
    label: Label,
    progress: &dyn Progress,
) -> Result<Option<Checked>> {
    let events = (!device.is_tested()?).then(|| default_events(trigger)).transpose()?;
    progress.step("Loading the map");
    device.load_under(identity, table, label, Some(rule_digest(trigger)))?;
    let Some(events) = events else { return Ok(None) };
    progress.step("Testing the device");
    Ok(Some(device.commission(&Golden::new(&trigger.early_exit, table), &events)?))
}

fn rule_digest(trigger: &Trigger) -> Digest {
    Digest::of("phaze rule 1", &trigger.manifest.rule)
}

/// How a map of `trigger`, with this label and certificate, fails to continue the one that `device` runs.
fn discontinuity(
    device: &mut Device,
    trigger: &Trigger,
    label: Label,
    certificate: Option<&Certificate>,
) -> Result<Option<String>> {
    let Some(previous) = device.label()? else { return Ok(None) };
    // Where the host named no rule, one certificate gives two maps only under two rules.
    let other_map = label.certified.is_some() && label.certified == previous.certified && label.map != previous.map;
    let other_rule = device.rule()?.map_or(other_map, |rule| rule != rule_digest(trigger));
    Ok(match (previous.certified, certificate) {
        (Some(_), None) => Some("has no certificate, but the running map has one".into()),
        (Some(running), Some(own)) if own.commitment() != running.commitment => Some(format!(
            "is for another model: its commitment is {:.16}, and the running map's {:.16}",
            own.commitment(),
            running.commitment
        )),
        (Some(running), Some(own)) if !own.extends(running.certificate) => {
            Some(format!("does not extend the running certificate, {:.16}", running.certificate))
        }
        _ => other_rule.then(|| "has another decision rule than the running map".into()),
    })
}
