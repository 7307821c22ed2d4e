//! The two relations: a tensor is zero, or its values are in a table.

use std::{collections::BTreeMap, rc::Rc};

use phaze_net::Range;

use super::tensor::{Expr, Store, Tensor, Values};

/// For each value of a tensor, a fraction whose denominator stands for a row of a table. All of them add up to zero.
pub struct Fractions {
    pub table: usize,
    /// The row's address is this less `first`.
    pub addresses: Tensor,
    pub first: i64,
    /// The row's entry, unless the table is a range.
    pub entries: Option<Tensor>,
    /// For the table itself, how often each row is looked up. That is taken off, and a lookup adds one.
    pub counts: Option<Tensor>,
}

struct Table {
    shape: Vec<usize>,
    entries: Option<Tensor>,
    counts: Option<Vec<u32>>,
}

/// What tells one table from another.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Identity {
    Bits(u32),
    Entries(*const Expr),
}

/// Relations on the tensors of one commitment, and of any that came before it.
pub struct Circuit {
    pub store: Store,
    /// Whether it is the prover's, and so has values.
    pub proves: bool,
    /// The widest range that is looked up whole.
    pub limb_bits: u32,
    pub stored: Vec<Tensor>,
    pub zeros: Vec<Tensor>,
    pub fractions: Vec<Fractions>,
    /// The values that the sumchecks of its products run over.
    pub multiplied: usize,
    tables: Vec<Table>,
    numbers: BTreeMap<Identity, usize>,
}

impl Circuit {
    pub fn new(store: Store, proves: bool, limb_bits: u32) -> Self {
        let (stored, zeros, fractions, tables, numbers) = Default::default();
        Self { store, proves, limb_bits, stored, zeros, fractions, multiplied: 0, tables, numbers }
    }

    /// Its cells or its fractions, whichever are more.
    pub fn cells(&self) -> usize {
        let fractions = self.fractions.iter().map(|fractions| fractions.addresses.size()).sum();
        self.stored.iter().map(Tensor::size).sum::<usize>().max(fractions)
    }

    pub fn public(&self, shape: Vec<usize>, values: impl Into<Values>) -> Tensor {
        let values = values.into();
        let range = Range::of(values.iter().copied());
        Tensor::new(shape, Expr::Public(values.clone()), &[]).holding(self.proves.then_some(values)).within(range)
    }

    /// 0, 1, 2 and so on.
    pub fn indices(&self, shape: Vec<usize>) -> Tensor {
        let indices = Tensor::new(shape, Expr::Indices, &[]);
        let values = self.proves.then(|| (0..indices.size() as i64).collect::<Vec<_>>());
        indices.holding(values)
    }

    /// The prover's choice of some `values`. The tests make dishonest choices here.
    pub fn choose(&self, _name: &str, values: Option<Vec<i64>>) -> Option<Vec<i64>> {
        #[cfg(test)]
        let values = values.map(|values| crate::cheat::choose(_name, values));
        values
    }

    /// The same for new cells that must equal `x`.
    pub fn choose_like(&self, _name: &str, x: &Tensor) -> Option<Values> {
        let values = x.values.clone();
        #[cfg(test)]
        let values = self.choose(_name, values.map(|values| values.to_vec())).map(Values::new);
        values
    }

    /// New cells, of which nothing is known yet.
    pub fn store(&mut self, shape: &[usize], values: Option<impl Into<Values>>) -> Tensor {
        let tensor = Tensor::new(shape.to_vec(), Expr::Stored(self.store, self.stored.len()), &[]).holding(values);
        self.stored.push(tensor.clone());
        tensor
    }

    pub fn assert_zero(&mut self, _name: &str, tensor: &Tensor) {
        #[cfg(test)]
        if crate::cheat::omits(_name) {
            return;
        }
        self.zeros.push(tensor.bare());
    }

    pub fn assert_equal(&mut self, name: &str, a: &Tensor, b: &Tensor) {
        self.assert_zero(name, &a.bare().plus(-1, b));
    }

    /// A copy of `x` in cells of its own.
    pub fn copy(&mut self, x: &Tensor) -> Tensor {
        let copy = self.store(&x.shape, self.choose_like("copy", x)).within(x.range);
        self.assert_equal("copy", x, &copy);
        copy
    }

    /// `x` without any product in its expression.
    pub fn settle(&mut self, x: &Tensor) -> Tensor {
        if x.has_product { self.copy(x) } else { x.clone() }
    }

    /// `x` in another `shape`.
    pub fn reshape(&mut self, x: &Tensor, shape: Vec<usize>) -> Tensor {
        let is_long = |length: &&usize| **length > 1;
        let keeps_axes = x.shape.iter().filter(is_long).eq(shape.iter().filter(is_long));
        if keeps_axes { x.reshaped(shape) } else { self.settle(x).reshaped(shape) }
    }

    fn number(&mut self, identity: Identity, shape: Vec<usize>, entries: Option<Tensor>) -> usize {
        *self.numbers.entry(identity).or_insert_with(|| {
            let counts = self.proves.then(|| vec![0; shape.iter().product()]);
            self.tables.push(Table { shape, entries, counts });
            self.tables.len() - 1
        })
    }

    /// The number of the table whose rows are the values of `entries`, in row-major order.
    pub fn table(&mut self, entries: &Tensor) -> usize {
        let entries = self.settle(entries);
        self.number(Identity::Entries(Rc::as_ptr(&entries.expr)), entries.shape.clone(), Some(entries))
    }

    fn look_up(&mut self, _name: &str, table: usize, addresses: Tensor, first: i64, entries: Option<Tensor>) {
        #[cfg(test)]
        if crate::cheat::omits(_name) {
            return;
        }
        if let Some((counts, addresses)) = self.tables[table].counts.as_mut().zip(addresses.known()) {
            for address in addresses {
                // One that the table lacks is not counted, and the proof then fails.
                if let Some(count) = counts.get_mut(address.wrapping_sub(first) as usize) {
                    *count += 1;
                }
            }
        }
        self.fractions.push(Fractions { table, addresses, first, entries, counts: None });
    }

    /// Asserts that `x` less `first` is a number of so many `bits`.
    pub fn assert_bits(&mut self, name: &str, x: &Tensor, first: i64, bits: u32) {
        let table = self.number(Identity::Bits(bits), vec![1 << (bits / 2), 1 << bits.div_ceil(2)], None);
        let x = self.settle(x);
        self.look_up(name, table, x, first, None);
    }

    /// The entries of a `table` at these `addresses` less `first`. An address that it lacks cannot be proved.
    pub fn fetch(&mut self, table: usize, addresses: &Tensor, first: i64) -> Tensor {
        let (rows, addresses) = (self.tables[table].entries.clone().expect("it is no range"), self.settle(addresses));
        let entry = |address: i64| rows.known()?.get(address.wrapping_sub(first) as usize).copied();
        let values = self.choose("entry", addresses.map(&[()], |address, ()| entry(address).unwrap_or(0)));
        let entries = self.store(&addresses.shape, values).within(rows.range);
        self.look_up("table", table, addresses, first, Some(entries.clone()));
        entries
    }

    /// The same for a table whose entries have so many `fields`, which make a new last axis. The addresses must be known
    /// to be small.
    pub fn fetch_rows(&mut self, table: usize, addresses: &Tensor, fields: usize) -> Tensor {
        let [column, shape] = [1, fields].map(|length| [&addresses.shape[..], &[length]].concat());
        let addresses = self.settle(addresses).reshaped(column).broadcast(&shape);
        self.fetch(table, &addresses.affine(&[fields as i64], &(0..fields as i64).collect::<Vec<_>>()), 0)
    }

    /// Ends the lookups, by storing how often each row of each table was met.
    pub fn close(mut self) -> Self {
        for (table, Table { shape, entries, counts }) in std::mem::take(&mut self.tables).into_iter().enumerate() {
            let counts = self.choose("count", counts.map(|counts| counts.into_iter().map(i64::from).collect()));
            let (counts, addresses) = (Some(self.store(&shape, counts)), self.indices(shape));
            self.fractions.push(Fractions { table, addresses, first: 0, entries, counts });
        }
        self
    }
}
