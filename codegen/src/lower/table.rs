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
/// The widest word of each of its two ports, which can then serve two reads.
const PORT_BITS: usize = 17;

/// A field of a table that is read.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    /// Its position in an entry.
    pub index: usize,
    /// The values that it can have.
    pub span: Span,
    pub name: &'a str,
}

/// Some fields of one entry of a table.
pub struct Read<'a> {
    pub address: Signal,
    pub fields: Vec<Field<'a>>,
}

impl Read<'_> {
    /// Whether one block RAM can serve both this and an `other` read of the same table.
    pub fn shares_with(&self, other: &Self) -> bool {
        let pairs = || self.fields.iter().zip(&other.fields);
        let alike = self.fields.len() == other.fields.len() && pairs().all(|(own, other)| own.index == other.index);
        let width: usize = pairs().map(|(own, other)| own.span.hull(other.span).width()).sum();
        let both = address_bits(self.address.span().hull(other.address.span()));
        let [own, other] = [self, other].map(|read| address_bits(read.address.span()));
        alike && width <= PORT_BITS && own.min(other) > LOGIC_ADDRESS_BITS && both == own.max(other)
    }
}

/// The low bits that tell the addresses of a `span` apart. They do so wherever it starts, so the rows of a table are
/// rotated and nothing is subtracted.
fn address_bits(Span { lo, hi }: Span) -> usize {
    Span { lo: 0, hi: hi - lo }.width()
}

/// The fields of one read, or of two that share a block RAM. Each word that comes from one is added to `words`.
pub fn look_up(builder: &mut Builder, table: &Table, reads: &[&Read], words: &mut Vec<Vec<Bit>>) -> Vec<Vec<Signal>> {
    let hull = |span: &dyn Fn(&Read) -> Span| reads.iter().fold(span(reads[0]), |hull, read| hull.hull(span(read)));
    let span @ Span { lo, hi } = hull(&|read| read.address.span());
    let (bits, mut fields) = (address_bits(span), reads[0].fields.clone());
    fields.iter_mut().enumerate().for_each(|(at, field)| field.span = hull(&|read| read.fields[at].span));
    let value = |row: usize, field: &Field| {
        let address = lo + (row as i128 - lo).rem_euclid(1 << bits);
        i128::from(table.get(address.min(hi) as i64, field.index))
    };
    if bits <= LOGIC_ADDRESS_BITS {
        let select = reads[0].address.low_bits(bits);
        let read =
            |field: &Field| builder.define(field.name, |builder| builder.table(&select, |row| value(row, field)));
        return vec![fields.iter().map(read).collect()];
    }
    let mut signals = vec![Vec::new(); reads.len()];
    while signals[0].len() < fields.len() {
        let (done, mut width) = (signals[0].len(), 0);
        let fitting = fields[done..].iter().map_while(|field| {
            let low = width;
            (low + field.span.width() <= WORD_BITS).then_some((field, low)).inspect(|_| width += field.span.width())
        });
        let placed = fitting.collect_vec();
        let word = |row: usize| {
            let part = |&(field, low): &(&Field, usize)| (value(row, field) as u128 % (1 << field.span.width())) << low;
            let data: u128 = placed.iter().map(part).sum();
            data | u128::from(data.count_ones().is_multiple_of(2)) << width
        };
        let contents = Some((0..1 << bits).map(word).collect());
        let layout = placed.iter().map(|(field, low)| format!("{} from bit {low}", field.name)).join(", ");
        let name = format!("table{}", words.len());
        builder.note(format!("u_{name} holds {layout}."));
        // Tables that objects share are then one module, with an instance for each pair of objects.
        let (kind, layout) = match reads {
            [_] => (name.clone(), layout),
            _ => {
                let lows = placed.iter().map(|(_, low)| low).join(", ");
                ("shared_table".into(), format!("fields from the bits {lows}. It serves two reads"))
            }
        };
        let note = format!(
            "A table in block RAM. Its word comes a cycle after its address, and holds {layout}. \
             The top bit makes the number of set bits odd."
        );
        let read_words = builder.block(Block { kind, name, note }, |builder| {
            let memory = builder.memory(Memory { address_bits: bits, width: width + 1, contents });
            let port = |(read, port): (&&Read, &str)| {
                let address = builder.port(&format!("{port}address"), &read.address.low_bits(bits));
                builder.label(format_args!("{port}word"));
                builder.push(Op::Memory { memory, address, write: None }, width + 1, None)
            };
            reads.iter().zip(["", "second_"]).map(port).collect_vec()
        });
        for ((signals, read), word) in signals.iter_mut().zip(reads).zip(read_words) {
            let signal = |(&(field, low), own): (&(&Field, usize), &Field)| {
                Signal::new(&word[low..], field.span).narrowed(own.span)
            };
            signals.extend(placed.iter().zip(&read.fields[done..]).map(signal));
            words.push(word);
        }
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
