//! The one place that decides what a model's outputs mean.

pub use phaze_settings::Outputs;

use phaze_net::{Link, Meaning, Weight};

use crate::{Result, fail};

/// How far from one the probabilities of an event may add up to.
const SLACK: f64 = 0.01;

/// The meaning of `outputs`, which hold `width` values for each calibration event. The model's last nodes may have
/// `stated` one, and the user may have `asked` for a kind.
pub fn decide(stated: Option<Meaning>, asked: Option<Outputs>, outputs: &[f64], width: usize) -> Result<Meaning> {
    let never_negative = !outputs.iter().any(|&output| output < 0.0);
    let add_to_one = || !outputs.chunks(width).any(|event| (event.iter().sum::<f64>() - 1.0).abs() > SLACK);
    let shown = stated.unwrap_or_else(|| match width {
        1 if never_negative => Meaning::Score(Link::Identity),
        2.. if never_negative && add_to_one() => Meaning::Classes(Weight::Linear),
        _ => Meaning::of_logits(width),
    });
    Ok(match (asked, stated) {
        (None, _) => shown,
        (Some(Outputs::Score), _) if width > 1 => {
            fail!("`outputs` asks for a score, but the model has {width} outputs")
        }
        (Some(Outputs::Score), Some(Meaning::Labels(link))) => Meaning::Score(link),
        (Some(Outputs::Score), _) => Meaning::Score(Link::Identity),
        (Some(Outputs::Classes), Some(Meaning::Labels(Link::Sigmoid))) if width > 1 => {
            Meaning::Classes(Weight::Sigmoid)
        }
        (Some(Outputs::Classes), Some(Meaning::Labels(_))) if width > 1 => Meaning::of_logits(width),
        (Some(Outputs::Classes), _) if width > 1 => shown,
        (Some(_), Some(Meaning::Classes(_))) => {
            fail!("`outputs` asks for labels, but the model's probabilities add up to one; export it without that step")
        }
        // Two classes with one output are one label.
        (Some(_), _) => stated.unwrap_or(Meaning::Labels(Link::Sigmoid)),
    })
}
