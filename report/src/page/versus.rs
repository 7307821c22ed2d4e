//! Turn-on curves, and rates against a quantity.

use itertools::Itertools;
use maud::{Markup, html};

use super::selection::CURVES;
use crate::{
    Bin, Proportion, Selection, Trend,
    plot::{self, Axis, Series},
};

/// A bin with fewer events says too little to be drawn.
const LEAST_EVENTS: usize = 5;

/// The section, if there is any quantity to plot against.
pub fn versus(selection: &Selection, collisions: f64) -> Markup {
    let mut bins = selection.bits.iter().flat_map(|bit| &bit.rates_versus).flat_map(|trend| &trend.bins);
    let has_teacher = bins.any(|bin| bin.full_model.is_some());
    html! {
        @if selection.bits.iter().any(|bit| !bit.rates_versus.is_empty()) {
            h2 #versus { "Turn-on curves" }
            p {
                "Each bit's efficiency in bins of a quantity, and then its rate, had all collisions been like a bin's background. "
                "A shaded bin is the one in which the trigger departs furthest from the teacher, if it does so clearly."
            }
            (plot::key([0, 2].into_iter().take(1 + usize::from(has_teacher)).map(|colour| (colour, CURVES[colour]))))
            @for bit in &selection.bits {
                .plots {
                    @for trend in &bit.turn_ons {
                        (chart(&bit.name, trend, Axis::linear("Efficiency").in_percent(), 1.0, trend.shortfall()))
                    }
                    @for trend in &bit.rates_versus {
                        (chart(&bit.name, trend, Axis::linear("Rate").in_hertz(), collisions, trend.excess()))
                    }
                }
            }
        }
    }
}

/// A chart of `trend`, with its shares times `whole`.
fn chart(bit: &str, trend: &Trend, y: Axis, whole: f64, worst: Option<&Bin>) -> Markup {
    let enough = if trend.bins.iter().any(|bin| bin.events >= LEAST_EVENTS) { LEAST_EVENTS } else { 1 };
    let bins = trend.bins.iter().filter(|bin| bin.events >= enough).collect_vec();
    // An outermost bin may reach out to a stray value, and is drawn no wider than twice any other.
    let (low, high) = match bins[..] {
        [] => return html! {},
        [first, ref inner @ .., last] if !inner.is_empty() => {
            let most = 2.0 * inner.iter().map(|bin| bin.high - bin.low).fold(0.0, f64::max);
            (first.low.max(first.high - most), last.high.min(last.low + most))
        }
        [first, ..] => (first.low, bins[bins.len() - 1].high),
    };
    let series = |colour: usize, pick: fn(&Bin) -> Option<Proportion>| {
        let dot = |bin: &&Bin| {
            pick(bin)
                .map(|share| ([bin.mean.clamp(low, high), share.value * whole], share.interval.map(|end| end * whole)))
        };
        let dots = bins.iter().filter_map(dot).collect_vec();
        Series { colour, line: dots.iter().map(|dot| dot.0).collect(), dots }
    };
    let series = [series(2, |bin| bin.full_model), series(0, |bin| Some(bin.trigger))];
    let top = series.iter().flat_map(|series| &series.line).map(|point| point[1]).fold(0.0, f64::max);
    plot::chart(
        &format!("Bit {bit}, on {}", trend.sample),
        Axis::linear(&trend.column).between(low, high),
        y.up_to(if top > 0.0 { top } else { whole }, whole),
        &series,
        worst.map(|bin| [bin.low, bin.high]),
    )
}
