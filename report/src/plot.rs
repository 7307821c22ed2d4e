//! Line and bar charts as inline SVG.

use itertools::Itertools;
use maud::{Markup, html};

/// Colours that people with colour blindness can tell apart (Okabe and Ito).
const COLOURS: [&str; 6] = ["#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9"];
/// The frame's left, right, top and bottom edges, in a picture of 345 by 250.
const FRAME: [f64; 4] = [48.0, 332.0, 8.0, 212.0];

/// An axis, by its title.
#[derive(Clone, Copy)]
pub enum Axis<'a> {
    Linear(&'a str),
    Log(&'a str),
}

/// Points of one colour.
#[derive(Default)]
pub struct Series {
    pub colour: usize,
    /// Joined by a line.
    pub line: Vec<[f64; 2]>,
    /// Drawn as dots, each with an interval in y.
    pub dots: Vec<([f64; 2], [f64; 2])>,
}

struct Scale<'a> {
    title: &'a str,
    log: bool,
    /// The ticks, in decades if `log`; the first and last are the ends.
    ticks: Vec<f64>,
    pixels: [f64; 2],
}

impl<'a> Scale<'a> {
    fn new(axis: Axis<'a>, values: impl Iterator<Item = f64>, pixels: [f64; 2]) -> Self {
        let (title, log) = match axis {
            Axis::Linear(title) => (title, false),
            Axis::Log(title) => (title, true),
        };
        let values = values.map(|value| if log { value.log10() } else { value }).filter(|value| value.is_finite());
        let (low, high) = values.minmax().into_option().unwrap_or((0.0, 1.0));
        let rough = if high > low { (high - low) / 5.0 } else { 1.0 };
        let round = [1.0, 2.0, 5.0, 10.0].map(|digit| digit * 10f64.powf(rough.log10().floor()));
        let step = round.into_iter().find(|&step| step >= rough).unwrap_or(rough).max(if log { 1.0 } else { 0.0 });
        let (first, last) = ((low / step + 1e-9).floor() as i64, (high / step - 1e-9).ceil() as i64);
        Self { title, log, ticks: (first..=last.max(first + 1)).map(|tick| tick as f64 * step).collect(), pixels }
    }

    fn at_tick(&self, tick: f64) -> f64 {
        let share = ((tick - self.ticks[0]) / (self.ticks[self.ticks.len() - 1] - self.ticks[0])).clamp(0.0, 1.0);
        (10.0 * (self.pixels[0] + share * (self.pixels[1] - self.pixels[0]))).round() / 10.0
    }

    /// Zero sits on the edge of a logarithmic axis.
    fn at(&self, value: f64) -> f64 {
        self.at_tick(if self.log { value.max(f64::MIN_POSITIVE).log10() } else { value })
    }

    fn label(&self, tick: f64) -> String {
        if self.log && tick.abs() > 3.0 {
            format!("1e{tick}")
        } else {
            (if self.log { 10f64.powf(tick) } else { tick } as f32).to_string()
        }
    }
}

/// A chart of `series`.
pub fn chart(title: &str, x: Axis, y: Axis, series: &[Series]) -> Markup {
    let points = || {
        series.iter().flat_map(|series| {
            series.line.iter().copied().chain(series.dots.iter().flat_map(|&([x, _], ends)| ends.map(|y| [x, y])))
        })
    };
    let [left, right, top, bottom] = FRAME;
    let (x, y) = (
        Scale::new(x, points().map(|point| point[0]), [left, right]),
        Scale::new(y, points().map(|point| point[1]), [bottom, top]),
    );
    html! {
        figure {
            figcaption { (title) }
            svg viewBox="0 0 345 250" role="img" aria-label=(title) {
                @for &tick in &x.ticks {
                    line.grid x1=(x.at_tick(tick)) x2=(x.at_tick(tick)) y1=(top) y2=(bottom) {}
                    text x=(x.at_tick(tick)) y=(bottom + 14.0) text-anchor="middle" { (x.label(tick)) }
                }
                @for &tick in &y.ticks {
                    line.grid x1=(left) x2=(right) y1=(y.at_tick(tick)) y2=(y.at_tick(tick)) {}
                    text x=(left - 4.0) y=(y.at_tick(tick) + 4.0) text-anchor="end" { (y.label(tick)) }
                }
                text x=(left.midpoint(right)) y="244" text-anchor="middle" { (x.title) }
                text transform="rotate(-90)" x=(-top.midpoint(bottom)) y="10" text-anchor="middle" { (y.title) }
                @for Series { colour, line, dots } in series {
                    @let colour = COLOURS[colour % COLOURS.len()];
                    @if !line.is_empty() {
                        polyline fill="none" stroke=(colour) stroke-width="1.6" points=(line.iter().map(|point| format!("{},{}", x.at(point[0]), y.at(point[1]))).join(" ")) {}
                    }
                    @for ([across, up], [low, high]) in dots {
                        line stroke=(colour) x1=(x.at(*across)) x2=(x.at(*across)) y1=(y.at(*low)) y2=(y.at(*high)) {}
                        circle fill=(colour) r="3.5" cx=(x.at(*across)) cy=(y.at(*up)) {}
                    }
                }
            }
        }
    }
}

/// The names of the colours, in order.
pub fn key(names: &[impl AsRef<str>]) -> Markup {
    html! { p { @for (name, colour) in names.iter().zip(COLOURS.iter().cycle()) { span.key { span style={ "color:" (colour) } { "●" } " " (name.as_ref()) } " " } } }
}

/// Horizontal bars, each with a name, a start, an end and a note, on an axis from zero to `full`.
pub fn bars(title: &str, full: f64, bars: &[(String, f64, f64, String)]) -> Markup {
    let at = |value: f64| (130.0 + 400.0 * value / full.max(1e-12)).round();
    html! {
        figure.wide {
            figcaption { (title) }
            svg viewBox={ "0 0 640 " (24 * bars.len() + 4) } role="img" aria-label=(title) {
                @for (row, (name, start, end, note)) in bars.iter().enumerate() {
                    text x="122" y=(24 * row + 17) text-anchor="end" { (name) }
                    rect fill=(COLOURS[0]) x=(at(*start)) y=(24 * row + 5) width=((at(*end) - at(*start)).max(1.0)) height="16" {}
                    text x=(at(end.max(*start)) + 6.0) y=(24 * row + 17) { (note) }
                }
            }
        }
    }
}
