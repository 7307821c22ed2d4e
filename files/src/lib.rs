//! Files and folders that appear whole or not at all, and the place of the cache.
//!
//! Each is written beside its target under a hidden name, and then renamed. It takes the permissions
//! of what it replaces, so that what was private stays private.
//!
//! ```
//! use std::{fs, io};
//!
//! let scratch = tempfile::tempdir()?;
//! let (folder, file) = (scratch.path().join("folder"), scratch.path().join("folder/file"));
//! let stage = phaze_files::Stage::new(&folder)?;
//! fs::write(stage.path().join("file"), "first")?;
//! assert!(!folder.exists());
//! stage.publish(&[])?;
//!
//! let failed = phaze_files::write(&file, |file| file.write_all(b"sec").and(Err(io::Error::other("cut short"))));
//! assert!(failed.is_err() && fs::read(&file)? == b"first");
//! # Ok::<(), io::Error>(())
//! ```

use std::{
    fs::{self, File, Permissions},
    io::{self, BufWriter, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use tempfile::TempDir;

/// Starts the name of everything that is not yet in its place.
pub const HIDDEN: &str = ".phaze-";

/// The folder that holds `path`.
pub fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The folder for tools, examples and compiled designs that outlive one command.
pub fn cache() -> io::Result<PathBuf> {
    let root = dirs::cache_dir().ok_or_else(|| io::Error::other("there is no cache folder; set XDG_CACHE_HOME"))?;
    Ok(root.join("phaze"))
}

/// Makes the file at `path` from what `fill` writes. If that fails, `path` stays as it was.
pub fn write<E: From<io::Error>>(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<(), E>) -> Result<(), E> {
    let staged = hidden(0o666).tempfile_in(parent(path))?;
    inherit_permissions(path, staged.path())?;
    let mut buffer = BufWriter::new(staged.as_file());
    fill(&mut buffer)?;
    buffer.into_inner().map_err(io::Error::from)?.sync_all()?;
    staged.persist(path).map_err(io::Error::from)?;
    Ok(())
}

/// Waits until the disk has the name of a file that [`write()`] made, so that it outlasts a power cut.
pub fn sync_name(path: &Path) -> io::Result<()> {
    File::open(parent(path))?.sync_all()
}

/// A folder that is being filled out of sight. Dropping it deletes it.
pub struct Stage {
    target: PathBuf,
    /// Holds the new folder, and for a moment the old one.
    scratch: TempDir,
    new: PathBuf,
}

impl Stage {
    /// An empty folder that is to become `target`.
    pub fn new(target: &Path) -> io::Result<Self> {
        fs::create_dir_all(parent(target))?;
        let scratch = hidden(0o700).tempdir_in(parent(target))?;
        let new = scratch.path().join("new");
        fs::create_dir(&new)?;
        Ok(Self { target: target.into(), scratch, new })
    }

    /// Where to fill it.
    pub fn path(&self) -> &Path {
        &self.new
    }

    /// Moves it into place. A folder that is there is deleted, but for the files named in `kept`:
    /// each moves over unless the new folder has one of its name.
    pub fn publish(self, kept: &[PathBuf]) -> io::Result<()> {
        let Self { target, scratch, new } = self;
        if !target.exists() {
            return fs::rename(new, target);
        }
        let old = scratch.path().join("old");
        inherit_permissions(&target, &new)?;
        fs::rename(&target, &old)?;
        let moved = match fs::rename(&new, &target) {
            Err(error) if fs::rename(&old, &target).is_ok() => return Err(error),
            moved => moved,
        };
        let move_over = |name: &PathBuf| {
            fs::create_dir_all(parent(&target.join(name)))?;
            fs::rename(old.join(name), target.join(name))
        };
        let mut absent = kept.iter().filter(|name| !target.join(name).exists());
        moved.and_then(|()| absent.try_for_each(move_over)).map_err(|error| {
            // It holds the user's files now.
            _ = scratch.keep();
            io::Error::new(error.kind(), format!("{error}; the rest of the old folder is in {}", old.display()))
        })
    }
}

fn hidden(mode: u32) -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(HIDDEN).permissions(Permissions::from_mode(mode));
    builder
}

fn inherit_permissions(old: &Path, new: &Path) -> io::Result<()> {
    fs::metadata(old).map_or(Ok(()), |old| fs::set_permissions(new, old.permissions()))
}
