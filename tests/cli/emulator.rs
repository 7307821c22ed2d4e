//! The C++ emulator against the golden model.

use std::{collections::HashSet, fmt::Write as _, fs, path::Path, process::Command};

use phaze_flow::{Source, Trigger};
use phaze_map::{Answer, Filling, Fingerprinter, Golden, Layout, Rule, Scheme, Table};
use phaze_net::{
    Chain, EarlyExit, Events, Feature, Format, Graph, Layer, Neuron, Range, Rounding, packing,
    random::{self, Kind},
};

use crate::{Desk, Outcome, copy, finish};

const STRICT: &str = "g++ -std=c++17 -O1 -Wall -Wextra -Wpedantic -Werror -fsanitize=undefined,float-cast-overflow \
                      -fno-sanitize-recover=all";

/// The part of hls4mlEmulatorExtras that a model depends on.
const MODEL: &str = "#include <any>\nnamespace hls4mlEmulator { struct Model { virtual void prepare_input(std::any) = 0;\n\
                     virtual void predict() = 0; virtual void read_result(std::any) = 0; virtual ~Model() = default; }; }\n";

fn attempt(desk: &Desk, script: &str) -> Outcome {
    finish(Command::new("bash").args(["-ec", script]).current_dir(desk.path("")))
}

/// The output of a script that must succeed.
pub fn shell(desk: &Desk, script: &str) -> String {
    let outcome = attempt(desk, script);
    assert_eq!(outcome.status, 0, "{script}\n{}{}", outcome.stdout, outcome.stderr);
    outcome.stdout
}

fn lines(values: &[f32], width: usize) -> String {
    values.chunks(width).map(|event| event.iter().map(f32::to_string).collect::<Vec<_>>().join(" ") + "\n").collect()
}

fn hits_and_decisions(layout: Layout, answers: &[Answer]) -> String {
    let line = |Answer { lookup, .. }: &Answer| {
        let scores: String = layout.split(lookup.scores).map(|score| format!(" {score}")).collect();
        format!("{} {}{scores}\n", u8::from(lookup.decision.is_some()), lookup.given().0)
    };
    answers.iter().map(line).collect()
}

/// A trigger with no full model, and values on, beside, between and beyond its formats' steps.
struct Case {
    features: Vec<Feature>,
    early_exit: EarlyExit,
    table: Table,
    values: Vec<f32>,
    events: Events,
}

impl Case {
    fn new(features: Vec<Feature>, graph: Graph, decision_bits: u32, scheme: Scheme) -> Self {
        let raw = random::events(&mut random::seeded(3), graph.inputs(), 300);
        let value = |(index, (&raw, feature)): (usize, (&i32, &Feature))| {
            let (on, step) = (feature.format.value(raw) as f32, feature.format.step as f32);
            [on, on.next_up(), on.next_down(), on + step / 2.0, on - step / 2.0, on + 0.3 * step, on * 3.0, 3e38, -3e38]
                [(index * index / 7 + index / 3) % 9]
        };
        let values: Vec<f32> = raw.values().iter().zip(features.iter().cycle()).enumerate().map(value).collect();
        let converted = values.iter().zip(features.iter().cycle()).map(|(&value, f)| f.format.quantise(value).raw);
        let (events, early_exit) = (Events::new(features.len(), converted.collect()), EarlyExit::exact(graph, 0));
        let fingerprinter = Fingerprinter::new(&early_exit, scheme);
        let keys = events.rows().take(150).map(|event| fingerprinter.fingerprint(&early_exit.graph.evaluate(event)));
        let slots = if scheme == Scheme::Direct { 1 << packing::width(early_exit.graph.outputs()) } else { 256 };
        let layout = Layout::new(decision_bits, slots, 1).unwrap().with(scheme);
        // Only those with five decision bits have scores and a fallback.
        let [scores, fallback_bits] = if decision_bits == 5 { [features.len() as u32, 9] } else { [0, 0] };
        let layout = layout.with_scores(scores.min(5), 10).unwrap().with_fallback(fallback_bits).unwrap();
        let entry = |seed: u64| {
            let bits = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - layout.entry_bits());
            layout.entry(u128::from(bits) << (layout.tag_bits() + 1))
        };
        let entries = keys.filter(|key| key.0 % 3 != 0).map(|key| (key, entry(key.0))).collect();
        let filling = Filling { entries, fallback: (0..1 << fallback_bits).map(entry).collect() };
        let table = Table::holding(layout, &filling, (scheme == Scheme::Direct).then_some(&fingerprinter)).unwrap();
        Self { features, early_exit, table, values, events }
    }

    fn random(seed: usize, inputs: usize, widths: &[usize]) -> Self {
        let rng = &mut random::seeded(seed as u64);
        let mut features = random::features(rng, inputs);
        for Feature { format, .. } in features.iter_mut().step_by(2) {
            *format = Format { rounding: Rounding::HalfEven, ..*format };
        }
        features[0].format.step *= 0.3;
        features[0].format.offset = -1.7;
        let network = random::chain(rng, &features, widths, [3, 5, 8, 16][seed % 4], false);
        Self::new(features, network.into(), [5, 1, 8, 32][seed % 4], [Scheme::Goldilocks, Scheme::Rabin][seed / 4 % 2])
    }

    /// A graph of every operator that an early exit can have, or of one of them with a direct map.
    fn of_operators(seed: usize, scheme: Scheme) -> Self {
        let rng = &mut random::seeded(seed as u64);
        let features = random::features(rng, 5);
        let ranges: Vec<Range> = features.iter().map(|feature| feature.format.range).collect();
        let mut kinds = Kind::ALL.to_vec();
        kinds.retain(|&kind| phaze_codegen::check(&random::graph(rng, &ranges, &[kind], 2)).is_ok());
        kinds.rotate_left(seed);
        let kinds = if scheme == Scheme::Direct { &kinds[..1] } else { &kinds };
        Self::new(features, random::graph(rng, &ranges, kinds, 6), 5, scheme)
    }

    fn widest() -> Self {
        let formats = [(1, 0, true), (31, -40, false), (32, 90, true)];
        let feature = |(bits, whole, signed)| Feature {
            name: Some("*/ @MAP@\n#error \\".into()),
            format: Format::fixed(bits, whole, signed).unwrap(),
        };
        let (features, wide) = (formats.map(feature), Neuron { clamp: Range::of_bits(32, true), ..Neuron::IDENTITY });
        let neurons =
            vec![wide, Neuron { shift: 30, multiplier: -1023, ..wide }, Neuron { bias: 3, ..Neuron::IDENTITY }];
        let weights = vec![1, 1, 1, -5, i16::MAX, i16::MIN, 0, 0, 0];
        let layers = vec![Layer { weights, neurons, rounding: Rounding::HalfEven }];
        let network = Chain::new(features.iter().map(|feature| feature.format.range).collect(), layers).unwrap();
        Self::new(features.into(), network.into(), 32, Scheme::Goldilocks)
    }

    fn write(&self, desk: &Desk, folder: &str, name: &str) {
        fs::create_dir(desk.path(folder)).unwrap();
        let digest = self.table.digest(&Rule::highest_logit(1));
        for (file, text) in
            phaze_codegen::emulator(name, &self.features, &self.early_exit, &self.table, digest).unwrap()
        {
            desk.write(&format!("{folder}/{file}"), text);
        }
        desk.write(&format!("{folder}/events.txt"), lines(&self.values, self.features.len()));
    }

    fn answers(&self) -> Vec<Answer> {
        Golden::new(&self.early_exit, &self.table).run(self.events.values())
    }
}

#[test]
fn random_graphs_in_one_program_each_equal_the_golden_model() {
    let mut cases: Vec<Case> = (0..8).map(|seed| Case::random(seed, 1 + seed, &[6, 5, 4][seed % 3..])).collect();
    cases.extend([Case::widest(), Case::random(9, 784, &[18, 6]), Case::random(14, 2, &[400, 3])]);
    cases.extend((0..9).map(|seed| Case::of_operators(seed, [Scheme::Rabin, Scheme::Direct, Scheme::Rabin][seed % 3])));
    let (desk, mut includes, mut calls, mut expected) = (Desk::empty(), String::new(), String::new(), String::new());
    for (index, case) in cases.iter().enumerate() {
        let name = format!("case{index}");
        case.write(&desk, &name, &name);
        includes += &format!("#include \"{name}/{name}.hpp\"\n");
        calls += &format!("show(phaze_{name}::Emulator(), phaze_{name}::feature_count, \"{name}/events.txt\");\n");
        for (event, answer) in case.events.rows().zip(case.answers()) {
            let ranges = event.iter().zip(case.early_exit.graph.inputs());
            let saturated =
                ranges.flat_map(|(&value, range)| range.limits().map(move |at| at == i64::from(value))).any(|at| at);
            write!(
                expected,
                "{} {} {}",
                answer.fingerprint,
                u8::from(saturated),
                hits_and_decisions(case.table.layout(), &[answer])
            )
            .unwrap();
        }
    }
    let show = "#include <fstream>\n#include <iostream>\n\
        template <class Emulator> void show(const Emulator &emulator, std::size_t width, const char *path) {\n\
          std::ifstream file(path); std::vector<double> values;\n\
          for (double value; file >> value;) values.push_back(value);\n\
          for (std::size_t at = 0; at < values.size(); at += width) {\n\
            const auto r = emulator.run(&values[at]);\n\
            std::cout << r.fingerprint << ' ' << r.saturated << ' ' << r.hit << ' ' << r.decision;\n\
            for (const auto score : r.scores) std::cout << ' ' << score;\n\
            std::cout << '\\n';\n}}\n";
    desk.write("all.cpp", format!("{includes}{show}int main() {{\n{calls}}}\n"));
    let seen = shell(&desk, &format!("{STRICT} all.cpp -o all && ./all"));
    let first_difference =
        seen.lines().zip(expected.lines()).enumerate().find(|(_, (seen, expected))| seen != expected);
    assert_eq!((first_difference, seen.len()), (None, expected.len()));
    let distinct: HashSet<&str> = expected.lines().collect();
    let misses = distinct.iter().filter(|line| line.split(' ').nth(2) == Some("0")).count();
    assert!(misses > 50 && distinct.len() > misses + 50, "{misses} of {} different answers miss", distinct.len());
}

#[test]
fn two_cmssw_models_of_the_same_name_keep_their_answers_in_either_order() {
    let (desk, cases) = (Desk::empty(), [Case::random(0, 5, &[6, 4]), Case::random(4, 5, &[6, 4])]);
    desk.write("emulator.h", MODEL);
    desk.write(
        "host.cpp",
        "#include <dlfcn.h>\n#include <cstdint>\n#include <fstream>\n#include <iostream>\n#include \"emulator.h\"\n\
         using hls4mlEmulator::Model;\n\
         int main(int, char **argv) {\n\
           void *libraries[2];\n\
           for (int i : {0, 1}) libraries[i] = dlopen((argv[1 + i] + std::string(\"/model.so\")).c_str(), RTLD_LAZY | RTLD_GLOBAL);\n\
           for (int i : {0, 1}) {\n\
             Model *model = reinterpret_cast<Model *(*)()>(dlsym(libraries[i], \"create_model\"))();\n\
             std::ifstream file(argv[1 + i] + std::string(\"/events.txt\"));\n\
             for (double v[5]; file >> v[0] >> v[1] >> v[2] >> v[3] >> v[4];) {\n\
               std::uint32_t result[7];\n\
               model->prepare_input(v); model->predict(); model->read_result(result);\n\
               for (int word = 0; word < 7; ++word) std::cout << result[word] << (word < 6 ? ' ' : '\\n');\n}\n\
             reinterpret_cast<void (*)(Model *)>(dlsym(libraries[i], \"destroy_model\"))(model);\n}}\n",
    );
    for (case, folder) in cases.iter().zip(["a", "b"]) {
        case.write(&desk, folder, "trigger");
        // Without optimisation nothing is inlined, so every symbol could clash.
        shell(&desk, &format!("{STRICT} -O0 -shared -fPIC -I . {folder}/cmssw.cpp -o {folder}/model.so"));
    }
    let [a, b] = cases.map(|case| hits_and_decisions(case.table.layout(), &case.answers()));
    shell(&desk, "g++ -std=c++17 host.cpp -o host -ldl");
    assert!(a != b && shell(&desk, "./host a b") == a.clone() + &b && shell(&desk, "./host b a") == b + &a);
}

#[test]
fn the_cmssw_model_takes_the_fixed_point_types_that_its_callers_pass() {
    let features = vec![Feature { name: None, format: Format::fixed(7, 5, false).unwrap() }; 2];
    let chain = random::chain(&mut random::seeded(2), &features, &[4], 5, false);
    let mut case = Case::new(features, chain.into(), 8, Scheme::Rabin);
    // Whole numbers, which each of the types holds.
    case.events = Events::new(2, (0..32 * 32).flat_map(|event| [event / 32 * 4, event % 32 * 4]).collect());
    let (desk, expected) = (Desk::empty(), hits_and_decisions(case.table.layout(), &case.answers()));
    case.write(&desk, "model", "trigger");
    desk.write("emulator.h", MODEL);
    // Stand-ins for AMD's types, with the parameters and the conversion that those have.
    let stand_in = |name: &str, parameters: &str| {
        format!(
            "template <{parameters}> struct {name} {{ double value; operator double() const {{ return value; }} }};\n"
        )
    };
    let fixed = ["ap_fixed", "ap_ufixed"].map(|name| stand_in(name, "int, int, int = 0, int = 0"));
    desk.write("ap_fixed.h", fixed.concat());
    desk.write("ap_int.h", stand_in("ap_uint", "int"));
    desk.write(
        "host.cpp",
        "#include <iostream>\n#include \"model/cmssw.cpp\"\n\
         template <class Value> void show() {\n\
           Adapter model;\n\
           for (int event = 0; event < 32 * 32; ++event) {\n\
             Value values[2] = {{double(event / 32)}, {double(event % 32)}};\n\
             std::uint32_t result[2];\n\
             model.prepare_input(values); model.predict(); model.read_result(result);\n\
             std::cout << result[0] << ' ' << result[1] << '\\n';\n}}\n\
         int main() {\n\
           show<ap_fixed<18, 13>>(); show<ap_ufixed<10, 10>>(); show<ap_uint<10>>(); show<ap_ufixed<7, 5>>();\n\
           show<ap_fixed<20, 9, 1>>();\n\
           try { show<ap_fixed<20, 9>>(); } catch (const std::invalid_argument &error) { std::cout << error.what(); }\n}\n",
    );
    let seen =
        shell(&desk, &format!("{STRICT} -O0 -I . '-DPHAZE_INPUT_TYPE=ap_fixed<20,9,1>' host.cpp -o host && ./host"));
    assert!(seen.strip_prefix(&expected.repeat(5)).is_some_and(|refusal| refusal.contains("-DPHAZE_INPUT_TYPE")));
    assert!(expected.lines().collect::<HashSet<_>>().len() > 5);
}

/// Writes the events of `file` as `events.txt`, and returns what the trigger in `folder` answers.
fn golden_lines(desk: &Desk, folder: &str, file: &str) -> String {
    let survey = Source::new([desk.path(file)]).scan(0).unwrap();
    desk.write("events.txt", lines(&survey.sample, survey.width));
    let trigger = Trigger::open(&desk.path(folder)).unwrap();
    let events = Source::new([desk.path("events.txt")]).read(&trigger.manifest.features).unwrap().events;
    hits_and_decisions(trigger.manifest.layout, &trigger.golden().run(events.values()))
}

/// Compiles the example of the trigger in `folder`, and compares it with the golden model on `file`.
pub fn assert_example_agrees(desk: &Desk, folder: &str, file: &str) {
    let expected = golden_lines(desk, folder, file);
    assert!(
        shell(desk, &format!("{STRICT} {folder}/emulator/example.cpp -o example && ./example < events.txt"))
            == expected
    );
}

#[test]
fn the_example_follows_the_trigger_takes_an_updated_map_and_refuses_bad_input() {
    let desk = Desk::new();
    assert_example_agrees(&desk, "trigger", "test.csv");
    desk.json("update trigger --events test.csv --out new");
    let updated = golden_lines(&desk, "new", "test.csv");
    assert!(shell(&desk, "./example new/emulator/map.txt < events.txt") == updated);
    assert!(shell(&desk, "./example < events.txt") != updated);
    assert_eq!(shell(&desk, "printf '\\n+1 2e0\\t3 4 5 6 7 1e999 \\r\\n' | ./example").lines().count(), 1);

    Case::widest().write(&desk, "other", "toy");
    let refusals = [
        ("./example other/map.txt", "no map for this trigger"),
        ("./example <(head -n 20 new/emulator/map.txt)", "cut short"),
        ("./example <(sed '9s/$/1/' new/emulator/map.txt)", "damaged"),
        ("echo 1 2 3 | ./example", "line 1: it has 3 values; expected 8"),
        ("echo 1,2 | ./example", "no decimal"),
        ("echo 1 2 3 4 5 6 7 nan | ./example", "not a number"),
    ];
    for (script, words) in refusals {
        let outcome = attempt(&desk, script);
        assert!(outcome.status == 2 && outcome.stderr.contains(words), "{script}: {}", outcome.stderr);
    }
}

#[test]
fn a_released_emulator_takes_the_map_of_an_update() {
    let desk = Desk::new();
    copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/first-release"), &desk.path("stored"));
    desk.json("update stored --events test.csv --out updated");
    let expected = golden_lines(&desk, "updated", "test.csv");
    let script = "g++ -std=c++17 stored/emulator/example.cpp -o old && ./old updated/emulator/map.txt < events.txt";
    assert!(shell(&desk, script) == expected);
}
