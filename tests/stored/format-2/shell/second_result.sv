// An answer as a result record.
module second_result (
    input wire [63:0] fingerprint,
    input wire [5-1:0] decision,
    input wire [55:0] scores,
    input wire hit,
    input wire miss,
    input wire saturated,
    input wire corrected,
    input wire uncorrectable,
    output wire [127:0] record
);
  assign record = {64'd0, fingerprint} << 0
      | {{(128 - 5) {1'b0}}, decision} << 64
      | {104'd0, scores[23:0]} << 104
      | {96'd0, scores[55:24]} << (64 + 5)
      | {127'd0, hit} << 96
      | {127'd0, miss} << 97
      | {127'd0, saturated} << 98
      | {127'd0, corrected} << 99
      | {127'd0, uncorrectable} << 100;
endmodule
