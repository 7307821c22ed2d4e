// Walks the running map and writes back each word that has a single flip.
//
// It works a bit at a time, to stay small: one turn of the word sums the syndromes, and if one is
// not zero, a second turn flips the bit whose column equals it.
module phaze_scrubber (
    input wire clk,
    // Low abandons the word in hand.
    input wire run,
    // The maintenance port's registers take index, write and word in this cycle.
    input wire granted,
    output reg [@INDEX_BITS@-1:0] index = 0,
    output wire write,
    output reg [@WORD_BITS@-1:0] word,
    input wire [@WORD_BITS@-1:0] read_word,
    output reg repaired = 1'b0,
    output reg failed = 1'b0
);
  localparam WORD_BITS = @WORD_BITS@, CODEWORDS = @CODEWORDS@, CHECK_BITS = @CHECK_BITS@;
  localparam [2:0] READ = 0, FETCH = 1, LOAD = 2, TURN = 3, LAST_BIT = 4, JUDGE = 5, WRITE = 6, NEXT = 7;

  reg [2:0] state = READ;
  reg [6:0] position = 0;
  reg loading = 1'b0, turning = 1'b0, mending = 1'b0;
  reg [CODEWORDS*CHECK_BITS-1:0] column, syndrome;
  reg [CODEWORDS-1:0] mended;
  wire [CODEWORDS-1:0] damaged, culprit;
  assign write = run && state == WRITE;

  genvar k;
  generate
    for (k = 0; k < CODEWORDS; k = k + 1) begin : codeword
      wire [CHECK_BITS-1:0] own = syndrome[k*CHECK_BITS+:CHECK_BITS];
      assign damaged[k] = |own;
      assign culprit[k] = mending && damaged[k] && own == column[k*CHECK_BITS+:CHECK_BITS];
    end
  endgenerate

  always @(posedge clk) begin
    position <= state == FETCH || state == TURN ? position + 7'd1 : 7'd0;
    loading <= state == FETCH && position[0];
    turning <= state == TURN;
    repaired <= write && granted;
    failed <= state == JUDGE && mending && |(damaged & ~mended);

    if (loading) begin
      word <= read_word;
      {syndrome, mended, mending} <= 0;
    end else if (turning) begin
      word <= {word[0] ^ |culprit, word[WORD_BITS-1:1]};
      if (word[0] && !mending) syndrome <= syndrome ^ column;
      mended <= mended | culprit;
    end else if (state == JUDGE) mending <= 1'b1;

    case (state)
      READ: if (granted) state <= FETCH;
      FETCH: if (position[0]) state <= LOAD;
      LOAD: state <= TURN;
      TURN: if (position == WORD_BITS - 1) state <= LAST_BIT;
      LAST_BIT: state <= JUDGE;
      JUDGE: state <= !mending && |damaged ? TURN : |mended ? WRITE : NEXT;
      WRITE: if (granted) state <= NEXT;
      NEXT: state <= READ;
    endcase
    if (!run) state <= READ;
    if (state == NEXT) index <= index + 1'b1;
  end

  // The syndromes that a flip of each bit gives.
  always @(posedge clk)
    case (position)
      @COLUMNS@
      default: column <= 0;
    endcase
endmodule
