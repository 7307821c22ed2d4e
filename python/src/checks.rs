//! The steps that take more than triggers.

use std::path::PathBuf;

use anyhow::ensure;
use phaze::text;
use phaze_flow::{
    certify::{self, Expectations, Simulation},
    ghost::{self, Settings},
    language::{self, Request},
    output,
};
use pyo3::prelude::*;

use crate::{caller::run, data::Source, shown::Shown};

pub fn simulation(no_simulation: bool) -> Simulation {
    if no_simulation { Simulation::Skip } else { Simulation::Run }
}

#[pyfunction]
#[allow(clippy::too_many_arguments, reason = "they are the command's flags")]
pub fn verify(
    listener: &Bound<PyAny>,
    certificate: PathBuf,
    commitment: Option<String>,
    map: Option<String>,
    events: Option<Source>,
    trigger: Option<PathBuf>,
    key: Option<PathBuf>,
    no_simulation: bool,
) -> PyResult<Shown> {
    run(listener, move |caller| {
        let commitment = commitment.as_deref().map(str::parse).transpose()?;
        if language::is_certificate(&certificate) {
            let plain = map.is_none() && trigger.is_none() && key.is_none();
            ensure!(plain, "this is the certificate of a language model, which takes no --map, --trigger or --key");
            let verdict = language::verify(&certificate, commitment, events.map(Into::into).as_ref())?;
            return Shown::new(&verdict, text::verify_tokens(&verdict), verdict.valid);
        }
        let (trigger, events) = (certify::trigger_to_verify(&certificate, trigger.as_deref())?, events.map(Into::into));
        let trigger = trigger.map(|trigger| trigger.with_key(key));
        let expected = Expectations {
            commitment,
            map: map.as_deref().map(str::parse).transpose()?,
            simulation: simulation(no_simulation),
            events: events.as_ref(),
            trigger: trigger.as_ref(),
        };
        let verdict = certify::verify(&certificate, &expected, caller)?;
        Shown::new(&verdict, text::verify(&verdict), verdict.valid)
    })
}

#[pyfunction]
#[allow(clippy::too_many_arguments, reason = "they are the command's flags")]
pub fn audit(
    listener: &Bound<PyAny>,
    model: PathBuf,
    events: Option<Source>,
    extract: Option<PathBuf>,
    share: Option<f64>,
    tolerance: Option<f64>,
    seed: u64,
    key: Option<PathBuf>,
) -> PyResult<Shown> {
    run(listener, move |caller| {
        let (events, usual) = (events.map(Into::into), Settings::default());
        let inputs: Vec<PathBuf> =
            events.iter().flat_map(output::input_files).chain([model.clone()]).chain(key.clone()).collect();
        extract.iter().try_for_each(|out| output::check(out, &inputs))?;
        let settings = Settings { share: share.unwrap_or(usual.share), tolerance, seed };
        let found = ghost::audit(&model, key.as_deref(), events.as_ref(), extract.as_deref(), &settings, caller)?;
        Shown::new(&found, text::audit(&found), !found.hollow)
    })
}

#[pyfunction]
pub fn ablate(
    listener: &Bound<PyAny>,
    model: PathBuf,
    events: Option<Source>,
    share: Option<f64>,
    seed: u64,
    key: Option<PathBuf>,
) -> PyResult<Shown> {
    run(listener, move |caller| {
        let usual = Settings::default();
        let settings = Settings { share: share.unwrap_or(usual.share), seed, ..usual };
        let found = ghost::ablate(&model, key.as_deref(), events.map(Into::into).as_ref(), &settings, caller)?;
        Shown::new(&found, text::ablate(&found), !found.hollow)
    })
}

#[pyfunction]
pub fn prove(
    listener: &Bound<PyAny>,
    model: PathBuf,
    prompt: Source,
    tokens: usize,
    out: PathBuf,
    key: Option<PathBuf>,
) -> PyResult<Shown> {
    run(listener, move |caller| {
        let request = Request { model: &model, prompt: &prompt.into(), tokens, key: key.as_deref() };
        let proved = language::prove(request, &out, caller)?;
        Shown::new(&proved, text::prove_tokens(&proved, &out), true)
    })
}
