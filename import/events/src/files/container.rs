//! Chooses the events among the named arrays of an npz or HDF5 file.

use itertools::Itertools;

use super::array::{self, Array};
use super::frame;
use crate::columns::stem;
use crate::table::{Column, Role, Table};
use crate::{Result, fail, listed};

/// An array beside the events is offered as a label or weight if it is at most this wide.
const WIDEST_BESIDE: usize = 64;

pub struct Member {
    /// The groups and the name, with slashes between.
    pub path: String,
    /// The array, or why it cannot be read.
    pub array: Result<Array>,
}

impl Member {
    pub fn group(&self) -> &str {
        self.path.rsplit_once('/').map_or("", |(group, _)| group)
    }

    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    fn width(&self) -> usize {
        self.array.as_ref().map_or(0, |array| array.fields.len())
    }

    fn rows(&self) -> Option<usize> {
        self.array.as_ref().ok().map(Array::rows)
    }
}

/// The table that `name` means: an array, or a group with one matrix or with an array per column.
/// Without a name the file must have one such table, or one that is `width` columns wide.
/// `ordered` tells whether `members` are in their author's order.
pub fn table(
    format: &str,
    mut members: Vec<Member>,
    name: Option<&str>,
    width: Option<usize>,
    ordered: bool,
) -> Result<Table> {
    let name = name.unwrap_or_default().trim_matches('/');
    if let Some(main) = members.iter().position(|member| member.path == name) {
        return matrix(format, members, main);
    }
    let all = listed(members.iter().map(|member| &member.path));
    members.retain(|member| name.is_empty() || member.path.starts_with(&format!("{name}/")));
    if members.is_empty() {
        fail!("it has no array {name:?}; the arrays are [{all}]");
    }
    // Each table with its width, and its member unless it is a whole group.
    let mut tables: Vec<(String, usize, Option<usize>)> = Vec::new();
    for (group, indices) in (0..members.len()).into_group_map_by(|&index| members[index].group()).into_iter().sorted() {
        let wide = indices.iter().filter(|&&index| members[index].width() > 1).collect_vec();
        if wide.is_empty() || frame::is_frame(indices.iter().map(|&index| &members[index])) {
            let columns = indices.iter().filter(|&&index| members[index].width() > 0).count();
            tables.extend((columns > 0).then(|| (group.to_owned(), columns, None)));
        } else {
            tables.extend(
                wide.into_iter().map(|&index| (members[index].path.clone(), members[index].width(), Some(index))),
            );
        }
    }
    let fitting = tables.iter().filter(|table| tables.len() == 1 || Some(table.1) == width).exactly_one();
    match fitting {
        Ok((.., Some(main))) => matrix(format, members, *main),
        Ok((group, ..)) => {
            members.retain(|member| member.group() == group);
            if frame::is_frame(&members) { frame::table(members) } else { columns(format, members, ordered) }
        }
        Err(_) if tables.is_empty() => matrix(format, members, 0),
        Err(_) => fail!("it holds {}; choose one as FILE:NAME", listed(tables.iter().map(|table| &table.0))),
    }
}

/// One array, with those beside it that have as many rows.
fn matrix(format: &str, mut members: Vec<Member>, main: usize) -> Result<Table> {
    let main = members.remove(main);
    members.retain(|member| {
        member.group() == main.group() && member.rows() == main.rows() && member.width() <= WIDEST_BESIDE
    });
    let array = main.array?;
    if array.fields.iter().any(|field| field.name.as_ref().is_some_and(|name| name.starts_with("values_block_"))) {
        fail!("pandas hides the columns' names in this layout; save it with format=\"fixed\" or with to_parquet");
    }
    let (description, own) =
        (format!("{format}, array {:?} of shape {:?}", main.path, array.shape), array.fields.len());
    let mut table =
        array::table(description, [array].into_iter().chain(members.into_iter().filter_map(named)).collect())?;
    table.columns[own..].iter_mut().for_each(Column::set_aside);
    Ok(table)
}

/// The member's array, with the member's name on fields that have none.
fn named(member: Member) -> Option<Array> {
    let name = member.name().to_owned();
    let mut array = member.array.ok()?;
    array.fields.iter_mut().for_each(|field| field.name = field.name.take().or_else(|| Some(name.clone())));
    Some(array)
}

/// An array per column. Those of another length than most are no columns.
fn columns(format: &str, mut members: Vec<Member>, ordered: bool) -> Result<Table> {
    let lengths = members.iter().filter_map(Member::rows).counts().into_iter().max_set_by_key(|&(_, count)| count);
    let [(rows, _)] = lengths[..] else {
        fail!(
            "the arrays {} differ in length; choose one as FILE:NAME",
            listed(members.iter().map(|member| &member.path))
        );
    };
    if !ordered {
        members.sort_by_cached_key(|member| (stem(member.name()).to_owned(), member.name().len(), member.path.clone()));
    }
    let description = format!("{format}, an array per column in {:?}", format!("/{}", members[0].group()));
    let (even, odd): (Vec<_>, Vec<_>) = members.into_iter().partition(|member| member.rows() == Some(rows));
    let mut table = array::table(description, even.into_iter().filter_map(named).collect())?;
    table.columns.extend(odd.iter().map(|member| Column { name: Some(member.name().into()), role: Role::Unreadable }));
    Ok(Table { ordered, ..table })
}
