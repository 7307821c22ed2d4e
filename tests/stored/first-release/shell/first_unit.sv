// The core with its input register and everything that controls it, on one clock.
//
// It takes an event in every cycle and answers 4 + 1 cycles later. rst clears only the events
// in flight: the map, the settings and the counters last until the device is configured again.
module first_unit #(
    parameter [31:0] RESULT_DEPTH = 1
) (
    input wire clk,
    input wire rst,
    input wire in_valid,
    input wire [128-1:0] in_event,
    input wire [9-1:0] in_tag,
    output wire out_valid,
    output wire [9-1:0] out_tag,
    output wire [127:0] out_result,
    // A rising edge latches the counters.
    input wire latch,
    input wire stream_busy,
    output wire flush,

    input wire bus_request,
    input wire bus_write,
    input wire [7:0] bus_address,
    input wire [31:0] bus_write_data,
    output wire bus_done,
    output wire [31:0] bus_read_data
);
  localparam EVENT_BITS = 128, TAG_BITS = 9, DECISION_BITS = 3;
  localparam LATENCY = 4, MISS_DEPTH = 512, SINGLE_COUNTERS = 10;

  reg rst_q = 1'b1, valid_q = 1'b0, latch_q = 1'b0, latch_rose = 1'b0;
  reg [EVENT_BITS-1:0] event_q;
  reg [TAG_BITS-1:0] tag_q;
  always @(posedge clk) begin
    {rst_q, valid_q, event_q, tag_q} <= {rst, in_valid, in_event, in_tag};
    {latch_q, latch_rose} <= {latch, latch && !latch_q};
  end

  wire map_enable, map_select, map_write, map_copy;
  wire [5-1:0] map_index;
  wire [68-1:0] map_write_word, map_read_word;
  wire hit, miss, saturated, corrected, uncorrectable;
  wire [DECISION_BITS-1:0] default_decision, decision;
  wire [63:0] fingerprint;

  first_core core (
      .clk(clk), .rst(rst_q),
      .in_valid(valid_q), .in_event(event_q), .in_tag(tag_q),
      .map_enable(map_enable), .map_select(map_select), .default_decision(default_decision),
      .out_valid(out_valid), .out_tag(out_tag), .out_hit(hit), .out_miss(miss), .out_decision(decision),
      .out_fingerprint(fingerprint), .out_saturated(saturated),
      .out_corrected(corrected), .out_uncorrectable(uncorrectable),
      .map_write(map_write), .map_copy(map_copy), .map_index(map_index),
      .map_write_word(map_write_word), .map_read_word(map_read_word),
      // verilator lint_off PINCONNECTEMPTY
      .code_valid(), .code(), .fingerprint_valid(), .fingerprint()
      // verilator lint_on PINCONNECTEMPTY
  );

  first_result result (
      .fingerprint(fingerprint), .decision({{(32 - DECISION_BITS) {1'b0}}, decision}), .hit(hit), .miss(miss),
      .saturated(saturated), .corrected(corrected), .uncorrectable(uncorrectable), .record(out_result)
  );

  wire bus_active, switch_map, disable_map, latch_counters, scrub, read_running, standby_full, settling, latching;
  wire index_written, map_data_written, map_data_taken, label_written, repaired, failed, dropped;
  wire [31:0] map_data, label, counter, miss_count, miss_data;
  wire [SINGLE_COUNTERS-1:0] counts;
  // These go nowhere if there is no miss buffer.
  // verilator lint_off UNUSEDSIGNAL
  wire rewind_misses, release_misses, miss_data_taken;
  wire [15:0] miss_prescale;
  // verilator lint_on UNUSEDSIGNAL

  first_registers #(.DEFAULT_DECISION_BITS(DECISION_BITS)) registers (
      .clk(clk),
      .bus_request(bus_request), .bus_write(bus_write), .bus_address(bus_address), .bus_write_data(bus_write_data),
      .bus_done(bus_done), .bus_read_data(bus_read_data), .bus_active(bus_active), .busy(settling || latching),
      .magic(32'h50485a01), .event_bits(EVENT_BITS), .tag_bits(TAG_BITS), .decision_bits(DECISION_BITS),
      .map_copies(2), .latency(LATENCY), .clock_khz(80000), .result_depth(RESULT_DEPTH),
      .map_slots(64), .identity(256'h54da09e6d8dea637ebbfdf69def4b7df3d6a150ab4b0f8d005b1bfd4712b3a7c),
      .status_map_enabled(map_enable), .status_standby_full(standby_full), .status_stream_busy(stream_busy),
      .command_switch_map(switch_map), .command_disable_map(disable_map), .command_latch_counters(latch_counters),
      .command_rewind_misses(rewind_misses), .command_release_misses(release_misses),
      .default_decision(default_decision), .scrub(scrub), .flush(flush), .map_read_running(read_running),
      .map_index_written(index_written),
      .map_data(map_data), .map_data_written(map_data_written), .map_data_taken(map_data_taken),
      .miss_prescale(miss_prescale), .miss_count(miss_count), .miss_data(miss_data), .miss_data_taken(miss_data_taken),
      .label(label), .label_written(label_written), .counter(counter), .counts(counts),
      .count_cycles(1'b1), .count_events(out_valid),
      .count_hits(out_valid && hit), .count_misses(out_valid && miss), .count_saturations(out_valid && saturated),
      .count_corrected(out_valid && corrected), .count_uncorrectable(out_valid && uncorrectable),
      .count_scrub_repairs(repaired), .count_scrub_failures(failed), .count_misses_dropped(dropped)
  );

  first_loader loader (
      .clk(clk), .bus_active(bus_active), .bus_address(bus_address[5:0]), .bus_write_data(bus_write_data),
      .switch_map(switch_map), .disable_map(disable_map), .scrub(scrub), .read_running(read_running),
      .index_written(index_written), .data_written(map_data_written), .data_taken(map_data_taken), .data(map_data),
      .label_written(label_written), .label(label), .standby_full(standby_full), .settling(settling),
      .repaired(repaired), .failed(failed),
      .map_enable(map_enable), .map_select(map_select), .map_write(map_write), .map_copy(map_copy),
      .map_index(map_index), .map_write_word(map_write_word), .map_read_word(map_read_word)
  );

  first_counters #(.COUNT(SINGLE_COUNTERS + DECISION_BITS), .LOW_COUNT(SINGLE_COUNTERS)) counters (
      .clk(clk), .counts({decision & {DECISION_BITS{out_valid}}, counts}),
      .latch(latch_counters || latch_rose), .latching(latching), .address(bus_address[6:0]), .value(counter)
  );

  generate
    if (MISS_DEPTH == 0) begin : without_misses
      assign {dropped, miss_count, miss_data} = 0;
    end else begin : with_misses
      first_miss_buffer #(
          .EVENT_BITS(EVENT_BITS), .TAG_BITS(TAG_BITS), .DELAY(LATENCY + 1), .ADDRESS_BITS($clog2(MISS_DEPTH))
      ) buffer (
          .clk(clk), .in_event(in_event), .miss(out_valid && miss), .tag(out_tag), .prescale(miss_prescale),
          .dropped(dropped), .count(miss_count), .data(miss_data), .data_taken(miss_data_taken),
          .rewind(rewind_misses), .free(release_misses)
      );
    end
  endgenerate
endmodule
