//! Text as people save it.

use phaze_events::{Source, read_labels};

use crate::{assert_refused, quarters, written};

#[test]
fn dialects_give_the_clean_file_s_events() {
    let clean = "pt,eta\n1.5,-2\n3,0.25\n";
    let utf16: Vec<u8> = "\u{feff}".encode_utf16().chain(clean.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let texts = [
        clean,
        "1.5,-2\n3,0.25",
        "\u{feff}PT,Eta\r\n1.5,-2\r\n3,0.25\r\n",
        "pt;eta\n1,5;-2\n3;0,25\n",
        "eta\tpt\n-2\t1.5\n.25\t3e0\n",
        "  pt   eta\n 1.5    -2\n   3  0.25\n",
        "Run 7 jets,\n,\n\npt,eta\n1.5,-2\n,\n\n3,0.25\n,\n",
        "# made in 2024\n# pt,eta\n1.5,-2\n# a remark\n3,0.25\n",
        "\"pt\",\"eta\",\n\"1.5\", \u{2212}2 ,\n+3,0.25,\n",
        ",pt,eta,class\n7,1.5,-2,\"a, b\"\n9,3,0.25,\n",
        "pt,eta\n1.5,-2\npt,eta\n3,0.25\n",
        "pt,eta\r1.5,-2\r3,0.25\r",
        "\"pt\",\"eta\"\r\n\"1.5\",\"-2\"\r\n3,0.25",
        "pt,note,eta,\n1.5,,-2,7\n3,,0.25,8\n",
        "0,1\n1.5,-2\n3,0.25\n",
        "pt,eta,m\nGeV,1,GeV\n1.5,-2,7\n3,0.25,8\n",
        "pt,eta\n-,-\n1.5,-2\n3,0.25\n",
        "pt   eta\n---- ----\n1.5  -2\n3    0.25\n",
        "Run 7,,\nday,pt,eta\n2024-01-31,1.5,-2\n2024-02-01,3,0.25\n",
        "detector,toy\nrun,7\npt,eta\n1.5,-2\n3,0.25\n",
    ];
    for bytes in texts.map(str::as_bytes).into_iter().chain([&utf16[..]]) {
        let (_folder, source) = written(bytes);
        let values = source.read(&quarters(&["pt", "eta"])).map(|loaded| loaded.events.values().to_vec());
        assert_eq!(values.map_err(|error| error.to_string()), Ok(vec![6, -8, 12, 1]), "{}", bytes.escape_ascii());
    }
}

#[test]
fn faults_are_named_with_their_place() {
    let cases = [
        ("", "the file is empty"),
        ("\n\n", "no events"),
        ("pt,eta\n", "no events"),
        ("pt,eta\n1,2\n#DIV/0!,4\n", "line 3, column \"pt\": \"#DIV/0!\" is not a number"),
        ("pt,eta\n1,2\n3,4\n5", "line 4 has 1 cells; expected 2"),
        ("pt,eta\r\n1,2\r\n\r\n3,4,5\r\n6,7\r\n", "line 4 has 3 cells; expected 2"),
        ("pt,eta\n1,2\n3,nan\n", "line 3, column \"eta\": the value is missing or NaN"),
        (",2\n3,4\n", "line 1, column 0: the value is missing or NaN"),
        ("1,x,3\n3,4,5\n", "line 1, column 1: \"x\" is not a number"),
        ("pt,eta\n1,1e39\n", "infinite as a float32"),
        ("pt;eta\n1,250;2\n3,500;4\n", "line 2, column \"pt\": \"1,250\" is not a number"),
        ("pt;eta\n1.250;2,5\n", "\"1.250\" is not a number such as -1234,5"),
        ("pt,eta\n1 GeV,2\n3 GeV,4\n", "\"1 GeV\" is not a number"),
        ("pt,eta\n#DIV/0!,2\n3,4\n5,6\n", "line 2, column \"pt\": \"#DIV/0!\" is not a number"),
        ("pt,eta\n#DIV/0!,1\n3,4\n5,6\n", "line 2, column \"pt\": \"#DIV/0!\" is not a number"),
        ("a,b,c\n1D0,2D0,3\n4,5,6\n", "line 2, column \"a\": \"1D0\" is not a number"),
        ("1 2 3\n4\t5\t6\n7\t8\t9\n", "line 1 has 1 cells; expected 3, parted by tabs"),
        ("class,pt\nb,1\nc,2\nTotal,3\n", "line 4 begins with \"Total\""),
        ("a,b,c\n1,2,3,4\n", "the header names 3 columns, but the rows have 4"),
    ];
    for (text, expected) in cases {
        assert_refused(written(text).1.scan(0), expected);
    }
}

#[test]
fn dates_and_times_are_no_features() {
    let (_folder, source) = written("day,pt,at\n2024-01-31,-1e-3,12:00:01\n01/02/2024,2,12:00:02\n");
    assert_eq!(source.scan(0).unwrap().names.unwrap(), ["pt"]);
}

#[test]
fn labels_are_spelled_as_features_are() {
    let classes = |text: &str| {
        let (_folder, source) = written(text);
        let loaded = Source { labels: Some("y".into()), ..source }.read(&quarters(&["x"]))?;
        loaded.labels.unwrap().classes(None)
    };
    assert_eq!(classes("x,y\n1,True\n2,True\n").unwrap(), [1, 1]);
    assert_eq!(classes("x;y\n1,5;10,0\n2;2,0\n").unwrap(), [10, 2]);
    assert_eq!(classes("x,y\n1,none\n2,top\n").unwrap(), [0, 1]);
    assert_refused(classes("x,y\n1,0\n2,NA\n3,2\n"), "line 3: the label is missing");
}

#[test]
fn columns_without_names_are_chosen_by_position() {
    let (_folder, source) = written("1\t5\t6\t7\n-1\t8\t9\t10\n");
    let source = Source { columns: vec!["3".into(), "1-2".into()], labels: Some("0".into()), ..source };
    let loaded = source.read(&quarters(&[""; 3])).unwrap();
    assert_eq!(loaded.events.values(), [28, 20, 24, 40, 32, 36]);
    assert_eq!(loaded.labels.unwrap().classes(None).unwrap(), [1, 0]);
}

#[test]
fn a_list_of_text_labels_may_have_a_header() {
    for text in ["g\nh\ng\n", "class\ng\nh\ng\n", "2b\n4top\n2b\n", "y\n0.0\n1.0\n0\n"] {
        assert_eq!(read_labels(written(text).1.parts[0].clone()).unwrap().classes(None).unwrap(), [0, 1, 0]);
    }
}
