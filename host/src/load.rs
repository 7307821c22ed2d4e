//! Loading a map without a moment in which part of it answers.

use phaze_map::Table;
use phaze_net::Digest;
use phaze_registers::{self as registers, Register, command, status};
use serde::Serialize;

use crate::{Device, Error, Transport, device::read_digest};

const RUNNING: [Register; 3] = [registers::MAP_DIGEST, registers::COMMITMENT, registers::CERTIFICATE];
const STANDBY: [Register; 3] =
    [registers::STANDBY_MAP_DIGEST, registers::STANDBY_COMMITMENT, registers::STANDBY_CERTIFICATE];
const NONE: Digest = Digest([0; 32]);

/// What a device remembers of a map. The host writes it, and it is switched together with the map.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Label {
    /// The map's digest.
    pub map: Digest,
    /// Where it came from, if it has a certificate.
    pub certified: Option<Certified>,
}

/// What identifies a map's certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Certified {
    /// The commitment to the full model.
    pub commitment: Digest,
    /// The certificate's digest.
    pub certificate: Digest,
}

impl<T: Transport> Device<T> {
    /// Writes `table` to the standby copy, reads it back and switches to it in one cycle, while events
    /// flow. The device must hold the build `identity`.
    ///
    /// If this stops early, the old map is still running. With a single copy, every event is a miss
    /// from the start of the load until one completes.
    pub fn load(&mut self, identity: Digest, table: &Table, label: Label) -> Result<(), Error> {
        self.check_identity(identity)?;
        let layout = self.info.layout;
        if table.layout() != layout {
            return Err(Error::Invalid(format!("the map has {:?}; the device has {layout:?}", table.layout())));
        }
        if layout.copies() == 1 {
            self.disable_map()?;
        }
        let parts = layout.word_bits().div_ceil(32);
        let split = |word: u128| (0..parts).map(move |part| (word >> (32 * part)) as u32);
        self.transport.write(registers::MAP_INDEX, &[0])?;
        self.transport
            .write(registers::MAP_DATA, &table.words().iter().copied().flat_map(split).collect::<Vec<_>>())?;
        let (commitment, certificate) = label.certified.map_or((NONE, NONE), |c| (c.commitment, c.certificate));
        for (register, digest) in STANDBY.into_iter().zip([label.map, commitment, certificate]) {
            let words: Vec<u32> = digest.0.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
            self.transport.write(register, &words)?;
        }

        let unswitched = |what: String| Error::Faulty(format!("{what}, so the map was not switched; load it again"));
        let read_back = self.read_copy(false)?;
        if let Some(index) = read_back.iter().zip(table.words()).position(|(read, written)| read != written) {
            let (read, written) = (read_back[index], table.words()[index]);
            return Err(unswitched(format!("word {index} was written as {written:#x} and read back as {read:#x}")));
        }
        if self.read_label(STANDBY)? != Some(label) {
            return Err(unswitched("the label was not read back as it was written".into()));
        }
        self.command(command::SWITCH_MAP)?;
        if !self.map_enabled()? || self.label()? != Some(label) {
            return Err(Error::Faulty("the device did not switch to the new map; load it again".into()));
        }
        Ok(())
    }

    /// Makes every event a miss until the next load. The label stays.
    pub fn disable_map(&mut self) -> Result<(), Error> {
        self.command(command::DISABLE_MAP)
    }

    /// Whether a map is answering.
    pub fn map_enabled(&mut self) -> Result<bool, Error> {
        self.flag(status::MAP_ENABLED)
    }

    /// The label of the last map that was switched to, or `None` if there has been none.
    pub fn label(&mut self) -> Result<Option<Label>, Error> {
        self.read_label(RUNNING)
    }

    /// The running copy as it is now, flipped bits included.
    pub fn read_map(&mut self) -> Result<Table, Error> {
        Table::from_words(self.info.layout, self.read_copy(true)?).map_err(|error| Error::Faulty(error.to_string()))
    }

    fn read_copy(&mut self, running: bool) -> Result<Vec<u128>, Error> {
        let parts = self.info.layout.word_bits().div_ceil(32) as usize;
        self.transport.write(registers::MAP_READ_RUNNING, &[running.into()])?;
        self.transport.write(registers::MAP_INDEX, &[0])?;
        let data = self.read_many(registers::MAP_DATA, parts * self.info.layout.words())?;
        let join = |parts: &[u32]| parts.iter().rev().fold(0, |word, &part| (word << 32) | u128::from(part));
        Ok(data.chunks(parts).map(join).collect())
    }

    fn read_label(&mut self, [map, commitment, certificate]: [Register; 3]) -> Result<Option<Label>, Error> {
        let mut read = |register| read_digest(&mut self.transport, register);
        let (map, commitment, certificate) = (read(map)?, read(commitment)?, read(certificate)?);
        let certified = ((commitment, certificate) != (NONE, NONE)).then_some(Certified { commitment, certificate });
        Ok((map != NONE).then_some(Label { map, certified }))
    }
}
