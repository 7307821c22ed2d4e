//! A captured output pattern against the expected one.

use std::{cmp::Reverse, fmt};

use serde::Serialize;

use super::{
    emp::{Cell, Frame, Pattern},
    error::Error,
    wiring::Wiring,
};

/// The expected frames that the offset is chosen on.
const PROBE_FRAMES: usize = 64;

/// What `patterns compare` found.
#[derive(Clone, Debug, Serialize)]
pub struct Compared {
    /// The valid frames that were expected.
    pub frames: usize,
    /// How many frames later they come in the capture; none if it has no valid frame.
    pub offset: Option<i64>,
    /// The frames that differ.
    pub mismatches: usize,
    /// The first difference.
    pub first_mismatch: Option<Difference>,
}

/// One word that differs.
#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    /// Its frame in the capture; none if that has ended.
    pub frame: Option<usize>,
    /// Its frame in the expected file; none if it lies outside.
    pub expected_frame: Option<usize>,
    /// Its link.
    pub link: usize,
    /// The flag, or else the field of the lowest bit that differs.
    pub field: String,
    /// The expected word.
    pub expected: String,
    /// The captured word.
    pub found: String,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { frame, expected_frame, link, field, expected, found } = self;
        let place = frame.map_or("past the end of the capture".into(), |frame| format!("frame {frame}"));
        let source = expected_frame.map_or(String::new(), |frame| format!(" (expected frame {frame})"));
        write!(f, "{place}{source}, link {link}, {field}: expected {expected}, found {found}")
    }
}

/// What counts of a word: nothing unless it is valid, and never the orbit flag, which the framework sets.
fn essence(cell: Cell) -> Cell {
    if cell.valid { Cell { start_of_orbit: false, ..cell } } else { Cell::default() }
}

/// Compares `expected` with `captured`, which has the same links, at the offset that fits best. `wiring` names the
/// fields. It fails if `expected` has no valid frame.
pub fn compare(expected: &Pattern, captured: &Pattern, wiring: Option<&Wiring>) -> Result<Compared, Error> {
    assert_eq!(expected.links, captured.links, "the capture must be read for the expected links");
    let (links, seen) = (&expected.links, &captured.frames);
    let first = expected.frames.iter().position(Frame::is_valid);
    let first = first.ok_or_else(|| Error::Pattern("it has no valid frames to compare".into()))?;
    let wanted = &expected.frames[first..];
    let start = best_start(wanted, seen);

    let (mut mismatches, mut first_mismatch, mut frames) = (0, None, 0);
    for index in 0..seen.len().max(start.unwrap_or(0) + wanted.len()) {
        let pair = [index.checked_sub(start.unwrap_or(0)).and_then(|index| wanted.get(index)), seen.get(index)];
        let cells =
            |column: usize| pair.map(|frame| frame.map_or(Cell::default(), |frame| essence(frame.cells[column])));
        if let Some(column) = (0..links.len()).find(|&column| cells(column)[0] != cells(column)[1]) {
            mismatches += 1;
            let ([a, b], link) = (cells(column), links[column]);
            let spell = |cell: Cell| if cell.valid { format!("{:016x}", cell.data) } else { "no valid word".into() };
            first_mismatch.get_or_insert_with(|| Difference {
                frame: pair[1].map(|frame| frame.number),
                expected_frame: pair[0].map(|frame| frame.number),
                link,
                field: field(a, b, |bit| wiring?.output_at(link, frames, bit)),
                expected: spell(a),
                found: spell(b),
            });
        }
        frames += usize::from(pair[0].is_some_and(Frame::is_valid));
    }
    let offset = start.map(|start| seen[start].number as i64 - wanted[0].number as i64);
    Ok(Compared { frames, offset, mismatches, first_mismatch })
}

/// The frame of `seen` from which the most words match. A tie goes to a valid frame, then to the earliest.
fn best_start(wanted: &[Frame], seen: &[Frame]) -> Option<usize> {
    let matches = |start: usize| {
        let frames = wanted.iter().zip(&seen[start..]).take(PROBE_FRAMES);
        let cells = frames.flat_map(|(a, b)| a.cells.iter().zip(&b.cells));
        cells.filter(|(a, b)| a.valid && b.valid && a.data == b.data).count()
    };
    let first = seen.iter().position(Frame::is_valid)?;
    let starts = first.saturating_sub(PROBE_FRAMES)..seen.len();
    starts.min_by_key(|&start| (Reverse(matches(start)), !seen[start].is_valid()))
}

fn field<'a>(a: Cell, b: Cell, name: impl Fn(u32) -> Option<&'a str>) -> String {
    if a.valid != b.valid {
        "valid".into()
    } else if a.data != b.data {
        let bit = (a.data ^ b.data).trailing_zeros();
        name(bit).map_or_else(|| format!("bit {bit}"), String::from)
    } else if a.start_of_packet != b.start_of_packet {
        "start of packet".into()
    } else {
        "end of packet".into()
    }
}
