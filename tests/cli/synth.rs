//! `synth`, with scripts that stand in for the outside tools.

use std::{env, fs, os::unix::fs::PermissionsExt};

use serde_json::Value;

use crate::{Desk, finish, number};

/// The exit status and the result of `synth` with these programs first on the PATH.
fn synth(options: &str, programs: &[(&str, &str)]) -> (i32, Value) {
    let desk = Desk::new();
    for (name, script) in programs {
        desk.write(name, format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(desk.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    let path = format!("{}:{}", desk.path("").display(), env::var("PATH").unwrap());
    let outcome = finish(desk.command(&format!("synth trigger {options} --json")).env("PATH", path));
    (outcome.status, serde_json::from_str(&outcome.stdout).expect(&outcome.stderr))
}

/// The open flow, in which `choose` sets `mhz` from `seed` and `router`.
fn open_flow(choose: &str) -> (i32, Value) {
    let nextpnr = format!(
        r#"while [ "$1" != --seed ]; do shift; done
seed=$2 router=$4
{choose}
touch design.config
echo '{{"fmax": {{"clk": {{"achieved": '$mhz'}}}}, "utilization": {{}}, "critical_paths": []}}' >nextpnr.json"#
    );
    let yosys = r#"echo '{"modules": {}}' >design.json"#;
    synth("--skip-netlist-check", &[("yosys", yosys), ("nextpnr-ecp5", &nextpnr), ("ecppack", "touch $3")])
}

#[test]
fn vivados_timing_is_read_and_fails_when_it_is_not_met() {
    let (status, result) = synth("--board vu9p", &[("vivado", "echo luts 1234; echo setup_slack_ns -2.5; exit 1")]);
    assert_eq!((status, &result["luts"]), (1, &1234.into()));
    assert!((number(&result["fmax_mhz"]) - 1000.0 / (1000.0 / number(&result["clock_mhz"]) + 2.5)).abs() < 1e-9);
}

#[test]
fn seeds_are_tried_until_one_meets_the_clock() {
    let (status, result) = open_flow("mhz=$((74 + 2 * seed))");
    assert_eq!((status, number(&result["seed"]), number(&result["fmax_mhz"])), (0, 3.0, 80.0));
    assert!(result["bitstream"].is_string());
}

#[test]
fn a_design_that_stays_too_slow_reports_its_best_attempt_and_has_no_bitstream() {
    let (status, result) = open_flow("mhz=$((seed == 2 ? 79 : 80 - 10 * seed))");
    assert_eq!((status, number(&result["seed"]), number(&result["fmax_mhz"])), (1, 2.0, 79.0));
    assert!(result["bitstream"].is_null());
}

#[test]
fn the_other_router_takes_over_from_one_that_stalls() {
    let (status, result) = open_flow("mhz=90; [ $router = router2 ] || { echo 'Info: Routing..'; exec sleep 600; }");
    assert_eq!((status, number(&result["seed"]), &result["router"]), (0, 3.0, &"router2".into()));
}
