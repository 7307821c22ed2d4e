//! Each rule of the netlist, broken in each way that it can be.

use phaze_codegen::netlist::{Bit, BlockId, Gate, MemoryId, Netlist, Node, NodeId, Op, Rule, Span, StageId, Violation};

use crate::zoo::zoo;

fn id(netlist: &Netlist, name: &str) -> NodeId {
    netlist.iter().find(|(_, node)| node.name == name).unwrap_or_else(|| panic!("there is no {name}")).0
}

fn bit(name: &str, index: usize) -> Bit {
    Bit::Wire { node: id(&zoo(true), name), index, inverted: false }
}

#[track_caller]
fn assert_breaks(rule: Rule, name: &str, damage: impl FnOnce(&mut Netlist)) {
    let mut netlist = zoo(true);
    assert_eq!(netlist.validate(), Ok(()));
    damage(&mut netlist);
    assert_eq!(netlist.validate(), Err(Violation { name: name.into(), rule }));
}

#[track_caller]
fn assert_node_breaks(rule: Rule, name: &str, damage: impl FnOnce(&mut Node)) {
    assert_breaks(rule, name, |netlist| {
        let index = id(netlist, name).0;
        damage(&mut netlist.nodes[index]);
    });
}

fn reading(source: Bit) -> impl FnOnce(&mut Node) {
    move |node| node.op.visit_bits(|bit| *bit = source)
}

#[test]
fn a_node_reads_only_bits_that_earlier_nodes_have() {
    for source in [bit("zoo_mux", 0), bit("zoo_table", 0), bit("x", 32)] {
        assert_node_breaks(Rule::Order, "zoo_mux", reading(source));
    }
}

#[test]
fn a_node_is_as_wide_as_its_span_and_not_empty() {
    assert_node_breaks(Rule::Width, "zoo_sum", |node| node.span = Some(Span { lo: 0, hi: 1 }));
    assert_node_breaks(Rule::Width, "zoo_dead", |node| node.width = 0);
}

#[test]
fn every_kind_of_node_has_operands_that_fit() {
    for name in ["valid", "zoo_add", "zoo_gate", "zoo_mux", "zoo_register", "table7_address", "table7_word"] {
        assert_node_breaks(Rule::Operands, name, |node| (node.width, node.span) = (node.width + 1, None));
    }
    let lists = ["zoo_sum", "zoo_dead", "zoo_gate_1", "zoo_table", "ram_port", "ram_word"];
    for name in lists {
        assert_node_breaks(Rule::Operands, name, |node| match &mut node.op {
            Op::Sum { terms, .. } => terms.clear(),
            Op::Gate { gate: Gate::Majority, operands } => operands.truncate(2),
            Op::Gate { operands, .. } => operands.truncate(1),
            Op::Table { rows, .. } => rows.truncate(7),
            Op::Memory { write: Some((_, word)), .. } => word.truncate(1),
            Op::Memory { address, .. } => address.truncate(1),
            other => panic!("{other:?} has no list"),
        });
    }
}

#[test]
fn names_are_unique_and_follow_their_blocks() {
    let renamed = |from: &'static str, to: &'static str| {
        move |netlist: &mut Netlist| {
            let index = id(netlist, from).0;
            netlist.nodes[index].name = to.into();
        }
    };
    assert_breaks(Rule::Name, "zoo_sum", renamed("zoo_mux", "zoo_sum"));
    assert_breaks(Rule::Name, "word", renamed("ram_word", "word"));
}

#[test]
fn only_aliases_cross_into_a_block() {
    assert_node_breaks(Rule::Boundary, "ram_word", reading(bit("x", 0)));
    assert_node_breaks(Rule::Boundary, "zoo_mux", reading(bit("table7_address", 0)));
    assert_node_breaks(Rule::Boundary, "ram_data", reading(bit("ram_address", 0)));
    assert_node_breaks(Rule::Boundary, "ram_word", |node| node.stage = StageId(1));
    assert_breaks(Rule::Boundary, "table7_again", |netlist| {
        let index = id(netlist, "table13_address").0;
        (netlist.nodes[index].block, netlist.nodes[index].name) = (Some(BlockId(0)), "table7_again".into());
    });
}

#[test]
fn a_memory_has_one_block_and_a_table_is_whole_and_never_written() {
    assert_breaks(Rule::Memory, "table7_word", |netlist| netlist.memories[0].contents = Some(vec![0; 127]));
    assert_breaks(Rule::Memory, "ram_port", |netlist| netlist.memories[3].contents = Some(vec![0; 4]));
    let moved = |to: usize| {
        move |node: &mut Node| {
            let Op::Memory { memory, .. } = &mut node.op else { panic!("it is no memory") };
            *memory = MemoryId(to);
        }
    };
    assert_node_breaks(Rule::Memory, "table11_word", moved(0));
    assert_breaks(Rule::Memory, "ram_word", |netlist| {
        netlist.memories.push(netlist.memories[3].clone());
        moved(4)(netlist.nodes.last_mut().unwrap());
    });
    assert_node_breaks(Rule::Memory, "table7_word", |node| {
        node.block = None;
        reading(bit("x", 0))(node);
    });
}

#[test]
fn an_output_has_bits_that_exist() {
    assert_breaks(Rule::Driven, "y", |netlist| netlist.outputs[0].bits.clear());
    assert_breaks(Rule::Driven, "y", |netlist| netlist.outputs[0].bits[0] = bit("x", 32));
}
