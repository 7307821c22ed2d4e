// A counter of a few bits. It is written as gates, since a carry chain would take more room.
module second_tally #(
    parameter BITS = 4
) (
    input wire clk,
    input wire clear,
    input wire count,
    output reg [BITS-1:0] value = 0
);
  wire [BITS-1:0] toggles;
  assign toggles[0] = 1'b1;
  genvar k;
  generate
    for (k = 1; k < BITS; k = k + 1) begin : each_bit
      assign toggles[k] = &value[k-1:0];
    end
  endgenerate

  always @(posedge clk)
    if (clear) value <= 0;
    else if (count) value <= value ^ toggles;
endmodule
