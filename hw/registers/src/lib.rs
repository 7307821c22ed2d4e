//! The control registers, described once.
