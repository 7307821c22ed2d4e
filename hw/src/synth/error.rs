//! Why the tools gave no result.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use serde::de::DeserializeOwned;

/// Why the tools gave no result. A design that is too slow is a result.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// No hardware fits the description.
    #[error(transparent)]
    Hardware(#[from] crate::Error),
    /// A file could not be used, or a program not started.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file or program.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A program of the open flow is missing.
    #[error("installing {program} needs Python 3 with venv and pip: {cause}")]
    Install {
        /// The program.
        program: &'static str,
        /// What went wrong.
        cause: phaze_tools::Error,
    },
    /// A program ran into its time limit.
    #[error("{} did not finish in {seconds} s; raise --minutes, or try another --seed", program.display())]
    Timeout {
        /// The program.
        program: PathBuf,
        /// The limit.
        seconds: u64,
    },
    /// A program failed.
    #[error("{} failed; its log ends:\n{log}", program.display())]
    Failed {
        /// The program.
        program: PathBuf,
        /// The last lines of its output.
        log: String,
    },
    /// A program's report is not as expected.
    #[error("{}: {problem}", path.display())]
    Report {
        /// The report.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
}

impl Error {
    /// Names `path` in an error of the system's.
    pub(super) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }
}

/// A program's output, which need not be UTF-8.
pub(super) fn read_text(path: &Path) -> Result<String, Error> {
    Ok(String::from_utf8_lossy(&fs::read(path).map_err(Error::at(path))?).into())
}

pub(super) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    serde_json::from_str(&read_text(path)?)
        .map_err(|error| Error::Report { path: path.into(), problem: error.to_string() })
}
