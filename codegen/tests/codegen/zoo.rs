//! A small netlist with a node of every kind.

use phaze_codegen::netlist::{Bit, Block, Builder, Gate, Memory, Netlist, Op, Part, Signal, Start, Timing};

/// From the port `x` to the port `y`, which has every node's bits but those of `zoo_dead`. Only with `clocked` has
/// it a register and a memory that is written, which mix the cycles' inputs.
pub fn zoo(clocked: bool) -> Netlist {
    let mut builder = Builder::new();
    builder.stage("zoo", Part::Exit, "Every kind of node.");
    let (valid, x) = (builder.valid_input("valid"), builder.input("x", 32));
    let [a, b, c] = [0, 8, 16].map(|low| Signal::unsigned(&x[low..low + 8]));
    builder.label("dead");
    builder.gate(Gate::Or, x[..3].iter().copied());
    builder.label("sum");
    let ridge = builder.sum([(&a, 3), (&b, -1), (&c, 4)], 9);
    let words = [7, 11, 13].map(|factor| {
        let contents = Some((0..128).map(|row| row * factor % 64).collect());
        builder.block(block(&format!("table{factor}")), |builder| {
            let address = builder.port("address", &ridge.bits()[factor as usize % 3..][..7]);
            let memory = builder.memory(Memory { address_bits: 7, width: 6, contents });
            builder.label("word");
            Signal::unsigned(&builder.push(Op::Memory { memory, address, write: None }, 6, None))
        })
    });
    builder.label("total");
    let total = builder.sum(words.iter().map(|word| (word, 1)), 0);
    builder.label("shared");
    let shared = [5, -3].map(|weight| builder.sum([(&total, 1), (&a, 1), (&b, weight)], -70));
    builder.label("add");
    let difference = builder.add(&a, &shared[0], true, phaze_codegen::netlist::Span { lo: -2000, hi: 2000 });
    builder.label("gate");
    let [parity, majority] = builder.compress([&a, &b, &total]);
    let any = builder.gate(Gate::Or, [valid, x[24]]);
    let all = builder.gate(Gate::And, [x[25], !x[26]]);
    builder.label("mux");
    let chosen = builder.mux(any, difference.low_bits(9), shared[1].low_bits(9));
    builder.label("table");
    let square = builder.table(&[all, x[27], chosen[8]], |row| (row * row) as i128 - 20);
    let mut y = [parity.bits(), majority.bits(), &chosen, square.bits(), difference.bits()].concat();
    if clocked {
        y.extend(state(&mut builder, &x));
    }
    builder.output("y", &y, Timing::Result);
    builder.finish()
}

fn state(builder: &mut Builder, x: &[Bit]) -> Vec<Bit> {
    builder.label("register");
    let earlier = builder.push(Op::Register { input: x[..4].to_vec(), start: Start::Zero }, 4, None);
    builder.block(block("ram"), |builder| {
        let [address, enable, data] = [("address", &x[28..30]), ("write", &x[30..31]), ("data", &earlier)]
            .map(|(name, bits)| builder.port(name, bits));
        let memory = builder.memory(Memory { address_bits: 2, width: 4, contents: None });
        builder.label("port");
        builder.push(Op::Memory { memory, address: address.clone(), write: Some((enable[0], data)) }, 4, None);
        builder.label("word");
        builder.push(Op::Memory { memory, address, write: None }, 4, None)
    })
}

fn block(name: &str) -> Block {
    Block { name: name.into(), kind: name.into(), note: String::new() }
}
