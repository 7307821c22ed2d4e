//! `build --early-exit`: the user's own network in place of a trained one.

use phaze_net::{Range, Rounding};
use phaze_onnx::{Activation, Quantiser};

use crate::{Desk, number};

const BUILD: &str = "build --events build.csv --labels class --config own.toml --early-exit student.onnx";
const SETTINGS: &str = "classes = ['qcd', 'w', 'top']\nmiss_rate = 0.002\n[early_exit]\nsteps = 3000\n";

/// The toy, with its full model rounded to 6-bit weights and activations as a student. Its logits have some 16 bits.
fn with_student() -> Desk {
    let desk = Desk::new();
    let mut network = phaze_onnx::import(desk.path("model.onnx")).unwrap().network().unwrap().clone();
    let mut input_unit = 1.0;
    for layer in &mut network.layers {
        let unit = if layer.activation == Activation::None { 1.0 } else { 0.125 };
        for mut weights in layer.weights.columns_mut() {
            let step = (weights.fold(1e-3, |peak: f64, weight| peak.max(weight.abs())) / 32.0).log2().ceil().exp2();
            weights.mapv_inplace(|weight| (weight / step).round() * step * input_unit / unit);
        }
        layer.bias /= unit;
        if layer.activation == Activation::Relu {
            let ranges = vec![Range::of_bits(6, false); layer.bias.len()];
            layer.activation = Activation::Quantised(Quantiser { ranges, rounding: Rounding::HalfEven });
        }
        input_unit = unit;
    }
    desk.write("student.onnx", network.to_onnx());
    desk.write("own.toml", SETTINGS);
    desk
}

#[test]
fn a_student_with_wide_logits_hits_follows_the_teacher_and_is_guarded_simulated_and_retuned() {
    let desk = with_student();
    desk.json(&format!("{BUILD} --model model.onnx --out own"));
    let ran = desk.json("run own --events test.csv --full --out run.csv");
    assert!(number(&ran["agreement"]) > 0.96 && number(&ran["miss_rate"]) < 0.002, "{ran}");
    assert_eq!(desk.json("sim own")["mismatches"], 0);

    let broken =
        |line: &str| format!("{},900,{}\n", line.split_once(',').unwrap().0, line.splitn(3, ',').last().unwrap());
    let (header, events) = desk.read("test.csv").split_once('\n').map(|(a, b)| (a.to_owned(), b.to_owned())).unwrap();
    desk.write("broken.csv", format!("{header}\n{}", events.lines().map(broken).collect::<String>()));
    assert!(number(&desk.json("run own --events broken.csv --out run.csv")["miss_rate"]) > 0.9);

    // The file of the build serves, though a flag named the student.
    desk.write("own.toml", format!("{SETTINGS}[[bit]]\nname = 'top'\nsignal = ['top']\npass_fraction = 0.05"));
    let tuned = desk.json("retune own --config own.toml --events build.csv --out tuned");
    assert!(number(&tuned["bits"][0]["overlap"]) > 0.75, "{}", tuned["bits"][0]["overlap"]);
}

#[test]
fn a_student_that_is_its_own_teacher_decides_every_event_as_it_would_alone() {
    let desk = with_student();
    desk.write("own.toml", format!("{SETTINGS}guard = []\ncode_bits = 2"));
    let built = desk.json(&format!("{BUILD} --model student.onnx --out own"));
    assert_eq!((number(&built["code_bits"]), number(&built["entries"])), (2.0, 3.0));
    assert_eq!(desk.json("run own --events test.csv --full --out run.csv")["agreement"], 1.0);
}

#[test]
fn a_bit_of_several_classes_gets_a_level_of_its_own() {
    let desk = with_student();
    let bit = "[[bit]]\nname = 'heavy'\nsignal = ['w', 'top']\nbackground = ['qcd']\npass_fraction = 0.02";
    desk.write("own.toml", format!("{SETTINGS}file = 'student.onnx'\nguard = []\n{bit}"));
    let built = desk.json("build --model model.onnx --events build.csv --labels class --config own.toml --out own");
    assert!(number(&built["bits"][0]["overlap"]) > 0.93, "{}", built["bits"][0]["overlap"]);
    assert!(desk.read("own/early_exit.json").contains("heavy_lead"));
}

#[test]
fn a_student_that_cannot_run_as_it_is_is_refused() {
    let desk = with_student();
    let build = format!("{BUILD} --model model.onnx --out own");
    desk.refuses(&build.replace("student.onnx", "model.onnx"), &["the student model.onnx", "quantise every weight"]);
    desk.refuses(&build.replace("student.onnx", "none.onnx"), &["none.onnx"]);
    desk.refuses(&format!("{BUILD} --scores build.csv --columns 0-6 --out own"), &["takes 8 features"]);
    desk.write("own.toml", format!("{SETTINGS}hidden = [8]"));
    desk.refuses(&build, &["its own shape"]);
    desk.write("own.toml", "mode = 'prefix'");
    desk.refuses(&build, &["leave out `mode`"]);
}
