//! The decision map: its block RAMs, and the answer that their words give.

use itertools::Itertools;
use phaze_map::{Layout, Scheme, Secded};

use super::slot;
use crate::netlist::{Bit, Block, Builder, Gate, Memory, Op};

const BANK: &str = "One bank of the map, with every copy of it. A word comes a cycle after its address. One port looks \
                    events up, and the other writes words and reads them back.";
const FALLBACK: &str = "The decision of a miss for each cell of the code, in every copy of the map. Its ports are those \
                        of a bank, but it keeps only the bits of a word that can be other than zero.";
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
    /// The decision and the scores in that slot. If there is none, a direct map gives its fallback and a cuckoo map zeros.
    pub entry: Vec<Bit>,
    /// A cuckoo map's fallback.
    pub fallback: Option<Vec<Bit>>,
    pub corrected: Bit,
    pub uncorrectable: Bit,
    /// The word at the maintenance port's address.
    pub read_word: Vec<Bit>,
}

/// Looks `key` and the fallback's `cell` up in the copy that `select` names.
pub fn map(
    builder: &mut Builder,
    layout: Layout,
    (key, cell): (&[Bit], &[Bit]),
    select: Bit,
    port: &Maintenance,
) -> Answer {
    let (secded, address_bits) = (layout.secded(), layout.address_bits() as usize);
    let (mut slots, mut errors, mut read_words) = (Vec::new(), Vec::new(), Vec::new());
    for bank in 0..layout.banks() {
        let mut rotated = key.to_vec();
        rotated.rotate_left(Layout::rotation(bank) as usize);
        builder.label(format_args!("write{bank}"));
        let chosen = builder.equals(&port.index[address_bits..], bank as i128);
        let place = Place { block: block(format!("bank{bank}"), "map_bank", BANK), chosen, word: &port.word };
        let (word, read_word) = memory(builder, layout, place, (&rotated[..address_bits], select), port);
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
    let (in_banks, beyond) = port.index.split_at(layout.bank_words().ilog2() as usize);
    for &bit in &in_banks[address_bits..] {
        read_words = read_words.chunks(2).map(|pair| builder.mux(bit, pair[1].clone(), pair[0].clone())).collect();
    }
    let (mut read_word, mut fallback) = (read_words.swap_remove(0), None);
    if layout.fallback_words() > 0 {
        builder.label("at_fallback");
        let chosen = builder.gate(Gate::Or, beyond.iter().copied());
        let (codeword, own_word, secded) = fallback_memory(builder, layout, chosen, (cell, select), port);
        errors.push(slot::error_flags(builder, &secded, &codeword));
        fallback = Some(slot::correct(builder, &secded, &codeword));
        builder.label("read_back");
        read_word = builder.mux(chosen, own_word, read_word);
    }
    let (found, offers): (Vec<Bit>, _) = slots.into_iter().unzip();
    let (single, double): (Vec<Bit>, Vec<Bit>) = errors.into_iter().unzip();
    let [found, corrected, uncorrectable] =
        [("found", found), ("one_flip", single), ("two_flips", double)].map(|(name, bits)| {
            builder.label(name);
            builder.gate(Gate::Or, bits)
        });
    builder.label("stored");
    let entry = builder.bitwise(Gate::Or, offers);
    Answer { found, entry, fallback, corrected, uncorrectable, read_word }
}

/// The fallback's codeword for a cell, the whole word at the maintenance port's address, and the codeword's code.
fn fallback_memory(
    builder: &mut Builder,
    layout: Layout,
    chosen: Bit,
    (cell, select): (&[Bit], Bit),
    port: &Maintenance,
) -> (Vec<Bit>, Vec<Bit>, Secded) {
    let (whole, entry) = (layout.secded(), layout.tag_bits() + 1..layout.slot_bits());
    let kept = entry.clone().chain(whole.data_bits()..whole.bits()).map(|bit| bit as usize).collect_vec();
    let word = kept.iter().map(|&bit| port.word[bit]).collect_vec();
    let address = cell.iter().copied().pad_using(layout.fallback_bits() as usize, |_| Bit::ZERO).collect_vec();
    let place = Place { block: block("fallback".into(), "map_fallback", FALLBACK), chosen, word: &word };
    let (codeword, read) = memory(builder, layout, place, (&address, select), port);
    let mut read_word = vec![Bit::ZERO; port.word.len()];
    kept.into_iter().zip(read).for_each(|(place, bit)| read_word[place] = bit);
    (codeword, read_word, whole.shortened(entry))
}

fn block(name: String, kind: &str, note: &str) -> Block {
    Block { name, kind: kind.into(), note: note.into() }
}

/// One memory among the map's.
struct Place<'a> {
    block: Block,
    /// Whether the maintenance port's index lies in it.
    chosen: Bit,
    /// The bits that it keeps of the port's word.
    word: &'a [Bit],
}

/// The words of `place` at `address` in the copy `select`, and at the maintenance port's address.
fn memory(
    builder: &mut Builder,
    layout: Layout,
    Place { block, chosen, word }: Place,
    (address, select): (&[Bit], Bit),
    port: &Maintenance,
) -> (Vec<Bit>, Vec<Bit>) {
    let in_copy = |address: &[Bit], copy: Bit| [address, &[copy][..layout.copies() - 1]].concat();
    let (port_address, write) = (&port.index[..address.len()], builder.gate(Gate::And, [chosen, port.write]));
    builder.block(block, |builder| {
        let address = builder.port("address", &in_copy(address, select));
        let port_address = builder.port("port_address", &in_copy(port_address, port.copy));
        let write = Some((builder.port("write", &[write])[0], builder.port("write_word", word)));
        let width = word.len();
        let memory = builder.memory(Memory { address_bits: address.len(), width, contents: None });
        builder.label("read_word");
        let read_word = builder.push(Op::Memory { memory, address: port_address, write }, width, None);
        builder.label("word");
        (builder.push(Op::Memory { memory, address, write: None }, width, None), read_word)
    })
}
