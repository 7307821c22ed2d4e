//! What becomes of a certificate when its trigger is built again or retuned.

use std::{fs, path::Path};

use anyhow::Result;
use phaze_files::Readers;
use phaze_net::Digest;
use phaze_proof::Certificate;
use phaze_trigger::{Trigger, files::CERTIFICATE};

use super::voters;
use crate::{progress::Progress, read};

/// Before `trigger`, whose model has this `commitment`, takes its place, gives it the certificate of
/// `earlier` if the proofs there cover it. A certificate in its own folder that does not is set aside,
/// since it holds its events.
pub(crate) fn carry_over(
    trigger: &Trigger,
    commitment: Option<Digest>,
    earlier: Option<&Trigger>,
    progress: &dyn Progress,
) -> Result<()> {
    let (own, manifest) = (trigger.folder()?.join(CERTIFICATE), &trigger.manifest);
    let covers = |folder: &Path| {
        Certificate::open(folder)
            .is_ok_and(|found| voters(&found) == manifest.voters && Some(found.commitment()) == commitment)
    };
    if own.exists() && !covers(&own) {
        let mut names = (1..).map(|number| own.with_file_name(format!("earlier-{CERTIFICATE}-{number}")));
        let aside = names.find(|name| !name.exists()).expect("some name is free");
        fs::rename(&own, &aside)?;
        let name = aside.strip_prefix(trigger.folder()?)?.display();
        progress.note(&format!("the certificate does not cover the new trigger; it is now {name}, in the same folder"));
    }
    let source = earlier.and_then(Trigger::origin).map(|folder| folder.join(CERTIFICATE));
    if let Some(source) = source.filter(|source| !own.exists() && covers(source)) {
        fs::create_dir(&own)?;
        for entry in fs::read_dir(&source)? {
            let name = entry?.file_name();
            if !name.as_encoded_bytes().starts_with(b".") {
                read::within(&source.join(&name), || Ok(phaze_files::copy(&source.join(&name), &own.join(&name))?))?;
            }
        }
        Readers::of([source]).restrict(&own)?;
    }
    if own.exists() {
        progress.step("Carrying the certificate over");
        phaze_proof::set_map(&own, manifest.layout, &manifest.rule)?;
    }
    Ok(())
}
