//! `hollow` and `audit`.
