//! `build` and `retune`: from a teacher and events to a trigger.

mod assemble;
pub(crate) mod dataset;
pub(crate) mod layout;
mod retune;
mod training;

use anyhow::{Context, Result};
use itertools::Itertools;
use phaze_events::Source;
use phaze_net::{EarlyExit, Feature};
use phaze_points::WorkingPoint;
use phaze_settings::Config;

use crate::{progress::Progress, student::Compiled, teacher::Teacher};
pub use assemble::Built;
use assemble::{Origin, assemble};
use dataset::Dataset;
pub use retune::retune;

/// Builds a trigger, in memory.
pub fn build(teacher: &Teacher, source: &Source, config: &Config, progress: &dyn Progress) -> Result<Built> {
    let dataset = Dataset::new(teacher, source, config, progress)?;
    let trunk = dataset.trunk(config.trunk())?;
    phaze_codegen::check_size(&trunk).context("lower `exit_depth`, or use distil mode")?;
    let points = dataset.working_points(config, progress)?;
    layout::of_settings(config, dataset.sample.outputs.width)?;
    let student =
        config.early_exit.file.as_ref().map(|path| Compiled::new(path, &dataset.features, progress)).transpose()?;
    progress.step("Training the early exit");
    let early_exit = dataset.train(&trunk, &points, config, |job| match &student {
        Some(student) => job.adopt(student.given(), &|share| progress.done(share)),
        None => job.train(&|share| progress.done(share)),
    })?;
    let early_exit = with_bins(early_exit, &points, &dataset.features)?;
    assemble(dataset, &points, early_exit, Origin::New(teacher), config, progress)
}

/// `early_exit`, with a value in its code for each of the different bins of these `points`.
pub(crate) fn with_bins(early_exit: EarlyExit, points: &[WorkingPoint], features: &[Feature]) -> Result<EarlyExit> {
    let early_exit =
        early_exit.with_bins(&points.iter().filter_map(|point| point.bins.clone()).unique().collect_vec())?;
    early_exit.check(features).context("the code has no room for the `bins`; give fewer, or a shorter code")?;
    Ok(early_exit)
}
