//! The classes' names, and each event's true class.

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use phaze_events::Labels;
use phaze_points::Outputs;

/// The most classes that numbered labels may have.
const MAX_CLASSES: usize = 4096;

/// The names of `count` classes: those that are `wanted`, else those that the teacher `stated`, else their positions.
pub(crate) fn names(wanted: Option<&[String]>, stated: Option<&[String]>, count: usize) -> Result<Vec<String>> {
    let Some(names) = wanted else {
        return Ok(stated.map_or_else(|| (0..count).map(|class| class.to_string()).collect(), <[String]>::to_vec));
    };
    ensure!(names.len() == count && names.iter().all_unique(), "`classes` needs {count} different names");
    if let Some(stated) = stated.filter(|stated| reorders(names, stated)) {
        bail!(
            "`classes` is {names:?}, but the teacher's outputs are {stated:?}, in that order; list them so, or leave it out"
        );
    }
    Ok(names.to_vec())
}

/// Whether `names` gives one of the `stated` names to another class. Classes that are only numbered from zero may be
/// numbered anew, but not shuffled.
pub(crate) fn reorders(names: &[String], stated: &[String]) -> bool {
    let place = |name: &String| stated.iter().position(|own| own.eq_ignore_ascii_case(name));
    let moved = names.iter().zip(stated).any(|(name, own)| !name.eq_ignore_ascii_case(own) && place(name).is_some());
    moved && (!is_numbered(stated) || names.iter().all(|name| place(name).is_some()))
}

/// Each event's class, by the first list of `names` that fits its label.
pub(crate) fn of_labels(labels: &Labels, names: &[&Vec<String>], outputs: &Outputs) -> Result<Vec<u32>> {
    let attempts = names.iter().map(|names| labels.classes(Some(names)));
    let classes = attempts.min_by_key(Result::is_err).unwrap_or_else(|| labels.classes(None))?;
    let count = outputs.width.max(2);
    if let Some(class) = classes.iter().find(|&&class| class as usize >= count) {
        bail!("the labels include class {class}, but the model's classes are 0 to {}", count - 1);
    }
    // Text is numbered in sorted order if nothing names the classes. The model shows when that is wrong.
    if names.is_empty() && labels.names.iter().any(|name| name.parse::<f64>().is_err()) {
        let mut seen = vec![vec![0usize; count]; count];
        classes.iter().enumerate().for_each(|(event, &class)| seen[class as usize][outputs.best_class(event)] += 1);
        let present = || seen.iter().enumerate().filter(|(_, row)| row.iter().any(|&events| events > 0));
        let usual = || present().map(|(class, row)| (Some(class), row.iter().position_max()));
        ensure!(
            usual().all(|(class, best)| class == best) || !usual().map(|(_, best)| best).all_unique(),
            "the labels {:?} are not the model's classes in sorted order; list them in its order as `classes` in phaze.toml",
            labels.names
        );
    }
    Ok(classes)
}

/// The same for more events of a trigger whose classes have these `names`. A label that is none of them, as of a
/// process that the teacher never saw, becomes one more class.
pub(crate) fn of_new_labels(labels: &Labels, names: &mut Vec<String>) -> Result<Vec<u32>> {
    let is_known = |label: &&String| names.iter().any(|name| name.eq_ignore_ascii_case(label));
    let (known, unknown): (Vec<&String>, Vec<&String>) = labels.names.iter().partition(is_known);
    let numbers: Option<Vec<usize>> = labels.names.iter().map(|label| label.parse().ok()).collect();
    match numbers.filter(|_| !unknown.is_empty()).and_then(|numbers| numbers.into_iter().max()) {
        Some(last) => {
            ensure!(
                last < MAX_CLASSES,
                "the labels include class {last}; expected names, or numbers below {MAX_CLASSES}"
            );
            names.extend((names.len()..=last).map(|class| class.to_string()));
        }
        None if !known.is_empty() && !unknown.contains(&&"-1".to_owned()) => names.extend(unknown.into_iter().cloned()),
        None => {}
    }
    // The build numbered text in sorted order if nothing named the classes.
    let is_sorted = is_numbered(names) && labels.names.len() == names.len();
    Ok(labels.classes(Some(names.as_slice()).filter(|_| !is_sorted))?)
}

fn is_numbered(names: &[String]) -> bool {
    names.iter().enumerate().all(|(class, name)| *name == class.to_string())
}
