//! `build` and `retune`: from a teacher and events to a trigger.

mod assemble;
pub(crate) mod dataset;
pub(crate) mod layout;
mod retune;
mod training;

use anyhow::{Context, Result};
use phaze_events::Source;
use phaze_settings::Config;

use crate::{progress::Progress, teacher::Teacher};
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
    layout::layout(config, points.len().max(dataset.sample.outputs.width), 0, 0)?;
    progress.step("Training the early exit");
    let early_exit = dataset.train(&trunk, &points, config, |job| job.train(&|share| progress.done(share)))?;
    assemble(dataset, &points, early_exit, Origin::New(teacher), config, progress)
}
