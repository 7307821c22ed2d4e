//! What becomes of a certificate when its trigger is built again or retuned.

use std::{fs, path::Path};

use anyhow::Result;
use phaze_files::Stage;
use phaze_net::Digest;
use phaze_proof::Certificate;

use super::ballots;
use crate::{Progress, Trigger, trigger::CERTIFICATE};

/// After `trigger`, whose model has this `commitment`, was written, gives it the certificate of
/// `earlier` if the proofs there cover it. A certificate in its own folder that does not is set aside,
/// since it holds its events.
pub(crate) fn carry_over(
    trigger: &Trigger,
    commitment: Option<Digest>,
    earlier: &Trigger,
    progress: &dyn Progress,
) -> Result<()> {
    let (own, manifest) = (trigger.folder.join(CERTIFICATE), &trigger.manifest);
    let covers = |folder: &Path| {
        Certificate::open(folder)
            .is_ok_and(|found| ballots(&found) == manifest.ballots && Some(found.commitment()) == commitment)
    };
    if own.exists() && !covers(&own) {
        let mut names = (1..).map(|number| trigger.folder.join(format!("earlier-{CERTIFICATE}-{number}")));
        let aside = names.find(|name| !name.exists()).expect("some name is free");
        fs::rename(&own, &aside)?;
        progress.note(&format!("the certificate does not cover the new trigger; it is now {}", aside.display()));
    }
    let source = earlier.folder.join(CERTIFICATE);
    if !own.exists() && covers(&source) {
        let stage = Stage::new(&own)?;
        for entry in fs::read_dir(&source)? {
            let name = entry?.file_name();
            fs::copy(source.join(&name), stage.path().join(name))?;
        }
        stage.publish(&[])?;
    }
    if own.exists() {
        progress.step("Carrying the certificate over");
        phaze_proof::set_map(&own, manifest.layout, &manifest.rule)?;
    }
    Ok(())
}
