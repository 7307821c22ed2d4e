//! Line and bar charts as inline SVG.

use itertools::Itertools;
use maud::{Markup, html};

use crate::words::{hertz, number, round_step};

/// Colours that people with colour blindness can tell apart (Okabe and Ito).
const COLOURS: [&str; 6] = ["#0072b2", "#009e73", "#e69f00", "#d55e00", "#cc79a7", "#56b4e9"];
/// The frame's left, right, top and bottom edges, in a picture of 345 by 250.
const FRAME: [f64; 4] = [60.0, 324.0, 8.0, 212.0];

/// An axis.
#[derive(Clone, Copy)]
pub struct Axis<'a> {
    title: &'a str,
    log: bool,
    spell: fn(f64) -> String,
    /// Its ends, unless they are the round values that take in all that is drawn.
    ends: Option<[f64; 2]>,
}

impl<'a> Axis<'a> {
    pub fn linear(title: &'a str) -> Self {
        Self { title, log: false, spell: number, ends: None }
    }

    pub fn log(title: &'a str) -> Self {
        Self { log: true, ..Self::linear(title) }
    }

    pub fn in_hertz(self) -> Self {
        Self { spell: hertz, ..self }
    }

    pub fn in_percent(self) -> Self {
        Self { spell: |share| format!("{}%", number(100.0 * share)), ..self }
    }

    pub fn between(self, low: f64, high: f64) -> Self {
        Self { ends: (low < high).then_some([low, high]), ..self }
    }

    /// An axis from zero to a round value above `high`, which a share's does not take beyond `most`.
    pub fn up_to(self, high: f64, most: f64) -> Self {
        let step = round_step(high / 5.0);
        self.between(0.0, ((high / step).floor() * step + step).min(most))
    }

    fn stretch(self, value: f64) -> f64 {
        if self.log { value.max(f64::MIN_POSITIVE).log10() } else { value }
    }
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
    axis: Axis<'a>,
    /// The ends, in decades if the axis is logarithmic.
    ends: [f64; 2],
    ticks: Vec<f64>,
    pixels: [f64; 2],
}

impl<'a> Scale<'a> {
    fn new(axis: Axis<'a>, values: impl Iterator<Item = f64>, pixels: [f64; 2]) -> Self {
        let shown = values.filter(|value| value.is_finite() && (!axis.log || *value > 0.0));
        let [low, high] =
            axis.ends.or(shown.minmax().into_option().map(Into::into)).unwrap_or([1.0; 2]).map(|end| axis.stretch(end));
        let step = round_step((high - low) / 6.0).max(f64::from(axis.log));
        let (first, last) = ((low / step + 1e-9).floor(), (high / step - 1e-9).ceil());
        let ends = if axis.ends.is_some() { [low, high] } else { [first * step, last.max(first + 1.0) * step] };
        let rounds = (0..=(last - first).max(1.0) as usize).map(|tick| (first + tick as f64) * step);
        let digits: &[f64] = if ends[1] - ends[0] < 2.6 { &[1.0, 3.0] } else { &[1.0] };
        let ticks = match axis.log {
            true => rounds.cartesian_product(digits).map(|(decade, digit)| digit * 10f64.powf(decade)).collect_vec(),
            false => rounds.collect(),
        };
        let slack = 1e-6 * (ends[1] - ends[0]);
        let within = |tick: &f64| (ends[0] - slack..=ends[1] + slack).contains(&axis.stretch(*tick));
        Self { axis, ends, ticks: ticks.into_iter().filter(within).collect(), pixels }
    }

    /// Where `value` lies, which may be well outside the frame.
    fn beyond(&self, value: f64) -> f64 {
        let share = ((self.axis.stretch(value) - self.ends[0]) / (self.ends[1] - self.ends[0])).clamp(-20.0, 20.0);
        (10.0 * (self.pixels[0] + share * (self.pixels[1] - self.pixels[0]))).round() / 10.0
    }

    /// The same, or the frame's edge. That is where zero sits on a logarithmic axis.
    fn at(&self, value: f64) -> f64 {
        let [a, b] = self.pixels;
        self.beyond(value).clamp(a.min(b), a.max(b))
    }
}

/// A chart of `series`. It shades any stretch of x that is `marked`, or draws a line if that has no width.
pub fn chart(title: &str, x: Axis, y: Axis, series: &[Series], marked: Option<[f64; 2]>) -> Markup {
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
    let (width, height) = (right - left, bottom - top + 2.0);
    html! {
        figure {
            figcaption { (title) }
            svg viewBox="0 0 345 250" role="img" aria-label=(title) {
                @if let Some([from, to]) = marked.map(|ends| ends.map(|end| x.at(end))) {
                    @if from < to { rect.marked x=(from) y=(top) width=(to - from) height=(bottom - top) {} }
                    @else { line.marked x1=(from) x2=(from) y1=(top) y2=(bottom) {} }
                }
                @for &tick in &x.ticks {
                    line.grid x1=(x.at(tick)) x2=(x.at(tick)) y1=(top) y2=(bottom) {}
                    text x=(x.at(tick)) y=(bottom + 14.0) text-anchor="middle" { ((x.axis.spell)(tick)) }
                }
                @for &tick in &y.ticks {
                    line.grid x1=(left) x2=(right) y1=(y.at(tick)) y2=(y.at(tick)) {}
                    text x=(left - 4.0) y=(y.at(tick) + 4.0) text-anchor="end" { ((y.axis.spell)(tick)) }
                }
                text x=(left.midpoint(right)) y="244" text-anchor="middle" { (x.axis.title) }
                text transform="rotate(-90)" x=(-top.midpoint(bottom)) y="10" text-anchor="middle" { (y.axis.title) }
                // An inner picture cuts the lines off at the frame.
                svg x=(left) y=(top - 1.0) width=(width) height=(height) viewBox=(format!("{left} {} {width} {height}", top - 1.0)) {
                    @for Series { colour, line, .. } in series.iter().filter(|series| !series.line.is_empty()) {
                        @let points = line.iter().map(|point| format!("{},{}", x.beyond(point[0]), y.beyond(point[1]))).join(" ");
                        polyline fill="none" stroke=(paint(*colour)) stroke-width="1.6" points=(points) {}
                    }
                }
                @for Series { colour, dots, .. } in series {
                    @for ([across, up], [low, high]) in dots {
                        line stroke=(paint(*colour)) x1=(x.at(*across)) x2=(x.at(*across)) y1=(y.at(*low)) y2=(y.at(*high)) {}
                        circle fill=(paint(*colour)) r="3" cx=(x.at(*across)) cy=(y.at(*up)) {}
                    }
                }
            }
        }
    }
}

fn paint(colour: usize) -> &'static str {
    COLOURS[colour % COLOURS.len()]
}

/// The names of some colours.
pub fn key(names: impl IntoIterator<Item = (usize, impl AsRef<str>)>) -> Markup {
    html! { p { @for (colour, name) in names { span.key { span style={ "color:" (paint(colour)) } { "●" } " " (name.as_ref()) } " " } } }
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
