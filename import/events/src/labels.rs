//! The true class of each event.

use std::collections::HashMap;

use itertools::Itertools;

use crate::table::{Block, Request, Role, Table};
use crate::{Result, columns::Finder, fail, listed};

/// The most distinct labels.
const MAX_LABELS: usize = 4096;

/// Labels as the file spells them. A one-hot row is spelled as the position of its one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Labels {
    /// The distinct labels, in order of appearance.
    pub names: Vec<String>,
    /// Each event's index into `names`.
    pub indices: Vec<u32>,
}

impl Labels {
    /// Each event's class index. Labels are matched with the model's class names, if it has
    /// `known` ones. Otherwise a whole number is its own index, -1 and 1 are 0 and 1, and text
    /// is numbered in sorted order, as scikit-learn does.
    pub fn classes(&self, known: Option<&[String]>) -> Result<Vec<u32>> {
        let positions = |classes: &[String]| -> Option<Vec<u32>> {
            let position = |name: &String| {
                let exact = classes.iter().position(|class| class == name);
                exact.or_else(|| classes.iter().position(|class| class.eq_ignore_ascii_case(name)))
            };
            self.names.iter().map(|name| position(name).map(|index| index as u32)).collect()
        };
        let whole = || self.names.iter().map(|name| name.parse().ok()).collect();
        let signs = || positions(&["-1".into(), "1".into()]);
        let sorted = || positions(&self.names.iter().cloned().sorted().collect_vec()).filter(|_| known.is_none());
        let Some(classes) = known.and_then(positions).or_else(whole).or_else(signs).or_else(sorted) else {
            let known = listed(known.unwrap_or_default());
            fail!("the labels are {}; expected the classes {known}, or their numbers from 0", listed(&self.names));
        };
        Ok(self.indices.iter().map(|&index| classes[index as usize]).collect())
    }
}

/// Adds the label's `chosen` columns to the end of `request`.
pub fn request(table: &Table, chosen: &[usize], request: &mut Request) -> Result<()> {
    match *chosen {
        [only] if table.textual || matches!(table.columns[only].role, Role::Text | Role::TextBeside) => {
            request.text = Some(only)
        }
        _ => {
            Finder::new(&table.columns).check_numeric(chosen)?;
            request.numbers.extend(chosen);
        }
    }
    Ok(())
}

/// Gathers labels row by row.
#[derive(Default)]
pub struct Collector {
    pub labels: Labels,
    seen: HashMap<String, u32>,
}

impl Collector {
    /// Adds the label of `row`, which is the block's text or else in `numbers`.
    pub fn push(&mut self, block: &Block, before: usize, row: usize, numbers: &[f64]) -> Result<()> {
        let place = || block.place(before, row);
        let spelled: Option<f64> = block.texts.get(row).and_then(|text| text.trim().parse().ok());
        let name = match if numbers.is_empty() { spelled.as_slice() } else { numbers } {
            [] if block.texts[row].trim().is_empty() => fail!("{}: the label is missing", place()),
            [] => block.texts[row].trim().to_owned(),
            [value] if value.is_nan() => fail!("{}: the label is missing", place()),
            [value] if value.fract() == 0.0 => (*value as i64).to_string(),
            [value] => fail!("{}: the label is {value}; expected a whole number or a name", place()),
            _ => match numbers.iter().positions(|&value| value != 0.0).exactly_one() {
                Ok(class) if numbers[class] == 1.0 => class.to_string(),
                _ => fail!("{}: a label of {} columns must be one-hot: a 1 among zeros", place(), numbers.len()),
            },
        };
        let index = *self.seen.entry(name).or_insert_with_key(|name| {
            self.labels.names.push(name.clone());
            self.labels.names.len() as u32 - 1
        });
        if self.seen.len() > MAX_LABELS {
            fail!("{}: there are more than {MAX_LABELS} different labels; is this the right column?", place());
        }
        self.labels.indices.push(index);
        Ok(())
    }
}
