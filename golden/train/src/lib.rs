//! Trains the early exit.
