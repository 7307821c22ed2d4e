//! `prove` and `verify`.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::Args;
use phaze_flow::{
    Digest, Shard, Verdict,
    certify::{self, Expectations, HardwareVerdict, ModelCheck, Proving, Task},
    counted,
    language::{self, Request},
};

use crate::{
    arguments::{Events, KeyFile, OptionalEvents, Publish, Simulate},
    terminal::{Terminal, facts},
};

#[derive(Args)]
pub struct Prove {
    /// The trigger, or the Hugging Face folder of a language model, whose prompt is then --events
    dir: PathBuf,
    #[command(flatten)]
    events: Events,
    /// Prove only part I of N, counted from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Check that the shards are complete, and write the certificate from them
    #[arg(long, conflicts_with = "shard")]
    merge: bool,
    /// For a language model: how many tokens it chooses after the prompt
    #[arg(long, value_name = "N", requires = "out", conflicts_with_all = ["shard", "merge", "public"])]
    tokens: Option<usize>,
    /// For a language model: the certificate folder to write
    #[arg(long, value_name = "CERTIFICATE", requires = "tokens")]
    out: Option<PathBuf>,
    #[command(flatten)]
    publish: Publish,
    #[command(flatten)]
    key: KeyFile,
}

impl Prove {
    pub fn run(self, terminal: &Terminal) -> Result<bool> {
        let (model, name) = (&self.dir, self.dir.display());
        match (language::is_model(model), self.tokens.zip(self.out)) {
            (true, Some((tokens, out))) => {
                let request = Request { model, prompt: &self.events.source(), tokens, key: self.key.key.as_deref() };
                return super::language::prove(request, &out, terminal);
            }
            (true, None) => bail!("{name} is a language model; say how many --tokens to certify, and where with --out"),
            (false, Some(_)) => {
                bail!("{name} has no config.json; --tokens and --out are for a language model's folder")
            }
            (false, None) => (),
        }
        let how = Proving { task: Task::new(self.shard, self.merge)?, scheme: self.publish.scheme() };
        let proved = certify::prove(&self.key.open(&self.dir)?, &self.events.source(), how, terminal)?;
        terminal.show(&proved, || proved_summary(&proved))?;
        Ok(proved.passed())
    }
}

/// What `prove` did, line by line.
pub fn proved_summary(proved: &certify::Proved) -> String {
    let reused = if proved.reused_parts > 0 {
        format!(", {} of them from an earlier run", proved.reused_parts)
    } else {
        String::new()
    };
    let work = ("Proved", format!("{} in {:.1} s{reused}", counted(proved.parts, "part"), proved.seconds));
    let shard = || vec![("Events", proved.events.to_string()), ("Commitment", proved.commitment.to_string())];
    let audit = super::ghost::describe(proved.audit.as_ref());
    facts([work].into_iter().chain(proved.certificate.as_ref().map_or_else(shard, describe)).chain(audit))
}

#[derive(Args)]
pub struct Verify {
    /// The certificate folder, or a trigger that has one
    certificate: PathBuf,
    /// The commitment that the model must have
    #[arg(long, value_name = "DIGEST")]
    commitment: Option<Digest>,
    /// The digest that the map must have, which also pins its decision rule and its layout
    #[arg(long, value_name = "DIGEST")]
    map: Option<Digest>,
    #[command(flatten)]
    events: OptionalEvents,
    /// A trigger whose map, full model, Verilog, shells, VHDL and emulator must be the certified ones
    #[arg(long, value_name = "DIR")]
    trigger: Option<PathBuf>,
    #[command(flatten)]
    simulate: Simulate,
    #[command(flatten)]
    key: KeyFile,
}

impl Verify {
    pub fn run(self, terminal: &Terminal) -> Result<bool> {
        if language::is_certificate(&self.certificate) {
            let plain = self.map.is_none() && self.trigger.is_none() && self.key.key.is_none();
            ensure!(plain, "this is the certificate of a language model, which takes no --map, --trigger or --key");
            return super::language::verify(
                &self.certificate,
                self.commitment,
                self.events.source().as_ref(),
                terminal,
            );
        }
        let (trigger, events) =
            (certify::trigger_to_verify(&self.certificate, self.trigger.as_deref())?, self.events.source());
        let trigger = trigger.map(|trigger| trigger.with_key(self.key.key));
        let expected = Expectations {
            commitment: self.commitment,
            map: self.map,
            simulation: self.simulate.simulation(),
            events: events.as_ref(),
            trigger: trigger.as_ref(),
        };
        let verdict = certify::verify(&self.certificate, &expected, terminal)?;
        terminal.show(&verdict, || verdict_summary(&verdict))?;
        Ok(verdict.valid)
    }
}

/// What `verify` found.
pub fn verdict_summary(verdict: &Verdict) -> String {
    facts(describe(verdict))
}

/// A verdict, line by line.
pub fn describe(verdict: &Verdict) -> Vec<(&'static str, String)> {
    let state = if verdict.valid {
        format!("valid: {} events voted in {}", verdict.events, counted(verdict.entries, "entry"))
    } else {
        "NOT VALID".into()
    };
    let problems = verdict.problems.iter().flat_map(|problem| problem.lines()).map(|line| ("", line.to_owned()));
    let security = verdict
        .security
        .map(|bits| ("Security", format!("{} bits proven, {} conjectured", bits.proven, bits.conjectured)));
    let digests = [("Map digest", verdict.map_digest), ("Commitment", verdict.commitment)];
    let digests = digests.into_iter().filter_map(|(label, digest)| Some((label, digest?.to_string())));
    let rule = labelled("Decision rule", verdict.rule.iter().flat_map(certify::describe_rule));
    let scheme = verdict.hiding.map(|hiding| {
        let shows = if hiding {
            "hiding: it shows the events and the tallies, but no weights"
        } else {
            "public: it publishes the model"
        };
        ("Scheme", shows.into())
    });
    let model = describe_model(verdict.model.as_ref());
    let head = [("Certificate", state)].into_iter().chain(problems).chain(security).chain(scheme).chain(rule);
    head.chain(digests).chain(model).chain(verdict.hardware.iter().flat_map(describe_hardware)).collect()
}

/// How the full model was checked, unless a problem says so.
pub fn describe_model(model: Option<&ModelCheck>) -> Option<(&'static str, String)> {
    let state = match model? {
        ModelCheck::Committed => "model.bin is the committed one",
        ModelCheck::Absent => "not compared: model.bin is absent or closed to you",
        ModelCheck::NoKey => "model.bin was not checked, since that needs the certificate's key",
        ModelCheck::Different => return None,
    };
    Some(("Full model", state.into()))
}

/// Which check was made of each part of the hardware, and what it leaves open.
pub fn describe_hardware(verdict: &HardwareVerdict) -> impl Iterator<Item = (&'static str, String)> {
    let alike = verdict.parts.chunk_by(|first, second| first.shows == second.shows).flat_map(|parts| {
        let names: Vec<String> = parts.iter().map(|checked| format!("{}/", checked.part)).collect();
        let caveat = parts[0].does_not_show.map(|caveat| format!("  this does not show {caveat}"));
        [format!("{}: {}", names.join(", "), parts[0].shows)].into_iter().chain(caveat)
    });
    labelled("Hardware", alike).chain(verdict.identity.map(|identity| ("Identity", identity.to_string())))
}

fn labelled(label: &'static str, lines: impl Iterator<Item = String>) -> impl Iterator<Item = (&'static str, String)> {
    [label].into_iter().chain(std::iter::repeat("")).zip(lines)
}
