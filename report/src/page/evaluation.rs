//! The page of an evaluation.

use maud::html;
use phaze_settings::Config;

use super::{
    common::{Card, cards, setup},
    selection, versus,
};
use crate::{Evaluation, counted, html::document, words::grouped};

/// `report.html` for what a trigger with these settings did on some samples.
pub fn evaluation_page(found: &Evaluation, config: &Config) -> String {
    let (figures, collisions) = (&found.selection, config.collision_rate_hz());
    let total = figures.menu.as_ref().filter(|_| !config.bits.is_empty());
    let body = html! {
        p.note {
            "Measured with the golden model on " (grouped(found.events)) " events. Intervals are 95% Wilson intervals, "
            "and events count by their weights. " (counted(found.saturations, "input value")) " lay outside the formats and saturated. "
            @if found.agreement.is_none() { "The teacher's scores were not given, so nothing is compared with it." }
        }
        (cards([
            figures.headline(found.agreement(), found.silent).map(|(title, share)| Card::share(title, share)),
            total.map(|menu| Card::rate("Total rate", menu.total)),
            Some(Card::share("Misses", found.misses())),
            found.size.as_ref().map(Card::size),
        ]))
        @for finding in &found.findings { p.finding { (finding) } }
        (selection::rates(figures, collisions))
        (versus::versus(figures, collisions))
        (selection::confusion(figures, &found.classes))
        (selection::misses(figures))
        (setup(config, Some(&found.provenance), found.size.as_ref()))
    };
    document(&format!("Trigger evaluation: {}", config.name), body).into_string()
}
