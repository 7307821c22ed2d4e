//! Proves a trigger's events, whole or in shards.

use std::{path::Path, time::Instant};

use anyhow::{Context, Result, bail, ensure};
use phaze_events::Source;
use phaze_files::{Lock, Readers};
use phaze_net::{Digest, Events, Model};
use phaze_proof::{Certificate, Job, Prover, Scheme, Shard};
use phaze_trigger::{Trigger, files::CERTIFICATE};
use serde::Serialize;

use super::{
    Expectations, Verdict, match_sets, other_events,
    verify::{judge, verify_own_map},
    voters,
};
use crate::{
    commitment,
    events::read_events,
    ghost::{Audit, audit_own},
    progress::Progress,
};

/// The folder, in a trigger's, of the proofs that are finished but not yet merged.
const WORK: &str = "proving";

/// Which part of the proving to do.
#[derive(Clone, Copy, Debug)]
pub enum Task {
    /// Prove everything, and write the certificate.
    All,
    /// Prove one shard.
    Shard(Shard),
    /// Write the certificate from the shards' proofs.
    Merge,
}

impl Task {
    /// That of proving one `shard`, or to `merge` them all, or else everything.
    pub fn new(shard: Option<Shard>, merge: bool) -> Result<Self> {
        match (shard, merge) {
            (Some(_), true) => bail!("--merge takes every shard; leave out --shard"),
            (Some(shard), false) => Ok(Self::Shard(shard)),
            (None, true) => Ok(Self::Merge),
            (None, false) => Ok(Self::All),
        }
    }
}

/// What to prove, and how.
#[derive(Clone, Copy, Debug)]
pub struct Proving {
    /// Which part.
    pub task: Task,
    /// That of a new certificate. One that the trigger has already keeps its own.
    pub scheme: Scheme,
}

impl From<Task> for Proving {
    fn from(task: Task) -> Self {
        Self { task, scheme: Scheme::default() }
    }
}

/// What `prove` did.
#[derive(Clone, Debug, Serialize)]
pub struct Proved {
    /// The events in the certificate or, for a shard, in the shard.
    pub events: usize,
    /// The commitment to the model.
    pub commitment: Digest,
    /// Whether the proofs hide that model.
    pub hiding: bool,
    /// The audit of that model; none for a shard, or unless the model is a dense chain.
    pub audit: Option<Audit>,
    /// The batches and registration that this run was responsible for.
    pub parts: usize,
    /// Those that an earlier run had finished.
    pub reused_parts: usize,
    /// The time that it took, in seconds.
    pub seconds: f64,
    /// The check of the finished certificate; none for a shard.
    pub certificate: Option<Verdict>,
}

impl Proved {
    /// Whether any certificate that it wrote is valid.
    pub fn passed(&self) -> bool {
        self.certificate.as_ref().is_none_or(|verdict| verdict.valid)
    }
}

/// Proves the events that voted in `trigger`. `source` holds all of them, or those that its
/// certificate lacks.
pub fn prove(trigger: &Trigger, source: &Source, how: impl Into<Proving>, progress: &dyn Progress) -> Result<Proved> {
    let Proving { task, scheme } = how.into();
    trigger.require_model()?;
    let _lock = lock(&trigger.folder()?.join(WORK), task)?;
    let events = read_events(source, &trigger.manifest.features, progress)?.events;
    let all = &trigger.manifest.voters;
    let parts = match_sets(all, &events).with_context(|| other_events(&trigger.manifest))?;
    let earlier = &all[..all.len() - parts.len()];
    // One that is too damaged to open is replaced.
    let own = Certificate::open(&trigger.folder()?.join(CERTIFICATE)).ok();
    let parent = own.as_ref().filter(|parent| voters(parent) == earlier);
    if parent.is_none() && !earlier.is_empty() {
        bail!(other_events(&trigger.manifest));
    }
    let segments =
        if parts.len() == 1 { vec![events] } else { parts.into_iter().map(|part| events.select(part)).collect() };
    Committed::new(trigger, own.as_ref(), scheme, progress)?.prove(trigger, &segments, parent, task, progress)
}

/// Shards share the work folder. Whoever writes the certificate has it alone.
fn lock(work: &Path, task: Task) -> Result<Lock> {
    let lock = match task {
        Task::Shard(_) => Lock::shared(work),
        Task::All | Task::Merge => {
            Lock::exclusive(work).and_then(|lock| phaze_files::remove_litter(work).map(|()| lock))
        }
    };
    lock.with_context(|| format!("cannot write {}", work.display()))
}

/// Proves `segments`, which follow those of `parent`, into the trigger's folder. Without a parent, `scheme` is theirs.
pub(crate) fn prove_segments(
    trigger: &Trigger,
    segments: &[Events],
    parent: Option<&Certificate>,
    scheme: Scheme,
    progress: &dyn Progress,
) -> Result<Proved> {
    Committed::new(trigger, parent, scheme, progress)?.prove(trigger, segments, parent, Task::All, progress)
}

/// A trigger's full model, ready to be proved.
struct Committed {
    start: Instant,
    model: Model,
    prover: Prover,
    hiding: bool,
}

impl Committed {
    /// For the `earlier` certificate, or else for a new one of the scheme that is `wanted`.
    fn new(trigger: &Trigger, earlier: Option<&Certificate>, wanted: Scheme, progress: &dyn Progress) -> Result<Self> {
        let (start, model) = (Instant::now(), trigger.model()?);
        let hiding = earlier.map_or(wanted, Certificate::scheme) == Scheme::Hiding;
        ensure!(
            !hiding || wanted == Scheme::Hiding,
            "the trigger's certificate hides the model, and keeps that scheme; leave out --public, or move {CERTIFICATE}/ away"
        );
        progress.step("Committing to the model");
        let prover = match earlier {
            Some(certificate) => commitment::certified_prover(trigger, &model, certificate)?,
            None => commitment::new_prover(trigger, &model, wanted)?,
        };
        prover.check_rule(&trigger.manifest.rule).context("these votes can be certified only with --public")?;
        if !hiding {
            progress.note(&format!(
                "this certificate is public, and so publishes the model: its weights can be recovered from the proofs. \
                 For one that hides them, move {CERTIFICATE}/ away and prove without --public"
            ));
        }
        let readers = trigger.readers.and(Readers::of(earlier.map(Certificate::folder)));
        Ok(Self { start, model, prover: prover.readable_by(readers), hiding })
    }

    fn prove(
        self,
        trigger: &Trigger,
        segments: &[Events],
        parent: Option<&Certificate>,
        task: Task,
        progress: &dyn Progress,
    ) -> Result<Proved> {
        let (Self { start, model, prover, hiding }, work) = (self, trigger.folder()?.join(WORK));
        let audit = || audit(trigger, &model, prover.commitment());
        let done = |verdict: &Verdict| verdict.valid && verdict.commitment == Some(prover.commitment());
        if let Some(verdict) = verify_own_map(trigger).ok().flatten().filter(done) {
            progress.note("the trigger's certificate is complete and valid, so nothing is left to prove");
            let (events, commitment, seconds) =
                (verdict.events as usize, prover.commitment(), start.elapsed().as_secs_f64());
            return Ok(Proved {
                events,
                commitment,
                hiding,
                audit: audit()?,
                parts: 0,
                reused_parts: 0,
                seconds,
                certificate: Some(verdict),
            });
        }
        let job =
            Job { segments, parent, batch_size: trigger.manifest.config.proof.batch_size, work: &work, sums: None };
        let prove = |shard| {
            progress.step("Proving");
            prover.prove(&job, shard, |now| progress.done(now.done as f64 / now.parts.max(1) as f64))
        };
        let done = match task {
            Task::All => prove(Shard::ALL)?,
            Task::Shard(shard) => prove(shard)?,
            Task::Merge => Default::default(),
        };
        let mut certificate = None;
        if !matches!(task, Task::Shard(_)) {
            progress.step("Checking the certificate");
            let verified = prover.finish(
                &job,
                trigger.manifest.layout,
                &trigger.manifest.rule,
                &trigger.folder()?.join(CERTIFICATE),
            )?;
            prover.discard(&job)?;
            certificate = Some(judge(&verified, &Expectations { trigger: Some(trigger), ..Default::default() })?);
        }
        Ok(Proved {
            events: certificate.as_ref().map_or(done.events, |verdict| verdict.events as usize),
            commitment: prover.commitment(),
            hiding,
            audit: certificate.is_some().then(audit).transpose()?.flatten(),
            parts: done.parts,
            reused_parts: done.reused,
            seconds: start.elapsed().as_secs_f64(),
            certificate,
        })
    }
}

/// The audit of the trigger's `model`, which has this `commitment`. A large model's takes longer than a few proofs, so
/// it comes from the report if that has this very model's public commitment.
fn audit(trigger: &Trigger, model: &Model, commitment: Digest) -> Result<Option<Audit>> {
    let is_its = |reported: Digest| {
        reported == commitment
            || Prover::public(model, &trigger.early_exit).is_ok_and(|prover| prover.commitment() == reported)
    };
    let report = crate::report::read(trigger).ok().filter(|report| report.commitment.is_some_and(is_its));
    report.and_then(|report| report.audit).map_or_else(|| audit_own(trigger), |audit| Ok(Some(audit)))
}
