//! The statements about a model, and their verifiers.

use phaze_net::{Digest, Events};
use serde::{Deserialize, Serialize};

use super::{
    architecture::{Architecture, input, limb_bits},
    description::{Description, Part, Secrets},
    lowering::Lowering,
};
use crate::{
    argument::verify,
    circuit::{Circuit, Expr, Store, Tensor},
    commit::Seal,
    error::{Error, Result, require},
};

/// All that a verifier knows of a model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Public {
    /// Its graph, without the secrets.
    pub architecture: Architecture,
    /// The root of the commitment to those.
    pub root: Digest,
}

/// A circuit, and the digest of all that determines it.
pub struct Statement {
    pub digest: Digest,
    pub circuit: Circuit,
}

/// A model's circuit for some events, before anything is said of its outputs.
pub struct Inference {
    circuit: Circuit,
    pub outputs: Tensor,
    subject: Digest,
}

impl Inference {
    /// That the outputs are those under the sealed `root`, which is the second sealed commitment.
    pub fn sealed(mut self, root: &Digest) -> Statement {
        let sealed = Tensor::new(self.outputs.shape.clone(), Expr::Stored(Store::Sealed(1), 0), &[]);
        self.circuit.assert_equal("outputs", &self.outputs, &sealed);
        Statement { digest: Digest::of("phaze hiding batch 1", &(self.subject, root)), circuit: self.circuit.close() }
    }

    /// That they are these `values`.
    pub fn public(mut self, values: &[i64]) -> Result<Statement> {
        let fits =
            values.len() == self.outputs.size() && values.iter().all(|&value| self.outputs.range.contains(value));
        require!(fits, Invalid, "the model cannot give these outputs");
        let public = self.circuit.public(self.outputs.shape.clone(), values.to_vec());
        self.circuit.assert_equal("outputs", &self.outputs, &public);
        let digest = Digest::of("phaze hiding public batch 1", &(self.subject, values));
        Ok(Statement { digest, circuit: self.circuit.close() })
    }
}

impl Public {
    /// Identifies the model.
    pub fn digest(&self) -> Digest {
        Digest::of("phaze hiding model 1", &(&self.architecture.description, self.root))
    }

    /// Identifies its sealed tensors and the order in which its nodes use them. Other graphs may share that.
    pub fn weights_digest(&self) -> Digest {
        let Description { steps, sealed, .. } = &self.architecture.description;
        let uses = steps.iter().flat_map(|step| &step.parts).filter(|part| matches!(part, Part::Sealed(_)));
        Digest::of("phaze hiding weights 1", &(sealed, uses.collect::<Vec<_>>(), self.root))
    }

    fn seal(&self) -> Seal {
        Seal::new(self.architecture.sealed_shapes(), &self.root)
    }

    /// That every sealed value has its declared width.
    pub(super) fn registration(&self, secrets: Option<&Secrets>) -> Statement {
        let (description, bits) = (&self.architecture.description, limb_bits(self.architecture.sealed_values()));
        let Lowering { mut circuit, sealed, .. } = Lowering::new(description, secrets, 1, bits);
        for tensor in sealed {
            let (range, unchecked) = (tensor.range, tensor.within(phaze_net::Range::ALL));
            if range.bits() <= bits {
                circuit.assert_bits("width", &unchecked, range.lo, range.bits());
            } else {
                circuit.narrow("width", &unchecked, &[range]);
            }
        }
        Statement {
            digest: Digest::of("phaze hiding registration 1", &self.weights_digest()),
            circuit: circuit.close(),
        }
    }

    pub(super) fn inference(
        &self,
        context: &Digest,
        events: &Events,
        secrets: Option<&Secrets>,
        known: &[Vec<i64>],
    ) -> Result<Inference> {
        let (Architecture { description, measures }, ranges) = (&self.architecture, self.architecture.inputs());
        let mut lowering = measures.lowering(description, secrets, events.len())?;
        events.check(ranges).map_err(|error| Error::Invalid(error.to_string()))?;
        let input = input(&lowering, ranges, events.values().iter().map(|&value| value.into()).collect());
        let subject = Digest::of("phaze hiding inference 1", &(context, self.digest(), events.digest()));
        Ok(Inference { outputs: lowering.run(vec![input], known)?, circuit: lowering.circuit, subject })
    }

    pub(super) fn check_unadvised(&self) -> Result<()> {
        require!(!self.architecture.is_advised(), Unprovable, "the prover may choose some of this model's constants");
        Ok(())
    }

    /// Checks that every sealed value has its declared width, which the other proofs take for granted. It depends on
    /// [`Public::weights_digest`] alone.
    pub fn verify_registration(&self, proof: &[u8]) -> Result<()> {
        let Statement { digest, circuit } = self.registration(None);
        verify(&digest, &circuit, &[&self.seal()], proof)
    }

    /// Checks that the model takes `events`, which must be in range, to the outputs that are sealed under `root`.
    pub fn verify_batch(&self, context: &Digest, events: &Events, root: &Digest, proof: &[u8]) -> Result<()> {
        self.check_unadvised()?;
        let inference = self.inference(context, events, None, &[])?;
        let outputs = Seal::new([&inference.outputs.shape[..]], root);
        let Statement { digest, circuit } = inference.sealed(root);
        verify(&digest, &circuit, &[&self.seal(), &outputs], proof)
    }

    /// Checks that the model takes `events` to these `outputs`. The caller must have checked the architecture, by
    /// [`Architecture::is_of`] or [`Architecture::is_advised`].
    pub fn verify_public(&self, context: &Digest, events: &Events, outputs: &[i64], proof: &[u8]) -> Result<()> {
        let Statement { digest, circuit } = self.inference(context, events, None, &[])?.public(outputs)?;
        verify(&digest, &circuit, &[&self.seal()], proof)
    }
}
