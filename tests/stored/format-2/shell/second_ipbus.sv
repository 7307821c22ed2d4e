// The trigger for an experiment's framework: an event in every cycle of clk, its result record
// 4 + 1 cycles later, and the registers as an IPbus slave on the bus's own clock.
module second_ipbus (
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

    input wire ipb_clk,
    input wire ipb_rst,
    input wire [31:0] ipb_addr,
    input wire [31:0] ipb_wdata,
    input wire ipb_strobe,
    input wire ipb_write,
    output wire [31:0] ipb_rdata,
    output wire ipb_ack,
    output wire ipb_err
);
  wire start, idle, done, late, unused_flush;
  wire [15:0] unused_packet;
  // The bus fabric decodes the upper bits.
  wire unused_address = ^ipb_addr[31:8];
  assign ipb_err = 1'b0;
  second_ipbus_slave slave (
      .clk(ipb_clk), .reset(ipb_rst), .strobe(ipb_strobe), .ack(ipb_ack),
      .start(start), .idle(idle), .done(done), .late(late)
  );

  (* ASYNC_REG = "TRUE" *) reg late_sync1 = 1'b0, late_sync2 = 1'b0;
  always @(posedge clk) {late_sync2, late_sync1} <= {late_sync1, late};

  wire bus_request, bus_write, bus_done;
  wire [7:0] bus_address;
  wire [31:0] bus_write_data, bus_read_data;
  second_crossing crossing (
      .host_clk(ipb_clk), .start(start), .write(ipb_write), .address(ipb_addr[7:0]), .write_data(ipb_wdata),
      .idle(idle), .done(done), .read_data(ipb_rdata),
      .clk(clk), .bus_request(bus_request), .bus_write(bus_write), .bus_address(bus_address),
      .bus_write_data(bus_write_data), .bus_done(bus_done), .bus_read_data(bus_read_data)
  );

  second_unit unit (
      .clk(clk), .rst(rst), .in_valid(in_valid), .in_event(in_event), .in_tag(in_tag),
      .out_valid(out_valid), .out_tag(out_tag), .out_result(out_result),
      .latch(latch), .stream_busy(1'b0), .flush(unused_flush), .packet_results(unused_packet),
      .bus_request(bus_request), .bus_write(bus_write), .bus_address(bus_address),
      .bus_write_data(bus_write_data), .bus_done(bus_done), .bus_read_data(bus_read_data), .bus_hurry(late_sync2)
  );
endmodule
