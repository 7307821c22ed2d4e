//! A file that appears whole or not at all.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::Path,
};

use crate::{Readers, Scratch, litter::Register, names::parent};

/// Makes the file at `path` from what `fill` writes. If that fails, `path` stays as it was. The file has
/// the permissions of the one that it replaces, and is closed to all but `readers`.
pub fn write<E: From<io::Error>>(
    path: &Path,
    readers: Readers,
    fill: impl FnOnce(&mut dyn Write) -> Result<(), E>,
) -> Result<(), E> {
    write_at(path, readers, |draft| {
        let mut buffer = BufWriter::new(File::create(draft)?);
        fill(&mut buffer)?;
        Ok(buffer.flush()?)
    })
}

/// [`write()`], for a tool that wants the name of the file to fill.
pub fn write_at<T, E: From<io::Error>>(
    path: &Path,
    readers: Readers,
    fill: impl FnOnce(&Path) -> Result<T, E>,
) -> Result<T, E> {
    let scratch = Scratch::beside(path)?;
    let draft = scratch.path().join("new");
    let file = File::create_new(&draft)?;
    readers.restrict(&draft)?;
    let filled = fill(&draft)?;
    file.sync_all()?;
    if let Ok(old) = fs::metadata(path) {
        file.set_permissions(old.permissions())?;
        readers.and(Readers::of_file(&old)).restrict(&draft)?;
    }
    let _uninterrupted = Register::hold();
    fs::rename(draft, path)?;
    Ok(filled)
}

/// Waits until the disk has the name of a file that [`write()`] made, so that it outlasts a power cut.
pub fn sync_name(path: &Path) -> io::Result<()> {
    File::open(parent(path))?.sync_all()
}
