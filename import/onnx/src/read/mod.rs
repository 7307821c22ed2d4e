//! Reads an ONNX graph into a float graph. Each family of operators has a file.

mod activation;
mod arithmetic;
mod attention;
mod call;
mod classical;
mod cost;
mod ensemble;
mod indexing;
mod model;
mod normalisation;
mod plumbing;
mod product;
mod quant;
mod recurrent;
mod reduction;
mod resize;
mod shape;
mod support;
mod tensor;
mod trees;
mod window;

pub use model::{Input, Read, read};
