//! Steps as equations, for the comments of the Verilog.

use itertools::Itertools;
use phaze_net::Rounding;

use super::{Formula, Narrowing, Program, Step, StepId};

impl Program {
    /// `name = formula`.
    pub fn equation(&self, step: &Step) -> String {
        let name = |id: &StepId| self.step(*id).name.as_str();
        let call = |function: &str, values: &[StepId]| format!("{function}({})", values.iter().map(name).join(", "));
        let formula = match &step.formula {
            Formula::Input(index) => format!("feature {index}"),
            Formula::Constant => step.name.clone(),
            Formula::Sum { terms, constant } => {
                let sign = |negative: bool| if negative { '-' } else { '+' };
                let term = |(id, weight): &(StepId, i64)| match weight.unsigned_abs() {
                    1 => format!("{} {}", sign(*weight < 0), name(id)),
                    factor => format!("{} {factor}*{}", sign(*weight < 0), name(id)),
                };
                let bias = (*constant != 0).then(|| format!("{} {}", sign(*constant < 0), constant.abs()));
                terms.iter().map(term).chain(bias).join(" ").trim_start_matches("+ ").into()
            }
            Formula::Product(a, b) => format!("{} * {}", name(a), name(b)),
            Formula::Narrow(value, Narrowing { shift, rounding, floor, ceiling }) => {
                let quotient = match (shift, rounding) {
                    (0, _) => name(value).into(),
                    (_, Rounding::Floor) => format!("floor({} / {})", name(value), 1u64 << shift),
                    (_, Rounding::HalfEven) => format!("round_half_even({} / {})", name(value), 1u64 << shift),
                };
                match (floor, ceiling) {
                    (None, None) => quotient,
                    (Some(floor), None) => format!("max({quotient}, {floor})"),
                    (None, Some(ceiling)) => format!("min({quotient}, {ceiling})"),
                    (Some(floor), Some(ceiling)) => format!("clamp({quotient}, {floor}, {ceiling})"),
                }
            }
            Formula::AtLeast(a, b) => format!("{} >= {}", name(a), name(b)),
            Formula::Select(condition, a, b) => format!("{} ? {} : {}", name(condition), name(a), name(b)),
            Formula::Max(values) => call("max", values),
            Formula::ArgMax(values) => call("argmax", values),
            Formula::Or(values) => values.iter().map(name).join(" | "),
            Formula::Lookup { table, address, field } => format!("table{table}[{}][{field}]", name(address)),
        };
        format!("{} = {formula}", step.name)
    }
}
