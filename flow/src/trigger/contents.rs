//! Writes a trigger folder.

use std::fmt::Write as _;

use anyhow::Result;
use phaze_map::{Fingerprinter, Layout, Rule, Table, Votes};
use phaze_net::{EarlyExit, Events, Feature, Model};

use super::{
    Ballot, EARLY_EXIT, FORMAT, Firmware, MANIFEST, MAP, MODEL, Manifest, TEST_EVENTS, Trigger, VOTES, inputs_digest,
    model_digest,
};
use crate::{Config, config::BitConfig, output::Folder};

/// What a trigger folder is written from, beside its [`Firmware`].
#[derive(Clone)]
pub struct Contents {
    /// The settings.
    pub config: Config,
    /// The inputs.
    pub features: Vec<Feature>,
    /// The classes' names.
    pub classes: Vec<String>,
    /// The full model, unless there are only its scores.
    pub model: Option<Model>,
    /// The early exit.
    pub early_exit: EarlyExit,
    /// The rule.
    pub rule: Rule,
    /// The votes.
    pub votes: Votes,
    /// The events that cast them.
    pub ballots: Vec<Ballot>,
    /// The build's files, if it had several.
    pub files: Vec<Ballot>,
    /// The map's shape.
    pub layout: Layout,
    /// A few events to test hardware with.
    pub test_events: Events,
}

impl Contents {
    /// Reads back what `trigger` was written from.
    pub fn of(trigger: &Trigger) -> Result<Self> {
        let Manifest { config, features, classes, rule, layout, ballots, files, model, .. } = trigger.manifest.clone();
        let (model, early_exit) = (model.map(|_| trigger.model()).transpose()?, trigger.early_exit.clone());
        let (votes, test_events) = (trigger.votes()?, trigger.test_events()?);
        Ok(Self { config, features, classes, model, early_exit, rule, votes, ballots, files, layout, test_events })
    }

    /// The map that the votes give.
    pub(crate) fn table(&self) -> Result<Table> {
        let fingerprinter = Fingerprinter::new(&self.early_exit, self.layout.scheme());
        Ok(Table::build(self.layout, &self.votes.entries(&self.rule, &fingerprinter), Some(&fingerprinter))?)
    }

    /// Fills the table, and adds the trigger's files to `folder`. `firmware` must be for this early
    /// exit and this layout.
    pub fn render(&self, firmware: &Firmware, folder: &mut Folder) -> Result<Trigger> {
        let table = self.table()?;
        let mut config = Config { clock_mhz: Some(firmware.clock_mhz), ..self.config.clone() };
        config.bits.iter_mut().for_each(BitConfig::forget_folders);
        let manifest = Manifest {
            format: FORMAT,
            config,
            features: self.features.clone(),
            classes: self.classes.clone(),
            rule: self.rule.clone(),
            layout: self.layout,
            ballots: self.ballots.clone(),
            files: self.files.clone(),
            inputs: inputs_digest(&self.features),
            model: self.model.as_ref().map(model_digest),
            early_exit: self.early_exit.digest(),
            fingerprint: Fingerprinter::new(&self.early_exit, self.layout.scheme()).constants(),
            map: table.digest(&self.rule),
            hardware: firmware.hardware,
        };
        folder.add(MANIFEST, serde_json::to_string_pretty(&manifest)? + "\n");
        folder.add(EARLY_EXIT, serde_json::to_vec(&self.early_exit)?);
        folder.add(VOTES, serde_json::to_vec(&self.votes)?);
        if let Some(model) = &self.model {
            folder.add(MODEL, postcard::to_stdvec(&(FORMAT, model))?);
        }
        let mut map = format!(
            "// phaze map, format {FORMAT}: {} words of {} bits\n",
            self.layout.words(),
            self.layout.word_bits()
        );
        let digits = self.layout.word_bits().div_ceil(4) as usize;
        table.words().iter().try_for_each(|word| writeln!(map, "{word:0digits$x}"))?;
        folder.add(MAP, map);
        let mut test_events = Vec::new();
        phaze_events::write_npy(&mut test_events, &self.test_events)?;
        folder.add(TEST_EVENTS, test_events);
        let (name, early_exit) = (&self.config.name, self.early_exit.clone());
        folder.add_all("emulator", phaze_codegen::emulator(name, &self.features, &early_exit, &table, manifest.map));
        firmware.files.iter().for_each(|(name, content)| folder.add(name, &content[..]));
        Ok(Trigger { folder: folder.target().into(), manifest, early_exit, table, clock_mhz: firmware.clock_mhz })
    }
}
