// Merges the answers of the devices that share one map, in two cycles.
//
// Every device sees each event, and the answer is taken from the one that owns its fingerprint, so
// a false hit in another cannot change it. The inputs must arrive in the same cycle. If their valid
// bits or tags differ, out_skewed is high and out_valid is low.
module phaze_merge (
    input wire clk,
    input wire rst,
    // Shard 0 is lowest.
    input wire [@SHARDS@-1:0] in_valid,
    input wire [@SHARDS@*@TAG_BITS@-1:0] in_tag,
    input wire [@SHARDS@*128-1:0] in_result,
    output reg out_valid = 1'b0,
    output reg out_skewed = 1'b0,
    output reg [@TAG_BITS@-1:0] out_tag,
    output reg [127:0] out_result
);
  localparam SHARDS = @SHARDS@, TAG_BITS = @TAG_BITS@;

  wire [$clog2(SHARDS)-1:0] next_owner;
  phaze_owner #(.BITS($clog2(SHARDS))) fold (.fingerprint(in_result[@RESULT_FINGERPRINT@+:64]), .owner(next_owner));

  reg [$clog2(SHARDS)-1:0] owner;
  reg [SHARDS*128-1:0] results;
  reg [TAG_BITS-1:0] tag;
  reg any = 1'b0, aligned = 1'b0;

  always @(posedge clk) begin
    owner <= next_owner;
    {results, tag} <= {in_result, in_tag[TAG_BITS-1:0]};
    any <= |in_valid && !rst;
    aligned <= &in_valid && in_tag == {SHARDS{in_tag[TAG_BITS-1:0]}};

    out_valid <= any && aligned && !rst;
    out_skewed <= any && !aligned && !rst;
    {out_result, out_tag} <= {results[{owner, 7'd0}+:128], tag};
  end
endmodule
