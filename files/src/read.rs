//! Reads what was stored, which may since have become anything at all.

use std::{
    fs::{self, File, Metadata},
    io::{self, ErrorKind, Read},
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{Readers, names::leads_to};

/// The unit that limits are stated in.
pub const MIB: u64 = 1 << 20;

/// Opens a regular file of at most `limit` bytes. Anything else, such as a pipe or a device, is
/// refused at once with [`ErrorKind::InvalidData`].
pub fn open(path: &Path, limit: u64) -> io::Result<File> {
    // Before, since merely opening a device can act on it; and after, since the name may have changed hands.
    check(&fs::metadata(path)?, limit)?;
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(path)?;
    check(&file.metadata()?, limit)?;
    Ok(file)
}

/// Fails if something is at `path` that [`open`] would refuse for its kind or its size.
pub fn screen(path: &Path, limit: u64) -> io::Result<()> {
    fs::metadata(path).map_or(Ok(()), |file| check(&file, limit))
}

/// The content of a file that [`open`] accepts.
pub fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut content = Vec::new();
    // It may grow, or be one of the kernel's, which state no size.
    open(path, limit)?.take(limit.saturating_add(1)).read_to_end(&mut content)?;
    check_size(content.len() as u64, limit).map(|()| content)
}

/// [`read`], for UTF-8.
pub fn read_text(path: &Path, limit: u64) -> io::Result<String> {
    String::from_utf8(read(path, limit)?).map_err(|error| refusal(format!("it is not text: {error}")))
}

/// Copies a regular file to a new one, which is no more readable.
pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let source = open(from, u64::MAX)?;
    let stated = source.metadata()?;
    let mut file = File::options().write(true).create_new(true).mode(stated.mode() & 0o777).open(to)?;
    Readers::of_file(&stated).restrict(to)?;
    io::copy(&mut source.take(stated.len()), &mut file)?;
    file.sync_all()
}

fn check(file: &Metadata, limit: u64) -> io::Result<()> {
    if !file.is_file() {
        let kind = if file.is_dir() { "a folder" } else { "a pipe, a socket or a device" };
        return Err(refusal(format!("it is {kind}; expected a regular file")));
    }
    check_size(file.len(), limit)
}

fn check_size(size: u64, limit: u64) -> io::Result<()> {
    if size > limit {
        return Err(refusal(format!("it is larger than the limit of {} MiB", limit.div_ceil(MIB))));
    }
    Ok(())
}

fn refusal(reason: String) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, reason)
}

/// The folder that was at a path when a reader began. A folder that has been replaced never comes
/// back, so while the path leads to this one, all that was read there is from this one.
#[derive(Clone, Debug)]
pub struct Pin {
    path: PathBuf,
    /// Open, so that no later folder gets its number.
    folder: Arc<File>,
}

impl Pin {
    /// Pins the folder that is at `path` now.
    pub fn new(path: &Path) -> io::Result<Self> {
        let folder = File::options().read(true).custom_flags(libc::O_DIRECTORY | libc::O_PATH).open(path)?;
        Ok(Self { path: path.into(), folder: folder.into() })
    }

    /// The path that was given.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Fails, with the folder's name, if it has been replaced.
    pub fn check(&self) -> io::Result<()> {
        if leads_to(&self.path, &self.folder.metadata()?) {
            return Ok(());
        }
        let reason = format!("{} was replaced while it was being read; run the command again", self.path.display());
        Err(io::Error::new(ErrorKind::StaleNetworkFileHandle, reason))
    }

    /// Runs `read` on the folder. If that was replaced, this is the error, whatever `read` made of the mixture.
    pub fn read<T, E: From<io::Error>>(&self, read: impl FnOnce(&Path) -> Result<T, E>) -> Result<T, E> {
        let result = read(&self.path);
        self.check()?;
        result
    }
}
