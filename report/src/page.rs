//! `report.html`: a section for each question that a trigger developer asks.

use maud::{Markup, html};
use phaze_events::spell_format;

use phaze_map::{Layout, Scheme};
use phaze_net::Feature;
use phaze_settings::Config;

use crate::{
    BitFigures, Change, Passing, Proportion, Report, counted,
    html::{document, table},
    percent,
    plot::{self, Axis, Series},
};

/// What to say wherever an audit is shown.
pub const AUDIT_CAVEAT: &str = "The audit needs the weights, and passing it is no lower bound on the model's cost.";
/// A longer code has too many values for a directly addressed table.
const DIRECT_TABLE_BITS: usize = 24;

/// What the page says of the trigger itself.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    /// The settings.
    pub config: &'a Config,
    /// The inputs.
    pub features: &'a [Feature],
    /// The classes' names.
    pub classes: &'a [String],
    /// The map's shape.
    pub layout: Layout,
}

/// `report.html`.
pub fn page(report: &Report, subject: Subject) -> String {
    let figures = &report.figures;
    let [misses, agreement, mixed] = figures.heldout.proportions();
    let interval = |share: Proportion| format!("{} to {}", percent(share.interval[0]), percent(share.interval[1]));
    let weakest = figures.bits.iter().filter_map(BitFigures::overlap).min_by(|a, b| a.value.total_cmp(&b.value));
    let (title, headline) = match weakest.filter(|_| !figures.heldout.agreement_tells()) {
        Some(overlap) => ("Overlap with the teacher, weakest bit", overlap),
        None => ("Agreement with the full model", agreement),
    };
    let cards = [
        (title, percent(headline.value), interval(headline)),
        ("Misses", percent(misses.value), interval(misses)),
        (
            "Latency, estimated",
            format!("{:.1} ns", report.latency_ns),
            format!("{} at {} MHz", counted(report.latency_cycles, "cycle"), report.clock_mhz),
        ),
        ("Entries", report.entries.to_string(), format!("in {} slots, from {} events", report.slots, report.events)),
    ];
    let truth = if figures.labelled { "the labels" } else { "the full model's best class, since no labels were given" };
    let body = html! {
        @for problem in &report.problems { p.note { b { "This trigger failed its checks: " } (problem) } }
        (updates(&report.updates))
        p.note {
            "Measured with the golden model on the " (figures.heldout.events) " events that the build held out of training and "
            "of the map. They voted afterwards. Intervals are 95% Wilson intervals, and a miss counts as wrong."
        }
        .cards { @for (title, value, detail) in cards { .card { small { (title) } b { (value) } small { (detail) } } } }
        h2 #rates { "Efficiency against rate" }
        p {
            "Signal and background follow " (truth) ". A rate is the passing share of " (subject.config.colliding_bunches)
            " colliding bunches, as if all were background. Dots are this trigger's bits; lines show what other cuts would give."
        }
        (rates(&figures.bits))
        (plot::key(&["Map", "Dense head", "Full model"]))
        .plots { @for bit in &figures.bits { (efficiency(bit, subject.config.collision_rate_hz())) } }
        h2 #confusion { "Confusion matrix" }
        p { "Rows follow " (truth) ". Each gives the share of its events that sets each bit, or misses." }
        (confusion(report, subject.classes))
        h2 #misses { "Miss rate against build size" }
        p { "With the early exit fixed, " (figures.budget.describe(figures.heldout.events)) "." }
        .plots { (misses_by_size(report)) }
        h2 #losses { "Where agreement is lost" }
        p { "Entries whose votes are mixed: " (mixed) "." }
        @if let Some(borrowed) = figures.heldout.borrowed {
            p { "Events whose decision rests on votes that their entry borrowed from its neighbours: " (borrowed) "." }
        }
        .plots { (losses(report)) }
        h2 #latency { "Latency by stage" }
        p { "Estimated by the delay model. " code { "phaze sim" } " counts the cycles, and " code { "phaze synth" } " routes the design." }
        .plots { (latency(report)) }
        h2 #alternatives { "Simpler designs" }
        (alternatives(report, subject))
        h2 #model { "Model and inputs" }
        (model(report, subject))
    };
    document(&format!("Trigger report: {}", subject.config.name), body).into_string()
}

/// Opens the page of an updated trigger; empty for a fresh one.
fn updates(updates: &[Change]) -> Markup {
    let share = |share: Option<Proportion>| share.map_or("-".into(), |share| share.to_string());
    let rows = updates.iter().zip(1..).map(|(change, number): (_, usize)| {
        let model = if change.retrained { "retrained" } else { "the same" };
        let [number, events, added, changed] =
            [number, change.events, change.added, change.changed].map(|n| n.to_string());
        [number, model.into(), events, added, changed, share(change.missed_before), share(change.agreement_before)]
    });
    let head = ["Update", "Full model", "Events", "New entries", "Changed entries", "Missed before", "Agreed before"];
    html! {
        @if !updates.is_empty() {
            p.note {
                b { "This trigger was updated, and the held-out figures below are not for its present map." }
                " Agreement, misses and rates were measured before the updates in this table, against the full model of "
                "that time. The counts of entries and events, the model and the commitment are current. "
                code { "phaze run --full" } " measures this map on fresh events."
            }
            (table(&head, rows))
        }
    }
}

fn rates(bits: &[BitFigures]) -> Markup {
    let row = |name: String, requested: String, passing: &Passing, overlap: Option<Proportion>| {
        let rate = format!(
            "{:.0} ({:.0} to {:.0})",
            passing.rate_hz, passing.rate_hz_interval[0], passing.rate_hz_interval[1]
        );
        [
            name,
            requested,
            passing.pass_fraction.to_string(),
            rate,
            passing.efficiency.to_string(),
            overlap.map_or(String::new(), |share| share.to_string()),
        ]
    };
    let rows = bits.iter().flat_map(|bit| {
        let requested = bit.requested_pass_fraction.map_or(String::new(), percent);
        [
            row(format!("{}: trigger", bit.name), requested, &bit.trigger, bit.overlap()),
            row(format!("{}: full model", bit.name), String::new(), &bit.full_model, None),
        ]
    });
    table(&["Bit", "Requested", "Background passing", "Rate, Hz", "Signal efficiency", "Overlap"], rows)
}

fn efficiency(bit: &BitFigures, collisions: f64) -> Markup {
    let dots = [Some(bit.trigger), None, Some(bit.full_model)];
    let series = bit.curves.iter().zip(dots).enumerate().rev().map(|(colour, (curve, dot))| Series {
        colour,
        line: curve.iter().map(|[fraction, efficiency]| [fraction * collisions, *efficiency]).collect(),
        dots: dot.iter().map(|dot| ([dot.rate_hz, dot.efficiency.value], dot.efficiency.interval)).collect(),
    });
    plot::chart(
        &format!("Bit {}", bit.name),
        Axis::Log("Rate, Hz"),
        Axis::Linear("Signal efficiency"),
        &series.collect::<Vec<_>>(),
    )
}

fn confusion(report: &Report, classes: &[String]) -> Markup {
    html! {
        .scroll { table {
            tr { th { "Class" } @for bit in &report.figures.bits { th { (bit.name) } } th { "Miss" } }
            @for (class, row) in classes.iter().zip(&report.figures.confusion) {
                tr { th { (class) } @for share in row { td style=(format!("background:rgba(86,180,233,{share:.2})")) { (percent(*share)) } } }
            }
        } }
    }
}

fn misses_by_size(report: &Report) -> Markup {
    let sizes = &report.figures.misses_by_size;
    let measured = Series {
        dots: sizes.iter().map(|&(size, misses)| ([size as f64, misses.value], misses.interval)).collect(),
        ..Series::default()
    };
    let budget = Series {
        colour: 1,
        line: sizes.iter().map(|&(size, _)| [size as f64, report.figures.budget.miss_rate]).collect(),
        dots: Vec::new(),
    };
    plot::chart(
        "Miss rate, and its budget",
        Axis::Log("Events that voted"),
        Axis::Log("Miss rate"),
        &[budget, measured],
    )
}

fn losses(report: &Report) -> Markup {
    let losses = &report.figures.losses;
    let integer = report.model.as_ref().map(|model| ("Integer model", 1.0 - model.float_agreement));
    let parts = integer.into_iter().chain([
        ("Early exit", losses.early_exit),
        ("Mixed votes", losses.mixed_votes),
        ("Misses", losses.misses),
    ]);
    let bars = parts.scan(0.0, |sum, (name, share)| {
        Some((name.to_owned(), std::mem::replace(sum, *sum + share), *sum, percent(share)))
    });
    let bars: Vec<_> = bars.collect();
    plot::bars("Share of events that each step decides otherwise than the one before", bars[bars.len() - 1].2, &bars)
}

fn latency(report: &Report) -> Markup {
    let bars = report.stages.iter().scan(0.0, |start: &mut f64, stage| {
        let begin = std::mem::replace(start, stage.end_ns.max(*start));
        Some((stage.name.clone(), begin, *start, format!("{:.1} ns", *start - begin)))
    });
    plot::bars("From the input register, with each cycle's slack", report.latency_ns, &bars.collect::<Vec<_>>())
}

fn alternatives(report: &Report, subject: Subject) -> Markup {
    let figures = &report.figures;
    let [misses, agreement, _] = figures.heldout.proportions().map(|share| share.to_string());
    let accuracy = |pick: fn(&crate::Accuracy) -> Proportion| {
        figures.accuracy.as_ref().map_or("-".into(), |accuracy| pick(accuracy).to_string())
    };
    let period = 1000.0 / report.clock_mhz;
    let stages =
        report.stages.iter().filter(|stage| !["sideband", "fingerprint", "map"].contains(&stage.name.as_str()));
    let early_exit = (stages.map(|stage| stage.end_ns).fold(0.0, f64::max) / period).ceil();
    let (layout, time) = (subject.layout, |cycles: f64| format!("{:.1} ns", cycles * period));
    let memory = |bits: usize| format!("{} kbit", bits.div_ceil(1024));
    let none = || "none".to_owned();
    let mut rows = vec![
        [
            "This trigger".into(),
            agreement.clone(),
            accuracy(|a| a.trigger),
            misses.clone(),
            time(report.latency_cycles as f64),
            memory(layout.words() * layout.word_bits() as usize),
        ],
        [
            "Dense head".into(),
            figures.head_agreement.map_or("-".into(), |share| share.to_string()),
            accuracy(|a| a.head),
            none(),
            time(early_exit),
            none(),
        ],
    ];
    let hashed = layout.scheme() != Scheme::Direct && report.code_bits <= DIRECT_TABLE_BITS;
    if hashed {
        let bits = (layout.decision_bits() as usize + 1) << report.code_bits;
        rows.push([
            "Direct table".into(),
            agreement,
            accuracy(|a| a.trigger),
            misses,
            time(early_exit + 1.0),
            memory(bits),
        ]);
    }
    rows.push(["Full model".into(), "100%".into(), accuracy(|a| a.full_model), none(), "-".into(), "-".into()]);
    html! {
        (table(&["Design", "Agreement", "Accuracy", "Misses", "Latency, estimated", "Memory"], rows))
        p {
            "The dense head decides on the early exit's own logits. Its latency is that of the early exit alone. It flags no "
            "unfamiliar event, is not certified, and needs new firmware for a new working point. "
            @if hashed {
                "A table addressed by the " (report.code_bits) "-bit code gives the map's answers without a fingerprint; "
                "its size doubles with each bit of code, and as counted here it corrects no errors."
            }
        }
    }
}

fn model(report: &Report, subject: Subject) -> Markup {
    let inputs = subject.features.iter().enumerate().map(|(index, feature)| {
        [feature.name.clone().unwrap_or_else(|| index.to_string()), spell_format(&feature.format)]
    });
    html! {
        @if let Some(model) = &report.model {
            p {
                "The full model is " (itertools::join(&model.widths, "-")) " at " (model.bits) " bits. It keeps "
                (percent(model.float_agreement)) " of the float model's decisions on " (model.events) " build events."
            }
        }
        @match report.commitment {
            Some(commitment) => p { "Commitment: " code { (commitment) } ". " code { "phaze prove" } " certifies the map under it." },
            None => p { "This trigger cannot be certified: " (report.uncertifiable.as_deref().unwrap_or("it has no provable full model")) "." },
        }
        @if let Some(audit) = &report.audit {
            p { "Ghost-weight audit, " (audit) ". " (AUDIT_CAVEAT) }
        }
        p { (counted(report.saturations, "input value")) " lay outside the formats and saturated." }
        details { summary { (counted(subject.features.len(), "input")) } (table(&["Input", "Format"], inputs)) }
    }
}
