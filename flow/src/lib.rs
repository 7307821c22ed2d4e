//! The steps of the phaze command as library calls.
