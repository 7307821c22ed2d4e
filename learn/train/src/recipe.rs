//! The shape of the early exit, and how long it trains: the settings, with nothing left out.

use phaze_map::MAX_DIRECT_BITS;
use phaze_settings::{Engine, Student};

use crate::{Error, Job, network::FIELDS, objects::Pooling, teacher::Teacher};

/// Inputs beyond this many are taken to be image-like: many, and each of little weight. A ridge reads too few of them.
pub(crate) const WIDE_INPUTS: usize = 64;
/// With more inputs than this, a student soon knows its events by heart. Further steps only inflate its logits, until
/// rounding its activations ruins them.
const IMAGE_INPUTS: usize = 256;
/// The optimiser takes memory that grows as the square of the inputs.
const MOST_INPUTS: usize = 4096;
/// Fewer training events than this can neither fill the tables' map nor show whether it is as good.
const FEWEST_FOR_TABLES: usize = 6000;
const FEWEST_FOR_LARGER: usize = 50_000;
/// The most steps of a ReLU classifier that is trained only to be compared with tables.
const RIVAL_STEPS: usize = 60_000;
/// ReLU neurons fit no slot of fewer nanoseconds.
const RELU_SLOT: f64 = 45.0;
/// Nor does a student that pools over objects fit one of fewer than these, or a clamp on the tables' addresses.
const POOLED_SLOT: f64 = 70.0;
const CLAMP_SLOT: f64 = 31.0;
/// The guard's tables. Pooled sums hide a broken input, and their tables leave little block RAM.
const GUARD_TABLES: usize = 14;
const POOLED_GUARD_TABLES: usize = 4;
/// The widest code of table neurons. A wider map takes so many block RAMs that its address needs another cycle.
const CODE_BITS: u32 = 14;
/// The most fields that one sum can add in two cycles of 160 MHz on an ECP5.
const ADDENDS: usize = 24;
/// The tables that then fit, if each has a field for all axes but one.
const MOST_TABLES: usize = ADDENDS * FIELDS / (FIELDS - 1);
/// The most bits of one axis.
const AXIS_BITS: u32 = 7;
/// About one patch of the map in fifteen holds a single voter, which stands for a miss. Those may take 40% of the budget.
const PATCHES_PER_MISS: f64 = 6.0;

/// The student that a job gets.
pub(crate) enum Recipe {
    Relu(ReluRecipe),
    Tables(TableRecipe),
    /// Whichever does better.
    Better(TableRecipe, ReluRecipe),
}

#[derive(Clone, Debug)]
pub(crate) struct ReluRecipe {
    pub input_bits: u32,
    pub activation_bits: u32,
    pub hidden: Vec<usize>,
    pub guard: Vec<usize>,
    pub adder_depth: Vec<u32>,
    pub steps: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct TableRecipe {
    /// What the inputs are narrowed to, if at all.
    pub input_bits: Option<u32>,
    /// The width of a field, unless it follows from its axis.
    pub field_bits: Option<u32>,
    /// The classifier's tables, and the guard's.
    pub tables: usize,
    pub guard: usize,
    /// The most terms of a ridge.
    pub terms: usize,
    /// What a ridge does beyond its table, unless the events' tails decide.
    pub overflow: Option<Overflow>,
    pub steps: usize,
    axes: u32,
    /// How many patches of neighbouring entries the voters can fill.
    patches: f64,
    /// The widest code that addresses the map directly.
    direct_bits: u32,
    /// The bits of the code that the bins of working points will take.
    bin_bits: u32,
}

/// What becomes of a ridge that lies beyond its table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Overflow {
    /// It raises the guard, and its address is not clamped. The table must then hold every sound event.
    Alarm,
    /// It takes the nearest entry. The clamp costs a cycle.
    Saturate,
}

/// Checks each setting's limits.
pub fn check(settings: &Student) -> Result<(), Error> {
    let relu = ReluRecipe::new(settings, 1, 1);
    let (layers, widths) =
        (relu.hidden.len(), |widths: &[usize]| widths.iter().all(|width| (1..=1024).contains(width)));
    let Student { file, guard, input_bits, activation_bits, code_bits, steps, .. } = settings.clone();
    let beside_file = Student { file, guard, input_bits, activation_bits, code_bits, steps, ..Student::default() };
    let limits = [
        (
            settings.file.is_none() || *settings == beside_file,
            "a student from a file has its own shape; keep only `code_bits`, and the guard's `guard`, `input_bits`, \
             `activation_bits` and `steps`",
        ),
        (
            !(asks_for_relus(settings) && asks_for_tables(settings)),
            "`hidden` and `adder_depth` select ReLU neurons, and `tables` and `terms` table neurons; give only one kind",
        ),
        ((1..=12).contains(&relu.input_bits), "`input_bits` must be 1 to 12"),
        ((1..=12).contains(&relu.activation_bits), "`activation_bits` must be 1 to 12"),
        (layers <= 8 && widths(&relu.hidden), "`hidden` takes up to 8 widths from 1 to 1024"),
        (
            (relu.guard.is_empty() || relu.guard.len() == layers || settings.hidden.is_none() && relu.guard.len() == 2)
                && widths(&relu.guard),
            GUARD_WIDTHS,
        ),
        (relu.adder_depth.iter().all(|depth| (1..=7).contains(depth)), DEPTHS),
        (settings.hidden.is_none() || relu.adder_depth.len() == layers + 1, DEPTHS),
        (settings.tables.is_none_or(|tables| (1..=256).contains(&tables)), "`tables` must be 1 to 256"),
        (settings.terms.is_none_or(|terms| (1..=16).contains(&terms)), "`terms` must be 1 to 16"),
        (settings.object_tables.is_none_or(|tables| (1..=16).contains(&tables)), "`object_tables` must be 1 to 16"),
        (settings.code_bits.is_none_or(|bits| (1..=64).contains(&bits)), "`code_bits` must be 1 to 64"),
        ((100..=100_000_000).contains(&relu.steps), "`steps` must be 100 to 100000000"),
    ];
    limits.into_iter().try_for_each(|(holds, problem)| require(holds, problem))
}

const GUARD_WIDTHS: &str = "`guard` takes a width from 1 to 1024 for each hidden layer, or none";
const DEPTHS: &str = "`adder_depth` takes a depth from 1 to 7 for each hidden layer, and one more for the logits";

fn require(holds: bool, problem: &str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Setting(problem.into())) }
}

fn asks_for_relus(settings: &Student) -> bool {
    settings.hidden.is_some() || settings.adder_depth.is_some()
}

fn asks_for_tables(settings: &Student) -> bool {
    settings.tables.is_some() || settings.terms.is_some()
}

/// Whether the job's slot is shorter than so many nanoseconds.
fn is_shorter(job: &Job, nanoseconds: f64) -> bool {
    let options = job.config.options();
    options.max_latency.is_some_and(|cycles| cycles as f64 * options.period() < nanoseconds)
}

/// Whether pooling is worth a try, though no setting asks for it.
pub(crate) fn may_pool(job: &Job, pooling: &Pooling) -> bool {
    let settings = &job.config.early_exit;
    let is_chosen = asks_for_relus(settings) || job.config.fingerprint != Engine::Rabin;
    !is_chosen
        && pooling.fits(job.config.family)
        && job.events.len() >= FEWEST_FOR_TABLES
        && !is_shorter(job, POOLED_SLOT)
}

impl Recipe {
    /// The one for the job's inputs or, with a `pooling`, for its sums.
    pub fn new(job: &Job, pooling: Option<&Pooling>) -> Result<Self, Error> {
        let (settings, options, events) = (&job.config.early_exit, job.config.options(), job.events.len());
        check(settings)?;
        require(job.inputs() <= MOST_INPUTS, "there can be at most 4096 inputs")?;
        let inputs = pooling.map_or(job.inputs(), Pooling::outputs);
        let tight = is_shorter(job, RELU_SLOT);
        let (tables, relu) =
            (TableRecipe::new(job, inputs, pooling.is_some()), ReluRecipe::new(settings, inputs, events));
        let layers = if asks_for_tables(settings) { 1 } else { relu.hidden.len() };
        require(settings.guard.as_ref().is_none_or(|guard| [0, layers].contains(&guard.len())), GUARD_WIDTHS)?;
        require(relu.adder_depth.len() == relu.hidden.len() + 1, DEPTHS)?;
        let recipe = if asks_for_tables(settings) {
            Self::Tables(tables)
        } else if asks_for_relus(settings) || options.engine != Engine::Rabin || inputs > WIDE_INPUTS {
            Self::Relu(relu)
        } else if tight {
            Self::Tables(tables)
        } else if events < FEWEST_FOR_TABLES {
            Self::Relu(relu)
        } else if pooling.is_some() {
            Self::Tables(tables)
        } else {
            Self::Better(tables, relu)
        };
        let is_idle = settings.saturate.is_some() && matches!(recipe, Self::Relu(_));
        require(!is_idle, "`saturate` has no effect on ReLU neurons; leave it out, or set `tables`")?;
        Ok(recipe)
    }

    /// About how many steps it takes to train early exits for so many sizes of the code.
    pub fn steps(&self, sizes: usize) -> usize {
        let of_tables = |tables: &TableRecipe| sizes * tables.steps + tables.guard.min(1) * tables.guard_steps();
        match self {
            Self::Relu(relu) => relu.steps * (1 + relu.guard.len().min(1)),
            Self::Tables(tables) => of_tables(tables),
            Self::Better(tables, relu) => of_tables(tables) + relu.as_rival().steps,
        }
    }
}

impl ReluRecipe {
    fn new(settings: &Student, inputs: usize, events: usize) -> Self {
        let wide = inputs > WIDE_INPUTS;
        let hidden = settings.hidden.clone().unwrap_or_else(|| if wide { vec![128, 48] } else { vec![48] });
        let layers = hidden.len();
        let guard = std::iter::once(if wide { 16 } else { 12 }).chain(std::iter::repeat(6));
        let depths = (0..=layers).map(|layer| if wide || layer == layers { 6 } else { 3 });
        let steps = if inputs > IMAGE_INPUTS {
            (events / 10).clamp(2000, 5000)
        } else if wide {
            events.clamp(2000, 20_000)
        } else {
            (4 * events).clamp(6000, 150_000)
        };
        Self {
            input_bits: settings.input_bits.unwrap_or(if wide { 4 } else { 9 }),
            activation_bits: settings.activation_bits.unwrap_or(if wide { 5 } else { 8 }),
            guard: settings.guard.clone().unwrap_or_else(|| guard.take(layers).collect()),
            adder_depth: settings.adder_depth.clone().unwrap_or_else(|| depths.collect()),
            steps: settings.steps.unwrap_or(steps),
            hidden,
        }
    }

    /// The one whose guard runs beside a given student.
    pub fn of_guard(job: &Job) -> Result<Self, Error> {
        check(&job.config.early_exit)?;
        let recipe = Self::new(&job.config.early_exit, job.inputs(), job.events.len());
        require([0, recipe.hidden.len()].contains(&recipe.guard.len()), GUARD_WIDTHS)?;
        require(recipe.guard.is_empty() || job.inputs() <= MOST_INPUTS, "a guard can have at most 4096 inputs")?;
        Ok(recipe)
    }

    /// The classifier alone, trained just long enough to show what it can do.
    pub fn as_rival(&self) -> Self {
        Self { guard: Vec::new(), steps: self.steps.min(RIVAL_STEPS), ..self.clone() }
    }

    /// The guard's adder depths, which sum to the classifier's. It has fewer neurons to add up and needs
    /// more exact ones, so its first layer takes a level from a much deeper last one.
    pub fn guard_depth(&self) -> Vec<u32> {
        let mut depths = self.adder_depth.clone();
        if let [first, .., last] = &mut depths[..]
            && *first + 2 <= *last
        {
            (*first, *last) = (*first + 1, *last - 1);
        }
        depths
    }
}

impl TableRecipe {
    fn new(job: &Job, inputs: usize, is_pooled: bool) -> Self {
        let (settings, events) = (&job.config.early_exit, job.events.len());
        let axes = job.width().clamp(2, FIELDS);
        let guard = if is_pooled { POOLED_GUARD_TABLES } else { GUARD_TABLES };
        // The clearest signal lies beyond the sample, and must still get its decision.
        let saturates = (is_pooled || Teacher::new(job).has_tail()) && !is_shorter(job, CLAMP_SLOT);
        // Only a large sample has enough to teach for a long time.
        let steps = (3 * events / 2).max(events * events / 28_000).clamp(4000, 320_000);
        Self {
            input_bits: settings.input_bits,
            field_bits: settings.activation_bits,
            tables: settings.tables.unwrap_or((4 * inputs).min(if axes == FIELDS && !is_pooled {
                MOST_TABLES
            } else {
                ADDENDS
            })),
            guard: settings.guard.as_ref().map_or(guard.min(2 * inputs), |widths| widths.iter().sum()),
            terms: settings.terms.unwrap_or(8),
            overflow: settings
                .saturate
                .or(saturates.then_some(true))
                .map(|saturate| if saturate { Overflow::Saturate } else { Overflow::Alarm }),
            steps: settings.steps.unwrap_or(steps),
            axes: axes as u32,
            patches: job.voters as f64 * (PATCHES_PER_MISS * job.config.miss_rate).min(0.02)
                / f64::from(1 << job.config.bin_bits()),
            bin_bits: job.config.bin_bits(),
            direct_bits: job
                .config
                .map
                .slots
                .map_or(u32::MAX, |slots| slots.next_power_of_two().ilog2())
                .min(MAX_DIRECT_BITS as u32),
        }
    }

    /// Twice as many tables, if the job has the events to train them and no slot that they would miss.
    pub fn larger(&self, job: &Job) -> Option<Self> {
        let is_free = job.config.max_latency.is_none() && job.config.clock_mhz.is_none();
        (is_free && job.events.len() >= FEWEST_FOR_LARGER).then(|| Self { tables: 2 * self.tables, ..self.clone() })
    }

    /// How many tables leave out one of so many `axes`, in turn, so that no sum has too many addends. None do if that
    /// would not be enough.
    pub fn short_tables(&self, axes: u32) -> usize {
        let short = axes as usize * self.tables.saturating_sub(ADDENDS);
        if axes > 1 && short <= self.tables { short } else { 0 }
    }

    pub fn guard_steps(&self) -> usize {
        (self.steps / 2).min(50_000)
    }

    /// The most bits of the code beside its bins, if a setting gives this `limit`.
    pub fn code_bits(&self, limit: Option<u32>) -> u32 {
        limit.unwrap_or(CODE_BITS).min(self.direct_bits).saturating_sub(self.bin_bits)
    }

    /// The bits of each axis. The guard takes one of the code's, and the voters must be able to fill the rest.
    pub fn axis_bits(&self, limit: Option<u32>) -> Vec<u32> {
        let guard = u32::from(self.guard > 0 || self.overflow != Some(Overflow::Saturate));
        // An event misses only if all the entries around its own are empty too.
        let fillable = (3f64.powi(self.axes as i32) * self.patches).log2() as u32;
        let bits = self.code_bits(limit).saturating_sub(guard).clamp(1, fillable.max(2 * self.axes));
        let axes = self.axes.min(bits.div_ceil(2));
        (0..axes).map(|axis| ((bits + axes - 1 - axis) / axes).min(AXIS_BITS)).collect()
    }
}
