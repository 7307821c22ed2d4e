// The shard that owns a fingerprint, among 2^BITS: the XOR of its pieces of BITS bits.
module phaze_owner #(
    parameter BITS = 1
) (
    input wire [63:0] fingerprint,
    output wire [BITS-1:0] owner
);
  function [BITS-1:0] folded(input [63:0] bits);
    integer position;
    begin
      folded = 0;
      for (position = 0; position < 64; position = position + 1)
        folded[position%BITS] = folded[position%BITS] ^ bits[position];
    end
  endfunction

  assign owner = folded(fingerprint);
endmodule
