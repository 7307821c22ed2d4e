//! Another model's outputs on the events.

use crate::{Data, Result, Source};

/// Another model's outputs on the events.
#[derive(Clone, Debug, PartialEq)]
pub struct Scores {
    /// The columns' names, if the file has them.
    pub names: Option<Vec<String>>,
    /// The number of scores per event.
    pub width: usize,
    /// Row after row; all finite.
    pub values: Vec<f32>,
}

/// Reads `data` as a matrix with a row per event and a column per class.
pub fn read_scores(data: impl Into<Data>) -> Result<Scores> {
    let mut values = Vec::new();
    let summary = Source::new([data]).walk(Default::default(), |rows| {
        rows.reserve(&mut values)?;
        values.extend(rows.features().flatten().map(|&value| value as f32));
        Ok(())
    })?;
    Ok(Scores { names: summary.names, width: summary.width, values })
}
