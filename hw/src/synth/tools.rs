//! Finds, installs and runs the outside tools.

use std::{
    env,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use itertools::Itertools;

use super::error::{Error, read_text};

/// The WebAssembly builds of the open flow, at the versions that the delay model was fitted to.
const PACKAGES: &str = include_str!("../../../constraints/requirements.txt");
const INSTALL_LIMIT: Duration = Duration::from_secs(1800);
/// The lines of a log that an error quotes.
const QUOTED_LINES: usize = 8;
const POLL: Duration = Duration::from_millis(250);

/// The programs of the open flow.
pub const OPEN_FLOW: [&str; 3] = ["yosys", "nextpnr-ecp5", "ecppack"];

/// Where the open flow is installed if the PATH lacks it.
fn home() -> io::Result<PathBuf> {
    match env::var_os("PHAZE_TOOLS") {
        Some(folder) => std::path::absolute(folder),
        None => Ok(phaze_files::cache()?.join("tools")),
    }
}

/// A program of the open flow: the native one on the PATH, else its WebAssembly build.
pub fn find(program: &str) -> Option<PathBuf> {
    let portable = format!("yowasp-{program}");
    let installed = || Some(home().ok()?.join("bin").join(&portable)).filter(|path| path.exists());
    which::which(program).ok().or_else(installed).or_else(|| which::which(&portable).ok())
}

/// Vivado, if it is on the PATH.
pub fn vivado() -> Option<PathBuf> {
    which::which("vivado").ok()
}

/// Like [`find`], but installs the open flow if it is missing.
pub(super) fn require(program: &'static str, step: &dyn Fn(&str)) -> Result<PathBuf, Error> {
    if let Some(path) = find(program) {
        return Ok(path);
    }
    let install = || {
        let home = home().map_err(Error::at(Path::new("the folder for tools")))?;
        step(&format!("Installing Yosys and nextpnr in {}", home.display()));
        fs::create_dir_all(&home).map_err(Error::at(&home))?;
        let runner = Runner { folder: &home, limit: INSTALL_LIMIT };
        runner.run(Path::new("python3"), &["-m", "venv", "."], "venv.log")?;
        let pip = ["-m", "pip", "install"].into_iter().chain(PACKAGES.lines()).collect_vec();
        runner.run(&home.join("bin/python"), &pip, "pip.log")?;
        find(program).ok_or(Error::Report { path: home, problem: "the packages do not hold it".into() })
    };
    install().map_err(|cause| Error::Install { program, cause: Box::new(cause) })
}

/// How a program ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    Succeeded,
    Failed,
    GivenUp,
}

/// Runs programs in one folder, each under a time limit.
pub(super) struct Runner<'a> {
    pub folder: &'a Path,
    pub limit: Duration,
}

impl Runner<'_> {
    /// Runs `program` with its output in the file `log`, until it ends or `give_up` holds for the output so far.
    pub fn attempt(
        &self,
        program: &Path,
        arguments: &[&str],
        log: &str,
        give_up: impl Fn(&str) -> bool,
    ) -> Result<Ending, Error> {
        let log = self.folder.join(log);
        let files = File::create(&log).and_then(|file| Ok((file.try_clone()?, file))).map_err(Error::at(&log))?;
        let mut command = Command::new(program);
        command.args(arguments).current_dir(self.folder).stdin(Stdio::null()).stdout(files.0).stderr(files.1);
        let (mut child, start) = (command.spawn().map_err(Error::at(program))?, Instant::now());
        let ending = loop {
            if let Some(status) = child.try_wait().map_err(Error::at(program))? {
                return Ok(if status.success() { Ending::Succeeded } else { Ending::Failed });
            }
            if start.elapsed() >= self.limit {
                break Err(Error::Timeout { program: program.into(), seconds: self.limit.as_secs() });
            }
            match read_text(&log).map(|text| give_up(&text)) {
                Ok(false) => thread::sleep(POLL),
                stop => break stop.map(|_| Ending::GivenUp),
            }
        };
        child.kill().and_then(|()| child.wait()).map_err(Error::at(program))?;
        ending
    }

    /// Runs `program` to its end. Failure is an error.
    pub fn run(&self, program: &Path, arguments: &[&str], log: &str) -> Result<(), Error> {
        match self.attempt(program, arguments, log, |_| false)? {
            Ending::Succeeded => Ok(()),
            Ending::Failed | Ending::GivenUp => Err(self.failure(program, log)),
        }
    }

    /// An error that quotes the end of `log`.
    pub fn failure(&self, program: &Path, log: &str) -> Error {
        match read_text(&self.folder.join(log)) {
            Ok(text) => Error::Failed { program: program.into(), log: text.lines().tail(QUOTED_LINES).join("\n") },
            Err(error) => error,
        }
    }
}
