//! Runs a step on a thread of its own, while the thread that called waits without the GIL.
//!
//! All Python code runs on the calling thread: it alone hears Ctrl-C, knows its notebook cell, and has the user's
//! thread-local settings, such as `torch.no_grad()`. Once it has raised, the step unwinds at its next word to it.

use std::{
    panic,
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender},
    thread,
    time::{Duration, Instant},
};

use phaze_flow::Progress;
use pyo3::{create_exception, exceptions::PyException, prelude::*};

/// How often the caller looks for Ctrl-C.
const GLANCE: Duration = Duration::from_millis(50);
/// How long it then waits for the step to give up its locks and drafts.
const GRACE: Duration = Duration::from_secs(2);
/// As much as a program's main thread has.
const STACK_BYTES: usize = 8 << 20;

create_exception!(phaze, Error, PyException, "A step cannot run. The message is the command line's.");

/// The exception for `error`.
pub fn raise(error: impl Into<anyhow::Error>) -> PyErr {
    Error::new_err(format!("{:#}", error.into()))
}

/// Something for the calling thread to do, with the listener that it was given.
type Errand = Box<dyn FnOnce(&Bound<PyAny>) -> PyResult<()> + Send>;

/// The calling thread, as a step sees it.
#[derive(Clone)]
pub struct Caller(Sender<Errand>);

/// Unwinds a step that nobody waits for any more. Unlike a panic, this prints nothing.
fn abandon() -> ! {
    panic::resume_unwind(Box::new(()))
}

impl Caller {
    fn tell(&self, errand: impl FnOnce(&Bound<PyAny>) -> PyResult<()> + Send + 'static) {
        self.0.send(Box::new(errand)).unwrap_or_else(|_| abandon());
    }

    /// What `question` gives on the calling thread. An exception there ends the step, and is the one that is raised.
    pub fn ask<T: Send + 'static>(&self, question: impl FnOnce(Python) -> PyResult<T> + Send + 'static) -> T {
        let (reply, answer) = mpsc::channel();
        self.tell(move |listener| question(listener.py()).map(|value| _ = reply.send(value)));
        answer.recv().unwrap_or_else(|_| abandon())
    }

    /// Ends the step here if it was interrupted, before it writes anything.
    pub fn check(&self) {
        self.ask(|py| py.check_signals());
    }
}

impl Progress for Caller {
    fn step(&self, what: &str) {
        let what = what.to_owned();
        self.tell(|listener| listener.call_method1("step", (what,)).map(drop));
    }

    fn done(&self, share: f64) {
        self.tell(move |listener| listener.call_method1("done", (share,)).map(drop));
    }

    fn note(&self, text: &str) {
        let text = text.to_owned();
        self.tell(|listener| listener.call_method1("note", (text,)).map(drop));
    }
}

/// Runs `step`, whose progress goes to the methods `step`, `done` and `note` of `listener`.
pub fn run<T: Send + 'static>(
    listener: &Bound<PyAny>,
    step: impl FnOnce(&Caller) -> anyhow::Result<T> + Send + 'static,
) -> PyResult<T> {
    let (py, (errands, inbox)) = (listener.py(), mpsc::channel());
    let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || step(&Caller(errands)))?;
    if let Err(error) = serve(listener, inbox) {
        let start = Instant::now();
        py.detach(|| {
            while !worker.is_finished() && start.elapsed() < GRACE {
                thread::sleep(GLANCE / 10);
            }
        });
        return Err(error);
    }
    py.detach(|| worker.join()).unwrap_or_else(|cause| panic::resume_unwind(cause)).map_err(raise)
}

/// Runs errands until the step has ended, or until something raises.
fn serve(listener: &Bound<PyAny>, mut inbox: Receiver<Errand>) -> PyResult<()> {
    loop {
        let waiting = &mut inbox;
        match listener.py().detach(move || waiting.recv_timeout(GLANCE)) {
            Ok(errand) => errand(listener)?,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
        listener.py().check_signals()?;
    }
}
