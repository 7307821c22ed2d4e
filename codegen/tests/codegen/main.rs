//! The code generator against its netlist interpreter. The tests that need Verilator are in `sim/`.

mod graphs;
mod passes;
mod released;
mod rules;
mod verilog;
mod zoo;

use phaze_codegen::netlist::{Interpreter, Netlist, Op};

/// What the port `output` gives for each of `inputs` on the port `input`, `latency` cycles later.
fn run(netlist: &Netlist, (input, output): (&str, &str), inputs: &[Vec<u8>], latency: usize) -> Vec<Vec<u8>> {
    assert_eq!(netlist.validate(), Ok(()));
    let mut interpreter = Interpreter::new(netlist);
    let step = |bytes: &Vec<u8>| {
        interpreter.set(input, bytes);
        interpreter.settle();
        let seen = interpreter.get(output);
        interpreter.clock(false);
        seen
    };
    inputs.iter().chain(std::iter::repeat_n(&Vec::new(), latency)).map(step).skip(latency).collect()
}

fn adders(netlist: &Netlist) -> usize {
    netlist.nodes.iter().filter(|node| matches!(node.op, Op::Add { .. })).count()
}
