//! Batched STARK certificates of a decision map.
