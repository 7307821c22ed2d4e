//! The rank proof tells the known constructions from an honest network, and is evaded by neurons that nothing reads.

use phaze_ghost::{
    hollow::{self, Disguise, Plan},
    rank::Ranks,
};
use phaze_hiding::{Constants, Key, Prover, Public};
use phaze_net::{Events, Feature, Format, Graph};
use phaze_onnx::{FloatNetwork, Imported};

use crate::dense::{events, inner};

fn proved(network: FloatNetwork) -> (Ranks, Public, Graph, Events) {
    let (values, format, key) = (events(256, 1), Format::fixed(16, 4, true).unwrap(), Key::from_bytes([1; 32]));
    let events = Events::new(8, values.iter().map(|&value| format.quantise(value).raw).collect());
    let features = vec![Feature { name: None, format }; 8];
    let graph = Imported::from(network).quantise(features, &values, Some(16)).unwrap().model.graph;
    let registered = Prover::new(&graph, Constants::Sealed, &key).unwrap().public().clone();
    (Ranks::prove(&graph, &events, &key).unwrap(), registered, graph, events)
}

fn share(plan: Plan) -> f64 {
    let (ranks, registered, graph, events) = proved(hollow::dense(&inner(), &plan).unwrap());
    ranks.verify(&registered, graph.nodes(), &events).unwrap()
}

#[test]
fn hollow_networks_have_low_rank_unless_their_ghosts_are_random() {
    let honest = share(Plan::default());
    let disguised = share(Plan { width: 2, disguises: Disguise::ALL.into(), ..Plan::default() });
    let evading = share(Plan { pad: 2, disguises: vec![Disguise::Busy], ..Plan::default() });
    assert!(honest > 0.9 && disguised < 0.6 && evading > 0.9, "{honest} {disguised} {evading}");
}

#[test]
fn a_proof_holds_only_for_its_ranks_weights_and_events() {
    let (ranks, registered, graph, events) = proved(inner());
    let mut others = [ranks.clone(), ranks.clone(), ranks.clone()];
    others[0].layers[0].rank -= 1;
    others[1].layers[0].columns += 1;
    others[2].layers.pop();
    assert!(others.iter().all(|ranks| ranks.verify(&registered, graph.nodes(), &events).is_err()));
    assert!(ranks.verify(&registered, graph.nodes(), &events.select((0..events.len()).rev())).is_err());
    let stranger = Prover::new(&graph, Constants::Sealed, &Key::from_bytes([2; 32])).unwrap();
    assert!(ranks.verify(stranger.public(), graph.nodes(), &events).is_err());
}
