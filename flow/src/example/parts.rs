//! What the toys share: their sizes, their files and the training of a classifier.

use anyhow::Result;
use phaze_onnx::Dense;

pub const BUILD_EVENTS: usize = 20_000;
pub const TEST_EVENTS: usize = 5_000;

/// Each file's name and content.
pub type Files = Vec<(&'static str, Vec<u8>)>;

/// Events of `N` features, and the class of each.
pub struct Labelled<const N: usize> {
    pub events: Vec<[f32; N]>,
    pub labels: Vec<usize>,
}

impl<const N: usize> Labelled<N> {
    /// `count` events that `draw` makes, of each of `labels` in turn.
    pub fn new(labels: &[usize], count: usize, draw: impl FnMut(usize) -> [f32; N]) -> Self {
        let labels: Vec<usize> = labels.iter().copied().cycle().take(count).collect();
        Self { events: labels.iter().copied().map(draw).collect(), labels }
    }

    /// A table with a column for each of the `features`, and then one for the name of the class.
    pub fn csv(&self, features: &[impl AsRef<str>], classes: &[&str]) -> Result<Vec<u8>> {
        let mut csv = csv::Writer::from_writer(Vec::new());
        csv.write_record(features.iter().map(AsRef::as_ref).chain(["class"]))?;
        for (event, &label) in self.events.iter().zip(&self.labels) {
            csv.serialize((event.as_slice(), classes[label]))?;
        }
        Ok(csv.into_inner()?)
    }

    /// The layers of a classifier with these `widths`, trained on the events.
    pub fn train(&self, widths: &[usize]) -> Vec<Dense> {
        let trained = phaze_train::float_classifier(self.events.as_flattened(), &self.labels, widths, 4000);
        let layers =
            trained.into_iter().enumerate().map(|(index, (weights, biases))| match index + 1 == widths.len() {
                true => Dense::linear(weights, biases),
                false => Dense::relu(weights, biases),
            });
        layers.collect()
    }
}
