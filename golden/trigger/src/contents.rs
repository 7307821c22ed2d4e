//! Makes a trigger, with the files that store it.

use std::{collections::BTreeMap, io::Write, path::PathBuf};

use npyz::WriterBuilder;
use phaze_files::Readers;
use phaze_map::{Filling, Fingerprinter, Layout, Rule, Table, Votes};
use phaze_net::{EarlyExit, Events, Feature, Model};
use phaze_settings::{BitConfig, Config};

use crate::{
    Cause, Error, EventSet, Hardware, Manifest, Side, Trigger,
    files::{EARLY_EXIT, FORMAT, Files, MANIFEST, MAP, MODEL, TEST_EVENTS, VOTES},
    manifest::{inputs_digest, model_digest},
};

/// What a trigger is made from, beside its hardware.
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
    pub voters: Vec<EventSet>,
    /// The build's files, if it had several.
    pub files: Vec<EventSet>,
    /// The map's shape.
    pub layout: Layout,
    /// A few events to test hardware with.
    pub test_events: Events,
    /// Where the events' labels were.
    pub labels: Option<Side>,
    /// Where their weights were.
    pub weights: Option<Side>,
    /// Why it is not what its build asked for.
    pub problems: Vec<String>,
    /// Who may read the full model's weights.
    pub readers: Readers,
}

impl Contents {
    /// Reads back what `trigger` was made from.
    pub fn of(trigger: &Trigger) -> Result<Self, Error> {
        let Manifest { config, features, classes, rule, layout, voters, files, model, labels, weights, .. } =
            trigger.manifest.clone();
        Ok(Self {
            model: model.map(|_| trigger.model()).transpose()?,
            early_exit: trigger.early_exit.clone(),
            votes: trigger.votes()?,
            test_events: trigger.test_events()?,
            readers: trigger.readers,
            problems: trigger.manifest.problems.clone(),
            config,
            features,
            classes,
            rule,
            voters,
            files,
            layout,
            labels,
            weights,
        })
    }

    /// The early exit's codes, and their fingerprint.
    pub fn fingerprinter(&self) -> Fingerprinter {
        Fingerprinter::new(&self.early_exit, self.layout.scheme())
    }

    /// What the votes put into the map.
    pub fn filling(&self) -> Result<Filling, Error> {
        Ok(self.votes.filling(&self.rule, self.layout, &self.fingerprinter())?)
    }

    /// The map that the votes give.
    pub fn table(&self) -> Result<Table, Error> {
        Ok(self.votes.table(&self.rule, self.layout, &self.fingerprinter())?)
    }

    /// The trigger with this `table`, on `hardware` that was generated for `clock_mhz`. It stores the `others` files too.
    pub fn trigger(
        &self,
        table: Table,
        hardware: Hardware,
        clock_mhz: f64,
        others: impl IntoIterator<Item = (PathBuf, Vec<u8>)>,
    ) -> Trigger {
        let mut config = Config { clock_mhz: Some(clock_mhz), ..self.config.clone() };
        config.bits.iter_mut().for_each(BitConfig::forget_folders);
        let manifest = Manifest {
            format: FORMAT,
            config,
            features: self.features.clone(),
            classes: self.classes.clone(),
            rule: self.rule.clone(),
            layout: self.layout,
            voters: self.voters.clone(),
            files: self.files.clone(),
            labels: self.labels.clone(),
            weights: self.weights.clone(),
            problems: self.problems.clone(),
            inputs: inputs_digest(&self.features),
            model: self.model.as_ref().map(model_digest),
            early_exit: self.early_exit.digest(),
            fingerprint: self.fingerprinter().constants(),
            map: table.digest(&self.rule),
            hardware,
        };
        let own = self.encode(&manifest, &table).expect("a vector takes any bytes");
        let files = own.into_iter().map(|(name, content)| (name.into(), content)).chain(others);
        let files: BTreeMap<_, _> = files.map(|(name, content)| (name, content.into())).collect();
        Trigger {
            manifest,
            early_exit: self.early_exit.clone(),
            table,
            clock_mhz,
            readers: self.readers,
            key_file: None,
            files: Files::Memory(files),
        }
    }

    fn encode(&self, manifest: &Manifest, table: &Table) -> Result<Vec<(&'static str, Vec<u8>)>, Cause> {
        let (words, bits) = (self.layout.words(), self.layout.word_bits() as usize);
        let mut map = format!("// phaze map, format {FORMAT}: {words} words of {bits} bits\n").into_bytes();
        table.words().iter().try_for_each(|word| writeln!(map, "{word:0digits$x}", digits = bits.div_ceil(4)))?;
        let (shape, mut events) = ([self.test_events.len(), self.test_events.width()].map(|n| n as u64), Vec::new());
        let mut writer = npyz::WriteOptions::new().default_dtype().shape(&shape).writer(&mut events).begin_nd()?;
        writer.extend(self.test_events.values().iter().copied()).and_then(|()| writer.finish())?;
        let mut files = vec![
            (MANIFEST, (serde_json::to_string_pretty(manifest)? + "\n").into()),
            (EARLY_EXIT, serde_json::to_vec(&self.early_exit)?),
            (VOTES, serde_json::to_vec(&self.votes)?),
            (MAP, map),
            (TEST_EVENTS, events),
        ];
        if let Some(model) = &self.model {
            files.push((MODEL, postcard::to_stdvec(&(FORMAT, model))?));
        }
        Ok(files)
    }
}
