//! Who may read a file that is made from private ones.

use std::{
    fs::{self, Metadata, Permissions},
    io,
    os::unix::fs::{MetadataExt, PermissionsExt, chown},
    path::Path,
};

use walkdir::WalkDir;

const GROUP: u32 = 0o070;
const OTHERS: u32 = 0o007;

/// Those who may read a file, besides its owner.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Readers(Circle);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Circle {
    #[default]
    Anyone,
    Group(u32),
    Nobody,
}

impl Readers {
    /// Whoever the umask lets.
    pub const ANYONE: Self = Self(Circle::Anyone);
    /// The owner alone.
    pub const OWNER: Self = Self(Circle::Nobody);

    /// Those who may read every one of `sources` that exists. To read a folder is to enter it.
    pub fn of(sources: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        sources.into_iter().flat_map(fs::metadata).map(|source| Self::of_file(&source)).fold(Self::ANYONE, Self::and)
    }

    pub(crate) fn of_file(file: &Metadata) -> Self {
        let granted = file.mode() & if file.is_dir() { 0o111 } else { 0o444 };
        Self(match (granted & GROUP != 0, granted & OTHERS != 0) {
            (true, true) => Circle::Anyone,
            (true, false) => Circle::Group(file.gid()),
            (false, _) => Circle::Nobody,
        })
    }

    /// Those who are among both.
    pub fn and(self, other: Self) -> Self {
        match (self.0, other.0) {
            (Circle::Anyone, _) => other,
            (_, Circle::Anyone) => self,
            _ if self == other => self,
            _ => Self::OWNER,
        }
    }

    /// Closes the file or folder at `path`, with all that it holds, to everybody else.
    pub fn restrict(self, path: &Path) -> io::Result<()> {
        let mut entries = WalkDir::new(path).follow_root_links(false).into_iter();
        entries.try_for_each(|entry| self.restrict_one(entry?.path()))
    }

    pub(crate) fn restrict_one(self, path: &Path) -> io::Result<()> {
        let file = fs::symlink_metadata(path)?;
        let closed = match self.0 {
            _ if file.is_symlink() => 0,
            Circle::Anyone => 0,
            Circle::Group(group) if file.gid() == group || chown(path, None, Some(group)).is_ok() => OTHERS,
            Circle::Group(_) | Circle::Nobody => GROUP | OTHERS,
        };
        match file.mode() & closed {
            0 => Ok(()),
            _ => fs::set_permissions(path, Permissions::from_mode(file.mode() & !closed)),
        }
    }
}
