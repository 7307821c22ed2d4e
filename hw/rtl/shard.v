// Says whether a fingerprint belongs to another device than this one, three cycles later.
module phaze_shard (
    input wire clk,
    // There are 2^bits devices, and this is number `index`.
    input wire [2:0] bits,
    input wire [5:0] index,
    input wire [63:0] fingerprint,
    output reg foreign = 1'b0
);
  reg [63:0] fingerprint_q;
  wire [7:0] differs;
  assign {differs[7], differs[0]} = 2'b00;

  genvar k;
  generate
    for (k = 1; k <= 6; k = k + 1) begin : each_count
      wire [k-1:0] owner;
      reg [k-1:0] owner_q;
      phaze_owner #(.BITS(k)) fold (.fingerprint(fingerprint_q), .owner(owner));
      always @(posedge clk) owner_q <= owner;
      assign differs[k] = owner_q != index[k-1:0];
    end
  endgenerate

  always @(posedge clk) {foreign, fingerprint_q} <= {differs[bits], fingerprint};
endmodule
