//! Automatic and spelled formats, raw integers and the sample.

use std::fmt::Write;

use phaze_events::{Source, parse_format, spell_format, write_npy};
use phaze_net::{Events, Feature, Format, Range};

use crate::{assert_refused, written};

fn automatic(rows: usize, row: impl Fn(f64) -> Vec<f64>) -> (Vec<Format>, Vec<u64>) {
    let mut text = String::new();
    for index in 0..rows {
        writeln!(text, "{}", row(index as f64).iter().map(f64::to_string).collect::<Vec<_>>().join(",")).unwrap();
    }
    let (_folder, source) = written(text);
    let features = source.scan(0).unwrap().features();
    (features.iter().map(|feature| feature.format).collect(), source.read(&features).unwrap().saturations)
}

#[test]
fn each_feature_gets_its_own_scale() {
    let spike = |index: f64, height: f64| if index == 9.0 { height } else { index.sin() };
    let (formats, saturations) = automatic(5000, |index| {
        vec![index.sin() * 1e-6, 1e4 + index.sin(), spike(index, 1e9), spike(index, 12.0), 0.0, 7.5, index * 3.0]
    });
    let reach = |format: &Format| format.step * 32767.0;
    assert!(formats.iter().all(|format| format.range.bits() == 16 && format.step.log2().fract() == 0.0));
    assert!((4e-6..8e-6).contains(&reach(&formats[0])));
    assert!((formats[1].offset - 1e4).abs() < 0.01 && reach(&formats[1]) < 8.1);
    assert_eq!(formats.iter().filter(|format| format.offset != 0.0).count(), 1);
    assert!(reach(&formats[2]) < 65.0, "one wild value must not take the resolution of the rest");
    assert_eq!(formats[6].step, 1.0, "whole numbers stay exact");
    assert_eq!(saturations, [0, 0, 1, 0, 0, 0, 0]);
}

#[test]
fn pixels_are_exact_on_one_scale() {
    let (formats, _) = automatic(300, |index| vec![index % 256.0, 0.0, index % 2.0]);
    assert!(formats.iter().all(|format| format.step == 1.0 && format.offset == 0.0));
}

#[test]
fn the_sample_of_a_sorted_file_is_bounded_uniform_and_seeded() {
    let mut bytes = Vec::new();
    write_npy(&mut bytes, &Events::new(1, (0..400_000).collect())).unwrap();
    let (_folder, source) = written(bytes);
    let sample = source.scan(1).unwrap().sample;
    assert_eq!(sample.len(), 65_536);
    for part in [&sample[..], &sample[..8000]] {
        assert!(
            (part.iter().map(|&value| f64::from(value)).sum::<f64>() / part.len() as f64 - 200_000.0).abs() < 5000.0
        );
    }
    assert!(sample == source.scan(1).unwrap().sample && sample != source.scan(2).unwrap().sample);
}

#[test]
fn raw_integers_come_back_exactly() {
    let (events, mut bytes) = (Events::new(2, vec![i32::MAX, 7, i32::MIN + 1, 8]), Vec::new());
    write_npy(&mut bytes, &events).unwrap();
    let (_folder, source) = written(bytes);
    let source = Source { raw: true, ..source };
    let features =
        ["ap_fixed<32,1>", "ap_fixed<4,2>"].map(|text| Feature { name: None, format: parse_format(text).unwrap() });
    let loaded = source.read(&features).unwrap();
    assert_eq!((loaded.events.values(), loaded.saturations), (&[i32::MAX, 7, i32::MIN + 1, 7][..], vec![0, 1]));
    assert!(source.scan(0).unwrap().calibration(&features).contains(&1.75));
    let (_folder, source) = written("1,2.5\n");
    assert_refused(Source { raw: true, ..source }.read(&features), "2.5 is not a whole number");
}

#[test]
fn formats_are_spelled_as_in_hls() {
    for text in ["ap_fixed<18,13>", "ap_ufixed<8,0>", "ap_fixed<1,-3>", "ap_ufixed<4,9,AP_RND_CONV,AP_SAT>"] {
        assert_eq!(spell_format(&parse_format(text).unwrap()), text);
    }
    let format = parse_format(" AP_FIXED< 8, 4 > ").unwrap();
    assert_eq!((format.range, format.quantise(8.99).raw, format.quantise(-0.01).raw), (Range::new(-128, 127), 127, -1));
    assert_eq!(spell_format(&Format { offset: -2.5, ..format }), "ap_fixed<8,4> - 2.5");
    for text in ["float", "ap_fixed<16>", "ap_fixed<0,0>", "ap_ufixed<32,1>", "ap_fixed<8,4,AP_TRN,AP_WRAP>"] {
        assert_refused(parse_format(text), "is not valid");
    }
}
