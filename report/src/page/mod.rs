//! `report.html`: a section for each question that a trigger developer asks.

mod build;
mod common;
mod evaluation;
mod selection;
mod versus;

pub use build::{AUDIT_CAVEAT, page};
pub use evaluation::evaluation_page;
