//! Checks that a trigger's Verilog, shells, VHDL and emulator are what its early exit gives.
//!
//! Files of this version's generator are generated again and compared. Those of the first generator
//! cannot be, so its core and emulator are simulated, and the rest is compared with its templates.

mod core;
mod emulator;
mod parts;
mod sandbox;
mod stimulus;
mod templates;

use anyhow::{Context, Result, bail, ensure};
use phaze_net::{Digest, Events};
use phaze_proof::Certificate;
use phaze_trigger::{Trigger, files::CERTIFICATE};
use serde::Serialize;

use crate::{
    firmware::{self, FIRST_GENERATOR, Firmware, GENERATOR},
    progress::Progress,
};
pub use parts::Part;
use parts::{Files, differences};

/// Whether the files of an earlier generator are simulated, which takes Verilator and a C++ compiler.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Simulation {
    /// They are, and a missing tool is an error.
    #[default]
    Run,
    /// They are not, and the verdict says so.
    Skip,
}

/// How a part was checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    /// It was generated again, and compared.
    Regenerated,
    /// It was compared with the first generator's templates.
    Template,
    /// It was run against the golden model.
    Simulated,
    /// It would have been simulated, but that was not wanted.
    Skipped,
    /// A trigger of the first generator need not have it, and does not.
    Absent,
}

/// The check of one part.
#[derive(Clone, Debug, Serialize)]
pub struct Checked {
    /// The part.
    pub part: Part,
    /// How it was checked.
    pub check: Check,
    /// Whether nothing was wrong.
    pub passed: bool,
    /// What the check shows, if it passed.
    pub shows: String,
    /// What it does not show.
    pub does_not_show: Option<&'static str>,
}

/// What the check of a trigger's hardware found.
#[derive(Clone, Debug, Serialize)]
pub struct HardwareVerdict {
    /// The identity that a device with this core reports, from the files. None if they are not a core.
    pub identity: Option<Digest>,
    /// The generator that the trigger says it is from.
    pub generator: u32,
    /// The check of each part.
    pub parts: Vec<Checked>,
    /// What is wrong.
    #[serde(skip)]
    pub problems: Vec<String>,
}

impl HardwareVerdict {
    fn add(&mut self, part: Part, check: Check, events: usize, problems: Vec<String>) {
        let (shows, does_not_show) = match check {
            Check::Regenerated => ("byte for byte what this phaze generates from the early exit".into(), None),
            Check::Template => ("byte for byte what the first release generated for this core".into(), None),
            Check::Simulated => (
                format!("from an earlier generator; simulated, and equal to the golden model on {events} events"),
                Some("its answers to any other event, or that its comments are true"),
            ),
            Check::Skipped => ("from an earlier generator; NOT simulated".into(), Some("what it computes")),
            Check::Absent => ("absent".into(), None),
        };
        let passed = problems.is_empty();
        let shows = if passed { shows } else { "NOT what the early exit gives".into() };
        self.parts.push(Checked { part, check, passed, shows, does_not_show: does_not_show.filter(|_| passed) });
        self.problems.extend(problems);
    }
}

/// Checks the files of `trigger` against its early exit and map. If there are no problems, the identity and
/// the latency in its manifest are those of its files.
pub fn check_hardware(trigger: &Trigger, simulation: Simulation, progress: &dyn Progress) -> Result<HardwareVerdict> {
    let own = trigger.origin().and_then(|folder| Certificate::open(&folder.join(CERTIFICATE)).ok());
    check_with(trigger, own.as_ref(), simulation, progress)
}

/// [`check_hardware`], for a step that cannot go on after a problem.
pub fn require_hardware(trigger: &Trigger, simulation: Simulation, progress: &dyn Progress) -> Result<HardwareVerdict> {
    let verdict = check_hardware(trigger, simulation, progress)?;
    ensure!(
        verdict.problems.is_empty(),
        "{}: {}; restore it or build again",
        trigger.name(),
        verdict.problems.join("; ")
    );
    Ok(verdict)
}

/// A simulation takes an event for each entry from `certificate`.
pub(super) fn check_with(
    trigger: &Trigger,
    certificate: Option<&Certificate>,
    simulation: Simulation,
    progress: &dyn Progress,
) -> Result<HardwareVerdict> {
    progress.step("Checking the hardware's files");
    let stated = trigger.manifest.hardware;
    let mut verdict =
        HardwareVerdict { identity: None, generator: stated.generator, parts: Vec::new(), problems: Vec::new() };
    let found = Part::ALL.iter().map(|part| part.of(trigger)).collect::<Result<Vec<_>>>();
    trigger.unchanged()?;
    let found = found?;
    match stated.generator {
        GENERATOR => regenerate(trigger, &found, &mut verdict),
        FIRST_GENERATOR => {
            let events = match simulation {
                Simulation::Run => Some(stimulus::events(trigger, certificate, &found)?),
                Simulation::Skip => None,
            };
            examine(trigger, &found, events.as_ref(), &mut verdict, progress).context(
                "the hardware is from an earlier generator, and could not be simulated; --no-simulation goes on without",
            )?;
        }
        later => bail!("{} is from generator {later}, which this phaze does not know; upgrade it", trigger.name()),
    }
    if let Some(identity) = verdict.identity.filter(|&identity| identity != stated.identity) {
        let problem = format!("rtl/ has the identity {identity:.16}, but trigger.json states {:.16}", stated.identity);
        verdict.problems.push(problem);
    }
    Ok(verdict)
}

fn regenerate(trigger: &Trigger, found: &[Files], verdict: &mut HardwareVerdict) {
    let generated = Firmware::regenerate(trigger).and_then(|firmware| Ok((firmware, firmware::emulator(trigger)?)));
    let (firmware, emulator) = match generated {
        Ok(generated) => generated,
        Err(error) => return verdict.problems.push(format!("the settings in trigger.json give no core: {error:#}")),
    };
    for (&part, found) in Part::ALL.iter().zip(found) {
        let expected = match part {
            Part::Emulator => emulator.clone(),
            _ => part.among(firmware.files.iter().map(|(name, text)| (&**name, &**text))),
        };
        let problems = differences(part, found, &expected);
        if part == Part::Rtl && problems.is_empty() {
            verdict.identity = Some(firmware.hardware.identity);
        }
        verdict.add(part, Check::Regenerated, 0, problems);
    }
    verdict.problems.extend(core::other_latency(trigger, firmware.hardware.latency_cycles as u64));
}

fn examine(
    trigger: &Trigger,
    found: &[Files],
    events: Option<&Events>,
    verdict: &mut HardwareVerdict,
    progress: &dyn Progress,
) -> Result<()> {
    let (simulated, count) = events.map_or((Check::Skipped, 0), |events| (Check::Simulated, events.len()));
    let templates = templates::Templates::of(trigger, &found[Part::Rtl as usize]);
    let current = firmware::emulator(trigger)?;
    for (&part, found) in Part::ALL.iter().zip(found) {
        let (check, problems) = match part {
            Part::Rtl => {
                let (sources, mut problems) = core::sources(&trigger.manifest.config.name, found);
                if problems.is_empty() {
                    verdict.identity = Some(core::identity(&sources));
                    problems.extend(
                        events.map(|events| core::simulate(trigger, sources, events, progress)).transpose()?.flatten(),
                    );
                }
                (simulated, problems)
            }
            _ if found.is_empty() => (Check::Absent, Vec::new()),
            // `update` and `retune` write the emulator anew.
            Part::Emulator if current.iter().all(|(name, text)| found.get(name) == Some(text)) => {
                (Check::Regenerated, differences(part, found, &current))
            }
            Part::Emulator => {
                let mut problems = templates.differences(part, found, &emulator::simulated_files(trigger));
                if let Some(events) = events.filter(|_| problems.is_empty()) {
                    progress.step("Running the emulator");
                    problems.extend(emulator::simulate(trigger, found, events)?);
                }
                (simulated, problems)
            }
            Part::Shell | Part::Vhdl => (Check::Template, templates.differences(part, found, &[])),
        };
        verdict.add(part, check, count, problems);
    }
    Ok(())
}
