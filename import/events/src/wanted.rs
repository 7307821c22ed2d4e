//! What a reader is told before it opens a file.

use std::collections::{HashMap, HashSet};

use crate::names::{fold, indexed, sliced, wholes};

/// The columns that will be asked for. They choose among a file's arrays, and give its lists a length.
#[derive(Clone, Debug, Default)]
pub struct Wanted {
    /// The features' names, if they are known.
    pub names: Vec<String>,
    /// The number of features, if it is known and the user has not chosen them.
    pub width: Option<usize>,
    /// The names of labels, weights and scores, which are not the events.
    pub others: Vec<String>,
}

impl Wanted {
    /// How many of the features are among `held`, or are parts of them.
    pub fn found_in<'a>(&self, held: impl IntoIterator<Item = &'a str>) -> usize {
        let held: HashSet<String> = held.into_iter().flat_map(spellings).collect();
        self.names.iter().filter(|name| spellings(name).any(|name| held.contains(&name))).count()
    }

    /// Tells whether a feature is called so, or is a part of what is.
    pub fn features(&self) -> impl Fn(&str) -> bool + use<> {
        let names: HashSet<String> = self.names.iter().flat_map(|name| spellings(name)).collect();
        move |name| names.contains(&fold(name))
    }

    /// Whether the array at `path` holds labels, weights or scores.
    pub fn is_other(&self, path: &str) -> bool {
        let names = [path, path.rsplit('/').next().unwrap_or(path)].map(fold);
        self.others
            .iter()
            .flat_map(|other| other.split(','))
            .any(|other| names.contains(&fold(other.trim_matches('/'))))
    }

    /// Tells how many leading objects of a list are asked for, as in `pt[:10]` or `pt[9]`.
    pub fn leading(&self) -> impl Fn(&str) -> usize + use<> {
        let mut counts = HashMap::new();
        for name in self.names.iter().chain(&self.others) {
            let (list, indices) = indexed(name);
            if let Some((list, count)) = sliced(name).or(indices.first().map(|last| (list, last + 1))) {
                let most = counts.entry(fold(list)).or_insert(0);
                *most = count.max(*most);
            }
        }
        move |list| spellings(list).filter_map(|name| counts.get(&name).copied()).max().unwrap_or(0)
    }
}

/// `name` and the wholes of which it is a part, folded.
fn spellings(name: &str) -> impl Iterator<Item = String> {
    wholes(name).chain([name]).map(fold)
}
