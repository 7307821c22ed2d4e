//! The columns of a pandas frame, which lie in arrays of one type each.

use itertools::Itertools;

use crate::Result;
use crate::table::{Block, Column, Request, Role, Rows, Table, damaged};

/// Where a column's values are.
pub enum Values {
    /// In this column of the stored table.
    Stored(usize),
    /// This column of the stored table holds indices into these categories.
    Numbers(usize, Vec<f64>),
    Texts(usize, Vec<String>),
    /// Python's strings, which are unpickled whole if they are asked for.
    Pickled(Box<dyn Fn() -> Result<Vec<String>>>),
    /// Dates and the like.
    Unreadable,
}

/// The frame whose `columns` lie in `stored`. Those called as one of `index` are its index.
pub fn table(stored: Table, columns: Vec<(String, Values)>, index: &[String]) -> Table {
    // The index goes last, so that positions are those of the frame's columns.
    let (names, values): (Vec<_>, Vec<_>) = columns.into_iter().sorted_by_key(|(name, _)| index.contains(name)).unzip();
    let unnamed = names.iter().zip(0..).all(|(name, position)| index.contains(name) || *name == position.to_string());
    let column = |(name, values): (String, &Values)| {
        let is_index = index.contains(&name);
        let name = (is_index || !unnamed).then_some(name);
        let role = match values {
            Values::Stored(column) => stored.columns[*column].role,
            Values::Numbers(..) => Role::Feature,
            Values::Texts(..) | Values::Pickled(_) => Role::Text,
            Values::Unreadable => Role::Unreadable,
        };
        match role {
            Role::Feature | Role::Index if is_index => Column { name, role: Role::Index },
            Role::Feature | Role::Index => Column::numeric(name),
            role => Column { name, role },
        }
    };
    let columns = names.into_iter().zip(&values).map(column).collect();
    Table::new(stored.description, columns, stored.rows, Reader { values, stored: stored.reader, unpickled: None })
}

struct Reader {
    values: Vec<Values>,
    stored: Box<dyn Rows>,
    /// What is left of the pickled column.
    unpickled: Option<std::vec::IntoIter<String>>,
}

/// The category that `code` stands for. A negative one marks a missing value.
fn category<T: Clone>(categories: &[T], code: f64, missing: T) -> Result<T> {
    let known = if code < 0.0 { Some(missing) } else { categories.get(code as usize).cloned() };
    known.ok_or_else(|| damaged("a category is not among the frame's"))
}

impl Rows for Reader {
    fn next(&mut self, request: &Request) -> Result<Block> {
        let (mut stored, width) = (Request::default(), request.numbers.len());
        for &column in request.numbers.iter().chain(&request.text) {
            match self.values[column] {
                Values::Stored(place) if stored.numbers.len() == width => stored.text = Some(place),
                Values::Stored(place) | Values::Numbers(place, _) | Values::Texts(place, _) => {
                    stored.numbers.push(place)
                }
                Values::Pickled(_) | Values::Unreadable => {}
            }
        }
        let mut block = self.stored.next(&stored)?;
        match request.text.map(|column| &self.values[column]) {
            Some(Values::Texts(_, categories)) => {
                let rows = block.numbers.chunks_exact(width + 1);
                block.texts = rows.clone().map(|row| category(categories, row[width], String::new())).try_collect()?;
                block.numbers = rows.flat_map(|row| &row[..width]).copied().collect();
            }
            Some(Values::Pickled(unpickle)) => {
                let texts = match &mut self.unpickled {
                    Some(texts) => texts,
                    None => self.unpickled.insert(unpickle()?.into_iter()),
                };
                block.texts = texts.take(block.rows).collect();
                if block.texts.len() != block.rows {
                    return Err(damaged("a column of text is shorter than its frame"));
                }
            }
            _ => {}
        }
        for (position, &column) in request.numbers.iter().enumerate() {
            if let Values::Numbers(_, categories) = &self.values[column] {
                for value in block.numbers.iter_mut().skip(position).step_by(width) {
                    *value = category(categories, *value, f64::NAN)?;
                }
            }
        }
        Ok(block)
    }
}
