//! `update`: more events, or a retrained full model, on the same hardware.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use phaze_events::{Loaded, Source};
use phaze_map::{Grading, Rule, Votes};
use phaze_net::Events;
use phaze_points::{Codes, Outputs};
use phaze_proof::{Certificate, Scheme};
pub use phaze_report::Change;
use phaze_report::{Background, Input, RateChange, percent};
use phaze_trigger::{Contents, EventSet, Trigger, files::CERTIFICATE};
use serde::Serialize;

use crate::{
    certify::{self, Verdict},
    classes,
    events::read_each,
    firmware::Firmware,
    full_model::FullModel,
    output::Folder,
    progress::Progress,
    report,
    save::save,
    teacher::{self, Inputs, Onnx, Scorer, Teacher},
};

/// Who judges the new events.
#[derive(Clone, Default)]
pub enum Judge {
    /// The trigger's own full model.
    #[default]
    Same,
    /// A retrained model, which also judges every stored event again.
    Retrained(Arc<Onnx>),
    /// The events' scores, for a trigger that was built from scores.
    Scores(Scorer),
}

impl From<Teacher> for Judge {
    fn from(teacher: Teacher) -> Self {
        match teacher {
            Teacher::Model(onnx) => Self::Retrained(onnx),
            Teacher::Scores(scorer) => Self::Scores(scorer),
        }
    }
}

/// Whether an update may move a bit that was set by a rate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rates {
    /// Only within the 95% interval that the rate had.
    #[default]
    Held,
    /// Anywhere. Later updates hold the new rate.
    Free,
}

/// An updated trigger that is not saved yet.
pub struct Update {
    /// The new trigger.
    pub trigger: Trigger,
    /// How its map changed.
    pub change: Change,
    /// That of a retrained model's certificate. Any other keeps its own.
    pub scheme: Scheme,
    /// The trigger that it came from, and that one's certificate.
    earlier: (Trigger, Option<Certificate>),
    /// The events that its certificate must add.
    segments: Vec<Events>,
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

/// Adds the votes of the events in `source` to `trigger`. Each part is one set of events.
pub fn update(
    trigger: &Trigger,
    source: Option<&Source>,
    judge: &Judge,
    rates: Rates,
    progress: &dyn Progress,
) -> Result<Update> {
    trigger.require_whole()?;
    let (scores, teacher) = match judge {
        Judge::Same => (None, None),
        Judge::Retrained(onnx) => (None, Some(("Model", onnx.origin.short_name()))),
        Judge::Scores(scorer) => (scorer.table().cloned(), Some(("Scores", scorer.short_name()))),
    };
    let source = Source { scores, ..source.cloned().unwrap_or_default() };
    let new = New { inputs: report::inputs("Update", &source, teacher), ..read_new(trigger, &source, progress)? };
    add(trigger, new, judge, rates, progress)
}

/// What an update adds.
#[derive(Default)]
pub(crate) struct New {
    /// Each set of events.
    sets: Vec<Events>,
    /// The shape of one event.
    shape: Vec<usize>,
    /// Where they came from.
    inputs: Vec<Input>,
}

impl From<Events> for New {
    fn from(events: Events) -> Self {
        Self { shape: vec![events.width()], sets: vec![events], inputs: Vec::new() }
    }
}

/// The events of each part, if none has voted yet.
fn read_new(trigger: &Trigger, source: &Source, progress: &dyn Progress) -> Result<New> {
    let (mut voted, mut new) = ([&trigger.manifest.voters[..], &trigger.manifest.files].concat(), New::default());
    for (part, loaded) in source.parts.iter().zip(read_each(source, &trigger.manifest.features, progress)) {
        let Loaded { events, shape, .. } = loaded?;
        let set = EventSet::of(&events);
        ensure!(!voted.contains(&set), "{part} was already added: its events would vote twice");
        voted.push(set);
        new.sets.push(events);
        new.shape = shape;
    }
    ensure!(
        new.sets.len() < 2 || !voted.contains(&EventSet::of(&join(trigger, &new.sets))),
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
    New { sets: new, shape, inputs }: New,
    judge: &Judge,
    rates: Rates,
    progress: &dyn Progress,
) -> Result<Update> {
    let (mut contents, mut report) = (Contents::of(trigger)?, report::read_whole(trigger)?);
    let (certificate, name) = (own_certificate(trigger)?, trigger.name());
    contents.model.as_ref().map(|model| crate::commitment::require_certified(trigger, model)).transpose()?;
    let before = contents.filling()?;
    contents.voters.extend(new.iter().map(EventSet::of));
    let (new_events, mut segments) = (new.iter().map(Events::len).sum::<usize>(), new);
    let retrained = matches!(judge, Judge::Retrained(_));
    ensure!(retrained || new_events > 0, "there is nothing to add; give --events or --model");
    if let Judge::Retrained(onnx) = judge {
        ensure!(
            contents.model.is_some(),
            "{name} was built from scores, and keeps no events for a model to judge; build it with --model"
        );
        let stored = certificate.as_ref().with_context(|| {
            format!("{name} has no certificate, which holds the events to judge again; run `phaze prove` on it first")
        })?;
        segments.splice(0..0, stored.events()?);
        let full = import(onnx, &contents, &join(trigger, &segments), progress)?;
        if let Rule::Bits(bits) = &mut contents.rule {
            // Every vote is cast again, so those of format 1 can become the integer ones that a hiding proof needs.
            bits.iter_mut().filter(|bit| bit.grading == Grading::Float).for_each(|bit| bit.grading = Grading::Step);
        }
        (contents.model, report.model, contents.votes) =
            (Some(full.model), Some(full.rounded), Votes::new(&contents.rule));
        contents.readers = contents.readers.and(full.readers);
        report::examine_model(&mut report, &contents, progress);
        if let Some(problem) = &report.uncertifiable {
            bail!("{}: {problem}", onnx.origin);
        }
        if !contents.config.bits.is_empty() {
            progress.note("the working points keep their thresholds; `phaze retune` sets their rates for this model");
        }
    }

    let events = join(trigger, &segments);
    let outputs = outputs(
        trigger,
        &contents,
        judge,
        Inputs { events: &events, features: &contents.features, shape: &shape },
        progress,
    )?;
    progress.step("Filling the map");
    let codes = Codes::new(&contents.early_exit, contents.layout, &events);
    codes.vote(&mut contents.votes, &contents.rule, &outputs, 0..events.len())?;
    let answers = (events.len() - new_events..events.len())
        .map(|event| (before.lookup(codes.address(event)), codes.decide(&contents.rule, &outputs, event)));
    let change = Change::new(&before, &contents.filling()?, answers, &report.backgrounds, retrained);
    hold_rates(&mut report.backgrounds, &change, if retrained { Rates::Free } else { rates })?;
    (report.events, report.entries) = (contents.votes.events(), change.entries);
    report.updates.push(change.clone());
    if let Some(provenance) = &mut report.provenance {
        provenance.inputs.extend(inputs);
    }
    let updated = Firmware::of(trigger)?.trigger(&contents, report::files(&report, &contents)?)?;
    let (updated, scheme) = (updated.with_key(trigger.key_file.clone()), Scheme::default());
    Ok(Update { trigger: updated, change, scheme, earlier: (trigger.clone(), certificate), segments })
}

fn hold_rates(backgrounds: &mut [Background], change: &Change, rates: Rates) -> Result<()> {
    for (background, RateChange { name, before, after, .. }) in backgrounds.iter_mut().zip(&change.bits) {
        if background.allowed.is_some_and(|[low, high]| !(low..=high).contains(&after.value)) {
            ensure!(
                rates == Rates::Free,
                "these events would move trigger bit {name:?} from {before} of the build's background to {}; if they \
                 are sound, give --move-rates, and then `phaze retune` can set the rate again",
                percent(after.value)
            );
            background.allowed = Some(after.interval);
        }
    }
    Ok(())
}

impl Update {
    /// Writes the new trigger to `folder`. If the old one is certified, the new events are proved first.
    pub fn save(&self, folder: Folder, progress: &dyn Progress) -> Result<Updated> {
        let ((earlier, certificate), out) = (&self.earlier, folder.target().display().to_string());
        ensure!(
            earlier.origin().is_none_or(|own| !phaze_files::same_file(own, folder.target())),
            "{out} is the trigger itself, which stays so that you can go back to it; choose another --out"
        );
        let replaced = Certificate::open(&folder.target().join(CERTIFICATE)).ok();
        let occupied = || format!("{out} holds a certificate that the new one would not extend; choose another --out");
        if let Some(replaced) = &replaced {
            let continues = self.trigger.manifest.voters.starts_with(&certify::voters(replaced));
            ensure!(certificate.is_some() && continues, occupied());
        }
        let mut verdict = None;
        save(&self.trigger, folder, |staged| {
            certify::carry_key(staged, earlier)?;
            if certificate.is_some() {
                let parent = certificate.as_ref().filter(|_| !self.change.retrained);
                verdict = certify::prove_segments(staged, &self.segments, parent, self.scheme, progress)?.certificate;
                if let Some(problem) = verdict.iter().flat_map(|verdict| &verdict.problems).next() {
                    bail!(
                        "the votes in {} are not the certified ones, so nothing was written: {problem}",
                        earlier.name()
                    );
                }
                let made = Certificate::open(&staged.folder()?.join(CERTIFICATE))?;
                ensure!(replaced.as_ref().is_none_or(|replaced| made.extends(replaced.digest())), occupied());
            }
            Ok(())
        })?;
        if verdict.is_none() && earlier.manifest.model.is_some() {
            progress.note("the new trigger is uncertified, as the old one was; keep these events to prove it later");
        }
        Ok(Updated {
            change: self.change.clone(),
            slots: self.trigger.manifest.layout.slots(),
            proved_events: self.segments.iter().filter(|_| verdict.is_some()).map(Events::len).sum(),
            certificate: verdict,
        })
    }
}

/// The trigger's certificate, if it has one. Its proofs are checked along with the new ones.
fn own_certificate(trigger: &Trigger) -> Result<Option<Certificate>> {
    let Some(folder) = trigger.origin().map(|own| own.join(CERTIFICATE)).filter(|folder| folder.exists()) else {
        return Ok(None);
    };
    let certificate = Certificate::open(&folder)?;
    ensure!(
        certify::voters(&certificate) == trigger.manifest.voters,
        "{} certifies other events than voted in this trigger; run `phaze prove` again",
        folder.display()
    );
    Ok(Some(certificate))
}

/// The model `onnx` in the input formats of `old`, quantised on `all` the events that it will judge. It must be
/// able to take the old model's place under the same rule and on the same hardware.
fn import(onnx: &Onnx, old: &Contents, all: &Events, progress: &dyn Progress) -> Result<FullModel> {
    let (takes, features, name) = (onnx.imported.width(), &old.features, &onnx.origin);
    ensure!(takes == features.len(), "{name} takes {takes} features; expected {}", features.len());
    let full = FullModel::import(onnx, &Source::of_integers(all), Some(features), &old.config, progress)?;
    let (new, model) = (&full.model, old.model.as_ref().context("the trigger has no full model")?);
    let [found, expected] = [new, model].map(|model| model.graph.outputs().len());
    ensure!(found == expected, "{name} has {found} logits; expected {expected}, or build again");
    if let Some(stated) = full.classes.as_ref().filter(|stated| classes::reorders(&old.classes, stated)) {
        bail!("{name} gives the classes {stated:?}, in that order; expected {:?}", old.classes);
    }
    ensure!(
        old.config.bits.is_empty() || new.meaning == model.meaning,
        "{name} ends in another function than the trigger's model, so the thresholds would mean something else; build again"
    );
    ensure!(
        old.early_exit.trunk_layers()?.is_none_or(|own| new.dense_start().starts_with(own.layers())),
        "{name}: its first {} layers are not those in the hardware of this prefix trigger; build again",
        old.early_exit.trunk
    );
    Ok(full)
}

/// The teacher's outputs for `inputs`, in the `contents` that `trigger` will have.
fn outputs(
    trigger: &Trigger,
    contents: &Contents,
    judge: &Judge,
    inputs: Inputs,
    progress: &dyn Progress,
) -> Result<Outputs> {
    let name = trigger.name();
    match (judge, &contents.model) {
        (Judge::Scores(_), Some(_)) => bail!("{name} has a full model, which judges the events; leave out --scores"),
        (_, Some(model)) => Ok(teacher::of_model(model, inputs.events, progress)),
        (Judge::Scores(scorer), None) => scorer.outputs_for(&trigger.manifest, inputs, progress),
        (_, None) => bail!("{name} was built from scores; give those of the new events with --scores"),
    }
}
