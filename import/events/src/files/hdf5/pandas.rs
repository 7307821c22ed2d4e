//! Frames and series as pandas' `to_hdf` stores them, in its `fixed` and `table` formats.
//!
//! pandas pickles some names and all strings. They are parsed as data, and nothing in them is run.

use std::collections::HashMap;

use hdf5_metno::{Dataset, Group, Location, types::VarLenArray};
use itertools::Itertools;
use serde_pickle::{DeOptions, Value};

use super::dataset;
use super::frame::{self, Values};
use super::library::{attribute, attribute_bytes, has_attribute};
use super::storage::Storage;
use crate::files::array::{self, Array};
use crate::table::{Request, Role, Table, check_size, damaged};
use crate::{Error, Result, fail};

/// The most categories of a column that is read.
const MAX_CATEGORIES: usize = 1 << 20;

pub fn table(group: &Group) -> Result<Table> {
    let kind = attribute(group, "pandas_type")?.unwrap_or_default();
    let description =
        format!("HDF5, the pandas {} {:?}", kind.trim_end_matches("_table"), group.name().trim_matches('/'));
    match kind.as_str() {
        "frame" => {
            let blocks = (0..count(group, "nblocks")?)
                .map(|block| Ok((labels(group, &format!("block{block}_items"))?, format!("block{block}_values"))));
            fixed(group, description, labels(group, "axis0")?, "axis1", blocks.collect::<Result<_>>()?)
        }
        "series" => fixed(group, description, vec!["0".into()], "index", vec![(vec!["0".into()], "values".into())]),
        "frame_table" | "series_table" => appendable(group, description),
        _ => fail!("it is a pandas {kind:?}; expected a frame or a series"),
    }
}

fn count(group: &Group, name: &str) -> Result<u64> {
    let count = group.attr(name)?.read_scalar()?;
    check_size(0, count).map(|()| count)
}

fn array(group: &Group, name: &str) -> Result<Array> {
    dataset::array(group.dataset(name)?, None)
}

fn is_multi(group: &Group, axis: &str) -> Result<bool> {
    Ok(attribute(group, &format!("{axis}_variety"))?.is_some_and(|variety| variety == "multi"))
}

/// The name of a column on several levels, such as `jet.pt`.
fn joined(levels: impl IntoIterator<Item = String>) -> String {
    levels.into_iter().filter(|level| !level.is_empty()).join(".")
}

/// The labels along an axis of the fixed format.
fn labels(group: &Group, axis: &str) -> Result<Vec<String>> {
    if !is_multi(group, axis)? {
        let dataset = group.dataset(axis)?;
        if has_attribute(&dataset, "PSEUDOATOM")? {
            return objects(&dataset)?.iter().map(name).collect();
        }
        return dataset::array(dataset, None)?.names();
    }
    let mut columns: Vec<Vec<String>> = Vec::new();
    for level in 0..count(group, &format!("{axis}_nlevels"))? {
        let names = labels(group, &format!("{axis}_level{level}"))?;
        let codes = array(group, &format!("{axis}_label{level}"))?.names()?;
        columns.resize(codes.len(), Vec::new());
        for (column, code) in columns.iter_mut().zip(codes) {
            column.extend(code.parse().ok().and_then(|code: usize| names.get(code).cloned()));
        }
    }
    Ok(columns.into_iter().map(joined).collect())
}

/// The columns `names`, whose `blocks` each have some of the names and the array of their values.
fn fixed(
    group: &Group,
    description: String,
    names: Vec<String>,
    index: &str,
    blocks: Vec<(Vec<String>, String)>,
) -> Result<Table> {
    let index = group.dataset(&if is_multi(group, index)? { format!("{index}_label0") } else { index.into() })?;
    if has_attribute(&index, "value_type")? && has_attribute(&index, "shape")? {
        fail!("there are no events in it");
    }
    let (mut arrays, mut values, mut width) = (Vec::new(), HashMap::new(), 0);
    for (items, block) in blocks {
        let (dataset, count) = (group.dataset(&block)?, items.len());
        if has_attribute(&dataset, "PSEUDOATOM")? {
            for (position, item) in items.into_iter().enumerate() {
                let dataset = dataset.clone();
                let text = |value: &Value| name(value).unwrap_or_default();
                let unpickle = move || Ok(objects(&dataset)?.iter().skip(position).step_by(count).map(text).collect());
                values.insert(item, Values::Pickled(Box::new(unpickle)));
            }
            continue;
        }
        // Dates and durations are stored as integers, with their type beside them.
        let is_time = has_attribute(&dataset, "value_type")?;
        match dataset::array(dataset, None)? {
            array if !is_time && array.fields.len() == count => {
                values.extend(items.into_iter().zip((width..).map(Values::Stored)));
                arrays.push(array);
                width += count;
            }
            _ => values.extend(items.into_iter().map(|item| (item, Values::Unreadable))),
        }
    }
    if arrays.is_empty() {
        arrays.push(dataset::array(index, None)?);
    }
    if !arrays.iter().map(Array::rows).all_equal() {
        return Err(damaged("the frame's columns differ in length"));
    }
    Ok(frame::table(array::table(description, arrays)?, in_order(names, values)?, &[]))
}

fn in_order(names: Vec<String>, mut values: HashMap<String, Values>) -> Result<Vec<(String, Values)>> {
    let column = |name: String| match values.remove(&name) {
        Some(values) => Ok((name, values)),
        None => fail!("the frame has two columns called {name:?}, or no values for it; give each column its own name"),
    };
    names.into_iter().map(column).collect()
}

/// The table format: records whose fields are blocks, or single columns that can be searched.
fn appendable(group: &Group, description: String) -> Result<Table> {
    let (dataset, mut values) = (group.dataset("table")?, HashMap::new());
    let stored = array::table(description, vec![dataset::array(dataset.clone(), None)?])?;
    let places: HashMap<&str, usize> =
        stored.columns.iter().filter_map(|column| column.name.as_deref()).zip(0..).collect();
    for field in names(&pickled(group, "values_cols")?)? {
        let items = names(&pickled(&dataset, &format!("{field}_kind"))?)?;
        let dtype = attribute(&dataset, &format!("{field}_dtype"))?.unwrap_or_default();
        let plain = ["float", "int", "uint", "bool", "bytes", "string"]
            .contains(&dtype.trim_end_matches(|c: char| c.is_ascii_digit()));
        let coded = attribute(&dataset, &format!("{field}_meta"))?.is_some_and(|meta| meta == "category");
        let lone = items.len() == 1;
        for (position, item) in items.into_iter().enumerate() {
            let place = places.get(if lone { field.clone() } else { format!("{field}[{position}]") }.as_str());
            let found = match place.filter(|_| plain) {
                Some(&place) if coded => categories(group, &field, place)?,
                Some(&place) => Values::Stored(place),
                None => Values::Unreadable,
            };
            values.insert(item, found);
        }
    }
    let columns = match &pickled(group, "non_index_axes")? {
        Value::List(axes)
            if let [Value::Tuple(axis)] = &axes[..]
                && let [Value::I64(1), columns] = &axis[..] =>
        {
            names(columns)?
        }
        _ => fail!("the frame is stored with its axes exchanged; save it without `axes`"),
    };
    let index =
        if attribute_bytes(group, "levels")?.is_some() { names(&pickled(group, "levels")?)? } else { Vec::new() };
    Ok(frame::table(stored, in_order(columns, values)?, &index))
}

/// The values of a column whose codes lie at `place`. Its categories are a series of their own.
fn categories(group: &Group, field: &str, place: usize) -> Result<Values> {
    let Ok(series) = group.group(&format!("meta/{field}/meta")) else { return Ok(Values::Unreadable) };
    let mut series = table(&series)?;
    let request = match series.columns.first().filter(|_| series.rows <= Some(MAX_CATEGORIES)).map(|column| column.role)
    {
        Some(Role::Feature) => Request { numbers: vec![0], text: None },
        Some(Role::Text) => Request { numbers: Vec::new(), text: Some(0) },
        _ => return Ok(Values::Unreadable),
    };
    let (mut numbers, mut texts) = (Vec::new(), Vec::new());
    series.stream(&request, |block, _| {
        numbers.extend(&block.numbers);
        texts.extend_from_slice(&block.texts);
        Ok(())
    })?;
    Ok(if texts.is_empty() { Values::Numbers(place, numbers) } else { Values::Texts(place, texts) })
}

fn unpickle(bytes: &[u8]) -> Result<Value> {
    serde_pickle::value_from_slice(bytes, DeOptions::new().replace_unresolved_globals()).map_err(damaged)
}

fn pickled(object: &Location, name: &str) -> Result<Value> {
    unpickle(&attribute_bytes(object, name)?.ok_or_else(|| damaged(format!("the frame lacks its {name}")))?)
}

/// The elements of a pickled NumPy array of objects, in row-major order.
fn objects(dataset: &Dataset) -> Result<Vec<Value>> {
    Storage::check(dataset, 0)?;
    let state = dataset.read_raw::<VarLenArray<u8>>()?.first().map(|bytes| unpickle(bytes)).transpose()?;
    if let Some(Value::Tuple(mut state)) = state
        && let Some(Value::List(elements)) = state.pop()
    {
        return Ok(elements);
    }
    fail!("a column holds Python objects that are not read; convert it with astype(str)")
}

fn name(value: &Value) -> Result<String> {
    Ok(match value {
        Value::String(text) => text.clone(),
        Value::Bytes(bytes) => String::from_utf8_lossy(bytes).into(),
        Value::I64(number) => number.to_string(),
        Value::F64(number) => number.to_string(),
        Value::Bool(truth) => u8::from(*truth).to_string(),
        Value::Tuple(_) => joined(names(value)?),
        _ => fail!("a column's name is neither text nor a plain number; rename it"),
    })
}

fn names(list: &Value) -> Result<Vec<String>, Error> {
    match list {
        Value::List(values) | Value::Tuple(values) => values.iter().map(name).collect(),
        _ => Err(damaged("the frame's names are no list")),
    }
}
