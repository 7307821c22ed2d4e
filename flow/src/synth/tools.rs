//! Finds, installs and runs the outside tools.

use std::{
    env,
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use crate::Progress;

/// The WebAssembly builds of the open flow, at the versions that the delay model was fitted to.
const PACKAGES: &str = include_str!("../../../constraints/requirements.txt");
const INSTALL_LIMIT: Duration = Duration::from_secs(1800);
/// The lines of a log that an error quotes.
const QUOTED_LINES: usize = 8;

/// The programs of the open flow.
pub const OPEN_FLOW: [&str; 3] = ["yosys", "nextpnr-ecp5", "ecppack"];

/// Where the open flow is installed if the PATH lacks it.
fn home() -> Result<PathBuf> {
    match env::var_os("PHAZE_TOOLS") {
        Some(folder) => Ok(std::path::absolute(folder)?),
        None => Ok(phaze_files::cache()?.join("tools")),
    }
}

/// A program of the open flow: the native one on the PATH, else its WebAssembly build.
pub fn find(program: &str) -> Option<PathBuf> {
    let portable = format!("yowasp-{program}");
    let installed = || Some(home().ok()?.join("bin").join(&portable)).filter(|path| path.exists());
    which::which(program).ok().or_else(installed).or_else(|| which::which(&portable).ok())
}

/// Like [`find`], but installs the open flow if it is missing.
pub fn require(program: &str, progress: &dyn Progress) -> Result<PathBuf> {
    if let Some(path) = find(program) {
        return Ok(path);
    }
    let home = home()?;
    progress.step(&format!("Installing Yosys and nextpnr in {}", home.display()));
    let install = || {
        fs::create_dir_all(&home)?;
        let runner = Runner { folder: &home, limit: INSTALL_LIMIT };
        runner.run(Path::new("python3"), &["-m", "venv", "."], "venv.log")?;
        let pip = ["-m", "pip", "install"].into_iter().chain(PACKAGES.lines()).collect_vec();
        runner.run(&home.join("bin/python"), &pip, "pip.log")?;
        find(program).context("the packages do not hold it")
    };
    install()
        .with_context(|| format!("{program} is not on the PATH, and installing it needs Python 3 with venv and pip"))
}

/// Runs programs in one folder, each under a time limit.
pub struct Runner<'a> {
    pub folder: &'a Path,
    pub limit: Duration,
}

impl Runner<'_> {
    /// Runs `program` with its output in the file `log`, until it ends or `give_up` holds for the time so
    /// far. Says whether it succeeded, if it ended.
    pub fn attempt(
        &self,
        program: &Path,
        arguments: &[&str],
        log: &str,
        mut give_up: impl FnMut(Duration) -> bool,
    ) -> Result<Option<bool>> {
        let file = File::create(self.folder.join(log))?;
        let mut command = Command::new(program);
        command.args(arguments).current_dir(self.folder).stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file);
        let (mut child, start) =
            (command.spawn().with_context(|| format!("cannot start {}", program.display()))?, Instant::now());
        while start.elapsed() < self.limit && !give_up(start.elapsed()) {
            if let Some(status) = child.try_wait()? {
                return Ok(Some(status.success()));
            }
            thread::sleep(Duration::from_millis(250));
        }
        child.kill().and_then(|()| child.wait())?;
        let (program, seconds) = (program.display(), self.limit.as_secs());
        ensure!(
            start.elapsed() < self.limit,
            "{program} did not finish in {seconds} s; raise --minutes, or try another --seed"
        );
        Ok(None)
    }

    /// Runs `program` to its end. Failure is an error.
    pub fn run(&self, program: &Path, arguments: &[&str], log: &str) -> Result<()> {
        match self.attempt(program, arguments, log, |_| false)? {
            Some(true) => Ok(()),
            _ => Err(self.failure(program, log)),
        }
    }

    /// An error that quotes the end of `log`.
    pub fn failure(&self, program: &Path, log: &str) -> anyhow::Error {
        let text = fs::read_to_string(self.folder.join(log)).unwrap_or_default();
        anyhow::anyhow!("{} failed; its log ends:\n{}", program.display(), text.lines().tail(QUOTED_LINES).join("\n"))
    }
}
