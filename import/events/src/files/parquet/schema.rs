//! What the leaves of a Parquet schema hold.

use parquet::basic::{ConvertedType, LogicalType, Repetition, Type as Physical};
use parquet::file::metadata::FileMetaData;
use parquet::schema::types::{ColumnDescriptor, Type};
use serde_json::Value;

use crate::table::Role;

/// One stored column.
#[derive(Clone, Default)]
pub struct Leaf {
    /// The names of the records around it and its own, with dots between.
    pub name: String,
    /// The outermost list around it, if there is one.
    pub list: Option<Outer>,
    in_map: bool,
    /// Its definition level.
    level: i16,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Outer {
    pub name: String,
    /// The definition level at which the list is there, but empty.
    pub empty: i16,
}

/// The leaves below `root`, in the order in which they are stored.
pub fn leaves(root: &Type) -> Vec<Leaf> {
    let mut leaves = Vec::new();
    // Each node, with its parent as a leaf, and whether it only wraps a list's elements.
    let mut pending: Vec<_> = root.get_fields().iter().rev().map(|node| (&**node, Leaf::default(), false)).collect();
    while let Some((node, mut leaf, wraps)) = pending.pop() {
        let (info, name) = (node.get_basic_info(), node.name());
        if !wraps && !name.is_empty() {
            leaf.name = if leaf.name.is_empty() { name.into() } else { format!("{}.{name}", leaf.name) };
        }
        let repeated = info.repetition() == Repetition::REPEATED;
        if repeated {
            leaf.list.get_or_insert(Outer { name: leaf.name.clone(), empty: leaf.level });
        }
        leaf.level += i16::from(info.repetition() != Repetition::REQUIRED);
        leaf.in_map |= matches!(info.converted_type(), ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE);
        if node.is_primitive() {
            leaves.push(leaf);
            continue;
        }
        // Old writers leave out the level between a list and a record, and call the record as below.
        let middle = wraps && repeated && node.get_fields().len() == 1 && name != "array" && !name.ends_with("_tuple");
        let is_list =
            info.converted_type() == ConvertedType::LIST || info.logical_type_ref() == Some(&LogicalType::List);
        pending.extend(node.get_fields().iter().rev().map(|child| (&**child, leaf.clone(), is_list || middle)));
    }
    leaves
}

/// What pandas noted about the frame that it saved.
pub struct Pandas(Value);

impl Pandas {
    pub fn of(metadata: &FileMetaData) -> Self {
        let entry = metadata.key_value_metadata().into_iter().flatten().find(|entry| entry.key == "pandas");
        Self(entry.and_then(|entry| entry.value.as_ref()?.parse().ok()).unwrap_or_default())
    }

    pub fn index(&self) -> Vec<&str> {
        self.0["index_columns"].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
    }

    /// The columns of durations and periods, which Parquet stores as plain integers.
    pub fn times(&self) -> Vec<&str> {
        let is_time =
            |kind: &str| kind.starts_with("timedelta") || kind.starts_with("period") || kind.starts_with("duration");
        let columns = self.0["columns"].as_array().into_iter().flatten();
        let times = columns.filter(|column| column["numpy_type"].as_str().is_some_and(is_time));
        times.filter_map(|column| column["field_name"].as_str()).collect()
    }
}

/// What one value of a leaf is good for.
pub fn role(leaf: &Leaf, column: &ColumnDescriptor) -> Role {
    use ConvertedType::*;
    let whole =
        matches!(column.converted_type(), INT_8 | INT_16 | INT_32 | INT_64 | UINT_8 | UINT_16 | UINT_32 | UINT_64);
    let plain = column.converted_type() == NONE && column.logical_type_ref().is_none();
    match column.physical_type() {
        _ if leaf.in_map => Role::Unreadable,
        _ if column.converted_type() == DECIMAL || column.logical_type_ref() == Some(&LogicalType::Float16) => {
            Role::Feature
        }
        Physical::BOOLEAN | Physical::FLOAT | Physical::DOUBLE | Physical::INT32 | Physical::INT64
            if plain || whole =>
        {
            Role::Feature
        }
        Physical::BYTE_ARRAY if leaf.list.is_none() && (plain || matches!(column.converted_type(), UTF8 | ENUM)) => {
            Role::Text
        }
        _ => Role::Unreadable,
    }
}
