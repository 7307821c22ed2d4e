//! Proves the parts of a job into its work folder, and joins them into a certificate.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Mutex,
};

use phaze_files::Readers;
use phaze_hiding::Key;
use phaze_map::{Layout, Rule};
use phaze_net::{Digest, EarlyExit, Events, Model};
use rayon::prelude::*;

use crate::{
    Certificate, Error, Job, Progress, Segment, Shard, Verified,
    engine::Engine,
    hiding::HidingProver,
    public::PublicProver,
    segment::Place,
    statement::{Statement, Subject},
    store,
    verify::mend_map,
};

/// The memory for the batches that are proved at once. Further threads help within those batches.
const MEMORY: usize = 3 << 30;
/// The peak memory of a proof, for each cell of its trace.
const BYTES_PER_CELL: usize = 64;

/// A committed model, ready to prove any number of jobs.
pub struct Prover {
    engine: Engine,
    subject: Subject,
    commitment: Digest,
    readers: Readers,
}

/// One file of a job.
struct Part<'a> {
    /// Its name in the certificate.
    name: String,
    /// Where it waits until then.
    path: PathBuf,
    /// The batch, with its segment's events and the index of its first; none for the registration.
    batch: Option<(Place, &'a Events, usize)>,
}

impl Prover {
    /// Seals `model` under `key`, and commits to it and its `early_exit`. Its certificates hide the weights.
    pub fn hiding(model: &Model, early_exit: &EarlyExit, key: &Key) -> Result<Self, Error> {
        Ok(Self::new(Engine::Hiding(HidingProver::new(model, early_exit, key).map_err(Error::Unprovable)?.into())))
    }

    /// Commits to `model` and its `early_exit`, unless some event of theirs could not be proved. Its certificates give
    /// the weights away.
    ///
    /// The verifier knows only how many bytes a layer's weights have, so it must rule out overflow for
    /// all such weights. That can refuse a huge multiplier or shift which the actual weights would allow.
    pub fn public(model: &Model, early_exit: &EarlyExit) -> Result<Self, Error> {
        Ok(Self::new(Engine::Public(PublicProver::new(model, early_exit).map_err(Error::Unprovable)?.into())))
    }

    fn new(engine: Engine) -> Self {
        let subject = engine.subject();
        Self { commitment: subject.commitment(), engine, subject, readers: Readers::ANYONE }
    }

    /// Closes the proofs to all but `readers`.
    pub fn readable_by(self, readers: Readers) -> Self {
        Self { readers, ..self }
    }

    /// Identifies the model: its weights, its architecture, its input formats and its early exit.
    pub fn commitment(&self) -> Digest {
        self.commitment
    }

    /// A batch size that is near the fastest. It depends on the architecture alone.
    pub fn default_batch_size(&self) -> usize {
        self.engine.default_batch_size()
    }

    /// Checks that votes under `rule` can be certified, so that no batch is proved in vain.
    pub fn check_rule(&self, rule: &Rule) -> Result<(), Error> {
        self.engine.check_rule(rule)
    }

    /// Proves the whole `job`, and writes the certificate to `folder`.
    pub fn certify(
        &self,
        job: &Job,
        layout: Layout,
        rule: &Rule,
        folder: &Path,
        progress: impl FnMut(Progress) + Send,
    ) -> Result<Verified, Error> {
        self.check_rule(rule)?;
        store::check_replaceable(folder)?;
        self.prove(job, Shard::ALL, progress)?;
        self.finish(job, layout, rule, folder)
    }

    /// Proves those parts of a `shard` that the work folder does not hold in valid form. `progress` is
    /// told at the start and after each part.
    pub fn prove(&self, job: &Job, shard: Shard, mut progress: impl FnMut(Progress) + Send) -> Result<Progress, Error> {
        let parts = shard.select(self.plan(job)?.1);
        fs::create_dir_all(job.work).map_err(Error::io(job.work))?;
        let largest = parts.iter().filter_map(|part| Some(part.batch?.0.events)).max().unwrap_or(1);
        let cells = self.engine.batch_cells(largest).map_err(Error::Refused)?.max(self.engine.weight_cells());
        let room = MEMORY.saturating_sub(self.engine.weight_cells() * BYTES_PER_CELL / 2);
        let workers = (room / (cells * BYTES_PER_CELL)).clamp(1, rayon::current_num_threads());

        let start = Progress { parts: parts.len(), ..Progress::default() };
        progress(start);
        let (queue, report) = (Mutex::new(parts.iter()), Mutex::new((start, progress)));
        let queue = || queue.lock().expect("a panic ends the run");
        // Each worker takes one part at a time, so no more parts than workers are ever in memory.
        (0..workers).into_par_iter().with_max_len(1).try_for_each(|_| {
            std::iter::from_fn(|| queue().next()).try_for_each(|part| {
                let reused = self.holds(part);
                if !reused {
                    self.prove_part(job, part).inspect_err(|_| *queue() = [].iter())?;
                }
                let (state, progress) = &mut *report.lock().expect("a panic ends the run");
                state.done += 1;
                state.reused += usize::from(reused);
                state.events += part.batch.map_or(0, |(place, ..)| place.events);
                progress(*state);
                Ok::<(), Error>(())
            })
        })?;
        Ok(report.into_inner().expect("a panic ends the run").0)
    }

    /// Joins the parts of `job` into a certificate, proves any sealed votes, verifies it, and only then moves it to `folder`,
    /// in place of any certificate there. The work folder stays as it is.
    pub fn finish(&self, job: &Job, layout: Layout, rule: &Rule, folder: &Path) -> Result<Verified, Error> {
        let (statement, parts) = self.plan(job)?;
        let missing: Vec<&Part> = parts.iter().filter(|part| !part.path.exists()).collect();
        if let Some(first) = missing.first() {
            return Err(Error::Incomplete { missing: missing.len(), parts: parts.len(), first: first.path.clone() });
        }
        let mut files: Vec<(PathBuf, String)> = parts.into_iter().map(|part| (part.path, part.name)).collect();
        if let Some(parent) = job.parent {
            let segments = parent.segments().iter().enumerate();
            let batches = segments.flat_map(|(index, segment)| (0..segment.batches()).map(move |batch| (index, batch)));
            let names = batches.map(|(segment, batch)| store::batch_name(segment, batch));
            // The parent is unverified, so its count of batches is trusted only as far as they exist.
            let names = [store::REGISTRATION.into()].into_iter().chain(names);
            files.extend(names.map(|name| (parent.folder().join(&name), name)).take_while(|(path, _)| path.is_file()));
            let votes = store::list(parent.folder())?.into_iter().filter(|path| store::is_votes(path));
            files.extend(votes.filter_map(|path| Some((path.clone(), path.file_name()?.to_str()?.to_owned()))));
        }
        let verified = store::publish(folder, self.readers, |stage| {
            files.iter().try_for_each(|(path, name)| store::copy(path, &stage.join(name)))?;
            store::write(&stage.join(store::STATEMENT), self.readers, &statement)?;
            // A flaw is blamed on the file's source, since the stage will be gone.
            self.set_map(stage, layout, rule).map_err(|error| match error {
                Error::Invalid { path, flaw } => {
                    let source = files.iter().find(|(_, name)| path.ends_with(name)).map(|(source, _)| source.clone());
                    let inherited = job.parent.zip(path.file_name()).map(|(parent, name)| parent.folder().join(name));
                    Error::Invalid { path: source.or(inherited).unwrap_or(path), flaw }
                }
                other => other,
            })
        })?;
        Ok(Verified { certificate: Certificate { folder: folder.into(), statement }, ..verified })
    }

    /// Verifies this model's certificate in `folder`, and gives it a new `layout` and `rule`. Sealed votes that do not
    /// hold under that rule are proved again, in place, so a failure can leave the folder invalid.
    pub fn set_map(&self, folder: &Path, layout: Layout, rule: &Rule) -> Result<Verified, Error> {
        let certificate = Certificate::open(folder)?;
        self.check_own(&certificate)?;
        mend_map(certificate, layout, rule, self.engine.hiding().map(|prover| (prover, self.readers)))
    }

    fn check_own(&self, certificate: &Certificate) -> Result<(), Error> {
        if certificate.commitment() != self.commitment {
            let folder = certificate.folder().display();
            return Err(Error::Refused(format!("{folder} certifies another model; prove all its events again")));
        }
        Ok(())
    }

    /// Deletes the batches of `job` from its work folder. The registration stays, for later jobs.
    pub fn discard(&self, job: &Job) -> Result<(), Error> {
        let mut batches = self.plan(job)?.1.into_iter().filter(|part| part.batch.is_some() && part.path.exists());
        batches.try_for_each(|part| fs::remove_file(&part.path).map_err(Error::io(&part.path)))
    }

    /// The statement that `job` leads to, and the parts that it needs beyond its parent's.
    fn plan<'j>(&self, job: &Job<'j>) -> Result<(Statement, Vec<Part<'j>>), Error> {
        let (mut segments, mut parts) = (Vec::new(), Vec::new());
        match job.parent {
            Some(parent) => self.check_own(parent).map(|()| segments.extend(parent.segments()))?,
            None => {
                let path = job.work.join(format!("registration-{:.32}.bin", self.commitment));
                parts.push(Part { name: store::REGISTRATION.into(), path, batch: None });
            }
        }
        let batch_size = job.batch_size.unwrap_or_else(|| self.default_batch_size());
        for events in job.segments {
            events
                .check(self.subject.frame().early_exit.graph.inputs())
                .map_err(|error| Error::Refused(error.to_string()))?;
            if events.is_empty() || batch_size == 0 {
                return Err(Error::Refused("a segment and a batch each need at least one event".into()));
            }
            let (parent, batch_size) = (segments.last().map(Segment::digest), batch_size.min(events.len()));
            let fits = self.engine.batch_cells(batch_size);
            fits.map_err(|flaw| Error::Refused(format!("{flaw}; the default is {}", self.default_batch_size())))?;
            let segment = Segment {
                commitment: self.commitment,
                parent,
                events: events.digest(),
                count: events.len(),
                batch_size,
            };
            parts.extend(segment.places().map(|place| Part {
                name: store::batch_name(segments.len(), place.index),
                path: job.work.join(format!("batch-{:.32}-{:06}.bin", place.segment, place.index)),
                batch: Some((place, events, place.index * batch_size)),
            }));
            segments.push(segment);
        }
        let statement = Statement { subject: self.subject.clone(), segments };
        statement.check().map_err(Error::Refused)?;
        Ok((statement, parts))
    }

    /// Whether the work folder already holds a valid `part`.
    fn holds(&self, part: &Part) -> bool {
        let batch = part.batch.map(|(place, events, first)| {
            (place, &events.values()[first * events.width()..][..place.events * events.width()])
        });
        self.engine.holds(&part.path, batch)
    }

    fn prove_part(&self, job: &Job, part: &Part) -> Result<(), Error> {
        match part.batch {
            Some((place, events, first)) => self.engine.prove(
                &part.path,
                self.readers,
                (place, events.select(first..first + place.events)),
                job.sums,
            ),
            None => self.engine.register(&part.path, self.readers),
        }
    }
}
