//! Whether sound events miss so often that learning them is worth some of the guard's sight.

/// Sound events may miss at this share of the usual rate for ever.
const BORNE: f64 = 0.5;
/// So many misses beyond that are no chance.
const SIGNIFICANT: f64 = 20.0;

/// A cumulative sum of the sound misses beyond those that are borne. It forgets quiet times, so a drift shows soon.
#[derive(Clone, Copy, Debug)]
pub struct Surplus {
    borne_rate: f64,
    misses: f64,
}

impl Surplus {
    /// None yet, for a trigger that usually misses the share `usual` of events.
    pub fn new(usual: f64) -> Self {
        Self { borne_rate: BORNE * usual, misses: 0.0 }
    }

    /// Adds a round. The sum is bounded, so that it falls soon after a drift has been learned.
    pub fn add(&mut self, sound_misses: f64, events: f64) {
        self.misses = (self.misses + sound_misses - self.borne_rate * events).clamp(0.0, 2.0 * SIGNIFICANT);
    }

    /// Whether sound events miss more often than is borne.
    pub fn is_significant(&self) -> bool {
        self.misses > SIGNIFICANT
    }
}

#[cfg(test)]
mod tests {
    use super::Surplus;

    #[test]
    fn a_drift_shows_at_once_after_any_quiet_time_and_then_passes() {
        let mut surplus = Surplus::new(0.0005);
        let mut after = |misses, rounds| {
            (0..rounds).for_each(|_| surplus.add(misses, 40_000.0));
            surplus.is_significant()
        };
        let seen = [after(8.0, 1000), after(25.0, 1), after(70.0, 1), after(70.0, 1000), after(5.0, 5)];
        assert_eq!(seen, [false, false, true, true, false]);
    }
}
