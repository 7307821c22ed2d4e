//! What a step gives back to Python.

use anyhow::Result;
use pyo3::prelude::*;
use serde::Serialize;

/// A result as the command shows it: with `--json`, without, and by its exit status.
#[derive(IntoPyObject)]
pub struct Shown(String, String, bool);

impl Shown {
    pub fn new(result: &impl Serialize, text: String, passed: bool) -> Result<Self> {
        Ok(Self(serde_json::to_string(result)?, text, passed))
    }
}
