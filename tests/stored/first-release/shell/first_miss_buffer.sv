// Keeps missed events until the host has read and released them.
//
// Every event waits in one block RAM for its answer, and a miss moves on to a second.
module first_miss_buffer #(
    parameter EVENT_BITS = 32,
    parameter TAG_BITS = 12,
    // The cycles from in_event to its `miss` and `tag`.
    parameter DELAY = 4,
    parameter ADDRESS_BITS = 9
) (
    input wire clk,
    input wire [EVENT_BITS-1:0] in_event,
    input wire miss,
    input wire [TAG_BITS-1:0] tag,
    input wire [15:0] prescale,
    output reg dropped = 1'b0,
    output wire [31:0] count,
    output reg [31:0] data,
    input wire data_taken,
    input wire rewind,
    input wire free
);
  localparam BITS = EVENT_BITS + TAG_BITS, LAST_PART = (BITS - 1) / 32;
  localparam PART_BITS = LAST_PART == 0 ? 1 : $clog2(LAST_PART + 1);
  // The prescaler takes a cycle, as do the RAM's read and the register after it.
  localparam AGE = DELAY - 1, AGE_BITS = $clog2(AGE + 1);

  reg [AGE_BITS-1:0] newest = AGE[AGE_BITS-1:0], oldest = 0;
  wire [EVENT_BITS-1:0] answered;
  first_ram #(.WIDTH(EVENT_BITS), .ADDRESS_BITS(AGE_BITS)) waiting (
      .clk(clk),
      .write(1'b1), .write_address(newest), .write_data(in_event),
      .read(1'b1), .read_address(oldest), .read_data(answered)
  );

  wire chosen;
  first_prescaler prescaler (.clk(clk), .prescale(prescale), .offered(miss), .chosen(chosen));

  reg [BITS-1:0] entry;
  reg [ADDRESS_BITS-1:0] head = 0, tail = 0, cursor = 0;
  reg [ADDRESS_BITS:0] held = 0, finished = 0, change = 0;
  reg [PART_BITS-1:0] part = 0;
  reg [(32<<PART_BITS)-1:0] parts;
  wire [BITS-1:0] stored;
  wire keep = chosen && !held[ADDRESS_BITS];
  wire last_part = part == LAST_PART[PART_BITS-1:0];
  assign count = {{(31 - ADDRESS_BITS) {1'b0}}, held};

  always @(posedge clk) begin
    newest <= oldest + AGE[AGE_BITS-1:0] + 1'b1;
    oldest <= oldest + 1'b1;
    entry <= {tag, answered};
    dropped <= chosen && !keep;
    if (keep) head <= head + 1'b1;
    change <= free ? finished : 0;
    held <= held - change + {{ADDRESS_BITS{1'b0}}, keep};

    if (data_taken) part <= last_part ? 0 : part + 1'b1;
    // Reading past the last miss must not free more than is held.
    if (data_taken && last_part && finished != held) {cursor, finished} <= {cursor + 1'b1, finished + 1'b1};
    if (free) tail <= cursor;
    else if (rewind) cursor <= tail;
    if (free || rewind) {part, finished} <= 0;
    parts <= {{((32 << PART_BITS) - BITS) {1'b0}}, stored};
    data <= parts[{part, 5'd0}+:32];
  end

  first_ram #(.WIDTH(BITS), .ADDRESS_BITS(ADDRESS_BITS)) kept (
      .clk(clk),
      .write(keep), .write_address(head), .write_data(entry),
      .read(1'b1), .read_address(cursor), .read_data(stored)
  );
endmodule
