//! The user's own student, which `[early_exit]` may name.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use phaze_events::Survey;
use phaze_net::{Feature, Format, Graph, Rounding};
use phaze_onnx::Student;
use phaze_train::Given;

use crate::progress::Progress;

/// A student in integers.
pub(crate) struct Compiled {
    graph: Graph,
    classifies: bool,
}

impl Compiled {
    /// The student at `path`, on the trigger's `features`.
    pub fn new(path: &Path, features: &[Feature], progress: &dyn Progress) -> Result<Self> {
        progress.step("Compiling the student");
        let (student, name) = (Student::read(path)?, || format!("the student {}", path.display()));
        let graph = student.compile(features).with_context(name)?.graph;
        phaze_codegen::check(&graph).with_context(name)?;
        if student.formats.is_none_or(|own| !own.iter().eq(features.iter().map(|feature| &feature.format))) {
            progress.note("the student gets each input as the trigger's format has rounded it; `formats` sets these");
        }
        Ok(Self { graph, classifies: student.classifies })
    }

    pub fn given(&self) -> Given<'_> {
        Given { graph: &self.graph, classifies: self.classifies }
    }
}

/// The inputs of the student at `path`, in the formats of its input quantiser or else in automatic ones. Those truncate,
/// since a later quantiser that truncates or rounds halves up then gives what it would for the event's own value.
pub(crate) fn features(path: &Path, survey: &Survey) -> Result<Vec<Feature>> {
    let student = Student::read(path)?;
    let (takes, width) = (student.width(), survey.width);
    ensure!(takes == width, "the student {} takes {takes} features, but the events have {width}", path.display());
    let truncating = |feature: Feature| Format { rounding: Rounding::Floor, ..feature.format };
    Ok(survey.with_formats(student.formats.unwrap_or_else(|| survey.features().into_iter().map(truncating).collect())))
}
