// A core whose block RAM gives garbage on a collision. It is stricter than any real one: a write
// spoils every event that is on its way to the same copy, whichever word that event reads.
module fragile_core (
    input wire clk, rst, in_valid, map_enable, map_select, map_write, map_copy,
    input wire [@EVENT_BITS@-1:0] in_event,
    input wire [@TAG_BITS@-1:0] in_tag,
    input wire [@DECISION_BITS@-1:0] default_decision,
    input wire [@INDEX_BITS@-1:0] map_index,
    input wire [@WORD_BITS@-1:0] map_write_word,
    output wire [@WORD_BITS@-1:0] map_read_word,
    output wire out_valid, out_hit, out_miss, out_saturated, out_corrected, out_uncorrectable,
    output wire [@TAG_BITS@-1:0] out_tag,
    output wire [@DECISION_BITS@-1:0] out_decision,
    output wire [63:0] out_fingerprint,
    output wire code_valid, code, fingerprint_valid, fingerprint
);
  localparam LATENCY = @LATENCY@;
  reg [LATENCY:1] selects = 0, enables = 0, spoiled = 0;
  wire [LATENCY:0] copies = {selects, map_select}, enabled = {enables, map_enable}, so_far = {spoiled, 1'b0};
  wire [LATENCY:0] struck = !map_write ? 0 : @COPIES@ == 1 ? ~0 : map_copy ? copies : ~copies;
  always @(posedge clk) {selects, enables, spoiled} <= {copies[LATENCY-1:0], enabled[LATENCY-1:0], so_far[LATENCY-1:0] | struck[LATENCY-1:0]};

  wire [@DECISION_BITS@-1:0] decision;
  wire uncorrectable;
  assign out_decision = spoiled[LATENCY] && enables[LATENCY] ? ~decision : decision;
  assign out_uncorrectable = uncorrectable || spoiled[LATENCY];
  @CORE@ core (
      .out_decision(decision), .out_uncorrectable(uncorrectable),
      .code_valid(), .code(), .fingerprint_valid(), .fingerprint(), .*
  );
endmodule
