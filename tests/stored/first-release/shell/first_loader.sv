// Owns the map: which copy answers, each copy's label, and the maintenance port, which the host
// has during a register access and the scrubber between them. The host cannot write a copy that
// is answering.
module first_loader (
    input wire clk,
    input wire bus_active,
    input wire [5:0] bus_address,
    input wire [31:0] bus_write_data,
    input wire switch_map,
    input wire disable_map,
    input wire scrub,
    input wire read_running,
    input wire index_written,
    input wire data_written,
    input wire data_taken,
    output reg [31:0] data,
    input wire label_written,
    output reg [31:0] label,
    output reg standby_full = 1'b0,
    // Events that were sent to the old copy have not all been answered.
    output reg settling = 1'b0,
    output wire repaired,
    output wire failed,

    output reg map_enable = 1'b0,
    output reg map_select = 1'b0,
    output reg map_write = 1'b0,
    output reg map_copy = 1'b0,
    output reg [5-1:0] map_index = 0,
    output reg [68-1:0] map_write_word,
    input wire [68-1:0] map_read_word
);
  localparam INDEX_BITS = 5, WORD_BITS = 68, COPIES = 2, LATENCY = 4;
  localparam LAST_PART = (WORD_BITS - 1) / 32, SETTLE_BITS = $clog2(LATENCY + 1);

  reg [INDEX_BITS-1:0] index = 0;
  reg [1:0] part = 2'd0;
  reg [WORD_BITS-1:0] staged;
  reg storing = 1'b0, advancing = 1'b0;
  reg [SETTLE_BITS-1:0] settled = 0;
  wire last_part = part == LAST_PART[1:0];
  wire [127:0] parts = {{(128 - WORD_BITS) {1'b0}}, map_read_word};

  integer i;
  always @(posedge clk) begin
    if (index_written) part <= 2'd0;
    else if (data_written || data_taken) part <= last_part ? 2'd0 : part + 2'd1;
    if (index_written) index <= bus_write_data[INDEX_BITS-1:0];
    else if (advancing) index <= index + 1'b1;
    advancing <= (data_written || data_taken) && last_part;
    storing <= data_written && last_part && (COPIES == 2 || !map_enable);
    for (i = 0; i < WORD_BITS; i = i + 1) if (data_written && part == i[6:5]) staged[i] <= bus_write_data[i%32];
    data <= parts[{part, 5'd0}+:32];

    if (storing) standby_full <= &index;
    if (switch_map && standby_full) {map_enable, map_select, standby_full} <= {1'b1, !map_select, 1'b0};
    if (disable_map) map_enable <= 1'b0;
    settling <= switch_map || disable_map || (settling && !(&settled));
    settled <= settling ? settled + 1'b1 : 0;
  end

  wire scrub_write;
  wire [INDEX_BITS-1:0] scrub_index;
  wire [WORD_BITS-1:0] scrub_word;
  first_scrubber scrubber (
      .clk(clk), .run(scrub && map_enable && !settling), .granted(!bus_active),
      .index(scrub_index), .write(scrub_write), .word(scrub_word), .read_word(map_read_word),
      .repaired(repaired), .failed(failed)
  );

  wire standby = bus_active && (storing || !read_running);
  always @(posedge clk) begin
    map_write <= bus_active ? storing : scrub_write;
    map_copy <= COPIES == 2 && (map_select ^ standby);
    map_index <= bus_active ? index : scrub_index;
    map_write_word <= storing ? staged : scrub_word;
  end

  // There are two labels even with one copy, so that a label changes whole.
  wire [5:0] label_address = {bus_address[5] ^ map_select, bus_address[4:0]};
  wire [31:0] stored_label;
  first_ram #(.WIDTH(32), .ADDRESS_BITS(6), .CLEARED(1)) labels (
      .clk(clk),
      .write(label_written), .write_address(label_address), .write_data(bus_write_data),
      .read(1'b1), .read_address(label_address), .read_data(stored_label)
  );
  always @(posedge clk) label <= stored_label;
endmodule
