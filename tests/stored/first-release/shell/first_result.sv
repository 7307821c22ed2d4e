// An answer as a result record.
module first_result (
    input wire [63:0] fingerprint,
    input wire [31:0] decision,
    input wire [0:0] hit,
    input wire [0:0] miss,
    input wire [0:0] saturated,
    input wire [0:0] corrected,
    input wire [0:0] uncorrectable,
    output wire [127:0] record
);
  assign record = {27'd0, uncorrectable, corrected, saturated, miss, hit, decision, fingerprint};
endmodule
