//! The rank proof: a zero-knowledge proof that a model's layers move in many directions.
//!
//! Copies, idle neurons and identity layers all make a layer's values, inputs and outputs together, linear in a few of
//! them. A prover who can show nearly full rank has none of those. It may still have neurons that no output reads, so
//! this is evidence against known constructions, and no proof of effort.

mod directions;
mod relation;

use anyhow::{Result, ensure};
use itertools::Itertools;
use ndarray::{Array2, Axis, concatenate};
use phaze_hiding::{Constants, Key, Prover, Public};
use phaze_net::graph::{Node, Op, Value};
use phaze_net::{Digest, Events, Graph};

pub use relation::Layer;
use relation::Relation;

/// The most inputs and outputs of a layer, together.
pub const MAX_COLUMNS: usize = 1024;

/// The ranks of a model's layers on some events, with their proof.
#[derive(Clone)]
pub struct Ranks {
    /// Each layer's claim.
    pub layers: Vec<Layer>,
    /// The model with the relation's nodes.
    pub public: Public,
    /// That the relation holds.
    pub proof: Vec<u8>,
}

/// The layers of a `model`: what each product with weights reads, beside what the next one does.
fn sides(model: &[Node]) -> Vec<[Value; 2]> {
    let inputs =
        model.iter().filter_map(|node| if let Op::Linear { input, .. } = node.op { Some(input) } else { None });
    inputs.dedup().tuple_windows().map(|(inputs, outputs)| [inputs, outputs]).collect()
}

/// All of `events` as one.
fn joined(events: &Events) -> Events {
    Events::new(events.values().len(), events.values().into())
}

fn context() -> Digest {
    Digest::of("phaze 2 rank proof", &())
}

/// The greatest ranks that can be proved of `model` on `events`, and the directions that show them.
fn find(model: &Graph, events: &Events) -> Result<(Vec<Layer>, Vec<Array2<i32>>)> {
    let traces = events.values().chunks(events.width()).map(|event| model.trace(event)).collect_vec();
    let values = |side: Value| {
        let values = traces.iter().flat_map(|trace| &trace[side.0]).map(|&value| value as f64).collect_vec();
        let columns = model.tensor(side).ranges.len();
        Array2::from_shape_vec((values.len() / columns, columns), values)
    };
    let layer = |sides: [Value; 2]| {
        let values = concatenate(Axis(1), &[values(sides[0])?.view(), values(sides[1])?.view()])?;
        let (rows, columns) = values.dim();
        ensure!(columns <= MAX_COLUMNS, "a layer has {columns} inputs and outputs; the limit is {MAX_COLUMNS}");
        ensure!(rows >= columns, "{rows} events cannot show a rank of {columns}; expected at least as many");
        let layer = Layer { sides, columns, rank: 0 };
        let directions = directions::directions(values.view(), layer.bits());
        Ok((Layer { rank: directions.ncols(), ..layer }, directions))
    };
    sides(model.nodes()).into_iter().map(layer).collect()
}

impl Ranks {
    /// Proves the ranks of a dense chain on many `events`, or of a language model that chooses after every token of one.
    /// The verifier must have chosen them, after the weights were sealed under `key`.
    pub fn prove(model: &Graph, events: &Events, key: &Key) -> Result<Self> {
        let (layers, directions) = find(model, events)?;
        ensure!(!layers.is_empty(), "the model has no hidden layer");
        let Relation { nodes, advice } = Relation::new(model.nodes(), events, &layers, &directions);
        let prover = Prover::new(&Graph::new(nodes)?, Constants::Advised(advice), key)?;
        let (holds, proof) = prover.prove_public(&context(), &joined(events), &[])?;
        ensure!(holds == [1], "the layers' values span too many decades for their rank to be proved");
        Ok(Self { layers, public: prover.public().clone(), proof })
    }

    /// Checks the ranks on `events` of the `registered` model, whose nodes, with or without weights, are `model`.
    /// Gives their sum as a share of the full ranks'.
    pub fn verify(&self, registered: &Public, model: &[Node], events: &Events) -> Result<f64> {
        ensure!(registered.architecture.is_of(model), "the nodes are not those of the registered model");
        ensure!(self.public.weights_digest() == registered.weights_digest(), "the ranks are those of other weights");
        let whole = self.layers.iter().map(|layer| layer.sides).eq(sides(model));
        let possible = |layer: &Layer| layer.rank <= layer.columns && layer.columns <= MAX_COLUMNS;
        ensure!(whole && self.layers.iter().all(possible), "the claims are not one possible rank for each layer");
        let relation = Relation::new(model, events, &self.layers, &[]);
        ensure!(self.public.architecture.is_of(&relation.nodes), "the proof is of other claims");
        self.public.verify_public(&context(), &joined(events), &[1], &self.proof)?;
        let sum = |count: fn(&Layer) -> usize| self.layers.iter().map(count).sum::<usize>() as f64;
        Ok(sum(|layer| layer.rank) / sum(|layer| layer.columns))
    }
}

#[cfg(test)]
mod tests {
    use phaze_net::{Range, graph::Builder};

    use super::*;

    #[test]
    fn no_advice_passes_for_more_than_the_rank() {
        let mut builder = Builder::new(vec![Range::of_bits(12, true); 2]).unwrap();
        for _ in 0..2 {
            builder
                .push("copy", Op::Linear { input: builder.last(), weights: vec![1, 0, 0, 1], biases: vec![0; 2] })
                .unwrap();
        }
        let model = builder.finish().unwrap();
        let events = phaze_net::random::events(&mut phaze_net::random::seeded(1), model.inputs(), 64);
        let (layers, directions) = find(&model, &events).unwrap();
        let holds = |directions: Array2<i32>| {
            let layers = [Layer { rank: directions.ncols(), ..layers[0] }];
            let relation = Relation::new(model.nodes(), &events, &layers, &[directions]);
            Graph::new(relation.nodes).unwrap().evaluate(events.values()) == [1]
        };
        let honest = &directions[0];
        assert!(honest.dim() == (4, 2) && holds(honest.clone()));
        assert!(!holds(honest.select(Axis(1), &[0, 1, 1])), "a direction that is repeated");
        assert!(!holds(honest / 2), "directions that are too weak");
        let idle = ndarray::array![[1], [0], [-1], [0]] * ((1 << layers[0].bits()) - 1);
        assert!(!holds(concatenate![Axis(1), *honest, &idle / 2]), "a direction in which nothing moves");
        assert!(!holds(honest + idle * 9 / 10), "directions that are too long");
    }
}
