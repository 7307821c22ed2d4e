//! `inspect`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use serde_json::Value;

use crate::{
    arguments::Reading,
    terminal::{Terminal, columns, facts},
};

#[derive(Args)]
pub struct Inspect {
    /// An .onnx file, an event file, a trigger or a certificate
    path: PathBuf,
    #[command(flatten)]
    reading: Reading,
}

impl Inspect {
    pub fn run(self, terminal: &Terminal) -> Result<bool> {
        let found = phaze_flow::inspect(&self.path, &self.reading.source(&[]))?;
        terminal.show(&found, || text(&found))?;
        Ok(true)
    }
}

/// Each key on a line, and each list of records as a table.
fn text(found: &Value) -> String {
    let (mut lines, mut tables) = (Vec::new(), String::new());
    for (key, value) in fields(found) {
        match value.as_array() {
            Some(records) if records.first().is_some_and(Value::is_object) => {
                let head: Vec<String> = fields(&records[0]).map(|(key, _)| key).collect();
                let rows = records.iter().map(|record| fields(record).map(|(_, cell)| inline(cell)).collect());
                tables += &format!("\n{key}\n{}", columns([head].into_iter().chain(rows)));
            }
            Some(notes) if key == "notes" => lines.extend(notes.iter().map(|note| ("note".to_owned(), inline(note)))),
            Some(bits) if key == "decision rule" => lines.extend(bits.iter().map(|bit| (key.clone(), inline(bit)))),
            // `decision_rule` says it in words.
            _ if key == "rule" => (),
            _ => lines.push((key, inline(value))),
        }
    }
    facts(lines) + &tables
}

fn fields(record: &Value) -> impl Iterator<Item = (String, &Value)> {
    record.as_object().into_iter().flatten().map(|(key, value)| (key.replace('_', " "), value))
}

fn inline(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(inline).collect::<Vec<_>>().join(", "),
        Value::Object(_) => {
            fields(value).map(|(key, value)| format!("{key} {}", inline(value))).collect::<Vec<_>>().join("; ")
        }
        other => other.to_string(),
    }
}
