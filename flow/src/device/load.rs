//! The checks that stand between a trigger and a running device.

use anyhow::Result;
use phaze_host::{Certified, Device, Label};
use phaze_net::Digest;
use phaze_proof::Certificate;
use serde::Serialize;

use super::Which;
use crate::{Progress, Trigger, certify};
use phaze_trigger::files::CERTIFICATE;

/// What a load may do that it would otherwise refuse. Nothing permits an invalid certificate, or
/// another build's map.
#[derive(Clone, Copy, Debug, Default)]
pub struct Permission {
    /// To load a map that has no certificate.
    pub uncertified: bool,
    /// To replace a certified map with one that does not continue it.
    pub replace: bool,
}

/// What `load` did.
#[derive(Clone, Debug, Serialize)]
pub struct Loaded {
    /// Whether the device now runs the map. If not, it was not touched.
    pub loaded: bool,
    /// Why it does not.
    pub problems: Vec<String>,
    /// The map's label.
    pub label: Label,
    /// The label that the device had.
    pub previous: Option<Label>,
}

/// Checks `trigger`, and switches `device` to its map or to one `shard` of it.
pub fn load(
    device: &mut Device,
    trigger: &Trigger,
    shard: Option<&Which>,
    permission: Permission,
    progress: &dyn Progress,
) -> Result<Loaded> {
    load_recorded(device, trigger, shard, permission, progress, || Ok(()))
}

/// [`load`], which calls `record` after the checks have passed and before the device changes.
pub(super) fn load_recorded(
    device: &mut Device,
    trigger: &Trigger,
    shard: Option<&Which>,
    permission: Permission,
    progress: &dyn Progress,
    record: impl FnOnce() -> Result<()>,
) -> Result<Loaded> {
    let part = shard.map(|which| which.of(trigger)).transpose()?;
    let (identity, table) =
        part.as_ref().map_or((trigger.manifest.hardware.identity, &trigger.table), |(id, table)| (*id, table));
    let hint = shard.map_or("", Which::hint);
    let mut problems = Vec::from_iter(device.check_identity(identity).err().map(|error| format!("{error}{hint}")));

    progress.step("Checking the certificate");
    let (name, previous, mut certificate) = (trigger.name(), device.label()?, None);
    match certify::verify_own(trigger)? {
        Some(verdict) if verdict.valid => certificate = Some(Certificate::open(&trigger.folder()?.join(CERTIFICATE))?),
        Some(verdict) => problems.extend(verdict.problems),
        None if permission.uncertified => {}
        None => problems.push(format!("{name} is not certified; run `phaze prove` on it, or give --uncertified")),
    }
    if let Some(running) = previous.and_then(|label| label.certified).filter(|_| problems.is_empty()) {
        let problem = discontinuity(running, certificate.as_ref()).filter(|_| !permission.replace);
        problems.extend(problem.map(|problem| format!("{name} {problem}; if you mean that, give --replace")));
    }

    let certified = certificate.map(|own| Certified { commitment: own.commitment(), certificate: own.digest() });
    let label = Label { map: table.digest(&trigger.manifest.rule), certified };
    if problems.is_empty() {
        record()?;
        progress.step("Loading the map");
        device.load(identity, table, label)?;
    }
    Ok(Loaded { loaded: problems.is_empty(), problems, label, previous })
}

/// How a map with this certificate fails to continue the `running` one.
fn discontinuity(running: Certified, certificate: Option<&Certificate>) -> Option<String> {
    let short = |digest: Digest| format!("{digest:.16}");
    match certificate {
        None => Some("has no certificate, but the running map has one".into()),
        Some(own) if own.commitment() != running.commitment => Some(format!(
            "is for another model: its commitment is {}, and the running map's {}",
            short(own.commitment()),
            short(running.commitment)
        )),
        Some(own) if !own.extends(running.certificate) => {
            Some(format!("does not extend the running certificate, {}", short(running.certificate)))
        }
        Some(_) => None,
    }
}
