//! Parquet files, and folders of them.

mod cells;
pub mod folder;
mod list;
mod schema;

use std::fs::File;

use itertools::Itertools;
use parquet::basic::Compression;
use parquet::column::reader::ColumnReader;
use parquet::file::reader::{FileReader, SerializedFileReader};

use self::list::List;
use self::schema::{Leaf, Pandas};
use crate::table::{Block, Column, Request, Role, Rows, Table, check_size, damaged};
use crate::wanted::Wanted;
use crate::{Error, Result, fail, names};

/// Whether a file that begins with `start` is Parquet, and no text that begins with `PAR1`.
pub fn is_parquet(start: &[u8]) -> bool {
    matches!(start, [b'P', b'A', b'R', b'1', ..b'\t' | 0x0e..b' ' | b'&', ..])
}

/// Where a column is stored.
#[derive(Clone, Copy)]
struct Place {
    leaf: usize,
    /// Its position among the values of a list.
    element: usize,
}

pub fn open(file: File, wanted: &Wanted) -> Result<Table> {
    let file = SerializedFileReader::new(file).map_err(damaged)?;
    let (metadata, groups) = (file.metadata().file_metadata(), file.metadata().row_groups());
    let rows = groups.iter().fold(0u64, |rows, group| rows.saturating_add(group.num_rows() as u64));
    check_size(rows, metadata.schema_descr().num_columns() as u64)?;
    if rows != metadata.num_rows() as u64 {
        return Err(damaged("its row counts disagree"));
    }
    let mut chunks = groups.iter().flat_map(|group| group.columns());
    if chunks.clone().any(|chunk| chunk.file_path().is_some_and(|path| !path.is_empty())) {
        fail!("it only describes other Parquet files; give their folder");
    }
    if chunks.any(|chunk| matches!(chunk.compression(), Compression::BROTLI(_) | Compression::LZO)) {
        fail!("it is compressed with Brotli or LZO; write it with snappy, gzip, lz4 or zstd");
    }
    let leaves = schema::leaves(metadata.schema());
    let mut reader =
        Reader { file, leaves, lists: Vec::new(), places: Vec::new(), group: 0, left: 0, done: 0, open: Vec::new() };
    let mut columns = reader.columns(wanted)?;
    // A frame without names has its positions as names.
    let features = columns.iter().filter(|column| column.role == Role::Feature);
    if features.zip(0..).all(|(column, index)| column.name == Some(index.to_string())) {
        columns.iter_mut().filter(|column| column.role == Role::Feature).for_each(|column| column.name = None);
    }
    Ok(Table::new(
        format!("Parquet, {rows} rows of {} columns", reader.leaves.len()),
        columns,
        Some(rows as usize),
        reader,
    ))
}

struct Reader {
    file: SerializedFileReader<File>,
    leaves: Vec<Leaf>,
    /// The shape of each leaf that is a list of numbers.
    lists: Vec<Option<List>>,
    places: Vec<Place>,
    /// The next row group, the rows that are left in this one, and those that were read.
    group: usize,
    left: usize,
    done: usize,
    /// The requested leaves of this row group, each with its columns' positions in the request.
    open: Vec<(ColumnReader, Vec<(usize, Place)>)>,
}

impl Reader {
    /// Lays the leaves out as columns: a list has one for each value that is `wanted`, or that every event has.
    fn columns(&mut self, wanted: &Wanted) -> Result<Vec<Column>> {
        let metadata = self.file.metadata().file_metadata();
        let (pandas, leading) = (Pandas::of(metadata), wanted.leading());
        let (index, times, mut columns) = (pandas.index(), pandas.times(), Vec::new());
        for (leaf, stored) in self.leaves.iter().enumerate() {
            let (name, role) = (stored.name.as_str(), schema::role(stored, &metadata.schema_descr().column(leaf)));
            let outer = stored.list.as_ref().filter(|_| role == Role::Feature);
            let mut list = outer.map(|outer| List::of(&self.file, leaf, outer.empty)).transpose()?.flatten();
            let laid_out = match (&mut list, role) {
                (Some(List { shape, .. }), _) => {
                    let (elements, size) = (shape.columns(name, leading(name))?, shape.size());
                    // Where leading objects are asked for, the lists may vary after all.
                    shape.length = shape.length.filter(|_| leading(name) == 0);
                    elements
                        .into_iter()
                        .map(|(column, element)| (column, element / size, Place { leaf, element }))
                        .collect()
                }
                (None, role) => {
                    let role = match role {
                        Role::Feature if outer.is_some() || times.contains(&name) => Role::Unreadable,
                        Role::Feature if index.contains(&name) || names::is_counter(name) => Role::Index,
                        role => role,
                    };
                    vec![(Column { name: Some(name.into()), role }, 0, Place { leaf, element: 0 })]
                }
            };
            columns.extend(laid_out);
            self.lists.push(list);
            check_size(0, columns.len() as u64)?;
        }
        // The fields of a list of records come object by object.
        let outer = |place: &Place| &self.leaves[place.leaf].list;
        columns
            .chunk_by_mut(|a, b| outer(&a.2) == outer(&b.2))
            .for_each(|list| list.sort_by_key(|&(_, object, _)| object));
        self.places = columns.iter().map(|&(.., place)| place).collect();
        Ok(columns.into_iter().map(|(column, ..)| column).collect())
    }

    fn open_group(&mut self, request: &Request) -> Result<()> {
        let group = self.file.get_row_group(self.group).map_err(damaged)?;
        let places = request.numbers.iter().chain(&request.text).map(|&column| self.places[column]).enumerate();
        let leaves = places.into_group_map_by(|(_, place)| place.leaf).into_iter().sorted_by_key(|&(leaf, _)| leaf);
        let open = leaves.map(|(leaf, places)| group.get_column_reader(leaf).map(|reader| (reader, places)));
        self.open = open.try_collect().map_err(damaged)?;
        (self.group, self.left) = (self.group + 1, group.metadata().num_rows() as usize);
        Ok(())
    }

    /// About how many values the open leaves have in a row.
    fn stored_width(&self) -> usize {
        let group = self.file.metadata().row_group(self.group - 1);
        let each = |leaf: usize| (group.column(leaf).num_values() / group.num_rows()).clamp(1, 1 << 20) as usize;
        self.open.iter().map(|(_, places)| each(places[0].1.leaf)).sum()
    }
}

impl Rows for Reader {
    fn next(&mut self, request: &Request) -> Result<Block> {
        while self.left == 0 {
            if self.group == self.file.num_row_groups() {
                return Ok(Block::default());
            }
            self.open_group(request)?;
        }
        let width = request.numbers.len();
        let rows = Request::block_rows(self.stored_width().max(width)).min(self.left);
        let mut block = Block { rows, numbers: vec![f64::NAN; rows * width], ..Block::default() };
        for (reader, places) in &mut self.open {
            let (position, Place { leaf, .. }) = places[0];
            let column = self.file.metadata().file_metadata().schema_descr().column(leaf);
            if position == width {
                block.texts = cells::texts(reader, &column, rows)?;
                continue;
            }
            let cells = cells::numbers(reader, &column, rows)?;
            let Some(list) = &self.lists[leaf] else {
                for &(position, _) in places.iter() {
                    let numbers = block.numbers[position..].iter_mut().step_by(width);
                    numbers.zip(&cells.values).for_each(|(number, &value)| *number = value);
                }
                continue;
            };
            let filled = list.each(&cells, |row, values| {
                for &(position, Place { element, .. }) in places.iter() {
                    block.numbers[row * width + position] = values.get(element).copied().unwrap_or(0.0);
                }
            });
            filled.map_err(|row| {
                let (place, name) = (block.place(self.done, row), &self.leaves[leaf].name);
                Error(format!(
                    "{place}, column {name:?}: the list has another shape than those before. If the number of \
                     objects varies, choose the leading ones, as in --columns '{name}[:10]'"
                ))
            })?;
        }
        (self.left, self.done) = (self.left - rows, self.done + rows);
        Ok(block)
    }
}
