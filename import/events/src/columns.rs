//! Finds a file's columns by name or by position.

use std::collections::HashMap;

use itertools::Itertools;

use crate::names::{fold, indexed, sliced, wholes};
use crate::table::{Column, Role, Table};
use crate::{Result, fail, listed};

pub struct Finder<'a> {
    columns: &'a [Column],
    by_name: HashMap<String, Vec<usize>>,
    /// The parts of each array or record.
    by_whole: HashMap<String, Vec<usize>>,
}

impl<'a> Finder<'a> {
    pub fn new(columns: &'a [Column]) -> Self {
        let named = columns.iter().enumerate().filter_map(|(index, column)| Some((column.name.as_deref()?, index)));
        let parts = named.clone().flat_map(|(name, index)| wholes(name).map(move |whole| (fold(whole), index)));
        let by_name = named.map(|(name, index)| (fold(name), index)).into_group_map();
        Self { columns, by_name, by_whole: parts.into_group_map() }
    }

    fn name(&self, index: usize) -> &str {
        self.columns[index].name.as_deref().unwrap_or_default()
    }

    /// The elements of the array, or the fields of the record, that is called `name`.
    fn parts(&self, name: &str) -> Vec<usize> {
        let alike = self.by_whole.get(&fold(name)).cloned().unwrap_or_default();
        preferring(alike, |index| self.name(index).starts_with(name))
    }

    /// The column that is called `name`, or else the parts of what is; none if there are none.
    pub fn called(&self, name: &str) -> Result<Vec<usize>> {
        let alike = self.by_name.get(&fold(name)).cloned().unwrap_or_default();
        let own = preferring(alike, |index| !matches!(self.columns[index].role, Role::Beside | Role::TextBeside));
        let own = preferring(own, |index| self.name(index).trim().eq_ignore_ascii_case(name.trim()));
        match preferring(own, |index| self.name(index) == name)[..] {
            [] => Ok(self.parts(name)),
            [only] => Ok(vec![only]),
            ref several => fail!("{} columns are called {name:?}; choose by position, counting from 0", several.len()),
        }
    }

    /// The columns that `wanted` means: a name, a position from 0, or positions such as `1-28`.
    fn find(&self, wanted: &str) -> Result<Vec<usize>> {
        let called = self.called(wanted)?;
        if !called.is_empty() {
            return Ok(called);
        }
        let (first, last) = wanted.split_once('-').unwrap_or((wanted, wanted));
        match (first.trim().parse::<usize>(), last.trim().parse::<usize>()) {
            (Ok(first), Ok(last)) if first <= last && last < self.columns.len() => Ok((first..=last).collect()),
            _ => fail!("there is no column {wanted:?}; {}", self.offer()),
        }
    }

    /// The columns of labels, weights or scores that `wanted` lists with commas. The field of a
    /// record needs no more than its own name.
    pub fn find_all(&self, wanted: &str) -> Result<Vec<usize>> {
        let find = |name: &str| {
            let is_field = |&index: &usize| {
                self.name(index).rsplit_once('.').is_some_and(|(_, field)| fold(indexed(field).0) == fold(name))
            };
            self.find(name).or_else(|error| {
                let fields = (0..self.columns.len()).filter(is_field).collect_vec();
                fields.iter().map(|&index| indexed(self.name(index)).0).all_equal_value().or(Err(error))?;
                Ok(fields)
            })
        };
        if !self.called(wanted)?.is_empty() {
            return find(wanted);
        }
        wanted.split(',').map(find).flatten_ok().collect()
    }

    /// The features that `asked` lists. Neighbouring slices of one length, such as `pt[:10]` and
    /// `eta[:10]`, describe the same objects, and come object by object.
    pub fn select(&self, asked: &[String]) -> Result<Vec<usize>> {
        let count = |name: &str| sliced(name).map(|(_, count)| count);
        let mut chosen = Vec::new();
        for run in asked.chunk_by(|a, b| count(a) == count(b)) {
            let find = |name: &String| sliced(name).map_or_else(|| self.find(name), |slice| self.leading(slice));
            let mut columns: Vec<usize> = run.iter().map(find).flatten_ok().try_collect()?;
            if count(&run[0]).is_some() {
                columns.sort_by_cached_key(|&index| self.object(index));
            }
            chosen.extend(columns);
        }
        Ok(chosen)
    }

    /// The object of a list that a column describes.
    fn object(&self, index: usize) -> Option<usize> {
        indexed(self.name(index)).1.first().copied()
    }

    /// The columns of the first `count` objects of `list`.
    fn leading(&self, (list, count): (&str, usize)) -> Result<Vec<usize>> {
        let mut parts = self.parts(list);
        parts.retain(|&index| self.object(index).is_some_and(|object| object < count));
        match parts.iter().map(|&index| self.object(index)).unique().count() {
            0 => fail!("there is no list of numbers called {list:?}; {}", self.offer()),
            held if held < count => fail!("the array {list:?} has {held} objects; expected at least {count}"),
            _ => Ok(parts),
        }
    }

    /// What there is to choose from, for a message.
    pub fn offer(&self) -> String {
        let names = self.columns.iter().filter_map(|column| Some(indexed(column.name.as_ref()?).0)).unique();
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
        for &index in chosen {
            match self.columns[index].role {
                Role::Feature | Role::Listed | Role::Index | Role::Beside => {}
                Role::Ragged => fail!(
                    "{} holds lists of varying length; choose their leading objects, as in --columns '{}[:10]'",
                    self.title(index),
                    self.name(index)
                ),
                Role::Text | Role::TextBeside | Role::Unreadable => {
                    fail!("{} does not hold one number per event; choose another", self.title(index))
                }
            }
        }
        Ok(())
    }
}

/// Those of `all` that are `better`, if there are any.
fn preferring(all: Vec<usize>, better: impl Fn(usize) -> bool) -> Vec<usize> {
    Some(all.iter().copied().filter(|&index| better(index)).collect_vec()).filter(|few| !few.is_empty()).unwrap_or(all)
}

/// Sets all columns aside but those that the `name` of `FILE:NAME` lists.
pub fn narrow(mut table: Table, name: &str) -> Result<Table> {
    let chosen = Finder::new(&table.columns).find_all(name)?;
    if !chosen.is_sorted() {
        fail!("FILE:NAME cannot reorder columns; use --columns");
    }
    for (index, column) in table.columns.iter_mut().enumerate() {
        column.set_aside();
        column.role = match (column.role, chosen.binary_search(&index)) {
            (Role::Beside, Ok(_)) => Role::Feature,
            (Role::TextBeside, Ok(_)) => Role::Text,
            (role, _) => role,
        };
    }
    Ok(table)
}
