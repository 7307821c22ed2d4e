//! Ghost weights: hollow models, and the audit that finds them.
//!
//! A proof shows that outputs follow from the committed weights, not that those weights do any
//! work. [`hollow`] builds the models of the Hollow-LLM attack, which declare a large architecture
//! and compute what a small one does. [`audit`] looks for the small one, and [`rank`] proves
//! without the weights that the known constructions are absent.
//!
//! ```
//! use phaze_ghost::{audit, hollow};
//! use phaze_transformer::{Family, Shape, Transformer};
//!
//! let shape = Shape { blocks: 1, width: 16, heads: 2, groups: 2, head_width: 8, neurons: 32 };
//! let inner = Transformer::random(&mut phaze_net::random::seeded(1), Family::Gpt2, shape, 50, true);
//! let plan = hollow::Plan { depth: 2, width: 2, disguises: hollow::Disguise::ALL.into(), ..Default::default() };
//! let outer = hollow::transformer(inner.clone(), &plan)?;
//!
//! let (found, smaller) = audit::transformer(&outer, None, &audit::Settings::default())?;
//! assert!(found.hollow);
//! assert_eq!(smaller.unwrap().shape(), inner.shape());
//! # Ok::<(), anyhow::Error>(())
//! ```

pub mod audit;
mod chain;
pub mod hollow;
mod linalg;
pub mod rank;

pub use chain::DENSE_ONLY;
