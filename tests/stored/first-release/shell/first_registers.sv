// The register block, generated from the register description.
//
// An access starts with a pulse on bus_request, holds bus_write, bus_address and bus_write_data,
// and ends with a pulse on bus_done, when bus_read_data is valid. It lasts until `busy` has been
// low for eight cycles, so any value that follows bus_address within six needs no handshake.
module first_registers #(
    parameter DEFAULT_DECISION_BITS = 32,
    parameter SCRUB_BITS = 1,
    parameter FLUSH_BITS = 1,
    parameter MAP_READ_RUNNING_BITS = 1,
    parameter MISS_PRESCALE_BITS = 16
) (
    input wire clk,
    input wire bus_request,
    input wire bus_write,
    input wire [7:0] bus_address,
    // verilator lint_off UNUSEDSIGNAL
    input wire [31:0] bus_write_data,
    // verilator lint_on UNUSEDSIGNAL
    output reg bus_done = 1'b0,
    output reg [31:0] bus_read_data,
    output reg bus_active = 1'b0,
    input wire busy,
    input wire [31:0] magic,
    input wire [31:0] event_bits,
    input wire [31:0] tag_bits,
    input wire [31:0] decision_bits,
    input wire [31:0] map_copies,
    input wire [31:0] latency,
    input wire [31:0] clock_khz,
    input wire [31:0] result_depth,
    input wire [255:0] identity,
    input wire status_map_enabled,
    input wire status_standby_full,
    input wire status_stream_busy,
    output reg command_switch_map = 1'b0,
    output reg command_disable_map = 1'b0,
    output reg command_latch_counters = 1'b0,
    output reg command_rewind_misses = 1'b0,
    output reg command_release_misses = 1'b0,
    output reg [DEFAULT_DECISION_BITS-1:0] default_decision = 0,
    output reg [SCRUB_BITS-1:0] scrub = 1,
    output reg [FLUSH_BITS-1:0] flush = 0,
    output reg [MAP_READ_RUNNING_BITS-1:0] map_read_running = 0,
    output reg map_index_written = 1'b0,
    input wire [31:0] map_data,
    output reg map_data_taken = 1'b0,
    output reg map_data_written = 1'b0,
    output reg [MISS_PRESCALE_BITS-1:0] miss_prescale = 1,
    input wire [31:0] miss_count,
    input wire [31:0] miss_data,
    output reg miss_data_taken = 1'b0,
    input wire [31:0] map_slots,
    input wire [31:0] label,
    output reg label_written = 1'b0,
    input wire [31:0] counter,
    input wire count_cycles,
    input wire count_events,
    input wire count_hits,
    input wire count_misses,
    input wire count_saturations,
    input wire count_corrected,
    input wire count_uncorrectable,
    input wire count_scrub_repairs,
    input wire count_scrub_failures,
    input wire count_misses_dropped,
    output wire [9:0] counts
);
  assign counts = {
    count_misses_dropped,
    count_scrub_failures,
    count_scrub_repairs,
    count_uncorrectable,
    count_corrected,
    count_saturations,
    count_misses,
    count_hits,
    count_events,
    count_cycles
  };

  reg writing = 1'b0;
  reg [2:0] waited = 3'd0;
  wire finishing = &waited && !busy;

  always @(posedge clk) begin
    writing <= bus_request && bus_write;
    bus_active <= bus_request || (bus_active && !finishing);
    waited <= bus_active && !busy ? waited + 3'd1 : 3'd0;
    bus_done <= finishing;
  end

  reg at_magic = 1'b0;
  reg at_event_bits = 1'b0;
  reg at_tag_bits = 1'b0;
  reg at_decision_bits = 1'b0;
  reg at_map_copies = 1'b0;
  reg at_latency = 1'b0;
  reg at_clock_khz = 1'b0;
  reg at_result_depth = 1'b0;
  reg at_identity = 1'b0;
  reg at_status = 1'b0;
  reg at_command = 1'b0;
  reg at_default_decision = 1'b0;
  reg at_scrub = 1'b0;
  reg at_flush = 1'b0;
  reg at_map_read_running = 1'b0;
  reg at_map_index = 1'b0;
  reg at_map_data = 1'b0;
  reg at_miss_prescale = 1'b0;
  reg at_miss_count = 1'b0;
  reg at_miss_data = 1'b0;
  reg at_map_slots = 1'b0;
  reg at_label = 1'b0;
  reg at_standby_label = 1'b0;
  reg at_counter = 1'b0;

  always @(posedge clk) begin
    at_magic <= bus_address[7:0] == 8'h0;
    at_event_bits <= bus_address[7:0] == 8'h1;
    at_tag_bits <= bus_address[7:0] == 8'h2;
    at_decision_bits <= bus_address[7:0] == 8'h3;
    at_map_copies <= bus_address[7:0] == 8'h4;
    at_latency <= bus_address[7:0] == 8'h5;
    at_clock_khz <= bus_address[7:0] == 8'h6;
    at_result_depth <= bus_address[7:0] == 8'h7;
    at_identity <= bus_address[7:3] == 5'h1;
    at_status <= bus_address[7:0] == 8'h10;
    at_command <= bus_address[7:0] == 8'h11;
    command_switch_map <= writing && at_command && bus_write_data[0];
    command_disable_map <= writing && at_command && bus_write_data[1];
    command_latch_counters <= writing && at_command && bus_write_data[2];
    command_rewind_misses <= writing && at_command && bus_write_data[3];
    command_release_misses <= writing && at_command && bus_write_data[4];
    at_default_decision <= bus_address[7:0] == 8'h12;
    if (writing && at_default_decision) default_decision <= bus_write_data[DEFAULT_DECISION_BITS-1:0];
    at_scrub <= bus_address[7:0] == 8'h13;
    if (writing && at_scrub) scrub <= bus_write_data[SCRUB_BITS-1:0];
    at_flush <= bus_address[7:0] == 8'h14;
    if (writing && at_flush) flush <= bus_write_data[FLUSH_BITS-1:0];
    at_map_read_running <= bus_address[7:0] == 8'h15;
    if (writing && at_map_read_running) map_read_running <= bus_write_data[MAP_READ_RUNNING_BITS-1:0];
    at_map_index <= bus_address[7:0] == 8'h16;
    map_index_written <= writing && at_map_index;
    at_map_data <= bus_address[7:0] == 8'h17;
    map_data_taken <= finishing && !bus_write && at_map_data;
    map_data_written <= writing && at_map_data;
    at_miss_prescale <= bus_address[7:0] == 8'h18;
    if (writing && at_miss_prescale) miss_prescale <= bus_write_data[MISS_PRESCALE_BITS-1:0];
    at_miss_count <= bus_address[7:0] == 8'h19;
    at_miss_data <= bus_address[7:0] == 8'h1a;
    miss_data_taken <= finishing && !bus_write && at_miss_data;
    at_map_slots <= bus_address[7:0] == 8'h1b;
    at_label <= bus_address[7:6] == 2'h1;
    at_standby_label <= bus_address[7:5] == 3'h3;
    label_written <= writing && at_standby_label;
    at_counter <= bus_address[7:7] == 1'h1;
    bus_read_data <= ({32{at_magic}} & magic)
        | ({32{at_event_bits}} & event_bits)
        | ({32{at_tag_bits}} & tag_bits)
        | ({32{at_decision_bits}} & decision_bits)
        | ({32{at_map_copies}} & map_copies)
        | ({32{at_latency}} & latency)
        | ({32{at_clock_khz}} & clock_khz)
        | ({32{at_result_depth}} & result_depth)
        | ({32{at_identity}} & identity[{bus_address[2:0], 5'd0}+:32])
        | ({32{at_status}} & {29'd0, status_stream_busy, status_standby_full, status_map_enabled})
        | ({32{at_default_decision}} & {{(32 - DEFAULT_DECISION_BITS) {1'b0}}, default_decision})
        | ({32{at_scrub}} & {{(32 - SCRUB_BITS) {1'b0}}, scrub})
        | ({32{at_flush}} & {{(32 - FLUSH_BITS) {1'b0}}, flush})
        | ({32{at_map_read_running}} & {{(32 - MAP_READ_RUNNING_BITS) {1'b0}}, map_read_running})
        | ({32{at_map_data}} & map_data)
        | ({32{at_miss_prescale}} & {{(32 - MISS_PRESCALE_BITS) {1'b0}}, miss_prescale})
        | ({32{at_miss_count}} & miss_count)
        | ({32{at_miss_data}} & miss_data)
        | ({32{at_map_slots}} & map_slots)
        | ({32{at_label}} & label)
        | ({32{at_counter}} & counter);
  end
endmodule
