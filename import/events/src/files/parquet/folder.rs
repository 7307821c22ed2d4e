//! A folder of Parquet files, as Spark, Dask and pyarrow write a dataset.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use walkdir::{DirEntry, WalkDir};

use crate::names::indexed;
use crate::table::{Block, Column, Request, Role, Rows, Table};
use crate::wanted::Wanted;
use crate::{Error, Result, fail};

/// How Hive spells a missing value in a folder's name.
const MISSING: &str = "__HIVE_DEFAULT_PARTITION__";

/// The files below `folder` in the order of their names, without markers such as `_SUCCESS` and hidden files.
fn parts(folder: &Path) -> impl Iterator<Item = walkdir::Result<PathBuf>> {
    let shown = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with(['_', '.']);
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(shown);
    entries.filter_ok(|entry| !entry.file_type().is_dir()).map_ok(DirEntry::into_path)
}

fn open_parquet(path: &Path) -> Result<File> {
    let mut start = Vec::new();
    if path.is_file() {
        let mut file = File::open(path)?;
        file.by_ref().take(8).read_to_end(&mut start)?;
        if super::is_parquet(&start) {
            return Ok(file.rewind().map(|()| file)?);
        }
    }
    fail!("it is no Parquet file. A folder of events holds only those; give other files one by one")
}

/// The Parquet files below `path`; none unless it is a folder.
pub fn parquet_parts(path: &Path) -> impl Iterator<Item = PathBuf> {
    path.is_dir().then(|| parts(path)).into_iter().flatten().flatten().filter(|part| open_parquet(part).is_ok())
}

/// Whether `path` is a folder with Parquet files in it.
pub fn is_parquet_folder(path: &Path) -> bool {
    parquet_parts(path).next().is_some()
}

/// The `key=value` folders in which `part` lies.
fn partitions(part: &Path) -> Vec<(String, String)> {
    let pair = |folder: &std::ffi::OsStr| {
        folder.to_str()?.split_once('=').map(|(key, value)| (unescape(key), unescape(value)))
    };
    part.parent().into_iter().flatten().filter_map(pair).collect()
}

/// Undoes escapes such as `%20`.
fn unescape(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().filter(|&first| first != MISSING).unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        match piece.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].iter().chain(&piece.as_bytes()[2..])),
            None => bytes.extend(format!("%{piece}").bytes()),
        }
    }
    String::from_utf8_lossy(&bytes).into()
}

pub fn open(folder: &Path, wanted: &Wanted) -> Result<Table> {
    if folder.join("_delta_log").exists() {
        fail!("it is a Delta table, whose files may hold deleted events; export it as plain Parquet");
    }
    let relative = |part: PathBuf| part.strip_prefix(folder).expect("a part lies in its folder").to_owned();
    let parts: Vec<PathBuf> = parts(folder).map_ok(relative).try_collect().map_err(|error| Error(error.to_string()))?;
    let description = format!("a folder of {} Parquet files", parts.len());
    let values = parts.iter().flat_map(|part| partitions(part)).collect_vec();
    let mut reader = Reader {
        folder: folder.into(),
        parts: parts.into_iter(),
        wanted: wanted.clone(),
        columns: Vec::new(),
        part: None,
    };
    let Some(first) = reader.next_part()? else {
        fail!("there are no events in it; expected a file, or a folder of Parquet files")
    };
    let mut columns = first.table.columns.clone();
    for key in values.iter().map(|(key, _)| key).unique() {
        if columns.iter().all(|column| column.name.as_ref() != Some(key)) {
            let numeric =
                values.iter().all(|(other, value)| other != key || value.is_empty() || value.parse::<f64>().is_ok());
            columns
                .push(Column { name: Some(key.clone()), role: if numeric { Role::Beside } else { Role::TextBeside } });
        }
    }
    (reader.columns, reader.part) = (columns.clone(), Some(first));
    Ok(Table::new(description, columns, None, reader))
}

struct Reader {
    folder: PathBuf,
    parts: std::vec::IntoIter<PathBuf>,
    wanted: Wanted,
    /// The columns of the first file, then the partitions' keys.
    columns: Vec<Column>,
    part: Option<Part>,
}

struct Part {
    path: PathBuf,
    table: Table,
}

fn within(path: &Path, error: Error) -> Error {
    Error(format!("{}: {error}", path.display()))
}

impl Reader {
    /// The next file that has rows.
    fn next_part(&mut self) -> Result<Option<Part>> {
        for path in self.parts.by_ref() {
            let table = open_parquet(&self.folder.join(&path)).and_then(|file| super::open(file, &self.wanted));
            let table = table.map_err(|error| within(&path, error))?;
            if table.rows != Some(0) {
                return Ok(Some(Part { path, table }));
            }
        }
        Ok(None)
    }
}

impl Part {
    /// The next rows of the folder's `columns` that `request` lists.
    fn next(&mut self, columns: &[Column], request: &Request, leading: impl Fn(&str) -> usize) -> Result<Block> {
        let partitions: HashMap<String, String> = partitions(&self.path).into_iter().collect();
        let own = &self.table.columns;
        let places: HashMap<&String, usize> =
            own.iter().zip(0..).filter_map(|(column, at)| Some((column.name.as_ref()?, at))).collect();
        // A column of this file, or else the value that its folder gives.
        let find = |index: usize, roles: &[Role]| {
            let (name, same) =
                (columns[index].name.as_ref(), own.get(index).is_some_and(|own| own.name == columns[index].name));
            let place = if same { Some(index) } else { name.and_then(|name| places.get(name).copied()) };
            match (place.filter(|&place| roles.contains(&own[place].role)), name.and_then(|name| partitions.get(name)))
            {
                (Some(place), _) => Ok(Ok(place)),
                (None, Some(value)) => Ok(Err(value)),
                _ => fail!(
                    "it lacks the first file's column {:?}, or has another type in it",
                    name.cloned().unwrap_or(index.to_string())
                ),
            }
        };
        let numeric = [Role::Feature, Role::Listed, Role::Index, Role::Beside];
        let numbers: Vec<_> = request.numbers.iter().map(|&index| find(index, &numeric)).try_collect()?;
        let text = request.text.map(|index| find(index, &[Role::Text])).transpose()?;
        // A list that is taken whole must be as long as in the first file.
        let is_listed = |column: &&Column| column.role == Role::Listed;
        let array = |column: &Column| indexed(column.name.as_deref().unwrap_or_default()).0.to_owned();
        let [first, this] = [columns, own].map(|columns| columns.iter().filter(is_listed).counts_by(array));
        let mut lists = request.numbers.iter().map(|&index| &columns[index]).filter(is_listed).map(array).dedup();
        if let Some(list) = lists.find(|list| leading(list) == 0 && first.get(list) != this.get(list)) {
            fail!(
                "the lists {list:?} have another length than in the first file; choose their leading objects, as in --columns '{list}[:10]'"
            );
        }
        let stored = Request { numbers: numbers.iter().flatten().copied().collect(), text: text.and_then(Result::ok) };
        let mut block = self.table.reader.next(&stored)?;
        if stored.numbers.len() < numbers.len() {
            let given =
                numbers.iter().map(|found| found.err().map(|value| value.parse().unwrap_or(f64::NAN))).collect_vec();
            let (mut stored, cells) = (block.numbers.into_iter(), given.iter().cycle().take(block.rows * given.len()));
            block.numbers = cells.filter_map(|given| given.or_else(|| stored.next())).collect();
        }
        if let Some(Err(value)) = text {
            block.texts = vec![value.clone(); block.rows];
        }
        Ok(block)
    }
}

impl Rows for Reader {
    fn next(&mut self, request: &Request) -> Result<Block> {
        while let Some(part) = &mut self.part {
            let block =
                part.next(&self.columns, request, self.wanted.leading()).map_err(|error| within(&part.path, error))?;
            if block.rows > 0 {
                return Ok(block);
            }
            self.part = self.next_part()?;
        }
        Ok(Block::default())
    }
}
