//! Where each field of an event and of its result lies on the links.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use serde::Deserialize;

use super::emp::{Cell, Frame};
use crate::{Trigger, counted, read};

/// The name of the layout beside a pattern file.
pub const FILE: &str = "layout.toml";
const FORMAT: u32 = 1;
const MAX_FRAMES_PER_EVENT: usize = 1024;

/// A field's place. It goes on into the next frame of its link if it passes bit 63.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Field {
    pub name: String,
    link: usize,
    #[serde(default)]
    frame: u16,
    bit: u8,
    /// Its width, which the trigger fixes.
    bits: Option<u8>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layout {
    format: Option<u32>,
    frames_per_event: Option<usize>,
    input: Vec<Field>,
    output: Vec<Field>,
}

/// The fields of one direction, in the packet of one event.
pub struct Packet {
    pub frames: usize,
    pub links: Vec<usize>,
    /// Each field, with the index of its value and the column of its link.
    fields: Vec<(Field, usize, usize)>,
}

impl Field {
    /// Its bits, counted through the frames of its link.
    fn span(&self) -> std::ops::Range<usize> {
        let start = 64 * usize::from(self.frame) + usize::from(self.bit);
        start..start + usize::from(self.bits.unwrap_or(64))
    }
}

/// The name and width of each value that goes in: the features, then the tag.
fn inputs(trigger: &Trigger) -> Vec<(String, u32)> {
    let features = &trigger.manifest.features;
    let names: Option<Vec<String>> = features.iter().map(|feature| feature.name.clone()).collect();
    let names = names.filter(|names| names.iter().map(String::as_str).chain(["tag"]).all_unique());
    let names = names.unwrap_or_else(|| (0..features.len()).map(|index| format!("feature_{index}")).collect());
    let widths = features.iter().map(|feature| feature.format.range.bits());
    names.into_iter().zip(widths).chain([("tag".into(), trigger.manifest.config.tag_bits)]).collect()
}

/// The same for those that come out.
fn outputs(trigger: &Trigger) -> Vec<(String, u32)> {
    let (decision, tag) = (trigger.manifest.layout.decision_bits(), trigger.manifest.config.tag_bits);
    let all = [("decision", decision), ("hit", 1), ("saturated", 1), ("tag", tag), ("fingerprint", 64)];
    all.map(|(name, bits)| (name.into(), bits)).into()
}

/// Fills link after link, and splits no value.
fn fill_links(values: Vec<(String, u32)>) -> Vec<Field> {
    let mut next = 0;
    let place = |(name, bits): (String, u32)| {
        let start = if next % 64 + bits > 64 { next.next_multiple_of(64) } else { next };
        next = start + bits;
        Field { name, link: start as usize / 64, frame: 0, bit: (start % 64) as u8, bits: Some(bits as u8) }
    };
    values.into_iter().map(place).collect()
}

impl Layout {
    /// The file that was `given`, or else the layout beside `pattern`, if there is either.
    pub fn find(given: Option<&Path>, pattern: &Path) -> Option<PathBuf> {
        given.map(PathBuf::from).or_else(|| Some(pattern.with_file_name(FILE)).filter(|path| path.exists()))
    }

    pub fn read(path: &Path) -> Result<Self> {
        let layout: Self = read::toml(path)?;
        read::within(path, || {
            ensure!(layout.format.is_none_or(|format| format == FORMAT), "this phaze reads only format {FORMAT}");
            let frames = 1..=MAX_FRAMES_PER_EVENT;
            ensure!(frames.contains(&layout.frames()), "`frames_per_event` must be 1 to {MAX_FRAMES_PER_EVENT}");
            Ok(layout)
        })
    }

    fn frames(&self) -> usize {
        self.frames_per_event.unwrap_or(1)
    }

    /// The input and the output packet of `trigger`, by the layout in `file` or else by the default one.
    pub fn packets(file: Option<&Path>, trigger: &Trigger) -> Result<[Packet; 2]> {
        let default = || Self {
            format: None,
            frames_per_event: None,
            input: fill_links(inputs(trigger)),
            output: fill_links(outputs(trigger)),
        };
        let (layout, features) = (file.map_or_else(|| Ok(default()), Self::read)?, trigger.manifest.features.len());
        Ok([
            Packet::new(&layout.input, &inputs(trigger), features, layout.frames()).context("the layout's `input`")?,
            Packet::new(&layout.output, &outputs(trigger), 1, layout.frames()).context("the layout's `output`")?,
        ])
    }

    /// The output field at `bit` of the valid frame number `frame` on `link`.
    pub fn output_at(&self, link: usize, frame: usize, bit: u32) -> Option<&str> {
        let position = frame % self.frames() * 64 + bit as usize;
        let fields = self.output.iter().filter(|field| field.link == link && field.span().contains(&position));
        fields.max_by_key(|field| field.span().start).map(|field| field.name.as_str())
    }
}

/// The layout file that declares these packets.
pub fn spell([input, output]: &[Packet; 2]) -> Result<String> {
    let mut text = format!("format = {FORMAT}\nframes_per_event = {}\n", input.frames);
    for (key, packet) in [("input", input), ("output", output)] {
        text += &format!("\n{key} = [\n");
        for (field @ Field { name, link, frame, bit, .. }, ..) in &packet.fields {
            // A JSON string is a TOML string too, except for this one character.
            let (name, bits) = (serde_json::to_string(name)?.replace('\x7f', "\\u007f"), field.span().len());
            text += &format!("  {{ name = {name}, link = {link}, frame = {frame}, bit = {bit}, bits = {bits} }},\n");
        }
        text += "]\n";
    }
    Ok(text)
}

impl Packet {
    /// Places `values`, of which the first few are `required`.
    fn new(declared: &[Field], values: &[(String, u32)], required: usize, frames: usize) -> Result<Self> {
        let links = declared.iter().map(|field| field.link).sorted().dedup().collect_vec();
        let indices: std::collections::HashMap<_, _> = values.iter().map(|(name, _)| name).zip(0..).collect();
        let (mut fields, mut placed) = (Vec::new(), vec![false; values.len()]);
        for field @ Field { name, .. } in declared {
            let Some(&index): Option<&usize> = indices.get(name) else {
                bail!("there is no field {name:?}; the layout.toml that `phaze patterns` writes by default lists all")
            };
            let bits = values[index].1 as u8;
            ensure!(!std::mem::replace(&mut placed[index], true), "{name:?} is placed twice");
            ensure!(
                field.bits.is_none_or(|stated| stated == bits),
                "{name:?} must have {}, as in the trigger",
                counted(bits, "bit")
            );
            let field = Field { bits: Some(bits), ..field.clone() };
            ensure!(
                field.bit < 64 && field.span().end <= 64 * frames,
                "{name:?} does not fit {} of 64 bits",
                counted(frames, "frame")
            );
            let column = links.partition_point(|&link| link < field.link);
            fields.push((field, index, column));
        }
        if let Some(index) = placed[..required].iter().position(|placed| !placed) {
            bail!("{:?} has no place", values[index].0);
        }
        let in_order = fields.iter().map(|(field, ..)| field).sorted_by_key(|field| (field.link, field.span().start));
        for (a, b) in in_order.tuple_windows() {
            ensure!(a.link != b.link || a.span().end <= b.span().start, "{:?} and {:?} overlap", a.name, b.name);
        }
        Ok(Self { frames, links, fields })
    }

    /// Adds the packet of `values` to the end of `frames`.
    pub fn push(&self, frames: &mut Vec<Frame>, values: &[u64]) {
        let first = frames.len();
        frames.extend((0..self.frames).map(|index| {
            let (start_of_packet, end_of_packet) = (index == 0, index + 1 == self.frames);
            let cell =
                Cell { start_of_orbit: first + index == 0, start_of_packet, end_of_packet, valid: true, data: 0 };
            Frame { number: first + index, cells: vec![cell; self.links.len()] }
        }));
        for (field, index, column) in &self.fields {
            let (frame, value) = (first + usize::from(field.frame), values[*index] & mask(field));
            let both = u128::from(value) << field.bit;
            for (frame, word) in frames[frame..].iter_mut().zip([both as u64, (both >> 64) as u64]) {
                frame.cells[*column].data |= word;
            }
        }
    }

    /// Sets those of `values` that the packet in `frames` carries.
    pub fn read(&self, frames: &[Frame], values: &mut [u64]) {
        for (field, index, column) in &self.fields {
            let words = frames[usize::from(field.frame)..].iter().take(2).rev();
            let both = words.fold(0, |both, frame| (both << 64) | u128::from(frame.cells[*column].data));
            values[*index] = (both >> field.bit) as u64 & mask(field);
        }
    }
}

fn mask(field: &Field) -> u64 {
    u64::MAX >> (64 - field.span().len())
}
