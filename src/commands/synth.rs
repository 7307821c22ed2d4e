//! `synth`.

use std::{path::PathBuf, time::Duration};

use anyhow::Result;
use clap::Args;
use phaze_flow::{
    Board, Engine, Example, Progress, Trigger, counted,
    synth::{self, Job, Resources, Synthesised},
};

use crate::{
    arguments::Simulate,
    terminal::{Terminal, facts},
};

#[derive(Args)]
pub struct Synth {
    /// The trigger [default: the built-in example]
    dir: Option<PathBuf>,
    /// The board: ecp5-5g-evn, vu9p, vu13p or vcu118
    #[arg(long, default_value = "ecp5-5g-evn")]
    board: Board,
    /// The built-in example's fingerprint engine: rabin, barycentric or estrin
    #[arg(long, value_name = "ENGINE", conflicts_with = "dir")]
    fingerprint: Option<Engine>,
    /// The placer's first seed
    #[arg(long, default_value_t = 1)]
    seed: u32,
    /// The time limit of each tool
    #[arg(long, default_value_t = 240)]
    minutes: u32,
    /// Do not simulate the synthesised netlist
    #[arg(long)]
    skip_netlist_check: bool,
    #[command(flatten)]
    simulate: Simulate,
}

impl Synth {
    pub fn run(self, terminal: &Terminal) -> Result<bool> {
        let trigger = match &self.dir {
            Some(dir) => Trigger::open(dir)?,
            None => {
                terminal
                    .step("No trigger was given, so this is the built-in example. Its jets are a toy, not physics.");
                Example::in_cache(terminal)?.build(&[self.fingerprint.unwrap_or_default()], terminal)?.1.swap_remove(0)
            }
        };
        let limit = Duration::from_secs(60 * u64::from(self.minutes));
        let job = Job {
            board: self.board,
            seed: self.seed,
            limit,
            check_netlist: !self.skip_netlist_check,
            simulation: self.simulate.simulation(),
        };
        let result = synth::synthesise(&trigger, &job, terminal)?;
        terminal.show(&result, || summary(&result))?;
        Ok(result.passed())
    }
}

/// What the tools made, line by line.
pub fn summary(result: &Synthesised) -> String {
    let design = &result.design;
    let (timing, basis) = match (design.fmax_mhz, design.timing_met) {
        (Some(fmax), Some(true)) => (format!("met; the routed design reaches {fmax:.1} MHz"), "routed"),
        (Some(fmax), _) if fmax >= result.clock_mhz => {
            (format!("FAILED on a hold time or on another clock; the trigger's own reaches {fmax:.1} MHz"), "not met")
        }
        (Some(fmax), _) => (
            format!("FAILED; the routed design reaches {fmax:.1} MHz. Lower `clock_mhz` or raise `max_latency`"),
            "not met",
        ),
        (None, _) => ("not checked".into(), "estimated"),
    };
    let Resources { luts, flip_flops, block_rams, ultra_rams, dsps } = design.resources;
    let mut rows = vec![
        (
            "Board".to_owned(),
            format!("{}, which clocks the trigger at {:.3} MHz", result.board, result.board_clock_mhz),
        ),
        ("Timing".into(), timing),
        (
            "Latency".into(),
            format!(
                "{}, {:.1} ns at {:.3} MHz ({basis})",
                counted(result.latency_cycles, "cycle"),
                result.latency_ns,
                result.clock_mhz
            ),
        ),
        (
            "With its shell".into(),
            format!(
                "{luts} LUTs, {flip_flops} flip-flops, {block_rams} block RAMs, {ultra_rams} UltraRAMs, {dsps} DSPs"
            ),
        ),
    ];
    let cautious = |mhz| format!("{mhz:.1} MHz, if block RAM is as slow as on plain grade 8");
    rows.extend(design.cautious_fmax_mhz.map(|mhz| ("Cautious clock".into(), cautious(mhz))));
    rows.extend(
        design.seed.zip(design.router).map(|(seed, router)| ("Routed with".into(), format!("seed {seed}, {router}"))),
    );
    rows.extend(design.critical_path.iter().enumerate().map(|(index, part)| {
        let label = if index == 0 { "Critical path" } else { "" };
        (label.into(), format!("{}: {:.2} ns in cells, {:.2} ns in wires", part.stage, part.logic_ns, part.routing_ns))
    }));
    rows.extend(result.netlist.iter().map(|seen| {
        let first = seen.first_mismatch.as_ref().map_or(String::new(), |first| format!("; FAILED at {first}"));
        (
            "Netlist".into(),
            format!(
                "{} events simulated, {} mismatches, {} bad map words{first}",
                seen.events, seen.mismatches, seen.map_word_errors
            ),
        )
    }));
    rows.extend(super::certify::describe_hardware(&result.hardware).map(|(label, line)| (label.into(), line)));
    rows.push(("Bitstream".into(), design.bitstream.as_ref().map_or("none".into(), |path| path.display().to_string())));
    rows.push(("Scripts and logs".into(), result.folder.display().to_string()));
    facts(rows)
}
