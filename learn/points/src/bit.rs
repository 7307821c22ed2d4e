//! Turns a `[[bit]]` table into a cut on the teacher's outputs, by what those mean.

use itertools::Itertools;
use phaze_map::{Pooling, TriggerBit};
use phaze_net::{Link, Meaning};
use phaze_settings::{BitConfig, Class};

use crate::{Error, require};

/// The position of `class` among `names`. A number is a position, or else the name of a class.
fn position(class: &Class, names: &[String]) -> Result<usize, Error> {
    let (found, text) = match class {
        Class::Index(number) => {
            let named = names.iter().position(|name| name.parse() == Ok(*number as f64));
            let placed = Some(*number).filter(|&number| number < names.len());
            require!(
                named.zip(placed).is_none_or(|(named, placed)| named == placed),
                "{number} is the name of one class and the position of another; write the name in quotes, as one of {names:?}"
            );
            (named.or(placed), number.to_string())
        }
        Class::Name(name) => {
            let similar = || names.iter().positions(|known| known.eq_ignore_ascii_case(name)).exactly_one().ok();
            (names.iter().position(|known| known == name).or_else(similar), format!("{name:?}"))
        }
    };
    found.ok_or_else(|| {
        Error::Unfit(format!("there is no class {text}; the classes are {names:?}, and `classes` names them"))
    })
}

/// The positions of `classes` among `names`, each once.
pub fn positions(classes: &[Class], names: &[String]) -> Result<Vec<usize>, Error> {
    classes.iter().map(|class| position(class, names)).process_results(|all| all.unique().collect())
}

/// The bit that `wanted` describes, on `width` outputs whose classes have these `names`. Its threshold is
/// still to be set.
pub(crate) fn resolve(
    wanted: &BitConfig,
    meaning: Meaning,
    width: usize,
    names: &[String],
) -> Result<(TriggerBit, Units), Error> {
    require!(!wanted.signal.is_empty() || width == 1, "it needs a `signal` with at least one of {names:?}");
    let signal = if wanted.signal.is_empty() { vec![1] } else { positions(&wanted.signal, names)? };
    let (independent, link) = match meaning {
        Meaning::Classes(_) => (false, Link::Sigmoid),
        Meaning::Labels(link) | Meaning::Score(link) => (width > 1, link),
    };
    let against: Vec<usize> = match &wanted.against {
        Some(against) => positions(against, names)?,
        None => (0..names.len()).filter(|class| !independent && !signal.contains(class)).collect(),
    };
    require!(
        !independent || against.is_empty(),
        "the outputs are independent labels, so it takes no `against`; if they are classes, set `outputs = \"classes\"`"
    );
    require!(
        independent || !against.is_empty() && against.iter().all(|class| !signal.contains(class)),
        "`against` needs classes that are not signal"
    );
    // A single output speaks for the second class. The first is its mirror image.
    let mirrored = width == 1 && signal == [0];
    require!(
        !(mirrored && matches!(meaning, Meaning::Score(_))),
        "the teacher gives a score, whose high values are the signal; leave out `signal`"
    );
    let (signal, against) = match (width, mirrored) {
        (1, false) => (vec![0], vec![]),
        (1, true) => (vec![], vec![0]),
        _ => (signal, against),
    };
    let (pooling, hits_only) = (Pooling::of(meaning, width), wanted.fallback == Some(false));
    let bit = TriggerBit { signal, against, pooling, hits_only, ..TriggerBit::of_output(&wanted.name, 0) };
    Ok((bit, Units { link, mirrored }))
}

/// What a bit's `threshold` is a value of: the model's own output, or its mirror image.
#[derive(Clone, Copy)]
pub(crate) struct Units {
    link: Link,
    mirrored: bool,
}

impl Units {
    /// The bit's score at which that reaches `threshold`.
    pub fn cut(self, threshold: f64) -> Result<f64, Error> {
        let (Self { link, mirrored }, (lo, hi)) = (self, self.link.bounds());
        let cut = match link {
            Link::Clipped { .. } if mirrored => link.invert(lo + hi - threshold).map(|output| -output),
            _ => link.invert(threshold),
        };
        cut.ok_or_else(|| Error::Unfit(format!("its `threshold` is {threshold}; expected one between {lo} and {hi}")))
    }
}
