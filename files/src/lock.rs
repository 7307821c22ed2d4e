//! One writer for each path.
//!
//! The locks are `flock`s, so they end with their process. Each is on a regular file, since only
//! those are locked across the machines of a network file system. A writer holds
//!
//! - a hidden file beside its target, which need not exist yet;
//! - the target's [`MARKER`], if the target is a folder that it will replace;
//! - a share of the marker of each folder above, so that none of those is replaced under it.

use std::{
    fs::{self, File, TryLockError},
    io::{self, ErrorKind},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    time::Duration,
};

use crate::{
    litter::{Entry, Litter, Register, names, remove_all},
    names::{MARKER, Stem, leads_to, parent, resolve},
};

/// Whoever tidies up holds a lock for a moment, so a busy one is tried this often, with a pause between.
const ATTEMPTS: usize = 5;
const PAUSE: Duration = Duration::from_millis(10);
/// Where a folder waits in its draft, on a file system that cannot exchange two.
pub(crate) const SET_ASIDE: &str = "old";

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Exclusive,
    Shared,
}

/// The right to write one file or folder. Taking it never waits: it fails with
/// [`ErrorKind::WouldBlock`] while another has it.
pub struct Lock {
    target: PathBuf,
    // Fields are dropped in this order, which empties each folder before it is removed.
    _own: Entry,
    _parents: Vec<Entry>,
    _markers: Vec<File>,
}

impl Lock {
    /// Takes `target` for this writer alone, and deletes what killed writers left beside it. Folders
    /// above it that are missing are made, and go again if nothing is written.
    pub fn exclusive(target: &Path) -> io::Result<Self> {
        Self::new(target, Mode::Exclusive)
    }

    /// Takes the folder `target` along with others, who each write different files in it.
    pub fn shared(target: &Path) -> io::Result<Self> {
        Self::new(target, Mode::Shared)
    }

    /// The path that is locked, with links followed.
    pub fn target(&self) -> &Path {
        &self.target
    }

    fn new(target: &Path, mode: Mode) -> io::Result<Self> {
        let target = resolve(target)?;
        let mut markers = Vec::new();
        for folder in target.ancestors().skip(1) {
            let replacing = || format!("another phaze is replacing {}", folder.display());
            markers.extend(lock_marker(folder, Mode::Shared).map_err(|error| explain(error, replacing))?);
        }
        let (folder, stem) = (parent(&target), Stem::of(&target));
        let parents = make_parents(folder)?;
        let own = patiently(|| lock_beside(folder, &stem, mode));
        let own = own.map_err(|error| explain(error, || "another phaze is writing it".into()))?;
        if mode == Mode::Exclusive {
            sweep(&target);
            let inside = lock_marker(&target, mode);
            markers.extend(inside.map_err(|error| explain(error, || "another phaze is writing in it".into()))?);
        }
        Ok(Self { target, _own: own, _parents: parents, _markers: markers })
    }
}

fn explain(error: io::Error, reason: impl FnOnce() -> String) -> io::Error {
    match error.kind() {
        ErrorKind::WouldBlock => io::Error::new(error.kind(), format!("{}; wait until that has ended", reason())),
        _ => error,
    }
}

fn patiently<T>(attempt: impl Fn() -> io::Result<T>) -> io::Result<T> {
    for _ in 1..ATTEMPTS {
        match attempt() {
            Err(error) if error.kind() == ErrorKind::WouldBlock => std::thread::sleep(PAUSE),
            other => return other,
        }
    }
    attempt()
}

/// Makes `folder` and those above it. The innermost comes first.
fn make_parents(folder: &Path) -> io::Result<Vec<Entry>> {
    let missing: Vec<&Path> = folder.ancestors().take_while(|folder| !folder.exists()).collect();
    fs::create_dir_all(folder)?;
    let mut made: Vec<_> =
        missing.iter().rev().map(|&path| Register::hold().add(Litter::Parent(path.into()))).collect();
    made.reverse();
    Ok(made)
}

fn lock_marker(folder: &Path, mode: Mode) -> io::Result<Option<File>> {
    let path = folder.join(MARKER);
    let lock = || patiently(|| lock_file(&path, open(&path, mode == Mode::Exclusive, false)?, mode));
    match path.is_file().then(lock) {
        // A folder that is closed to this user is not one that it can replace, or keep from being replaced.
        Some(Err(error)) if error.kind() == ErrorKind::PermissionDenied => Ok(None),
        other => other.transpose(),
    }
}

fn lock_beside(folder: &Path, stem: &Stem, mode: Mode) -> io::Result<Entry> {
    let (mut register, path) = (Register::hold(), folder.join(stem.lock()));
    let file = lock_file(&path, open(&path, true, true)?, mode)?;
    Ok(register.add(Litter::Lock(path, file)))
}

/// NFS gives an exclusive lock only to a writer. Elsewhere reading is enough, as for another user's file.
fn open(path: &Path, write: bool, create: bool) -> io::Result<File> {
    let mut options = File::options();
    options.read(true).custom_flags(libc::O_NONBLOCK | if create { libc::O_NOFOLLOW } else { 0 });
    options.clone().write(write).create(create).open(path).or_else(|error| options.open(path).map_err(|_| error))
}

fn lock_file(path: &Path, file: File, mode: Mode) -> io::Result<File> {
    match if mode == Mode::Shared { file.try_lock_shared() } else { file.try_lock() } {
        // Its last holder may have deleted or replaced it since it was opened.
        Ok(()) if leads_to(path, &file.metadata()?) => Ok(file),
        Ok(()) | Err(TryLockError::WouldBlock) => Err(ErrorKind::WouldBlock.into()),
        Err(TryLockError::Error(error)) => {
            Err(io::Error::new(error.kind(), format!("its file system gives no lock ({error}); write to another")))
        }
    }
}

/// Deletes the drafts of `target`, which is locked, and those of its neighbours that nobody has locked.
/// What cannot be deleted, such as another user's, is in nobody's way.
fn sweep(target: &Path) {
    let (folder, own) = (parent(target), Stem::of(target));
    let names = names(folder);
    let drafts = |stem: &Stem| Vec::from_iter(names.iter().filter(|name| stem.has_draft(name)).map(|n| folder.join(n)));
    for draft in drafts(&own) {
        let old = draft.join(SET_ASIDE);
        if target.exists() || !old.exists() || fs::rename(old, target).is_ok() {
            _ = remove_all(&draft);
        }
    }
    for stem in names.iter().filter(|&name| *name != own.lock()).filter_map(|name| Stem::of_lock(name)) {
        if let Ok(_abandoned) = lock_beside(folder, &stem, Mode::Exclusive) {
            // A folder that was set aside waits for the next writer of its own name.
            drafts(&stem)
                .iter()
                .filter(|draft| !draft.join(SET_ASIDE).exists())
                .for_each(|draft| _ = remove_all(draft));
        }
    }
}
