//! Turns the `bins` of a `[[bit]]` table into edges on a feature's integers.

use itertools::Itertools;
use phaze_net::{Bins, Feature, Format};
use phaze_settings::{BinsConfig, Input};

use crate::{Error, require};

/// The bins that `wanted` describes, and each in words.
pub(crate) fn resolve(wanted: &BinsConfig, features: &[Feature]) -> Result<(Bins, Vec<String>), Error> {
    let names = || features.iter().map(|feature| feature.name.as_deref());
    let (found, given) = match &wanted.feature {
        Input::Index(index) => (Some(*index).filter(|&index| index < features.len()), index.to_string()),
        Input::Name(name) => (names().position(|own| own == Some(name)), format!("{name:?}")),
    };
    let feature = found.ok_or_else(|| {
        let named = names().flatten().take(20).map(|name| format!(", {name:?}")).join("");
        let last = features.len() - 1;
        Error::Unfit(format!(
            "its `bins` are of {given}, which is no input of the trigger; expected 0 to {last}{named}"
        ))
    })?;
    let Feature { name, format } = &features[feature];
    let (name, range) = (name.clone().unwrap_or(format!("feature {feature}")), format.range);
    let edges = wanted.edges.iter().map(|&edge| first_of_bin(edge, format)).collect_vec();
    let (lo, hi) = (format.value(range.lo as i32), format.value(range.hi as i32));
    require!(
        [range.lo].iter().chain(&edges).chain(&[range.hi + 1]).is_sorted_by(|a, b| a < b),
        "one of its bins is empty, since {name} goes from {lo} to {hi} in steps of {}; give only the `edges` between two bins",
        format.step
    );
    let between = wanted.edges.iter().tuple_windows().map(|(from, to)| format!("{name} from {from} to {to}"));
    let first = wanted.edges.first().map(|edge| format!("{name} below {edge}"));
    let last = wanted.edges.last().map(|edge| format!("{name} from {edge} up"));
    Ok((Bins { feature, edges }, first.into_iter().chain(between).chain(last).collect()))
}

/// The least integer of the bin that starts at `edge`. It is that of the edge itself, unless the feature may count
/// things and the edge lies between two counts.
fn first_of_bin(edge: f64, format: &Format) -> i64 {
    let own = format.quantise(edge as f32);
    let is_above = format.value(own.raw) < edge && (own.saturated || format.step >= 1.0);
    i64::from(own.raw) + i64::from(is_above)
}
