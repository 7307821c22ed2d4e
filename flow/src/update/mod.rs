//! `update`: more events, or a retrained full model, on the same hardware.

mod change;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use phaze_events::Source;
use phaze_map::Votes;
use phaze_net::{Digest, Events, Model};
use phaze_proof::{Certificate, Prover};
use serde::Serialize;

use crate::{
    Contents, Firmware, Progress, Report, Trigger, Verdict,
    build::sample::{Codes, Logits},
    certify::{self, Task},
    events::read_each,
    full_model::FullModel,
    output::{Folder, Kind, Readers},
    report,
    trigger::{Ballot, CERTIFICATE},
};
pub use change::Change;

/// Who judges the new events.
#[derive(Clone, Debug, Default)]
pub enum Judge {
    /// The trigger's own full model.
    #[default]
    Same,
    /// A retrained model in an ONNX file, which also judges every stored event again.
    Retrained(PathBuf),
    /// The events' scores, for a trigger that was built from scores.
    Scores(PathBuf),
}

/// What `update` did.
#[derive(Clone, Debug, Serialize)]
pub struct Updated {
    /// How the map changed.
    #[serde(flatten)]
    pub change: Change,
    /// The map's capacity.
    pub slots: usize,
    /// The events that this run proved.
    pub proved_events: usize,
    /// The check of the new certificate; none if the old trigger had none.
    pub certificate: Option<Verdict>,
}

/// Writes `trigger` to `out` with the votes of the events in `source`. Each file is one ballot. If
/// the trigger is certified, so is the new one.
pub fn update(
    trigger: &Trigger,
    source: Option<&Source>,
    judge: &Judge,
    out: &Path,
    progress: &dyn Progress,
) -> Result<Updated> {
    trigger.require_whole()?;
    let folder = Folder::new(out, Kind::Trigger)?;
    let new = source.map_or(Ok(Vec::new()), |source| read_new(trigger, source, progress))?;
    add(trigger, new, judge, folder, progress)
}

/// The events of each file, if none has voted yet.
fn read_new(trigger: &Trigger, source: &Source, progress: &dyn Progress) -> Result<Vec<Events>> {
    let (mut voted, mut new) = ([&trigger.manifest.ballots[..], &trigger.manifest.files].concat(), Vec::new());
    for (file, events) in source.files.iter().zip(read_each(source, &trigger.manifest.features, progress)) {
        let events = events?;
        let ballot = Ballot::of(&events);
        ensure!(!voted.contains(&ballot), "{} was already added: its events would vote twice", file.display());
        voted.push(ballot);
        new.push(events);
    }
    ensure!(
        new.len() < 2 || !voted.contains(&Ballot::of(&join(trigger, &new))),
        "these files were already added together: their events would vote twice"
    );
    Ok(new)
}

fn join(trigger: &Trigger, parts: &[Events]) -> Events {
    Events::new(trigger.manifest.features.len(), parts.iter().flat_map(Events::values).copied().collect())
}

/// [`update`], for events that are already integers.
pub(crate) fn add(
    trigger: &Trigger,
    new: Vec<Events>,
    judge: &Judge,
    mut folder: Folder,
    progress: &dyn Progress,
) -> Result<Updated> {
    let (out, mut contents, mut report) = (folder.target().to_owned(), Contents::of(trigger)?, Report::read(trigger)?);
    ensure!(
        fs::canonicalize(&trigger.folder)? != folder.target(),
        "{} is the trigger itself, which stays so that you can go back to it; choose another --out",
        out.display()
    );
    let (certificate, name) = (own_certificate(trigger)?, trigger.folder.display());
    let before = contents.votes.entries(&contents.rule, &trigger.fingerprinter());
    contents.ballots.extend(new.iter().map(Ballot::of));
    let (new_events, mut segments) = (new.iter().map(Events::len).sum::<usize>(), new);
    let retrained = matches!(judge, Judge::Retrained(_));
    ensure!(retrained || new_events > 0, "there is nothing to add; give --events or --model");
    if let Judge::Retrained(path) = judge {
        let old = contents.model.as_ref().with_context(|| {
            format!("{name} was built from scores, and keeps no events for a model to judge; build it with --model")
        })?;
        let stored = certificate.as_ref().with_context(|| {
            format!("{name} has no certificate, which holds the events to judge again; run `phaze prove` on it first")
        })?;
        segments.splice(0..0, stored.events()?);
        let FullModel { model, rounded, .. } = import(path, old, trigger, &segments, progress)?;
        report.commitment = Some(commit(&model, trigger).with_context(|| path.display().to_string())?);
        report.audit = crate::ghost::audit_model(&model, &contents.test_events).ok();
        (contents.model, report.model, contents.votes) = (Some(model), Some(rounded), Votes::new(&contents.rule));
        if !contents.config.bits.is_empty() {
            progress.note("the working points keep their thresholds; `phaze retune` sets their rates for this model");
        }
    }
    let parent = certificate.as_ref().filter(|_| !retrained);
    let replaced = Certificate::open(&folder.target().join(CERTIFICATE)).ok();
    let occupied =
        || format!("{} holds a certificate that the new one would not extend; choose another --out", out.display());
    if let Some(replaced) = &replaced {
        ensure!(certificate.is_some() && contents.ballots.starts_with(&certify::ballots(replaced)), occupied());
    }

    let events = join(trigger, &segments);
    let logits = logits(trigger, &contents, judge, &events, progress)?;
    progress.step("Filling the map");
    let codes = Codes::new(&contents.early_exit, contents.layout.scheme(), &events);
    codes.vote(&mut contents.votes, &contents.rule, &logits, 0..events.len())?;
    let answers = (events.len() - new_events..events.len())
        .map(|event| (trigger.table.lookup(codes.fingerprint(event)).decision, logits.decide(&contents.rule, event)));
    let change =
        Change::new(&before, &contents.votes.entries(&contents.rule, &codes.fingerprinter), answers, retrained);
    let updated = contents.render(&Firmware::of(trigger)?, &mut folder)?;
    (report.events, report.entries) = (contents.votes.events(), change.entries);
    report.updates.push(change.clone());
    report::add(&report, &contents, &mut folder)?;

    let mut verdict = None;
    let source = if let Judge::Retrained(path) = judge { Some(path) } else { None };
    updated.commit(folder, trigger.readers().and(Readers::of(source)), |staged| {
        if certificate.is_some() {
            verdict = certify::prove_segments(staged, &segments, parent, Task::All, progress)?.certificate;
            if let Some(problem) = verdict.iter().flat_map(|verdict| &verdict.problems).next() {
                bail!("the votes in {name} are not the certified ones, so nothing was written: {problem}");
            }
            let made = Certificate::open(&staged.folder.join(CERTIFICATE))?;
            ensure!(replaced.as_ref().is_none_or(|replaced| made.extends(replaced.digest())), occupied());
        }
        Ok(())
    })?;
    let proved_events = if verdict.is_some() { events.len() } else { 0 };
    Ok(Updated { change, slots: contents.layout.slots(), proved_events, certificate: verdict })
}

/// The trigger's certificate, if it has one. Its proofs are checked along with the new ones.
fn own_certificate(trigger: &Trigger) -> Result<Option<Certificate>> {
    let folder = trigger.folder.join(CERTIFICATE);
    let certificate = folder.exists().then(|| Certificate::open(&folder)).transpose()?;
    ensure!(
        certificate.as_ref().is_none_or(|certificate| certify::ballots(certificate) == trigger.manifest.ballots),
        "{} certifies other events than voted in this trigger; run `phaze prove` again",
        folder.display()
    );
    Ok(certificate)
}

/// The model at `path` in the trigger's input formats, quantised on every event that it will judge.
fn import(path: &Path, old: &Model, trigger: &Trigger, all: &[Events], progress: &dyn Progress) -> Result<FullModel> {
    let (takes, features) = (phaze_onnx::import(path)?.width(), &trigger.manifest.features);
    ensure!(takes == features.len(), "{} takes {takes} features; expected {}", path.display(), features.len());
    let file = tempfile::Builder::new().suffix(".npy").tempfile()?;
    phaze_events::write_npy(file.as_file(), &join(trigger, all))?;
    let source = Source { raw: true, ..Source::new([file.path()]) };
    let full = FullModel::import(path, &source, Some(features), &trigger.manifest.config, progress)?;
    let [found, expected] = [&full.model, old].map(|model| model.graph.outputs().len());
    ensure!(found == expected, "{} has {found} logits; expected {expected}, or build again", path.display());
    Ok(full)
}

fn commit(model: &Model, trigger: &Trigger) -> Result<Digest> {
    let trunk = trigger.early_exit.trunk;
    ensure!(
        trigger.early_exit.trunk_layers()?.is_none_or(|own| model.dense_start().starts_with(own.layers())),
        "its first {trunk} layers are not those in the hardware of this prefix trigger; build again"
    );
    Ok(Prover::new(model, &trigger.early_exit)?.commitment())
}

fn logits(
    trigger: &Trigger,
    contents: &Contents,
    judge: &Judge,
    events: &Events,
    progress: &dyn Progress,
) -> Result<Logits> {
    let name = trigger.folder.display();
    match (judge, &contents.model) {
        (Judge::Scores(_), Some(_)) => bail!("{name} has a full model, which judges the events; leave out --scores"),
        (_, Some(model)) => Ok(Logits::of_model(model, events, progress)),
        (Judge::Scores(path), None) => {
            let logits = Logits::of_scores(
                &phaze_events::read_scores(path)?,
                path,
                events.len(),
                contents.config.scores,
                progress,
            )?;
            contents.rule.check(logits.width).with_context(|| path.display().to_string())?;
            let (columns, classes) = (logits.width, contents.classes.len());
            ensure!(columns.max(2) == classes, "{} has {columns} columns for {classes} classes", path.display());
            Ok(logits)
        }
        (_, None) => bail!("{name} was built from scores; give those of the new events with --scores"),
    }
}
