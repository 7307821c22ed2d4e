//! What a certificate says, and its verifier.

use phaze_hiding::Public;
use phaze_net::{Digest, Events};
use phaze_transformer::{Outline, Span};
use serde::{Deserialize, Serialize};

use crate::Error;

/// After this prompt, greedy decoding of the committed model gives these tokens.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Statement {
    /// The model's sizes and steps.
    pub outline: Outline,
    /// Its graph for these lengths, and the root of its sealed weights.
    pub public: Public,
    /// The tokens that were given.
    pub prompt: Vec<u32>,
    /// The tokens that it chose.
    pub tokens: Vec<u32>,
}

impl Statement {
    /// The commitment to the model. It is the same for every prompt.
    pub fn commitment(&self) -> Digest {
        Digest::of("phaze 2 language model", &(&self.outline, self.public.weights_digest()))
    }

    /// Checks the `registration` of the weights, and the `proof` of the tokens.
    pub fn verify(&self, registration: &[u8], proof: &[u8]) -> Result<(), Error> {
        self.verify_tokens(proof)?;
        Ok(self.public.verify_registration(registration)?)
    }

    /// Checks the `proof` of the tokens, for weights whose registration is known to hold.
    pub fn verify_tokens(&self, proof: &[u8]) -> Result<(), Error> {
        let span = Span { prompt: self.prompt.len(), tokens: self.tokens.len() };
        if !self.public.architecture.is_of(&self.outline.lower(None, span)?.nodes) {
            return Err(Error::OtherGraph);
        }
        Ok(self.public.verify_public(&self.commitment(), &self.event()?, &self.outputs(), proof)?)
    }

    /// The graph's one event.
    pub(crate) fn event(&self) -> Result<Events, Error> {
        let event = self.outline.event(&self.prompt, &self.tokens)?;
        Ok(Events::new(event.len(), event))
    }

    pub(crate) fn outputs(&self) -> Vec<i64> {
        self.tokens.iter().map(|&token| token.into()).collect()
    }
}
