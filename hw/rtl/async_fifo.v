// A 16-word queue between two clocks. Only Gray-coded positions cross, each through two flip-flops.
module phaze_async_fifo #(
    parameter WIDTH = 8
) (
    input wire in_clk,
    input wire in_valid,
    output wire in_ready,
    input wire [WIDTH-1:0] in_data,
    input wire out_clk,
    output reg out_valid = 1'b0,
    input wire out_ready,
    output reg [WIDTH-1:0] out_data
);
  function [4:0] gray(input [4:0] count);
    gray = count ^ (count >> 1);
  endfunction

  reg [WIDTH-1:0] words[0:15];
  reg [4:0] head = 0, head_gray = 0, tail = 0, tail_gray = 0;
  (* ASYNC_REG = "TRUE" *) reg [4:0] head_sync1 = 0, head_sync2 = 0, tail_sync1 = 0, tail_sync2 = 0;

  assign in_ready = head_gray != (tail_sync2 ^ 5'b11000);
  always @(posedge in_clk) begin
    {tail_sync2, tail_sync1} <= {tail_sync1, tail_gray};
    if (in_valid && in_ready) begin
      words[head[3:0]] <= in_data;
      {head, head_gray} <= {head + 5'd1, gray(head + 5'd1)};
    end
  end

  wire fetch = tail_gray != head_sync2 && (!out_valid || out_ready);
  always @(posedge out_clk) begin
    {head_sync2, head_sync1} <= {head_sync1, head_gray};
    out_valid <= fetch || (out_valid && !out_ready);
    if (fetch) begin
      out_data <= words[tail[3:0]];
      {tail, tail_gray} <= {tail + 5'd1, gray(tail + 5'd1)};
    end
  end
endmodule
