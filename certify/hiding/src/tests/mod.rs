//! The tests. They are inside the crate, because most of them make the prover cheat.

mod dishonest;
mod graphs;
mod limits;
mod masks;
mod protocol;
mod secrecy;
mod strangers;

use phaze_net::{Digest, Graph};

use crate::{Constants, Key, Prover};

const CONTEXT: Digest = Digest([1; 32]);

fn key() -> Key {
    Key::from_bytes([7; 32])
}

fn prover(graph: &Graph) -> Prover {
    Prover::new(graph, Constants::Sealed, &key()).unwrap()
}
