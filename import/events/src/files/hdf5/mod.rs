//! HDF5 files, through the format's own library. MATLAB's 7.3 files and pandas' stores are such files.

mod blosc2;
mod dataset;
mod element;
mod filters;
mod frame;
mod isolated;
mod library;
mod pandas;
mod storage;
mod unpack;

use std::collections::{HashSet, VecDeque};
use std::os::unix::fs::FileExt;
use std::path::Path;

use hdf5_metno::{File, Group, LinkType, LocationType};

use self::library::{attribute, has_attribute};
use super::container::{Container, Content, Member};
use crate::table::{Table, check_size};
use crate::wanted::Wanted;
use crate::{Error, Result};

/// Whether `file` has HDF5's signature. A user block, as MATLAB writes, can stand before it.
pub fn is_hdf5(file: &std::fs::File) -> bool {
    let at = |offset| {
        let mut signature = [0; 8];
        file.read_exact_at(&mut signature, offset).ok().map(|()| signature)
    };
    [0].into_iter()
        .chain((9..40).map(|power| 1 << power))
        .map_while(at)
        .any(|signature| signature == *b"\x89HDF\r\n\x1a\n")
}

pub fn open(path: &Path, name: Option<&str>, wanted: &Wanted) -> Result<Table> {
    isolated::table(|| {
        library::configure();
        let file = library::open(path)?;
        filters::register()?;
        let members = members(&file, name.unwrap_or_default().trim_matches('/'), wanted.width)?;
        Container { format: "HDF5", members, ordered: false, wanted }.table(name)
    })
}

fn join(group: &str, name: &str) -> String {
    if group.is_empty() { name.into() } else { format!("{group}/{name}") }
}

/// The group at `path`, unless it is a pandas frame.
fn plain_group(file: &File, path: &str) -> Option<Group> {
    file.group(&format!("/{path}")).ok().filter(|group| has_attribute(group, "pandas_type").is_ok_and(|frame| !frame))
}

/// Whether a group holds only what MATLAB or PyTables need themselves.
fn is_internal(path: &str, group: &Group) -> Result<bool> {
    Ok(["#refs#", "#subsystem#"].contains(&path) || attribute(group, "CLASS")?.is_some_and(|class| class == "TINDEX"))
}

/// The members among which `name` chooses: all in the group that it names, or those beside the array that it does.
fn members(file: &File, name: &str, width: Option<usize>) -> Result<Vec<Member>> {
    let (mut scope, mut below) = (String::new(), true);
    for part in name.split('/').filter(|part| !part.is_empty()) {
        let path = join(&scope, part);
        if plain_group(file, &path).is_none() {
            below = !file.link_exists(&path);
            break;
        }
        scope = path;
    }
    let (mut members, mut seen, mut groups) = (Vec::new(), HashSet::new(), Vec::new());
    // Hard links come first, so that an object is listed under its own path.
    let mut pending = VecDeque::from([(scope.clone(), LinkType::Hard)]);
    while let Some((path, link)) = pending.pop_front() {
        let absolute = format!("/{path}");
        let mut visit = || -> Result<Option<Content>> {
            let object = match file.loc_info_by_name(&absolute) {
                Err(_) if link != LinkType::Hard => {
                    let target = library::link_target(file, &absolute)?;
                    return Err(Error(format!("it is a link to {target}, which cannot be opened; is it missing?")));
                }
                object => object?,
            };
            let identity = |object: hdf5_metno::LocationInfo| format!("{:?}", (object.fileno, object.token));
            match object.loc_type {
                LocationType::Dataset => {
                    // Another file keeps its number only while it is open.
                    let dataset = file.dataset(&absolute)?;
                    let kind = if seen.insert(identity(dataset.loc_info()?)) { Content::Array } else { Content::Alias };
                    Ok(Some(dataset::array(dataset, width).map_or_else(Content::Unfit, kind)))
                }
                LocationType::Group => {
                    let group = file.group(&absolute)?;
                    let new = seen.insert(identity(group.loc_info()?));
                    groups.push(group.clone());
                    if has_attribute(&group, "pandas_type")? && (new || !below) {
                        return Ok(Some(Content::Frame(pandas::table(&group)?)));
                    }
                    if has_attribute(&group, "MATLAB_sparse")? {
                        return Ok(Some(Content::Unfit(Error(
                            "it is a sparse MATLAB matrix; save it with full()".into(),
                        ))));
                    }
                    if new && (below || path == scope) && !is_internal(&path, &group)? {
                        for (name, link) in links(&group)?.into_iter().rev() {
                            let add = if link == LinkType::Hard { VecDeque::push_front } else { VecDeque::push_back };
                            add(&mut pending, (join(&path, &name), link));
                        }
                    }
                    Ok(None)
                }
                _ => Ok(None),
            }
        };
        match visit() {
            Ok(content) => members.extend(content.map(|content| Member { path, content })),
            // Only what a link leads to, or a frame, can be beyond reach in a file that is whole.
            Err(error)
                if link != LinkType::Hard || file.group(&absolute).is_ok() && plain_group(file, &path).is_none() =>
            {
                members.push(Member { path, content: Content::Broken(error) });
            }
            Err(error) => return Err(error),
        }
        check_size(0, (members.len() + pending.len()).max(groups.len()) as u64)?;
    }
    members.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(members)
}

fn links(group: &Group) -> Result<Vec<(String, LinkType)>> {
    let mut links = Vec::new();
    group.iter_visit_default(|name, link| {
        links.push((name.to_owned(), link.link_type));
        Ok(())
    })?;
    Ok(links)
}
