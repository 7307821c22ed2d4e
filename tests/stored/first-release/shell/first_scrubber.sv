// Walks the running map and writes back each word that has a single flip.
//
// It works a bit at a time, to stay small: one turn of the word sums the syndromes, and if one is
// not zero, a second turn flips the bit whose column equals it.
module first_scrubber (
    input wire clk,
    // Low abandons the word in hand.
    input wire run,
    // The maintenance port's registers take index, write and word in this cycle.
    input wire granted,
    output reg [5-1:0] index = 0,
    output wire write,
    output reg [68-1:0] word,
    input wire [68-1:0] read_word,
    output reg repaired = 1'b0,
    output reg failed = 1'b0
);
  localparam WORD_BITS = 68, CODEWORDS = 2, CHECK_BITS = 7;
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
      7'd0: column <= 14'h7;
      7'd1: column <= 14'h38;
      7'd2: column <= 14'h43;
      7'd3: column <= 14'h1c;
      7'd4: column <= 14'h61;
      7'd5: column <= 14'he;
      7'd6: column <= 14'h70;
      7'd7: column <= 14'hb;
      7'd8: column <= 14'h34;
      7'd9: column <= 14'h45;
      7'd10: column <= 14'h1a;
      7'd11: column <= 14'h62;
      7'd12: column <= 14'hd;
      7'd13: column <= 14'h31;
      7'd14: column <= 14'h46;
      7'd15: column <= 14'h58;
      7'd16: column <= 14'h23;
      7'd17: column <= 14'h2c;
      7'd18: column <= 14'h51;
      7'd19: column <= 14'h16;
      7'd20: column <= 14'h68;
      7'd21: column <= 14'h13;
      7'd22: column <= 14'h4c;
      7'd23: column <= 14'h25;
      7'd24: column <= 14'h2a;
      7'd25: column <= 14'h52;
      7'd26: column <= 14'h15;
      7'd27: column <= 14'h1;
      7'd28: column <= 14'h2;
      7'd29: column <= 14'h4;
      7'd30: column <= 14'h8;
      7'd31: column <= 14'h10;
      7'd32: column <= 14'h20;
      7'd33: column <= 14'h40;
      7'd34: column <= 14'h380;
      7'd35: column <= 14'h1c00;
      7'd36: column <= 14'h2180;
      7'd37: column <= 14'he00;
      7'd38: column <= 14'h3080;
      7'd39: column <= 14'h700;
      7'd40: column <= 14'h3800;
      7'd41: column <= 14'h580;
      7'd42: column <= 14'h1a00;
      7'd43: column <= 14'h2280;
      7'd44: column <= 14'hd00;
      7'd45: column <= 14'h3100;
      7'd46: column <= 14'h680;
      7'd47: column <= 14'h1880;
      7'd48: column <= 14'h2300;
      7'd49: column <= 14'h2c00;
      7'd50: column <= 14'h1180;
      7'd51: column <= 14'h1600;
      7'd52: column <= 14'h2880;
      7'd53: column <= 14'hb00;
      7'd54: column <= 14'h3400;
      7'd55: column <= 14'h980;
      7'd56: column <= 14'h2600;
      7'd57: column <= 14'h1280;
      7'd58: column <= 14'h1500;
      7'd59: column <= 14'h2900;
      7'd60: column <= 14'ha80;
      7'd61: column <= 14'h80;
      7'd62: column <= 14'h100;
      7'd63: column <= 14'h200;
      7'd64: column <= 14'h400;
      7'd65: column <= 14'h800;
      7'd66: column <= 14'h1000;
      7'd67: column <= 14'h2000;
      default: column <= 0;
    endcase
endmodule
