//! A user's quantised student becomes integers exactly, or is refused.

use std::io::Write;

use itertools::{Itertools, izip};
use phaze_net::{Feature, Format, Range};
use phaze_onnx::Student;
use tempfile::NamedTempFile;

use crate::{decision, exact_outputs, files, peers::Case, random_values, text};

const WIDTH: usize = 4;
/// A layer from `x` to `h`, whose weights `w` have a power of two for their scale.
const LAYER: &str = "w = Quant 4x4 #0.125 #0 #4; p = MatMul x w; h = Add p #0.25,-0.5,0.125,0";
/// Quantisers of four bits, as Keras exports them.
const WRAPPING: &str =
    "f = Floor h; a = Add f #8; d = Div a #16; q = Floor d; m = Mul q #16; r = Sub a m; y = Sub r #8";
const SATURATING: &str = "f = Floor h; g = Greater f #7; l = Less f #-8; a = Where l #-8 f; y = Where g #7 a";

fn port() -> Format {
    Format::fixed(12, 6, true).unwrap()
}

fn file(body: &str) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(&text::model(WIDTH as i64, body)).unwrap();
    file
}

#[test]
fn students_with_binary_scales_give_their_frameworks_outputs_bit_for_bit() {
    let cases = Case::all(&files().join("students"), 4);
    for case in cases.iter().filter(|case| !case.name.starts_with("runtime")) {
        assert!(exact_outputs(&case.path, port(), &case.events).0 == case.expected(), "{}", case.name);
    }
}

#[test]
fn students_with_other_scales_differ_only_by_the_rounding_of_float32() {
    let cases = ["", "architectures", "students"].into_iter().flat_map(|folder| Case::all(&files().join(folder), 1));
    let is_scaled = |case: &Case| ["brevitas", "runtime"].iter().any(|maker| case.name.starts_with(maker));
    let cases = cases.filter(is_scaled).collect_vec();
    assert_eq!(cases.len(), 7);
    for case in cases {
        let (outputs, step) = exact_outputs(&case.path, port(), &case.events);
        for (ours, theirs) in izip!(outputs, case.expected()) {
            // A bias that is not quantised is rounded down to the step.
            let slack = if case.name.starts_with("brevitas") { step } else { 0.0 };
            let is_close = |(ours, theirs): (&f64, &f64)| (-1e-5..slack + 1e-5).contains(&(theirs - ours));
            assert!(izip!(&ours, &theirs).all(is_close), "{}: {ours:?} is not {theirs:?}", case.name);
            assert_eq!(decision(&ours), decision(&theirs), "{}", case.name);
        }
    }
}

#[test]
fn every_exact_operator_follows_the_float_graph_even_at_the_ports_limits() {
    let endings = [
        "y = Relu h",
        "y = LeakyRelu h alpha=0.25",
        "r = Relu h; n = Mul r #-2,0.5,4,-0.25; c = Add n #1; y = MatMul c w",
        "r = Relu h; s = Mul r #0.3; q = Quant s #0.7 #0 #5 signed=0; y = Add q #0",
        "c = Clip h #-1 #2.5; y = Add c x",
        "y = Mul h x",
        "d = Sub h x; s = Mul d d; y = ReduceSum s #1",
        "r = Relu h; y = ReduceMax r #1",
        "s = Sign h; y = Mul s #3",
        "g = Greater h x; y = Where g h x",
        "f = Floor h; r = Round h; c = Ceil h; y = Sum f r c",
        "y = Mod h #2 fmod=1",
        WRAPPING,
        SATURATING,
        "r = Round h; e = Sub r h; y = Add h e",
        "q = Quant h #0.5 #0 #4 rounding_mode=HALF_UP; y = Add q h",
        "s = Mul x #4096,0.000244140625,1,64; y = MatMul s w",
    ];
    let grid = |value: f32| port().value(port().quantise(value).raw) as f32;
    let events = izip!(random_values(1, 4000), [0.25, 2.0, 40.0].into_iter().cycle()).map(|(x, by)| grid(x * by));
    let events = events.collect_vec();
    for ending in endings {
        let body = format!("{LAYER}; {ending}");
        let (ours, step) = exact_outputs(file(&body).path(), port(), &events);
        let theirs = text::read(WIDTH as i64, &body).unwrap().evaluate(&events);
        assert!(izip!(ours.concat(), theirs).all(|(ours, theirs)| (ours - theirs).abs() < 1e-6 * step), "{ending}");
    }
}

#[test]
fn a_quantiser_that_is_spelled_out_gives_narrow_values() {
    for ending in [WRAPPING, SATURATING] {
        let student = Student::read(file(&format!("{LAYER}; {ending}"))).unwrap();
        let graph = student.compile(&vec![Feature { name: None, format: port() }; WIDTH]).unwrap().graph;
        assert_eq!(graph.outputs(), [Range::of_bits(4, true); WIDTH], "{ending}");
    }
}

#[test]
fn what_integers_cannot_follow_is_refused_by_its_node() {
    let features = vec![Feature { name: None, format: port() }; WIDTH];
    let faults = [
        ("m = MatMul x 4x9; n = MatMul m 9x4; a = Relu n; y = MatMul a w", ["\"y\"", "share no step"]),
        ("a = Add h #0.1234567; r = Relu a; y = MatMul r w", ["\"y\"", "share no step"]),
        ("t = Tanh h; y = MatMul t w", ["Tanh node \"t\"", "cannot follow"]),
        ("q = Div h x; y = MatMul q w", ["Div node \"q\"", "cannot follow"]),
        ("a = Mul h h; b = Mul a a; y = Mul b b", ["Mul node \"b\"", "2^53"]),
        ("i = Div h #0; y = Floor i", ["Floor node", "not finite"]),
        ("v = Quant 4x40 #0.125 #0 #4; y = MatMul h v", ["40 outputs", "at most 32"]),
    ];
    for (ending, words) in faults {
        let student = Student::read(file(&format!("{LAYER}; {ending}"))).unwrap();
        let error = student.compile(&features).expect_err(ending).to_string();
        assert!(words.iter().all(|word| error.contains(word)), "{ending}: {error}");
    }
}
