//! The parts that every page shares. `maud` escapes all text.

use maud::{DOCTYPE, Markup, PreEscaped, Render, html};

/// A self-contained page: it has no script, and may load nothing.
pub fn document(title: &str, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (title) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body { h1 { (title) } (body) }
        }
    }
}

/// A table.
pub fn table<Row: IntoIterator<Item: Render>>(head: &[&str], rows: impl IntoIterator<Item = Row>) -> Markup {
    html! {
        .scroll { table {
            @if !head.is_empty() { tr { @for title in head { th { (title) } } } }
            @for row in rows { tr { @for cell in row { td { (cell) } } } }
        } }
    }
}

/// A value above its interval, each as `spell` writes it.
pub fn measured(value: f64, interval: [f64; 2], spell: fn(f64) -> String) -> Markup {
    html! { (spell(value)) " " small { (interval.map(spell).join(" to ")) } }
}
