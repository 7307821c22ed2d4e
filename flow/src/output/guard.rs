//! The places that no output of a user's choosing may take.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use phaze_events::{Beside, Data, Source};
use phaze_files::{HIDDEN, parent, resolve, same_file};
use walkdir::WalkDir;

use super::listing::{Kind, Listing};

/// A kind of folder that commands read back. Each is known by its files, since a copy may lack the
/// hidden list of them.
struct Stored {
    name: &'static str,
    /// Such a folder has these.
    signs: &'static [&'static str],
    /// The names that it keeps for itself, with all below them. One that ends in `*` stands for any ending.
    parts: &'static [&'static str],
}

#[rustfmt::skip]
static STORED: [Stored; 5] = [
    Stored {
        name: "trigger",
        signs: &["trigger.json", "map.hex"],
        parts: &[
            "trigger.json", "early_exit.json", "model.bin", "votes.json", "map.hex", "test_events.npy", "report.json",
            "report.html", "backgrounds.json", "rtl", "shell", "vhdl", "emulator", "synth", "proving", "certificate", "earlier-certificate-*",
            "proof.key", "earlier-proof-*",
        ],
    },
    Stored { name: "certificate", signs: &["statement.bin", "registration.bin"], parts: &["*"] },
    Stored {
        name: "watch",
        signs: &["log.json", "version-0000"],
        parts: &["log.json", "waiting*", "set-aside-*", "version-*"],
    },
    Stored { name: "certificate", signs: &["continuation.bin", "tokens.bin"], parts: &["*"] },
    Stored { name: "split trigger", signs: &["shard-0/trigger.json"], parts: &["shard-*"] },
];

fn stored(folder: &Path) -> Option<&'static Stored> {
    STORED.iter().find(|stored| stored.signs.iter().all(|sign| folder.join(sign).exists()))
}

/// The kind of stored folder that `folder` is, if it keeps the path `name` for itself.
fn keeper(folder: &Path, name: &Path) -> Option<&'static str> {
    let stored = stored(folder)?;
    let first = name.iter().next()?.to_string_lossy();
    let matches = |part: &&str| part.strip_suffix('*').map_or(first == *part, |start| first.starts_with(start));
    // A version or a shard is a trigger, which has room for the user's files and decides for itself.
    let nested = name.iter().count() > 1 && folder.join(&*first).join(STORED[0].signs[0]).exists();
    let kept = stored.parts.iter().any(matches) && !nested;
    let listed = || Listing::read(folder).is_ok_and(|listing| listing.is_some_and(|listing| listing.has(name)));
    (kept || listed()).then_some(stored.name)
}

/// Checks that writing the file or folder `out` would destroy none of `inputs`, and no part of a trigger,
/// a certificate or a watch. An input may be `FILE:NAME`, or a folder. No link hides anything.
pub fn check(out: &Path, inputs: &[PathBuf]) -> Result<()> {
    let attempt = || {
        // With its folder's links followed, with its own too, and with none.
        let places =
            [resolve(parent(out))?.join(out.file_name().unwrap_or_default()), resolve(out)?, std::path::absolute(out)?];
        places.iter().filter(|place| place.iter().all(|name| name != "..")).try_for_each(|place| check_place(place))?;
        for input in inputs.iter().flat_map(|input| without_names(input)) {
            check_input(out, input)?;
        }
        anyhow::Ok(())
    };
    attempt().with_context(|| format!("cannot write {}", out.display()))
}

fn check_place(place: &Path) -> Result<()> {
    let hidden = place.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(HIDDEN.as_bytes()));
    ensure!(!hidden, "names that start with {HIDDEN} are phaze's own; choose another name");
    for folder in place.ancestors().skip(1) {
        if let Some(kind) = keeper(folder, place.strip_prefix(folder)?) {
            bail!("it is a part of a {kind}, {}; choose another name", folder.display());
        }
    }
    Ok(())
}

fn check_input(out: &Path, input: &Path) -> Result<()> {
    match (out.is_dir(), input.is_dir()) {
        (false, false) => {
            ensure!(!(out.is_file() && same_file(out, input)), "it is an input of this command; choose another name");
        }
        // All of a folder is read, but of a trigger only its own files. A link among them may lead to `out`.
        (false, true) if out.is_file() => {
            let name =
                |entry: &walkdir::DirEntry| entry.path().strip_prefix(input).map(Path::to_owned).unwrap_or_default();
            let parts = WalkDir::new(input).follow_links(true).into_iter();
            let mut parts = parts.filter_entry(|entry| {
                entry.depth() != 1 || stored(input).is_none() || keeper(input, &name(entry)).is_some()
            });
            if let Some(part) = parts.find_map(|part| part.ok().filter(|part| same_file(out, part.path()))) {
                bail!("it is {}, an input of this command; choose another name", part.path().display());
            }
        }
        (true, false) => {
            let mut replaced = Listing::read(out)?.into_iter().flat_map(|listing| listing.files);
            let lost = replaced.any(|name| same_file(&out.join(name), input));
            ensure!(!lost, "that would replace {}, an input of this command; move it away", input.display());
        }
        // A trigger may be made from the one that it replaces.
        (true, true) => {
            let trigger = Listing::read(out)?.is_some_and(|listing| listing.kind == Kind::Trigger.name());
            ensure!(trigger || !same_file(out, input), "it is an input of this command; choose another name");
        }
        (false, true) => {}
    }
    Ok(())
}

/// `source`, and each `FILE` that it may mean as `FILE:NAME`.
fn without_names(source: &Path) -> Vec<&Path> {
    let text = source.to_str().unwrap_or_default();
    text.match_indices(':').map(|(end, _)| Path::new(&text[..end])).chain([source]).collect()
}

/// What `source` names, as inputs for [`check`].
pub fn input_files(source: &Source) -> Vec<PathBuf> {
    let files = || source.parts.iter().filter_map(Data::file);
    let sides = source.besides().filter_map(Beside::apart).chain(&source.scores).filter_map(Data::file);
    let parts = files().flat_map(without_names).flat_map(phaze_events::parquet_parts);
    files().chain(sides).map(PathBuf::from).chain(parts).collect()
}
