//! What `prove` and `verify` do with a language model.

use std::path::Path;

use anyhow::Result;
use phaze_flow::{
    Digest, Progress, Source, counted,
    language::{self, Continuation, Request},
};

use crate::terminal::{Terminal, facts};

pub fn prove(request: Request, out: &Path, terminal: &Terminal) -> Result<bool> {
    let proved = language::prove(request, out, terminal)?;
    if proved.departures > 0 {
        let tokens = counted(proved.departures, "token");
        terminal.note(&format!("the integer model, which is certified, chose {tokens} that the float model would not"));
    }
    terminal.show(&proved, || proved_summary(&proved, out))?;
    Ok(true)
}

/// What was proved into `out`, line by line.
pub fn proved_summary(proved: &language::Proved, out: &Path) -> String {
    let work = format!("{} in {:.1} s", counted(proved.continuation.tokens.len(), "token"), proved.seconds);
    facts(
        [("Proved", work), ("Certificate", out.display().to_string())]
            .into_iter()
            .chain(describe(&proved.continuation)),
    )
}

pub fn verify(folder: &Path, commitment: Option<Digest>, prompt: Option<&Source>, terminal: &Terminal) -> Result<bool> {
    let verdict = language::verify(folder, commitment, prompt)?;
    terminal.show(&verdict, || verdict_summary(&verdict))?;
    Ok(verdict.valid)
}

/// What `verify` found, line by line.
pub fn verdict_summary(verdict: &language::Verdict) -> String {
    let state = ("Certificate", if verdict.valid { "valid" } else { "NOT VALID" }.into());
    let problems = verdict.problems.iter().map(|problem| ("", problem.clone()));
    facts([state].into_iter().chain(problems).chain(verdict.continuation.iter().flat_map(describe)))
}

fn describe(found: &Continuation) -> [(&'static str, String); 5] {
    let list = |tokens: &[u32]| Vec::from_iter(tokens.iter().map(u32::to_string)).join(" ");
    [
        ("Prompt", list(&found.prompt)),
        ("Tokens", list(&found.tokens)),
        ("Model", format!("declares {} of width {}", counted(found.shape.blocks, "block"), found.shape.width)),
        ("Security", format!("{} bits; the weights are hidden", found.security_bits)),
        ("Commitment", found.commitment.to_string()),
    ]
}
