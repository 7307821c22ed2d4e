//! How long steps tell their caller where they are.

/// Hears from a long step.
pub trait Progress: Sync {
    /// A step begins.
    fn step(&self, what: &str);
    /// This share of the current step is done.
    fn done(&self, share: f64);
    /// Something that the user should know, and that does not stop the work.
    fn note(&self, text: &str);
}

/// Ignores all progress.
pub struct Quiet;

impl Progress for Quiet {
    fn step(&self, _: &str) {}
    fn done(&self, _: f64) {}
    fn note(&self, _: &str) {}
}
