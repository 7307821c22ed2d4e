//! A trigger's report, as the trigger stores it.

use std::path::PathBuf;

use anyhow::Result;
use phaze_net::Chain;
use phaze_proof::Prover;
use phaze_report::{Report, Subject};
use phaze_trigger::{
    Contents, Trigger,
    files::{self, REPORT},
};

use crate::{ghost::audit_model, progress::Progress};

const BACKGROUNDS: &str = "backgrounds.json";
/// The page's name in a trigger folder.
pub const PAGE: &str = "report.html";

/// The report that `build` left in the trigger.
pub fn read(trigger: &Trigger) -> Result<Report> {
    Ok(trigger.read(REPORT, files::json)?)
}

/// The same with its backgrounds, which only an update needs.
pub(crate) fn read_whole(trigger: &Trigger) -> Result<Report> {
    let backgrounds = if trigger.manifest.format == 1 { Vec::new() } else { trigger.read(BACKGROUNDS, files::json)? };
    Ok(Report { backgrounds, ..read(trigger)? })
}

/// Both forms of the report, as files of the trigger.
pub(crate) fn files(report: &Report, contents: &Contents) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    let Contents { config, features, classes, layout, .. } = contents;
    let page = phaze_report::page(report, Subject { config, features, classes, layout: *layout });
    Ok(vec![
        (REPORT.into(), serde_json::to_vec(report)?),
        (BACKGROUNDS.into(), serde_json::to_vec(&report.backgrounds)?),
        (PAGE.into(), page.into()),
    ])
}

/// Puts the commitment to the full model and its audit into `report`, or why there are none.
pub(crate) fn examine_model(report: &mut Report, contents: &Contents, progress: &dyn Progress) {
    let prover = contents.model.as_ref().map(|model| Prover::new(model, &contents.early_exit));
    (report.commitment, report.uncertifiable) = match prover {
        Some(Ok(prover)) => (Some(prover.commitment()), None),
        Some(Err(error)) => (None, Some(error.to_string())),
        None => (None, Some("it was built from scores, so it has no full model".into())),
    };
    // The audit, like the proofs, is of dense chains.
    let dense = contents.model.as_ref().filter(|model| report.commitment.is_some() || Chain::of(&model.graph).is_ok());
    report.audit = dense.map(|model| audit_model(model, &contents.test_events)).transpose().unwrap_or_else(|error| {
        progress.note(&format!("the full model could not be audited: {error:#}"));
        None
    });
}
