// Keeps missed events until the host has read and released them.
//
// Every event waits in one block RAM for its answer, and a miss moves on to a second.
module second_miss_buffer #(
    parameter EVENT_BITS = 32,
    parameter TAG_BITS = 12,
    // The cycles from in_event to its `miss` and `tag`; 0 if in_event stays until the miss is stored.
    parameter DELAY = 4,
    parameter ADDRESS_BITS = 9
) (
    input wire clk,
    input wire [EVENT_BITS-1:0] in_event,
    input wire miss,
    input wire [TAG_BITS-1:0] tag,
    input wire [15:0] prescale,
    input wire prescale_written,
    output reg dropped = 1'b0,
    output wire [31:0] count,
    input wire at_data,
    output wire [31:0] data,
    input wire data_passed,
    input wire rewind,
    input wire free
);
  localparam BITS = EVENT_BITS + TAG_BITS, LAST_PART = (BITS - 1) / 32;
  localparam PART_BITS = LAST_PART == 0 ? 1 : $clog2(LAST_PART + 1);

  // A miss is chosen one cycle after it is offered, and written in the next.
  wire [EVENT_BITS-1:0] missed;
  generate
    if (DELAY == 0) begin : held_event
      assign missed = in_event;
    end else begin : waiting_events
      localparam AGE_BITS = $clog2(DELAY + 1);
      reg [AGE_BITS-1:0] newest = DELAY[AGE_BITS-1:0], oldest = 0;
      reg [EVENT_BITS-1:0] answered;
      wire [EVENT_BITS-1:0] waited;
      assign missed = answered;
      always @(posedge clk) begin
        newest <= oldest + DELAY[AGE_BITS-1:0] + 1'b1;
        oldest <= oldest + 1'b1;
        answered <= waited;
      end
      second_ram #(.WIDTH(EVENT_BITS), .ADDRESS_BITS(AGE_BITS)) waiting (
          .clk(clk),
          .write(1'b1), .write_address(newest), .write_data(in_event),
          .read(1'b1), .read_address(oldest), .read_data(waited)
      );
    end
  endgenerate

  wire chosen;
  second_prescaler prescaler (
      .clk(clk), .prescale(prescale), .restart(prescale_written), .offered(miss), .chosen(chosen)
  );

  // Each position has one bit more than an address, which tells a full buffer from an empty one.
  reg [ADDRESS_BITS:0] head = 0, tail = 0, cursor = 0, held = 0;
  reg [ADDRESS_BITS-1:0] write_address = 0;
  reg [TAG_BITS-1:0] chosen_tag, missed_tag;
  reg writing = 1'b0, unread = 1'b0, last_part = 1'b0, advancing = 1'b0, restarting = 1'b0;
  wire full = head == {!tail[ADDRESS_BITS], tail[ADDRESS_BITS-1:0]};
  wire [PART_BITS-1:0] part;
  assign count = {{(31 - ADDRESS_BITS) {1'b0}}, held};
  second_tally #(.BITS(PART_BITS)) parts (.clk(clk), .clear(restarting), .count(data_passed), .value(part));

  always @(posedge clk) begin
    {missed_tag, chosen_tag} <= {chosen_tag, tag};
    {writing, dropped} <= {chosen && !full, chosen && full};
    write_address <= head[ADDRESS_BITS-1:0];
    if (chosen && !full) head <= head + 1'b1;
    held <= head - tail;

    last_part <= part == LAST_PART[PART_BITS-1:0];
    restarting <= free || rewind || (data_passed && last_part);
    // Reading past the last miss must not free more than is held.
    unread <= cursor != head;
    advancing <= data_passed && last_part && unread;
    if (free) tail <= cursor;
    if (rewind && !free) cursor <= tail;
    else if (advancing) cursor <= cursor + 1'b1;
  end

  wire [BITS-1:0] stored;
  second_ram #(.WIDTH(BITS), .ADDRESS_BITS(ADDRESS_BITS)) kept (
      .clk(clk),
      .write(writing), .write_address(write_address), .write_data({missed_tag, missed}),
      .read(1'b1), .read_address(cursor[ADDRESS_BITS-1:0]), .read_data(stored)
  );

  second_select #(.BITS(BITS), .INDEX_BITS(PART_BITS)) read_part (
      .clk(clk), .enable(at_data && unread), .index(part), .words(stored), .word(data)
  );
endmodule
