// The VCU118 board: the trigger behind an XDMA core on four PCIe 3.0 lanes. The trigger's clock
// comes from the board's 125 MHz oscillator, so a reset of the link leaves the map running.
module phaze_vcu118 (
    input wire clk125_p,
    input wire clk125_n,
    input wire pcie_refclk_p,
    input wire pcie_refclk_n,
    input wire pcie_reset_n,
    input wire [3:0] pcie_rx_p,
    input wire [3:0] pcie_rx_n,
    output wire [3:0] pcie_tx_p,
    output wire [3:0] pcie_tx_n,
    // The clock has locked; the link is up.
    output wire [1:0] led
);
  wire clk125, feedback, unbuffered, clk, locked;
  IBUFDS clk125_buffer (.I(clk125_p), .IB(clk125_n), .O(clk125));
  MMCME4_BASE #(
      .CLKIN1_PERIOD(8.0), .DIVCLK_DIVIDE(1), .CLKFBOUT_MULT_F(@MULTIPLY@), .CLKOUT0_DIVIDE_F(@DIVIDE@)
  ) mmcm (
      .CLKIN1(clk125), .CLKFBIN(feedback), .CLKFBOUT(feedback), .CLKOUT0(unbuffered), .LOCKED(locked),
      .RST(1'b0), .PWRDWN(1'b0)
  );
  BUFG clk_buffer (.I(unbuffered), .O(clk));

  (* ASYNC_REG = "TRUE" *) reg locked_sync1 = 1'b0, locked_sync2 = 1'b0;
  always @(posedge clk) {locked_sync2, locked_sync1} <= {locked_sync1, locked};
  assign led[0] = locked_sync2;

  wire sys_clk, sys_clk_gt;
  IBUFDS_GTE4 #(.REFCLK_HROW_CK_SEL(2'b00)) refclk_buffer (
      .I(pcie_refclk_p), .IB(pcie_refclk_n), .CEB(1'b0), .O(sys_clk_gt), .ODIV2(sys_clk)
  );

  wire axi_aclk, axi_aresetn, h2c_tvalid, h2c_tready, h2c_tlast, c2h_tvalid, c2h_tready, c2h_tlast;
  wire [127:0] h2c_tdata, c2h_tdata;
  wire s_axi_awvalid, s_axi_awready, s_axi_wvalid, s_axi_wready, s_axi_bvalid, s_axi_bready;
  wire s_axi_arvalid, s_axi_arready, s_axi_rvalid, s_axi_rready;
  wire [31:0] awaddr, araddr, s_axi_wdata, s_axi_rdata;
  wire [9:0] s_axi_awaddr = awaddr[9:0], s_axi_araddr = araddr[9:0];
  wire unused_address = ^{awaddr[31:10], araddr[31:10]};
  wire [3:0] s_axi_wstrb;
  wire [1:0] s_axi_bresp, s_axi_rresp;

  xdma_0 xdma (
      .sys_clk(sys_clk), .sys_clk_gt(sys_clk_gt), .sys_rst_n(pcie_reset_n), .user_lnk_up(led[1]),
      .pci_exp_rxp(pcie_rx_p), .pci_exp_rxn(pcie_rx_n), .pci_exp_txp(pcie_tx_p), .pci_exp_txn(pcie_tx_n),
      .axi_aclk(axi_aclk), .axi_aresetn(axi_aresetn), .usr_irq_req(1'b0),
      .m_axis_h2c_tvalid_0(h2c_tvalid), .m_axis_h2c_tready_0(h2c_tready),
      .m_axis_h2c_tdata_0(h2c_tdata), .m_axis_h2c_tlast_0(h2c_tlast),
      .s_axis_c2h_tvalid_0(c2h_tvalid), .s_axis_c2h_tready_0(c2h_tready),
      .s_axis_c2h_tdata_0(c2h_tdata), .s_axis_c2h_tlast_0(c2h_tlast), .s_axis_c2h_tkeep_0(16'hffff),
      .m_axil_awvalid(s_axi_awvalid), .m_axil_awready(s_axi_awready), .m_axil_awaddr(awaddr),
      .m_axil_wvalid(s_axi_wvalid), .m_axil_wready(s_axi_wready),
      .m_axil_wdata(s_axi_wdata), .m_axil_wstrb(s_axi_wstrb),
      .m_axil_bvalid(s_axi_bvalid), .m_axil_bready(s_axi_bready), .m_axil_bresp(s_axi_bresp),
      .m_axil_arvalid(s_axi_arvalid), .m_axil_arready(s_axi_arready), .m_axil_araddr(araddr),
      .m_axil_rvalid(s_axi_rvalid), .m_axil_rready(s_axi_rready),
      .m_axil_rdata(s_axi_rdata), .m_axil_rresp(s_axi_rresp)
  );

  phaze_dma dma (
      .clk(clk), .rst(!locked_sync2), .axi_aclk(axi_aclk), .axi_aresetn(axi_aresetn),
      .h2c_tvalid(h2c_tvalid), .h2c_tready(h2c_tready), .h2c_tdata(h2c_tdata), .h2c_tlast(h2c_tlast),
      .c2h_tvalid(c2h_tvalid), .c2h_tready(c2h_tready), .c2h_tdata(c2h_tdata), .c2h_tlast(c2h_tlast),
      @AXI_LITE@
  );
endmodule
