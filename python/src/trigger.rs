//! A trigger, and the steps that make one or take one.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::Result;
use phaze::text;
use phaze_flow::{
    self as flow, Built, Scheme,
    certify::{self, Proving, Task},
    evaluate::{self, Quantity, Request, Signal},
    output::{self, Folder, Kind},
    report::{self, Published},
    synth,
    update::{self, Judge, Rates},
};
use pyo3::{prelude::*, types::PyByteArray};

use crate::{
    caller::{Caller, raise, run},
    checks::simulation,
    data::{Beside, Data, Scorer, Source, Teacher},
    shown::Shown,
};

/// A configuration file, and settings as JSON that override it.
#[derive(FromPyObject)]
pub struct Settings(Option<PathBuf>, String);

impl Settings {
    fn read(self) -> Result<flow::Settings> {
        flow::Settings::new(self.0.as_deref(), serde_json::from_str(&self.1)?)
    }
}

/// A signal's name, events, weights and scores.
#[derive(FromPyObject)]
pub struct Sample(String, Vec<Data>, Option<Beside>, Option<Scorer>);

/// The name and the bytes of an array.
type Column<'py> = (&'static str, Bound<'py, PyByteArray>);

/// Locks the folder `out`, if writing it would destroy no file of `source`.
fn folder(out: &Path, kind: Kind, source: Option<&flow::Source>) -> Result<Folder> {
    output::check(out, &source.map_or(Vec::new(), output::input_files))?;
    Folder::new(out, kind)
}

fn scheme(public: bool) -> Scheme {
    if public { Scheme::Public } else { Scheme::Hiding }
}

/// A trigger in its folder.
#[pyclass(frozen, module = "phaze._native")]
pub struct Trigger(Arc<flow::Trigger>);

impl Trigger {
    fn saved(built: &Built, folder: Folder, caller: &Caller) -> Result<Self> {
        caller.check();
        Ok(Self(built.save(folder, caller)?.into()))
    }

    fn step<T: Send + 'static>(
        &self,
        listener: &Bound<PyAny>,
        step: impl FnOnce(&flow::Trigger, &Caller) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let trigger = self.0.clone();
        run(listener, move |caller| step(&trigger, caller))
    }
}

#[pymethods]
impl Trigger {
    #[staticmethod]
    fn load(py: Python, folder: PathBuf) -> PyResult<Self> {
        py.detach(|| Ok(Self(flow::Trigger::open(&std::path::absolute(folder)?).map_err(raise)?.into())))
    }

    #[staticmethod]
    fn build(
        listener: &Bound<PyAny>,
        teacher: Teacher,
        events: Source,
        settings: Settings,
        out: PathBuf,
        key: Option<PathBuf>,
    ) -> PyResult<Self> {
        run(listener, move |caller| {
            let (config, source) = (settings.read()?.config()?, events.into());
            let folder = folder(&out, Kind::Trigger, Some(&source))?;
            let mut built = flow::build(&teacher.run_by(caller)?, &source, &config, caller)?;
            built.trigger.key_file = key;
            Self::saved(&built, folder, caller)
        })
    }

    fn with_key(&self, key: Option<PathBuf>) -> Self {
        Self(flow::Trigger::clone(&self.0).with_key(key).into())
    }

    #[getter]
    fn key(&self) -> Option<&Path> {
        self.0.key_file.as_deref()
    }

    #[getter]
    fn folder(&self) -> PyResult<&Path> {
        self.0.folder().map_err(raise)
    }

    #[getter]
    fn manifest(&self) -> PyResult<String> {
        serde_json::to_string(&self.0.manifest).map_err(raise)
    }

    #[getter]
    fn collision_rate_hz(&self) -> f64 {
        self.0.manifest.config.collision_rate_hz()
    }

    fn report(&self, py: Python) -> PyResult<(Shown, String)> {
        let read = || {
            let (trigger, report) = (&self.0, report::read(&self.0)?);
            let published = Published { problems: &trigger.manifest.problems, report: &report };
            let shown =
                Shown::new(&published, text::build(published, trigger.folder()?), published.problems.is_empty())?;
            anyhow::Ok((shown, report::page(&report, trigger)))
        };
        py.detach(read).map_err(raise)
    }

    fn run<'py>(
        &self,
        listener: &Bound<'py, PyAny>,
        events: Source,
        full: bool,
    ) -> PyResult<(Shown, Vec<Column<'py>>)> {
        let (shown, columns) = self.step(listener, move |trigger, caller| {
            let ran = flow::run(trigger, &events.into(), full, caller)?;
            Ok((Shown::new(&ran, text::run(&ran), true)?, columns(&ran)))
        })?;
        Ok((shown, columns.into_iter().map(|(name, bytes)| (name, PyByteArray::new(listener.py(), &bytes))).collect()))
    }

    fn evaluate(
        &self,
        listener: &Bound<PyAny>,
        events: Source,
        scores: Option<Scorer>,
        signals: Vec<Sample>,
        versus: Vec<(Beside, Option<Vec<f64>>)>,
        out: Option<PathBuf>,
    ) -> PyResult<(Shown, String)> {
        self.step(listener, move |trigger, caller| {
            let scorer = |scores: Option<Scorer>| scores.map(|scores| scores.run_by(caller));
            let signal = |Sample(name, parts, weights, scores)| Signal {
                name,
                parts: parts.into_iter().map(Into::into).collect(),
                weights: weights.map(Into::into),
                scores: scorer(scores),
            };
            let request = Request {
                events: events.into(),
                scores: scorer(scores),
                signals: signals.into_iter().map(signal).collect(),
                versus: versus.into_iter().map(|(values, edges)| Quantity { values: values.into(), edges }).collect(),
            };
            let folder = out.map(|out| folder(&out, Kind::Evaluation, Some(&request.events))).transpose()?;
            let found = evaluate::evaluate(trigger, &request, caller)?;
            caller.check();
            folder.map(|folder| found.save(folder)).transpose()?;
            Ok((Shown::new(&found.figures, text::evaluate(&found.figures), true)?, found.page))
        })
    }

    fn retune(
        &self,
        listener: &Bound<PyAny>,
        events: Option<Source>,
        scores: Option<Scorer>,
        settings: Settings,
        out: PathBuf,
    ) -> PyResult<Self> {
        self.step(listener, move |trigger, caller| {
            let (wanted, source) = (settings.read()?.retuning(&trigger.manifest.config)?, events.map(Into::into));
            let (folder, scores) =
                (folder(&out, Kind::Trigger, source.as_ref())?, scores.map(|scores| scores.run_by(caller)));
            Self::saved(&flow::retune(trigger, source.as_ref(), scores.as_ref(), &wanted, caller)?, folder, caller)
        })
    }

    fn update(
        &self,
        listener: &Bound<PyAny>,
        events: Option<Source>,
        teacher: Option<Teacher>,
        move_rates: bool,
        public: bool,
        out: PathBuf,
    ) -> PyResult<Shown> {
        self.step(listener, move |trigger, caller| {
            let judge = teacher.map(|teacher| teacher.run_by(caller)).transpose()?.map_or(Judge::Same, Judge::from);
            let (source, rates) = (events.map(Into::into), if move_rates { Rates::Free } else { Rates::Held });
            let folder = folder(&out, Kind::Trigger, source.as_ref())?;
            let mut update = update::update(trigger, source.as_ref(), &judge, rates, caller)?;
            update.scheme = scheme(public);
            caller.check();
            let done = update.save(folder, caller)?;
            Shown::new(&done, text::update(&done, trigger, &out), true)
        })
    }

    fn prove(
        &self,
        listener: &Bound<PyAny>,
        events: Source,
        shard: Option<String>,
        merge: bool,
        public: bool,
    ) -> PyResult<Shown> {
        self.step(listener, move |trigger, caller| {
            let task = Task::new(shard.as_deref().map(str::parse).transpose()?, merge)?;
            let proved = certify::prove(trigger, &events.into(), Proving { task, scheme: scheme(public) }, caller)?;
            Shown::new(&proved, text::prove(&proved), proved.passed())
        })
    }

    fn sim(&self, listener: &Bound<PyAny>, events: Option<Source>, wave: Option<PathBuf>) -> PyResult<Shown> {
        self.step(listener, move |trigger, caller| {
            let source = events.map(Into::into);
            let inputs = source.as_ref().map_or(Vec::new(), output::input_files);
            let simulate = |wave: Option<&Path>| flow::simulate(trigger, source.as_ref(), wave, caller);
            let seen = flow::with_wave(wave.as_deref(), trigger.origin(), &inputs, simulate)?;
            Shown::new(&seen, text::sim(std::slice::from_ref(&seen)), seen.passed())
        })
    }

    fn synth(
        &self,
        listener: &Bound<PyAny>,
        board: String,
        seed: u32,
        minutes: u32,
        skip_netlist_check: bool,
        no_simulation: bool,
    ) -> PyResult<Shown> {
        self.step(listener, move |trigger, caller| {
            let (limit, check_netlist) = (Duration::from_secs(60 * u64::from(minutes)), !skip_netlist_check);
            let job =
                synth::Job { board: board.parse()?, seed, limit, check_netlist, simulation: simulation(no_simulation) };
            let made = synth::synthesise(trigger, &job, caller)?;
            Shown::new(&made, text::synth(&made), made.passed())
        })
    }
}

/// The bytes of each array of `phaze.Answers`.
fn columns(ran: &flow::Ran) -> Vec<(&'static str, Vec<u8>)> {
    let (answers, lookups) = (|| ran.answers.iter(), || ran.answers.iter().map(|answer| answer.lookup));
    let full =
        ran.full.iter().map(|full| ("full_decision", full.iter().flat_map(|made| made.0.to_ne_bytes()).collect()));
    let scores = lookups().flat_map(|lookup| ran.layout.split(lookup.scores));
    let always = [
        ("fingerprint", answers().flat_map(|answer| answer.fingerprint.0.to_ne_bytes()).collect()),
        ("hit", lookups().map(|lookup| lookup.decision.is_some().into()).collect()),
        ("decision", lookups().flat_map(|lookup| lookup.given().0.to_ne_bytes()).collect()),
        ("scores", scores.flat_map(u16::to_ne_bytes).collect()),
    ];
    always.into_iter().chain(full).collect()
}
