//! What the miss loop takes for a broken input, and when it stops.

use phaze_host::watch::{Backlog, Counts, Fault, Gate, Sieve};
use phaze_map::{Golden, Layout, Table};
use phaze_net::{Chain, EarlyExit, Events, Layer, Neuron, Range, Role, Rounding, random};
use rand::Rng;
use rand_distr::StandardNormal;

/// Inputs 0 to 2 follow each other, 3 is free, 4 takes a few values, and 5 is mostly zero.
fn events(seed: u64, count: usize, change: impl Fn(usize, &mut [i32])) -> Events {
    let mut rng = random::seeded(seed);
    let event = |index| {
        let [shared, a, b, c, d, e, f]: [f64; 7] = std::array::from_fn(|_| rng.sample(StandardNormal));
        let values =
            [shared + 0.1 * a, 5.0 + shared + 0.1 * b, 0.1 * c - shared, 3.0 + d, e.round(), (f - 1.0).max(0.0)];
        let mut event = values.map(|value| (2000.0 * value) as i32);
        change(index, &mut event);
        event
    };
    Events::new(6, (0..count).flat_map(event).collect())
}

fn gate(usual: f64) -> Gate {
    Gate::new(&events(0, 1000, |_, _| ()), usual, 10.0, 3)
}

fn sieve() -> Sieve {
    Sieve::new(&events(0, 1000, |_, _| ()))
}

#[test]
fn sound_and_drifted_events_pass() {
    let drifted = events(1, 20_000, |_, event| event[..4].iter_mut().for_each(|value| *value += *value / 20 + 100));
    for events in [events(2, 20_000, |_, _| ()), drifted] {
        assert!(sieve().faults(&events).iter().flatten().count() < 40);
    }
}

#[test]
fn a_stuck_or_stray_input_is_named() {
    let blamed = |change: fn(&mut [i32])| {
        let faults = sieve().faults(&events(3, 200, |index, event| {
            if index < 10 {
                change(event)
            }
        }));
        assert!(faults[10..].iter().all(Option::is_none) && faults[..10].iter().all(|&fault| fault == faults[0]));
        faults[0]
    };
    // The middle of a free input's range is wrong only by repeating.
    assert_eq!(blamed(|event| event[3] = 6001), Some(Fault { input: 3, stuck_at: Some(6001) }));
    assert_eq!(blamed(|event| event[1] = 0), Some(Fault { input: 1, stuck_at: Some(0) }));
    assert_eq!(blamed(|event| event[1] *= 2), Some(Fault { input: 1, stuck_at: None }));
}

#[test]
fn one_constant_event_is_enough_to_make_a_sieve() {
    let faults = Sieve::new(&Events::new(2, vec![7, 7])).faults(&Events::new(2, vec![7, 8, 7, 900]));
    assert_eq!(faults, [None, Some(Fault { input: 1, stuck_at: None })]);
}

#[test]
fn broken_inputs_stop_the_loop_by_their_share_of_all_events_even_under_a_prescale() {
    let mut gate = gate(0.0005);
    let missed = events(4, 40, |index, event| event[2] = if index < 20 { 77 } else { event[2] });
    let empty = Backlog { waiting: missed.select([]), broken: missed.select([]) };
    let mut judge = |events, misses| gate.judge(Counts { events, misses, dropped: 0 }, &missed, &empty).outcome;
    let backlog = judge(100_000, 40).unwrap();
    assert_eq!((&backlog.broken, &backlog.waiting), (&missed.select(0..20), &missed.select(20..40)));
    let stop = judge(100_000, 400).unwrap_err();
    assert!(!stop.jumped && stop.blame.is_some_and(|blame| (blame.fault.input, blame.misses) == (2, 20)));

    // Misses that are read twice count once, and what looked broken stays out.
    assert_eq!(gate.judge(Counts { events: 100_000, misses: 40, dropped: 0 }, &missed, &backlog).outcome, Ok(backlog));
}

#[test]
fn a_trigger_that_misses_a_quarter_of_its_events_still_has_an_alarm() {
    let (mut gate, missed) = (gate(0.25), events(5, 100, |_, _| ()));
    let empty = Backlog { waiting: missed.select([]), broken: missed.select([]) };
    let stops = |misses| gate.judge(Counts { events: 10_000, misses, dropped: 0 }, &missed, &empty).outcome.is_err();
    assert_eq!([2500, 5000, 7000].map(stops), [false, false, true]);
}

#[test]
fn a_code_with_a_raised_guard_waits_for_a_drift_and_must_outnumber_its_broken_events() {
    // The code is one guard, which is raised when input 0 is positive.
    let neurons = vec![Neuron { clamp: Range::new(0, 1), ..Neuron::IDENTITY }];
    let layer = Layer { weights: vec![1, 0, 0, 0, 0, 0], neurons, rounding: Rounding::Floor };
    let chain = Chain::new(vec![Range::of_bits(16, true); 6], vec![layer]).unwrap();
    let early_exit = EarlyExit { roles: vec![Role::Guard], ..EarlyExit::exact(chain, 0) };
    let table = Table::build(Layout::new(1, 16, 1).unwrap(), &Default::default(), None).unwrap();
    let (golden, mut gate, missed) = (Golden::new(&early_exit, &table), gate(0.0005), events(6, 40, |_, _| ()));
    let [ordinary, raised] = [false, true].map(|up| missed.select((0..40).filter(|&at| (missed.row(at)[0] > 0) == up)));
    let backlog = Backlog { waiting: missed.clone(), broken: missed.select([]) };
    for (events, admitted) in [(400_000, &ordinary), (20_000, &missed)] {
        gate.judge(Counts { events, misses: 40, dropped: 0 }, &missed, &backlog).outcome.unwrap();
        assert_eq!(&gate.admitted(&golden, &backlog), admitted);
    }
    assert_eq!(gate.admitted(&golden, &Backlog { broken: raised, ..backlog }), ordinary);
}
