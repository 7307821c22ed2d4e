// An answer as a result record.
module phaze_result (
    input wire [63:0] fingerprint,
    input wire [@DECISION_BITS@-1:0] decision,
    input wire [55:0] scores,
    input wire hit,
    input wire miss,
    input wire saturated,
    input wire corrected,
    input wire uncorrectable,
    output wire [127:0] record
);
  assign record = {64'd0, fingerprint} << @RESULT_FINGERPRINT@
      | {{(128 - @DECISION_BITS@) {1'b0}}, decision} << @RESULT_DECISION@
      | {104'd0, scores[23:0]} << @RESULT_SCORES@
      | {96'd0, scores[55:24]} << (@RESULT_DECISION@ + @DECISION_BITS@)
      | {127'd0, hit} << @RESULT_HIT@
      | {127'd0, miss} << @RESULT_MISS@
      | {127'd0, saturated} << @RESULT_SATURATED@
      | {127'd0, corrected} << @RESULT_CORRECTED@
      | {127'd0, uncorrectable} << @RESULT_UNCORRECTABLE@;
endmodule
