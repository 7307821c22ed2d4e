//! Times `run` on an array in memory: `run_array TRIGGER EVENTS REPEATS` prints the least CPU seconds.

use std::{env, sync::Arc};

use anyhow::{Result, bail};
use phaze_flow::{Data, Quiet, Source, Trigger, Values};

#[allow(unsafe_code, reason = "the standard library has no clock of CPU time")]
fn cpu_seconds() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call only fills in `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}

fn main() -> Result<()> {
    let [_, trigger, events, repeats] = &env::args().collect::<Vec<_>>()[..] else {
        bail!("usage: run_array TRIGGER EVENTS REPEATS");
    };
    let (trigger, matrix) = (Trigger::open(trigger.as_ref())?, phaze_events::read_scores(events)?);
    let shape = vec![matrix.values.len() / matrix.width, matrix.width];
    let (source, mut least) =
        (Source::new([Data::matrix("events", Values::F32(Arc::new(matrix.values)), shape)]), f64::MAX);
    for _ in 0..repeats.parse()? {
        let start = cpu_seconds();
        phaze_flow::run(&trigger, &source, false, &Quiet)?;
        least = least.min(cpu_seconds() - start);
    }
    println!("{least}");
    Ok(())
}
