//! Rows of values, in a file or in memory.

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

/// Events, or what goes with them row for row.
#[derive(Clone, Debug)]
pub enum Data {
    /// A `FILE` or `FILE:NAME`.
    File(PathBuf),
    /// Arrays that are in memory already.
    Memory {
        /// What messages call them.
        name: String,
        /// One array without a name, or any number with names, side by side as the columns of a table.
        arrays: Vec<Array>,
    },
}

/// An array whose first axis counts events or, in a list, the objects of all events.
#[derive(Clone, Debug)]
pub struct Array {
    /// Its name as a column.
    pub name: Option<String>,
    /// The values in row-major order.
    pub values: Values,
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// For lists of varying length, where each event's objects start on the first axis, and last where they all end.
    pub offsets: Option<Vec<usize>>,
}

/// Values that their owner lends, so that they need no copy.
pub type Lent<T> = Arc<dyn AsRef<[T]> + Send + Sync>;

/// The values of an [`Array`].
#[derive(Clone)]
pub enum Values {
    /// Single precision.
    F32(Lent<f32>),
    /// Double precision.
    F64(Lent<f64>),
    /// Whole numbers.
    I32(Lent<i32>),
    /// Text, which can only be a label.
    Text(Lent<String>),
}

impl Data {
    /// One array without a name.
    pub fn matrix(name: &str, values: Values, shape: Vec<usize>) -> Self {
        Self::Memory { name: name.into(), arrays: vec![Array { name: None, values, shape, offsets: None }] }
    }

    /// The `FILE[:NAME]`, unless it is in memory.
    pub fn file(&self) -> Option<&Path> {
        if let Self::File(file) = self { Some(file) } else { None }
    }

    /// Its name without any folder, which is its owner's affair.
    pub fn short_name(&self) -> String {
        let Self::File(file) = self else { return self.to_string() };
        let (path, name) = crate::files::split(file);
        let base = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy();
        name.map_or_else(|| base.to_string(), |name| format!("{base}:{name}"))
    }
}

impl<Name: AsRef<Path>> From<Name> for Data {
    fn from(file: Name) -> Self {
        Self::File(file.as_ref().into())
    }
}

impl fmt::Display for Data {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(file) => file.display().fmt(f),
            Self::Memory { name, .. } => name.fmt(f),
        }
    }
}

impl Values {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::F32(values) => (**values).as_ref().len(),
            Self::F64(values) => (**values).as_ref().len(),
            Self::I32(values) => (**values).as_ref().len(),
            Self::Text(values) => (**values).as_ref().len(),
        }
    }
}

impl fmt::Debug for Values {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} values", self.len())
    }
}
