//! The decision map: four block RAMs, error correction and the tag comparison.
//!
//! Correcting a word and then comparing its tag would take two long steps, so both happen at once.
//! Put the key's tag in the slot and take the syndrome. Codewords differ in four bits or more, so
//! with at most one flip the slot holds the key exactly if
//!
//! - the stored tag is the key's, and the syndrome does not point into the tag; or
//! - the syndrome is zero, and the two tags differ within one pair of bits.

use phaze_map::{Layout, Secded};

use crate::netlist::{Bit, Builder, Gate, Memory, Op};

/// The tag and the bit that marks a slot as used.
const MARKED_TAG: usize = 24;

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
    /// The decision in that slot, or zeros.
    pub decision: Vec<Bit>,
    pub corrected: Bit,
    pub uncorrectable: Bit,
    /// The word at the maintenance port's address.
    pub read_word: Vec<Bit>,
}

/// Looks `key` up in the copy that `select` names.
pub fn map(builder: &mut Builder, layout: Layout, key: &[Bit], select: Bit, port: &Maintenance) -> Answer {
    let (secded, address_bits, width) = (layout.secded(), layout.address_bits() as usize, layout.word_bits() as usize);
    let in_copy = |address: &[Bit], copy: Bit| [address, &[copy][..layout.copies() - 1]].concat();
    let (port_address, port_bank) = port.index.split_at(address_bits);
    let (mut slots, mut errors, mut read_words) = (Vec::new(), Vec::new(), Vec::new());
    for bank in 0..layout.banks() {
        let mut rotated = key.to_vec();
        rotated.rotate_left(Layout::rotation(bank) as usize);
        let address = in_copy(&rotated[..address_bits], select);
        let tag = [&rotated[address_bits..][..MARKED_TAG - 1], &[Bit::ONE]].concat();
        let memory = builder.memory(Memory { name: format!("bank{bank}"), address_bits: address.len(), width });

        builder.label(format_args!("bank{bank}_port"));
        let chosen = builder.equals(port_bank, bank as i128);
        let write = Some((builder.gate(Gate::And, [chosen, port.write]), port.word.clone()));
        read_words.push(builder.push(
            Op::Memory { memory, address: in_copy(port_address, port.copy), write },
            width,
            None,
        ));

        builder.label(format_args!("bank{bank}_word"));
        let word = builder.push(Op::Memory { memory, address, write: None }, width, None);
        builder.label(format_args!("bank{bank}_error"));
        let codewords: Vec<&[Bit]> = word.chunks(secded.bits() as usize).collect();
        errors.extend(codewords.iter().map(|codeword| error_flags(builder, &secded, codeword)));
        for slot in 0..layout.slots_per_word() {
            builder.label(format_args!("bank{bank}_slot{slot}"));
            let (start, data_bits) = (slot * layout.slot_bits() as usize, secded.data_bits() as usize);
            slots.push(read_slot(builder, layout, &secded, codewords[start / data_bits], start % data_bits, &tag));
        }
    }
    builder.label("read_word");
    for &bit in port_bank {
        read_words = read_words.chunks(2).map(|pair| builder.mux(bit, pair[1].clone(), pair[0].clone())).collect();
    }
    builder.label("answer");
    let offered = |(found, decision): &(Bit, Vec<Bit>)| {
        builder.bitwise(Gate::And, vec![decision.clone(), vec![*found; decision.len()]])
    };
    let offers = slots.iter().map(offered).collect();
    Answer {
        found: builder.gate(Gate::Or, slots.iter().map(|slot| slot.0)),
        decision: builder.bitwise(Gate::Or, offers),
        corrected: builder.gate(Gate::Or, errors.iter().map(|flags| flags.0)),
        uncorrectable: builder.gate(Gate::Or, errors.iter().map(|flags| flags.1)),
        read_word: read_words.swap_remove(0),
    }
}

/// The bits of `codeword` that `mask` selects.
fn masked(codeword: &[Bit], mask: u128) -> impl Iterator<Item = Bit> {
    codeword.iter().enumerate().filter(move |(index, _)| (mask >> index) & 1 == 1).map(|(_, &bit)| bit)
}

/// Whether the codeword has one flip, and whether it has two.
fn error_flags(builder: &mut Builder, secded: &Secded, codeword: &[Bit]) -> (Bit, Bit) {
    let syndrome: Vec<Bit> = secded.rows().iter().map(|&row| builder.gate(Gate::Xor, masked(codeword, row))).collect();
    let odd = builder.gate(Gate::Xor, codeword.iter().copied());
    let any = builder.gate(Gate::Or, syndrome);
    (odd, builder.gate(Gate::And, [any, !odd]))
}

/// Whether the slot that starts at bit `start` of `codeword` holds `tag`, and its corrected decision.
fn read_slot(
    builder: &mut Builder,
    layout: Layout,
    secded: &Secded,
    codeword: &[Bit],
    start: usize,
    tag: &[Bit],
) -> (Bit, Vec<Bit>) {
    let tag_mask = ((1 << MARKED_TAG) - 1) << start;
    let syndrome = secded.rows().iter().map(|&row| {
        // The key's share is ready before the word arrives.
        let key_share = builder.gate(Gate::Xor, masked(tag, row >> start));
        builder.gate(Gate::Xor, masked(codeword, row & !tag_mask).chain([key_share]))
    });
    let syndrome: Vec<Bit> = syndrome.collect();
    let columns = &secded.columns()[start..][..layout.slot_bits() as usize];

    let differences = builder.bitwise(Gate::Xor, vec![codeword[start..][..MARKED_TAG].to_vec(), tag.to_vec()]);
    let pairs: Vec<Bit> = differences.chunks(2).map(|pair| builder.gate(Gate::Or, pair.iter().copied())).collect();
    let (some, several) = count_to_two(builder, &pairs);
    let in_tag = builder.predicate(&syndrome, |value| columns[..MARKED_TAG].contains(&(value as u32)));
    let nonzero = builder.gate(Gate::Or, syndrome.iter().copied());
    let found = [[!some, !in_tag], [!nonzero, !several]].map(|case| builder.gate(Gate::And, case));

    let decision = (MARKED_TAG..columns.len()).map(|bit| {
        let flipped = builder.equals(&syndrome, columns[bit].into());
        builder.gate(Gate::Xor, [codeword[start + bit], flipped])
    });
    let decision = decision.collect();
    (builder.gate(Gate::Or, found), decision)
}

/// Whether at least one, and at least two, of up to 16 `bits` are set.
fn count_to_two(builder: &mut Builder, bits: &[Bit]) -> (Bit, Bit) {
    let mut count = |group: &[Bit]| {
        (builder.gate(Gate::Or, group.iter().copied()), builder.predicate(group, |set| set.count_ones() > 1))
    };
    let (some, mut several): (Vec<Bit>, Vec<Bit>) = bits.chunks(4).map(&mut count).unzip();
    let (any, across) = count(&some);
    several.push(across);
    (any, builder.gate(Gate::Or, several))
}
