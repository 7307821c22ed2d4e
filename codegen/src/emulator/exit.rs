//! The early exit's program as C++. Step `i` is `v[i]`.

use itertools::Itertools;
use phaze_net::{Range, Rounding};

use super::rows;
use crate::program::{Formula, Narrowing, Program, Step, StepId, Table};

/// Steps are written out as code, which runs faster than a table of them, until they have cost this much
/// compile time. A sum costs one for each term, and a narrowing [`NARROWING_COST`].
const CODE_BUDGET: usize = 3000;
const NARROWING_COST: usize = 8;
/// The most steps in one function, since a compiler's time grows faster than a function's length.
const FUNCTION_STEPS: usize = 256;

/// The tables and functions of `program`, the last of which is `early_exit(v)`.
pub fn functions(program: &Program) -> String {
    let mut budget = CODE_BUDGET;
    let computed = program.steps.iter().enumerate();
    let computed =
        computed.filter(|(_, step)| !matches!(step.formula, Formula::Input(_) | Formula::Constant)).collect_vec();
    let alike = |a: &(usize, &Step), b: &(usize, &Step)| {
        (a.1.stage, std::mem::discriminant(&a.1.formula)) == (b.1.stage, std::mem::discriminant(&b.1.formula))
    };
    let mut bodies = Vec::new();
    for run in computed.chunk_by(alike) {
        let cost = run.iter().map(|(_, step)| match &step.formula {
            Formula::Sum { terms, .. } => terms.len(),
            Formula::Narrow(..) => NARROWING_COST,
            _ => 0,
        });
        if let Some(left) = budget.checked_sub(cost.sum()) {
            budget = left;
            let line =
                |&(index, step): &(usize, &Step)| format!("  v[{index}] = {};  // {}", code(program, step), step.name);
            bodies.extend(run.chunks(FUNCTION_STEPS).map(|steps| steps.iter().map(line).join("\n")));
        } else {
            bodies.push(as_table(run));
        }
    }
    let looked_up = program.steps.iter().filter_map(|step| match step.formula {
        Formula::Lookup { table, .. } => Some(table),
        _ => None,
    });
    let tables = looked_up.unique().map(|index| table(index, &program.tables[index]));
    let function =
        |name: String, body: &str| format!("inline void {name}([[maybe_unused]] Values &v) {{\n{body}\n}}\n");
    let parts = bodies.iter().enumerate().map(|(index, body)| function(format!("steps{index}"), body));
    let calls = (0..bodies.len()).map(|index| format!("  steps{index}(v);")).join("\n");
    tables.chain(parts).chain([function("early_exit".into(), &calls)]).join("\n")
}

/// The value of a step, once `early_exit` has run.
pub fn value(program: &Program, id: StepId) -> String {
    match program.step(id) {
        Step { formula: Formula::Constant, range, .. } => format!("Value{{{}}}", range.lo),
        _ => format!("v[{}]", id.0),
    }
}

fn code(program: &Program, step: &Step) -> String {
    let value = |id: &StepId| value(program, *id);
    match &step.formula {
        Formula::Sum { terms, constant } => {
            let term = |(id, weight): &(StepId, i64)| {
                format!(" {} {}u * Sum({})", if *weight < 0 { '-' } else { '+' }, weight.unsigned_abs(), value(id))
            };
            let sum = terms.iter().map(term).chunks(5).into_iter().map(String::from_iter).join("\n     ");
            format!("Value(Sum({}){sum})", *constant as i64)
        }
        Formula::Product(a, b) => format!("{} * {}", value(a), value(b)),
        Formula::Narrow(id, narrowing) => {
            let clamps = narrowing.floor.or(narrowing.ceiling).is_some();
            format!("narrow<{clamps}>({}, {})", value(id), bounds(narrowing, step.range))
        }
        Formula::AtLeast(a, b) => format!("at_least({}, {})", value(a), value(b)),
        Formula::Select(condition, a, b) => format!("choose({}, {}, {})", value(condition), value(a), value(b)),
        Formula::Max(ids) => format!("greatest({{{}}}).value", ids.iter().map(value).join(", ")),
        Formula::ArgMax(ids) => format!("greatest({{{}}}).position", ids.iter().map(value).join(", ")),
        Formula::Or(ids) => ids.iter().map(value).join(" | "),
        Formula::Lookup { table, address, field } => {
            let Table { first, fields, .. } = program.tables[*table];
            format!("table{table}[({} + {}) * {fields} + {field}]", value(address), -first)
        }
        Formula::Input(_) | Formula::Constant => unreachable!("neither is computed"),
    }
}

/// The arguments of `narrow` after its value. Clamping to the step's `range` gives what its own bounds do.
fn bounds(narrowing: &Narrowing, range: Range) -> String {
    format!("{{{}, {}, {}, {}}}", narrowing.shift, narrowing.rounding == Rounding::HalfEven, range.lo, range.hi)
}

/// A run of sums, or one of narrowings, as data for a loop.
fn as_table(run: &[(usize, &Step)]) -> String {
    let (mut sums, mut all_terms, mut narrowings) = (Vec::new(), Vec::new(), Vec::new());
    for (index, step) in run {
        match &step.formula {
            Formula::Sum { terms, constant } => {
                sums.push(format!("{{{index}, {}, {}}}", terms.len(), *constant as i64));
                all_terms.extend(terms);
            }
            Formula::Narrow(id, narrowing) => {
                narrowings.push(format!("{{{index}, {}, {}}}", id.0, bounds(narrowing, step.range)))
            }
            _ => unreachable!("no other step has a cost"),
        }
    }
    let array = |declaration: &str, elements: Vec<String>, each: usize| {
        format!("  static constexpr {declaration}[] = {{\n{}\n  }};\n", rows(elements.into_iter(), each))
    };
    if sums.is_empty() {
        return array("NarrowingStep steps", narrowings, 3) + "  narrow_each(steps, v);";
    }
    let term = format!("Term<{}> terms", integer_type(Range::of(all_terms.iter().map(|(_, weight)| *weight))));
    let terms = all_terms.iter().map(|(id, weight): &(StepId, i64)| format!("{{{}, {weight}}}", id.0)).collect();
    array(&term, terms, 9) + &array("SumStep steps", sums, 5) + "  sum_each(steps, terms, v);"
}

fn table(index: usize, table: &Table) -> String {
    let kind = integer_type(Range::of(table.values.iter().map(|&value| value.into())));
    format!("inline constexpr {kind} table{index}[] = {{\n{}\n}};\n", rows(table.values.iter().map(i32::to_string), 24))
}

/// The narrowest type that holds `range`.
fn integer_type(range: Range) -> String {
    format!("std::{}int{}_t", if range.signed() { "" } else { "u" }, range.bits().next_power_of_two().max(8))
}
