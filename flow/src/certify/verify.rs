//! Checks a certificate, and that it is the one for a trigger, a model and events.

use std::path::Path;

use anyhow::{Result, ensure};
use itertools::Itertools;
use phaze_events::Source;
use phaze_files::Pin;
use phaze_map::{Fingerprint, Fingerprinter, Layout, Rule, Votes};
use phaze_net::Digest;
use phaze_proof::{Certificate, Scheme, Security, Verified};
use phaze_report::counted;
use phaze_trigger::{
    Trigger,
    files::{self, CERTIFICATE, VOTES},
};
use serde::Serialize;

use super::{
    hardware::{self, HardwareVerdict, Simulation},
    match_sets, voters,
};
use crate::{
    commitment::{self, ModelCheck},
    progress::Progress,
};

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
    /// Whether the proofs hide the model. Otherwise they publish it.
    pub hiding: Option<bool>,
    /// The certificate, if its proofs hold.
    #[serde(skip)]
    pub certificate: Option<Certificate>,
    /// The digest of the certificate.
    pub digest: Option<Digest>,
    /// The digest of the map.
    pub map_digest: Option<Digest>,
    /// How the model's outputs became votes, and votes decisions. No proof fixes it: `map_digest` does.
    pub rule: Option<Rule>,
    /// The map's shape, which `map_digest` fixes too.
    pub layout: Option<Layout>,
    /// The certified votes.
    #[serde(skip)]
    pub votes: Option<Votes>,
    /// The security of the weakest proof, in bits.
    pub security: Option<Security>,
    /// The certified entries that the trigger's map lacks or decides otherwise.
    pub differing_entries: Vec<Fingerprint>,
    /// How the trigger's full model compares with the commitment; none if that was not checked.
    pub model: Option<ModelCheck>,
    /// The check of the trigger's Verilog, shells, VHDL and emulator; none if it was not made.
    pub hardware: Option<HardwareVerdict>,
}

/// What a certificate must match, besides being valid.
#[derive(Clone, Copy, Default)]
pub struct Expectations<'a> {
    /// The model's commitment.
    pub commitment: Option<Digest>,
    /// The digest of the map, which covers its rule and its layout.
    pub map: Option<Digest>,
    /// The events.
    pub events: Option<&'a Source>,
    /// A trigger.
    pub trigger: Option<&'a Trigger>,
    /// What to do if an earlier generator wrote its hardware.
    pub simulation: Simulation,
}

impl Verdict {
    fn add(&mut self, problems: impl IntoIterator<Item = String>) {
        self.problems.extend(problems);
        self.valid &= self.problems.is_empty();
    }

    fn check_model(&mut self, trigger: &Trigger) -> Result<()> {
        if let Some(certified) = &self.certificate {
            let (check, problem) = commitment::compare(trigger, certified)?;
            self.model = Some(check);
            self.add(problem);
        }
        Ok(trigger.unchanged()?)
    }
}

/// The trigger to expect of `certificate`: the one that is `named`, or else the one that holds it. Someone who names a
/// trigger's folder wants to know about that trigger.
pub fn trigger_to_verify(certificate: &Path, named: Option<&Path>) -> Result<Option<Trigger>> {
    Ok(named.or(Some(certificate).filter(|folder| Trigger::is_at(folder))).map(Trigger::open_unchecked).transpose()?)
}

/// Checks the certificate in `folder`, or in the trigger that `folder` is. Of an expected trigger it checks
/// everything: the map, the full model and the hardware's files.
pub fn verify(folder: &Path, expected: &Expectations, progress: &dyn Progress) -> Result<Verdict> {
    let (is_trigger, own) = (Trigger::is_at(folder), folder.join(CERTIFICATE));
    ensure!(!is_trigger || own.exists(), "{} has no certificate; `phaze prove` makes one", folder.display());
    let folder = if is_trigger { own } else { folder.into() };
    let (mut verdict, verified) = check_proofs(&folder, expected)?;
    if let Some(trigger) = expected.trigger {
        // A simulation could only add to what is already wrong.
        if let Some(verified) = verified.filter(|_| verdict.valid) {
            verdict.add(other_votes(trigger, &verified));
            let hardware = hardware::check_with(trigger, Some(&verified.certificate), expected.simulation, progress)?;
            verdict.add(hardware.problems.clone());
            verdict.hardware = Some(hardware);
        }
        verdict.check_model(trigger)?;
    }
    Ok(verdict)
}

/// No device needs the stored votes, so they may be absent. But `update` and `device split` start from them.
fn other_votes(trigger: &Trigger, verified: &Verified) -> Option<String> {
    let absent = trigger.origin().is_some_and(|folder| !folder.join(VOTES).exists());
    let same = || trigger.read(VOTES, files::json).is_ok_and(|votes| verified.votes == votes);
    (!absent && !same()).then(|| format!("{VOTES} does not hold the certified votes"))
}

/// Checks the trigger's own certificate against its map and its full model, if it has one.
pub(crate) fn verify_own(trigger: &Trigger) -> Result<Option<Verdict>> {
    let mut verdict = verify_own_map(trigger)?;
    verdict.as_mut().map(|verdict| verdict.check_model(trigger)).transpose()?;
    Ok(verdict)
}

/// [`verify_own`], for a caller that has compared the model.
pub(super) fn verify_own_map(trigger: &Trigger) -> Result<Option<Verdict>> {
    let Some(folder) = trigger.origin().map(|own| own.join(CERTIFICATE)).filter(|folder| folder.exists()) else {
        return Ok(trigger.unchanged().map(|()| None)?);
    };
    Ok(Some(check_proofs(&folder, &Expectations { trigger: Some(trigger), ..Default::default() })?.0))
}

fn check_proofs(folder: &Path, expected: &Expectations) -> Result<(Verdict, Option<Verified>)> {
    // What is no folder gets the verifier's own message.
    let (pin, outcome) = (Pin::new(folder).ok(), phaze_proof::verify(folder));
    expected.trigger.map(Trigger::unchanged).transpose()?;
    pin.as_ref().map(Pin::check).transpose()?;
    match outcome {
        Ok(verified) => Ok((judge(&verified, expected)?, Some(verified))),
        Err(error @ phaze_proof::Error::Invalid { .. }) => {
            Ok((Verdict { problems: vec![error.to_string()], ..Verdict::default() }, None))
        }
        Err(error) => Err(error.into()),
    }
}

pub(super) fn judge(verified: &Verified, expected: &Expectations) -> Result<Verdict> {
    let (certificate, mut problems, mut differing_entries) = (&verified.certificate, Vec::new(), Vec::new());
    if let Some(commitment) = expected.commitment.filter(|&commitment| commitment != certificate.commitment()) {
        problems.push(format!("the commitment is {}; expected {commitment}", certificate.commitment()));
    }
    if let Some(map) = expected.map.filter(|&map| map != verified.map_digest) {
        let found = verified.map_digest;
        problems.push(format!("the map's digest is {found}; expected {map}: its rule, layout or entries are others"));
    }
    if let Some(source) = expected.events {
        let (events, all) = (source.read(certificate.features())?.events, voters(certificate));
        if match_sets(&all, &events).is_none_or(|parts| parts.len() < all.len()) {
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
            ("list of events", manifest.voters == voters(certificate)),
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
        hiding: Some(certificate.scheme() == Scheme::Hiding),
        certificate: Some(certificate.clone()),
        digest: Some(certificate.digest()),
        map_digest: Some(verified.map_digest),
        rule: Some(verified.rule.clone()),
        layout: Some(verified.table.layout()),
        votes: Some(verified.votes.clone()),
        security: Some(verified.security),
        differing_entries,
        model: None,
        hardware: None,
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
