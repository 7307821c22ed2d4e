// The ports of the AMD cells that the VCU118's top uses, so that it can be linted.
// verilator lint_off DECLFILENAME
// verilator lint_off UNUSED
// verilator lint_off UNDRIVEN
module IBUFDS (input wire I, IB, output wire O);
endmodule

module BUFG (input wire I, output wire O);
endmodule

module IBUFDS_GTE4 #(parameter REFCLK_HROW_CK_SEL = 2'b00) (input wire I, IB, CEB, output wire O, ODIV2);
endmodule

module MMCME4_BASE #(
    parameter real CLKIN1_PERIOD = 0.0, CLKFBOUT_MULT_F = 5.0, CLKOUT0_DIVIDE_F = 1.0,
    parameter DIVCLK_DIVIDE = 1
) (input wire CLKIN1, CLKFBIN, RST, PWRDWN, output wire CLKFBOUT, CLKOUT0, LOCKED);
endmodule

module xdma_0 (
    input wire sys_clk, sys_clk_gt, sys_rst_n, usr_irq_req,
    output wire user_lnk_up, axi_aclk, axi_aresetn,
    input wire [3:0] pci_exp_rxp, pci_exp_rxn,
    output wire [3:0] pci_exp_txp, pci_exp_txn,
    output wire m_axis_h2c_tvalid_0, m_axis_h2c_tlast_0, s_axis_c2h_tready_0,
    input wire s_axis_c2h_tvalid_0, s_axis_c2h_tlast_0, m_axis_h2c_tready_0,
    output wire [127:0] m_axis_h2c_tdata_0,
    input wire [127:0] s_axis_c2h_tdata_0,
    input wire [15:0] s_axis_c2h_tkeep_0,
    output wire m_axil_awvalid, m_axil_wvalid, m_axil_bready, m_axil_arvalid, m_axil_rready,
    input wire m_axil_awready, m_axil_wready, m_axil_bvalid, m_axil_arready, m_axil_rvalid,
    output wire [31:0] m_axil_awaddr, m_axil_wdata, m_axil_araddr,
    output wire [3:0] m_axil_wstrb,
    input wire [31:0] m_axil_rdata,
    input wire [1:0] m_axil_bresp, m_axil_rresp
);
endmodule
