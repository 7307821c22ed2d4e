//! `update` and `device`.
