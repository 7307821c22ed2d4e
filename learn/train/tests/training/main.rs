//! Early exits trained on small tasks whose features are strongly correlated.

mod choice;
mod meanings;
mod objects;
mod relu;
mod tables;
mod toy;
