//! The integer arithmetic, the graph's rules, and its fast evaluator.

mod arithmetic;
mod graphs;
mod rules;
