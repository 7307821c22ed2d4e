//! What can be wrong with a pattern or a layout file.

/// What is wrong with a pattern or a layout file. The caller knows the file's name.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The text is no EMPv2 pattern, or not one of whole events.
    #[error("{0}")]
    Pattern(String),
    /// A layout file is no TOML with the known keys.
    #[error(transparent)]
    Syntax(#[from] toml::de::Error),
    /// It does not fit the trigger, or a limit.
    #[error("{0}")]
    Wiring(String),
    /// A pattern holds a value that its feature cannot take.
    #[error(transparent)]
    Value(#[from] phaze_net::Error),
}

/// Returns that kind of [`Error`] with a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $kind:ident, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::patterns::error::Error::$kind(format!($($message)+)));
        }
    };
}
pub(super) use require;
