//! The fields of one direction, in the frames of one event.

use std::collections::HashMap;

use itertools::Itertools;

use super::{
    emp::{Cell, Frame, Pattern},
    error::{Error, require},
    wiring::Field,
};

pub struct Packet {
    pub frames: usize,
    pub links: Vec<usize>,
    /// Each field, with the index of its value and the column of its link.
    fields: Vec<(Field, usize, usize)>,
}

impl Packet {
    /// Places `values`, of which the first few are `required`, and gives each `declared` field its width. `key` is
    /// the direction's name in a layout file.
    pub fn new(
        key: &str,
        declared: &mut [Field],
        values: &[(String, u32)],
        required: usize,
        frames: usize,
    ) -> Result<Self, Error> {
        let at = format!("the layout's `{key}`");
        let links = declared.iter().map(|field| field.link).sorted().dedup().collect_vec();
        let indices: HashMap<&String, usize> = values.iter().map(|(name, _)| name).zip(0..).collect();
        let (mut fields, mut placed) = (Vec::new(), vec![false; values.len()]);
        for field in declared {
            let name = field.name.clone();
            let Some(&index) = indices.get(&name) else {
                return Err(Error::Wiring(format!(
                    "{at}: there is no field {name:?}; the layout.toml that `phaze patterns` writes by default lists all"
                )));
            };
            let bits = values[index].1 as u8;
            require!(!std::mem::replace(&mut placed[index], true), Wiring, "{at}: {name:?} is placed twice");
            let unit = if bits == 1 { "bit" } else { "bits" };
            require!(
                *field.bits.get_or_insert(bits) == bits,
                Wiring,
                "{at}: {name:?} must have {bits} {unit}, as in the trigger"
            );
            let fits = field.bit < 64 && field.span().end <= 64 * frames;
            require!(
                fits,
                Wiring,
                "{at}: {name:?} does not fit, with `frames_per_event` = {frames} and 64 bits to a frame"
            );
            fields.push((field.clone(), index, links.partition_point(|&link| link < field.link)));
        }
        if let Some(index) = placed[..required].iter().position(|placed| !placed) {
            return Err(Error::Wiring(format!("{at}: {:?} has no place", values[index].0)));
        }
        let in_order = fields.iter().map(|(field, ..)| field).sorted_by_key(|field| (field.link, field.span().start));
        for (a, b) in in_order.tuple_windows() {
            let apart = a.link != b.link || a.span().end <= b.span().start;
            require!(apart, Wiring, "{at}: {:?} and {:?} overlap", a.name, b.name);
        }
        Ok(Self { frames, links, fields })
    }

    /// A pattern with the packet of each set of values, from its frame on or as soon as there is room. The first
    /// starts the orbit.
    pub fn pattern<V: AsRef<[u64]>>(&self, packets: impl IntoIterator<Item = (usize, V)>) -> Pattern {
        let mut frames: Vec<Frame> = Vec::new();
        for (count, (start, values)) in packets.into_iter().enumerate() {
            let row = |number, cell| Frame { number, cells: vec![cell; self.links.len()] };
            frames.extend((frames.len()..start).map(|number| row(number, Cell::default())));
            let first = frames.len();
            frames.extend((0..self.frames).map(|index| {
                let (start_of_packet, end_of_packet) = (index == 0, index + 1 == self.frames);
                let start_of_orbit = count == 0 && start_of_packet;
                row(first + index, Cell { start_of_orbit, start_of_packet, end_of_packet, valid: true, data: 0 })
            }));
            self.write(&mut frames[first..], values.as_ref());
        }
        Pattern { links: self.links.clone(), frames }
    }

    fn write(&self, frames: &mut [Frame], values: &[u64]) {
        for (field, index, column) in &self.fields {
            let both = u128::from(values[*index] & mask(field)) << field.bit;
            for (frame, word) in frames[field.frame.into()..].iter_mut().zip([both as u64, (both >> 64) as u64]) {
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
