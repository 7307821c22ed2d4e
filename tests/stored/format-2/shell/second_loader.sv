// Owns the map: which copy answers, and the maintenance port, which the host has during a register
// access and the scrubber between them. No copy is written while an event could be reading it.
//
// A wide word takes several accesses, lowest part first. Words of up to 16 bits go two to an access.
module second_loader (
    input wire clk,
    // An event enters the input register at the end of this cycle.
    input wire in_valid,
    input wire bus_active,
    // verilator lint_off UNUSEDSIGNAL
    input wire [31:0] bus_write_data,
    // verilator lint_on UNUSEDSIGNAL
    input wire switch_map,
    input wire disable_map,
    input wire scrub,
    input wire read_running,
    input wire index_written,
    input wire at_data,
    input wire data_written,
    input wire data_passed,
    output wire [31:0] data,
    output reg label_select = 1'b0,
    output reg standby_full = 1'b0,
    // Events that were sent to the old copy have not all been answered.
    output reg settling = 1'b0,
    output wire repaired,
    output wire failed,

    output reg map_enable = 1'b0,
    output reg map_select = 1'b0,
    output reg map_write = 1'b0,
    output reg map_copy = 1'b0,
    output reg [6-1:0] map_index = 0,
    output reg [11-1:0] map_write_word = 0,
    input wire [11-1:0] map_read_word
);
  localparam INDEX_BITS = 6, WORD_BITS = 11, COPIES = 2, LATENCY = 4;
  // A row is what the host moves between two steps of the index: one word, or a pair.
  localparam PAIRED = 2 - 1, ROW_BITS = 16 * PAIRED + WORD_BITS, LAST_PART = (ROW_BITS - 1) / 32;
  localparam [INDEX_BITS-1:0] LAST_INDEX = 63;
  // So many bits count past the latency.
  localparam DRAIN_BITS = $clog2(LATENCY + 1);

  reg [INDEX_BITS-1:PAIRED] row = 0;
  reg [1:0] part = 2'd0;
  reg at_end = 1'b0, advancing = 1'b0;
  wire last_part = LAST_PART == 0 || part == LAST_PART[1:0];

  always @(posedge clk) begin
    if (index_written) part <= 2'd0;
    else if (data_passed) part <= last_part ? 2'd0 : part + 2'd1;
    advancing <= data_passed && last_part;
    if (index_written) row <= bus_write_data[INDEX_BITS-1:PAIRED];
    else if (advancing) row <= row + 1'b1;
    at_end <= row == LAST_INDEX[INDEX_BITS-1:PAIRED];
  end

  wire [INDEX_BITS-1:0] host_index;
  wire [WORD_BITS-1:0] host_word;
  reg [ROW_BITS-1:0] read_row = 0;
  generate
    if (PAIRED == 1) begin : pairs
      // The port takes the two words in turn. Its answer comes three cycles later, in the other's turn.
      reg upper = 1'b0;
      reg [WORD_BITS-1:0] staged = 0;
      assign {host_index, host_word} = {row, upper, staged};
      always @(posedge clk) begin
        upper <= !upper;
        staged <= upper ? bus_write_data[0+:WORD_BITS] : bus_write_data[16+:WORD_BITS];
        if (upper) read_row[0+:WORD_BITS] <= map_read_word;
        else read_row[16+:WORD_BITS] <= map_read_word;
      end
    end else begin : parts
      reg [WORD_BITS-1:0] staged = 0;
      assign {host_index, host_word} = {row, staged};
      integer i;
      always @(posedge clk) begin
        for (i = 0; i < WORD_BITS; i = i + 1) if (data_written && part == i[6:5]) staged[i] <= bus_write_data[i%32];
        read_row <= map_read_word;
      end
    end
  endgenerate

  second_select #(.BITS(ROW_BITS), .INDEX_BITS(2)) read_part (
      .clk(clk), .enable(at_data), .index(part), .words(read_row), .word(data)
  );

  // A store lasts two cycles, one for each word of a pair. `claimed` keeps the scrubber out of the
  // standby copy from the host's first write to its switch.
  reg store = 1'b0, storing = 1'b0, claimed = 1'b0, scrubbing = 1'b0;
  wire swap;
  wire [DRAIN_BITS:0] settled;
  wire stores = data_written && last_part && !settling && (COPIES == 2 || !map_enable);
  wire switches = switch_map && standby_full;
  wire changes = switch_map || disable_map || swap;
  second_tally #(.BITS(DRAIN_BITS + 1)) settle (.clk(clk), .clear(changes), .count(settling), .value(settled));

  always @(posedge clk) begin
    {store, storing} <= {stores, stores || store};
    claimed <= data_written || (claimed && !switches);
    standby_full <= store ? at_end : standby_full && !switches;
    map_enable <= (map_enable || switches) && !disable_map;
    map_select <= map_select ^ (switches || swap);
    label_select <= label_select ^ switches;
    settling <= changes || (settling && !settled[DRAIN_BITS]);
    scrubbing <= scrub && map_enable && !settling && !swap;
  end

  wire [DRAIN_BITS:0] gap;
  second_tally #(.BITS(DRAIN_BITS + 1)) idle (.clk(clk), .clear(in_valid), .count(!gap[DRAIN_BITS]), .value(gap));

  wire scrub_write;
  wire [INDEX_BITS-1:0] scrub_index;
  wire [WORD_BITS-1:0] scrub_word;
  second_scrubber scrubber (
      .clk(clk), .run(scrubbing), .granted(!bus_active), .vacant(COPIES == 2 ? !claimed : gap[DRAIN_BITS] && !in_valid),
      .index(scrub_index), .write(scrub_write), .word(scrub_word), .read_word(map_read_word),
      .swap(swap), .repaired(repaired), .failed(failed)
  );

  wire standby = bus_active ? storing || !read_running : scrub_write;
  always @(posedge clk) begin
    map_write <= storing || scrub_write;
    map_copy <= COPIES == 2 && (map_select ^ standby);
    map_index <= bus_active ? host_index : scrub_index;
    map_write_word <= bus_active ? host_word : scrub_word;
  end
endmodule
