//! `evaluate`: a trigger's report on any samples.

mod request;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use phaze_events::{Labels, Loaded, Source};
use phaze_map::{Address, Pools};
use phaze_net::Model;
use phaze_points::{Codes, Outputs};
pub use phaze_report::Evaluation;
use phaze_report::{Against, Answered, Answers, Binning, Bit, Ranked, Samples};
use phaze_trigger::{Manifest, Trigger, files::REPORT};

use crate::{
    classes, commitment, config,
    events::read_events,
    output::Folder,
    progress::Progress,
    report,
    teacher::{self, Inputs, Scorer},
};
pub use request::{Quantity, Request, Signal};

/// An evaluation, with its page.
pub struct Evaluated {
    /// The figures.
    pub figures: Evaluation,
    /// `report.html`.
    pub page: String,
}

impl Evaluated {
    /// Writes `report.json` and `report.html` to `folder`.
    pub fn save(&self, mut folder: Folder) -> Result<()> {
        folder.add(REPORT, serde_json::to_vec(&self.figures)?);
        folder.add(report::PAGE, self.page.as_str());
        folder.commit()
    }
}

/// One sample, as the trigger and its teacher saw it.
struct Seen {
    answers: Answers,
    addresses: Vec<Address>,
    outputs: Option<Outputs>,
    labels: Option<Labels>,
    saturations: u64,
}

/// Measures `trigger` as `request` asks.
pub fn evaluate(trigger: &Trigger, request: &Request, progress: &dyn Progress) -> Result<Evaluated> {
    trigger.require_whole()?;
    request.check(trigger)?;
    let (manifest, model) = (&trigger.manifest, full_model(trigger, progress)?);
    let see = |name: &str, source: &Source, scores: Option<&Scorer>| {
        let versus = request.versus.iter().map(|quantity| quantity.values.clone()).collect();
        let source = Source { versus, scores: scores.and_then(Scorer::table).cloned(), ..source.clone() };
        see(trigger, model.as_ref(), name, &source, scores, progress)
    };
    let mut main = see("all events", &request.events, request.scores.as_ref())?;
    let signals = request.signals.iter().map(|signal| {
        let function = request.scores.as_ref().filter(|scorer| scorer.table().is_none());
        let seen = see(&signal.name, &request.source_of(signal), signal.scores.as_ref().or(function));
        seen.with_context(|| format!("signal {:?}", signal.name))
    });
    let signals: Vec<Seen> = signals.try_collect()?;

    progress.step("Measuring");
    let mut bits = Bit::all(&manifest.rule, &manifest.classes, &manifest.config)?;
    let classes = classify(&mut main, &mut bits, manifest, !signals.is_empty(), progress)?;
    let all = || [&main].into_iter().chain(&signals);
    let versus = request.versus.iter().enumerate().map(|(column, Quantity { values, edges })| match edges {
        Some(edges) => Binning::new(&values.short_name(), edges.clone()),
        None => Binning::automatic(&values.short_name(), all().map(|seen| &seen.answers.versus[column][..])),
    });
    let pools = Pools::new(&trigger.votes()?, manifest.layout, &trigger.fingerprinter());
    let samples = Samples {
        main: main.ranked(manifest, &pools),
        labelled: main.labels.is_some(),
        classes: &classes,
        own: Vec::new(),
        signals: signals.iter().map(|signal| signal.ranked(manifest, &pools)).collect(),
        versus: &versus.collect_vec(),
        collisions: manifest.config.collision_rate_hz(),
    };
    let (saturations, size) = (all().map(|seen| seen.saturations).sum(), report::read(trigger)?.size);
    let figures = Evaluation::new(&samples, &bits, saturations, size, request.provenance(manifest));
    Ok(Evaluated { page: phaze_report::evaluation_page(&figures, &manifest.config), figures })
}

/// The trigger's full model, unless it has none or was handed on without it.
fn full_model(trigger: &Trigger, progress: &dyn Progress) -> Result<Option<Model>> {
    if trigger.manifest.model.is_some() && commitment::is_absent(trigger) {
        progress.note("the trigger's full model is absent or closed to you, so nothing is compared with it");
        return Ok(None);
    }
    Ok(trigger.manifest.model.map(|_| trigger.model()).transpose()?)
}

fn see(
    trigger: &Trigger,
    model: Option<&Model>,
    name: &str,
    source: &Source,
    scores: Option<&Scorer>,
    progress: &dyn Progress,
) -> Result<Seen> {
    let (manifest, features) = (&trigger.manifest, &trigger.manifest.features[..]);
    progress.step(&format!("Reading {}", source.parts.iter().format(", ")));
    let Loaded { events, shape, saturations, labels, weights, versus } = read_events(source, features, progress)?;
    let inputs = Inputs { events: &events, features, shape: &shape };
    let scored = scores.map(|scorer| scorer.outputs_for(manifest, inputs, progress)).transpose()?;
    let outputs = scored.or_else(|| model.map(|model| teacher::of_model(model, &events, progress)));
    let codes = Codes::new(&trigger.early_exit, manifest.layout, &events);
    let addresses: Vec<Address> = (0..events.len()).map(|event| codes.address(event)).collect();
    let answered =
        addresses.iter().map(|&address| trigger.table.read(address)).enumerate().map(|(event, lookup)| Answered {
            hit: lookup.decision.is_some(),
            decision: lookup.given(),
            teacher: outputs.as_ref().map(|outputs| codes.decide(&manifest.rule, outputs, event)),
            class: None,
            weight: weights.as_ref().map_or(1.0, |weights| weights[event]),
        });
    let total = weights.as_ref().map_or(1.0, |weights| weights.iter().sum());
    ensure!(
        total > 0.0,
        "the weights of {} add up to {total}; expected more than zero",
        source.parts.iter().format(", ")
    );
    Ok(Seen {
        answers: Answers { name: name.into(), events: answered.collect(), versus },
        addresses,
        saturations: saturations.iter().sum(),
        outputs,
        labels,
    })
}

/// Gives the events of `main` their classes, and returns the names of these. The `bits` learn what the sample holds.
fn classify(
    main: &mut Seen,
    bits: &mut [Bit],
    manifest: &Manifest,
    has_signals: bool,
    progress: &dyn Progress,
) -> Result<Vec<String>> {
    let (mut names, events) = (manifest.classes.clone(), &mut main.answers.events);
    let is_score = manifest.config.outputs == Some(config::Outputs::Score);
    let (classes, holds_signal, tells_background) = match (&main.labels, &main.outputs) {
        // A score knows no classes, so many labels only part the events.
        (Some(labels), _) if is_score && labels.names.len() > 2 => {
            names = labels.names.iter().cloned().sorted().collect();
            (labels.classes(Some(&names))?, false, false)
        }
        (Some(labels), _) => (classes::of_new_labels(labels, &mut names)?, true, true),
        (None, Some(outputs)) if outputs.has_best_class() => {
            ((0..events.len()).map(|event| outputs.best_class(event) as u32).collect(), !has_signals, false)
        }
        (None, outputs) => (Vec::new(), outputs.is_some() && !has_signals, false),
    };
    events.iter_mut().zip(classes).for_each(|(event, class)| event.class = Some(class));
    for bit in bits {
        if !tells_background
            && let Against::Classes(_) = std::mem::replace(&mut bit.against, Against::All)
            && !has_signals
        {
            progress
                .note(&format!("no labels tell the `background` of bit {:?}, so all events count as that", bit.name));
        }
        if !holds_signal || !events.iter().any(|event| bit.is_signal(event)) {
            bit.signal = None;
        }
        let name = &bit.name;
        ensure!(
            events.iter().any(|event| bit.is_background(event)),
            "by its label, no event is background to bit {name:?}; leave out --labels, or give these events as a --signal"
        );
    }
    Ok(names)
}

impl Seen {
    fn ranked<'a>(&'a self, Manifest { rule, .. }: &'a Manifest, pools: &'a Pools) -> Ranked<'a> {
        let rank = move |bit: &Bit| {
            let share = |&address: &Address| bit.share(rule, pools, address);
            let teacher = self.outputs.as_ref().map(|outputs| bit.scores(rule, outputs, 0..self.addresses.len()));
            [Some(self.addresses.iter().map(share).collect()), None, teacher]
        };
        Ranked { answers: &self.answers, rank: Box::new(rank) }
    }
}
