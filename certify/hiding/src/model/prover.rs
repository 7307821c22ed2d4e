//! A model with its secrets.

use phaze_net::{Digest, Events, Graph};

use super::{
    architecture::Architecture,
    description::{Constants, Description, Secrets},
    public::{Inference, Public, Statement},
};
use crate::{
    argument::prove,
    commit::Sealed,
    error::{Result, require},
    key::Key,
};

/// A model whose weights are sealed. Their root depends on them and on the key alone.
pub struct Prover {
    public: Public,
    secrets: Secrets,
    sealed: Sealed,
    key: Key,
}

/// The outputs of one batch, sealed.
pub struct Outputs {
    pub(super) sealed: Sealed,
    pub(super) values: Vec<i64>,
    pub(super) shape: [usize; 2],
}

impl Outputs {
    /// Seals `values`, which hold `width` for each event. The same key, context and values give the same root.
    pub fn seal(key: &Key, context: &Digest, values: Vec<i64>, width: usize) -> Result<Self> {
        require!(!values.is_empty() && values.len().is_multiple_of(width), Unprovable, "the outputs are incomplete");
        let (shape, purpose) = ([values.len() / width, width], Digest::of("phaze hiding outputs 1", context));
        Ok(Self { sealed: Sealed::new(key, &purpose, &[(&shape, &values)], &[]), values, shape })
    }

    /// Identifies them, and says nothing of them to anyone without the key.
    pub fn root(&self) -> Digest {
        self.sealed.root()
    }
}

impl Prover {
    /// Seals the secrets of `graph`.
    pub fn new(graph: &Graph, constants: Constants, key: &Key) -> Result<Self> {
        Self::with_leaves(graph, constants, key, &[])
    }

    /// The same without hashing the weights, if `leaves` are what [`Prover::leaves`] gave for them under this key.
    pub fn with_leaves(graph: &Graph, constants: Constants, key: &Key, leaves: &[u8]) -> Result<Self> {
        let (description, secrets) = Description::of(graph, Some(&constants));
        #[cfg(test)]
        let secrets = Secrets { sealed: crate::cheat::weights(secrets.sealed), ..secrets };
        let architecture = Architecture::try_from(description)?;
        let tensors: Vec<_> = architecture.sealed_shapes().zip(secrets.sealed.iter().map(|it| &it[..])).collect();
        let sealed = Sealed::new(key, &Digest::of("phaze hiding weights 1", &()), &tensors, leaves);
        Ok(Self { public: Public { root: sealed.root(), architecture }, secrets, sealed, key: key.clone() })
    }

    /// The digests under the root. They hold no secret.
    pub fn leaves(&self) -> Vec<u8> {
        self.sealed.saved()
    }

    /// What a verifier needs.
    pub fn public(&self) -> &Public {
        &self.public
    }

    /// The proof for [`Public::verify_registration`].
    pub fn register(&self) -> Result<Vec<u8>> {
        let Statement { digest, circuit } = self.public.registration(Some(&self.secrets));
        prove(&self.key, &digest, &circuit, &[&self.sealed])
    }

    fn infer(&self, context: &Digest, events: &Events, known: &[Vec<i64>]) -> Result<(Inference, Vec<i64>)> {
        let inference = self.public.inference(context, events, Some(&self.secrets), known)?;
        let outputs = inference.outputs.known().expect("the prover has the values").to_vec();
        #[cfg(test)]
        let outputs = crate::cheat::choose("outputs", outputs);
        Ok((inference, outputs))
    }

    /// The root of the sealed outputs, and the proof for [`Public::verify_batch`]. It holds only in this `context`.
    pub fn prove_batch(&self, context: &Digest, events: &Events) -> Result<(Digest, Vec<u8>)> {
        self.public.check_unadvised()?;
        let (inference, values) = self.infer(context, events, &[])?;
        let outputs = Outputs::seal(&self.key, context, values, self.public.architecture.outputs())?;
        let Statement { digest, circuit } = inference.sealed(&outputs.root());
        Ok((outputs.root(), prove(&self.key, &digest, &circuit, &[&self.sealed, &outputs.sealed])?))
    }

    /// The outputs, event after event, and the proof for [`Public::verify_public`].
    ///
    /// `known` is empty, or has for each node its values on all the events, or none. Those of a product with weights
    /// are then taken and not computed. Wrong ones give an error, and no proof.
    pub fn prove_public(&self, context: &Digest, events: &Events, known: &[Vec<i64>]) -> Result<(Vec<i64>, Vec<u8>)> {
        let (inference, outputs) = self.infer(context, events, known)?;
        let Statement { digest, circuit } = inference.public(&outputs)?;
        Ok((outputs, prove(&self.key, &digest, &circuit, &[&self.sealed])?))
    }

    #[cfg(test)]
    pub(crate) fn take_leaves(&mut self, other: &Self, takes: fn(usize) -> bool) {
        self.sealed.take_leaves(&other.sealed, takes);
        self.public.root = self.sealed.root();
    }
}
