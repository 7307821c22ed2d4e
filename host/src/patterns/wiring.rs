//! A layout file: where each field of an event and of its result lies on the links.

use std::fmt;

use serde::Deserialize;

use super::error::{Error, require};

const FORMAT: u32 = 1;
const MAX_FRAMES_PER_EVENT: usize = 1024;
const MAX_GAP: usize = 1024;
const MAX_OFFSET: usize = 1 << 16;

/// A field's place. It goes on into the next frame of its link if it passes bit 63.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Field {
    pub name: String,
    pub link: usize,
    #[serde(default)]
    pub frame: u16,
    pub bit: u8,
    /// Its width, which the trigger fixes.
    pub bits: Option<u8>,
}

impl Field {
    /// Its bits, counted through the frames of its link.
    pub fn span(&self) -> std::ops::Range<usize> {
        let start = 64 * usize::from(self.frame) + usize::from(self.bit);
        start..start + usize::from(self.bits.unwrap_or(64))
    }
}

/// The idle frames around packets. Each that is given overrides a layout file's.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spacing {
    /// Those between two packets.
    pub gap: Option<usize>,
    /// Those before the first.
    pub offset: Option<usize>,
}

/// The content of a layout file.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wiring {
    format: Option<u32>,
    frames_per_event: Option<usize>,
    #[serde(default)]
    pub(super) gap: usize,
    #[serde(default)]
    pub(super) offset: usize,
    pub(super) input: Vec<Field>,
    pub(super) output: Vec<Field>,
}

/// Fills link after link, and splits no value.
fn fill_links(values: &[(String, u32)]) -> Vec<Field> {
    let mut next = 0;
    let place = |&(ref name, bits): &(String, u32)| {
        let start = if next % 64 + bits > 64 { next.next_multiple_of(64) } else { next };
        next = start + bits;
        Field {
            name: name.clone(),
            link: start as usize / 64,
            frame: 0,
            bit: (start % 64) as u8,
            bits: Some(bits as u8),
        }
    };
    values.iter().map(place).collect()
}

impl Wiring {
    /// Reads the text of a layout file.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let wiring: Self = toml::from_str(text)?;
        require!(wiring.format.is_none_or(|format| format == FORMAT), Wiring, "this phaze reads only format {FORMAT}");
        let frames = 1..=MAX_FRAMES_PER_EVENT;
        require!(frames.contains(&wiring.frames()), Wiring, "`frames_per_event` must be 1 to {MAX_FRAMES_PER_EVENT}");
        wiring.spaced(Spacing::default())
    }

    /// An event in each frame, for values with these names and widths.
    pub(super) fn plain(inputs: &[(String, u32)], outputs: &[(String, u32)]) -> Self {
        Self {
            format: None,
            frames_per_event: None,
            gap: 0,
            offset: 0,
            input: fill_links(inputs),
            output: fill_links(outputs),
        }
    }

    pub(super) fn spaced(self, spacing: Spacing) -> Result<Self, Error> {
        let (gap, offset) = (spacing.gap.unwrap_or(self.gap), spacing.offset.unwrap_or(self.offset));
        require!(gap <= MAX_GAP, Wiring, "the `gap` is {gap} frames; expected at most {MAX_GAP}");
        require!(offset <= MAX_OFFSET, Wiring, "the `offset` is {offset} frames; expected at most {MAX_OFFSET}");
        Ok(Self { gap, offset, ..self })
    }

    pub(super) fn frames(&self) -> usize {
        self.frames_per_event.unwrap_or(1)
    }

    /// The output field at `bit` of the valid frame number `frame` on `link`.
    pub(super) fn output_at(&self, link: usize, frame: usize, bit: u32) -> Option<&str> {
        let position = frame % self.frames() * 64 + bit as usize;
        let fields = self.output.iter().filter(|field| field.link == link && field.span().contains(&position));
        fields.max_by_key(|field| field.span().start).map(|field| field.name.as_str())
    }
}

/// The text of a layout file.
impl fmt::Display for Wiring {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "format = {FORMAT}\nframes_per_event = {}", self.frames())?;
        writeln!(f, "gap = {}\noffset = {}", self.gap, self.offset)?;
        for (key, fields) in [("input", &self.input), ("output", &self.output)] {
            writeln!(f, "\n{key} = [")?;
            for field @ Field { name, link, frame, bit, .. } in fields {
                // A JSON string is a TOML string too, except for this one character.
                let name = serde_json::Value::from(&**name).to_string().replace('\x7f', "\\u007f");
                let bits = field.span().len();
                writeln!(f, "  {{ name = {name}, link = {link}, frame = {frame}, bit = {bit}, bits = {bits} }},")?;
            }
            writeln!(f, "]")?;
        }
        Ok(())
    }
}
