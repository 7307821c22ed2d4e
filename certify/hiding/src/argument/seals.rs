//! The equations that tie a hidden column of a sealed commitment to its public digest.

use std::{ops::Range, rc::Rc};

use itertools::iproduct;
use p3_field::PrimeCharacteristicRing;

use crate::{
    algebra::{F, centre, lift},
    circuit::{Circuit, Route, Tensor},
    commit::{
        QUERIES, Shown,
        sponge::{DIGEST, RATE, S_BOXES, WIDTH, permute_with},
    },
};

/// The affine maps of Poseidon2. If each S-box's output is taken as given, they are all that is left of it.
pub struct Permutation {
    /// To the S-boxes' inputs: from the block, from the rest of the state, and from the S-boxes' outputs.
    from_block: Rc<Route>,
    from_capacity: Rc<Route>,
    from_powers: Rc<Route>,
    constants: Vec<i64>,
    /// From the S-boxes' outputs to the next state, which is linear in them.
    to_state: Rc<Route>,
}

impl Permutation {
    /// Finds the maps by trying each unit vector.
    pub fn new() -> Self {
        let run = |unit: Option<usize>| {
            let given = |index: usize| F::from_bool(unit == Some(index));
            let (mut state, mut inputs) = (std::array::from_fn(given), Vec::new());
            permute_with(&mut state, |input| {
                inputs.push(input);
                given(WIDTH + inputs.len() - 1)
            });
            [inputs, state.to_vec()].concat()
        };
        let (constants, units) = (run(None), (0..WIDTH + S_BOXES).map(|unit| run(Some(unit))).collect::<Vec<_>>());
        let route = |inputs: Range<usize>, outputs: Range<usize>| {
            let entries = iproduct!(outputs.clone().zip(0..), inputs.clone().zip(0..))
                .map(|((output, to), (input, from))| ((to, from), units[input][output] - constants[output]));
            let (pairs, gains) = entries.filter(|(_, gain)| *gain != F::ZERO).unzip();
            Rc::new(Route { inputs: inputs.len(), outputs: outputs.len(), pairs, gains })
        };
        Self {
            from_block: route(0..RATE, 0..S_BOXES),
            from_capacity: route(RATE..WIDTH, 0..S_BOXES),
            from_powers: route(WIDTH..WIDTH + S_BOXES, 0..S_BOXES),
            constants: constants[..S_BOXES].iter().copied().map(centre).collect(),
            to_state: route(WIDTH..WIDTH + S_BOXES, S_BOXES..S_BOXES + WIDTH),
        }
    }

    /// Stores what was hashed into each `shown` digest, in so many `blocks`, and gives that tensor.
    pub fn preimages(&self, circuit: &mut Circuit, shown: &Shown, blocks: usize) -> Tensor {
        let integers = |values: &[F], power: u64| values.iter().map(|x| centre(x.exp_u64(power))).collect::<Vec<_>>();
        let known = circuit.choose("preimage", shown.inputs.as_ref().map(|inputs| integers(inputs, 1)));
        let xs = known.as_ref().map(|known| s_box_inputs(known, blocks));
        let (powers, shape) = (|power: u64| xs.as_ref().map(|xs| integers(xs, power)), [QUERIES, blocks, S_BOXES]);
        let inputs = circuit.store(&[QUERIES, blocks, RATE], known);
        let cubes = circuit.store(&shape, circuit.choose("cube", powers(3)));
        let sevenths = circuit.store(&shape, circuit.choose("seventh power", powers(7)));

        let states = sevenths.routed(2, self.to_state.clone());
        let capacities = states.slice(2, RATE..WIDTH).route(1, blocks, (1..blocks).zip(0..));
        let parts = [(&inputs, &self.from_block), (&capacities, &self.from_capacity), (&sevenths, &self.from_powers)];
        let parts = parts.map(|(source, route)| source.routed(2, route.clone()));
        let x = Tensor::sum(&parts.each_ref().map(|part| (&[1][..], part)), &self.constants).holding(powers(1));
        for (name, base, square, result) in [("cube", &x, 2, &cubes), ("seventh power", &cubes, 6, &sevenths)] {
            let square = circuit.times(base, base).holding(powers(square));
            let product = circuit.times(&square, &x);
            circuit.assert_equal(name, &product, result);
        }
        let digests = circuit.public(vec![QUERIES, 1, DIGEST], integers(&shown.digests, 1));
        circuit.assert_equal("digest", &states.slice(2, 0..DIGEST).slice(1, blocks - 1..blocks), &digests);
        inputs
    }
}

/// The input of every S-box, when each run of so many `blocks` of `inputs` is hashed.
fn s_box_inputs(inputs: &[i64], blocks: usize) -> Vec<F> {
    let mut xs = Vec::new();
    for column in inputs.chunks(blocks * RATE) {
        let mut state = [F::ZERO; WIDTH];
        for block in column.chunks(RATE) {
            state.iter_mut().zip(block).for_each(|(element, &input)| *element = lift(input));
            permute_with(&mut state, |x| {
                xs.push(x);
                x.exp_const_u64::<7>()
            });
        }
    }
    xs
}
