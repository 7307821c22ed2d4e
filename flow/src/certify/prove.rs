//! Proves a trigger's events, whole or in shards.

use std::{path::Path, time::Instant};

use anyhow::{Context, Result, bail};
use phaze_events::Source;
use phaze_files::{Lock, Readers};
use phaze_net::{Digest, Events, Model};
use phaze_proof::{Certificate, Job, Prover, Shard};
use phaze_trigger::{Trigger, files::CERTIFICATE};
use serde::Serialize;

use super::{
    Expectations, Verdict, match_sets, other_events,
    verify::{judge, verify_own_map},
    voters,
};
use crate::{commitment, events::read_events, ghost::audit_model, progress::Progress};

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

/// What `prove` did.
#[derive(Clone, Debug, Serialize)]
pub struct Proved {
    /// The events in the certificate or, for a shard, in the shard.
    pub events: usize,
    /// The commitment to the model.
    pub commitment: Digest,
    /// The audit of that model; none for a shard.
    pub audit: Option<crate::ghost::Audit>,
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
pub fn prove(trigger: &Trigger, source: &Source, task: Task, progress: &dyn Progress) -> Result<Proved> {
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
    let committed = Committed::new(trigger, parent, progress)?;
    own.as_ref().map(|own| commitment::require(trigger, Some(committed.prover.commitment()), own)).transpose()?;
    committed.prove(trigger, &segments, parent, task, progress)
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

/// Proves `segments`, which follow those of `parent`, into the trigger's folder.
pub(crate) fn prove_segments(
    trigger: &Trigger,
    segments: &[Events],
    parent: Option<&Certificate>,
    task: Task,
    progress: &dyn Progress,
) -> Result<Proved> {
    Committed::new(trigger, parent, progress)?.prove(trigger, segments, parent, task, progress)
}

/// A trigger's full model, ready to be proved.
struct Committed {
    start: Instant,
    model: Model,
    prover: Prover,
}

impl Committed {
    fn new(trigger: &Trigger, parent: Option<&Certificate>, progress: &dyn Progress) -> Result<Self> {
        let (start, model) = (Instant::now(), trigger.model()?);
        let readers = trigger.readers.and(Readers::of(parent.map(Certificate::folder)));
        progress.step("Committing to the model");
        let prover = Prover::new(&model, &trigger.early_exit)?.readable_by(readers);
        Ok(Self { start, model, prover })
    }

    fn prove(
        self,
        trigger: &Trigger,
        segments: &[Events],
        parent: Option<&Certificate>,
        task: Task,
        progress: &dyn Progress,
    ) -> Result<Proved> {
        let (Self { start, model, prover }, work) = (self, trigger.folder()?.join(WORK));
        // The build has audited this very model, and a large one takes longer than a few proofs.
        let audited = crate::report::read(trigger).ok().filter(|report| report.commitment == Some(prover.commitment()));
        let audit =
            || audited.and_then(|report| report.audit).map_or_else(|| audit_model(&model, &trigger.test_events()?), Ok);
        let done = |verdict: &Verdict| verdict.valid && verdict.commitment == Some(prover.commitment());
        if let Some(verdict) = verify_own_map(trigger).ok().flatten().filter(done) {
            progress.note("the trigger's certificate is complete and valid, so nothing is left to prove");
            let (events, commitment, seconds) =
                (verdict.events as usize, prover.commitment(), start.elapsed().as_secs_f64());
            return Ok(Proved {
                events,
                commitment,
                audit: Some(audit()?),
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
            audit: certificate.is_some().then(audit).transpose()?,
            parts: done.parts,
            reused_parts: done.reused,
            seconds: start.elapsed().as_secs_f64(),
            certificate,
        })
    }
}
