# The VCU118 board (xcvu9p-flga2104-2L-e).
set_property CONFIG_VOLTAGE 1.8 [current_design]
set_property BITSTREAM.GENERAL.COMPRESS TRUE [current_design]

set_property -dict {PACKAGE_PIN AY24 IOSTANDARD LVDS} [get_ports clk125_p]
set_property -dict {PACKAGE_PIN AY23 IOSTANDARD LVDS} [get_ports clk125_n]
create_clock -name clk125 -period 8.000 [get_ports clk125_p]
set_false_path -to [get_cells locked_sync1_reg]

# Lanes 0 to 3 and this reference clock are in quad 227. The XDMA core places the lanes' pins.
set_property PACKAGE_PIN AC9 [get_ports pcie_refclk_p]
set_property PACKAGE_PIN AC8 [get_ports pcie_refclk_n]
create_clock -name pcie_refclk -period 10.000 [get_ports pcie_refclk_p]
set_property -dict {PACKAGE_PIN AM17 IOSTANDARD LVCMOS18 PULLUP TRUE} [get_ports pcie_reset_n]
set_false_path -from [get_ports pcie_reset_n]

set_property -dict {PACKAGE_PIN AT32 IOSTANDARD LVCMOS12} [get_ports {led[0]}]
set_property -dict {PACKAGE_PIN AV34 IOSTANDARD LVCMOS12} [get_ports {led[1]}]
set_false_path -to [get_ports {led[*]}]
