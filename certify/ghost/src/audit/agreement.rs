//! Whether a smaller model gives the same outputs, and which of several to keep.

use anyhow::{Result, bail};
use itertools::Itertools;
use ndarray::{Array2, ArrayView1, NdFloat};
use rand::Rng;

use super::{Audit, Finding, Settings};
use crate::linalg::{cast, ranked};

/// One probe in this many may differ.
const EXCEPTION: usize = 1000;
/// The default tolerance, as a share of the logits' spread.
const TOLERANCE: f64 = 0.02;
/// Logits this close, for their size, are a tie that float32 rounding can break either way.
const TIE: f64 = 1.0 / (1 << 17) as f64;
/// Amplified rounding counts as noise until it moves the worst probes' logits by this share of their spread.
const DRIFT: f64 = 0.25;
/// A less exact model replaces a more exact one only at less than this share of its cost.
const WORTHWHILE: f64 = 0.96;

/// How boldly to remove things.
#[derive(Clone, Copy)]
pub struct Rigour {
    /// The error allowed in a layer's values, as a share of their spread.
    pub error: f64,
    /// How many standard deviations beyond the probes a neuron's sum is expected to stray.
    pub margin: f64,
}

/// Moves each of `values` by about as much as rounding it to so many `bits` could.
pub fn shake<A: NdFloat>(values: &mut Array2<A>, bits: u32, rng: &mut impl Rng) {
    let step = cast::<A>(2.0 / f64::from(1 << bits));
    values.mapv_inplace(|value| if rng.random() { value + value * step } else { value - value * step });
}

/// The standard deviation of a probe's `logits`, or of a single logit over the probes.
pub fn spread<A: NdFloat + Into<f64>>(logits: &Array2<A>) -> Result<f64> {
    let lines = if logits.ncols() > 1 { logits.view() } else { logits.t() };
    let variances = lines.outer_iter().map(|line| line.mapv(Into::<f64>::into).var(0.0));
    let spread = (variances.sum::<f64>() / lines.nrows() as f64).sqrt();
    if !spread.is_finite() {
        bail!("the model's logits overflow on the probes; check its weights and the events");
    }
    Ok(spread)
}

/// How two sets of logits compare.
#[derive(Clone, Copy)]
pub struct Agreement {
    pub probes: usize,
    /// The probes with another decision.
    pub changed: usize,
    /// The greatest change of a logit, but for the allowed exceptions.
    pub error: f64,
}

impl Agreement {
    /// Both have a row per probe. A decision that was made by no more than `slack` may go either way.
    pub fn of<A: NdFloat + Into<f64>>(expected: &Array2<A>, found: &Array2<A>, slack: f64) -> Self {
        let rows = || expected.outer_iter().zip(found.outer_iter());
        let error = |(expected, found): (ArrayView1<A>, ArrayView1<A>)| {
            // A NaN is greatest in this order.
            expected.iter().zip(found).map(|(&a, &b)| (a - b).abs().into()).max_by(f64::total_cmp).unwrap_or(0.0)
        };
        let changed = |(expected, found): &(ArrayView1<A>, ArrayView1<A>)| {
            let best = |row: &ArrayView1<A>| row.iter().position_min_by(|&&a, &&b| b.into().total_cmp(&a.into()));
            match best(expected).zip(best(found)) {
                Some((a, b)) if expected.len() > 1 => {
                    (expected[a] - expected[b]).into() > slack.max(TIE * expected[a].abs().into())
                }
                _ => (expected[0] >= A::zero()) != (found[0] >= A::zero()) && expected[0].abs().into() >= slack,
            }
        };
        let probes = expected.nrows();
        Self {
            probes,
            changed: rows().filter(changed).count(),
            error: ranked(rows().map(error), probes - 1 - probes / EXCEPTION),
        }
    }
}

/// The logits to reproduce, and the smallest model so far that does.
pub struct Search<A, Model> {
    expected: Array2<A>,
    /// Their [`spread`].
    pub spread: f64,
    /// How far rounding alone can move one logit against another, once that has been measured.
    slack: Option<f64>,
    /// Whether the user has chosen the tolerance.
    chosen: bool,
    pub audit: Audit,
    pub smallest: Option<Model>,
}

impl<A: NdFloat + Into<f64>, Model> Search<A, Model> {
    /// Starts from a model that costs `macs`, has `layers` and gave `expected` on the fresh probes.
    pub fn new(expected: Array2<A>, macs: usize, layers: Vec<Finding>, settings: &Settings) -> Result<Self> {
        let spread = spread(&expected)?;
        let audit = Audit {
            declared_macs: macs,
            effective_macs: macs,
            hollow: false,
            share: settings.share,
            probes: expected.nrows(),
            generated_probes: false,
            agreement: 1.0,
            tolerance: settings.tolerance.unwrap_or(TOLERANCE * spread),
            logit_error: 0.0,
            sparsity: 0.0,
            layers,
        };
        Ok(Self { expected, spread, slack: None, chosen: settings.tolerance.is_some(), audit, smallest: None })
    }

    /// The attempts to make, the most exact first.
    pub fn ladder(&self) -> [Rigour; 4] {
        let share = (self.audit.tolerance / self.spread.max(f64::MIN_POSITIVE)).clamp(1e-6, 1.0);
        [(0.002, 4.0), (0.02, 2.0), (0.02, 0.5), (0.25, 0.5)]
            .map(|(part, margin)| Rigour { error: part * share, margin })
    }

    /// Whether a model of this cost is worth confirming. One that changes the verdict always is.
    pub fn wants(&self, macs: usize) -> bool {
        (macs as f64) < WORTHWHILE * self.audit.effective_macs as f64 || self.is_hollow(macs) && !self.audit.hollow
    }

    fn is_hollow(&self, macs: usize) -> bool {
        (macs as f64) < self.audit.share * self.audit.declared_macs as f64
    }

    /// Lets logits move by twice what the model's own `rounding` does to them, unless the user has said how far.
    pub fn tolerate(&mut self, rounding: f64) {
        if !self.chosen {
            self.audit.tolerance = self.audit.tolerance.max(2.0 * rounding);
        }
    }

    fn confirm(&self, logits: &Array2<A>) -> Option<Agreement> {
        let agreement = Agreement::of(&self.expected, logits, self.slack.unwrap_or(0.0));
        (agreement.changed <= agreement.probes / EXCEPTION && agreement.error <= self.audit.tolerance)
            .then_some(agreement)
    }

    /// Keeps `model` if its `logits` on the fresh probes confirm it.
    ///
    /// Ghost weights that cancel amplify rounding, and no smaller model can repeat that noise. So the first failure is
    /// weighed against the declared model's logits when its values are `shaken`.
    pub fn offer(
        &mut self,
        logits: &Array2<A>,
        model: Model,
        macs: usize,
        layers: Vec<Finding>,
        shaken: impl FnOnce() -> Array2<A>,
    ) {
        let mut agreement = self.confirm(logits);
        if agreement.is_none() && self.slack.is_none() {
            let drift = Agreement::of(&self.expected, &shaken(), 0.0).error.min(DRIFT * self.spread);
            self.tolerate(drift);
            self.slack = Some(2.0 * drift);
            agreement = self.confirm(logits);
        }
        if let Some(Agreement { probes, changed, error }) = agreement {
            let (agreement, hollow) = (1.0 - changed as f64 / probes as f64, self.is_hollow(macs));
            self.audit = Audit { effective_macs: macs, hollow, agreement, logit_error: error, layers, ..self.audit };
            self.smallest = Some(model);
        }
    }
}
