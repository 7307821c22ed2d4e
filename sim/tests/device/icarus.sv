// Drives one shell under a four-state simulator, by lines on standard input:
// "0 ADDRESS 0" reads, "1 ADDRESS DATA" writes and "2 0 EVENT" sends an event. Each gets a line back.
// Every input is unknown unless the protocol needs it.
module bench;
  reg clk = 0, host_clk = 0;
  always #6 clk = !clk;
  always #7 host_clk = !host_clk;

`ifdef IPBUS
  reg in_valid = 0, ipb_strobe = 0, ipb_write;
  reg [`EVENT_BITS-1:0] in_event;
  reg [31:0] ipb_addr, ipb_wdata;
  wire out_valid, ipb_ack;
  wire [127:0] out_result;
  wire [31:0] ipb_rdata;
  `TOP top (
      .rst(1'b0), .in_tag(12'd0), .out_tag(), .latch(1'b0), .ipb_clk(host_clk), .ipb_rst(1'b0), .ipb_err(), .*
  );

  task access(input write, input [8:0] address, input [31:0] data, output [127:0] reply);
    @(negedge host_clk) {ipb_strobe, ipb_write, ipb_addr, ipb_wdata} = {1'b1, write, 23'd0, address, data};
    do @(posedge host_clk); while (ipb_ack === 1'b0);
    reply = ipb_ack ? ipb_rdata : 'x;
    @(negedge host_clk) {ipb_strobe, ipb_write, ipb_addr, ipb_wdata} = {1'b0, 65'bx};
  endtask

  task send(input [255:0] bits, output [127:0] reply);
    @(negedge clk) {in_valid, in_event} = {1'b1, bits[`EVENT_BITS-1:0]};
    @(negedge clk) {in_valid, in_event} = {1'b0, {`EVENT_BITS{1'bx}}};
    do @(posedge clk); while (out_valid === 1'b0);
    reply = out_valid ? out_result : 'x;
  endtask
`elsif DMA
  reg h2c_tvalid = 0, s_axi_awvalid = 0, s_axi_wvalid = 0, s_axi_arvalid = 0;
  reg [127:0] h2c_tdata;
  reg [9:0] s_axi_awaddr, s_axi_araddr;
  reg [31:0] s_axi_wdata;
  wire h2c_tready, c2h_tvalid, c2h_tlast, s_axi_awready, s_axi_wready, s_axi_bvalid, s_axi_arready, s_axi_rvalid;
  wire [127:0] c2h_tdata;
  wire [31:0] s_axi_rdata;
  wire [1:0] s_axi_bresp, s_axi_rresp;
  `TOP top (
      .rst(1'b0), .axi_aclk(host_clk), .axi_aresetn(1'b1), .h2c_tlast(1'b1), .c2h_tready(1'b1),
      .s_axi_wstrb(4'hf), .s_axi_bready(1'b1), .s_axi_rready(1'b1), .*
  );

  task access(input write, input [8:0] address, input [31:0] data, output [127:0] reply);
    @(negedge host_clk) {s_axi_awvalid, s_axi_wvalid, s_axi_arvalid} = {write, write, !write};
    {s_axi_awaddr, s_axi_araddr, s_axi_wdata} = {{2{address[7:0], 2'b00}}, data};
    do @(posedge host_clk); while ((s_axi_awready | s_axi_arready) === 1'b0);
    @(negedge host_clk) {s_axi_awvalid, s_axi_wvalid, s_axi_arvalid} = 0;
    {s_axi_awaddr, s_axi_araddr, s_axi_wdata} = 'x;
    do @(posedge host_clk); while ((s_axi_bvalid | s_axi_rvalid) === 1'b0);
    reply = write ? s_axi_bresp : s_axi_rdata | s_axi_rresp;
  endtask

  task send(input [255:0] bits, output [127:0] reply);
    for (int beat = 0; 128 * beat < `EVENT_BITS; beat++) begin
      @(negedge host_clk) {h2c_tvalid, h2c_tdata} = {1'b1, bits[128*beat+:128]};
      do @(posedge host_clk); while (h2c_tready === 1'b0);
    end
    @(negedge host_clk) {h2c_tvalid, h2c_tdata} = {1'b0, 128'bx};
    do @(posedge host_clk); while (c2h_tvalid === 1'b0);
    reply = c2h_tvalid && c2h_tlast ? c2h_tdata : 'x;
  endtask
`else
  reg uart_rx = 1;
  wire uart_tx;
  `TOP top (.clk12(clk), .led_n(), .*);

  task put(input [7:0] value);
    for (int position = 0; position < 10; position++) begin
      uart_rx = {1'b1, value, 1'b0} >> position;
      repeat (12) @(negedge clk);
    end
  endtask

  // The last six bytes from the board.
  reg [47:0] heard;
  int unheard = 0;
  always begin
    wait (uart_tx === 1'b0);
    repeat (6) @(negedge clk);
    heard = heard << 8;
    for (int position = 0; position < 8; position++) begin
      repeat (12) @(negedge clk);
      heard[position] = uart_tx;
    end
    repeat (12) @(negedge clk);
    unheard--;
  end

  task access(input write, input [8:0] address, input [31:0] data, output [127:0] reply);
    reg [6:0] check, payload;
    check = 0;
    unheard = 6;
    repeat (4) @(negedge clk);
    for (int index = 5; index >= 0; index--) begin
      payload = {write, address, data} >> 7 * index;
      check = check ^ payload;
      put({index == 5, payload});
    end
    put(check);
    wait (unheard == 0);
    reply = {heard[43:40], heard[38:32], heard[30:24], heard[22:16], heard[14:8]};
  endtask

  task send(input [255:0] bits, output [127:0] reply);
    reg [127:0] word;
    for (int index = 0; 32 * index < `EVENT_BITS; index++) access(1, `EVENT, bits[32*index+:32], word);
    access(1, `FIRE, 0, word);
    for (int index = 0; index < 4; index++) begin
      access(0, `RESULT + index, 0, word);
      reply[32*index+:32] = word[31:0];
    end
  endtask
`endif

  reg [1:0] action;
  reg [8:0] place;
  reg [255:0] value;
  reg [127:0] answer;
  initial begin
    while ($fscanf(32'h8000_0000, "%h %h %h", action, place, value) == 3) begin
      if (action == 2) send(value, answer);
      else access(action[0], place, value[31:0], answer);
      $display("%h", answer);
      $fflush;
    end
    $finish;
  end

  initial #20_000_000 $finish;
endmodule
