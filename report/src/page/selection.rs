//! The sections on what a trigger selects.

use itertools::Itertools;
use maud::{Markup, html};

use super::common::{rate, share};
use crate::{
    BitFigures, Menu, Misses, Selection, Signal, hertz,
    html::table,
    misses::BANDS,
    percent,
    plot::{self, Axis, Series},
    words::grouped,
};

/// What each colour of a plot stands for.
pub const CURVES: [&str; 3] = ["Trigger", "Dense head", "Teacher"];
/// A plot reaches this many times below a bit's rate, and as far above.
const REACH: f64 = 10.0;

fn text(text: impl AsRef<str>) -> Markup {
    html! { (text.as_ref()) }
}

/// Each bit's rate and efficiency, and the bits together.
pub fn rates(selection: &Selection, collisions: f64) -> Markup {
    let bits = &selection.bits;
    let rates = bits.iter().map(|bit| {
        [
            text(&bit.name),
            text(bit.background.as_deref().unwrap_or("-")),
            text(bit.requested_pass_fraction.map_or("-".into(), |share| hertz(share * collisions))),
            rate(bit.trigger.rate),
            share(bit.trigger.rate.pass_fraction),
            rate(bit.full_model.map(|passing| passing.rate)),
            share(bit.overlap()),
        ]
    });
    let signals =
        bits.iter().flat_map(|bit| bit.all_signals().into_iter().map(move |signal| (bit, signal))).collect_vec();
    let columns = if signals.iter().any(|(_, signal)| signal.overlap.is_some()) { 5 } else { 4 };
    let efficiencies = signals.iter().map(|(bit, signal)| {
        let shares = [Some(signal.efficiency), signal.full_model, signal.overlap].map(share);
        [text(&bit.name), text(&signal.name)].into_iter().chain(shares).take(columns)
    });
    let drawn = CURVES.into_iter().enumerate();
    let drawn = drawn.filter(|&(by, _)| signals.iter().any(|(_, signal)| !signal.curves[by].is_empty()));
    html! {
        h2 #rates { "Rates" }
        p {
            "A rate is the passing share of the bit's background, times the " (hertz(collisions)) " of collisions. The overlap is "
            "the share of all events that the teacher selects which the trigger selects too."
        }
        (table(&["Bit", "Background", "Asked for", "Rate", "Passing", "Teacher's rate", "Overlap"], rates))
        @if let Some(menu) = selection.shared() {
            (together(menu, bits))
        }
        @if !signals.is_empty() {
            h2 #efficiency { "Efficiency against rate" }
            (table(&["Bit", "Signal", "Trigger", "Teacher", "Overlap"][..columns], efficiencies))
            p { "Dots are this trigger's bits, and lines show what other cuts would give. A dashed line is a rate that was asked for." }
            (plot::key(drawn))
            .plots { @for (bit, signal) in &signals { (efficiency(bit, signal, collisions)) } }
        }
    }
}

fn together(menu: &Menu, bits: &[BitFigures]) -> Markup {
    let head = ["Bit".into(), "Alone".into()]
        .into_iter()
        .chain(bits.iter().map(|bit| format!("With {}", bit.name)))
        .collect_vec();
    let rows = bits.iter().zip(&menu.pure).zip(&menu.both);
    let rows = rows.map(|((bit, &pure), both)| {
        [text(&bit.name), rate(pure)].into_iter().chain(both.iter().map(|&both| rate(both)))
    });
    html! {
        h2 #menu { "The bits together" }
        p {
            "Some bit is set at " b { (hertz(menu.total.rate_hz)) } " (" (menu.total.rate_hz_interval.map(hertz).join(" to ")) "), on the "
            (grouped(menu.events)) " events that are background to every bit. A bit's rate alone is "
            "its pure rate, which the total would lose without it."
        }
        (table(&head.iter().map(String::as_str).collect_vec(), rows))
    }
}

fn efficiency(bit: &BitFigures, signal: &Signal, collisions: f64) -> Markup {
    let (asked, own) = (bit.requested_pass_fraction.map(|share| share * collisions), bit.trigger.rate);
    let rates = [asked, Some(own.rate_hz), bit.full_model.map(|passing| passing.rate.rate_hz)];
    let rates = rates.into_iter().flatten().filter(|&rate| rate > 0.0).minmax().into_option();
    let (least, most) = rates.unwrap_or((own.rate_hz_interval[1], own.rate_hz_interval[1]));
    let (low, high) = (least / REACH, (most * REACH).min(collisions));
    let teacher = bit.full_model.map(|passing| passing.rate).zip(signal.full_model);
    let dots = [Some((own, signal.efficiency)), None, teacher];
    let series = signal.curves.iter().zip(dots).enumerate().rev().map(|(colour, (curve, dot))| Series {
        colour,
        line: curve.iter().map(|[fraction, efficiency]| [fraction * collisions, *efficiency]).collect(),
        dots: dot.iter().map(|(rate, kept)| ([rate.rate_hz, kept.value], kept.interval)).collect(),
    });
    let series = series.collect_vec();
    let seen = series.iter().flat_map(|series| series.line.iter().chain(series.dots.iter().map(|dot| &dot.0)));
    let best = seen.filter(|point| point[0] <= high).map(|point| point[1]).fold(0.0, f64::max);
    plot::chart(
        &format!("Bit {}, on {}", bit.name, signal.name),
        Axis::log("Rate").in_hertz().between(low, high),
        Axis::linear("Efficiency").in_percent().up_to(best, 1.0),
        &series,
        asked.map(|rate| [rate; 2]),
    )
}

/// What each class sets, if the events have classes.
pub fn confusion(selection: &Selection, classes: &[String]) -> Markup {
    let truth = if selection.labelled { "the labels" } else { "the teacher's best class, since no labels were given" };
    let rows = classes.iter().zip(&selection.confusion);
    // A report of format 1 does not say which classes have events.
    let rows = rows.filter(|(class, _)| {
        selection.misses_by_class.is_empty() || selection.misses_by_class.iter().any(|of| of.name == **class)
    });
    html! {
        @if !selection.confusion.is_empty() {
            h2 #confusion { "Confusion matrix" }
            p { "Rows follow " (truth) ". Each gives the share of its events that sets each bit, and the share that misses." }
            .scroll { table {
                tr { th { "Class" } @for bit in &selection.bits { th { (bit.name) } } th { "Miss" } }
                @for (class, row) in rows {
                    tr { th { (class) } @for share in row { td style=(format!("background:rgba(86,180,233,{share:.2})")) { (percent(*share)) } } }
                }
            } }
        }
    }
}

/// Which events miss.
pub fn misses(selection: &Selection) -> Markup {
    let by_class =
        selection.misses_by_class.iter().map(|of| [text(&of.name), text(grouped(of.events)), share(of.miss_rate)]);
    let row = |name: String, bands: &[Misses]| {
        let band = |name: &str| share(bands.iter().find(|band| band.name == name).map(|band| band.miss_rate));
        (!bands.is_empty()).then(|| [text(name)].into_iter().chain(BANDS.map(band)).collect_vec())
    };
    let by_score = selection.bits.iter().flat_map(|bit| {
        let signals =
            bit.signals.iter().map(|signal| row(format!("{}, on {}", bit.name, signal.name), &signal.misses_by_score));
        [row(bit.name.clone(), &bit.misses_by_score)].into_iter().chain(signals).flatten()
    });
    let by_score = by_score.collect_vec();
    html! {
        @if !selection.misses_by_class.is_empty() || !by_score.is_empty() { h2 #misses { "Which events miss" } }
        @if !selection.misses_by_class.is_empty() { (table(&["Class or sample", "Events", "Misses"], by_class)) }
        @if !by_score.is_empty() {
            p { "Misses by the teacher's score: among the events that it rejects for a bit, and among those that it selects." }
            (table(&["Bit", "Rejected", "Selected: lower half", "Next 40%", "Clearest 10%"], by_score))
        }
    }
}
