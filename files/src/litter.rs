//! What a process keeps on disk only while it runs, and deletes even when it is interrupted.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs::{self, File, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGTERM},
    iterator::Signals,
};
use walkdir::WalkDir;

use crate::names::{RANDOM_LETTERS, Stem, is_litter, leads_to, parent};

/// Something to delete.
pub(crate) enum Litter {
    /// A file or folder, with all that it holds.
    Draft(PathBuf),
    /// A lock file, unless another process shares it.
    Lock(PathBuf, File),
    /// A folder that was made for an output, unless something is in it.
    Parent(PathBuf),
}

impl Litter {
    /// Nobody is left to hear of a failure, and the next writer tries again.
    fn remove(self) {
        _ = match self {
            Self::Draft(path) => remove_all(&path),
            Self::Lock(path, file) => {
                let last = file.try_lock().is_ok() && file.metadata().is_ok_and(|held| leads_to(&path, &held));
                if last { fs::remove_file(path) } else { Ok(()) }
            }
            Self::Parent(path) => fs::remove_dir(path),
        };
    }
}

/// The process's litter, oldest first. Whoever holds it is not interrupted.
pub(crate) struct Register {
    next: u64,
    litter: BTreeMap<u64, Litter>,
}

impl Register {
    pub fn hold() -> MutexGuard<'static, Self> {
        static REGISTER: Mutex<Register> = Mutex::new(Register { next: 0, litter: BTreeMap::new() });
        REGISTER.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add(&mut self, litter: Litter) -> Entry {
        self.next += 1;
        self.litter.insert(self.next, litter);
        Entry(self.next)
    }

    /// Leaves it on disk.
    pub fn forget(&mut self, entry: &Entry) {
        self.litter.remove(&entry.0);
    }
}

/// Deletes its litter when it is dropped, which must not happen while the register is held.
pub(crate) struct Entry(u64);

impl Drop for Entry {
    fn drop(&mut self) {
        let mut register = Register::hold();
        if let Some(litter) = register.litter.remove(&self.0) {
            litter.remove();
        }
    }
}

/// A folder that only the user can enter. It is deleted when it is dropped, or at an interrupt.
pub struct Scratch {
    path: PathBuf,
    pub(crate) entry: Entry,
}

impl Scratch {
    /// One in the system's folder for temporary files.
    pub fn new() -> io::Result<Self> {
        Self::named(&std::env::temp_dir(), "phaze-".as_ref())
    }

    /// One on the file system of `target`. If the process is killed, the next to lock `target` deletes it.
    pub fn beside(target: &Path) -> io::Result<Self> {
        Self::named(parent(target), &Stem::of(target).draft())
    }

    fn named(folder: &Path, prefix: &OsStr) -> io::Result<Self> {
        let (mut register, mut builder) = (Register::hold(), tempfile::Builder::new());
        builder.prefix(prefix).rand_bytes(RANDOM_LETTERS).permissions(Permissions::from_mode(0o700));
        let path = builder.tempdir_in(folder)?.keep();
        Ok(Self { entry: register.add(Litter::Draft(path.clone())), path })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// Makes SIGINT, SIGTERM and SIGHUP delete the process's drafts and locks before they end it. A signal
/// that the process ignores, as under `nohup`, stays ignored.
pub fn clean_up_on_signals() -> io::Result<()> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM].into_iter().filter(|&signal| !is_ignored(signal)))?;
    std::thread::Builder::new().spawn(move || {
        if let Some(signal) = signals.forever().next() {
            // Held to the end, so that the other threads add nothing.
            let mut register = Register::hold();
            std::mem::take(&mut register.litter).into_values().rev().for_each(Litter::remove);
            _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    })?;
    Ok(())
}

#[allow(unsafe_code, reason = "no safe call reads what a signal does")]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and without a new action the call only fills in the old one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Deletes what killed writers left in `folder`, which the caller must have to itself.
pub fn remove_litter(folder: &Path) -> io::Result<()> {
    let names = names(folder);
    names.iter().filter(|name| is_litter(name)).try_for_each(|name| remove_all(&folder.join(name)))
}

/// The names in `folder`; none if it cannot be listed.
pub(crate) fn names(folder: &Path) -> Vec<std::ffi::OsString> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name()).collect()
}

pub(crate) fn remove_all(path: &Path) -> io::Result<()> {
    if !fs::symlink_metadata(path)?.is_dir() {
        return fs::remove_file(path);
    }
    // A folder in it may be read-only, or another thread may have added a file.
    let again = |_| {
        for folder in WalkDir::new(path).into_iter().flatten().filter(|entry| entry.file_type().is_dir()) {
            fs::set_permissions(folder.path(), Permissions::from_mode(0o700))?;
        }
        fs::remove_dir_all(path)
    };
    fs::remove_dir_all(path).or_else(again).or_else(again)
}
