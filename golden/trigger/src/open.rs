//! Opens a trigger's folder.

use std::path::Path;

use phaze_files::{Pin, Readers};
use phaze_map::{Layout, Table};
use phaze_net::{EarlyExit, packing};
use serde::Deserialize;

use crate::{
    Cause, Error, Manifest, Trigger,
    files::{EARLY_EXIT, FORMAT, Files, MANIFEST, MAP, MODEL, json},
    format1,
    manifest::inputs_digest,
};

impl Trigger {
    /// Whether `folder` looks like a trigger.
    pub fn is_at(folder: &Path) -> bool {
        folder.join(MANIFEST).exists()
    }

    /// Opens a trigger, and checks that its early exit and map are the ones that were built.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let trigger = Self::open_unchecked(folder)?;
        let Manifest { early_exit, map, rule, features, inputs, .. } = &trigger.manifest;
        let parts = [
            (EARLY_EXIT, trigger.early_exit.digest() == *early_exit),
            (MAP, trigger.table.digest(rule) == *map),
            ("trigger.json: features", inputs_digest(features) == *inputs),
        ];
        if let Some((file, _)) = parts.iter().find(|(_, intact)| !intact) {
            let problem = format!("it does not match its digest in {MANIFEST}; restore it or build again");
            return Err(trigger.files.blame(file, problem));
        }
        Ok(trigger)
    }

    /// Opens a trigger whose files may have been changed, to say how they differ from a certificate.
    pub fn open_unchecked(folder: &Path) -> Result<Self, Error> {
        if !Self::is_at(folder) {
            let name = folder.display();
            return Err(Error::Unsuitable(format!(
                "{name} is not a trigger: it has no {MANIFEST}; `phaze build` makes one"
            )));
        }
        let files = Files::Folder(Pin::new(folder)?);
        files.screen()?;
        let mut manifest = files.read(MANIFEST, manifest)?;
        let early_exit: EarlyExit = match manifest.format {
            1 => {
                format1::migrate(&mut manifest, &files)?;
                files.read(EARLY_EXIT, json::<format1::Exit>)?.into()
            }
            _ => files.read(EARLY_EXIT, json)?,
        };
        early_exit.check(&manifest.features).map_err(|error| files.blame(MANIFEST, error))?;
        let code_bits = packing::width(early_exit.graph.outputs());
        manifest.layout.check(code_bits).map_err(|error| files.blame(MANIFEST, error))?;
        let table = files.read(MAP, |content| map(content, manifest.layout))?;
        let shared = (early_exit.trunk > 0).then_some(EARLY_EXIT);
        let readers = Readers::of(["", MODEL].into_iter().chain(shared).map(|name| folder.join(name)));
        Ok(Self {
            clock_mhz: manifest.config.options().clock_mhz,
            manifest,
            early_exit,
            table,
            readers,
            key_file: None,
            files,
        })
    }
}

fn manifest(content: &[u8]) -> Result<Manifest, Cause> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    let Version { format } = json(content)?;
    if !(1..=FORMAT).contains(&format) {
        return Err(format!("it has format {format}, and this phaze reads formats up to {FORMAT}; upgrade it").into());
    }
    let manifest: Manifest = json(content)?;
    manifest.config.check()?;
    Ok(manifest)
}

fn map(content: &[u8], layout: Layout) -> Result<Table, Cause> {
    let lines = str::from_utf8(content)?.lines().map(str::trim).zip(1..);
    let lines = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with("//"));
    let word =
        |(line, number): (_, usize)| u128::from_str_radix(line, 16).map_err(|error| format!("line {number}: {error}"));
    // One word too many is enough to refuse it.
    Ok(Table::from_words(layout, lines.take(layout.words() + 1).map(word).collect::<Result<_, _>>()?)?)
}
