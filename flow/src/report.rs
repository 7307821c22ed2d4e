//! A trigger's report, as the trigger stores it.

use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;
use phaze_codegen::{Cells, Pipeline};
use phaze_events::{Data, Source};
use phaze_net::Chain;
use phaze_proof::{Prover, check_provable};
use phaze_report::{Basis, Input, Report, Size, Subject};
pub use phaze_report::{BitFigures, Published, Selection};
use phaze_settings::Config;
use phaze_trigger::{
    Contents, Manifest, Trigger,
    files::{self, REPORT},
};

use crate::{ghost::audit_model, output::OutputFile, progress::Progress};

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

/// The page of a `report` on `trigger`.
pub fn page(report: &Report, trigger: &Trigger) -> String {
    phaze_report::page(report, subject(trigger))
}

fn subject(trigger: &Trigger) -> Subject<'_> {
    let Manifest { config, features, classes, layout, problems, .. } = &trigger.manifest;
    Subject { config, features, classes, layout: *layout, problems }
}

fn forms(report: &Report, subject: Subject) -> Result<[(PathBuf, Vec<u8>); 2]> {
    let figures = serde_json::to_vec(&Published { problems: subject.problems, report })?;
    Ok([(REPORT.into(), figures), (PAGE.into(), phaze_report::page(report, subject).into())])
}

/// Both forms of the report, as files of the trigger.
pub(crate) fn files(report: &Report, contents: &Contents) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    let Contents { config, features, classes, layout, problems, .. } = contents;
    let backgrounds = (BACKGROUNDS.into(), serde_json::to_vec(&report.backgrounds)?);
    let forms = forms(report, Subject { config, features, classes, layout: *layout, problems })?;
    Ok(forms.into_iter().chain([backgrounds]).collect())
}

/// The size of a core, without running a tool.
pub(crate) fn estimate(pipeline: &Pipeline, config: &Config) -> Size {
    Size { cells: Cells::estimate(&pipeline.netlist, config.family), basis: Basis::Estimated }
}

/// Puts the `size` that the tools found into the report in the trigger's folder.
pub(crate) fn record_size(trigger: &Trigger, size: Size) -> Result<()> {
    for (name, content) in forms(&Report { size: Some(size), ..read(trigger)? }, subject(trigger))? {
        let file = OutputFile::stored(&trigger.folder()?.join(name))?;
        trigger.unchanged()?;
        file.write(|file| Ok(file.write_all(&content)?))?;
    }
    Ok(())
}

/// What a report lists of `source` and of its `teacher`, which has a role and a name. A sample other than the main
/// one has a `title`.
pub(crate) fn inputs(title: &str, source: &Source, teacher: Option<(&str, String)>) -> Vec<Input> {
    let events = (!source.parts.is_empty()).then(|| ("Events", source.parts.iter().map(Data::short_name).join(", ")));
    let columns = (!source.columns.is_empty()).then(|| ("Columns", source.columns.join(", ")));
    let [labels, weights] = [("Labels", &source.labels), ("Weights", &source.weights)]
        .map(|(role, beside)| beside.as_ref().map(|beside| (role, beside.short_name())));
    let input = |(role, name): (&str, String)| match title {
        "" => Input { role: role.into(), name },
        _ => Input { role: format!("{title}: {}", role.to_lowercase()), name },
    };
    [teacher, events, columns, labels, weights].into_iter().flatten().map(input).collect()
}

/// The role and the name of the teacher that `report` lists last.
pub(crate) fn teacher(report: &Report) -> Option<(&'static str, String)> {
    let is = |input: &Input, role: &str| input.role.to_lowercase().ends_with(&role.to_lowercase());
    let as_teacher =
        |input: &Input| Some((["Model", "Scores"].into_iter().find(|role| is(input, role))?, input.name.clone()));
    report.provenance.as_ref()?.inputs.iter().rev().find_map(as_teacher)
}

/// Puts the full model's public commitment and its audit into `report`, and why it can have no certificate.
pub(crate) fn examine_model(report: &mut Report, contents: &Contents, progress: &dyn Progress) {
    let (model, early_exit) = (contents.model.as_ref(), &contents.early_exit);
    (report.commitment, report.uncertifiable) = match model.map(|model| (model, Prover::public(model, early_exit))) {
        Some((_, Ok(prover))) => (Some(prover.commitment()), None),
        Some((model, Err(_))) => (None, check_provable(model, early_exit).err().map(|error| error.to_string())),
        None => (None, Some("it was built from scores, so it has no full model".into())),
    };
    // The audit, like the public proofs, is of dense chains.
    let dense = contents.model.as_ref().filter(|model| report.commitment.is_some() || Chain::of(&model.graph).is_ok());
    report.audit = dense.map(|model| audit_model(model, &contents.test_events)).transpose().unwrap_or_else(|error| {
        progress.note(&format!("the full model could not be audited: {error:#}"));
        None
    });
}
