//! Loading a map without a moment in which part of it answers.

use phaze_map::{Layout, Table};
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

/// How the map passes through `MAP_DATA`: a row of one or two words takes one or more 32-bit parts.
#[derive(Clone, Copy)]
struct Rows {
    words: usize,
    parts: usize,
}

impl Rows {
    fn of(layout: Layout) -> Self {
        let bits = layout.word_bits();
        Self { words: registers::words_per_access(bits) as usize, parts: bits.div_ceil(32) as usize }
    }

    /// How far apart the words of a row lie.
    fn stride(self) -> usize {
        32 * self.parts / self.words
    }

    fn split(self, words: &[u128]) -> Vec<u32> {
        let row = |words: &[u128]| (0..).zip(words).map(|(index, word)| word << (index * self.stride())).sum::<u128>();
        let parts = |row: u128| (0..self.parts).map(move |part| (row >> (32 * part)) as u32);
        words.chunks(self.words).map(row).flat_map(parts).collect()
    }

    fn join(self, parts: &[u32]) -> Vec<u128> {
        let row = |parts: &[u32]| parts.iter().rev().fold(0, |row, &part| (row << 32) | u128::from(part));
        let mask = u128::MAX >> (128 - self.stride());
        let words = |row: u128| (0..self.words).map(move |index| (row >> (index * self.stride())) & mask);
        parts.chunks(self.parts).map(row).flat_map(words).collect()
    }
}

impl<T: Transport> Device<T> {
    /// Writes `table` to the standby copy, reads it back and switches to it in one cycle, while events
    /// flow. The device must hold the build `identity`.
    ///
    /// If this stops early, the old map is still running. With a single copy, every event is a miss
    /// from the start of the load until one completes.
    pub fn load(&mut self, identity: Digest, table: &Table, label: Label) -> Result<(), Error> {
        self.load_under(identity, table, label, None)
    }

    /// [`Device::load`], after which [`Device::rule`] is `rule`.
    pub fn load_under(
        &mut self,
        identity: Digest,
        table: &Table,
        label: Label,
        rule: Option<Digest>,
    ) -> Result<(), Error> {
        self.check_identity(identity)?;
        let layout = self.info.layout;
        if table.layout() != layout {
            return Err(Error::Invalid(format!("the map has {:?}; the device has {layout:?}", table.layout())));
        }
        if layout.copies() == 1 {
            self.disable_map()?;
        }
        self.transport.write(registers::MAP_INDEX, &[0])?;
        self.transport.write(registers::MAP_DATA, &Rows::of(layout).split(table.words()))?;
        let (commitment, certificate) = label.certified.map_or((NONE, NONE), |c| (c.commitment, c.certificate));
        let rule = (registers::STANDBY_RULE, rule.unwrap_or(NONE));
        for (register, digest) in STANDBY.into_iter().zip([label.map, commitment, certificate]).chain([rule]) {
            let words: Vec<u32> = digest.0.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
            self.transport.write(register, &words)?;
        }

        let unswitched = |what: String| Error::Faulty(format!("{what}, so the map was not switched; load it again"));
        let read_back = self.read_copy(false)?;
        if let Some(index) = read_back.iter().zip(table.words()).position(|(read, written)| read != written) {
            let (read, written) = (read_back[index], table.words()[index]);
            return Err(unswitched(format!("word {index} was written as {written:#x} and read back as {read:#x}")));
        }
        if self.read_label(STANDBY)? != Some(label) || read_digest(&mut self.transport, rule.0)? != rule.1 {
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

    /// The digest of that map's decision rule, if its host gave one.
    pub fn rule(&mut self) -> Result<Option<Digest>, Error> {
        Ok(Some(read_digest(&mut self.transport, registers::RULE)?).filter(|&rule| rule != NONE))
    }

    /// The running copy as it is now, flipped bits included.
    pub fn read_map(&mut self) -> Result<Table, Error> {
        Table::from_words(self.info.layout, self.read_copy(true)?).map_err(|error| Error::Faulty(error.to_string()))
    }

    fn read_copy(&mut self, running: bool) -> Result<Vec<u128>, Error> {
        let rows = Rows::of(self.info.layout);
        self.transport.write(registers::MAP_READ_RUNNING, &[running.into()])?;
        self.transport.write(registers::MAP_INDEX, &[0])?;
        Ok(rows.join(&self.read_many(registers::MAP_DATA, self.info.layout.words() / rows.words * rows.parts)?))
    }

    fn read_label(&mut self, [map, commitment, certificate]: [Register; 3]) -> Result<Option<Label>, Error> {
        let mut read = |register| read_digest(&mut self.transport, register);
        let (map, commitment, certificate) = (read(map)?, read(commitment)?, read(certificate)?);
        let certified = ((commitment, certificate) != (NONE, NONE)).then_some(Certified { commitment, certificate });
        Ok((map != NONE).then_some(Label { map, certified }))
    }
}
