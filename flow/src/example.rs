//! The built-in example: toy jets, and a classifier trained on them. Nothing in it is real data.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use phaze_codegen::Engine;
use phaze_events::Source;
use phaze_net::random;
use phaze_onnx::{Dense, FloatNetwork};
use rand::Rng;
use rand_distr::StandardNormal;

use phaze_report::Report;
use phaze_settings::Config;
use phaze_trigger::Trigger;

use crate::{
    build::build,
    config::read_config,
    output::{Folder, Kind},
    progress::Progress,
    teacher::{Onnx, Teacher},
};

const FEATURES: [&str; 8] = ["pt", "mass", "tau21", "tau32", "girth", "multiplicity", "zg", "charge_fraction"];
const CLASSES: [&str; 3] = ["qcd", "w", "top"];
const BUILD_EVENTS: usize = 20_000;
const TEST_EVENTS: usize = 5_000;
const CONFIG: &str = r#"# A small early exit, for a toy that needs no more.
name = "toy"
classes = ["qcd", "w", "top"]
miss_rate = 0.002

[early_exit]
input_bits = 6
activation_bits = 6
hidden = [10]
guard = [4]
adder_depth = [3, 4]
code_bits = 12
steps = 20000
"#;

/// One toy jet of the class `prongs - 1`. Its features are correlated as in a real detector, roughly.
fn jet(rng: &mut impl Rng, prongs: usize) -> [f32; 8] {
    let mut normal = || rng.sample::<f32, _>(StandardNormal);
    let logistic = |x: f32| 1.0 / (1.0 + (-x).exp());
    let pt = 450.0 * (0.25 * normal().abs() + 0.05 * normal()).exp();
    let radiation = normal();
    let mass = match prongs {
        1 => 0.12 * pt * (0.55 * radiation).exp(),
        _ => [80.4, 172.5][prongs - 2] * (0.08 * radiation + 0.12 * normal() - 0.03).exp(),
    };
    let tau21 = logistic([0.5, -0.8, 0.0][prongs - 1] - 0.5 * (mass / 80.0).ln() + 0.6 * normal());
    let tau32 = logistic([1.1, 0.9, 0.1][prongs - 1] + 0.2 * radiation + 0.55 * normal());
    let girth = mass / pt * (0.1 * normal()).exp();
    let multiplicity =
        ([36.0, 30.0, 46.0][prongs - 1] * (pt / 500.0).powf(0.3) * (0.2 * radiation + 0.12 * normal()).exp()).round();
    let zg = 0.1 + 0.4 * logistic([-0.8, 0.4, 0.6][prongs - 1] + normal());
    [pt, mass, tau21, tau32, girth, multiplicity, zg, logistic(0.45 + 2.5 * normal() / multiplicity.sqrt())]
}

fn jets(seed: u64, count: usize) -> (Vec<[f32; 8]>, Vec<usize>) {
    let mut rng = random::seeded(seed);
    (0..count).map(|event| (jet(&mut rng, 1 + event % 3), event % 3)).unzip()
}

fn csv((jets, labels): &(Vec<[f32; 8]>, Vec<usize>)) -> Result<Vec<u8>> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_record(FEATURES.iter().chain(&["class"]))?;
    jets.iter().zip(labels).try_for_each(|(jet, &label)| csv.serialize((jet, CLASSES[label])))?;
    Ok(csv.into_inner()?)
}

/// The example's files: `model.onnx`, `build.csv`, `test.csv` and `phaze.toml`.
pub struct Example {
    folder: PathBuf,
}

impl Example {
    /// Generates the toy sample, trains its full model, and writes both to `out`. Files there that
    /// were changed are never replaced.
    pub fn write(out: &Path, progress: &dyn Progress) -> Result<Self> {
        let mut folder = Folder::new(out, Kind::Example)?;
        for (name, content) in Self::files(progress)? {
            let changed = phaze_files::read(&out.join(name), u64::MAX).is_ok_and(|found| found != content);
            ensure!(!changed, "{} was changed; choose another folder", out.join(name).display());
            folder.add(name, content);
        }
        folder.commit().map(|()| Self { folder: out.into() })
    }

    /// The same in the user's cache folder, whatever was there.
    pub fn in_cache(progress: &dyn Progress) -> Result<Self> {
        let out = phaze_files::cache()?.join(concat!("example-", env!("CARGO_PKG_VERSION")));
        let mut folder = Folder::new(&out, Kind::Example)?;
        Self::files(progress)?.into_iter().for_each(|(name, content)| folder.add(name, content));
        folder.commit().map(|()| Self { folder: out })
    }

    fn files(progress: &dyn Progress) -> Result<[(&'static str, Vec<u8>); 4]> {
        progress.step("Generating toy jets, and training their full model");
        let sample = jets(1, BUILD_EVENTS);
        let trained = phaze_train::float_classifier(sample.0.as_flattened(), &sample.1, &[32, 16, CLASSES.len()], 4000);
        let last = trained.len() - 1;
        let layers = trained.into_iter().enumerate().map(|(index, (weights, biases))| match index == last {
            true => Dense::linear(weights, biases),
            false => Dense::relu(weights, biases),
        });
        Ok([
            ("model.onnx", FloatNetwork { layers: layers.collect() }.to_onnx()),
            ("build.csv", csv(&sample)?),
            ("test.csv", csv(&jets(2, TEST_EVENTS))?),
            ("phaze.toml", CONFIG.into()),
        ])
    }

    /// The events that the trigger is built from.
    pub fn build_events(&self) -> Source {
        Source { labels: Some("class".into()), ..Source::new([self.folder.join("build.csv")]) }
    }

    /// Events that it has not seen.
    pub fn test_events(&self) -> Source {
        Source::new([self.folder.join("test.csv")])
    }

    /// Builds the trigger for each of `engines`, in a folder named after it. The report is that of the first.
    pub fn build(&self, engines: &[Engine], progress: &dyn Progress) -> Result<(Report, Vec<Trigger>)> {
        let (config, teacher) = (
            read_config(&self.folder.join("phaze.toml"))?,
            Teacher::Model(Onnx::open(&self.folder.join("model.onnx"))?),
        );
        let one = |&fingerprint: &Engine| {
            let folder = Folder::new(&self.folder.join(fingerprint.to_string()), Kind::Trigger)?;
            let built = build(&teacher, &self.build_events(), &Config { fingerprint, ..config.clone() }, progress)?;
            let trigger = built.save(folder, progress)?;
            Ok((built.report, trigger))
        };
        let (mut reports, triggers): (Vec<_>, _) = engines.iter().map(one).collect::<Result<_>>()?;
        Ok((reports.swap_remove(0), triggers))
    }
}
