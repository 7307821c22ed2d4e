//! `patterns`.
