//! A pandas frame in HDF5: a matrix for each type of column, and lists of names.

use itertools::Itertools;

use super::array::{self, Array};
use crate::Result;
use crate::table::{Block, Column, Request, Role, Rows, Table, damaged};

pub fn is_frame(members: &[(String, Result<Array>)]) -> bool {
    members
        .iter()
        .filter(|(path, _)| ["axis0", "axis1", "block0_items"].iter().any(|name| path.ends_with(name)))
        .count()
        == 3
}

pub fn table(path: &str, mut members: Vec<(String, Result<Array>)>) -> Result<Table> {
    let description = format!("HDF5, the pandas frame {path:?}");
    let mut take = |name: &str| -> Option<Result<Array>> {
        Some(members.swap_remove(members.iter().position(|member| member.0.ends_with(name))?).1)
    };
    let names = take("axis0").expect("a frame has this axis")?.names()?;
    let rows = take("axis1").expect("a frame has this axis")?.rows();
    let (mut arrays, mut stored) = (Vec::new(), Vec::new());
    for block in 0.. {
        let Some(items) = take(&format!("block{block}_items")) else { break };
        let items = items?.names()?;
        // Text is pickled, and so has another shape.
        let values = take(&format!("block{block}_values")).and_then(Result::ok);
        if let Some(values) = values
            .filter(|values| values.shape == [rows as u64, items.len() as u64] && values.fields.len() == items.len())
        {
            arrays.push(values);
            stored.extend(items);
        }
    }
    if arrays.is_empty() || !names.iter().all_unique() {
        return Err(damaged("the frame has no numbers, or repeats a name"));
    }
    let table = array::table(description, arrays)?;
    let positions: std::collections::HashMap<&String, usize> = stored.iter().zip(0..).collect();
    let order = names.iter().map(|name| positions.get(name).copied()).collect_vec();
    let unnamed = names.iter().zip(0..).all(|(name, index)| *name == index.to_string());
    let column = |(name, position): (String, &Option<usize>)| {
        let name = (!unnamed).then_some(name);
        match position.map_or(Role::Unreadable, |position| table.columns[position].role) {
            Role::Feature => Column::numeric(name),
            role => Column { name, role },
        }
    };
    let columns = names.into_iter().zip(&order).map(column).collect();
    Ok(Table { columns, shape: None, reader: Box::new(Reordered { order, inner: table.reader }), ..table })
}

struct Reordered {
    /// Where each column is stored, if it can be read.
    order: Vec<Option<usize>>,
    inner: Box<dyn Rows>,
}

impl Rows for Reordered {
    fn next(&mut self, request: &Request) -> Result<Block> {
        let stored = |column: usize| self.order[column].expect("only readable columns are requested");
        self.inner.next(&Request {
            numbers: request.numbers.iter().copied().map(stored).collect(),
            text: request.text.map(stored),
        })
    }
}
