//! Writes a trigger folder.

use std::{fmt::Write as _, path::PathBuf};

use anyhow::Result;
use phaze_codegen::{Core, Options};
use phaze_map::{Fingerprinter, Layout, Rule, Table, Votes};
use phaze_net::{EarlyExit, Events, Feature, Model};

use crate::{
    Config, Trigger,
    output::Folder,
    trigger::{
        Ballot, Constants, EARLY_EXIT, FORMAT, Hardware, MANIFEST, MAP, MODEL, Manifest, RTL, TEST_EVENTS, VOTES,
        inputs_digest, model_digest,
    },
};

/// Everything that a trigger folder is written from.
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
    /// Reads back all that `trigger` was written from.
    pub fn of(trigger: &Trigger) -> Result<Self> {
        let Manifest { config, features, classes, rule, layout, ballots, files, model, .. } = trigger.manifest.clone();
        let (model, early_exit) = (model.map(|_| trigger.model()).transpose()?, trigger.early_exit.clone());
        let (votes, test_events) = (trigger.votes()?, trigger.test_events()?);
        Ok(Self { config, features, classes, model, early_exit, rule, votes, ballots, files, layout, test_events })
    }

    /// Fills the table, generates the core, and adds the trigger's files to `folder`. With `same_as`,
    /// the Verilog is that trigger's own, whichever version of phaze generated it.
    pub fn render(&self, folder: &mut Folder, same_as: Option<&Trigger>) -> Result<(Trigger, Core)> {
        let fingerprinter = Fingerprinter::new(&self.early_exit);
        let table = Table::build(self.layout, &self.votes.entries(&self.rule), Some(&fingerprinter))?;
        let max_latency = self.config.max_latency.filter(|_| same_as.is_none());
        let options = Options { max_latency, ..self.config.options() };
        let mut core = phaze_codegen::compile(&self.features, &self.early_exit, self.layout, &options)?;
        let generated = Hardware { latency_cycles: core.latency, identity: core.identity() };
        let hardware = same_as.map_or(generated, |trigger| trigger.manifest.hardware);
        core.latency = hardware.latency_cycles;
        let mut config = self.config.clone();
        // A trigger gets passed around, and must not show where its builder keeps files.
        for bit in &mut config.bits {
            bit.background_events = bit.background_events.as_ref().and_then(|path| path.file_name()).map(PathBuf::from);
            bit.background_weights =
                bit.background_weights.as_ref().and_then(|text| text.rsplit('/').next()).map(String::from);
        }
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
            fingerprint: Constants::of(&fingerprinter),
            map: table.digest(&self.rule),
            hardware,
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
        folder.add_all(RTL, same_as.map_or_else(|| Ok(core.sources()), Trigger::verilog)?);
        let trigger = Trigger { folder: folder.target().into(), manifest, early_exit: self.early_exit.clone(), table };
        crate::integration::add(&trigger, &core, folder)?;
        Ok((trigger, core))
    }
}
