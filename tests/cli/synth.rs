//! `synth`, with scripts that stand in for the outside tools.

use std::{env, fs, os::unix::fs::PermissionsExt};

use serde_json::Value;

use crate::{Desk, Outcome, finish, number};

/// What `synth` does on `desk` with these programs first on the PATH.
fn attempt(desk: &Desk, options: &str, programs: &[(&str, &str)]) -> Outcome {
    for (name, script) in programs {
        desk.write(name, format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(desk.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    let path = format!("{}:{}", desk.path("").display(), env::var("PATH").unwrap());
    let mut command = desk.command(&format!("synth trigger {options} --json"));
    finish(command.env("PATH", path).env("PHAZE_TOOLS", desk.path("tools")))
}

/// The exit status and the result of a run that gives one.
fn synth(options: &str, programs: &[(&str, &str)]) -> (i32, Value) {
    let outcome = attempt(&Desk::new(), options, programs);
    (outcome.status, serde_json::from_str(&outcome.stdout).expect(&outcome.stderr))
}

/// The open flow, in which `choose` sets `share`, the percentage of the PLL's clock that is reached, from `seed` and
/// `router`. The UART's clock reaches `uart` MHz.
fn open_flow(choose: &str) -> (i32, Value) {
    open_flow_with("", choose)
}

/// The same, for a netlist with these `cells`, on a machine where nothing can be installed.
fn open_flow_with(cells: &str, choose: &str) -> (i32, Value) {
    let nextpnr = format!(
        r#"while [ "$1" != --seed ]; do shift; done
seed=$2 router=$4 uart=20
{choose}
mhz=$(($(sed -n "s/.*word_at(8'h06, \([0-9]*\)).*/\1/p" toy_registers.v) * share))e-5
touch design.config
printf '(CELLTYPE "DP16KD")\n(INSTANCE m)\n(SETUPHOLD (posedge A) (posedge CLKA) (0:0:10000) (0:0:0))' >design.sdf
echo '{{"fmax": {{"clk": {{"achieved": '$mhz'}}, "$glbnet$clk12$TRELLIS_IO_IN": {{"achieved": '$uart'}}}},
    "utilization": {{}}, "critical_paths": []}}' >nextpnr.json"#
    );
    let yosys = format!(r#"echo '{{"modules": {{"top": {{"cells": {{{cells}}}}}}}}}' >design.json; touch netlist.vg"#);
    let programs = [("yosys", &*yosys), ("nextpnr-ecp5", &nextpnr), ("ecppack", "touch $3"), ("python3", "exit 1")];
    synth("--skip-netlist-check", &programs)
}

/// The percentage of the PLL's clock that the result reaches.
fn share(result: &Value) -> f64 {
    (100.0 * number(&result["fmax_mhz"]) / number(&result["board_clock_mhz"])).round()
}

#[test]
fn vivados_timing_is_read_and_fails_when_it_is_not_met() {
    let (status, result) = synth("--board vu9p", &[("vivado", "echo luts 1234; echo setup_slack_ns -2.5; exit 1")]);
    assert_eq!((status, &result["luts"]), (1, &1234.into()));
    assert!((number(&result["fmax_mhz"]) - 1000.0 / (1000.0 / number(&result["clock_mhz"]) + 2.5)).abs() < 1e-9);

    // Another clock's slack fails the design, but says nothing of the trigger's clock.
    let other = "echo setup_slack_ns 1; echo worst_setup_slack_ns -3; exit 1";
    let (status, result) = synth("--board vu9p", &[("vivado", other)]);
    assert!(status == 1 && number(&result["fmax_mhz"]) > number(&result["clock_mhz"]));
}

#[test]
fn a_vivado_that_fails_is_an_error_whose_log_is_kept_beside_the_last_result() {
    let (desk, met) = (Desk::new(), "echo setup_slack_ns 0.5; echo hold_slack_ns 0.1");
    let run = |script: &str| attempt(&desk, "--board vcu118", &[("vivado", script)]);
    let good = format!("{met}; echo bits >toy_vcu118.bit");
    assert_eq!(run(&good).status, 0);
    for script in [&format!("{good}; echo ERROR; exit 1"), &format!("{met}; echo ERROR"), "echo ERROR; exit 1"] {
        let outcome = run(script);
        assert!(outcome.status == 2 && outcome.stderr.contains("vcu118-failed"), "{}", outcome.stderr);
        assert!(desk.read("trigger/synth/vcu118-failed/run.log").contains("ERROR"));
        assert_eq!(desk.read("trigger/synth/vcu118/toy_vcu118.bit"), "bits\n");
    }
    assert!(run(&good).status == 0 && !desk.path("trigger/synth/vcu118-failed/run.log").exists());
}

#[test]
fn seeds_are_tried_until_one_meets_the_lhcs_clock_and_not_only_the_plls() {
    let (status, result) = open_flow("share=$((97 + seed))");
    assert_eq!((status, number(&result["seed"]), share(&result)), (0, 4.0, 101.0));
    assert!((number(&result["clock_mhz"]) / number(&result["board_clock_mhz"]) - 40.079 / 40.0).abs() < 1e-9);
    assert!(result["bitstream"].is_string() && (number(&result["cautious_fmax_mhz"]) - 33.3).abs() < 0.1);
}

#[test]
fn a_design_that_stays_too_slow_reports_its_best_attempt_and_has_no_bitstream() {
    let (status, result) = open_flow("share=$((seed == 2 ? 99 : 100 - 10 * seed))");
    assert_eq!((status, number(&result["seed"]), share(&result)), (1, 2.0, 99.0));
    assert!(result["bitstream"].is_null());
    let (status, result) = open_flow("share=120 uart=11");
    assert!(status == 1 && share(&result) == 120.0 && result["bitstream"].is_null());
}

#[test]
fn the_other_router_takes_over_from_one_that_makes_no_progress() {
    let circle = "for row in $(seq 30); do echo \"Info: ${row}000 | 1 2 | 1 2 | 40| 0.1 0.1|\"; done; exec sleep 600";
    let (status, result) = open_flow(&format!("share=110; [ $router = router2 ] || {{ {circle}; }}"));
    assert_eq!((status, number(&result["seed"]), &result["router"]), (0, 3.0, &"router2".into()));
}

#[test]
fn nextpnr_places_tables_too_where_the_chips_database_cannot_be_had() {
    let table = r#""u_exit.u_table0.words": {"type": "DP16KD", "attributes": {}}"#;
    let (status, result) = open_flow_with(table, "share=110");
    assert_eq!((status, number(&result["seed"]), &result["router"]), (0, 1.0, &"router1".into()));
}
