//! Which columns of a file are the features, the label and the weight.

use std::collections::HashMap;

use itertools::Itertools;

use crate::table::{Column, Role, Table};
use crate::{Result, fail, listed};

/// Finds columns by name, in any letter case, or by position.
pub struct Finder<'a> {
    columns: &'a [Column],
    by_name: HashMap<String, Vec<usize>>,
}

impl<'a> Finder<'a> {
    pub fn new(columns: &'a [Column]) -> Self {
        let named = columns.iter().enumerate().filter_map(|(index, column)| Some((fold(column.name.as_ref()?), index)));
        Self { columns, by_name: named.into_group_map() }
    }

    /// The columns called `name`: several for an array that is wider than one column.
    fn named(&self, name: &str) -> Vec<usize> {
        let alike = self.by_name.get(&fold(name)).cloned().unwrap_or_default();
        let exact = alike.iter().copied().filter(|&index| self.columns[index].name.as_deref() == Some(name));
        Some(exact.collect_vec()).filter(|exact| !exact.is_empty()).unwrap_or(alike)
    }

    /// The columns that `wanted` means: a name, a position from 0, or positions such as `1-28`.
    pub fn find(&self, wanted: &str) -> Result<Vec<usize>> {
        let named = self.named(wanted);
        if named.len() > 1 && named.iter().any(|&index| self.columns[index].role != Role::Beside) {
            fail!("{} columns are called {wanted:?}; choose by position, counting from 0", named.len());
        }
        if !named.is_empty() {
            return Ok(named);
        }
        let (first, last) = wanted.split_once('-').unwrap_or((wanted, wanted));
        match (first.trim().parse::<usize>(), last.trim().parse::<usize>()) {
            (Ok(first), Ok(last)) if first <= last && last < self.columns.len() => Ok((first..=last).collect()),
            _ => fail!("there is no column {wanted:?}; {}", self.offer()),
        }
    }

    /// Like [`Finder::find`], for a list with commas.
    pub fn find_all(&self, wanted: &str) -> Result<Vec<usize>> {
        if !self.named(wanted).is_empty() {
            return self.find(wanted);
        }
        wanted.split(',').map(|name| self.find(name)).flatten_ok().collect()
    }

    fn offer(&self) -> String {
        let names = self.columns.iter().filter_map(|column| column.name.as_ref()).dedup();
        match self.by_name.len() {
            0 => format!("the columns have no names, only positions from 0 to {}", self.columns.len() - 1),
            _ => format!("the columns are {}", listed(names)),
        }
    }

    /// A column's name in a message.
    pub fn title(&self, index: usize) -> String {
        self.columns[index].name.as_ref().map_or_else(|| format!("column {index}"), |name| format!("column {name:?}"))
    }

    /// The names of `chosen`, if each has one.
    pub fn names(&self, chosen: &[usize]) -> Option<Vec<String>> {
        chosen.iter().map(|&index| self.columns[index].name.clone()).collect()
    }

    /// Refuses columns that do not hold numbers.
    pub fn check_numeric(&self, chosen: &[usize]) -> Result<()> {
        match chosen
            .iter()
            .find(|&&index| matches!(self.columns[index].role, Role::Text | Role::TextBeside | Role::Unreadable))
        {
            Some(&index) => fail!("{} does not hold one number per event; choose another", self.title(index)),
            None => Ok(()),
        }
    }
}

/// `name` without a number at its end. Names of one stem, such as `x2` and `x10`, state an order.
pub fn stem(name: &str) -> &str {
    name.trim_end_matches(|digit: char| digit.is_ascii_digit())
}

fn fold(name: &str) -> String {
    name.trim().to_lowercase()
}

/// What is known about the features before a file is opened.
#[derive(Default)]
pub struct Expected {
    pub names: Option<Vec<String>>,
    pub width: Option<usize>,
}

/// The features' columns, in order. `asked` are the user's choice, and `taken` serve other ends.
pub fn features(table: &Table, asked: &[String], taken: &[usize], expected: &Expected) -> Result<Vec<usize>> {
    let finder = Finder::new(&table.columns);
    let free = |index: &usize| table.columns[*index].role == Role::Feature && !taken.contains(index);
    let mut chosen: Vec<usize> = match asked {
        [] => (0..table.columns.len()).filter(free).collect(),
        _ => asked.iter().map(|name| finder.find(name)).flatten_ok().try_collect()?,
    };
    match (&expected.names, finder.names(&chosen)) {
        (Some(remembered), Some(names)) if *remembered != names => {
            let missing = remembered.iter().filter(|name| finder.named(name).is_empty()).collect_vec();
            if missing.is_empty() {
                let matched: Vec<usize> = remembered.iter().map(|name| finder.find(name)).flatten_ok().try_collect()?;
                if asked.is_empty() || matched.iter().sorted().eq(chosen.iter().sorted()) {
                    chosen = matched;
                }
            } else if asked.is_empty() {
                fail!(
                    "it lacks the features {}; {}. If they have other names here, give all in order with --columns",
                    listed(missing),
                    finder.offer()
                );
            }
        }
        (None, Some(names))
            if !table.ordered
                && asked.is_empty()
                && expected.width == Some(chosen.len())
                && !names.iter().map(|name| stem(name)).all_equal() =>
        {
            fail!("the file keeps no column order, so give the model's order with --columns; {}", finder.offer())
        }
        _ => {}
    }
    finder.check_numeric(&chosen)?;
    if chosen.is_empty() {
        fail!("there are no events in it: no column holds numbers to use as features");
    }
    if let Some(width) = expected.width.filter(|&width| width != chosen.len()) {
        let names = finder.names(&chosen).map(|names| format!(" ({})", listed(names))).unwrap_or_default();
        fail!(
            "it has {} feature columns{names}; expected {width}. Choose the features with --columns, or name a label \
             or weight column with --labels or --weights",
            chosen.len()
        );
    }
    Ok(chosen)
}

/// A sentence for each kind of column that was left out without being asked for.
pub fn left_out(columns: &[Column], used: &[usize]) -> Vec<String> {
    let kinds = [(Role::Index, "a row index"), (Role::Text, "text"), (Role::Unreadable, "not one number per event")];
    let note = |(role, reason)| {
        let indices = (0..columns.len()).filter(|index| columns[*index].role == role && !used.contains(index));
        let names = indices.map(|index| columns[index].name.clone().unwrap_or(format!("column {index}"))).collect_vec();
        (!names.is_empty()).then(|| format!("left out as {reason}: {}", listed(names)))
    };
    kinds.into_iter().filter_map(note).collect()
}
