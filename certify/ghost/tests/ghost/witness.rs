use phaze_ghost::{
    audit,
    hollow::{Hollowed, HollowedTransformer, Plan},
};
use phaze_map::{Layout, Rule};
use phaze_net::{EarlyExit, Events, Graph, Model, random};
use phaze_proof::{Job, Prover, verify, weighted_sums};
use phaze_transformer::{Family, Outline, Span};

fn inner() -> (Model, EarlyExit, Events) {
    let rng = &mut random::seeded(3);
    let features = random::features(rng, 6);
    let early_exit = EarlyExit::exact(random::chain(rng, &features, &[2], 4, false), 0);
    let model = Model::of_logits(features.clone(), random::chain(rng, &features, &[12, 9, 3], 8, true), 1.0);
    let events = random::events(rng, model.graph.inputs(), 2000);
    (model, early_exit, events)
}

#[test]
fn edited_sums_are_those_of_the_outer_model() {
    let (model, _, events) = inner();
    for plan in crate::plans().iter().filter(|plan| plan.disguises.is_empty()) {
        let hollowed = Hollowed::new(&model, plan).unwrap();
        let outer = hollowed.outer.graph.evaluator();
        assert_eq!(
            hollowed.sums(&events),
            weighted_sums(&phaze_net::Chain::of(&hollowed.outer.graph).unwrap())(&events)
        );
        assert_eq!(outer.evaluate(events.values()), model.graph.evaluator().evaluate(events.values()));
    }
}

#[test]
fn the_verifier_accepts_an_edited_witness_and_the_audit_objects() {
    let (model, early_exit, events) = inner();
    let hollowed = Hollowed::new(&model, &Plan { depth: 2, pad: 2, width: 2, ..Plan::default() }).unwrap();
    let (scratch, few) = (tempfile::tempdir().unwrap(), events.select(0..40));
    let (work, folder) = (scratch.path().join("work"), scratch.path().join("certificate"));
    let (prover, sums) =
        (Prover::public(&hollowed.outer, &early_exit).unwrap(), |events: &Events| hollowed.sums(events));
    let job = Job { sums: Some(&sums), ..Job::new(&few, &work) };
    prover.certify(&job, Layout::new(3, 256, 2).unwrap(), &Rule::highest_logit(3), &folder, |_| ()).unwrap();
    assert_eq!(verify(&folder).unwrap().certificate.commitment(), prover.commitment());

    let (found, _) = audit::integer(&hollowed.outer, &events, &Default::default()).unwrap();
    assert!(found.hollow && found.effective_macs <= model.graph.size().macs, "{found:?}");
}

#[test]
fn edited_sums_are_those_of_the_outer_transformer() {
    let span = Span { prompt: 3, tokens: 6 };
    for (family, tied) in [(Family::Gpt2, true), (Family::Gpt2, false), (Family::Llama, true)] {
        let inner = crate::transformer::inner(family, tied);
        let outline = Outline::of(&inner, span).unwrap();
        let run = outline.generate(&inner, &[4, 9, 2], span.tokens).unwrap();
        for (depth, pad, width) in [(2, 1, 1), (1, 1, 2), (3, 2, 4)] {
            let hollowed = HollowedTransformer::new(&inner, &outline, &Plan { depth, pad, width, ..Plan::default() });
            let hollowed = hollowed.unwrap();
            let lowered = hollowed.outline.lower(Some(&hollowed.outer), span).unwrap();
            let sums = hollowed.sums(&run, &lowered.products, lowered.nodes.len());
            let trace = Graph::new(lowered.nodes).unwrap().trace(&run.event);
            for (site, value) in lowered.products {
                assert_eq!(sums[value.0], trace[value.0], "{family:?}, {site}");
            }
            assert_eq!(trace.last(), run.trace.last());
        }
        assert!(HollowedTransformer::new(&inner, &outline, &Plan { width: 3, ..Plan::default() }).is_err());
    }
}
