//! The built-in examples: toy jets, and models that are trained on them. Nothing in them is real data.

mod anomaly;
mod jets;
mod particles;
mod parts;

use std::{
    path::{Path, PathBuf},
    str::FromStr,
};

use anyhow::{Result, bail, ensure};
use phaze_codegen::Engine;
use phaze_events::Source;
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

/// Which example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Toy {
    /// A dense classifier of jets.
    Classifier,
    /// An autoencoder's error, as an anomaly score.
    Anomaly,
    /// A deep set on each jet's particles.
    Particles,
}

impl FromStr for Toy {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        Ok(match name.to_ascii_lowercase().as_str() {
            "classifier" => Self::Classifier,
            "anomaly" => Self::Anomaly,
            "particles" => Self::Particles,
            _ => bail!("expected classifier, anomaly or particles"),
        })
    }
}

impl Toy {
    /// The column of its events that holds their labels, if its model knows classes.
    pub fn labels(self) -> Option<&'static str> {
        (self != Self::Anomaly).then_some("class")
    }

    fn files(self, progress: &dyn Progress) -> Result<parts::Files> {
        progress.step("Generating toy jets, and training their full model");
        match self {
            Self::Classifier => jets::files(),
            Self::Anomaly => anomaly::files(),
            Self::Particles => particles::files(),
        }
    }
}

/// An example's files: `model.onnx`, `build.csv`, `test.csv` and `phaze.toml`, and for the anomaly score `signal.csv`.
pub struct Example {
    toy: Toy,
    folder: PathBuf,
}

impl Example {
    /// Generates the toy sample, trains its full model, and writes both to `out`. Files there that
    /// were changed are never replaced.
    pub fn write(toy: Toy, out: &Path, progress: &dyn Progress) -> Result<Self> {
        let mut folder = Folder::new(out, Kind::Example)?;
        for (name, content) in toy.files(progress)? {
            let changed = phaze_files::read(&out.join(name), u64::MAX).is_ok_and(|found| found != content);
            ensure!(
                !changed,
                "{} was changed, or is another example's; choose another folder",
                out.join(name).display()
            );
            folder.add(name, content);
        }
        folder.commit().map(|()| Self { toy, folder: out.into() })
    }

    /// The classifier, in the user's cache folder, whatever was there.
    pub fn in_cache(progress: &dyn Progress) -> Result<Self> {
        let out = phaze_files::cache()?.join(concat!("example-", env!("CARGO_PKG_VERSION")));
        let (toy, mut folder) = (Toy::Classifier, Folder::new(&out, Kind::Example)?);
        toy.files(progress)?.into_iter().for_each(|(name, content)| folder.add(name, content));
        folder.commit().map(|()| Self { toy, folder: out })
    }

    /// The events that the trigger is built from.
    pub fn build_events(&self) -> Source {
        Source { labels: self.toy.labels().map(Into::into), ..Source::new([self.folder.join("build.csv")]) }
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
