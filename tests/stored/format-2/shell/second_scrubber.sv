// Walks the running map, and repairs each word that has a single flip.
//
// Block RAM gives undefined data to a look-up of a word that is being written, so no repair is
// written where an event could be reading. With two copies, the whole map is mirrored into the
// standby copy, repaired on the way, and the copies are swapped. With one, the word waits for a
// gap between events.
module second_scrubber (
    input wire clk,
    // Low abandons the work in hand.
    input wire run,
    // The maintenance port's registers take index, write and word in this cycle.
    input wire granted,
    // With two copies, the host is not using the standby one. With one, no event is near the map.
    input wire vacant,
    output reg [6-1:0] index = 0,
    output wire write,
    output wire [11-1:0] word,
    input wire [11-1:0] read_word,
    output reg swap = 1'b0,
    output reg repaired = 1'b0,
    output reg failed = 1'b0
);
  localparam WORD_BITS = 11, CODEWORDS = 1, CHECK_BITS = 5;
  localparam CODEWORD_BITS = WORD_BITS / CODEWORDS;
  localparam [0:0] MIRRORS = 2 == 2;
  localparam [6-1:0] LAST_INDEX = 63;
  // For each bit of a codeword, lowest first, the syndrome that its flip gives.
  localparam [CODEWORD_BITS*CHECK_BITS-1:0] COLUMNS = 55'b10000_01000_00100_00010_00001_01011_11100_10011_01110_11001_00111;

  function [CHECK_BITS-1:0] syndrome_of(input [CODEWORD_BITS-1:0] codeword);
    integer position;
    begin
      syndrome_of = 0;
      for (position = 0; position < CODEWORD_BITS; position = position + 1)
        syndrome_of = syndrome_of ^ ({CHECK_BITS{codeword[position]}} & COLUMNS[position*CHECK_BITS+:CHECK_BITS]);
    end
  endfunction

  // Each phase has a flip-flop. A word arrives three cycles after it is asked for, and takes three to decode.
  localparam READ = 0, ARRIVE = 3, JUDGE = 7, WRITE = 8, NEXT = 9;
  reg [NEXT:0] phase = 1;
  reg [WORD_BITS-1:0] found = 0, flips = 0;
  reg [CODEWORDS-1:0] lost = 0;
  reg mendable = 1'b0, mirroring = 1'b0, at_end = 1'b0, rewind = 1'b0;
  assign word = found ^ flips;

  genvar k, b;
  generate
    for (k = 0; k < CODEWORDS; k = k + 1) begin : each_codeword
      localparam LOW = k * CODEWORD_BITS;
      reg [CHECK_BITS-1:0] syndrome = 0;
      always @(posedge clk) begin
        syndrome <= syndrome_of(found[LOW+:CODEWORD_BITS]);
        lost[k] <= |syndrome && !(|flips[LOW+:CODEWORD_BITS]);
      end
      for (b = 0; b < CODEWORD_BITS; b = b + 1) begin : each_bit
        always @(posedge clk) flips[LOW+b] <= syndrome == COLUMNS[b*CHECK_BITS+:CHECK_BITS];
      end
    end
  endgenerate

  wire wanted = MIRRORS ? mirroring : mendable;
  wire may_write = granted && (MIRRORS || vacant);
  wire begins_mirror = MIRRORS && phase[JUDGE] && mendable && !mirroring && vacant;
  assign write = run && phase[WRITE] && wanted && may_write;

  always @(posedge clk) begin
    if (phase[ARRIVE]) found <= read_word;
    mendable <= |flips;
    at_end <= index == LAST_INDEX;

    phase <= {phase[NEXT-1:0], 1'b0};
    phase[READ] <= phase[NEXT] || (phase[READ] && !granted);
    phase[READ+1] <= phase[READ] && granted;
    phase[WRITE] <= (phase[JUDGE] && !begins_mirror) || (phase[WRITE] && wanted && !may_write);
    phase[NEXT] <= rewind || (phase[WRITE] && !(wanted && !may_write));
    if (!run) phase <= 1;

    // The index goes to the last word, so that the next phase wraps it to the first.
    rewind <= run && begins_mirror;
    if (rewind) index <= LAST_INDEX;
    else if (phase[NEXT]) index <= !(&LAST_INDEX) && index == LAST_INDEX ? 0 : index + 1'b1;

    mirroring <= MIRRORS && run && vacant && !swap && (mirroring || rewind);
    swap <= MIRRORS && write && at_end;
    repaired <= write && mendable;
    failed <= phase[JUDGE] && (|lost || (MIRRORS && mendable && !vacant));
  end
endmodule
