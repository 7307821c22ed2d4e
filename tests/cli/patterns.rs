//! EMP pattern files.

use crate::{Desk, number};

/// Three frames to an event, on links 4 and 9. `mass` and `fingerprint` pass from one frame into the next.
const LAYOUT: &str = r#"
frames_per_event = 3
input = [
  { name = "pt", link = 4, bit = 0 },
  { name = "mass", link = 4, bit = 56 },
  { name = "tau21", link = 4, frame = 2, bit = 0 },
  { name = "tau32", link = 4, frame = 2, bit = 32 },
  { name = "girth", link = 9, bit = 0 },
  { name = "multiplicity", link = 9, bit = 32 },
  { name = "zg", link = 9, frame = 1, bit = 0 },
  { name = "charge_fraction", link = 9, frame = 1, bit = 32 },
  { name = "tag", link = 9, frame = 2, bit = 4 },
]
output = [
  { name = "decision", link = 70, bit = 0 },
  { name = "hit", link = 70, bit = 8 },
  { name = "fingerprint", link = 70, bit = 32 },
  { name = "tag", link = 70, frame = 2, bit = 0 },
]
"#;

fn word(text: &str, frame: usize, column: usize) -> u64 {
    let row = text.lines().find(|line| line.starts_with(&format!("Frame {frame:04}"))).unwrap();
    u64::from_str_radix(row.split_whitespace().nth(3 + 2 * column).unwrap(), 16).unwrap()
}

#[test]
fn the_default_layout_replays_to_the_expected_output_after_the_latency() {
    let desk = Desk::new();
    desk.json("patterns trigger --out emp");
    let seen = desk.json("sim trigger --patterns emp/input.txt --out seen.txt");
    let found = desk.json("patterns compare emp/expected.txt seen.txt");
    assert_eq!((&found["offset"], &found["frames"]), (&seen["latency_cycles"], &seen["events"]));
    assert!(number(&found["offset"]) > 0.0 && seen["interval_cycles"] == 1);

    // CMSSW's reader wants these very prefixes, and two or more spaces between cells.
    let text = desk.read("emp/expected.txt");
    let lines: Vec<&str> = text.lines().collect();
    let metadata = "Metadata: (strobe,) start of orbit, start of packet, end of packet, valid";
    assert_eq!(lines[..4], ["ID: toy", metadata, "", "      Link              000                    001"]);
    assert_eq!(lines[4], format!("Frame 0000    1111 {:016x}  1111 {:016x}", word(&text, 0, 0), word(&text, 0, 1)));
    assert!(lines[14].starts_with("Frame 0010    0111 "));
}

#[test]
fn a_declared_layout_puts_each_field_in_its_place_and_names_the_one_that_differs() {
    let desk = Desk::new();
    desk.write("links.toml", LAYOUT);
    desk.json("patterns trigger --events test.csv --count 50 --layout links.toml --out emp");
    desk.json("run trigger --events test.csv --out run.csv");
    let (input, expected) = (desk.read("emp/input.txt"), desk.read("emp/expected.txt"));
    let trigger = phaze_flow::Trigger::open(&desk.path("trigger")).unwrap();
    let events = phaze_flow::Source::new([desk.path("test.csv")]).read(&trigger.manifest.features).unwrap().events;
    let mass = (word(&input, 21, 0) >> 56) | (word(&input, 22, 0) << 8);
    assert_eq!((mass as i32, word(&input, 23, 1)), (events.row(7)[1], 7 << 4));
    let (first, second) = (word(&expected, 21, 0), word(&expected, 22, 0));
    let row = format!("{},{},{}", (first >> 32) | (second << 32), (first >> 8) & 1, first & 0xff);
    assert_eq!(desk.read("run.csv").lines().nth(8), Some(&*row));

    let latency = number(&desk.json("sim trigger --patterns emp/input.txt --out seen.txt")["latency_cycles"]) as usize;
    let (seen, offset) = (desk.read("seen.txt"), latency + 2);
    assert_eq!(desk.json("patterns compare emp/expected.txt seen.txt")["offset"], offset);
    for (frame, bit, field) in [(0, 8, "hit"), (22, 3, "fingerprint"), (23, 1, "tag"), (23, 40, "bit 40")] {
        let (row, old) = (format!("Frame {:04}", frame + offset), word(&seen, frame + offset, 0));
        let line = seen.lines().find(|line| line.starts_with(&row)).unwrap();
        desk.write("bad.txt", seen.replace(line, &format!("{}{:016x}", &line[..line.len() - 16], old ^ (1 << bit))));
        let found = desk.exits(1, "patterns compare emp/expected.txt bad.txt");
        let first = &found["first_mismatch"];
        assert_eq!((&found["mismatches"], &found["offset"]), (&1.into(), &offset.into()));
        assert_eq!(
            (&first["frame"], &first["link"], &first["field"]),
            (&(frame + offset).into(), &70.into(), &field.into())
        );
    }
    desk.write("short.txt", &seen[..seen.rfind("Frame").unwrap()]);
    assert_eq!(desk.exits(1, "patterns compare emp/expected.txt short.txt")["first_mismatch"]["field"], "valid");
    let extra = format!("{seen}Frame {:04}    0001 {:016x}\n", 150 + offset, 0);
    desk.write("long.txt", extra);
    assert_eq!(desk.exits(1, "patterns compare emp/expected.txt long.txt")["mismatches"], 1);

    let strobed = seen.replace("    0", "    10").replace("  1070", "  070").replace('\n', "\r\n\r\n");
    desk.write("saved.txt", format!("\u{feff}# A capture\n{strobed}Frame {:04}    00001 {:016X}", 150 + offset, 0xab));
    desk.json("patterns compare emp/expected.txt saved.txt");
}

#[test]
fn packets_keep_their_gap_and_their_offset() {
    let desk = Desk::new();
    desk.write("links.toml", format!("gap = 2\noffset = 9\n{LAYOUT}"));
    assert_eq!(desk.json("patterns trigger --count 3 --layout links.toml --offset 4 --out emp")["frames"], 17);
    for file in ["emp/input.txt", "emp/expected.txt"] {
        let text = desk.read(file);
        let flags: Vec<&str> = text.lines().skip(4).map(|line| line.split_whitespace().nth(2).unwrap()).collect();
        let expected = "0000 0000 0000 0000 1101 0001 0011 0000 0000 0101 0001 0011 0000 0000 0101 0001 0011";
        assert_eq!(flags.join(" "), expected);
    }
    assert!(desk.read("emp/layout.toml").contains("gap = 2\noffset = 4\n"));
    let seen = desk.json("sim trigger --patterns emp/input.txt --out seen.txt");
    let found = desk.json("patterns compare emp/expected.txt seen.txt");
    assert_eq!(
        (&seen["interval_cycles"], number(&found["offset"])),
        (&5.into(), number(&seen["latency_cycles"]) + 2.0)
    );
    desk.refuses("patterns trigger --gap 5000 --out other", &["`gap`", "at most"]);
}

#[test]
fn bad_layouts_and_files_are_refused() {
    let desk = Desk::new();
    let changes = [
        ("bit = 56", "bit = 8", "overlap"),
        ("\"zg\"", "\"zq\"", "no field \"zq\""),
        ("{ name = \"pt\", link = 4, bit = 0 },", "", "\"pt\" has no place"),
        ("frame = 2, bit = 4", "frame = 2, bit = 60", "does not fit"),
        ("link = 70, bit = 8", "link = 70, bit = 8, bits = 2", "must have 1 bit,"),
        ("frames_per_event", "frames", "unknown field"),
    ];
    for (old, new, words) in changes {
        desk.write("links.toml", LAYOUT.replace(old, new));
        desk.refuses("patterns trigger --layout links.toml --out emp", &[words]);
    }
    desk.refuses("patterns trigger --out trigger", &["is a trigger"]);
    desk.json("patterns trigger --count 3 --out emp");
    let input = desk.read("emp/input.txt");
    let damaged = [
        (input.replace("Frame 0001", "Frame 0002"), "line 6"),
        (input.replacen("0111 ", "0110 ", 1), "frame 1 is not valid on every link"),
        (input.replacen("0111 ", "0111 0", 1), "line 6, link 0"),
        (input.replacen(" 001", " 101", 1), "no link 1"),
        (input.replace("111 ", "000 "), "nothing to compare"),
        ("Board CMSSW\n".into(), "EMPv2"),
    ];
    for (text, words) in damaged {
        desk.write("bad.txt", text);
        desk.refuses("sim trigger --patterns bad.txt", &["bad.txt", words]);
    }
}
