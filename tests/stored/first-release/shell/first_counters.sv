// 64-bit counters that latch together. At 500 MHz one would wrap after 1,169 years.
//
// Each has only a few bits in flip-flops. Once a sweep, all hand those over in the same cycle, and
// one 16-bit adder then adds them to the totals in block RAM. A latch makes the next sweep also
// copy the totals to the RAM that the host reads.
module first_counters #(
    parameter COUNT = 16,
    // This many counters are read from slot 0 on, and the rest from slot 32 on.
    parameter [6:0] LOW_COUNT = 10
) (
    input wire clk,
    input wire [COUNT-1:0] counts,
    input wire latch,
    output wire latching,
    // The slot, and below it which half.
    input wire [6:0] address,
    output reg [31:0] value
);
  // A sweep gives each counter four steps, one for each 16-bit limb.
  localparam STEP_BITS = $clog2(4 * COUNT + 4);
  localparam BITS = STEP_BITS + 1;
  localparam [STEP_BITS-1:0] ADDER_DELAY = 3;

  reg [STEP_BITS-1:0] step = 0, write_step = -ADDER_DELAY;
  reg handing_over = 1'b0, shifting = 1'b0;
  reg [COUNT-1:0] counts_q = 0;
  reg [COUNT*BITS-1:0] recent = 0, queue = 0;

  integer i;
  always @(posedge clk) begin
    step <= step + 1'b1;
    // Derived, not counted, so that a glitch on the clock cannot part the two for good.
    write_step <= step - (ADDER_DELAY - 1'b1);
    handing_over <= &step[STEP_BITS-1:1] && !step[0];
    shifting <= step[1:0] == 2'd2;
    counts_q <= counts;
    for (i = 0; i < COUNT; i = i + 1)
      recent[i*BITS+:BITS] <= handing_over ? {{(BITS - 1) {1'b0}}, counts_q[i]}
          : recent[i*BITS+:BITS] + {{(BITS - 1) {1'b0}}, counts_q[i]};
    if (shifting) queue <= handing_over ? recent : queue >> BITS;
  end

  wire [15:0] stored;
  wire [31:0] latched;
  reg [15:0] limb = 0, sum = 0, last_sum = 0;
  reg [BITS-1:0] addend = 0, addend_q = 0;
  reg carry = 1'b0, primed = 1'b0, wanted = 1'b0, copying = 1'b0;
  reg [6:0] slot = 0;
  assign latching = wanted || copying;

  always @(posedge clk) begin
    addend <= step[1:0] == 2'd0 ? queue[BITS-1:0] : 0;
    addend_q <= addend;
    // The RAM's output is undefined until its first read.
    primed <= 1'b1;
    limb <= primed ? stored : 16'd0;
    {carry, sum} <= {1'b0, limb} + {{(17 - BITS) {1'b0}}, addend_q} + {16'd0, carry};
    last_sum <= sum;

    if (&write_step) slot <= 7'd0;
    else if (&write_step[1:0]) slot <= slot == LOW_COUNT - 7'd1 ? 7'd32 : slot + 7'd1;
    wanted <= latch || (wanted && !handing_over);
    if (handing_over) copying <= wanted;
    value <= latched;
  end

  first_ram #(.WIDTH(16), .ADDRESS_BITS(STEP_BITS), .CLEARED(1)) totals (
      .clk(clk),
      .write(1'b1), .write_address(write_step), .write_data(sum),
      .read(1'b1), .read_address(step), .read_data(stored)
  );

  first_ram #(.WIDTH(32), .ADDRESS_BITS(7), .CLEARED(1)) copies (
      .clk(clk),
      .write(copying && write_step[0] && !slot[6]),
      .write_address({slot[5:0], write_step[1]}), .write_data({sum, last_sum}),
      .read(1'b1), .read_address(address), .read_data(latched)
  );
endmodule
