//! EMPv2 pattern files: a column of 64-bit words for each link, and a row for each frame.

use std::{collections::HashMap, io};

use itertools::Itertools;

use super::error::{Error, require};

const METADATA: &str = "Metadata: (strobe,) start of orbit, start of packet, end of packet, valid";

/// One word on one link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cell {
    pub start_of_orbit: bool,
    pub start_of_packet: bool,
    pub end_of_packet: bool,
    pub valid: bool,
    pub data: u64,
}

/// The words of all links in one clock cycle.
#[derive(Clone, Debug)]
pub struct Frame {
    /// Its number in the file.
    pub number: usize,
    pub cells: Vec<Cell>,
}

/// The content of a pattern file.
#[derive(Clone, Debug)]
pub struct Pattern {
    pub(super) links: Vec<usize>,
    pub(super) frames: Vec<Frame>,
}

impl Frame {
    pub fn is_valid(&self) -> bool {
        self.cells.iter().any(|cell| cell.valid)
    }
}

impl Pattern {
    /// The link of each column.
    pub fn links(&self) -> &[usize] {
        &self.links
    }

    /// The number of frames.
    pub fn frames(&self) -> usize {
        self.frames.len()
    }

    /// Reads the columns of the `wanted` links, or all. A word with a low strobe is no word, and a frame of
    /// nothing else is left out.
    pub fn parse(text: &str, wanted: Option<&[usize]>) -> Result<Self, Error> {
        let lines = (1usize..).zip(text.lines().map(str::trim));
        let mut lines = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
        let mut header = |start: &str| {
            let (number, line) =
                lines.next().ok_or_else(|| Error::Pattern(format!("it ends before the line {start:?}")))?;
            let rest = line.strip_prefix(start);
            rest.ok_or_else(|| {
                Error::Pattern(format!("line {number} does not start with {start:?}; expected an EMPv2 pattern file"))
            })
        };
        header("ID:")?;
        header(METADATA)?;
        let all: Vec<usize> = header("Link")?
            .split_whitespace()
            .map(str::parse)
            .try_collect()
            .map_err(|error| Error::Pattern(format!("the Link line: {error}")))?;
        require!(
            !all.is_empty() && all.iter().all_unique(),
            Pattern,
            "the Link line must name one or more different links"
        );
        let links = wanted.unwrap_or(&all).to_vec();
        let columns: HashMap<&usize, usize> = all.iter().zip(0..).collect();
        let column = |link| columns.get(link).copied().ok_or_else(|| Error::Pattern(format!("it has no link {link}")));
        let columns: Vec<usize> = links.iter().map(column).try_collect()?;

        let mut frames = Vec::new();
        for (number, (line, text)) in lines.enumerate() {
            let words = text.split_whitespace().collect_vec();
            let cells = match &words[..] {
                ["Frame", stated, cells @ ..] if stated.parse() == Ok(number) => cells,
                _ => return Err(Error::Pattern(format!("line {line} does not start with \"Frame {number:04}\""))),
            };
            require!(
                cells.len() == 2 * all.len(),
                Pattern,
                "line {line} must have flags and a word for each of {} links",
                all.len()
            );
            let cell = |&column: &usize| {
                parse_cell(cells[2 * column], cells[2 * column + 1]).ok_or_else(|| {
                    let link = all[column];
                    Error::Pattern(format!(
                        "line {line}, link {link}: expected 4 or 5 flags, a space and 16 hex digits"
                    ))
                })
            };
            let cells: Vec<(bool, Cell)> = columns.iter().map(cell).try_collect()?;
            if cells.iter().any(|&(strobe, _)| strobe) {
                let cells = cells.into_iter().map(|(strobe, cell)| if strobe { cell } else { Cell::default() });
                frames.push(Frame { number, cells: cells.collect() });
            }
        }
        Ok(Self { links, frames })
    }

    /// Writes the file, with `id` in its first line.
    pub fn write(&self, file: &mut dyn io::Write, id: &str) -> io::Result<()> {
        let heads = self.links.iter().map(|link| format!("            {link:03}        ")).join("");
        writeln!(file, "ID: {id}\n{METADATA}\n\n      Link  {}", heads.trim_end())?;
        for Frame { number, cells } in &self.frames {
            write!(file, "Frame {number:04}  ")?;
            for cell in cells {
                let [orbit, start, end, valid] =
                    [cell.start_of_orbit, cell.start_of_packet, cell.end_of_packet, cell.valid].map(u8::from);
                write!(file, "  {orbit}{start}{end}{valid} {:016x}", cell.data)?;
            }
            writeln!(file)?;
        }
        Ok(())
    }
}

/// The strobe, which is high unless stated, and the word.
fn parse_cell(flags: &str, data: &str) -> Option<(bool, Cell)> {
    let digits = |text: &str, radix| text.chars().all(|digit| digit.is_digit(radix));
    let well_formed = matches!(flags.len(), 4 | 5) && digits(flags, 2) && data.len() == 16 && digits(data, 16);
    let bits = u8::from_str_radix(flags, 2).ok().filter(|_| well_formed)?;
    let [valid, end_of_packet, start_of_packet, start_of_orbit, strobe] =
        [0, 1, 2, 3, 4].map(|bit| (bits >> bit) & 1 == 1);
    let data = u64::from_str_radix(data, 16).ok()?;
    Some((strobe || flags.len() == 4, Cell { start_of_orbit, start_of_packet, end_of_packet, valid, data }))
}
