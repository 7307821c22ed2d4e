//! Lists as columns. An event's list holds objects, each a number or an array of one shape.

use crate::table::{Column, Role, check_size};
use crate::{Result, names};

pub struct Shape {
    /// The number of objects, if every event has as many.
    pub length: Option<usize>,
    /// The shape of an object.
    pub object: Vec<usize>,
}

impl Shape {
    /// The number of values in an object.
    pub fn size(&self) -> usize {
        self.object.iter().fold(1, |size, &length| size.saturating_mul(length))
    }

    /// The columns of the list `name`, each with its position in the list: one for each value that
    /// every event has, or that lies in the leading objects which are `asked` for.
    pub fn columns(&self, name: &str, asked: usize) -> Result<Vec<(Column, usize)>> {
        let (fixed, size) = (self.length.unwrap_or(0), self.size());
        check_size(0, fixed.max(asked).saturating_mul(size) as u64)?;
        let names = names::elements(name, &[&[fixed.max(asked)], &self.object[..]].concat());
        let role = |element| if element < fixed * size { Role::Listed } else { Role::Beside };
        let elements = names
            .into_iter()
            .zip(0..)
            .map(|(name, element)| (Column { name: Some(name), role: role(element) }, element));
        let whole = (fixed == 0).then(|| (Column { name: Some(name.into()), role: Role::Ragged }, 0));
        Ok(whole.into_iter().chain(elements).collect())
    }
}

/// The columns of `name`, of which an event has one array of this `shape` or, if it is `ragged`, a list of them.
pub fn columns(name: &str, ragged: bool, shape: &[usize], asked: usize) -> Result<Vec<(Column, usize)>> {
    match (ragged, shape) {
        (true, object) => Shape { length: None, object: object.into() }.columns(name, asked),
        (false, [length, object @ ..]) => Shape { length: Some(*length), object: object.into() }.columns(name, 0),
        (false, []) => Ok(vec![(Column::numeric(Some(name.into())), 0)]),
    }
}
