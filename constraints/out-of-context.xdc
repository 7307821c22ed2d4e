# The AXI shell alone, on an UltraScale+ device.
create_clock -name clk -period @PERIOD_NS@ [get_ports clk]
create_clock -name s_axi_aclk -period 4.000 [get_ports s_axi_aclk]

# Data crosses while it is held still, so it need only arrive before its toggle has been synchronised.
set_max_delay -datapath_only -from [get_clocks s_axi_aclk] -to [get_clocks clk] @PERIOD_NS@
set_max_delay -datapath_only -from [get_clocks clk] -to [get_clocks s_axi_aclk] 4.000
set_property ASYNC_REG TRUE [get_cells -hierarchical -filter {IS_SEQUENTIAL && NAME =~ *crossing/*_sync*}]
