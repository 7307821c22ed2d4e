// The ECP5-5G evaluation board: a PLL, and a UART that reaches the registers and passes events.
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

  reg [1:0] running = 2'b00;
  always @(posedge clk) running <= {running[0], locked};

  wire received, send, can_send, request, bus_write;
  wire [7:0] received_byte, send_byte;
  wire [8:0] address;
  wire [31:0] bus_write_data;
  reg done = 1'b0;
  reg [31:0] read_data;
  phaze_uart_receiver receiver (
      .clk(clk), .period(@BIT_CYCLES@), .line(uart_rx), .valid(received), .data(received_byte)
  );
  phaze_uart_sender sender (
      .clk(clk), .period(@BIT_CYCLES@), .send(send), .data(send_byte), .ready(can_send), .line(uart_tx)
  );
  phaze_framer framer (
      .clk(clk), .received(received && running[1]), .received_byte(received_byte),
      .send(send), .send_byte(send_byte), .can_send(can_send),
      .request(request), .write(bus_write), .address(address), .write_data(bus_write_data),
      .done(done), .read_data(read_data)
  );

  wire [7:0] bus_address = address[7:0];
  wire bus_done, out_valid, unused_flush;
  wire [31:0] bus_read_data;
  wire [TAG_BITS-1:0] unused_tag;
  wire [127:0] out_result;
  reg bus_request = 1'b0, shift = 1'b0, fire = 1'b0, answer = 1'b0;
  reg [32*EVENT_WORDS-1:0] words;
  reg [127:0] result = 0;
  reg [31:0] result_word;
  wire [32*EVENT_WORDS+31:0] shifted = {bus_write_data, words};
  wire unused_word = ^shifted[31:0];
  wire firing = bus_write && address == FIRE;
  assign led_n = ~{result[@HIT_BIT@], running[1]};

  always @(posedge clk) begin
    bus_request <= request && !address[8];
    shift <= request && bus_write && address == EVENT;
    fire <= request && firing;
    answer <= request && address[8] && !firing;
    if (shift) words <= shifted[32*EVENT_WORDS+31:32];
    if (out_valid) result <= out_result;
    result_word <= result[{address[1:0], 5'd0}+:32];
    done <= bus_done || answer || out_valid;
    read_data <= !address[8] ? bus_read_data : address[2] == RESULT[2] ? result_word : bus_write_data;
  end

  phaze_unit unit (
      .clk(clk), .rst(!running[1]),
      .in_valid(fire), .in_event(words[EVENT_BITS-1:0]), .in_tag(bus_write_data[TAG_BITS-1:0]),
      .out_valid(out_valid), .out_tag(unused_tag), .out_result(out_result),
      .latch(1'b0), .stream_busy(1'b0), .flush(unused_flush),
      @BUS@
  );
endmodule
