//! The Vivado scripts and constraints, as far as a Tcl interpreter can follow them.

use std::{fs, process::Command};

use phaze_hw::Board;

use crate::trigger::Trigger;

/// Runs `board`'s script as if routing left `slack`. Returns its exit status and the commands that it gave.
fn run(board: Board, slack: &str) -> (Option<i32>, Vec<String>) {
    let (trigger, folder) = (Trigger::standard(), tempfile::Builder::new().prefix("a b $c [d]").tempdir().unwrap());
    let project = board.project(&trigger.description).unwrap();
    let stand_in = [("stand_in.tcl".into(), include_str!("vivado.tcl").into())];
    for (name, text) in [&trigger.core[..], &project.sources, &project.support, &stand_in].concat() {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let scripts = ["stand_in.tcl", board.vivado_script().unwrap()].map(|name| folder.path().join(name));
    let output = Command::new("tclsh").args(scripts).args([&project.top, slack]).output().expect("tclsh is installed");
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(errors.is_empty() || errors.contains("fails setup timing"), "{errors}");
    (output.status.code(), String::from_utf8_lossy(&output.stdout).lines().map(String::from).collect())
}

#[test]
fn scripts_run_to_their_end_unless_timing_fails() {
    for board in [Board::Vu9p, Board::Vu13p, Board::Vcu118] {
        let (status, commands) = run(board, "0.05");
        let place = |start: &str| commands.iter().position(|command| command.starts_with(start));
        let steps = ["read_verilog", "read_xdc", "synth_design", "place_design", "route_design"].map(place);
        assert!(status == Some(0) && steps[0].is_some() && steps.is_sorted(), "{commands:?}");
        assert!(commands[steps[2].unwrap()].contains(board.part()) && place("set_max_delay").is_some());
        assert_eq!(place("write_bitstream") == Some(commands.len() - 1), board == Board::Vcu118);
        assert!(commands.iter().any(|command| command.starts_with("get_timing_paths -setup -from")), "{commands:?}");
        for slack in ["-0.001", ""] {
            let (status, commands) = run(board, slack);
            assert!(status == Some(1) && !commands.iter().any(|command| command.starts_with("write_bitstream")));
        }
    }
}
