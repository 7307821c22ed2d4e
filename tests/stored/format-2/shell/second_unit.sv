// The core with its input register and everything that controls it, on one clock.
//
// It takes an event in every cycle and answers 4 + 1 cycles later. rst clears only the events
// in flight: the map, the settings and the counters last until the device is configured again.
module second_unit #(
    parameter [31:0] RESULT_DEPTH = 1,
    // Whether in_event stays until well after its answer, so that no copy of it need wait.
    parameter EVENT_HELD = 0
) (
    input wire clk,
    input wire rst,
    input wire in_valid,
    input wire [128-1:0] in_event,
    input wire [12-1:0] in_tag,
    output wire out_valid,
    output wire [12-1:0] out_tag,
    output wire [127:0] out_result,
    // A rising edge latches the counters.
    input wire latch,
    input wire stream_busy,
    output wire flush,
    output wire [15:0] packet_results,

    input wire bus_request,
    input wire bus_write,
    input wire [7:0] bus_address,
    input wire [31:0] bus_write_data,
    output wire bus_done,
    output wire [31:0] bus_read_data,
    // The master is about to give up, so the access must stop waiting for a latch or a switch.
    input wire bus_hurry
);
  localparam EVENT_BITS = 128, TAG_BITS = 12, DECISION_BITS = 5;
  localparam LATENCY = 4, MISS_DEPTH = 512, COPIES = 2, IS_SHARD = 0;

  reg rst_q = 1'b1, valid_q = 1'b0, latch_q = 1'b0, latch_rose = 1'b0;
  reg [EVENT_BITS-1:0] event_q;
  reg [TAG_BITS-1:0] tag_q;
  always @(posedge clk) begin
    {rst_q, valid_q, event_q, tag_q} <= {rst, in_valid, in_event, in_tag};
    {latch_q, latch_rose} <= {latch, latch && !latch_q};
  end

  wire map_enable, map_select, map_write, map_copy, settling;
  wire [6-1:0] map_index;
  wire [11-1:0] map_write_word, map_read_word;
  wire hit, miss, saturated, one_flip, two_flips;
  wire [DECISION_BITS-1:0] default_decision, decision;
  wire [55:0] scores;
  assign scores[55:0*0] = 0;
  // A direct map's fingerprint is only as wide as its address. Saying so spares the logic for the rest.
  wire [63:0] padded_fingerprint;
  wire [63:0] fingerprint = padded_fingerprint & (~64'd0 >> (64 - 6));

  second_core core (
      .clk(clk), .rst(rst_q),
      .in_valid(valid_q), .in_event(event_q), .in_tag(tag_q),
      .map_enable(map_enable), .map_select(map_select), .default_decision(default_decision),
      .out_valid(out_valid), .out_tag(out_tag), .out_hit(hit), .out_miss(miss), .out_decision(decision),
      .out_fingerprint(padded_fingerprint), .out_saturated(saturated),
      .out_corrected(one_flip), .out_uncorrectable(two_flips),
      .map_write(map_write), .map_copy(map_copy), .map_index(map_index),
      .map_write_word(map_write_word), .map_read_word(map_read_word),
      // verilator lint_off PINCONNECTEMPTY
      .code_valid(), .code(), .fingerprint_valid(), .fingerprint()
      // verilator lint_on PINCONNECTEMPTY
  );

  // The host writes a single copy while it is disabled, and what events read from it then means nothing.
  reg answering = 1'b0;
  always @(posedge clk) if (!settling) answering <= map_enable;
  wire corrected = one_flip && (COPIES == 2 || answering), uncorrectable = two_flips && (COPIES == 2 || answering);

  second_result result (
      .fingerprint(fingerprint), .decision(decision), .scores(scores), .hit(hit), .miss(miss),
      .saturated(saturated), .corrected(corrected), .uncorrectable(uncorrectable), .record(out_result)
  );

  wire bus_active, switch_map, disable_map, latch_counters, scrub, read_running, testing, standby_full, latching;
  wire index_written, at_map_data, map_data_written, map_data_passed, label_select, repaired, failed, dropped;
  wire [31:0] map_data, counter, miss_count, miss_data;
  // These go nowhere in a design that has no miss buffer, or is no shard.
  // verilator lint_off UNUSEDSIGNAL
  wire rewind_misses, release_misses, at_miss_data, miss_data_passed, miss_prescale_written;
  wire [15:0] miss_prescale;
  wire [2:0] shard_bits;
  wire [5:0] shard_index;
  // verilator lint_on UNUSEDSIGNAL

  second_registers #(.RESULT_DEPTH(RESULT_DEPTH)) registers (
      .clk(clk), .bus_request(bus_request), .bus_write(bus_write), .bus_address(bus_address),
      .bus_write_data(bus_write_data), .bus_done(bus_done), .bus_read_data(bus_read_data),
      .bus_active(bus_active), .busy(settling || latching), .hurry(bus_hurry),
      .map_enabled(map_enable), .standby_full(standby_full), .stream_busy(stream_busy),
      .label_select(label_select), .counter(counter),
      .switch_map(switch_map), .disable_map(disable_map), .latch_counters(latch_counters),
      .rewind_misses(rewind_misses), .release_misses(release_misses),
      .default_decision(default_decision), .scrub(scrub), .flush(flush), .map_read_running(read_running),
      .miss_prescale(miss_prescale), .packet_results(packet_results), .testing(testing),
      .shard_bits(shard_bits), .shard_index(shard_index),
      .map_index_written(index_written), .at_map_data(at_map_data), .map_data(map_data),
      .map_data_written(map_data_written), .map_data_passed(map_data_passed),
      .miss_prescale_written(miss_prescale_written), .miss_count(miss_count),
      .at_miss_data(at_miss_data), .miss_data(miss_data), .miss_data_passed(miss_data_passed)
  );

  second_loader loader (
      .clk(clk), .in_valid(in_valid), .bus_active(bus_active), .bus_write_data(bus_write_data),
      .switch_map(switch_map), .disable_map(disable_map), .scrub(scrub), .read_running(read_running),
      .index_written(index_written), .at_data(at_map_data), .data_written(map_data_written),
      .data_passed(map_data_passed), .data(map_data),
      .label_select(label_select), .standby_full(standby_full), .settling(settling),
      .repaired(repaired), .failed(failed),
      .map_enable(map_enable), .map_select(map_select), .map_write(map_write), .map_copy(map_copy),
      .map_index(map_index), .map_write_word(map_write_word), .map_read_word(map_read_word)
  );

  wire foreign;
  generate
    if (IS_SHARD) begin : one_shard
      second_shard shard (
          .clk(clk), .bits(shard_bits), .index(shard_index), .fingerprint(fingerprint), .foreign(foreign)
      );
    end else begin : whole_map
      assign foreign = 1'b0;
    end
  endgenerate

  // An answer waits until its owner is known, and is counted in the next cycle. The core's valid bits
  // are unknown until the first reset has cleared them.
  localparam WAIT = IS_SHARD ? 3 : 1, FLAG_BITS = DECISION_BITS + 6, ANSWER_BITS = TAG_BITS + FLAG_BITS;
  reg [WAIT*ANSWER_BITS-1:0] waiting = 0;
  wire [(WAIT+1)*ANSWER_BITS-1:0] answers = {
    waiting, out_tag, decision, uncorrectable, corrected, saturated, miss, hit, out_valid && !rst_q && !testing
  };
  wire [ANSWER_BITS-1:0] answer = answers[WAIT*ANSWER_BITS+:ANSWER_BITS];
  reg [DECISION_BITS-1:0] decided = 0;
  reg [5:0] seen = 0;
  // verilator lint_off UNUSEDSIGNAL
  reg [TAG_BITS-1:0] seen_tag;
  // verilator lint_on UNUSEDSIGNAL
  always @(posedge clk) begin
    waiting <= answers[WAIT*ANSWER_BITS-1:0];
    {decided, seen} <= answer[0] && !foreign ? answer[FLAG_BITS-1:0] : 0;
    seen_tag <= answer[FLAG_BITS+:TAG_BITS];
  end

  // In the order of the registers, from CYCLES up.
  second_counters #(.COUNT(10 + DECISION_BITS), .LOW_COUNT(10)) counters (
      .clk(clk), .counts({decided, dropped, failed, repaired, seen, 1'b1}),
      .latch(latch_counters || latch_rose), .latching(latching), .address(bus_address), .value(counter)
  );

  generate
    if (MISS_DEPTH == 0) begin : without_misses
      assign {dropped, miss_count, miss_data} = 0;
    end else begin : with_misses
      second_miss_buffer #(
          .EVENT_BITS(EVENT_BITS), .TAG_BITS(TAG_BITS),
          .DELAY(EVENT_HELD ? 0 : LATENCY + WAIT + 2), .ADDRESS_BITS($clog2(MISS_DEPTH))
      ) buffer (
          .clk(clk), .in_event(in_event), .miss(seen[2]), .tag(seen_tag),
          .prescale(miss_prescale), .prescale_written(miss_prescale_written), .dropped(dropped), .count(miss_count),
          .at_data(at_miss_data), .data(miss_data), .data_passed(miss_data_passed),
          .rewind(rewind_misses), .free(release_misses)
      );
    end
  endgenerate
endmodule
