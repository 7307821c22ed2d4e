//! Compiles a trigger to pipelined Verilog.
