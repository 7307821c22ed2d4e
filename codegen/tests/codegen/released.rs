//! The early exit of a released trigger, in which arg-max and OR are dense layers, against what that release made of it.

use std::{fs, path::Path};

use phaze_codegen::{Engine, Options, StageEstimate, compile};
use phaze_net::{Chain, EarlyExit, Feature};
use serde_json::{Value, from_value};

#[test]
fn it_gives_a_core_that_is_no_larger_and_no_slower() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/stored/format-1");
    let read = |name: &str| serde_json::from_slice::<Value>(&fs::read(folder.join(name)).unwrap()).unwrap();
    let [exit, trigger, report] = ["early_exit.json", "trigger.json", "report.json"].map(read);
    let early_exit = EarlyExit::exact(from_value::<Chain>(exit["network"].clone()).unwrap(), 0);
    let features: Vec<Feature> = from_value(trigger["features"].clone()).unwrap();
    let clock_mhz = report["clock_mhz"].as_f64().unwrap() * 40.079 / 40.0;
    let options = Options { engine: Engine::Barycentric, clock_mhz, ..Options::default() };
    let core = compile(&features, &early_exit, from_value(trigger["layout"].clone()).unwrap(), &options).unwrap();

    let adder_bits = |stages: &[StageEstimate]| stages.iter().map(|stage| stage.adder_bits).sum::<usize>();
    let released: Vec<StageEstimate> = from_value(report["stages"].clone()).unwrap();
    assert!(core.latency as u64 <= report["latency_cycles"].as_u64().unwrap());
    assert!(adder_bits(&core.pipeline.stages) <= adder_bits(&released));
    let map = core.sources().into_iter().filter(|(name, _)| name.contains("_map"));
    assert!(map.map(|(_, text)| text.lines().count()).sum::<usize>() < 600);
}
