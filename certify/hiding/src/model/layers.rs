//! The operators that have parameters.

use phaze_net::{
    Range,
    graph::{Tree, Window, wiring},
};

use super::{
    lowering::{Lowering, STEP_VALUES, size},
    operators::add,
    trees::walk,
};
use crate::{
    circuit::{EXACT, Tensor, WIDEST},
    error::{Error, Result, require},
};

/// No stride, dilation or padding is longer.
const LONGEST: usize = 1 << 24;
/// What one step down one tree counts as.
const TREE_VALUES: usize = 8;

/// `x` plus the bias of each column.
fn biased(x: &Tensor, biases: &Tensor) -> Tensor {
    add(x, 1, &biases.reshaped([&vec![1; x.shape.len() - 1][..], &biases.shape].concat()).broadcast(&x.shape))
}

impl Lowering<'_> {
    /// The axes of `x` before its columns, its columns, and the rows of `weights`.
    fn layer<'x>(x: &'x Tensor, weights: &Tensor, biases: &Tensor) -> Result<(&'x [usize], usize, usize)> {
        let fits = weights.shape.len() == 2 && biases.shape == weights.shape[..1];
        require!(fits, Unprovable, "it does not have a bias for each row of weights");
        let (&columns, positions) = x.shape.split_last().expect("a tensor has axes");
        Ok((positions, columns, biases.size()))
    }

    pub fn linear(
        &mut self,
        x: &Tensor,
        weights: &Tensor,
        biases: &Tensor,
        known: Option<&Vec<i64>>,
    ) -> Result<Tensor> {
        let (positions, columns, outputs) = Self::layer(x, weights, biases)?;
        require!(weights.shape[1] == columns, Unprovable, "its weights do not fit {columns} columns");
        Self::check_shape(&[&positions[1..], &[outputs]].concat())?;
        let known = known.filter(|known| !known.is_empty()).zip(biases.known());
        let fits = known.is_none_or(|(known, _)| known.len() == size(positions) * outputs);
        require!(fits, Unprovable, "the wrong number of its values was given");
        let products =
            known.map(|(known, biases)| known.iter().zip(biases.iter().cycle()).map(|(sum, bias)| sum - bias));
        Ok(biased(&self.circuit.inner_products(x, weights, products.map(Iterator::collect)), biases))
    }

    /// `x` times the sealed `multipliers` of a requantisation, which has so many `scales`.
    pub fn multiplied(&mut self, x: &Tensor, multipliers: &Tensor, scales: usize) -> Result<Tensor> {
        let fits = multipliers.shape == [scales] && [1, x.shape[x.shape.len() - 1]].contains(&scales);
        require!(fits, Unprovable, "its multipliers do not fit its scales and its input");
        let multipliers = multipliers.reshaped([&vec![1; x.shape.len() - 1][..], &[scales]].concat());
        Ok(self.circuit.multiply(x, &multipliers, WIDEST - 1))
    }

    /// A product with the input repeated under each tap.
    pub fn convolution(
        &mut self,
        x: &Tensor,
        windows: &[Window],
        groups: usize,
        weights: &Tensor,
        biases: &Tensor,
    ) -> Result<Tensor> {
        let (positions, channels, outputs) = Self::layer(x, weights, biases)?;
        let (lengths, taps): (Vec<usize>, Vec<usize>) =
            windows.iter().map(|window| (window.outputs, window.taps)).unzip();
        let (events, places, taps) = (positions[0], size(&lengths), size(&taps));
        let is_sound = |it: &Window| [it.stride, it.dilation, it.padding].iter().all(|&length| length <= LONGEST);
        let fits = windows.len() + 1 == positions.len()
            && windows.iter().all(is_sound)
            && [channels, outputs].iter().all(|count| count.is_multiple_of(groups))
            && weights.shape[1] == taps.saturating_mul(channels / groups);
        require!(fits, Unprovable, "its windows, groups and weights do not fit its input");
        let shape = [&[events], &lengths[..], &[outputs]].concat();
        Self::check_shape(&shape[1..])?;
        self.charge(size(&[places, taps, channels]))?;
        self.charge_routes(&[places * taps])?;

        let sources = wiring::taps(windows, &x.shape[1..]).into_iter().enumerate();
        let pairs = sources.filter_map(|(tap, source)| Some((tap, source? as usize)));
        let x = self.circuit.settle(x).reshaped(vec![events, size(&positions[1..]), channels]);
        let repeated = x.route(1, places * taps, pairs).within(x.range.hull(Range::new(0, 0)));
        let by_group =
            repeated.reshaped(vec![events, places, taps, groups, channels / groups]).transposed(&[3, 0, 1, 2, 4]);
        let rows = by_group.reshaped(vec![groups, events, places, weights.shape[1]]);
        let weights = weights.reshaped(vec![groups, outputs / groups, weights.shape[1]]);
        let products = self.circuit.inner_products(&rows, &weights, None).transposed(&[1, 2, 0, 3]);
        Ok(biased(&self.circuit.reshape(&products, shape), biases))
    }

    /// A lookup, or just a slice of the table if the addresses are public.
    pub fn table(
        &mut self,
        x: &Tensor,
        (first, entries, fields): (i64, usize, usize),
        values: &Tensor,
    ) -> Result<Tensor> {
        let (columns, rows) = (x.shape[x.shape.len() - 1], values.shape[0]);
        let fits = values.shape[1..] == [fields] && [1, columns].iter().any(|tables| size(&[*tables, entries]) == rows);
        require!(fits && first.unsigned_abs() < EXACT as u64, Unprovable, "its table does not fit its input");
        let shape: Vec<usize> = x.shape.iter().copied().chain((fields > 1).then_some(fields)).collect();
        Self::check_shape(&shape[1..])?;
        let held = Range::new(first, first + entries as i64 - 1);
        let offsets: Vec<i64> = (0..rows as i64).step_by(entries).map(|start| start - first).collect();
        if let Some(addresses) = x.public().filter(|_| held.covers(x.range)) {
            self.charge_public(&x.shape)?;
            let rows =
                addresses.iter().enumerate().map(|(at, address)| (address + offsets[at % offsets.len()]) as usize);
            return Ok(values.slice(0, rows).reshaped(shape));
        }
        let table = self.circuit.table(values);
        if values.size() == entries {
            return Ok(self.circuit.fetch(table, x, first));
        }
        // An address beyond its own table would be in the next column's.
        let addresses = self.circuit.narrow("address", x, &[held]).affine(&[1], &offsets);
        Ok(self.circuit.fetch_rows(table, &addresses, fields).reshaped(shape))
    }

    pub fn trees(
        &mut self,
        x: &Tensor,
        outputs: usize,
        trees: &[Tree],
        tables: Vec<Tensor>,
        depth: usize,
    ) -> Result<Tensor> {
        Self::check_shape(&[outputs])?;
        if trees.is_empty() {
            return Ok(self.circuit.public(vec![1, 1], vec![0]).broadcast(&[1, outputs]));
        }
        let misfit = || Error::Unprovable("its trees do not fit its input, its tables or its outputs".into());
        let tables: [Tensor; 5] = tables.try_into().map_err(|_| misfit())?;
        let [count, width] = tables[4].shape[..] else { return Err(misfit()) };
        let fits = x.shape.len() == 2
            && tables[0].shape == [trees.len()]
            && tables[1..4].iter().all(|table| table.shape == [count])
            && trees.iter().all(|tree| tree.width <= width && tree.first_output.saturating_add(tree.width) <= outputs);
        fits.then_some(()).ok_or_else(misfit)?;
        self.charge(size(&[trees.len(), width]))?;
        self.charge_routes(&[trees.len() * width])?;
        for _ in 0..depth {
            self.charge(TREE_VALUES * (trees.len() + STEP_VALUES))?;
            self.charge_routes(&[trees.len() + TREE_VALUES * STEP_VALUES])?;
        }

        let leaves = walk(&mut self.circuit, x, &tables, depth).reshaped(vec![x.shape[0], trees.len() * width]);
        let reach = leaves.range.magnitude().saturating_mul(trees.len() as u64);
        require!(reach <= 1 << 60, Unprovable, "the sum of its leaves could wrap around");
        let runs = trees.iter().zip((0..).step_by(width));
        let pairs = runs.flat_map(|(tree, start)| (tree.first_output..).zip(start..start + tree.width));
        Ok(leaves.route(1, outputs, pairs).within(Range::new(-(reach as i64), reach as i64)))
    }
}
