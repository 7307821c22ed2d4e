//! Reads one codeword of the map: its errors, and what its slots hold.
//!
//! Correcting a word and then comparing its tag would take two long steps, so both happen at once.
//! Put the key's tag in the slot and take the syndrome. Codewords differ in four bits or more, so
//! with at most one flip the slot holds the key exactly if
//!
//! - the stored tag is the key's, and the syndrome does not point into the tag; or
//! - the syndrome is zero, and the two tags differ within one pair of bits.

use phaze_map::{Layout, Secded};

use crate::netlist::{Bit, Builder, Gate};

/// A syndrome of at most this many bits is judged by one look-up table.
const TABLE_BITS: usize = 5;

/// The bits of `codeword` that `mask` selects.
fn masked(codeword: &[Bit], mask: u128) -> impl Iterator<Item = Bit> {
    codeword.iter().enumerate().filter(move |(index, _)| (mask >> index) & 1 == 1).map(|(_, &bit)| bit)
}

fn syndrome(builder: &mut Builder, secded: &Secded, codeword: &[Bit]) -> Vec<Bit> {
    builder.label("syndrome");
    secded.rows().iter().map(|&row| builder.fold(Gate::Xor, masked(codeword, row).collect())).collect()
}

/// Whether the codeword has one flip, and whether it has two.
pub fn error_flags(builder: &mut Builder, secded: &Secded, codeword: &[Bit]) -> (Bit, Bit) {
    let syndrome = syndrome(builder, secded, codeword);
    builder.label("one_flip");
    if syndrome.len() <= TABLE_BITS {
        // Every flip changes an odd number of the syndrome's bits.
        let odd = builder.predicate(&syndrome, |value| value.count_ones() % 2 == 1);
        builder.label("two_flips");
        return (odd, builder.predicate(&syndrome, |value| value != 0 && value.count_ones() % 2 == 0));
    }
    let odd = builder.fold(Gate::Xor, codeword.to_vec());
    builder.label("two_flips");
    let any = builder.gate(Gate::Or, syndrome);
    (odd, builder.gate(Gate::And, [any, !odd]))
}

/// The data of a codeword with at most one flip.
pub fn correct(builder: &mut Builder, secded: &Secded, codeword: &[Bit]) -> Vec<Bit> {
    let (syndrome, columns) = (syndrome(builder, secded, codeword), secded.columns());
    builder.label("flipped");
    // The ones of a column name its bit, unless a heavier column has them all too.
    let flipped = |&column: &u32| match columns.iter().filter(|&&other| other & column == column).count() {
        1 => builder.gate(Gate::And, masked(&syndrome, column.into())),
        _ => builder.equals(&syndrome, column.into()),
    };
    let flipped = columns.iter().map(flipped).collect();
    builder.label("data");
    builder.bitwise(Gate::Xor, vec![codeword[..columns.len()].to_vec(), flipped])
}

/// Whether the slot that starts at bit `start` of `codeword` holds `tag`, and its corrected decision if it does.
pub fn read_slot(
    builder: &mut Builder,
    layout: Layout,
    secded: &Secded,
    codeword: &[Bit],
    start: usize,
    tag: &[Bit],
) -> (Bit, Vec<Bit>) {
    let (codeword, tag) = (&builder.port("codeword", codeword), builder.port("tag", tag));
    // The bit that marks a slot as used is compared with the tag.
    let tag = &[&tag[..], &[Bit::ONE]].concat();
    let (marked, tag_mask) = (tag.len(), ((1 << tag.len()) - 1) << start);
    builder.label("syndrome");
    let syndrome = secded.rows().iter().map(|&row| {
        // The key's share is ready before the word arrives.
        let key_share = builder.gate(Gate::Xor, masked(tag, row >> start));
        builder.gate(Gate::Xor, masked(codeword, row & !tag_mask).chain([key_share]))
    });
    let syndrome: Vec<Bit> = syndrome.collect();
    let columns = &secded.columns()[start..][..layout.slot_bits() as usize];

    builder.label("difference");
    let differences = builder.bitwise(Gate::Xor, vec![codeword[start..][..marked].to_vec(), tag.to_vec()]);
    let pairs: Vec<Bit> = differences.chunks(2).map(|pair| builder.gate(Gate::Or, pair.iter().copied())).collect();
    let (some, several) = count_to_two(builder, &pairs);
    builder.label("match");
    let in_tag = builder.predicate(&syndrome, |value| columns[..marked].contains(&(value as u32)));
    let nonzero = builder.gate(Gate::Or, syndrome.iter().copied());
    let found = [[!some, !in_tag], [!nonzero, !several]].map(|case| builder.gate(Gate::And, case));

    builder.label("found");
    let found = builder.gate(Gate::Or, found);

    builder.label("corrected");
    let decision = (marked..columns.len()).map(|bit| {
        let flipped = builder.equals(&syndrome, columns[bit].into());
        builder.gate(Gate::Xor, [codeword[start + bit], flipped])
    });
    let decision: Vec<Bit> = decision.collect();
    builder.label("decision");
    (found, builder.bitwise(Gate::And, vec![vec![found; decision.len()], decision]))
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
