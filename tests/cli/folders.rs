//! What a command locks, replaces and refuses to overwrite.

use std::{
    fs::{self, File, Permissions},
    os::unix::{
        fs::{PermissionsExt, symlink},
        process::ExitStatusExt,
    },
    process::{Child, Command, Stdio},
    time::Duration,
};

use crate::Desk;

const RETUNE: &str = "retune proved --config bits.toml --events build.csv";
const BUILD: &str = "build --model model.onnx --events build.csv";

impl Desk {
    fn with_bits() -> Self {
        let desk = Self::new();
        desk.write("bits.toml", "[[bit]]\nname = 'top'\nsignal = ['top']\nthreshold = 0.9");
        desk
    }

    fn pipe(&self, name: &str) {
        _ = fs::remove_file(self.path(name));
        assert!(Command::new("mkfifo").arg(self.path(name)).status().unwrap().success());
    }

    fn chmod(&self, name: &str, mode: u32) {
        fs::set_permissions(self.path(name), Permissions::from_mode(mode)).unwrap();
    }

    /// The hidden names of drafts and locks, anywhere on the desk.
    fn litter(&self) -> Vec<String> {
        let names =
            walkdir::WalkDir::new(self.path(".")).into_iter().flatten().map(|entry| entry.file_name().to_owned());
        names
            .flat_map(|name| name.into_string())
            .filter(|name| name.starts_with(".phaze-") && name != ".phaze-files")
            .collect()
    }

    /// Starts `command`, and stops it as soon as it has a hidden name that contains `part`.
    fn stopped_at(&self, command: &mut Command, part: &str) -> Stopped {
        let mut running = Stopped(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        loop {
            running.signal("STOP");
            if self.litter().iter().any(|name| name.contains(part)) {
                return running;
            }
            running.signal("CONT");
            std::thread::sleep(Duration::from_millis(2));
            assert!(running.0.try_wait().unwrap().is_none(), "it ended without a {part}");
        }
    }
}

struct Stopped(Child);

impl Stopped {
    fn signal(&self, name: &str) {
        assert!(Command::new("sh").args(["-c", &format!("kill -{name} {}", self.0.id())]).status().unwrap().success());
    }

    fn end(mut self, signal: &str) -> std::process::ExitStatus {
        self.signal(signal);
        self.signal("CONT");
        self.0.wait().unwrap()
    }
}

impl Drop for Stopped {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn a_second_writer_is_refused_at_once_and_readers_go_on() {
    let desk = Desk::with_bits();
    let whole = phaze_flow::output::Folder::new(&desk.path("proved"), phaze_flow::output::Kind::Trigger).unwrap();
    for writer in [
        &format!("{BUILD} --out proved"),
        &format!("{RETUNE} --out proved"),
        "update trigger --events test.csv --out proved",
        "prove proved --events build.csv",
        "prove proved --events build.csv --shard 1/2",
        "run trigger --events test.csv --out proved/run.csv",
    ] {
        desk.refuses(writer, &["another phaze"]);
    }
    desk.json("run proved --events test.csv --out run.csv");
    desk.json("verify proved");
    drop(whole);
    let _file = phaze_flow::output::OutputFile::new(&desk.path("run.csv"), &[]).unwrap();
    desk.refuses("run proved --events absent.csv --out run.csv", &["another phaze"]);
}

#[test]
fn shards_run_side_by_side_and_keep_out_a_merge_and_a_rebuild() {
    let desk = Desk::new();
    let _shard = phaze_files::Lock::shared(&desk.path("trigger/proving")).unwrap();
    desk.refuses("prove trigger --events build.csv --merge", &["another phaze"]);
    desk.refuses(&format!("{BUILD} --out trigger"), &["another phaze"]);
    desk.json("prove trigger --events build.csv --shard 1/2");
}

#[test]
fn an_interrupt_leaves_the_old_folder_and_no_hidden_copy() {
    let desk = Desk::new();
    desk.write("trigger/notes.txt", "mine");
    let (before, update) = (desk.tree("."), "update proved --events test.csv --out trigger");
    for (name, number) in [("TERM", 15), ("INT", 2), ("HUP", 1)] {
        // The test itself may have been started with these signals ignored.
        let mut command = Command::new("env");
        command
            .args(["--default-signal", env!("CARGO_BIN_EXE_phaze")])
            .args(update.split(' '))
            .current_dir(desk.path("."));
        assert_eq!(desk.stopped_at(&mut command, ".new-").end(name).signal(), Some(number));
        assert!(desk.litter().is_empty() && desk.tree(".") == before, "{name}: {:?}", desk.litter());
    }
    drop(desk.stopped_at(&mut desk.command(update), ".new-"));
    assert!(!desk.litter().is_empty());
    desk.json("run trigger --events test.csv --out run.csv");
    assert!(desk.litter().is_empty());
    let mut nohup = Command::new("nohup");
    nohup.arg(env!("CARGO_BIN_EXE_phaze")).args(update.split(' ')).current_dir(desk.path("."));
    assert!(desk.stopped_at(&mut nohup, ".new-").end("HUP").success());
    assert!(desk.litter().is_empty() && desk.read("trigger/notes.txt") == "mine");
}

#[test]
fn no_output_replaces_an_input_or_what_phaze_stores() {
    let desk = Desk::new();
    fs::hard_link(desk.path("test.csv"), desk.path("hard.csv")).unwrap();
    symlink("test.csv", desk.path("soft.csv")).unwrap();
    symlink("proved/certificate", desk.path("linked")).unwrap();
    fs::rename(desk.path("trigger/votes.json"), desk.path("votes.json")).unwrap();
    symlink("../votes.json", desk.path("trigger/votes.json")).unwrap();
    crate::copy(&desk.path("proved/certificate"), &desk.path("alone"));
    crate::copy(&desk.path("proved"), &desk.path("watch/version-0000"));
    desk.write("watch/log.json", "{}");
    fs::remove_file(desk.path("proved/.phaze-files")).unwrap();
    let cases = [
        ("hard.csv", "an input"),
        ("soft.csv", "an input"),
        ("votes.json", "an input"),
        ("model.onnx", "other data than text"),
        ("proved/map.hex", "part of a trigger"),
        ("proved/synth/ecp5/design.bit", "part of a trigger"),
        ("proved/rtl/new.v", "part of a trigger"),
        ("proved/certificate/statement.bin", "part of a certificate"),
        ("linked/../certificate/map.bin", "part of a certificate"),
        ("alone/new.csv", "part of a certificate"),
        ("watch/log.json", "part of a watch"),
        ("watch/version-0000/map.hex", "part of a trigger"),
    ];
    for (out, words) in cases {
        desk.refuses(&format!("run trigger --events test.csv --out {out}"), &[out, words]);
    }
    desk.write("settings.txt", "");
    desk.refuses("infer --model model.onnx --events test.csv --config settings.txt --out settings.txt", &["an input"]);
    desk.refuses("build --model model.onnx --events trigger/test_events.npy --out trigger", &["an input"]);
    desk.refuses(&format!("{BUILD} --out watch/version-0000"), &["part of a watch"]);
    desk.refuses("patterns trigger --out proved/synth", &["part of a trigger"]);
    desk.json("run trigger --events test.csv --out proved/run.csv");
}

#[test]
fn weights_stay_as_private_as_the_model() {
    let desk = Desk::with_bits();
    desk.chmod("model.onnx", 0o600);
    desk.write("few.csv", desk.read("build.csv").lines().take(300).collect::<Vec<_>>().join("\n"));
    desk.write("more.csv", desk.read("test.csv").lines().take(50).collect::<Vec<_>>().join("\n"));
    desk.write(
        "prefix.toml",
        "classes = ['qcd', 'w', 'top']\nmode = 'prefix'\nexit_depth = 1\n[early_exit]\nsteps = 100",
    );
    desk.json("build --model model.onnx --events few.csv --config prefix.toml --out built");
    desk.json("prove built --events few.csv");
    desk.json("retune built --config bits.toml --events few.csv --out tuned");
    desk.json("update tuned --events more.csv --out updated");
    desk.json("hollow model.onnx --out hollow.onnx");
    desk.json("audit updated --extract extracted.onnx");
    let is_open =
        |name: &std::path::Path| desk.path(".").join(name).metadata().unwrap().permissions().mode() & 0o077 != 0;
    let secret = ["model.bin", "early_exit.json", "rtl", "emulator", "certificate", "proving"];
    for trigger in ["built", "tuned", "updated"] {
        for (name, _) in desk.tree(trigger).iter().filter(|(name, _)| secret.iter().any(|part| name.starts_with(part)))
        {
            assert!(!is_open(&desk.path(trigger).join(name)), "{trigger}/{}", name.display());
        }
        assert_eq!(is_open(&desk.path(trigger).join("map.hex")), is_open("few.csv".as_ref()));
    }
    assert!(!is_open("hollow.onnx".as_ref()) && !is_open("extracted.onnx".as_ref()));
}

#[test]
fn a_pipe_or_a_huge_file_in_a_trigger_is_refused_at_once() {
    let desk = Desk::new();
    let own = desk.read("trigger/.phaze-files");
    for name in own.lines().skip(1).filter(|name| !name.starts_with("emulator") && !name.ends_with(".html")) {
        let name = format!("trigger/{name}");
        let content = fs::read(desk.path(&name)).unwrap();
        let update = || {
            let outcome = desk.run("update trigger --events test.csv --out new");
            assert_eq!(outcome.status, 2, "{name}");
            fs::remove_file(desk.path(&name)).unwrap();
            outcome.stderr
        };
        desk.pipe(&name);
        assert!(update().contains("regular file"), "{name}");
        File::create(desk.path(&name)).unwrap().set_len(1 << 33).unwrap();
        assert!(update().contains("larger than the limit"), "{name}");
        desk.write(&name, content);
    }
    desk.pipe("trigger/votes.json");
    desk.refuses("run trigger --events test.csv --out run.csv", &["votes.json", "regular file"]);
    desk.pipe("proved/certificate/registration.bin");
    assert_eq!(desk.exits(1, "verify proved")["valid"], false);
    desk.pipe("proved/.phaze-files");
    desk.refuses(&format!("{BUILD} --out proved"), &["regular file"]);
}
