//! Readers for event files.
