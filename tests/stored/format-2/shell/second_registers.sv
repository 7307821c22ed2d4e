// The register block: it decodes the bus, keeps the settings and the labels, and answers reads.
//
// An access starts with a pulse on bus_request, holds bus_write, bus_address and bus_write_data,
// and ends with a pulse on bus_done, when bus_read_data is valid. A write takes effect after `busy`
// has been low for three cycles, and the access ends after ten. `hurry` ends the wait for `busy`.
//
// A read is the OR of all sources, so each must be zero unless it is addressed.
module second_registers #(
    parameter [31:0] RESULT_DEPTH = 1
) (
    input wire clk,
    input wire bus_request,
    input wire bus_write,
    input wire [7:0] bus_address,
    input wire [31:0] bus_write_data,
    output reg bus_done = 1'b0,
    output reg [31:0] bus_read_data = 0,
    output reg bus_active = 1'b0,
    input wire busy,
    input wire hurry,

    input wire map_enabled,
    input wire standby_full,
    input wire stream_busy,
    // Which of the two labels is the running one.
    input wire label_select,
    input wire [31:0] counter,

    // Commands, each a pulse.
    output reg switch_map = 1'b0,
    output reg disable_map = 1'b0,
    output reg latch_counters = 1'b0,
    output reg rewind_misses = 1'b0,
    output reg release_misses = 1'b0,

    output reg [5-1:0] default_decision = 0,
    output reg scrub = 1,
    output reg flush = 0,
    output reg map_read_running = 0,
    output reg [15:0] miss_prescale = 1,
    output reg [15:0] packet_results = 0,
    output reg testing = 0,
    output reg [2:0] shard_bits = 0,
    output reg [5:0] shard_index = 0,

    output reg map_index_written = 1'b0,
    output reg at_map_data = 1'b0,
    input wire [31:0] map_data,
    output reg map_data_written = 1'b0,
    // A read or a write of the port has ended.
    output reg map_data_passed = 1'b0,

    output reg miss_prescale_written = 1'b0,
    input wire [31:0] miss_count,
    output reg at_miss_data = 1'b0,
    input wire [31:0] miss_data,
    output reg miss_data_passed = 1'b0
);
  localparam DECISION_BITS = 5;
  // A setting that has no use in this design is left out, and reads as zero.
  localparam [0:0] HAS_STREAM = RESULT_DEPTH > 1, IS_SHARD = 0;

  reg held = 1'b0, unwritten = 1'b0, writing = 1'b0;
  reg [9:0] quiet = 0;
  wire finishing = quiet[9] && !held;

  always @(posedge clk) begin
    held <= busy && !hurry;
    bus_active <= bus_request || (bus_active && !finishing);
    quiet <= bus_active && !held && !finishing ? {quiet[8:0], 1'b1} : 10'd0;
    unwritten <= bus_request ? bus_write : unwritten && !quiet[2];
    writing <= unwritten && quiet[2];
    bus_done <= finishing;
  end

  reg at_status = 1'b0, at_command = 1'b0, at_default_decision = 1'b0, at_scrub = 1'b0, at_flush = 1'b0;
  reg at_map_read_running = 1'b0, at_map_index = 1'b0, at_miss_prescale = 1'b0, at_miss_count = 1'b0;
  reg at_packet_results = 1'b0, at_testing = 1'b0, at_tested = 1'b0, at_shard_bits = 1'b0, at_shard_index = 1'b0;
  reg at_standby_label = 1'b0;

  always @(posedge clk) begin
    at_status <= bus_address == 8'h10;
    at_command <= bus_address == 8'h11;
    at_default_decision <= bus_address == 8'h12;
    at_scrub <= bus_address == 8'h13;
    at_flush <= bus_address == 8'h14;
    at_map_read_running <= bus_address == 8'h15;
    at_map_index <= bus_address == 8'h16;
    at_map_data <= bus_address == 8'h17;
    at_miss_prescale <= bus_address == 8'h18;
    at_miss_count <= bus_address == 8'h19;
    at_miss_data <= bus_address == 8'h1a;
    at_packet_results <= bus_address == 8'h20 && HAS_STREAM;
    at_testing <= bus_address == 8'h21;
    at_tested <= bus_address == 8'h22;
    at_shard_bits <= bus_address == 8'h23 && IS_SHARD;
    at_shard_index <= bus_address == 8'h24 && IS_SHARD;
    at_standby_label <= bus_address >> 5 == 8'h60 >> 5;
  end

  reg tested = 0, label_written = 1'b0;
  wire commanding = writing && at_command;

  always @(posedge clk) begin
    switch_map <= commanding && bus_write_data[0];
    disable_map <= commanding && bus_write_data[1];
    latch_counters <= commanding && bus_write_data[2];
    rewind_misses <= commanding && bus_write_data[3];
    release_misses <= commanding && bus_write_data[4];

    if (writing && at_default_decision) default_decision <= bus_write_data[DECISION_BITS-1:0];
    if (writing && at_scrub) scrub <= bus_write_data[0];
    if (writing && at_flush) flush <= bus_write_data[0];
    if (writing && at_map_read_running) map_read_running <= bus_write_data[0];
    if (writing && at_miss_prescale) miss_prescale <= bus_write_data[15:0];
    if (writing && at_packet_results) packet_results <= bus_write_data[15:0];
    if (writing && at_testing) testing <= bus_write_data[0];
    if (writing && at_tested) tested <= bus_write_data[0];
    if (writing && at_shard_bits) shard_bits <= bus_write_data[2:0];
    if (writing && at_shard_index) shard_index <= bus_write_data[5:0];

    map_index_written <= writing && at_map_index;
    map_data_written <= writing && at_map_data;
    map_data_passed <= finishing && at_map_data;
    miss_prescale_written <= writing && at_miss_prescale;
    miss_data_passed <= finishing && at_miss_data && !bus_write;
    label_written <= writing && at_standby_label;
  end

  // The constants and the two labels lie in one block RAM, which costs no logic to read.
  function [2047:0] word_at(input [7:0] address, input [31:0] value);
    word_at = {2016'd0, value} << 32 * address;
  endfunction

  localparam [2047:0] CONSTANTS = word_at(8'h00, 32'h50485a01)
      | word_at(8'h1c, 1)
      | word_at(8'h01, 128)
      | word_at(8'h02, 12)
      | word_at(8'h03, DECISION_BITS)
      | word_at(8'h04, 2)
      | word_at(8'h1b, 64)
      | word_at(8'h1d, 2)
      | word_at(8'h1f, 5)
      | word_at(8'h25, 0)
      | word_at(8'h26, 0)
      | word_at(8'h1e, 0)
      | word_at(8'h05, 4)
      | word_at(8'h06, 160316)
      | word_at(8'h07, RESULT_DEPTH)
      | {1792'd0, 256'h51082cb525959c6a9e2c4ac8f0cc5c2616e18ddc9a1805a44c8f6a17c9b388a3} << 32 * 8'h08;

  // The labels are 32 words apart, and a switch exchanges their addresses.
  reg [7:0] address = 0;
  wire [31:0] stored;
  wire at_label = bus_address >> 6 == 8'h40 >> 6;
  always @(posedge clk) address <= bus_address ^ {2'b00, at_label && label_select, 5'd0};

  second_ram #(.WIDTH(32), .ADDRESS_BITS(8), .PRESET_WORDS(64), .PRESET(CONSTANTS)) ram (
      .clk(clk),
      .write(label_written), .write_address(address), .write_data(bus_write_data),
      .read(1'b1), .read_address(address), .read_data(stored)
  );

  // A flip-flop's reset clears each source that is not addressed, which leaves only ORs to the logic.
  reg [31:0] word = 0, status = 0, decision = 0, count = 0, small_values = 0;
  reg [15:0] prescale = 0, packet = 0;
  reg [5:0] shard = 0;
  reg flag = 1'b0;

  always @(posedge clk) begin
    word <= stored;
    status <= 0;
    if (at_status) begin
      status[0] <= map_enabled;
      status[1] <= standby_full;
      status[2] <= stream_busy;
      status[3] <= busy;
    end
    decision <= at_default_decision ? {{(32 - DECISION_BITS) {1'b0}}, default_decision} : 0;
    count <= at_miss_count ? miss_count : 0;
    prescale <= at_miss_prescale ? miss_prescale : 0;
    packet <= at_packet_results ? packet_results : 0;
    shard <= at_shard_bits ? {3'd0, shard_bits} : at_shard_index ? shard_index : 0;
    flag <= (at_scrub && scrub) || (at_flush && flush) || (at_map_read_running && map_read_running)
        || (at_testing && testing) || (at_tested && tested);

    small_values <= status | decision | count | {16'd0, prescale | packet} | {26'd0, shard} | {31'd0, flag};
    bus_read_data <= word | counter | map_data | miss_data | small_values;
  end
endmodule
