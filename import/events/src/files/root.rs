//! ROOT's TTree and RNTuple, which `root.py` reads with uproot.
//!
//! The script lists each [`Tree`], is sent an [`Order`], and then sends blocks as `remote` describes.

use std::os::{fd::OwnedFd, unix::net::UnixStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use itertools::Itertools;
use phaze_tools::Packages;
use serde::{Deserialize, Serialize};

use super::list;
use super::remote::Link;
use crate::columns::narrow;
use crate::table::{Block, Column, Request, Role, Rows, Table, check_size};
use crate::wanted::Wanted;
use crate::{Error, Result, fail, listed};

const UPROOT: Packages = Packages { name: "uproot", requirements: "uproot==5.7.9" };
/// Succeeds in a Python whose uproot is of that release's series, or later.
const HAS_UPROOT: &str =
    "from importlib.metadata import version; assert [*map(int, version('uproot').split('.')[:2])] >= [5, 7]";
/// Of a file's several trees, the one that holds the events by convention.
const USUAL_TREE: &str = "Events";

#[derive(Deserialize)]
struct Tree {
    path: String,
    rows: u64,
    ordered: bool,
    leaves: Vec<Leaf>,
}

#[derive(Deserialize)]
struct Leaf {
    /// The branch or the top field, and the fields below it.
    top: String,
    fields: Vec<String>,
    kind: Role,
    /// Whether an entry is a list of arrays of the shape, and not one such array.
    ragged: bool,
    shape: Vec<usize>,
}

impl Leaf {
    fn name(&self) -> String {
        [&self.top].into_iter().chain(&self.fields).join(".")
    }
}

/// The columns to send: each a leaf and an element of it, and a leaf of text.
#[derive(Serialize)]
struct Order {
    tree: String,
    numbers: Vec<(usize, usize)>,
    text: Option<usize>,
}

/// Python, away from the user's folder, whose files it would import.
fn command(python: &Path, script: &str) -> Command {
    let mut command = Command::new(python);
    command.args(["-c", script]).current_dir("/").env("OPENBLAS_NUM_THREADS", "1").stderr(Stdio::null());
    command
}

/// A Python with uproot: the one that the user names, the one that was installed, the one on the PATH, or a new one.
fn python() -> Result<PathBuf> {
    if let Some(python) = std::env::var_os("PHAZE_PYTHON") {
        let python = PathBuf::from(python);
        return Ok(if python.components().count() > 1 { std::path::absolute(python)? } else { python });
    }
    let usual = Path::new("python3");
    if !UPROOT.are_installed() && command(usual, HAS_UPROOT).status().is_ok_and(|status| status.success()) {
        return Ok(usual.into());
    }
    let programs = UPROOT.install(|home| eprintln!("Installing uproot in {}", home.display())).map_err(|error| {
        Error(format!(
            "ROOT files are read with uproot, and installing it needs Python 3.10 or later with venv and pip. \
             PHAZE_PYTHON can name a Python that has it. {error}"
        ))
    })?;
    Ok(programs.join("python"))
}

/// The script, which ends when it is no longer needed.
struct Script(Child);

impl Drop for Script {
    fn drop(&mut self) {
        // Either fails only if the script is gone already.
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn start(path: &Path) -> Result<Link> {
    let (python, (ours, theirs)) = (python()?, UnixStream::pair()?);
    let mut command = command(&python, include_str!("root.py"));
    command.arg(std::path::absolute(path)?).stdin(OwnedFd::from(theirs.try_clone()?)).stdout(OwnedFd::from(theirs));
    let mut script =
        Script(command.spawn().map_err(|error| Error(format!("cannot start {}: {error}", python.display())))?);
    Ok(Link::new(ours, move || {
        let script = &mut script;
        match script.0.wait().map(|status| status.code()) {
            Ok(Some(_)) => Error(format!("{} cannot run uproot 5.7 or later; install it there", python.display())),
            _ => Error("uproot made no progress in it, or was killed; is it damaged?".into()),
        }
    }))
}

pub fn open(path: &Path, name: Option<&str>, wanted: &Wanted) -> Result<Table> {
    let mut link = start(path)?;
    let (tree, chosen) = choose(link.reply()?, name.unwrap_or_default().trim_matches('/'), wanted)?;
    check_size(tree.rows, tree.leaves.len() as u64)?;
    let (leading, mut columns, mut places) = (wanted.leading(), Vec::new(), Vec::new());
    for (index, leaf) in tree.leaves.iter().enumerate() {
        let name = leaf.name();
        let laid_out = match leaf.kind {
            Role::Feature => list::columns(&name, leaf.ragged, &leaf.shape, leading(&name))?,
            role => vec![(Column { name: Some(name), role }, 0)],
        };
        for (column, element) in laid_out {
            columns.push(column);
            places.push((index, element));
        }
        check_size(0, columns.len() as u64)?;
    }
    let description = format!("ROOT, the tree {:?} of {} entries", tree.path, tree.rows);
    let reader = Reader { link, tree: tree.path.clone(), places };
    let table = Table {
        path: tree.path,
        ordered: tree.ordered,
        ..Table::new(description, columns, Some(tree.rows as usize), reader)
    };
    if chosen.is_empty() { Ok(table) } else { narrow(table, chosen) }
}

/// The tree that `name` means, and what is left of the name to choose its columns.
fn choose<'a>(mut trees: Vec<Tree>, name: &'a str, wanted: &Wanted) -> Result<(Tree, &'a str)> {
    let all = listed(trees.iter().map(|tree| &tree.path));
    for (path, columns) in [(name, "")].into_iter().chain(name.rsplit_once('/')) {
        if let Some(named) = trees.iter().position(|tree| tree.path == path) {
            return Ok((trees.swap_remove(named), columns));
        }
    }
    let names = |tree: &Tree| tree.leaves.iter().map(Leaf::name).collect_vec();
    let sought = Wanted { names: name.split(',').map(Into::into).collect(), ..Wanted::default() };
    let found =
        |tree: &Tree| if name.is_empty() { wanted } else { &sought }.found_in(names(tree).iter().map(String::as_str));
    match trees.into_iter().max_set_by_key(|tree| (found(tree), tree.path == USUAL_TREE)).into_iter().exactly_one() {
        _ if all.is_empty() => fail!("it holds no TTree and no RNTuple"),
        Ok(tree) if name.is_empty() || found(&tree) > 0 => Ok((tree, name)),
        _ if name.is_empty() => fail!("it holds the trees {all}; choose one as FILE:NAME"),
        _ => fail!("it has no tree {name:?}, nor one with such a branch; the trees are {all}"),
    }
}

struct Reader {
    link: Link,
    tree: String,
    /// Each column's leaf and element.
    places: Vec<(usize, usize)>,
}

impl Rows for Reader {
    fn next(&mut self, request: &Request) -> Result<Block> {
        let numbers = request.numbers.iter().map(|&column| self.places[column]).collect();
        let order = Order { tree: self.tree.clone(), numbers, text: request.text.map(|column| self.places[column].0) };
        self.link.block(&order, request.numbers.len())
    }
}
