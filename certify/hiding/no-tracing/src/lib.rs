//! Plonky3 marks functions with `tracing`'s `instrument`. Nothing here collects traces, so the mark does nothing.

use proc_macro::TokenStream;

/// Leaves the function as it is.
#[proc_macro_attribute]
pub fn instrument(_options: TokenStream, function: TokenStream) -> TokenStream {
    function
}
