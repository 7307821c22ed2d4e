# Builds the bitstream for the VCU118: vivado -mode batch -source vivado.tcl
cd [file dirname [file normalize [info script]]]
source implement.tcl
file delete phaze_vcu118.bit

create_project -in_memory -part @PART@
file mkdir ip
create_ip -name xdma -vendor xilinx.com -library ip -module_name xdma_0 -dir ip -force
set_property -dict {
    CONFIG.mode_selection Advanced
    CONFIG.pcie_blk_locn X1Y2
    CONFIG.en_gt_selection true
    CONFIG.select_quad GTY_Quad_227
    CONFIG.pl_link_cap_max_link_width X4
    CONFIG.pl_link_cap_max_link_speed 8.0_GT/s
    CONFIG.axi_data_width 128_bit
    CONFIG.axisten_freq 250
    CONFIG.xdma_axi_intf_mm AXI_Stream
    CONFIG.axilite_master_en true
    CONFIG.cfg_mgmt_if false
} [get_ips xdma_0]
generate_target all [get_ips xdma_0]
synth_ip [get_ips xdma_0]

read_verilog [lsort [glob *.v]]
read_xdc phaze_vcu118.xdc
synth_design -top phaze_vcu118 -part @PART@

# Data crosses while it is held still, or as a Gray code, so it need only arrive within a cycle of
# the faster clock. The XDMA core's clock exists only once its netlist has been linked.
set trigger_clock [get_clocks -of_objects [get_pins mmcm/CLKOUT0]]
set dma_clock [get_clocks -of_objects [get_pins xdma/axi_aclk]]
set period [expr {min(4.0, @PERIOD_NS@)}]
set_max_delay -datapath_only -from $trigger_clock -to $dma_clock $period
set_max_delay -datapath_only -from $dma_clock -to $trigger_clock $period
set_property ASYNC_REG TRUE [get_cells -hierarchical -filter {IS_SEQUENTIAL && NAME =~ *crossing/*_sync*}]

# The MMCM's clock may be a little slower than the one that the trigger must meet.
set_clock_uncertainty -setup @MARGIN_NS@ $trigger_clock

implement phaze_vcu118 $trigger_clock
write_bitstream -force phaze_vcu118.bit
