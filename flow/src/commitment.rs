//! Whether a trigger's `model.bin` is the model that its certificate speaks of.
//!
//! The digest in `trigger.json` only shows damage, since whoever swaps the model can swap that too.

use std::{io::ErrorKind, path::PathBuf};

use anyhow::{Context, Result, bail, ensure};
use phaze_net::{Digest, Model};
use phaze_proof::{Certificate, Key, Prover, Scheme};
use phaze_trigger::{
    Trigger,
    files::{CERTIFICATE, KEY, MODEL},
};
use serde::Serialize;

use crate::key;

/// How a trigger's full model compares with a commitment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ModelCheck {
    /// It is the committed one.
    Committed,
    /// It was left out or is closed to this user, as a certificate allows.
    Absent,
    /// The certificate hides it under a key that is not at hand.
    NoKey,
    /// It is another.
    Different,
}

/// Whether the trigger's model was left out of its folder, or is closed to this user.
pub(crate) fn is_absent(trigger: &Trigger) -> bool {
    let failure = trigger.origin().and_then(|folder| phaze_files::open(&folder.join(MODEL), u64::MAX).err());
    matches!(failure.map(|error| error.kind()), Some(ErrorKind::NotFound | ErrorKind::PermissionDenied))
}

/// Where the trigger's key is, or will be.
pub(crate) fn key_path(trigger: &Trigger) -> Result<PathBuf> {
    trigger.key_file.clone().map_or_else(|| Ok(trigger.folder()?.join(KEY)), Ok)
}

/// The key of a hiding `certificate`, if the trigger has it. One that the user named must be the right one.
fn find_key(trigger: &Trigger, certificate: &Certificate) -> Result<Option<Key>> {
    let path = key_path(trigger)?;
    let key = key::read(&path)?.filter(|key| certificate.is_under(key));
    ensure!(key.is_some() || trigger.key_file.is_none(), lacks_key(trigger, certificate)?);
    Ok(key)
}

fn lacks_key(trigger: &Trigger, certificate: &Certificate) -> Result<String> {
    let (path, folder) = (key_path(trigger)?, certificate.folder().display());
    let state = if key::read(&path)?.is_some() { "is another key" } else { "is missing or closed to you" };
    Ok(format!(
        "this needs the key of {folder}, and {} {state}; restore the key or name it with --key, or move the \
         certificate away and prove again",
        path.display()
    ))
}

/// The key that `certificate` needs to grow; none if it is public.
fn require_key(trigger: &Trigger, certificate: &Certificate) -> Result<Option<Key>> {
    match certificate.scheme() {
        Scheme::Public => Ok(None),
        Scheme::Hiding => Ok(Some(find_key(trigger, certificate)?.context(lacks_key(trigger, certificate)?)?)),
    }
}

/// Fails if the trigger has a hiding certificate, but not its key. A damaged certificate is for its own check to find.
pub(crate) fn require_own_key(trigger: &Trigger) -> Result<()> {
    let own = Certificate::open(&trigger.folder()?.join(CERTIFICATE)).ok();
    own.map(|certificate| require_key(trigger, &certificate)).transpose().map(drop)
}

/// Commits to `model`, under the `key` if there is one, and else in public.
fn commit(trigger: &Trigger, model: &Model, key: Option<&Key>) -> Result<Prover, phaze_proof::Error> {
    match key {
        Some(key) => Prover::hiding(model, &trigger.early_exit, key),
        None => Prover::public(model, &trigger.early_exit),
    }
}

/// The prover of `model` for a new certificate. A key is made if the `scheme` needs one, and there is none.
pub(crate) fn new_prover(trigger: &Trigger, model: &Model, scheme: Scheme) -> Result<Prover> {
    let key = (scheme == Scheme::Hiding).then(|| key::read_or_make(&key_path(trigger)?)).transpose()?;
    Ok(commit(trigger, model, key.as_ref())?)
}

/// The prover of `model` for its `certificate`. Fails if that is another model's.
pub(crate) fn certified_prover(trigger: &Trigger, model: &Model, certificate: &Certificate) -> Result<Prover> {
    let prover = matching(trigger, model, require_key(trigger, certificate)?.as_ref(), certificate.commitment());
    trigger.unchanged()?;
    prover.or_else(|problem| bail!("{}: {problem}; restore it, or move {CERTIFICATE}/ away", trigger.name()))
}

/// The prover of `model` if it has the `certified` commitment, and else how it differs.
fn matching(trigger: &Trigger, model: &Model, key: Option<&Key>, certified: Digest) -> Result<Prover, String> {
    let spelled = match commit(trigger, model, key) {
        Ok(prover) if prover.commitment() == certified => return Ok(prover),
        Ok(prover) => format!("its commitment is {:.16}", prover.commitment()),
        Err(_) => "it can have no commitment".into(),
    };
    Err(format!("{MODEL} is not the certified model: {spelled}, and the certificate's is {certified:.16}"))
}

/// Compares the trigger's model with that of `certificate`. If it is another, this also says how.
pub(crate) fn compare(trigger: &Trigger, certificate: &Certificate) -> Result<(ModelCheck, Option<String>)> {
    if is_absent(trigger) {
        return Ok((ModelCheck::Absent, None));
    }
    let key = match certificate.scheme() {
        Scheme::Public => None,
        Scheme::Hiding => match find_key(trigger, certificate)? {
            None => return Ok((ModelCheck::NoKey, None)),
            key => key,
        },
    };
    let problem = match trigger.model() {
        Ok(model) => matching(trigger, &model, key.as_ref(), certificate.commitment()).err(),
        Err(error @ phaze_trigger::Error::Folder(_)) => return Err(error.into()),
        Err(error) => Some(error.to_string()),
    };
    Ok((if problem.is_some() { ModelCheck::Different } else { ModelCheck::Committed }, problem))
}

/// The trigger's full model. If the trigger has a certificate, it is the one that this commits to.
pub(crate) fn certified_model(trigger: &Trigger) -> Result<Model> {
    let model = trigger.model()?;
    require_certified(trigger, &model).map(|()| model)
}

/// Fails if the trigger has a certificate, and that is not for `model`.
pub(crate) fn require_certified(trigger: &Trigger, model: &Model) -> Result<()> {
    match trigger.origin().map(|folder| folder.join(CERTIFICATE)).filter(|folder| folder.exists()) {
        Some(folder) => certified_prover(trigger, model, &Certificate::open(&folder)?).map(drop),
        None => Ok(()),
    }
}
