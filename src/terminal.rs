//! Results go to standard output, and progress to standard error.

use std::{
    io::{self, IsTerminal, Write},
    sync::Mutex,
    time::{Duration, Instant},
};

use anyhow::Result;
use phaze_flow::Progress;
use serde::Serialize;

/// The user's terminal, or the log that stands in for it.
pub struct Terminal {
    json: bool,
    live: bool,
    /// When progress was last shown.
    shown: Mutex<Instant>,
}

impl Terminal {
    pub fn new(json: bool) -> Self {
        Self { json, live: io::stderr().is_terminal(), shown: Mutex::new(Instant::now()) }
    }

    /// Prints `result` as JSON if that was asked for, and else prints `text`.
    pub fn show(&self, result: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        self.say("");
        let text = if self.json { serde_json::to_string_pretty(result)? } else { printable(&text()) };
        match writeln!(io::stdout(), "{}", text.trim_end()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(()),
        }
    }

    pub fn error(&self, error: &anyhow::Error) {
        self.say(&format!("error: {error:#}\n"));
    }

    /// Writes to standard error, over any percentage. A closed stream must not stop the work.
    fn say(&self, text: &str) {
        _ = write!(io::stderr(), "{}{}", if self.live { "\r\x1b[K" } else { "" }, printable(text));
    }
}

impl Progress for Terminal {
    fn step(&self, what: &str) {
        *self.shown.lock().expect("printing does not panic") = Instant::now();
        self.say(&format!("{what}\n"));
    }

    fn done(&self, share: f64) {
        let mut shown = self.shown.lock().expect("printing does not panic");
        if shown.elapsed() > Duration::from_millis(if self.live { 200 } else { 10_000 }) {
            *shown = Instant::now();
            self.say(&format!("  {:.0}%{}", 100.0 * share, if self.live { "" } else { "\n" }));
        }
    }

    fn note(&self, text: &str) {
        self.say(&format!("note: {text}\n"));
    }
}

/// Names from users' files must not reach the terminal as control codes.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}

/// `rows` in aligned columns.
pub fn columns<Row: IntoIterator<Item = impl ToString>>(rows: impl IntoIterator<Item = Row>) -> String {
    let mut table = tabwriter::TabWriter::new(Vec::new());
    for row in rows {
        _ = writeln!(table, "{}", row.into_iter().map(|cell| cell.to_string()).collect::<Vec<_>>().join("\t"));
    }
    String::from_utf8_lossy(&table.into_inner().unwrap_or_default()).into_owned()
}

/// Labelled values, one to a line.
pub fn facts(rows: impl IntoIterator<Item = (impl ToString, String)>) -> String {
    columns(rows.into_iter().map(|(label, value)| [label.to_string(), value]))
}
