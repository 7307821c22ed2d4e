//! The rates at which the miss loop stops.

/// The normal quantile of a two-sided 95% interval.
const Z: f64 = 1.959_964;
/// However often a trigger misses, broken inputs are this rare unless a larger jump is allowed.
const MOST_BROKEN: f64 = 0.002;

/// The shares of the traffic above which the loop stops. They are fixed, since limits that followed the traffic
/// would let a slow fault creep in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Alarm {
    /// That of all misses.
    pub misses: f64,
    /// That of the misses that look like a broken input.
    pub broken: f64,
}

impl Alarm {
    /// The factor by which the miss rate may rise, unless the user gives another.
    pub const USUAL_JUMP: f64 = 10.0;

    /// For a trigger that usually misses the share `usual` of events, and may miss `jump` times as many.
    ///
    /// So that the limit can be reached, the usual jump goes at most halfway from the usual rate to all events.
    pub fn new(usual: f64, jump: f64) -> Self {
        let leeway = jump / Self::USUAL_JUMP;
        let ceiling = 1.0 - (1.0 - usual) / (1.0 + leeway);
        Self { misses: (jump * usual).min(ceiling), broken: (leeway * usual.min(MOST_BROKEN)).min(ceiling) }
    }
}

/// Whether `count` among `events` is above the share `limit` by its 95% Wilson interval.
pub(super) fn exceeds(count: f64, events: f64, limit: f64) -> bool {
    count > events * limit + Z * (events * limit * (1.0 - limit)).sqrt()
}

#[cfg(test)]
mod tests {
    use super::{Alarm, exceeds};

    #[test]
    fn the_limits_rise_with_the_jump_and_can_always_be_reached() {
        assert_eq!(Alarm::new(0.0005, 10.0), Alarm { misses: 0.005, broken: 0.0005 });
        assert_eq!(Alarm::new(0.25, 10.0), Alarm { misses: 0.625, broken: 0.002 });
        for usual in [1e-6, 0.01, 0.25, 0.9] {
            let limits = [1.0, 10.0, 200.0, 1e6].map(|jump| Alarm::new(usual, jump).misses);
            assert!(limits.is_sorted() && limits[0] == usual && limits[3] < 1.0, "{limits:?}");
        }
    }

    #[test]
    fn a_rate_exceeds_a_limit_when_its_interval_does() {
        // The Wilson interval of 10 in 100 starts at 0.05523.
        assert!(exceeds(10.0, 100.0, 0.0552) && !exceeds(10.0, 100.0, 0.0553));
    }
}
