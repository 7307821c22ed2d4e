//! Installs the field's Python tools on first use, in one virtual environment of the user's.

use std::{
    env,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use itertools::Itertools;

/// The lines of a program's output that an error quotes.
const QUOTED_LINES: usize = 8;

/// Why packages could not be installed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A folder could not be used, or a program not started.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The folder or program.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// Python's `venv` or `pip` failed.
    #[error("{module} failed; its output ends:\n{output}")]
    Failed {
        /// Which of them.
        module: String,
        /// Its last lines.
        output: String,
    },
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error::Io { path: path.into(), cause }
}

/// Packages that serve one end.
pub struct Packages {
    /// A word for them, which names the record of their installation.
    pub name: &'static str,
    /// What pip is asked for, one a line.
    pub requirements: &'static str,
}

/// The environment: `PHAZE_TOOLS`, or else `tools` in the cache.
fn home() -> Result<PathBuf, Error> {
    let home = env::var_os("PHAZE_TOOLS").map_or_else(|| Ok(phaze_files::cache()?.join("tools")), std::path::absolute);
    home.map_err(at(Path::new("the folder for tools")))
}

/// The folder of the environment's programs.
pub fn programs() -> Result<PathBuf, Error> {
    Ok(home()?.join("bin"))
}

impl Packages {
    fn record(&self, home: &Path) -> PathBuf {
        home.join(format!("{}.installed", self.name))
    }

    /// Whether they were installed to the end.
    pub fn are_installed(&self) -> bool {
        home().is_ok_and(|home| fs::read_to_string(self.record(&home)).is_ok_and(|record| record == self.requirements))
    }

    /// Installs them unless they are installed, and gives the folder of [`programs`]. `begin` hears where.
    pub fn install(&self, begin: impl FnOnce(&Path)) -> Result<PathBuf, Error> {
        if self.are_installed() {
            return programs();
        }
        let home = home()?;
        // Another process may be installing them, and is waited for.
        let lock = fs::create_dir_all(&home).and_then(|()| File::open(&home)).map_err(at(&home))?;
        lock.lock().map_err(at(&home))?;
        if !self.are_installed() {
            begin(&home);
            run_module(Path::new("python3"), &home, "venv", ["."])?;
            run_module(
                &home.join("bin/python"),
                &home,
                "pip",
                ["install"].into_iter().chain(self.requirements.lines()),
            )?;
            fs::write(self.record(&home), self.requirements).map_err(at(&home))?;
        }
        programs()
    }
}

fn run_module<'a>(
    python: &Path,
    folder: &Path,
    module: &str,
    arguments: impl IntoIterator<Item = &'a str>,
) -> Result<(), Error> {
    let mut command = Command::new(python);
    let ran = command
        .args(["-m", module])
        .args(arguments)
        .current_dir(folder)
        .stdin(Stdio::null())
        .output()
        .map_err(at(python))?;
    if ran.status.success() {
        return Ok(());
    }
    let output = String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).lines().tail(QUOTED_LINES).join("\n");
    Err(Error::Failed { module: module.into(), output })
}
