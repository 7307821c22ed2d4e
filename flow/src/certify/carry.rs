//! What becomes of a certificate and its key when their trigger is built again, retuned or updated.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use phaze_files::Readers;
use phaze_proof::{Certificate, Prover};
use phaze_trigger::{
    Trigger,
    files::{CERTIFICATE, KEY},
};

use super::voters;
use crate::{commitment, key, progress::Progress, read};

/// Before `trigger` takes its place, gives it a key, and the certificate of `earlier` if the proofs there cover it.
/// A certificate in its own folder that does not is set aside, since it holds its events.
pub(crate) fn carry_over(trigger: &Trigger, earlier: Option<&Trigger>, progress: &dyn Progress) -> Result<()> {
    let (own, manifest) = (trigger.folder()?.join(CERTIFICATE), &trigger.manifest);
    match earlier.filter(|earlier| earlier.origin().is_some()) {
        Some(earlier) => carry_key(trigger, earlier)?,
        None if manifest.model.is_some() => key::make(&commitment::key_path(trigger)?)?,
        None => {}
    }
    let mut prover = covering(trigger, &own);
    if own.exists() && prover.is_none() {
        let name = set_aside(&own, |number| format!("earlier-{CERTIFICATE}-{number}"))?;
        let name = name.strip_prefix(trigger.folder()?)?.display();
        progress.note(&format!("the certificate does not cover the new trigger; it is now {name}, in the same folder"));
    }
    let source = earlier.and_then(Trigger::origin).map(|folder| folder.join(CERTIFICATE));
    if let Some(source) = source.filter(|_| prover.is_none()) {
        prover = covering(trigger, &source);
        prover.is_some().then(|| copy(&source, &own)).transpose()?;
    }
    if let Some(prover) = prover {
        progress.step("Carrying the certificate over");
        prover.readable_by(Readers::of([&own])).set_map(&own, manifest.layout, &manifest.rule)?;
    }
    Ok(())
}

/// Gives `trigger` the key in the folder of `earlier`. Another key in its own folder is set aside, since a certificate
/// may depend on it.
pub(crate) fn carry_key(trigger: &Trigger, earlier: &Trigger) -> Result<()> {
    let Some(key) = earlier.origin().map(|folder| key::read(&folder.join(KEY))).transpose()?.flatten() else {
        return Ok(());
    };
    let own = trigger.folder()?.join(KEY);
    if own.exists() && !matches!(key::read(&own), Ok(Some(found)) if found.to_bytes() == key.to_bytes()) {
        set_aside(&own, |number| format!("earlier-proof-{number}.key"))?;
    }
    key::write_new(&own, &key)
}

/// The trigger's prover, if the certificate in `folder` is for its model and its events.
fn covering(trigger: &Trigger, folder: &Path) -> Option<Prover> {
    let certificate = Certificate::open(folder).ok().filter(|found| voters(found) == trigger.manifest.voters)?;
    commitment::certified_prover(trigger, &trigger.model().ok()?, &certificate).ok()
}

/// Moves `path` to the first free `name` beside it.
fn set_aside(path: &Path, name: impl Fn(usize) -> String) -> Result<PathBuf> {
    let mut names = (1..).map(|number| path.with_file_name(name(number)));
    let aside = names.find(|name| !name.exists()).expect("some name is free");
    fs::rename(path, &aside)?;
    Ok(aside)
}

fn copy(source: &Path, target: &Path) -> Result<()> {
    fs::create_dir(target)?;
    for entry in fs::read_dir(source)? {
        let name = entry?.file_name();
        if !name.as_encoded_bytes().starts_with(b".") {
            read::within(&source.join(&name), || Ok(phaze_files::copy(&source.join(&name), &target.join(&name))?))?;
        }
    }
    Ok(Readers::of([source]).restrict(target)?)
}
