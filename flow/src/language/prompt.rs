//! Reads a prompt.

use anyhow::{Result, ensure};
use phaze_events::Source;
use phaze_net::Format;

/// A float32 holds every number of this many bits.
const TOKEN_BITS: u32 = 24;

/// The token numbers in `source`, which is one row or one column of them.
pub fn read(source: &Source) -> Result<Vec<u32>> {
    let (survey, format) = (source.scan(0)?, Format::fixed(TOKEN_BITS, TOKEN_BITS as i32, false)?);
    let (rows, width) = (survey.rows, survey.width);
    ensure!(
        rows == 1 || width == 1,
        "the prompt has {rows} rows of {width} numbers; expected one row of token numbers"
    );
    let tokens =
        |spread: &phaze_events::Spread| spread.whole && spread.min >= 0.0 && spread.max <= format.range.hi as f32;
    ensure!(
        survey.spreads.iter().all(tokens),
        "the prompt holds other numbers than tokens; expected whole numbers from 0"
    );
    let events = source.read(&survey.with_formats(vec![format; width]))?.events;
    Ok(events.values().iter().map(|&token| token as u32).collect())
}
