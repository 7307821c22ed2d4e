//! What opens and closes the page of a build and that of an evaluation.

use maud::{Markup, html};
use phaze_settings::{Config, Family};

use crate::{
    Basis, Proportion, Provenance, Rate, Size, hertz,
    html::{measured, table},
    percent,
    words::grouped,
};

/// A figure at the top of a page: its title, its value, and a line below that.
pub struct Card(pub String, pub String, pub String);

impl Card {
    pub fn share(title: &str, share: Proportion) -> Self {
        Self(title.into(), percent(share.value), share.interval.map(percent).join(" to "))
    }

    pub fn rate(title: &str, rate: Rate) -> Self {
        Self(title.into(), hertz(rate.rate_hz), rate.rate_hz_interval.map(hertz).join(" to "))
    }

    pub fn size(Size { cells, basis }: &Size) -> Self {
        let rest = format!("{} registers, {} block RAMs", grouped(cells.registers), cells.block_rams);
        Self(format!("Size, {}", basis.word()), format!("{} LUTs", grouped(cells.luts)), rest)
    }
}

pub fn cards(cards: impl IntoIterator<Item = Option<Card>>) -> Markup {
    html! { .cards { @for Card(title, value, detail) in cards.into_iter().flatten() { .card { small { (title) } b { (value) } small { (detail) } } } } }
}

/// A table's cell for a share, which may be unknown.
pub fn share(share: impl Into<Option<Proportion>>) -> Markup {
    share.into().map_or(html! { "-" }, |share| measured(share.value, share.interval, percent))
}

/// The same for a rate.
pub fn rate(rate: impl Into<Option<Rate>>) -> Markup {
    rate.into().map_or(html! { "-" }, |rate| measured(rate.rate_hz, rate.rate_hz_interval, hertz))
}

/// The tool, the inputs and the hardware.
pub fn setup(config: &Config, provenance: Option<&Provenance>, size: Option<&Size>) -> Markup {
    let family = match config.family {
        Family::Ecp5 => "Lattice ECP5",
        Family::UltraScale => "AMD UltraScale+",
    };
    let version = provenance.map(|provenance| ["Program".into(), format!("phaze {}", provenance.version)]);
    let inputs = provenance.iter().flat_map(|provenance| &provenance.inputs);
    let rows = version.into_iter().chain(inputs.map(|input| [input.role.clone(), input.name.clone()])).chain([
        ["Seed".into(), config.seed.to_string()],
        [
            "Collisions".into(),
            format!("{} bunches, {}", grouped(config.colliding_bunches as usize), hertz(config.collision_rate_hz())),
        ],
        ["Device family".into(), family.into()],
    ]);
    html! {
        h2 #setup { "What was measured" }
        .facts { (table(&[], rows.chain(size.map(|size| ["Size".into(), size.to_string()])))) }
        @if size.is_none_or(|size| matches!(size.basis, Basis::Estimated)) {
            p.note { code { "phaze synth" } " routes the design, and puts its true size into the trigger's report." }
        }
    }
}
