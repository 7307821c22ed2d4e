//! Which columns of a file are the features.

use itertools::Itertools;

use crate::columns::Finder;
use crate::names::{self, stem};
use crate::table::{Column, Role, Table};
use crate::{Result, fail, listed};

/// One input of a model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Input {
    /// Its name in the model.
    pub name: String,
    /// Its shape without the batch axis.
    pub shape: Vec<usize>,
}

impl Input {
    /// The number of its values.
    pub fn width(&self) -> usize {
        self.shape.iter().product()
    }

    /// Its name without the `:0` that TensorFlow adds.
    pub(crate) fn column(&self) -> &str {
        self.name.strip_suffix(":0").unwrap_or(&self.name)
    }

    /// Refuses values of this `shape` if they are the input's with the axes in another order.
    fn check_axes(&self, shape: &[usize]) -> Result<()> {
        let [own, given] = [&self.shape, shape].map(|shape| shape.iter().filter(|&&length| length != 1).collect_vec());
        if own != given && own.iter().sorted().eq(given.iter().sorted()) {
            let Self { name, shape: own } = self;
            fail!("an event has the shape {shape:?}, but the model's input {name:?} has {own:?}; transpose the events");
        }
        Ok(())
    }

    /// The columns of its name; none if there are none.
    fn find(&self, finder: &Finder) -> Result<Vec<usize>> {
        let mut found = finder.called(self.column())?;
        // A flat table spells an array out, as in `jet_0` and `jet_1`.
        for shape in [&[self.width()], &self.shape[..]] {
            if found.is_empty() {
                let names = names::elements(self.column(), shape);
                found = names.iter().map(|name| finder.called(name)).flatten_ok().try_collect()?;
            }
        }
        finder.check_numeric(&found)?;
        if !found.is_empty() && found.len() != self.width() {
            let Self { name, shape } = self;
            fail!("{name:?} has {} values an event, but the model's input has the shape {shape:?}", found.len());
        }
        self.check_axes(&names::shape(&finder.names(&found).unwrap_or_default()))?;
        Ok(found)
    }
}

/// What is known about the features before a file is opened.
#[derive(Default)]
pub struct Expected<'a> {
    pub names: Option<Vec<String>>,
    pub width: Option<usize>,
    pub inputs: &'a [Input],
}

impl Expected<'_> {
    /// The names by which the features are looked for.
    pub fn sought(&self) -> Vec<String> {
        let inputs = self.inputs.iter().filter(|_| self.inputs.len() > 1);
        self.names.clone().unwrap_or_else(|| inputs.map(|input| input.column().into()).collect())
    }

    /// The features' names. Where the files have none, a model with several inputs gives them.
    pub fn into_names(self) -> Option<Vec<String>> {
        let values = self.inputs.iter().flat_map(|input| names::values(input.column(), &input.shape));
        self.names.or_else(|| (self.inputs.len() > 1).then(|| values.collect()))
    }

    /// The columns of the remembered names, or else of the model's inputs, if these are to be
    /// matched by name. `names` are those of the columns that are the features otherwise.
    fn by_name(&self, finder: &Finder, names: &[String]) -> Result<Option<Vec<usize>>> {
        let inputs =
            || all_found(finder, "model's inputs", self.inputs.iter().map(|input| (&input.name, input.find(finder))));
        match (&self.names, self.inputs) {
            (Some(remembered), _) if remembered == names => Ok(None),
            (Some(remembered), _) => {
                all_found(finder, "features", remembered.iter().map(|name| (name, finder.called(name)))).map(Some)
            }
            (None, [_, _, ..]) => inputs().map(Some),
            // A lone input's name is seldom a column's.
            (None, [only]) if only.width() != names.len() => Ok(inputs().ok()),
            (None, _) => Ok(None),
        }
    }

    /// Refuses `chosen` columns that have the names of the model's inputs, in another order.
    fn check_order(&self, finder: &Finder, chosen: &[usize]) -> Result<()> {
        let found: Result<Vec<usize>> = self.inputs.iter().map(|input| input.find(finder)).flatten_ok().collect();
        if self.inputs.len() > 1 && found.is_ok_and(|found| found != chosen && same_columns(&found, chosen)) {
            let inputs = listed(self.inputs.iter().map(|input| &input.name));
            fail!("the model takes {inputs}, but the trigger has these features in another order; build it anew");
        }
        Ok(())
    }
}

/// The columns that were `found` for each name, unless a name has none.
fn all_found<'a>(
    finder: &Finder,
    what: &str,
    found: impl Iterator<Item = (&'a String, Result<Vec<usize>>)>,
) -> Result<Vec<usize>> {
    let found: Vec<(&String, Vec<usize>)> =
        found.map(|(name, columns)| columns.map(|all| (name, all))).try_collect()?;
    let missing = found.iter().filter(|(_, columns)| columns.is_empty()).map(|(name, _)| name).collect_vec();
    if !missing.is_empty() {
        let (missing, offer) = (listed(missing), finder.offer());
        fail!(
            "it lacks the {what} {missing}; {offer}. If they have other names here, give all in order with --columns"
        );
    }
    Ok(found.into_iter().flat_map(|(_, columns)| columns).collect())
}

fn same_columns(a: &[usize], b: &[usize]) -> bool {
    a.iter().sorted().eq(b.iter().sorted())
}

/// The columns of numbers that are not `taken`. Lists count unless the rest have the `width`.
pub fn defaults(columns: &[Column], taken: &[usize], width: Option<usize>) -> Vec<usize> {
    let having = |roles: &[Role]| {
        let free = |index: &usize| roles.contains(&columns[*index].role) && !taken.contains(index);
        (0..columns.len()).filter(free).collect_vec()
    };
    Some(having(&[Role::Feature]))
        .filter(|plain| Some(plain.len()) == width)
        .unwrap_or_else(|| having(&[Role::Feature, Role::Listed]))
}

/// The features' columns in order, and the shape that they make. `asked` are the user's choice,
/// and `taken` serve other ends.
pub fn features(
    table: &Table,
    asked: &[String],
    taken: &[usize],
    expected: &Expected,
) -> Result<(Vec<usize>, Vec<usize>)> {
    let finder = Finder::new(&table.columns);
    let mut chosen =
        if asked.is_empty() { defaults(&table.columns, taken, expected.width) } else { finder.select(asked)? };
    if let Some(names) = finder.names(&chosen) {
        let order_matters = asked.is_empty() && expected.names.is_none() && expected.width == Some(chosen.len());
        match expected.by_name(&finder, &names) {
            Ok(Some(matched)) if asked.is_empty() || same_columns(&matched, &chosen) => chosen = matched,
            Err(error) if asked.is_empty() => return Err(error),
            _ if order_matters && !table.ordered && !names.iter().map(|name| stem(name)).all_equal() => {
                fail!("the file keeps no column order, so give the model's order with --columns; {}", finder.offer())
            }
            // The user's columns stand for features of other names.
            _ => {}
        }
        expected.check_order(&finder, &chosen)?;
    }
    finder.check_numeric(&chosen)?;
    let names = finder.names(&chosen);
    let notes = || left_out(&table.columns, taken).iter().map(|note| format!("; {note}")).join("");
    if chosen.is_empty() {
        fail!("there are no events in it: no column holds numbers to use as features{}", notes());
    }
    if let Some(width) = expected.width.filter(|&width| width != chosen.len()) {
        fail!(
            "it has {} feature columns{}; expected {width}{}. Choose the features with --columns, or name a label \
             or weight column with --labels or --weights",
            chosen.len(),
            names.map(|names| format!(" ({})", listed(names))).unwrap_or_default(),
            if asked.is_empty() { notes() } else { String::new() },
        );
    }
    let whole = table.shape.clone().filter(|shape| chosen.iter().copied().eq(0..shape.iter().product()));
    let shape = whole.or(names.map(|names| names::shape(&names))).unwrap_or(vec![chosen.len()]);
    if let [only] = expected.inputs {
        only.check_axes(&shape)?;
    }
    Ok((chosen, shape))
}

/// A sentence for each kind of column that was left out without being asked for.
pub fn left_out(columns: &[Column], used: &[usize]) -> Vec<String> {
    let kinds = [
        (Role::Index, "a row index or an event's number"),
        (Role::Text, "text"),
        (Role::Ragged, "lists, which need a length as in NAME[:10]"),
        (Role::Unreadable, "not one number per event"),
    ];
    let note = |(role, reason)| {
        let indices = (0..columns.len()).filter(|index| columns[*index].role == role && !used.contains(index));
        let names = indices.map(|index| columns[index].name.clone().unwrap_or(format!("column {index}"))).collect_vec();
        (!names.is_empty()).then(|| format!("left out as {reason}: {}", listed(names)))
    };
    kinds.into_iter().filter_map(note).collect()
}
