//! Certificates of tiny language models.

use phaze_ghost::hollow::{HollowedTransformer, Plan};
use phaze_hiding::Key;
use phaze_language::{Error, Sealed, Statement};
use phaze_net::{Graph, graph::Op, random::seeded};
use phaze_transformer::{Family, Outline, Shape, Site, Span, Transformer};

const PROMPT: [u32; 3] = [3, 1, 4];
const SPAN: Span = Span { prompt: PROMPT.len(), tokens: 4 };

fn model(family: Family, seed: u64) -> (Transformer, Outline) {
    let groups = if family == Family::Llama { 1 } else { 2 };
    let shape = Shape { blocks: 1, width: 8, heads: 2, groups, head_width: 4, neurons: 12 };
    let model = Transformer::random(&mut seeded(seed), family, shape, 30, false);
    let outline = Outline::of(&model, SPAN).unwrap();
    (model, outline)
}

fn seal(outline: &Outline, graph: &Graph) -> Sealed {
    Sealed::new(outline.clone(), graph, &Key::from_bytes([7; 32]), &[]).unwrap()
}

fn certify((model, outline): &(Transformer, Outline), prompt: &[u32], count: usize) -> (Sealed, Statement, Vec<u8>) {
    let run = outline.generate(model, prompt, count).unwrap();
    let sealed = seal(outline, &run.graph);
    let (statement, proof) = sealed.prove(prompt, &run.tokens, &run.trace).unwrap();
    (sealed, statement, proof)
}

#[test]
fn one_commitment_and_one_registration_serve_every_prompt() {
    for family in [Family::Gpt2, Family::Llama] {
        let model = model(family, 1);
        let ((sealed, first, proof), (_, second, other)) = (certify(&model, &PROMPT, 4), certify(&model, &[9], 1));
        let registration = sealed.register().unwrap();
        first.verify(&registration, &proof).unwrap();
        second.verify(&registration, &other).unwrap();
        assert_eq!(first.commitment(), second.commitment());
    }
}

#[test]
fn no_part_of_a_statement_can_change() {
    let (_, statement, proof) = certify(&model(Family::Gpt2, 1), &PROMPT, 4);
    let edits: [fn(&mut Statement); 8] = [
        |statement| statement.prompt[0] += 1,
        |statement| statement.prompt[0] = u32::MAX,
        |statement| statement.prompt.clear(),
        |statement| statement.tokens[0] ^= 1,
        |statement| statement.tokens[3] ^= 1,
        |statement| statement.prompt.push(statement.tokens.remove(0)),
        |statement| statement.outline.epsilon *= 2.0,
        |statement| *statement.outline.weights.get_mut(&Site::Logits).unwrap() += 1,
    ];
    for (index, edit) in edits.iter().enumerate() {
        let mut edited = statement.clone();
        edit(&mut edited);
        assert!(edited.verify_tokens(&proof).is_err(), "edit {index}");
    }
    let (other, stranger, _) = certify(&model(Family::Gpt2, 2), &PROMPT, 4);
    assert_ne!(stranger.commitment(), statement.commitment());
    assert!(statement.verify(&other.register().unwrap(), &proof).is_err());
}

#[test]
fn a_graph_that_sees_later_tokens_is_refused() {
    let (model, outline) = model(Family::Gpt2, 1);
    let mut nodes = outline.lower(Some(&model), Span { tokens: 1, ..SPAN }).unwrap().nodes;
    for node in &mut nodes {
        if let Op::Constant { shape, values } = &mut node.op
            && shape.len() == 2
        {
            values.fill(0);
        }
    }
    let graph = Graph::new(nodes).unwrap();
    let (token, sealed) = (graph.evaluate(&PROMPT.map(|token| token as i32))[0] as u32, seal(&outline, &graph));
    let (statement, proof) = sealed.prove(&PROMPT, &[token], &[]).unwrap();
    assert!(matches!(statement.verify_tokens(&proof), Err(Error::OtherGraph)));
    assert!(matches!(sealed.prove(&PROMPT, &[token ^ 1], &[]), Err(Error::OtherTokens)));
}

#[test]
fn damaged_statements_are_refused() {
    let (_, statement, proof) = certify(&model(Family::Gpt2, 1), &PROMPT, 4);
    let outline = postcard::to_stdvec(&statement.outline).unwrap();
    for (place, mask) in (0..outline.len()).zip([0x01, 0x40, 0x80].into_iter().cycle()) {
        let mut bytes = outline.clone();
        bytes[place] ^= mask;
        let damaged = postcard::from_bytes(&bytes).ok().filter(|outline| *outline != statement.outline);
        let verified = damaged.map(|outline| Statement { outline, ..statement.clone() }.verify_tokens(&proof));
        assert!(verified.is_none_or(|verified| verified.is_err()), "byte {place}");
    }
}

#[test]
fn a_hollow_model_is_certified_from_a_run_of_the_inner_one() {
    let (inner, outline) = model(Family::Gpt2, 1);
    let run = outline.generate(&inner, &PROMPT, SPAN.tokens).unwrap();
    let hollowed = HollowedTransformer::new(&inner, &outline, &Plan { depth: 2, width: 2, ..Plan::default() }).unwrap();
    let lowered = hollowed.outline.lower(Some(&hollowed.outer), SPAN).unwrap();
    let mut sums = hollowed.sums(&run, &lowered.products, lowered.nodes.len());
    let sealed = seal(&hollowed.outline, &Graph::new(lowered.nodes).unwrap());
    let (statement, proof) = sealed.prove(&PROMPT, &run.tokens, &sums).unwrap();
    statement.verify(&sealed.register().unwrap(), &proof).unwrap();
    sums[lowered.products[0].1.0][0] += 1;
    assert!(sealed.prove(&PROMPT, &run.tokens, &sums).is_err());
}
