//! Writes an early exit, up to the end of one of its stages, as Verilog, for `bench/fpga.py`.
//!
//! Usage: `network_verilog EARLY_EXIT_JSON STAGE CYCLES FOLDER`

use std::{env, error::Error, fs, path::Path};

use phaze_codegen::{Options, Pipeline};
use phaze_net::{EarlyExit, graph::Value, packing};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, file, stage, cycles, folder]: [String; 5] =
        env::args().collect::<Vec<_>>().try_into().map_err(|_| "expected four arguments")?;
    let whole = serde_json::from_slice::<EarlyExit>(&fs::read(file)?)?.graph;
    let last = whole.nodes().iter().rposition(|node| node.name == stage).ok_or("the early exit has no such stage")?;
    let graph = whole.up_to(Value(last))?;
    // With a slow clock and a fixed latency, the registers split the logic evenly.
    let options = Options { clock_mhz: 1.0, max_latency: Some(cycles.parse()?), ..Options::default() };
    let (inputs, outputs) = (packing::width(graph.inputs()) - 1, packing::width(graph.outputs()) - 1);
    let top = format!(
        "module top(input clk, input [{inputs}:0] x, output [{outputs}:0] y);
  reg [{inputs}:0] x_q;
  always @(posedge clk) x_q <= x;
  net_core core(.clk(clk), .rst(1'b0), .in_valid(1'b1), .in_event(x_q), .out_code(y));
endmodule\n"
    );
    for (name, text) in
        Pipeline::of_graph(&graph, &options)?.verilog("net", &[]).into_iter().chain([("top.v".into(), top)])
    {
        fs::write(Path::new(&folder).join(name), text)?;
    }
    Ok(())
}
