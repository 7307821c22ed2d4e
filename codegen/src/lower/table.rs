//! Look-ups. A small table is logic. A large one is block RAM, which is also a pipeline register, and each of
//! its words has a parity bit.

use itertools::Itertools;

use crate::{
    netlist::{Bit, Block, Builder, Gate, Memory, Op, Signal, Span},
    program::Table,
};

/// A table with at most this many address bits is logic.
const LOGIC_ADDRESS_BITS: usize = 6;
/// The widest word of one block RAM, without its parity bit.
const WORD_BITS: usize = 35;

/// A field of a table that is read.
pub struct Field<'a> {
    /// Its position in an entry.
    pub index: usize,
    /// The values that it can have.
    pub span: Span,
    pub name: &'a str,
}

/// Reads the `fields` of the entry at `address`. Each word that comes from block RAM is added to `words`.
pub fn look_up(
    builder: &mut Builder,
    table: &Table,
    address: &Signal,
    fields: &[Field],
    words: &mut Vec<Vec<Bit>>,
) -> Vec<Signal> {
    // The low bits tell the addresses apart wherever they start, so the rows are rotated and nothing is subtracted.
    let Span { lo, hi } = address.span();
    let select = address.low_bits(Span { lo: 0, hi: hi - lo }.width());
    let value = |row: usize, field: &Field| {
        let address = lo + (row as i128 - lo).rem_euclid(1 << select.len());
        i128::from(table.get(address.min(hi) as i64, field.index))
    };
    if select.len() <= LOGIC_ADDRESS_BITS {
        let read =
            |field: &Field| builder.define(field.name, |builder| builder.table(&select, |row| value(row, field)));
        return fields.iter().map(read).collect();
    }
    let mut signals = Vec::new();
    while signals.len() < fields.len() {
        let mut width = 0;
        let fitting = fields[signals.len()..].iter().map_while(|field| {
            let low = width;
            (low + field.span.width() <= WORD_BITS).then_some((field, low)).inspect(|_| width += field.span.width())
        });
        let placed = fitting.collect_vec();
        let word = |row: usize| {
            let part = |&(field, low): &(&Field, usize)| (value(row, field) as u128 % (1 << field.span.width())) << low;
            let data: u128 = placed.iter().map(part).sum();
            data | u128::from(data.count_ones().is_multiple_of(2)) << width
        };
        let contents = Some((0..1 << select.len()).map(word).collect());
        let layout = placed.iter().map(|(field, low)| format!("{} from bit {low}", field.name)).join(", ");
        let name = format!("table{}", words.len());
        builder.note(format!("u_{name} holds {layout}."));
        let note = format!(
            "A table in block RAM. Its word comes a cycle after its address, and holds {layout}. \
             The top bit makes the number of set bits odd."
        );
        let word = builder.block(Block { kind: name.clone(), name, note }, |builder| {
            let address = builder.port("address", &select);
            let memory = builder.memory(Memory { address_bits: select.len(), width: width + 1, contents });
            builder.label("word");
            builder.push(Op::Memory { memory, address, write: None }, width + 1, None)
        });
        signals.extend(placed.iter().map(|&(field, low)| Signal::new(&word[low..], field.span)));
        words.push(word);
    }
    signals
}

/// Whether one of the tables' `words` has the wrong parity.
pub fn damaged(builder: &mut Builder, words: Vec<Vec<Bit>>) -> Bit {
    let even = |(index, word): (usize, Vec<Bit>)| {
        builder.label(format_args!("table{index}"));
        !builder.fold(Gate::Xor, word)
    };
    let even = words.into_iter().enumerate().map(even).collect_vec();
    builder.label("damaged");
    builder.gate(Gate::Or, even)
}
