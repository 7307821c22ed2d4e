// One of several words, or zero unless enabled, four cycles after its index and three after the words.
//
// A flip-flop's reset clears every other word, so a look-up table merges four words and not two.
module second_select #(
    parameter WIDTH = 32,
    // The width of all the words together. The last may be narrower than the others.
    parameter BITS = 64,
    parameter INDEX_BITS = 1
) (
    input wire clk,
    input wire enable,
    input wire [INDEX_BITS-1:0] index,
    input wire [BITS-1:0] words,
    output reg [WIDTH-1:0] word = 0
);
  localparam WORDS = (BITS + WIDTH - 1) / WIDTH, GROUPS = (WORDS + 3) / 4;

  reg [WORDS-1:0] cleared = {WORDS{1'b1}};
  reg [BITS-1:0] kept = 0;
  reg [GROUPS*WIDTH-1:0] groups = 0;
  wire [4*GROUPS*WIDTH-1:0] padded = {{(4 * GROUPS * WIDTH - BITS) {1'b0}}, kept};

  function [WIDTH-1:0] merged(input [GROUPS*WIDTH-1:0] all);
    integer group;
    begin
      merged = 0;
      for (group = 0; group < GROUPS; group = group + 1) merged = merged | all[group*WIDTH+:WIDTH];
    end
  endfunction

  genvar k;
  generate
    for (k = 0; k < WORDS; k = k + 1) begin : each_word
      localparam LOW = k * WIDTH, SIZE = k == WORDS - 1 ? BITS - LOW : WIDTH;
      always @(posedge clk) begin
        cleared[k] <= !enable || index != k;
        kept[LOW+:SIZE] <= cleared[k] ? 0 : words[LOW+:SIZE];
      end
    end
    for (k = 0; k < GROUPS; k = k + 1) begin : each_group
      wire [4*WIDTH-1:0] four = padded[4*k*WIDTH+:4*WIDTH];
      always @(posedge clk)
        groups[k*WIDTH+:WIDTH] <= four[0+:WIDTH] | four[WIDTH+:WIDTH] | four[2*WIDTH+:WIDTH] | four[3*WIDTH+:WIDTH];
    end
  endgenerate

  always @(posedge clk) word <= merged(groups);
endmodule
