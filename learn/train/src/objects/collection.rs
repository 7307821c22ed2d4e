//! Which inputs are lists of objects.

use itertools::Itertools;
use phaze_settings::Collection as Setting;

use crate::{Error, Job};

/// A list with fewer objects, or with more features, is not pooled unasked. The latter is more likely an image.
const FEWEST_OBJECTS: usize = 4;
const MOST_FEATURES: usize = 12;

/// Objects of one kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Collection {
    /// The input that each feature of each object is, object after object.
    pub inputs: Vec<usize>,
    pub features: usize,
}

impl Collection {
    /// Those that the settings name, or else those that the events' shape or their names suggest.
    pub fn all(job: &Job) -> Result<Vec<Self>, Error> {
        let Some(settings) = &job.config.early_exit.collections else { return Ok(Self::suggested(job)) };
        let refuse = |problem: &str| Err(Error::Setting(format!("`collections` {problem}")));
        let all: Vec<Self> = settings.iter().map(|setting| Self::of(job, setting)).try_collect()?;
        if !all.iter().flat_map(|collection| &collection.inputs).all_unique() {
            return refuse("lists an input twice");
        }
        if !all.is_empty() && !job.trunk.is_empty() {
            return refuse("has no effect in prefix mode; leave it out");
        }
        Ok(all)
    }

    fn of(job: &Job, setting: &Setting) -> Result<Self, Error> {
        let (collection, problem) = match *setting {
            Setting::Named(ref lists) => (
                Self::named(job, lists),
                format!(
                    "names {lists:?}, which are not all lists among the inputs; choose them with --columns 'NAME[:N]'"
                ),
            ),
            Setting::Placed { first, objects, features } => {
                let end = objects.saturating_mul(features).saturating_add(first);
                let inputs = if end <= job.features.len() { (first..end).collect() } else { Vec::new() };
                let problem = format!(
                    "has {objects} objects of {features} features from input {first} on, but there are {} inputs",
                    job.features.len()
                );
                (Self { inputs, features }, problem)
            }
        };
        if collection.inputs.is_empty() {
            Err(Error::Setting(format!("`collections` {problem}")))
        } else {
            Ok(collection)
        }
    }

    /// The objects that all these `lists` have.
    fn named(job: &Job, lists: &[String]) -> Self {
        let find = |name: String| job.features.iter().position(|feature| feature.name.as_ref() == Some(&name));
        let object =
            |index: usize| lists.iter().map(|list| find(format!("{list}[{index}]"))).collect::<Option<Vec<_>>>();
        Self { inputs: (0..job.features.len()).map_while(object).concat(), features: lists.len() }
    }

    fn suggested(job: &Job) -> Vec<Self> {
        let first = |at: usize| job.features[at].name.as_ref()?.strip_suffix("[0]").map(String::from);
        let all = match *job.shape {
            _ if !job.trunk.is_empty() => Vec::new(),
            [_, features] => vec![Self { inputs: (0..job.features.len()).collect(), features }],
            _ => {
                let firsts = (0..job.features.len()).map(first).collect_vec();
                let runs = firsts.split(Option::is_none).map(|run| run.iter().flatten().cloned().collect_vec());
                runs.map(|lists| Self::named(job, &lists)).collect()
            }
        };
        let suits = |one: &Self| (2..=MOST_FEATURES).contains(&one.features) && one.objects() >= FEWEST_OBJECTS;
        all.into_iter().filter(suits).collect()
    }

    pub fn objects(&self) -> usize {
        self.inputs.len() / self.features
    }

    /// The input that one `feature` is in each object.
    pub fn inputs_of(&self, feature: usize) -> impl Iterator<Item = usize> + Clone {
        self.inputs.iter().copied().skip(feature).step_by(self.features)
    }
}
