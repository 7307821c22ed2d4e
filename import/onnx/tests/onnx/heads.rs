//! What a model's outputs mean.

use itertools::Itertools;
use phaze_net::{Chain, Link, Meaning, Weight};
use phaze_onnx::{Outputs, import, split_output};

use crate::refusals::assert_refused;
use crate::text::{model, read};
use crate::{automatic, random_values};

fn meaning(body: &str, outputs: Option<Outputs>) -> Result<Meaning, phaze_onnx::Error> {
    let mut imported = read(4, body)?;
    imported.outputs = outputs;
    Ok(automatic(&imported, &random_values(0, 800))?.model.meaning)
}

#[test]
fn each_ending_has_its_meaning_and_leaves_a_dense_chain() {
    let (logit, softmax) = (Meaning::Labels(Link::Sigmoid), Meaning::Classes(Weight::Exponential));
    let hard = |intercept, lo| Meaning::Labels(Link::Clipped { slope: 1.0, intercept, lo, hi: 1.0 });
    // Each with the logits that it must have, in terms of the same first node.
    let endings = [
        ("4x3", "y = Identity z", softmax, "y = Identity z"),
        ("4x3", "a = LogSoftmax z; y = Softmax a", softmax, "y = Identity z"),
        ("4x3", "e = Exp z; s = ReduceSum e #1; y = Div e s", softmax, "y = Identity z"),
        ("4x3", "p = Softmax z; y = Gather p #2,0,1 axis=1", softmax, "y = Gather z #2,0,1 axis=1"),
        ("4x3", "y = Sigmoid z", logit, "y = Identity z"),
        ("4x3", "s = Sigmoid z; y = Normalizer s norm=L1", Meaning::Classes(Weight::Sigmoid), "y = Identity z"),
        ("4x3", "y = Sigmoid z; y_label = ArgMax y axis=1", Meaning::Classes(Weight::Sigmoid), "y = Identity z"),
        ("4x2", "p = Softmax z; y = Gather p #1 axis=1", logit, "a,b = Split z axis=1; y = Sub b a"),
        ("4x1", "y = Identity z", logit, "y = Identity z"),
        ("4x1", "e = Exp z; a = Add e #1; y = Reciprocal a", logit, "y = Neg z"),
        ("4x1", "p = Sigmoid z; q = Sub #1 p; y = Concat q p axis=1", logit, "y = Identity z"),
        ("4x1", "n = Neg z; c = Concat n z axis=1; y = Softmax c", logit, "y = Mul z #2"),
        ("4x1", "y = Tanh z", Meaning::Labels(Link::Tanh), "y = Identity z"),
        ("4x1", "y = HardSigmoid z alpha=0.25", hard(0.5, 0.0), "y = Div z #4"),
        ("4x1", "a = Min z #1; y = Max a #-1", hard(0.0, -1.0), "y = Identity z"),
        ("4x1", "y = Abs z", Meaning::Score(Link::Identity), "y = Abs z"),
    ];
    let events = random_values(0, 800);
    for (weights, ending, expected, logits) in endings {
        let [imported, plain] = [ending, logits].map(|end| read(4, &format!("z = MatMul x {weights}; {end}")).unwrap());
        let model = automatic(&imported, &events).unwrap().model;
        assert_eq!(model.meaning, expected, "{ending}");
        assert!(Chain::of(&model.graph).is_ok(), "{ending}");
        assert!(
            imported.evaluate(&events).iter().zip_eq(plain.evaluate(&events)).all(|(a, b)| (a - b).abs() < 1e-9),
            "{ending}"
        );
    }
}

#[test]
fn outputs_that_add_up_to_one_are_probabilities() {
    let body = "a = MatMul x 4x6; b,c = Split a axis=1; d = Softmax b; e = Softmax c; y = Mean d e";
    assert_eq!(meaning(body, None).unwrap(), Meaning::Classes(Weight::Linear));
}

#[test]
fn a_model_s_own_cut_is_a_label() {
    let found = meaning("z = MatMul x 4x1; c = Greater z #0.2; y = Cast c to=1", None).unwrap();
    assert!(matches!(found, Meaning::Labels(Link::Clipped { .. })), "{found:?}");
}

#[test]
fn the_setting_overrides_what_is_shown() {
    assert_eq!(meaning("y = MatMul x 4x1", Some(Outputs::Score)).unwrap(), Meaning::Score(Link::Identity));
    assert_eq!(
        meaning("z = MatMul x 4x1; y = Sigmoid z", Some(Outputs::Score)).unwrap(),
        Meaning::Score(Link::Sigmoid)
    );
    assert_eq!(meaning("z = MatMul x 4x1; y = Abs z", Some(Outputs::Labels)).unwrap(), Meaning::Labels(Link::Sigmoid));
    assert_eq!(meaning("y = MatMul x 4x3", Some(Outputs::Labels)).unwrap(), Meaning::Labels(Link::Sigmoid));
    assert_eq!(meaning("y = Sigmoid x", Some(Outputs::Classes)).unwrap(), Meaning::Classes(Weight::Sigmoid));
    assert_refused(meaning("y = MatMul x 4x3", Some(Outputs::Score)), &["`outputs`", "3 outputs"]);
    assert_refused(meaning("y = Softmax x", Some(Outputs::Labels)), &["`outputs`", "add up to one"]);
}

#[test]
fn one_of_several_heads_is_chosen_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a:b.onnx");
    std::fs::write(&path, model(4, "z = MatMul x 4x4; y:0,y:1 = Split z #3,1 axis=1; y_odd = TopK z")).unwrap();
    let head = |name: &str| path.with_extension(format!("onnx:{name}"));
    assert_eq!(split_output(&head("y:1")), (&*path, Some("y:1")));
    assert_eq!(["y:0", "y:1"].map(|name| import(head(name)).unwrap().widths()), [[4, 3], [4, 1]]);
    assert_refused(import(head("mass")), &["no output \"mass\"", "y_odd"]);
    assert_refused(
        read(4, "z = MatMul x 4x4; ya,yb = Split z axis=1"),
        &["several heads", "\"ya\", \"yb\"", "MODEL:OUTPUT"],
    );
    assert_refused(read(4, "a = MatMul x 4x3; ya = ArgMax a axis=1; yb = MatMul x 4x2"), &["several heads"]);
    assert_eq!(read(4, "ya = MatMul x 4x3; yb = Softmax ya; yc = ArgMax yb axis=1").unwrap().widths(), [4, 3]);
}
