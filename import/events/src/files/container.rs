//! Chooses the events among the named arrays of an npz or HDF5 file.

use itertools::Itertools;

use super::array::{self, Array};
use crate::columns::narrow;
use crate::names::{self, stem};
use crate::table::{Column, Role, Table};
use crate::wanted::Wanted;
use crate::{Error, Result, fail, listed};

/// An array beside the events is offered as a label or weight if it is named, or at most this wide.
const WIDEST_BESIDE: usize = 64;

pub enum Content {
    Array(Array),
    /// An array that the file also has under another path.
    Alias(Array),
    /// A table that lies in several arrays, as a pandas frame does.
    Frame(Table),
    /// What is no column, such as one number, and why.
    Unfit(Error),
    /// What may well be events, and why it cannot be read.
    Broken(Error),
}

pub struct Member {
    /// The groups and the name, with slashes between.
    pub path: String,
    pub content: Content,
}

impl Member {
    fn group(&self) -> &str {
        self.path.rsplit_once('/').map_or("", |(group, _)| group)
    }

    fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    fn array(&self) -> Option<&Array> {
        match &self.content {
            Content::Array(array) | Content::Alias(array) => Some(array),
            _ => None,
        }
    }

    fn rows(&self) -> Option<usize> {
        self.array().map(Array::rows)
    }

    /// The number of columns that it offers as events.
    fn width(&self) -> usize {
        match &self.content {
            Content::Array(array) => array.fields.len(),
            Content::Frame(table) => table.columns.iter().filter(|column| column.role == Role::Feature).count(),
            _ => 0,
        }
    }

    /// Whether it is a table by itself, and no column of one.
    fn is_table(&self) -> bool {
        self.width() > 1 || matches!(self.content, Content::Frame(_))
    }

    fn column_names(&self) -> Vec<&str> {
        match &self.content {
            Content::Array(array) => array.fields.iter().filter_map(|field| field.name.as_deref()).collect(),
            Content::Frame(table) => table.columns.iter().filter_map(|column| column.name.as_deref()).collect(),
            _ => Vec::new(),
        }
    }

    /// The array, with the member's name on its fields.
    fn into_named(self) -> Option<Array> {
        let name = self.name().to_owned();
        let (Content::Array(mut array) | Content::Alias(mut array)) = self.content else { return None };
        let (values, lone) = (names::values(&name, &array.event_shape()), array.fields.len() == 1);
        for (index, field) in array.fields.iter_mut().enumerate() {
            field.name = match field.name.take() {
                Some(own) if lone => Some(own),
                Some(own) => Some(format!("{name}.{own}")),
                None => Some(
                    values
                        .get(index)
                        .filter(|_| lone || values.len() > 1)
                        .cloned()
                        .unwrap_or(format!("{name}[{index}]")),
                ),
            };
        }
        Some(array)
    }
}

/// The arrays of one file.
pub struct Container<'a> {
    pub format: &'static str,
    pub members: Vec<Member>,
    /// Whether the members are in their author's order.
    pub ordered: bool,
    pub wanted: &'a Wanted,
}

/// What could be the events: a member, or else the arrays of the group `path`.
struct Candidate {
    path: String,
    member: Option<usize>,
    /// Its number of features; none if it is a table only when its columns are named.
    width: Option<usize>,
    /// How many of the wanted features it has.
    found: usize,
}

impl Container<'_> {
    /// The table that `name` means: an array, a group that holds one table, or columns of either.
    pub fn table(mut self, name: Option<&str>) -> Result<Table> {
        let name = name.unwrap_or_default().trim_matches('/');
        if let Some(main) = self.members.iter().position(|member| member.path == name) {
            return self.matrix(main);
        }
        let within = |member: &Member| name.is_empty() || member.path.starts_with(&format!("{name}/"));
        if !self.members.iter().any(within) {
            let all = listed(self.members.iter().map(|member| &member.path));
            let missing = format!("it has no array {name:?}; the arrays are [{all}]");
            if name.is_empty() {
                fail!("{missing}");
            }
            let (path, columns) = name.rsplit_once('/').unwrap_or(("", name));
            let wanted = Wanted { names: columns.split(',').map(Into::into).collect(), ..Wanted::default() };
            let table = Container { wanted: &wanted, ..self }.table(Some(path)).map_err(|_| Error(missing.clone()))?;
            return narrow(table, columns).map_err(|error| Error(format!("{missing}. In its table, {error}")));
        }
        self.members.retain(within);
        match self.choose()? {
            Candidate { member: Some(main), .. } => self.matrix(main),
            Candidate { path, .. } => self.columns(path),
        }
    }

    fn candidates(&self) -> Vec<Candidate> {
        let (members, wanted, mut candidates) = (&self.members, self.wanted, Vec::new());
        let offered = (0..members.len()).filter(|&index| !wanted.is_other(&members[index].path));
        for (group, indices) in offered.into_group_map_by(|&index| members[index].group()).into_iter().sorted() {
            let alone = |&index: &usize| {
                let member = &members[index];
                let (width, found) = (Some(member.width()), wanted.found_in(member.column_names()));
                member.is_table().then(|| Candidate { path: member.path.clone(), member: Some(index), width, found })
            };
            let tables = indices.iter().filter_map(alone).collect_vec();
            let beside = indices.iter().map(|&index| &members[index]);
            let columns = beside.clone().filter(|member| member.width() > 0).count();
            let width = (tables.is_empty() && columns > 0).then_some(columns);
            let arrays = beside.filter(|member| !matches!(member.content, Content::Frame(_) | Content::Alias(_)));
            let found = wanted.found_in(arrays.map(Member::name));
            candidates.extend(tables.into_iter().chain([Candidate { path: group.into(), member: None, width, found }]));
        }
        candidates
    }

    /// The one table that has the wanted features' names, or else their number.
    fn choose(&self) -> Result<Candidate> {
        let (Wanted { names, width, .. }, mut pool) = (self.wanted, self.candidates());
        let fits = |candidate: &Candidate| width.is_some() && candidate.width == *width;
        let most = pool.iter().map(|candidate| candidate.found).max().unwrap_or(0);
        // A table with only some of the names is chosen so that the rest are reported as missing.
        if most > 0 && (most == names.len() || width.is_some() && !pool.iter().any(fits)) {
            pool.retain(|candidate| candidate.found == most);
        } else {
            pool.retain(|candidate| candidate.width.is_some());
        }
        let (all, only, none) =
            (listed(pool.iter().map(|candidate| &candidate.path)), pool.len() == 1, pool.is_empty());
        let broken = self.members.iter().find_map(|member| match &member.content {
            Content::Broken(error) => Some(format!("{:?}: {error}", member.path)),
            _ => None,
        });
        let is_whole = |chosen: &Candidate| {
            most > 0 && most == names.len() || fits(chosen) || width.is_none() && chosen.member.is_some()
        };
        match (pool.into_iter().filter(|candidate| only || fits(candidate)).exactly_one(), broken) {
            (Ok(chosen), broken) if broken.is_none() || is_whole(&chosen) => Ok(chosen),
            // What cannot be read might be the events, or a column of them.
            (_, Some(broken)) if none => fail!("{broken}"),
            (_, Some(broken)) => fail!("{broken}. To use the rest, choose with FILE:NAME or --columns"),
            _ if none => Ok(Candidate { path: String::new(), member: Some(0), width: None, found: 0 }),
            _ if most == 0 && !names.is_empty() && width.is_some() => fail!(
                "it lacks {}, and holds {all}; name the arrays in order with --columns, or choose one as FILE:NAME",
                listed(names.iter().map(|name| names::indexed(name).0).unique())
            ),
            _ => fail!("it holds {all}; choose one as FILE:NAME"),
        }
    }

    /// Keeps the members of `group` but those that are too wide to be of use.
    fn keep_group(&mut self, group: &str) {
        let (wanted, is_feature) = (self.wanted, self.wanted.features());
        self.members.retain(|member| {
            let narrow = member.array().is_none_or(|array| array.fields.len() <= WIDEST_BESIDE);
            member.group() == group && (narrow || is_feature(member.name()) || wanted.is_other(&member.path))
        });
    }

    /// One member, with the arrays beside it that have as many rows.
    fn matrix(mut self, main: usize) -> Result<Table> {
        let main = self.members.remove(main);
        self.keep_group(main.group());
        self.members.retain(|member| member.rows() == main.rows());
        let array = match main.content {
            Content::Array(array) | Content::Alias(array) => array,
            Content::Frame(table) => return Ok(Table { path: main.path, ..table }),
            Content::Unfit(error) | Content::Broken(error) => fail!("{:?}: {error}", main.path),
        };
        let description = format!("{}, array {:?} of shape {:?}", self.format, main.path, array.shape);
        let (own, beside) = (array.fields.len(), self.members.into_iter().filter_map(Member::into_named));
        let mut table = array::table(description, [array].into_iter().chain(beside).collect())?;
        table.columns[own..].iter_mut().for_each(Column::set_aside);
        Ok(Table { path: main.path, ..table })
    }

    /// An array per column. Those of another length than the features', or than most, are no columns.
    fn columns(mut self, group: String) -> Result<Table> {
        self.keep_group(&group);
        let Self { format, mut members, ordered, wanted } = self;
        let is_feature = wanted.features();
        let named = members.iter().filter(|member| is_feature(member.name())).collect_vec();
        for member in &named {
            if let Content::Broken(error) | Content::Unfit(error) = &member.content {
                fail!("{:?}: {error}", member.path);
            }
        }
        let deciding = if named.is_empty() { members.iter().collect() } else { named.clone() };
        let lengths = deciding.iter().filter_map(|member| member.rows()).counts();
        let usual = lengths.iter().max_set_by_key(|&(_, count)| count);
        let (&[(&rows, _)], true) = (&usual[..], named.is_empty() || lengths.len() == 1) else {
            let all = listed(deciding.iter().map(|member| &member.path));
            fail!("the arrays {all} differ in length; choose one as FILE:NAME");
        };
        if !ordered {
            members.sort_by_cached_key(|member| {
                (stem(member.name()).to_owned(), member.name().len(), member.path.clone())
            });
        }
        let description = format!("{format}, an array per column in {:?}", format!("/{group}"));
        let (even, odd): (Vec<_>, Vec<_>) = members.into_iter().partition(|member| member.rows() == Some(rows));
        let (plain, rest): (Vec<_>, Vec<_>) = even.into_iter().partition(|member| member.width() == 1);
        let own = plain.len();
        let mut table =
            array::table(description, plain.into_iter().chain(rest).filter_map(Member::into_named).collect())?;
        table.columns[own..].iter_mut().for_each(Column::set_aside);
        table
            .columns
            .extend(odd.iter().map(|member| Column { name: Some(member.name().into()), role: Role::Unreadable }));
        Ok(Table { ordered, path: group, shape: None, ..table })
    }
}
