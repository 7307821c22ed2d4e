# Stands in for Vivado: tclsh vivado.tcl SCRIPT TOP SLACK
# It prints each command, and fails on one that it does not know or on a file, port or cell that is missing.
lassign $argv script top slack

foreach command {
    create_project create_ip generate_target synth_ip get_ips current_design set_property create_clock get_clocks
    get_cells set_false_path set_max_delay set_clock_uncertainty synth_design opt_design place_design phys_opt_design route_design
    write_checkpoint report_utilization report_timing_summary report_cdc get_timing_paths write_bitstream
} {
    interp alias {} $command {} show $command
}

proc show {args} {
    puts [string map {\n { }} [join $args]]
}

proc get_property {name object} {
    return $::slack
}

proc read_verilog {files} {
    if {"$::top.v" ni $files} {error "$::top.v is not read"}
    show read_verilog
}

proc read_xdc {args} {
    show read_xdc
    uplevel #0 [list source [lindex $args end]]
}

proc find_in_top {pattern} {
    set file [open $::top.v]
    if {![regexp $pattern [read $file]]} {error "nothing in $::top matches $pattern"}
    close $file
}

proc get_ports {name} {
    find_in_top "put wire (\\S+ )?[lindex [split $name {[}] 0]\\M"
}

proc get_pins {path} {
    lassign [split $path /] cell pin
    find_in_top " $cell \\(\[^;\]*\\.$pin\\("
}

source $script
