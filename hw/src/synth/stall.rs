//! Tells from router1's log whether it is still getting anywhere. The answer does not depend on the machine's speed.

/// The router may go on for this many iterations without progress, or for as many as the design has arcs.
const LEAST_PATIENCE: u64 = 20_000;

/// The iterations so far and the arcs that are still to route, if `line` is a row of the router's table.
fn row(line: &str) -> Option<(u64, u64)> {
    let cells: Vec<&str> = line.strip_prefix("Info:")?.split('|').map(str::trim).collect();
    // A last line may be cut short.
    let [iterations, _, _, remaining, _, ..] = cells[..] else { return None };
    Some((iterations.parse().ok()?, remaining.parse().ok()?))
}

/// Whether the number of unrouted arcs has long failed to reach a new low.
pub fn has_stalled(log: &str) -> bool {
    let rows: Vec<(u64, u64)> = log.lines().filter_map(row).collect();
    let (Some(&(_, arcs)), Some(&(now, left))) = (rows.first(), rows.last()) else { return false };
    let lowest = rows.iter().min_by_key(|(_, remaining)| remaining).map_or(now, |&(iterations, _)| iterations);
    left > 0 && now.saturating_sub(lowest) > arcs.max(LEAST_PATIENCE)
}

#[cfg(test)]
mod tests {
    use super::has_stalled;

    fn log(remaining: impl Iterator<Item = u64>) -> String {
        let row = |(index, left): (u64, u64)| {
            format!("Info: {:10} | 115 884 | 115 884 | {left:9}| 2.55 2.55|\n", 1000 * index)
        };
        let head = "Info:    IterCnt |  w/ripup   wo/ripup |  w/r  wo/r |      arcs| batch(sec) total(sec)|\n";
        head.to_owned() + &(1..).zip(remaining).map(row).collect::<String>()
    }

    #[test]
    fn slow_progress_is_no_stall_but_going_round_is() {
        assert!(!has_stalled("") && !has_stalled(&log((1..500).rev())));
        let circling =
            |arcs: u64, rows| log([arcs, 40].into_iter().chain([41, 40, 900].into_iter().cycle().take(rows)));
        assert!(!has_stalled(&circling(5000, 20)) && has_stalled(&circling(5000, 21)));
        assert!(!has_stalled(&circling(60_000, 60)) && has_stalled(&circling(60_000, 61)));
        assert!(has_stalled(&(circling(5000, 21) + "Info:      24000 | 115 884 | 115 884 |     3")));
    }
}
