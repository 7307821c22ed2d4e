//! The integer graph against the float model.

use ndarray::{Array2, Axis, aview1};
use phaze_net::{Graph, graph::Op, random::seeded};
use phaze_transformer::{Block, Family, Outline, Part, Shape, Site, Span, Transformer};

use crate::{STORED, case};

fn random(family: Family) -> Transformer {
    let groups = if family == Family::Llama { 2 } else { 4 };
    let shape = Shape { blocks: 2, width: 24, heads: 4, groups, head_width: 6, neurons: 70 };
    Transformer::random(&mut seeded(1), family, shape, 50, true)
}

/// The integer model's logits after each of `tokens`.
fn logits(model: &Transformer, tokens: &[u32]) -> Array2<f32> {
    let span = Span { prompt: 1, tokens: tokens.len() };
    let lowered = Outline::of(model, span).unwrap().lower(Some(model), span).unwrap();
    let (graph, event) = (Graph::new(lowered.nodes).unwrap(), Vec::from_iter(tokens.iter().map(|&token| token as i32)));
    let trace = graph.trace(&event);
    assert_eq!(graph.trace_one(&event), trace);
    let logits = trace[lowered.products.last().unwrap().1.0].iter().map(|&x| (x as f64 * lowered.logit_step) as f32);
    Array2::from_shape_vec((tokens.len(), model.vocabulary()), logits.collect()).unwrap()
}

fn assert_close(found: &Array2<f32>, expected: &Array2<f32>, allowed: f32, case: &str) {
    let error = (found - expected).pow2().mean().unwrap().sqrt() / expected.std(0.0);
    assert!(error < allowed, "{case}: {error}");
}

#[test]
fn logits_are_near_those_of_transformers() {
    for name in STORED {
        let (model, tokens, expected) = case(name);
        assert_close(&logits(&model, &tokens), &expected, 3e-3, name);
    }
}

#[test]
fn huge_and_idle_parts_fit() {
    let tokens = Vec::from_iter((0..40).map(|place| place * place % 50));
    for family in [Family::Gpt2, Family::Llama] {
        let mut model = random(family);
        model.blocks[0].feed_forward.output.weights.row_mut(3).mapv_inplace(|weight| 300.0 * weight);
        model.blocks.insert(1, Block::identity(family, model.shape()));
        let expected = model.logits(aview1(&tokens).insert_axis(Axis(0)));
        assert_close(&logits(&model, &tokens), &expected, 1e-2, &format!("{family:?}"));
    }
}

#[test]
fn no_token_sees_a_later_one() {
    for family in [Family::Gpt2, Family::Llama] {
        let (short, long) = (logits(&random(family), &[7, 3, 9]), logits(&random(family), &[7, 3, 9, 1, 44, 2]));
        assert_eq!(short, long.slice(ndarray::s![..3, ..]));
    }
}

#[test]
fn the_integer_model_has_the_last_word() {
    let model = random(Family::Gpt2);
    let mut outline = Outline::of(&model, Span { prompt: 3, tokens: 20 }).unwrap();
    assert_eq!(outline.generate(&model, &[5, 6, 7], 20).unwrap().departures, 0);
    // So coarse a step makes the two models disagree.
    outline.values.insert(Site::Last, 1);
    let generated = outline.generate(&model, &[5, 6, 7], 20).unwrap();
    assert!(generated.departures > 0);
    let mut sequence = vec![5, 6, 7];
    for token in generated.tokens {
        let lowered = outline.lower(Some(&model), Span { prompt: sequence.len(), tokens: 1 }).unwrap();
        assert_eq!(Graph::new(lowered.nodes).unwrap().evaluate(&sequence), [i64::from(token)]);
        sequence.push(token as i32);
    }
}

#[test]
fn the_outline_gives_every_node_but_the_weights() {
    for family in [Family::Gpt2, Family::Llama] {
        let (model, span) = (random(family), Span { prompt: 4, tokens: 3 });
        let outline = Outline::of(&model, span).unwrap();
        assert_eq!(Outline::of(&model, Span { prompt: 30, tokens: 1 }).unwrap(), outline);
        let mut nodes = outline.lower(Some(&model), span).unwrap().nodes;
        for node in &mut nodes {
            match &mut node.op {
                Op::Linear { weights, biases, .. } => (*weights, *biases) = (Vec::new(), vec![0; biases.len()]),
                Op::Table { fields: 2.., values, .. } => values.clear(),
                _ => (),
            }
        }
        assert_eq!(outline.lower(None, span).unwrap().nodes, nodes);
    }
}

#[test]
fn impossible_requests_and_outlines_are_refused() {
    let (model, span) = (random(Family::Gpt2), Span { prompt: 4, tokens: 3 });
    let outline = Outline::of(&model, span).unwrap();
    let refusal = |prompt: &[u32], count| outline.generate(&model, prompt, count).err().unwrap().to_string();
    assert!(refusal(&[], 1).contains("empty"));
    assert!(refusal(&[1], 0).contains("at least one"));
    assert!(refusal(&[1, 50], 1).contains("no token 50"));
    assert!(refusal(&[1; 100], 30).contains("at most 129"));
    assert!(refusal(&[1], usize::MAX).contains("too many"));
    let deep = Outline { shape: Shape { blocks: 128, ..outline.shape }, positions: 4096, ..outline.clone() };
    assert!(deep.check(Span { prompt: 1000, tokens: 1 }).unwrap_err().to_string().contains("too many"));
    let edits: [fn(&mut Outline); 5] = [
        |outline| outline.shape.groups = 0,
        |outline| outline.shape.blocks = 1 << 20,
        |outline| outline.family = Family::Llama,
        |outline| outline.weights.clear(),
        |outline| outline.values.extend([(Site::Block(0, Part::Keys), i8::MIN)]),
    ];
    for edit in edits {
        let mut outline = outline.clone();
        edit(&mut outline);
        assert!(outline.lower(None, span).is_err());
    }
}
