//! The decision map: its block RAMs, and the answer that their words give.

use itertools::Itertools;
use phaze_map::{Layout, Scheme};

use super::slot;
use crate::netlist::{Bit, Block, Builder, Gate, Memory, Op};

const BANK: &str = "One bank of the map, with every copy of it. A word comes a cycle after its address. One port looks \
                    events up, and the other writes words and reads them back.";
const CHECK: &str = "Says whether a codeword of the map has one flipped bit, or two.";
const SLOT: &str = "Says whether a slot of a codeword holds the tag, and gives its decision if it does, and else \
                    zeros. One flipped bit changes neither.";

/// The map's second port, which writes and reads raw words.
pub struct Maintenance {
    pub write: Bit,
    pub copy: Bit,
    pub index: Vec<Bit>,
    pub word: Vec<Bit>,
}

/// What the map answers.
pub struct Answer {
    /// Whether a slot holds the key.
    pub found: Bit,
    /// The decision in that slot. If there is none, a cuckoo map gives zeros.
    pub decision: Vec<Bit>,
    pub corrected: Bit,
    pub uncorrectable: Bit,
    /// The word at the maintenance port's address.
    pub read_word: Vec<Bit>,
}

/// Looks `key` up in the copy that `select` names.
pub fn map(builder: &mut Builder, layout: Layout, key: &[Bit], select: Bit, port: &Maintenance) -> Answer {
    let (secded, address_bits) = (layout.secded(), layout.address_bits() as usize);
    let (mut slots, mut errors, mut read_words) = (Vec::new(), Vec::new(), Vec::new());
    for bank in 0..layout.banks() {
        let mut rotated = key.to_vec();
        rotated.rotate_left(Layout::rotation(bank) as usize);
        let (word, read_word) = memory(builder, layout, bank, (&rotated[..address_bits], select), port);
        read_words.push(read_word);
        if layout.scheme() == Scheme::Direct {
            errors.push(slot::error_flags(builder, &secded, &word));
            let data = slot::correct(builder, &secded, &word);
            slots.push((data[0], data[1..].to_vec()));
            continue;
        }
        let codewords = word.chunks(secded.bits() as usize).collect_vec();
        for (index, codeword) in codewords.iter().enumerate() {
            errors.push(builder.block(block(format!("bank{bank}_check{index}"), "map_check", CHECK), |builder| {
                let codeword = builder.port("codeword", codeword);
                slot::error_flags(builder, &secded, &codeword)
            }));
        }
        let (tag, data_bits) = (&rotated[address_bits..][..layout.tag_bits() as usize], secded.data_bits() as usize);
        for index in 0..layout.slots_per_word() {
            let start = index * layout.slot_bits() as usize;
            let (codeword, start) = (codewords[start / data_bits], start % data_bits);
            let block =
                block(format!("bank{bank}_slot{index}"), if start == 0 { "map_slot" } else { "map_upper" }, SLOT);
            slots.push(builder.block(block, |builder| slot::read_slot(builder, layout, &secded, codeword, start, tag)));
        }
    }
    builder.label("read_back");
    for &bit in &port.index[address_bits..] {
        read_words = read_words.chunks(2).map(|pair| builder.mux(bit, pair[1].clone(), pair[0].clone())).collect();
    }
    let (found, offers): (Vec<Bit>, _) = slots.into_iter().unzip();
    let (single, double): (Vec<Bit>, Vec<Bit>) = errors.into_iter().unzip();
    let [found, corrected, uncorrectable] =
        [("found", found), ("one_flip", single), ("two_flips", double)].map(|(name, bits)| {
            builder.label(name);
            builder.gate(Gate::Or, bits)
        });
    builder.label("stored");
    let decision = builder.bitwise(Gate::Or, offers);
    Answer { found, decision, corrected, uncorrectable, read_word: read_words.swap_remove(0) }
}

fn block(name: String, kind: &str, note: &str) -> Block {
    Block { name, kind: kind.into(), note: note.into() }
}

/// The words of `bank` at `address` in the copy `select`, and at the maintenance port's address.
fn memory(
    builder: &mut Builder,
    layout: Layout,
    bank: usize,
    (address, select): (&[Bit], Bit),
    port: &Maintenance,
) -> (Vec<Bit>, Vec<Bit>) {
    let in_copy = |address: &[Bit], copy: Bit| [address, &[copy][..layout.copies() - 1]].concat();
    let (port_address, port_bank) = port.index.split_at(address.len());
    builder.label(format_args!("write{bank}"));
    let chosen = builder.equals(port_bank, bank as i128);
    let write = builder.gate(Gate::And, [chosen, port.write]);
    builder.block(block(format!("bank{bank}"), "map_bank", BANK), |builder| {
        let address = builder.port("address", &in_copy(address, select));
        let port_address = builder.port("port_address", &in_copy(port_address, port.copy));
        let write = Some((builder.port("write", &[write])[0], builder.port("write_word", &port.word)));
        let width = port.word.len();
        let memory = builder.memory(Memory { address_bits: address.len(), width, contents: None });
        builder.label("read_word");
        let read_word = builder.push(Op::Memory { memory, address: port_address, write }, width, None);
        builder.label("word");
        (builder.push(Op::Memory { memory, address, write: None }, width, None), read_word)
    })
}
