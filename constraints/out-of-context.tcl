# Places and routes the AXI shell without pins: vivado -mode batch -source vivado.tcl
cd [file dirname [file normalize [info script]]]
source implement.tcl

create_project -in_memory -part @PART@
read_verilog [lsort [glob *.v]]
read_xdc -mode out_of_context phaze_shell.xdc
synth_design -top phaze_shell -part @PART@ -mode out_of_context
implement phaze_shell [get_clocks clk]
