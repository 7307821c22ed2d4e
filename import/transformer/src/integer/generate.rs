//! Greedy decoding of the integer model.
//!
//! The graph has no cache, and checks a whole continuation in one pass. So the float model proposes the tokens, and
//! wherever the integer model chooses another, it goes on from that one.

use phaze_net::{Graph, graph::Value};

use super::{Outline, Span};
use crate::{Cache, Error, Result, Site, Transformer, fail};

/// A continuation, with all that a prover needs of it.
pub struct Generated {
    /// The model, for the lengths of this prompt and continuation.
    pub graph: Graph,
    /// Each of its products with weights.
    pub products: Vec<(Site, Value)>,
    /// The graph's input: the prompt, and all but the last of the tokens.
    pub event: Vec<i32>,
    /// The values of each node.
    pub trace: Vec<Vec<i64>>,
    /// The integer model's choices.
    pub tokens: Vec<u32>,
    /// How many of them the float model would not have made, after the same tokens.
    pub departures: usize,
}

impl Outline {
    /// The graph's input for a `prompt` that is followed by `tokens`, of which there is at least one.
    pub fn event(&self, prompt: &[u32], tokens: &[u32]) -> Result<Vec<i32>> {
        if let Some(token) = prompt.iter().chain(tokens).find(|&&token| token as usize >= self.vocabulary) {
            fail!("there is no token {token}; the model's tokens are 0 to {}", self.vocabulary - 1);
        }
        Ok(prompt.iter().chain(&tokens[..tokens.len().saturating_sub(1)]).map(|&token| token as i32).collect())
    }

    /// The `count` most likely tokens after `prompt`, one after another. The lowest wins a tie.
    pub fn generate(&self, model: &Transformer, prompt: &[u32], count: usize) -> Result<Generated> {
        self.event(prompt, &[])?;
        let lowered = self.lower(Some(model), Span { prompt: prompt.len(), tokens: count })?;
        let graph = Graph::new(lowered.nodes)
            .map_err(|why| Error(format!("the model does not fit a graph of so many tokens: {why}")))?;
        let (mut tokens, mut departures) = (Vec::new(), 0);
        loop {
            propose(model, prompt, &mut tokens, count);
            let event = self.event(prompt, &tokens)?;
            let trace = graph.trace_one(&event);
            let chosen = &trace[graph.output().0];
            if let Some(place) = (0..count).find(|&place| chosen[place] != i64::from(tokens[place])) {
                (tokens[place], departures) = (chosen[place] as u32, departures + 1);
                tokens.truncate(place + 1);
            } else {
                return Ok(Generated { graph, products: lowered.products, event, trace, tokens, departures });
            }
        }
    }
}

/// Appends the float model's choices to `tokens`, until there are `count`.
fn propose(model: &Transformer, prompt: &[u32], tokens: &mut Vec<u32>, count: usize) {
    let (mut cache, mut unread) = (Cache::default(), [prompt, tokens].concat());
    while tokens.len() < count {
        let logits = (0..).zip(model.next(&mut cache, &unread));
        let best = logits.min_by(|a, b| b.1.total_cmp(&a.1)).expect("a model has a token").0;
        tokens.push(best);
        unread = vec![best];
    }
}
