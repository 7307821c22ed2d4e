//! The page of a build.

use maud::{Markup, html};
use phaze_events::spell_format;
use phaze_map::Scheme;

use super::{
    common::{Card, cards, setup, share},
    selection,
};
use crate::{
    Accuracy, Basis, BinFigures, Change, Proportion, Report, Subject, counted,
    html::{document, table},
    percent,
    plot::{self, Axis, Series},
    words::grouped,
};

/// What to say wherever an audit is shown.
pub const AUDIT_CAVEAT: &str = "The audit needs the weights, and passing it is no lower bound on the model's cost.";
/// A longer code has too many values for a directly addressed table.
const DIRECT_TABLE_BITS: usize = 24;
/// The stages that are no part of the early exit.
const LOOKUP_STAGES: [&str; 3] = ["sideband", "fingerprint", "map"];

/// `report.html`.
pub fn page(report: &Report, subject: Subject) -> String {
    let figures = &report.figures;
    let [misses, agreement, mixed] = figures.heldout.proportions();
    let is_routed =
        matches!(report.size.as_ref().map(|size| &size.basis), Some(Basis::Routed { timing_met: true, .. }));
    let (headline, tells) =
        (figures.selection.headline(Some(agreement), figures.heldout.silent), figures.heldout.agreement_tells());
    let body = html! {
        @for problem in subject.problems { p.finding { b { "This trigger failed its checks: " } (problem) } }
        (updates(&report.updates, tells))
        p.note {
            "Measured with the golden model on the " (grouped(figures.heldout.events)) " events that the build held out of training "
            "and of the map. They voted afterwards. Intervals are 95% Wilson intervals, and a miss does not count as agreement."
        }
        (cards([
            headline.map(|(title, share)| Card::share(title, share)),
            Some(Card::share("Misses", misses)),
            Some(Card(
                format!("Latency, {}", if is_routed { "routed" } else { "estimated" }),
                format!("{:.1} ns", report.latency_ns),
                format!("{} at {} MHz", counted(report.latency_cycles, "cycle"), report.clock_mhz),
            )),
            report.size.as_ref().map(Card::size),
            Some(Card(
                "Entries".into(),
                grouped(report.entries),
                format!("in {} slots, from {} events", grouped(report.slots), grouped(report.events as usize)),
            )),
        ]))
        (selection::rates(&figures.selection, subject.config.collision_rate_hz()))
        @if !report.bins.is_empty() {
            h2 #bins { "Cuts in bins" }
            (table(&["Bit", "Bin", "Asked for", "Background that passes", "Overlap"], report.bins.iter().map(bin)))
        }
        (selection::confusion(&figures.selection, subject.classes))
        (selection::misses(&figures.selection))
        h2 #size { "Miss rate against build size" }
        p { "With the early exit fixed, " (figures.budget.describe(figures.heldout.events)) "." }
        .plots { (misses_by_size(report)) }
        h2 #losses { "Where the trigger departs from the teacher" }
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
        (setup(subject.config, report.provenance.as_ref(), report.size.as_ref()))
    };
    document(&format!("Trigger report: {}", subject.config.name), body).into_string()
}

fn bin(figures: &BinFigures) -> [String; 5] {
    let asked = figures.requested_pass_fraction.map(percent).unwrap_or_default();
    let overlap = figures.overlap.map(|overlap| overlap.to_string()).unwrap_or_default();
    [figures.bit.clone(), figures.bin.clone(), asked, figures.pass_fraction.to_string(), overlap]
}

/// Opens the page of an updated trigger; empty for a fresh one. It gives their agreement only if that `tells` anything.
fn updates(updates: &[Change], tells: bool) -> Markup {
    let share = |share: Option<Proportion>| share.map_or("-".into(), |share| share.to_string());
    let rows = updates.iter().zip(1..).map(|(change, number): (_, usize)| {
        let model = if change.retrained { "retrained" } else { "the same" };
        let [number, events, added, changed] =
            [number, change.events, change.added, change.changed].map(|n| n.to_string());
        [
            number,
            model.into(),
            events,
            added,
            changed,
            share(change.missed_before),
            share(change.agreement_before.filter(|_| tells)),
        ]
    });
    let head = ["Update", "Full model", "Events", "New entries", "Changed entries", "Missed before", "Agreed before"];
    html! {
        @if !updates.is_empty() {
            p.finding {
                b { "This trigger was updated, and the held-out figures below are not for its present map." }
                " Agreement, misses and rates were measured before the updates in this table, against the full model of "
                "that time. The counts of entries and events, the model and the commitment are current. "
                code { "phaze evaluate" } " measures this map on fresh events."
            }
            (table(&head, rows))
        }
    }
}

fn misses_by_size(report: &Report) -> Markup {
    let sizes = &report.figures.misses_by_size;
    let measured = Series {
        dots: sizes.iter().map(|&(size, misses)| ([size as f64, misses.value], misses.interval)).collect(),
        ..Series::default()
    };
    let budget = Series {
        colour: 2,
        line: sizes.iter().map(|&(size, _)| [size as f64, report.figures.budget.miss_rate]).collect(),
        dots: Vec::new(),
    };
    plot::chart(
        "Miss rate, and its budget",
        Axis::log("Events that voted"),
        Axis::log("Miss rate").in_percent(),
        &[budget, measured],
        None,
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
    let bars = report.stages.iter().scan((0.0, 0.0), |(last, latest): &mut (f64, f64), stage| {
        // A stage that ends before the one above it starts a branch beside that, and the look-up waits for all.
        let is_lookup = LOOKUP_STAGES.contains(&stage.name.as_str());
        let begin = if is_lookup {
            *latest
        } else if stage.end_ns < *last {
            0.0
        } else {
            *last
        };
        let end = stage.end_ns.max(begin);
        (*last, *latest) = (end, end.max(*latest));
        Some((stage.name.clone(), begin, end, format!("{:.1} ns", end - begin)))
    });
    plot::bars("From the input register, with each cycle's slack", report.latency_ns, &bars.collect::<Vec<_>>())
}

fn alternatives(report: &Report, subject: Subject) -> Markup {
    let figures = &report.figures;
    let [misses, agreement, _] = figures.heldout.proportions();
    let accuracy = |pick: fn(&Accuracy) -> Proportion| figures.accuracy.as_ref().map(pick);
    let period = 1000.0 / report.clock_mhz;
    let stages = report.stages.iter().filter(|stage| !LOOKUP_STAGES.contains(&stage.name.as_str()));
    let early_exit = (stages.map(|stage| stage.end_ns).fold(0.0, f64::max) / period).ceil();
    let (layout, time) = (subject.layout, |cycles: f64| format!("{:.1} ns", cycles * period));
    let memory = |bits: usize| format!("{} kbit", bits.div_ceil(1024));
    let none = || "none".to_owned();
    let own = [Some(agreement), accuracy(|of| of.trigger), Some(misses)];
    let mut rows = vec![
        (
            "This trigger",
            own,
            [time(report.latency_cycles as f64), memory(layout.words() * layout.word_bits() as usize)],
        ),
        ("Dense head", [figures.head_agreement, accuracy(|of| of.head), None], [time(early_exit), none()]),
    ];
    let hashed = layout.scheme() != Scheme::Direct && report.code_bits <= DIRECT_TABLE_BITS;
    if hashed {
        let bits = (layout.decision_bits() as usize + 1) << report.code_bits;
        rows.push(("Direct table", own, [time(early_exit + 1.0), memory(bits)]));
    }
    rows.extend(
        accuracy(|of| of.full_model).map(|full| ("Full model", [None, Some(full), None], ["-"; 2].map(String::from))),
    );
    let shown = [figures.heldout.agreement_tells(), figures.accuracy.is_some(), true];
    let titles =
        ["Agreement", "Accuracy", "Misses"].into_iter().zip(shown).filter_map(|(title, shown)| shown.then_some(title));
    let head: Vec<&str> = ["Design"].into_iter().chain(titles).chain(["Latency, estimated", "Memory"]).collect();
    let rows = rows.into_iter().map(|(name, shares, costs)| {
        let shares = shares.into_iter().zip(shown).filter(|&(_, shown)| shown).map(|(value, _)| share(value));
        [html! { (name) }].into_iter().chain(shares).chain(costs.map(|cost| html! { (cost) }))
    });
    html! {
        (table(&head, rows))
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
                "The full model's widths are " (itertools::join(&model.widths, "-")) ". At " (model.bits) " bits, it keeps "
                (percent(model.float_agreement)) " of the float model's decisions on " (model.events) " build events."
            }
        }
        @match report.uncertifiable.as_deref().or(report.model.is_none().then_some("it has no full model")) {
            Some(reason) => p { "This trigger cannot be certified: " (reason) "." },
            None => p {
                code { "phaze prove" } " certifies the map, and hides the model."
                @if let Some(commitment) = report.commitment {
                    " With " code { "--public" } " it publishes the model, under the commitment " code { (commitment) } "."
                }
            },
        }
        @if let Some(audit) = &report.audit {
            p { "Ghost-weight audit, " (audit) ". " (AUDIT_CAVEAT) }
        }
        p { (counted(report.saturations, "input value")) " lay outside the formats and saturated." }
        details { summary { (counted(subject.features.len(), "input")) } (table(&["Input", "Format"], inputs)) }
    }
}
