//! The command line, as a user drives it.

mod bad_input;
mod certificates;
mod custody;
mod devices;
mod emulator;
mod evaluate;
mod firmware;
mod folders;
mod ghost;
mod language;
mod manual;
mod meanings;
mod outside_data;
mod patterns;
mod points;
mod rates;
mod repeats;
mod report;
mod secrecy;
mod stored;
mod students;
mod synth;
mod triggers;
mod updates;
mod watch;

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use serde_json::Value;
use tempfile::TempDir;

struct Outcome {
    status: i32,
    stdout: String,
    stderr: String,
}

/// A folder in which commands run.
struct Desk(TempDir);

/// The toy's files, its trigger in `trigger`, and the same with a certificate in `proved`.
static TOY: LazyLock<PathBuf> = LazyLock::new(|| {
    let scratch = Desk::empty();
    scratch.json("example --out toy");
    let desk = Desk::holding(&scratch.path("toy"));
    desk.json("build --model model.onnx --events build.csv --labels class --config phaze.toml --out trigger");
    copy(&desk.path("trigger"), &desk.path("proved"));
    desk.json("prove proved --events build.csv");
    desk.keep("toy")
});

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    assert!(Command::new("cp").arg("-R").arg(from.join(".")).arg(to).status().unwrap().success());
}

impl Desk {
    fn empty() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A new desk with a copy of `folder`'s files.
    fn holding(folder: &Path) -> Self {
        let desk = Self::empty();
        copy(folder, desk.0.path());
        desk
    }

    /// A desk with its own copy of the toy.
    fn new() -> Self {
        Self::holding(&TOY)
    }

    /// A copy of its files that outlasts it, for several tests to start from.
    fn keep(&self, name: &str) -> PathBuf {
        let home = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        _ = fs::remove_dir_all(&home);
        copy(self.0.path(), &home);
        home
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    fn edit(&self, name: &str, change: impl FnOnce(&str) -> String) {
        let (before, path) = (self.read(name), self.path(name));
        let after = change(&before);
        assert_ne!(before, after, "{name} did not change");
        fs::write(path, after).unwrap();
    }

    /// Every file under `name` with its content, in order.
    fn tree(&self, name: &str) -> Vec<(PathBuf, Vec<u8>)> {
        let files = walkdir::WalkDir::new(self.path(name)).sort_by_file_name().into_iter().map(Result::unwrap);
        let files = files.filter(|entry| entry.file_type().is_file());
        files
            .map(|entry| (entry.path().strip_prefix(self.path(name)).unwrap().into(), fs::read(entry.path()).unwrap()))
            .collect()
    }

    /// The same without what is random: the key, and the masked proofs of a hiding certificate.
    fn fixed_tree(&self, name: &str) -> Vec<(PathBuf, Vec<u8>)> {
        let is_random =
            |name: &str| ["proof.key", "registration", "batch-", "votes-"].iter().any(|it| name.starts_with(it));
        let mut files = self.tree(name);
        files
            .iter_mut()
            .filter(|(path, _)| is_random(path.file_name().unwrap().to_str().unwrap()))
            .for_each(|it| it.1.clear());
        files
    }

    /// `phaze` with `arguments`, which are parted by spaces.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_phaze"));
        command.args(arguments.split(' ')).current_dir(self.0.path());
        command
    }

    fn run(&self, arguments: &str) -> Outcome {
        finish(&mut self.command(arguments))
    }

    /// The JSON output of a command that must exit with `status`.
    fn exits(&self, status: i32, arguments: &str) -> Value {
        let outcome = self.run(&format!("{arguments} --json"));
        assert_eq!(outcome.status, status, "phaze {arguments}\n{}{}", outcome.stderr, outcome.stdout);
        serde_json::from_str(&outcome.stdout).unwrap()
    }

    fn json(&self, arguments: &str) -> Value {
        self.exits(0, arguments)
    }

    /// Checks that a command exits with 2 and one error that has all of `words`, and changes no file.
    fn refuses(&self, arguments: &str, words: &[&str]) {
        let (before, outcome) = (self.tree("."), self.run(arguments));
        assert_eq!(
            (outcome.status, outcome.stderr.matches("error: ").count()),
            (2, 1),
            "phaze {arguments}\n{}",
            outcome.stderr
        );
        assert!(words.iter().all(|word| outcome.stderr.contains(word)), "{words:?} are not all in: {}", outcome.stderr);
        assert!(outcome.stdout.is_empty() && before == self.tree("."), "phaze {arguments} left output");
    }

    /// Builds the toy with more top-level `keys` and more `tables` in its settings.
    fn build_with(&self, keys: &str, tables: &str, out: &str) -> Value {
        self.write("other.toml", format!("{keys}\n{}\n{tables}", self.read("phaze.toml")));
        self.json(&format!(
            "build --model model.onnx --events build.csv --labels class --config other.toml --out {out}"
        ))
    }
}

fn finish(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    let text = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap();
    Outcome { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}
