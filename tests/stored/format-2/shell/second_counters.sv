// 64-bit counters that latch together. At 500 MHz one would wrap after 1,169 years.
//
// Each has only its lowest bits in flip-flops. Once a sweep, all of those are copied in the same
// cycle, and one adder then brings each total in block RAM up to date with its copy. A latch makes
// the next sweep also write the totals to the RAM that the host reads.
module second_counters #(
    parameter COUNT = 16,
    // This many counters are read from the first counter's address on, and the rest as DECISION_COUNTS.
    parameter LOW_COUNT = 10
) (
    input wire clk,
    input wire [COUNT-1:0] counts,
    input wire latch,
    output reg latching = 1'b0,
    // A register's address, and its value two cycles later: zero unless it is a counter.
    input wire [7:0] address,
    output reg [31:0] value = 0
);
  // A sweep gives each counter two steps, one for each half.
  localparam STEP_BITS = $clog2(2 * COUNT), BITS = STEP_BITS + 1;
  localparam [7:0] LOW_STEPS = 2 * LOW_COUNT;
  // A step selects its copy at once, reads its total two cycles later, and writes it after six.
  localparam READ = 2, WRITE = 6;

  wire [STEP_BITS-1:0] step;
  second_tally #(.BITS(STEP_BITS)) steps (.clk(clk), .clear(1'b0), .count(1'b1), .value(step));

  // The step of so many cycles ago, and whether it began a sweep. Nothing is written before the first one.
  reg [(WRITE+1)*STEP_BITS-1:STEP_BITS] earlier = 0;
  reg [WRITE-1:0] began = 0;
  reg primed = 1'b0;
  wire [STEP_BITS-1:0] read_step = earlier[READ*STEP_BITS+:STEP_BITS], write_step = earlier[WRITE*STEP_BITS+:STEP_BITS];
  always @(posedge clk) begin
    earlier <= {earlier[WRITE*STEP_BITS-1:STEP_BITS], step};
    began <= {began[WRITE-2:0], &step};
    if (began[WRITE-1]) primed <= 1'b1;
  end

  wire [COUNT*BITS-1:0] running;
  reg [COUNT*BITS-1:0] copies = 0;
  wire [BITS-1:0] copy;
  genvar k;
  generate
    for (k = 0; k < COUNT; k = k + 1) begin : each_counter
      second_tally #(.BITS(BITS)) tally (.clk(clk), .clear(1'b0), .count(counts[k]), .value(running[k*BITS+:BITS]));
    end
  endgenerate
  always @(posedge clk) if (began[0]) copies <= running;

  second_select #(.WIDTH(BITS), .BITS(COUNT * BITS), .INDEX_BITS(STEP_BITS - 1)) chosen (
      .clk(clk), .enable(1'b1), .index(step[STEP_BITS-1:1]), .words(copies), .word(copy)
  );

  // A total's lowest bits are the last copy, so their difference is what has been counted since.
  wire [31:0] stored, latched;
  reg [31:0] half = 0, half_q = 0, sum = 0;
  reg [BITS-1:0] since = 0;
  reg carry = 1'b0;
  // The lower half adds that, and the upper half the carry.
  wire [BITS-1:0] addend = {since[BITS-1:1], since[0] || (carry && earlier[5*STEP_BITS])};
  always @(posedge clk) begin
    half <= stored;
    half_q <= half;
    since <= earlier[4*STEP_BITS] ? 0 : copy - half[BITS-1:0];
    {carry, sum} <= {1'b0, half_q} + {{(33 - BITS) {1'b0}}, addend};
  end

  second_ram #(.WIDTH(32), .ADDRESS_BITS(STEP_BITS), .PRESET_WORDS(1)) totals (
      .clk(clk),
      .write(primed), .write_address(write_step), .write_data(sum),
      .read(1'b1), .read_address(read_step), .read_data(stored)
  );

  reg wanted = 1'b0, taken = 1'b0, publishing = 1'b0;
  reg [7:0] place = 0;
  wire [7:0] next_step = {{(8 - STEP_BITS) {1'b0}}, earlier[(WRITE-1)*STEP_BITS+:STEP_BITS]};
  always @(posedge clk) begin
    wanted <= latch || (wanted && !began[0]);
    if (began[0]) taken <= wanted;
    if (began[WRITE-1]) publishing <= taken;
    latching <= latch || wanted || taken || publishing;
    place <= next_step < LOW_STEPS ? 8'h80 | next_step : next_step + (8'hc0 - LOW_STEPS);
    value <= latched;
  end

  // Steps past the last counter can wrap below the counters' addresses, and write nothing there.
  second_ram #(.WIDTH(32), .ADDRESS_BITS(8), .PRESET_WORDS(1)) published (
      .clk(clk),
      .write(publishing && place[7]), .write_address(place), .write_data(sum),
      .read(1'b1), .read_address(address), .read_data(latched)
  );
endmodule
