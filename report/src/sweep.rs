//! The table and the page that compare the designs of a sweep.

use itertools::Itertools;
use maud::html;
use serde::Serialize;

use crate::{
    agreement_tells,
    html::{document, table},
    percent,
    plot::{self, Axis, Series},
};

/// One design.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    /// How many of the full model's layers the early exit starts with.
    pub depth: usize,
    /// Whether the code is learned, or else the trunk's own activations, as in the PHAZE paper.
    pub learned: bool,
    /// The width of the code.
    pub code_bits: usize,
    /// The held-out agreement.
    pub agreement: f64,
    /// The held-out miss rate.
    pub miss_rate: f64,
    /// The entries before the held-out events vote.
    pub entries: usize,
    /// The estimated latency; none if the design is too large to generate.
    pub latency_ns: Option<f64>,
    /// The width of all its adders, each bit of which takes a look-up table.
    pub adder_bits: Option<usize>,
    /// The measured time to prove an event, in a small batch; none without a provable model.
    pub proving_ms: Option<f64>,
    /// The weakest bit's overlap with the teacher.
    pub overlap: Option<f64>,
    /// The agreement of a trigger that never fires.
    pub silent: f64,
}

/// The titles of [`Row::cells`].
pub const COLUMNS: [&str; 10] =
    ["Depth", "Code", "Bits", "Agreement", "Overlap", "Misses", "Entries", "Latency, ns", "Adder bits", "Proving, ms"];

impl Row {
    fn telling_agreement(&self) -> Option<f64> {
        agreement_tells(self.agreement, self.silent).then_some(self.agreement)
    }

    /// The row as text.
    pub fn cells(&self) -> [String; 10] {
        let or_dash = |text: Option<String>| text.unwrap_or("-".into());
        [
            self.depth.to_string(),
            if self.learned { "learned" } else { "unadapted" }.into(),
            self.code_bits.to_string(),
            or_dash(self.telling_agreement().map(percent)),
            or_dash(self.overlap.map(percent)),
            percent(self.miss_rate),
            self.entries.to_string(),
            or_dash(self.latency_ns.map(|time| format!("{time:.1}"))),
            or_dash(self.adder_bits.map(|bits| bits.to_string())),
            or_dash(self.proving_ms.map(|time| format!("{time:.3}"))),
        ]
    }
}

/// `sweep.html`.
pub fn page(rows: &[Row]) -> String {
    let groups: Vec<&[Row]> = rows.chunk_by(|a, b| (a.depth, a.learned) == (b.depth, b.learned)).collect();
    let names: Vec<String> =
        groups.iter().map(|group| format!("depth {}, {}", group[0].depth, group[0].cells()[1])).collect();
    let chart = |title: &str, axis: Axis, value: fn(&Row) -> Option<f64>| {
        let series = groups.iter().enumerate().map(|(colour, group)| {
            let line: Vec<[f64; 2]> =
                group.iter().filter_map(|row| Some([row.code_bits as f64, value(row)?])).collect();
            Series { colour, dots: line.iter().map(|&point| (point, [point[1]; 2])).collect(), line }
        });
        plot::chart(title, Axis::log("Code bits"), axis, &series.collect_vec(), None)
    };
    let body = html! {
        p.note {
            "Agreement and misses are measured on held-out events. Latency and adder bits are estimated by the code generator. "
            "Proving time is measured on one small batch with its registration; full batches are faster."
        }
        (plot::key(names.iter().enumerate()))
        .plots {
            @if rows.iter().any(|row| row.telling_agreement().is_some()) {
                (chart("Agreement", Axis::linear("Share of events"), Row::telling_agreement))
            }
            (chart("Overlap, weakest bit", Axis::linear("Share of the teacher's events"), |row| row.overlap))
            (chart("Misses", Axis::log("Share of events"), |row| Some(row.miss_rate)))
            (chart("Entries", Axis::log("Entries"), |row| Some(row.entries as f64)))
            (chart("Latency", Axis::linear("ns"), |row| row.latency_ns))
            (chart("Size", Axis::log("Adder bits"), |row| row.adder_bits.map(|bits| bits as f64)))
            (chart("Proving time", Axis::linear("ms per event"), |row| row.proving_ms))
        }
        (table(&COLUMNS, rows.iter().map(Row::cells)))
    };
    document("Exit depth and code size", body).into_string()
}
