// The ECP5-5G evaluation board: a PLL, and a UART that reaches the registers and passes events.
//
// The UART runs on the board's 12 MHz, which keeps it off the trigger's clock. What the other clock
// reads of `words`, `firing` and `result` is held still around the crossing's handshake.
module phaze_ecp5 (
    input wire clk12,
    input wire uart_rx,
    output wire uart_tx,
    // Lit when low: the PLL has locked; the last event was a hit.
    output wire [1:0] led_n
);
  localparam EVENT_BITS = @EVENT_BITS@, TAG_BITS = @TAG_BITS@, EVENT_WORDS = (EVENT_BITS + 31) / 32;
  localparam [8:0] EVENT = @SERIAL_EVENT@, FIRE = @SERIAL_FIRE@, RESULT = @SERIAL_RESULT@;

  // CLKOP closes the loop at 12 MHz, and CLKOS divides the oscillator down to the trigger's clock.
  wire clk, feedback, locked;
  (* ICP_CURRENT = "12", LPF_RESISTOR = "8", MFG_ENABLE_FILTEROPAMP = "1", MFG_GMCREF_SEL = "2" *)
  EHXPLLL #(
      .CLKI_DIV(1), .CLKFB_DIV(1), .FEEDBK_PATH("CLKOP"),
      .CLKOP_ENABLE("ENABLED"), .CLKOP_DIV(@MULTIPLY@), .CLKOP_CPHASE(@MULTIPLY@ - 1),
      .CLKOS_ENABLE("ENABLED"), .CLKOS_DIV(@DIVIDE@), .CLKOS_CPHASE(@DIVIDE@ - 1)
  ) pll (
      .CLKI(clk12), .CLKFB(feedback), .RST(1'b0), .STDBY(1'b0), .CLKOP(feedback), .CLKOS(clk), .LOCK(locked)
  );

  reg [1:0] listening = 2'b00, running = 2'b00;
  always @(posedge clk12) listening <= {listening[0], locked};
  always @(posedge clk) running <= {running[0], locked};

  wire received, send, can_send, request, write, idle, crossed;
  wire [7:0] received_byte, send_byte;
  wire [8:0] address;
  wire [31:0] write_data, register_data, result_data;
  reg [31:0] echo = 0;
  reg [5:0] answering = 0;
  phaze_uart_receiver receiver (
      .clk(clk12), .period(@BIT_CYCLES@), .line(uart_rx), .valid(received), .data(received_byte)
  );
  phaze_uart_sender sender (
      .clk(clk12), .period(@BIT_CYCLES@), .send(send), .data(send_byte), .ready(can_send), .line(uart_tx)
  );

  reg [31:0] register_word = 0;
  phaze_framer framer (
      .clk(clk12), .received(received && listening[1]), .received_byte(received_byte),
      .send(send), .send_byte(send_byte), .can_send(can_send),
      .request(request), .write(write), .address(address), .write_data(write_data),
      .done(answering[5]), .read_data(register_word | result_data | echo)
  );

  reg [32*EVENT_WORDS-1:0] words = 0;
  reg [127:0] result = 0;
  reg firing = 1'b0;
  wire [32*EVENT_WORDS+31:0] shifted = {write_data, words};
  wire unused_word = ^shifted[31:0];
  wire fires = write && address == FIRE, crosses = !address[8] || fires;
  wire at_result = address[8] && address[2] == RESULT[2];
  wire start = request && crosses && idle;
  assign led_n = ~{result[@RESULT_HIT@], listening[1]};

  phaze_select #(.BITS(128), .INDEX_BITS(2)) result_word (
      .clk(clk12), .enable(at_result), .index(address[1:0]), .words(result), .word(result_data)
  );

  always @(posedge clk12) begin
    if (start) firing <= fires;
    if (request && write && address == EVENT) words <= shifted[32*EVENT_WORDS+31:32];
    answering <= {answering[4:0], crossed || (request && !crosses)};
    register_word <= address[8] ? 0 : register_data;
    echo <= address[8] && !at_result ? write_data : 0;
  end

  wire asked, bus_write, bus_done, out_valid, unused_flush;
  wire [7:0] bus_address;
  wire [31:0] bus_write_data, bus_read_data;
  wire [15:0] unused_packet;
  wire [TAG_BITS-1:0] unused_tag;
  wire [127:0] out_result;
  reg bus_request = 1'b0, fire = 1'b0, in_valid = 1'b0, answered = 1'b0;
  reg [EVENT_BITS-1:0] in_event = 0;
  reg [127:0] result_q;

  phaze_crossing crossing (
      .host_clk(clk12), .start(start), .write(write), .address(address[7:0]), .write_data(write_data),
      .idle(idle), .done(crossed), .read_data(register_data),
      .clk(clk), .bus_request(asked), .bus_write(bus_write), .bus_address(bus_address),
      .bus_write_data(bus_write_data), .bus_done(bus_done || answered), .bus_read_data(bus_read_data)
  );

  // The event changes in the very cycle that it enters. If it came early, every stage would have
  // settled before its turn, and a path that is too slow for the clock would pass any test.
  always @(posedge clk) begin
    {bus_request, fire, in_valid} <= {asked && !firing, asked && firing, fire};
    if (fire) in_event <= words[EVENT_BITS-1:0];
    {answered, result_q} <= {out_valid && running[1], out_result};
    if (answered) result <= result_q;
  end

  phaze_unit #(.EVENT_HELD(1)) unit (
      .clk(clk), .rst(!running[1]),
      .in_valid(in_valid), .in_event(in_event), .in_tag(bus_write_data[TAG_BITS-1:0]),
      .out_valid(out_valid), .out_tag(unused_tag), .out_result(out_result),
      .latch(1'b0), .stream_busy(1'b0), .flush(unused_flush), .packet_results(unused_packet),
      @BUS@, .bus_hurry(1'b0)
  );
endmodule
