//! Checks a certificate, and that it is the one for a trigger, a model and events.

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use phaze_events::Source;
use phaze_map::{Fingerprint, Fingerprinter};
use phaze_net::Digest;
use phaze_proof::{Security, Verified};
use serde::Serialize;

use super::{ballots, match_ballots};
use crate::{Trigger, counted};
use phaze_trigger::files::CERTIFICATE;

/// How many differing entries a message names.
const NAMED_ENTRIES: usize = 10;

/// What `verify` found.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Verdict {
    /// Whether every check passed.
    pub valid: bool,
    /// What failed.
    pub problems: Vec<String>,
    /// The proven events.
    pub events: u64,
    /// The entries of the map that they give.
    pub entries: usize,
    /// The commitment to the model.
    pub commitment: Option<Digest>,
    /// The digest of the certificate.
    pub digest: Option<Digest>,
    /// The digest of the map.
    pub map_digest: Option<Digest>,
    /// The security of the weakest proof, in bits.
    pub security: Option<Security>,
    /// The certified entries that the trigger's map lacks or decides otherwise.
    pub differing_entries: Vec<Fingerprint>,
}

/// What a certificate must match, besides being valid.
#[derive(Clone, Copy, Default)]
pub struct Expectations<'a> {
    /// The model's commitment.
    pub commitment: Option<Digest>,
    /// The events.
    pub events: Option<&'a Source>,
    /// A trigger's map, early exit, inputs and fingerprint.
    pub trigger: Option<&'a Trigger>,
}

/// Checks the certificate in `folder`, or in the trigger that `folder` is.
pub fn verify(folder: &Path, expected: &Expectations) -> Result<Verdict> {
    let folder = if Trigger::is_at(folder) { folder.join(CERTIFICATE) } else { folder.into() };
    match phaze_proof::verify(&folder) {
        Ok(verified) => judge(&verified, expected),
        Err(error @ phaze_proof::Error::Invalid { .. }) => {
            Ok(Verdict { problems: vec![error.to_string()], ..Verdict::default() })
        }
        Err(error) => Err(error.into()),
    }
}

/// Checks the trigger's own certificate against it, if it has one.
pub(crate) fn verify_own(trigger: &Trigger) -> Result<Option<Verdict>> {
    let folder = trigger.folder()?.join(CERTIFICATE);
    folder.exists().then(|| verify(&folder, &Expectations { trigger: Some(trigger), ..Default::default() })).transpose()
}

pub(super) fn judge(verified: &Verified, expected: &Expectations) -> Result<Verdict> {
    let (certificate, mut problems, mut differing_entries) = (&verified.certificate, Vec::new(), Vec::new());
    if let Some(commitment) = expected.commitment.filter(|&commitment| commitment != certificate.commitment()) {
        problems.push(format!("the commitment is {}; expected {commitment}", certificate.commitment()));
    }
    if let Some(source) = expected.events {
        let (events, all) = (source.read(certificate.features())?.events, ballots(certificate));
        if match_ballots(&all, &events).is_none_or(|parts| parts.len() < all.len()) {
            problems.push(format!(
                "the {} events given are not the {} that are certified",
                events.len(),
                verified.votes.events()
            ));
        }
    }
    if let Some(trigger) = expected.trigger {
        let fingerprinter = Fingerprinter::new(verified.certificate.early_exit(), verified.table.layout().scheme());
        let (manifest, entries) = (&trigger.manifest, verified.votes.entries(&verified.rule, &fingerprinter));
        differing_entries.extend(
            entries
                .iter()
                .filter(|&(&key, &decision)| trigger.table.lookup(key).decision != Some(decision))
                .map(|(&key, _)| key),
        );
        let parts = [
            ("input formats", manifest.features == certificate.features()),
            (
                "early exit",
                trigger.early_exit == *certificate.early_exit() && manifest.early_exit == trigger.early_exit.digest(),
            ),
            ("fingerprint constants", manifest.fingerprint == fingerprinter.constants()),
            ("list of events", manifest.ballots == ballots(certificate)),
            ("decision rule", manifest.rule == verified.rule),
            ("map digest", manifest.map == verified.map_digest),
        ];
        problems.extend(
            parts
                .iter()
                .filter(|(_, same)| !same)
                .map(|(part, _)| format!("the trigger differs from the certificate in its {part}")),
        );
        if trigger.table != verified.table {
            problems.push(map_difference(trigger, verified, &differing_entries));
        }
    }
    Ok(Verdict {
        valid: problems.is_empty(),
        problems,
        events: verified.votes.events(),
        entries: verified.votes.tallies().len(),
        commitment: Some(certificate.commitment()),
        digest: Some(certificate.digest()),
        map_digest: Some(verified.map_digest),
        security: Some(verified.security),
        differing_entries,
    })
}

fn map_difference(trigger: &Trigger, verified: &Verified, entries: &[Fingerprint]) -> String {
    let words = trigger
        .table
        .words()
        .iter()
        .zip(verified.table.words())
        .positions(|(own, certified)| own != certified)
        .collect_vec();
    let spell = |table: &phaze_map::Table, key| {
        table.lookup(key).decision.map_or("a miss".into(), |decision| format!("decision {}", decision.0))
    };
    let named = entries.iter().take(NAMED_ENTRIES).map(|&key| {
        format!(
            "\n  entry {key} gives {}, but {} is certified",
            spell(&trigger.table, key),
            spell(&verified.table, key)
        )
    });
    format!(
        "the trigger's map differs from the certified one in {} and {}, the first of which are {:?}{}",
        counted(entries.len(), "entry"),
        counted(words.len(), "word"),
        &words[..words.len().min(NAMED_ENTRIES)],
        named.format("")
    )
}
