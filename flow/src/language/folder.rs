//! The files of a language model's certificate.

use std::path::Path;

use anyhow::{Context, Result, bail};
use phaze_files::MIB;
use phaze_hiding::MAX_PROOF_BYTES;
use phaze_language::Statement;

use crate::output::Folder;

const STATEMENT: &str = "continuation.bin";
const REGISTRATION: &str = "registration.bin";
const PROOF: &str = "tokens.bin";
/// The statement's first bytes, which name its format.
const MAGIC: &[u8] = b"phaze continuation 1\n";
const MAX_STATEMENT_BYTES: u64 = 64 * MIB;

pub struct Certificate {
    pub statement: Statement,
    pub registration: Vec<u8>,
    pub proof: Vec<u8>,
}

/// Whether `folder` looks like the certificate of a language model.
pub fn is_certificate(folder: &Path) -> bool {
    [STATEMENT, PROOF].iter().any(|name| folder.join(name).exists())
}

impl Certificate {
    pub fn read(folder: &Path) -> Result<Self> {
        let read = |name: &'static str, limit| phaze_files::read(&folder.join(name), limit).context(name);
        let bytes = read(STATEMENT, MAX_STATEMENT_BYTES)?;
        let Some(Ok((statement, []))) = bytes.strip_prefix(MAGIC).map(postcard::take_from_bytes) else {
            bail!("{STATEMENT} is damaged, or from a newer phaze");
        };
        let [registration, proof] = [REGISTRATION, PROOF].map(|name| read(name, MAX_PROOF_BYTES as u64));
        Ok(Self { statement, registration: registration?, proof: proof? })
    }

    pub fn write(self, mut folder: Folder) -> Result<()> {
        folder.add(STATEMENT, postcard::to_extend(&self.statement, MAGIC.to_vec())?);
        folder.add(REGISTRATION, self.registration);
        folder.add(PROOF, self.proof);
        folder.commit()
    }
}
