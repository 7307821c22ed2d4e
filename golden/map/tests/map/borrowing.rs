//! Entries that borrow their neighbours' votes.

use phaze_map::{Decision, Fingerprinter, Rule, Scheme, Votes};
use phaze_net::{EarlyExit, Range, Role, graph::Builder};

/// The class that each of `asked` gets, for codes of two axes, a name and a guard level, after some events have voted.
fn answers<const N: usize>(cast: &[([i64; 4], u32, usize)], asked: [[i64; 4]; N]) -> [Option<u32>; N] {
    let graph = Builder::new(vec![Range::new(-4, 3), Range::new(0, 4), Range::new(0, 1), Range::new(0, 1)]).unwrap();
    let roles = vec![Role::Axis, Role::Axis, Role::Exact, Role::Guard];
    let early_exit = EarlyExit { graph: graph.finish().unwrap(), trunk: 0, roles };
    let [direct, hashed] = [Scheme::Direct, Scheme::Goldilocks].map(|scheme| {
        let (fingerprinter, rule) = (Fingerprinter::new(&early_exit, scheme), Rule::highest_logit(2));
        let mut votes = Votes::new(&rule);
        for (code, class, count) in cast {
            (0..*count).for_each(|_| votes.add(fingerprinter.fingerprint(code), code, Decision(1 << class)).unwrap());
        }
        votes.check(&rule, &fingerprinter).unwrap();
        let entries = votes.entries(&rule, &fingerprinter);
        asked.map(|code| entries.get(&fingerprinter.fingerprint(&code)).map(|decision| decision.0.trailing_zeros()))
    });
    assert_eq!(direct, hashed);
    direct
}

#[test]
fn an_empty_entry_borrows_from_one_step_along_the_axes_and_no_further() {
    let cast = [([3, 0, 0, 0], 1, 1000)];
    assert_eq!(answers(&cast, [[3, 0, 0, 0], [2, 0, 0, 0], [2, 1, 0, 0]]), [Some(1); 3]);
    // Two steps away, around the edge, under another name, and at another level of the guard.
    assert_eq!(answers(&cast, [[1, 0, 0, 0], [-4, 1, 0, 0], [3, 0, 1, 0], [3, 0, 0, 1]]), [None; 4]);
}

#[test]
fn four_neighbours_weigh_eight_votes_however_crowded_they_are() {
    let around = |own: usize| {
        let crowds = [[-1, 2], [1, 2], [0, 1], [0, 3]].map(|[a, b]| ([a, b, 0, 0], 1, 5000));
        answers(&[&crowds[..], &[([0, 2, 0, 0], 0, own)]].concat(), [[0, 2, 0, 0]])[0]
    };
    assert_eq!([7, 9].map(around), [Some(1), Some(0)]);
}

#[test]
fn where_the_guard_is_raised_a_lone_event_hits_but_lends_no_hit() {
    let with = |events: usize| answers(&[([0, 2, 0, 1], 1, events)], [[0, 2, 0, 1], [1, 2, 0, 1], [0, 2, 0, 0]]);
    assert_eq!([1, 2].map(with), [[Some(1), None, None]; 2]);
    assert_eq!(with(3), [Some(1), Some(1), None]);
}
