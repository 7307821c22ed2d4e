// The trigger with AXI4-Stream events and results on clk, and AXI4-Lite registers on their own clock.
//
// A beat is one event or one result record, and tuser is its tag. The core never stalls, so an
// event is taken only when there is room for its result: with m_axis_tready high, in every cycle.
// A result has its event's tlast, unless the PACKET_RESULTS register asks for packets of one length.
module second_shell #(
    // A power of two, above the latency plus 8.
    parameter RESULT_DEPTH = 512
) (
    input wire clk,
    input wire rst,
    input wire s_axis_tvalid,
    output reg s_axis_tready = 1'b0,
    input wire [(128+7)/8*8-1:0] s_axis_tdata,
    input wire [12-1:0] s_axis_tuser,
    input wire s_axis_tlast,
    output reg m_axis_tvalid = 1'b0,
    input wire m_axis_tready,
    output wire [127:0] m_axis_tdata,
    output wire [12-1:0] m_axis_tuser,
    output wire m_axis_tlast,
    // A rising edge latches the counters.
    input wire latch,
    // The FLUSH register.
    output wire flush,

    input wire s_axi_aclk,
    input wire s_axi_aresetn,
    input wire s_axi_awvalid,
    output wire s_axi_awready,
    input wire [9:0] s_axi_awaddr,
    input wire s_axi_wvalid,
    output wire s_axi_wready,
    input wire [31:0] s_axi_wdata,
    input wire [3:0] s_axi_wstrb,
    output wire s_axi_bvalid,
    input wire s_axi_bready,
    output wire [1:0] s_axi_bresp,
    input wire s_axi_arvalid,
    output wire s_axi_arready,
    input wire [9:0] s_axi_araddr,
    output wire s_axi_rvalid,
    input wire s_axi_rready,
    output wire [31:0] s_axi_rdata,
    output wire [1:0] s_axi_rresp
);
  localparam EVENT_BITS = 128, TAG_BITS = 12, LATENCY = 4;
  localparam ADDRESS_BITS = $clog2(RESULT_DEPTH);

  wire start, write, idle, done;
  wire [7:0] address;
  wire [31:0] read_data;
  second_axi_lite axi_lite (
      .clk(s_axi_aclk), .resetn(s_axi_aresetn),
      .awvalid(s_axi_awvalid), .awready(s_axi_awready), .awaddr(s_axi_awaddr),
      .wvalid(s_axi_wvalid), .wready(s_axi_wready), .wstrb(s_axi_wstrb),
      .bvalid(s_axi_bvalid), .bready(s_axi_bready), .bresp(s_axi_bresp),
      .arvalid(s_axi_arvalid), .arready(s_axi_arready), .araddr(s_axi_araddr),
      .rvalid(s_axi_rvalid), .rready(s_axi_rready), .rresp(s_axi_rresp),
      .start(start), .write(write), .address(address), .idle(idle), .done(done)
  );
  assign s_axi_rdata = read_data;

  wire bus_request, bus_write, bus_done;
  wire [7:0] bus_address;
  wire [31:0] bus_write_data, bus_read_data;
  second_crossing crossing (
      .host_clk(s_axi_aclk), .start(start), .write(write), .address(address), .write_data(s_axi_wdata),
      .idle(idle), .done(done), .read_data(read_data),
      .clk(clk), .bus_request(bus_request), .bus_write(bus_write), .bus_address(bus_address),
      .bus_write_data(bus_write_data), .bus_done(bus_done), .bus_read_data(bus_read_data)
  );

  reg [ADDRESS_BITS:0] owed = 0, head = 0, tail = 0;
  reg [LATENCY:0] lasts;
  reg rst_q = 1'b1, stream_busy = 1'b0;
  wire [15:0] packet_results;
  wire out_valid;
  wire [TAG_BITS-1:0] out_tag;
  wire [127:0] out_result;
  wire taken = s_axis_tvalid && s_axis_tready;
  wire given = m_axis_tvalid && m_axis_tready;
  wire fetch = head != tail && (!m_axis_tvalid || m_axis_tready);
  wire unused_padding = ^s_axis_tdata;

  second_unit #(.RESULT_DEPTH(RESULT_DEPTH - 1)) unit (
      .clk(clk), .rst(rst),
      .in_valid(taken), .in_event(s_axis_tdata[EVENT_BITS-1:0]), .in_tag(s_axis_tuser),
      .out_valid(out_valid), .out_tag(out_tag), .out_result(out_result),
      .latch(latch), .stream_busy(stream_busy), .flush(flush), .packet_results(packet_results),
      .bus_request(bus_request), .bus_write(bus_write), .bus_address(bus_address),
      .bus_write_data(bus_write_data), .bus_done(bus_done), .bus_read_data(bus_read_data), .bus_hurry(1'b0)
  );

  // Whether a result ends its packet is worked out one result ahead, so next_count starts at two.
  reg [15:0] next_count = 2;
  reg by_count = 1'b0, single = 1'b0, fresh = 1'b1, reached = 1'b0;
  wire counted = fresh ? single : reached;
  always @(posedge clk) begin
    {by_count, single} <= {packet_results != 0, packet_results == 1};
    if (out_valid) {fresh, reached, next_count} <= {counted, next_count == packet_results, next_count + 1'b1};
    if (out_valid && counted) next_count <= 2;
    if (flush || !by_count) {fresh, next_count} <= {1'b1, 16'd2};
  end
  wire out_last = by_count ? counted : lasts[LATENCY];

  always @(posedge clk) begin
    rst_q <= rst;
    lasts <= {lasts[LATENCY-1:0], s_axis_tlast};
    if (taken != given) owed <= taken ? owed + 1'b1 : owed - 1'b1;
    // This lags by a cycle, in which one more event may be taken.
    s_axis_tready <= !owed[ADDRESS_BITS] && !(&owed[ADDRESS_BITS-1:0]) && !rst;
    stream_busy <= owed != 0;
    if (out_valid) head <= head + 1'b1;
    if (fetch) tail <= tail + 1'b1;
    m_axis_tvalid <= fetch || (m_axis_tvalid && !m_axis_tready);
    // The core sees rst a cycle later.
    if (rst || rst_q) {owed, head, tail, m_axis_tvalid} <= 0;
  end

  second_ram #(.WIDTH(TAG_BITS + 129), .ADDRESS_BITS(ADDRESS_BITS)) results (
      .clk(clk),
      .write(out_valid), .write_address(head[ADDRESS_BITS-1:0]), .write_data({out_last, out_tag, out_result}),
      .read(fetch), .read_address(tail[ADDRESS_BITS-1:0]), .read_data({m_axis_tlast, m_axis_tuser, m_axis_tdata})
  );
endmodule
