//! Ghost weights: hollow models, and the audit that finds them.
