//! Fixed hardware blocks and board shells.
