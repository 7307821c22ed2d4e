//! Which columns become the features.

use std::sync::Arc;

use phaze_events::{Array, Beside, Data, Input, Source, Values, read_scores};

use phaze_net::Events;

use crate::{assert_refused, files, quarters, written};

fn inputs(inputs: &[(&str, &[usize])]) -> Vec<Input> {
    inputs.iter().map(|&(name, shape)| Input { name: name.into(), shape: shape.into() }).collect()
}

/// The features' names, and the first event as a trigger reads it later, without the model.
fn first(source: &Source, model: &[(&str, &[usize])]) -> (Vec<String>, Vec<f64>) {
    let survey = source.for_inputs(inputs(model)).scan(0).unwrap();
    let features = survey.features();
    let events = source.read(&features).unwrap().events;
    let values = events.row(0).iter().zip(&features).map(|(&raw, feature)| feature.format.value(raw));
    (survey.names.unwrap_or_default(), values.collect())
}

#[test]
fn several_inputs_find_their_columns_by_name() {
    let (_folder, source) = written("mass,jet_1,x,PT,jet_0\n1,2,3,4,5\n");
    let (names, values) = first(&source, &[("pt:0", &[1]), ("jet", &[2]), ("mass", &[])]);
    assert_eq!((names.join(" "), values), ("PT jet_0 jet_1 mass".into(), vec![4.0, 5.0, 2.0, 1.0]));
    let scan = |model: &[(&str, &[usize])]| source.for_inputs(inputs(model)).scan(0);
    assert_refused(scan(&[("pt", &[1]), ("width", &[1])]), "lacks the model's inputs \"width\"");
    assert_refused(scan(&[("a", &[2]), ("b", &[3])]), "lacks the model's inputs \"a\", \"b\"");
    assert_refused(scan(&[("pt", &[1]), ("jet", &[3])]), "\"jet\" has 2 values an event");
    let renamed = Source { columns: vec!["x".into(), "mass".into()], ..source.clone() };
    assert_eq!(first(&renamed, &[("a", &[1]), ("b", &[1])]).1, [3.0, 1.0]);
    assert_eq!(first(&renamed, &[("mass", &[1]), ("x", &[1])]).1, [1.0, 3.0]);
    let other_model = source.for_inputs(inputs(&[("mass", &[1]), ("x", &[1])]));
    assert_refused(other_model.scan_as(&quarters(&["x", "mass"]), 0), "in another order");
}

#[test]
fn one_input_and_files_without_names_go_by_position() {
    let (_folder, source) = written("y,x\n1,2\n");
    assert_eq!(first(&source, &[("x", &[2])]).1, [1.0, 2.0]);
    assert_eq!(first(&source, &[("x", &[1])]).1, [2.0]);
    let (_folder, source) = written("1.5,2,3\n");
    let (names, values) = first(&source, &[("pt", &[1]), ("jet", &[2])]);
    assert_eq!((names.join(" "), values), ("pt jet[0] jet[1]".into(), vec![1.5, 2.0, 3.0]));
}

#[test]
fn several_inputs_find_their_arrays_by_name() {
    let source = Source::new([files().join("inputs.npz")]);
    let (names, values) = first(&source, &[("jet", &[2]), ("tracks", &[3, 2]), ("pt", &[1])]);
    assert_eq!(names[..4], ["jet[0]", "jet[1]", "tracks[0][0]", "tracks[0][1]"]);
    assert_eq!(values, [-3.5, -0.25, 0.0, 1.0, 2.0, 3.0, 4.0, 5.0, -10.0]);
    let scan = |model: &[(&str, &[usize])]| source.for_inputs(inputs(model)).scan(0);
    assert_refused(scan(&[("jet", &[2]), ("hits", &[5])]), "lacks the model's inputs \"hits\"");
    assert_refused(scan(&[("a", &[2]), ("b", &[5])]), "it lacks \"a\", \"b\"");
    assert_refused(scan(&[("jet", &[2]), ("tracks", &[2, 3])]), "transpose the events");
    assert_refused(scan(&[("x", &[2, 3])]), "transpose the events");
}

#[test]
fn an_event_has_the_shape_of_its_array_or_its_objects() {
    let shape = |source: Source, columns: &[&str]| {
        Source { columns: columns.iter().map(|&name| name.into()).collect(), ..source }.scan(0).unwrap().shape
    };
    let file = |name| Source::new([files().join(name)]);
    assert_eq!(shape(file("inputs.npz:tracks"), &[]), [3, 2]);
    assert_eq!(shape(file("inputs.npz:tracks"), &["0-3"]), [4]);
    assert_eq!(shape(file("inputs.npz"), &["tracks[:2]"]), [2, 2]);
    assert_eq!(shape(file("inputs.npz"), &["jet", "pt"]), [3]);
    let (_folder, source) = written("a[0],a[1],a[2],b[0],b[1]\n1,2,3,4,5\n");
    assert_eq!(shape(source.clone(), &["a[:2]", "b[:2]"]), [2, 2]);
    let objects = Source { columns: vec!["a[:2]".into(), "b[:2]".into()], ..source.clone() };
    assert_eq!(first(&objects, &[("x", &[2, 2])]).1, [1.0, 4.0, 2.0, 5.0]);
    assert_refused(Source { columns: vec!["b[:3]".into()], ..source }.scan(0), "has 2 objects; expected at least 3");
}

#[test]
fn scores_labels_and_weights_in_the_event_file_are_no_features() {
    let path = |name: &str| files().join(name).display().to_string();
    for (events, scores) in [
        ("frame.csv", "frame.csv:weight,label"),
        ("frame.csv", "../files/frame.csv:6"),
        ("snappy.parquet", "snappy.parquet:weight"),
        ("columns.npz", "columns.npz:weight"),
        ("columns.h5", "columns.h5:/events/weight"),
        ("table.h5", "table.h5:table/weight"),
        ("table.h5:table", "table.h5:weight"),
    ] {
        let source = Source { scores: Some(path(scores).into()), ..Source::new([path(events)]) };
        let names = source.scan(0).unwrap().names.unwrap();
        assert!(names.len() == 4 && !names.contains(&"weight".into()), "{scores}: {names:?}");
    }
    assert_eq!(read_scores(path("table.h5:weight")).unwrap().values[..3], [-1.0, 0.0, 1.0]);
    let source = Source { weights: Some(path("frame.csv:weight").as_str().into()), ..Source::new([path("frame.csv")]) };
    assert_eq!(source.scan(0).unwrap().width, 4);
    let source = Source { scores: Some(path("inputs.npz:jet").into()), ..Source::new([path("inputs.npz")]) };
    assert_eq!(source.scan(0).unwrap().shape, [3, 2]);
    let elsewhere = Source { scores: Some(path("columns.npz:weight").into()), ..Source::new([path("frame.csv")]) };
    assert_eq!(elsewhere.scan(0).unwrap().width, 5);
}

#[test]
fn events_in_memory_are_read_as_a_file_is() {
    let numbers = |values: &[f32]| Values::F32(Arc::new(values.to_vec()));
    let array = |name: &str, values: Values, rows: usize, offsets| Array {
        name: Some(name.into()),
        values,
        shape: vec![rows],
        offsets,
    };
    let arrays = vec![
        array("b", numbers(&[1.0, 3.0]), 2, None),
        array("a", Values::F64(Arc::new([2.5, 4.0])), 2, None),
        array("y", Values::Text(Arc::new(["top", "qcd"].map(String::from))), 2, None),
        array("pt", numbers(&[5.0, 6.0, 7.0, 8.0]), 4, Some(vec![0, 3, 4])),
    ];
    let frame = Source::new([Data::Memory { name: "frame".into(), arrays }]);
    let weights = Some(Beside::Apart(Data::matrix("weights", numbers(&[0.5, 2.0]), vec![2])));
    let labelled =
        Source { labels: Some("y".into()), weights, versus: vec!["pt[1]".into(), "a".into()], ..frame.clone() };
    let loaded = labelled.read(&quarters(&["a", "b"])).unwrap();
    assert_eq!(loaded.events.values(), [10, 4, 16, 12]);
    assert_eq!(loaded.labels.unwrap().classes(None).unwrap(), [1, 0]);
    assert_eq!((loaded.weights, loaded.versus), (Some(vec![0.5, 2.0]), vec![vec![6.0, 0.0], vec![2.5, 4.0]]));
    assert_eq!(frame.read(&quarters(&["pt[0]", "pt[1]"])).unwrap().events.values(), [20, 24, 32, 0]);
    // A quantity to plot against is a feature only if the others are too few.
    let versus = Source { versus: vec!["b".into()], ..frame };
    assert_eq!(versus.read(&quarters(&[""])).unwrap().events.values(), [10, 16]);
    assert_eq!(versus.read(&quarters(&["", ""])).unwrap().events.values(), [4, 10, 12, 16]);
    let matrix = |shape: &[usize]| Source::new([Data::matrix("matrix", numbers(&[0.0; 6]), shape.into())]).scan(0);
    assert_eq!(matrix(&[1, 3, 2]).unwrap().shape, [3, 2]);
    assert_refused(matrix(&[3, 3]), "do not fill the shape [3, 3]");
    let events = Events::new(2, vec![-7, 8, 9, 10]);
    assert_eq!(Source::of_integers(&events).read(&quarters(&["a", "b"])).unwrap().events, events);
}

#[test]
fn the_numbers_of_runs_and_events_are_features_only_if_asked_for() {
    let (_folder, source) = written("run,luminosityBlock,Event_Number,pt,event_energy\n1,2,3,4,5\n");
    assert_eq!(source.scan(0).unwrap().names.unwrap(), ["pt", "event_energy"]);
    assert_eq!(source.read(&quarters(&["run", "pt"])).unwrap().events.values(), [4, 16]);
    assert_refused(source.read(&quarters(&[""; 5])), "an event's number: \"run\"");
}
