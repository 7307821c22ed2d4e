//! What can go wrong.

/// Why a proof was not made, or not accepted.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The graph or the batch is malformed, or passes a limit.
    #[error("{0}")]
    Unprovable(String),
    /// The proof does not show its statement.
    #[error("{0}")]
    Invalid(String),
    /// The operating system gave no random bytes.
    #[error("the operating system gave no random bytes: {0}")]
    Random(String),
}

/// The result of making or checking a proof.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns that kind of [`Error`], with a formatted message, unless the condition holds.
macro_rules! require {
    ($condition:expr, $kind:ident, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::Error::$kind(format!($($message)+)));
        }
    };
}
pub(crate) use require;
