//! Whether a trigger's `model.bin` is the model that its certificate speaks of.
//!
//! The digest in `trigger.json` only shows damage, since whoever swaps the model can swap that too.

use std::io::ErrorKind;

use anyhow::{Result, bail};
use phaze_net::{Digest, Model};
use phaze_proof::{Certificate, Prover};
use phaze_trigger::{
    Trigger,
    files::{CERTIFICATE, MODEL},
};
use serde::Serialize;

/// How a trigger's full model compares with a commitment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ModelCheck {
    /// It is the committed one.
    Committed,
    /// It was left out or is closed to this user, as a certificate allows.
    Absent,
    /// It is another.
    Different,
}

/// Whether the trigger's model was left out of its folder, or is closed to this user.
pub(crate) fn is_absent(trigger: &Trigger) -> bool {
    let failure = trigger.origin().and_then(|folder| phaze_files::open(&folder.join(MODEL), u64::MAX).err());
    matches!(failure.map(|error| error.kind()), Some(ErrorKind::NotFound | ErrorKind::PermissionDenied))
}

/// Compares the trigger's model with `certified`. If it is another, this also says how.
pub(crate) fn compare(trigger: &Trigger, certified: Digest) -> Result<(ModelCheck, Option<String>)> {
    if is_absent(trigger) {
        return Ok((ModelCheck::Absent, None));
    }
    let problem = match trigger.model() {
        Ok(model) => mismatch(commitment(trigger, &model), certified),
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
        Some(folder) => require(trigger, commitment(trigger, model), &Certificate::open(&folder)?),
        None => Ok(()),
    }
}

/// Fails unless the trigger's `own` commitment is that of its `certificate`.
pub(crate) fn require(trigger: &Trigger, own: Option<Digest>, certificate: &Certificate) -> Result<()> {
    trigger.unchanged()?;
    match mismatch(own, certificate.commitment()) {
        Some(problem) => bail!("{}: {problem}; restore it, or move {CERTIFICATE}/ away", trigger.name()),
        None => Ok(()),
    }
}

/// None for a model that cannot be proved.
fn commitment(trigger: &Trigger, model: &Model) -> Option<Digest> {
    Prover::new(model, &trigger.early_exit).ok().map(|prover| prover.commitment())
}

fn mismatch(own: Option<Digest>, certified: Digest) -> Option<String> {
    let spelled = own.map_or("it can have no commitment".into(), |own| format!("its commitment is {own:.16}"));
    (own != Some(certified))
        .then(|| format!("{MODEL} is not the certified model: {spelled}, and the certificate's is {certified:.16}"))
}
