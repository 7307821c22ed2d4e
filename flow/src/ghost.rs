//! `hollow` and `audit`: ghost weights.
