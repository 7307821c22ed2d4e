// The shell behind a DMA engine's 128-bit streams and AXI4-Lite master, all on the engine's clock.
//
// An event takes whole beats, lowest first, and a result takes one. A driver may end a packet of
// events anywhere, so set PACKET_RESULTS to frame the results by count. While it is zero, a packet
// that ends with an event ends a packet of results.
module phaze_dma (
    input wire clk,
    input wire rst,
    input wire axi_aclk,
    input wire axi_aresetn,
    input wire h2c_tvalid,
    output wire h2c_tready,
    input wire [127:0] h2c_tdata,
    input wire h2c_tlast,
    output wire c2h_tvalid,
    input wire c2h_tready,
    output wire [127:0] c2h_tdata,
    output wire c2h_tlast,
    @AXI_LITE_PORTS@
);
  localparam DATA_BITS = (@EVENT_BITS@ + 7) / 8 * 8, LAST_BEAT = (DATA_BITS - 1) / 128;
  localparam BEAT_BITS = $clog2(LAST_BEAT + 2);

  wire flush, room, result_valid;
  (* ASYNC_REG = "TRUE" *) reg flush_sync1 = 1'b0, flush_sync2 = 1'b0;
  reg [BEAT_BITS-1:0] beat = 0;
  reg [128*LAST_BEAT+127:0] beats;
  reg whole = 1'b0, last = 1'b0;
  wire [128*LAST_BEAT+255:0] shifted = {h2c_tdata, beats};
  wire unused_beat = ^shifted[127:0];
  wire last_beat = beat == LAST_BEAT[BEAT_BITS-1:0];
  assign h2c_tready = !whole || room;
  assign c2h_tvalid = result_valid && !flush_sync2;

  always @(posedge axi_aclk) begin
    {flush_sync2, flush_sync1} <= {flush_sync1, flush};
    if (h2c_tready) whole <= h2c_tvalid && last_beat;
    if (h2c_tvalid && h2c_tready) begin
      {beats, last} <= {shifted[128*LAST_BEAT+255:128], h2c_tlast};
      beat <= last_beat ? 0 : beat + 1'b1;
    end
    if (flush_sync2 || !axi_aresetn) beat <= 0;
  end

  wire s_axis_tvalid, s_axis_tready, s_axis_tlast, m_axis_tvalid, m_axis_tready, m_axis_tlast;
  wire [DATA_BITS-1:0] s_axis_tdata;
  wire [127:0] m_axis_tdata;
  wire [@TAG_BITS@-1:0] unused_tag;

  phaze_async_fifo #(.WIDTH(DATA_BITS + 1)) events (
      .in_clk(axi_aclk), .in_valid(whole), .in_ready(room), .in_data({last, beats[DATA_BITS-1:0]}),
      .out_clk(clk), .out_valid(s_axis_tvalid), .out_ready(s_axis_tready), .out_data({s_axis_tlast, s_axis_tdata})
  );

  phaze_shell #(.RESULT_DEPTH(4096)) shell (
      .clk(clk), .rst(rst), .latch(1'b0), .flush(flush),
      .s_axis_tvalid(s_axis_tvalid), .s_axis_tready(s_axis_tready), .s_axis_tdata(s_axis_tdata),
      .s_axis_tuser(@TAG_BITS@'d0), .s_axis_tlast(s_axis_tlast),
      .m_axis_tvalid(m_axis_tvalid), .m_axis_tready(m_axis_tready), .m_axis_tdata(m_axis_tdata),
      .m_axis_tuser(unused_tag), .m_axis_tlast(m_axis_tlast),
      .s_axi_aclk(axi_aclk), .s_axi_aresetn(axi_aresetn),
      @AXI_LITE@
  );

  phaze_async_fifo #(.WIDTH(129)) results (
      .in_clk(clk), .in_valid(m_axis_tvalid), .in_ready(m_axis_tready), .in_data({m_axis_tlast, m_axis_tdata}),
      .out_clk(axi_aclk), .out_valid(result_valid), .out_ready(c2h_tready || flush_sync2),
      .out_data({c2h_tlast, c2h_tdata})
  );
endmodule
