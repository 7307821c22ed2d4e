//! `phaze._native`: the steps of `phaze-flow` for the package in `python/phaze`, whose `_native.pyi` describes them.

mod caller;
mod checks;
mod data;
mod shown;
mod trigger;

use pyo3::prelude::*;

/// The steps of phaze. Use them through the package.
#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        caller::Error,
        checks::{ablate, audit, prove, verify},
        trigger::Trigger,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the command line, and gives its exit status.
    #[pyfunction]
    fn main(py: Python, arguments: Vec<OsString>) -> u8 {
        py.detach(|| phaze::main(arguments))
    }
}
