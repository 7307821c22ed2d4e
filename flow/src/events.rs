//! The user's events, as integers.

use anyhow::Result;
use phaze_events::{Loaded, Source};
use phaze_net::Feature;

use crate::{Progress, counted};

/// Reads `source` in the formats of `features`, and notes any values that saturated.
pub fn read_events(source: &Source, features: &[Feature], progress: &dyn Progress) -> Result<Loaded> {
    let loaded = source.read(features)?;
    let worst = loaded.saturations.iter().enumerate().max_by_key(|&(_, &count)| count).filter(|&(_, &count)| count > 0);
    if let Some((index, count)) = worst {
        let name = features[index].name.as_ref().map_or_else(|| format!("feature {index}"), |name| format!("{name:?}"));
        let all = counted(loaded.saturations.iter().sum::<u64>(), "value");
        progress.note(&format!("{all} lay outside the input formats and saturated, {count} of them in {name}"));
    }
    Ok(loaded)
}

/// The events of each part of `source`, one at a time.
pub(crate) fn read_each(
    source: &Source,
    features: &[Feature],
    progress: &dyn Progress,
) -> impl Iterator<Item = Result<Loaded>> {
    // Labels and weights play no part in a vote, but their columns are no features.
    let [labels, weights] = [&source.labels, &source.weights].map(|side| side.clone().filter(|s| s.column().is_some()));
    source.parts.iter().map(move |part| {
        let one =
            Source { parts: vec![part.clone()], labels: labels.clone(), weights: weights.clone(), ..source.clone() };
        read_events(&one, features, progress)
    })
}
