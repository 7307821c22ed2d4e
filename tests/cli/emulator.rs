//! The C++ emulator against the golden model.

use std::{collections::HashSet, fmt::Write as _, fs, process::Command};

use phaze_flow::{Source, Trigger};
use phaze_map::{Answer, Decision, Fingerprinter, Golden, Layout, Rule, Table};
use phaze_net::{Chain, EarlyExit, Events, Feature, Format, Layer, Neuron, Range, Rounding, random};

use crate::{Desk, Outcome, finish};

const STRICT: &str = "g++ -std=c++17 -O1 -Wall -Wextra -Wpedantic -Werror -fsanitize=undefined,float-cast-overflow \
                      -fno-sanitize-recover=all";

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

fn hits_and_decisions(answers: &[Answer]) -> String {
    let decisions = answers.iter().map(|answer| answer.lookup.decision);
    decisions.map(|decision| format!("{} {}\n", u8::from(decision.is_some()), decision.unwrap_or_default().0)).collect()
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
    fn new(features: Vec<Feature>, network: Chain, decision_bits: u32) -> Self {
        let raw = random::events(&mut random::seeded(3), network.graph().inputs(), 300);
        let value = |(index, (&raw, feature)): (usize, (&i32, &Feature))| {
            let (on, step) = (feature.format.value(raw) as f32, feature.format.step as f32);
            [on, on.next_up(), on.next_down(), on + step / 2.0, on - step / 2.0, on + 0.3 * step, on * 3.0, 3e38, -3e38]
                [(index * index / 7 + index / 3) % 9]
        };
        let values: Vec<f32> = raw.values().iter().zip(features.iter().cycle()).enumerate().map(value).collect();
        let converted = values.iter().zip(features.iter().cycle()).map(|(&value, f)| f.format.quantise(value).raw);
        let (events, early_exit) = (Events::new(features.len(), converted.collect()), EarlyExit::exact(network, 0));
        let fingerprinter = Fingerprinter::new(&early_exit, phaze_map::Scheme::Goldilocks);
        let keys = events.rows().take(150).map(|event| fingerprinter.fingerprint(&early_exit.graph.evaluate(event)));
        let entries = keys
            .filter(|key| key.0 % 3 != 0)
            .map(|key| (key, Decision((key.0 >> (64 - decision_bits)) as u32)))
            .collect();
        let table = Table::build(Layout::new(decision_bits, 256, 1).unwrap(), &entries, None).unwrap();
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
        Self::new(features, network, [5, 1, 8, 32][seed % 4])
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
        Self::new(features.into(), network, 32)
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
fn random_networks_in_one_program_each_equal_the_golden_model() {
    let mut cases: Vec<Case> = (0..8).map(|seed| Case::random(seed, 1 + seed, &[6, 5, 4][seed % 3..])).collect();
    cases.extend([Case::widest(), Case::random(9, 784, &[18, 6])]);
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
            write!(expected, "{} {} {}", answer.fingerprint, u8::from(saturated), hits_and_decisions(&[answer]))
                .unwrap();
        }
    }
    let show = "#include <fstream>\n#include <iostream>\n\
        template <class Emulator> void show(const Emulator &emulator, std::size_t width, const char *path) {\n\
          std::ifstream file(path); std::vector<double> values;\n\
          for (double value; file >> value;) values.push_back(value);\n\
          for (std::size_t at = 0; at < values.size(); at += width) {\n\
            const auto r = emulator.run(&values[at]);\n\
            std::cout << r.fingerprint << ' ' << r.saturated << ' ' << r.hit << ' ' << r.decision << '\\n';\n}}\n";
    desk.write("all.cpp", format!("{includes}{show}int main() {{\n{calls}}}\n"));
    let seen = shell(&desk, &format!("{STRICT} all.cpp -o all && ./all"));
    let first_difference =
        seen.lines().zip(expected.lines()).enumerate().find(|(_, (seen, expected))| seen != expected);
    assert_eq!((first_difference, seen.len()), (None, expected.len()));
    let distinct: HashSet<&str> = expected.lines().collect();
    let misses = distinct.iter().filter(|line| line.ends_with(" 0 0")).count();
    assert!(misses > 50 && distinct.len() > misses + 50, "{misses} of {} different answers miss", distinct.len());
}

#[test]
fn two_cmssw_models_of_the_same_name_keep_their_answers_in_either_order() {
    let (desk, cases) = (Desk::empty(), [Case::random(2, 5, &[6, 4]), Case::random(6, 5, &[6, 4])]);
    // The part of hls4mlEmulatorExtras that a model depends on.
    desk.write(
        "emulator.h",
        "#include <any>\nnamespace hls4mlEmulator { struct Model { virtual void prepare_input(std::any) = 0;\n\
         virtual void predict() = 0; virtual void read_result(std::any) = 0; virtual ~Model() = default; }; }\n",
    );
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
               std::uint32_t result[2];\n\
               model->prepare_input(v); model->predict(); model->read_result(result);\n\
               std::cout << result[0] << ' ' << result[1] << '\\n';\n}\n\
             reinterpret_cast<void (*)(Model *)>(dlsym(libraries[i], \"destroy_model\"))(model);\n}}\n",
    );
    for (case, folder) in cases.iter().zip(["a", "b"]) {
        case.write(&desk, folder, "trigger");
        // Without optimisation nothing is inlined, so every symbol could clash.
        shell(&desk, &format!("{STRICT} -O0 -shared -fPIC -I . {folder}/cmssw.cpp -o {folder}/model.so"));
    }
    let [a, b] = cases.map(|case| hits_and_decisions(&case.answers()));
    shell(&desk, "g++ -std=c++17 host.cpp -o host -ldl");
    assert!(a != b && shell(&desk, "./host a b") == a.clone() + &b && shell(&desk, "./host b a") == b + &a);
}

/// Writes the events of `file` as `events.txt`, and returns what the trigger in `folder` answers.
fn golden_lines(desk: &Desk, folder: &str, file: &str) -> String {
    let survey = Source::new([desk.path(file)]).scan(0).unwrap();
    desk.write("events.txt", lines(&survey.sample, survey.width));
    let trigger = Trigger::open(&desk.path(folder)).unwrap();
    let events = Source::new([desk.path("events.txt")]).read(&trigger.manifest.features).unwrap().events;
    hits_and_decisions(&trigger.golden().run(events.values()))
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
