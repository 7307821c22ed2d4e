# Places and routes the synthesised design and writes its reports. Exits with 1 if timing fails on any
# clock. `clock` is the trigger's, whose own paths give the highest clock that the trigger meets.
proc implement {top clock} {
    opt_design
    place_design
    phys_opt_design
    route_design
    write_checkpoint -force $top.dcp
    report_utilization -file utilization.rpt
    report_timing_summary -file timing.rpt
    report_cdc -file cdc.rpt

    foreach {figure cell} {luts LUT* flip_flops FD* block_rams RAMB* ultra_rams URAM* dsps DSP48*} {
        puts "$figure [llength [get_cells -quiet -hierarchical -filter "REF_NAME =~ $cell"]]"
    }
    puts "setup_slack_ns [get_property SLACK [get_timing_paths -setup -from $clock -to $clock -max_paths 1]]"
    foreach {figure check} {worst_setup_slack_ns setup hold_slack_ns hold} {
        set slack [get_property SLACK [get_timing_paths -$check -max_paths 1]]
        puts "$figure $slack"
        if {![string is double -strict $slack] || $slack < 0} {
            puts stderr "$top fails $check timing; see timing.rpt"
            exit 1
        }
    }
}
