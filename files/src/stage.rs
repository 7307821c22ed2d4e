//! A folder that is filled out of sight, and then exchanged with the one at its place.

use std::{
    collections::BTreeMap,
    fs::{self, File, Metadata, Permissions},
    io::{self, ErrorKind, Write},
    os::unix::fs::{MetadataExt, PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use rustix::{
    fs::{CWD, RenameFlags, renameat_with},
    io::Errno,
};
use walkdir::WalkDir;

use crate::{
    Lock, Readers, Scratch,
    litter::Register,
    lock::SET_ASIDE,
    names::{is_litter, parent},
};

/// A folder that is to take the place of a locked one. Dropping it deletes it.
pub struct Stage<'a> {
    lock: &'a Lock,
    /// Holds the new folder, and after the exchange the old one.
    scratch: Scratch,
    new: PathBuf,
    kept: Option<Kept<'a>>,
}

impl<'a> Stage<'a> {
    /// An empty folder that is to become the target of `lock`.
    pub fn new(lock: &'a Lock) -> io::Result<Self> {
        let scratch = Scratch::beside(lock.target())?;
        let new = scratch.path().join("new");
        fs::create_dir(&new)?;
        Ok(Self { lock, scratch, new, kept: None })
    }

    /// Where to fill it.
    pub fn path(&self) -> &Path {
        &self.new
    }

    /// Writes a file, by its path within the folder.
    pub fn add(&self, name: &Path, content: &[u8]) -> io::Result<()> {
        let path = self.new.join(name);
        let mut file = {
            let _uninterrupted = Register::hold();
            fs::create_dir_all(parent(&path))?;
            File::create(path)?
        };
        file.write_all(content)?;
        file.sync_all()
    }

    /// Gives the new folder those files and folders of the old one whose paths `is_kept` accepts. They
    /// are linked, so they are at their paths before, during and after the exchange.
    pub fn keep(&mut self, is_kept: impl Fn(&Path) -> bool + 'a) -> io::Result<()> {
        let kept = self.kept.insert(Kept { is_kept: Box::new(is_kept), linked: BTreeMap::new() });
        if self.lock.target().exists() { kept.link(self.lock.target(), &self.new) } else { Ok(()) }
    }

    /// Moves it into place, and deletes the folder that was there. Nothing becomes more readable
    /// than what it replaces.
    pub fn publish(mut self) -> io::Result<()> {
        let target = self.lock.target();
        let mut register = Register::hold();
        if !target.exists() {
            return fs::rename(&self.new, target);
        }
        self.inherit_permissions()?;
        // Files may have come while it was filled, and may still come until the exchange.
        let mut link = |from: &Path, to: &Path| self.kept.as_mut().map_or(Ok(()), |kept| kept.link(from, to));
        link(target, &self.new)?;
        let aside = self.scratch.path().join(SET_ASIDE);
        match exchange(&self.new, target, &aside) {
            Err(error) if target.exists() => Err(error),
            old => old.and_then(|old| link(old, target)).map_err(|error| {
                register.forget(&self.scratch.entry);
                let scratch = self.scratch.path().display();
                io::Error::new(error.kind(), format!("{error}; take your own files out of {scratch}"))
            }),
        }
    }

    fn inherit_permissions(&self) -> io::Result<()> {
        fs::set_permissions(&self.new, fs::metadata(self.lock.target())?.permissions())?;
        for entry in WalkDir::new(&self.new) {
            let entry = entry?;
            let name = within(&self.new, entry.path());
            if self.kept.as_ref().is_none_or(|kept| !kept.linked.contains_key(name)) {
                Readers::of([self.lock.target().join(name)]).restrict_one(entry.path())?;
            }
        }
        Ok(())
    }
}

/// Puts `new` at `target`, and says where the old folder now is.
fn exchange<'a>(new: &'a Path, target: &Path, aside: &'a Path) -> io::Result<&'a Path> {
    match renameat_with(CWD, new, CWD, target, RenameFlags::EXCHANGE) {
        // NFS and Lustre cannot exchange. If the process is killed in between, the next lock puts `aside` back.
        Err(Errno::INVAL | Errno::NOSYS | Errno::OPNOTSUPP) => {
            fs::rename(target, aside)?;
            fs::rename(new, target).inspect_err(|_| _ = fs::rename(aside, target))?;
            Ok(aside)
        }
        other => other.map(|()| new).map_err(io::Error::from),
    }
}

fn within<'a>(folder: &Path, path: &'a Path) -> &'a Path {
    path.strip_prefix(folder).expect("a walk stays in its folder")
}

/// Tells one state of a file from another.
type Stamp = (u64, u64, i64, i64);

fn stamp(file: &Metadata) -> Stamp {
    if file.is_dir() { (file.ino(), 0, 0, 0) } else { (file.ino(), file.len(), file.mtime(), file.mtime_nsec()) }
}

/// What the new folder takes over from the old one.
struct Kept<'a> {
    is_kept: Box<dyn Fn(&Path) -> bool + 'a>,
    /// What it has been given. It may have moved or deleted any of that since.
    linked: BTreeMap<PathBuf, Stamp>,
}

impl Kept<'_> {
    /// Does in `to` what has happened in `from` since the last call.
    fn link(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        let mut gone = std::mem::take(&mut self.linked);
        for entry in WalkDir::new(from).min_depth(1).into_iter().filter_entry(|entry| !is_litter(entry.file_name())) {
            let entry = entry?;
            let name = within(from, entry.path());
            if (self.is_kept)(name) {
                let file = entry.metadata()?;
                if gone.remove(name) != Some(stamp(&file)) {
                    let failed =
                        |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", name.display()));
                    link_one(entry.path(), &file, &to.join(name)).map_err(failed)?;
                }
                self.linked.insert(name.into(), stamp(&file));
            }
        }
        // Only what is still the deleted file goes, or a folder that is empty.
        for (name, old) in gone.into_iter().rev() {
            let path = to.join(name);
            if fs::symlink_metadata(&path).is_ok_and(|file| stamp(&file) == old) {
                fs::remove_file(path)?;
            } else {
                _ = fs::remove_dir(path);
            }
        }
        Ok(())
    }
}

fn link_one(from: &Path, file: &Metadata, to: &Path) -> io::Result<()> {
    if file.is_dir() {
        fs::create_dir_all(to)?;
        return fs::set_permissions(to, Permissions::from_mode(file.mode() | 0o700));
    }
    fs::create_dir_all(parent(to))?;
    fs::remove_file(to).or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })?;
    // AFS has no links between folders, and Linux gives none to another user's file.
    fs::hard_link(from, to)
        .or_else(|_| if file.is_symlink() { symlink(fs::read_link(from)?, to) } else { crate::read::copy(from, to) })
}
