//! Zero-knowledge certificates of a language model's next tokens.
//!
//! The model is an integer graph like any other, and [`phaze_hiding`] proves it. What is particular is that the graph
//! depends on the prompt's length. So the commitment is to the model's outline and its sealed weights, and the verifier
//! builds the graph from the outline. That also shows it that no token sees a later one.
//!
//! ```
//! use phaze_hiding::Key;
//! use phaze_language::Sealed;
//! use phaze_transformer::{Family, Outline, Shape, Span, Transformer};
//!
//! let shape = Shape { blocks: 1, width: 8, heads: 2, groups: 2, head_width: 4, neurons: 16 };
//! let model = Transformer::random(&mut phaze_net::random::seeded(1), Family::Gpt2, shape, 30, true);
//! let (prompt, span) = ([3, 1, 4], Span { prompt: 3, tokens: 2 });
//! let outline = Outline::of(&model, span)?;
//! let run = outline.generate(&model, &prompt, span.tokens)?;
//!
//! let sealed = Sealed::new(outline, &run.graph, &Key::generate()?, &[])?;
//! let (statement, proof) = sealed.prove(&prompt, &run.tokens, &run.trace)?;
//! statement.verify(&sealed.register()?, &proof)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod sealed;
mod statement;

pub use sealed::Sealed;
pub use statement::Statement;

/// Why tokens cannot be certified, or their certificate is not valid.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The outline, the prompt or the tokens are impossible.
    #[error(transparent)]
    Model(#[from] phaze_transformer::Error),
    /// The architecture is not the graph of the outline.
    #[error("the proven graph is not that of the stated transformer")]
    OtherGraph,
    /// The graph does not choose the tokens that were given.
    #[error("the model does not choose these tokens")]
    OtherTokens,
    /// A proof cannot be made, or fails.
    #[error(transparent)]
    Proof(#[from] phaze_hiding::Error),
}
