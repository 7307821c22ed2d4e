//! Locks, replacements, permissions and reads, on a real file system.

use std::{
    fs::{self, File, Permissions},
    io::{self, ErrorKind},
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering},
};

use phaze_files::{Lock, MARKER, MIB, Pin, Readers, Stage};
use tempfile::TempDir;

fn tree(folder: &Path) -> Vec<String> {
    let entries = walkdir::WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
    entries.map(|entry| entry.unwrap().path().strip_prefix(folder).unwrap().display().to_string()).collect()
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

fn is_busy(lock: io::Result<Lock>) -> bool {
    lock.is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
}

/// Replaces `folder` with one whose files `a` and `b` hold `text`, and keeps all others.
fn replace(folder: &Path, text: &str, meanwhile: impl FnOnce()) {
    let lock = Lock::exclusive(folder).unwrap();
    let mut stage = Stage::new(&lock).unwrap();
    const OWN: [&str; 3] = ["a", "b", MARKER];
    OWN.iter().for_each(|name| stage.add(name.as_ref(), text.as_bytes()).unwrap());
    stage.keep(|name| !OWN.iter().any(|own| name == Path::new(own))).unwrap();
    meanwhile();
    stage.publish().unwrap();
}

fn written_folder() -> (TempDir, PathBuf) {
    let desk = TempDir::new().unwrap();
    let folder = desk.path().join("t");
    replace(&folder, "first", || ());
    (desk, folder)
}

#[test]
fn a_path_has_one_writer_under_any_name_and_the_lock_leaves_nothing() {
    let desk = TempDir::new().unwrap();
    symlink(".", desk.path().join("here")).unwrap();
    let first = Lock::exclusive(&desk.path().join("x/y/out")).unwrap();
    for name in ["x/y/out", "here/x/y/out/", "x/z/../y/./out"] {
        assert!(is_busy(Lock::exclusive(&desk.path().join(name))), "{name}");
    }
    drop((Lock::exclusive(&desk.path().join("x/y/other")).unwrap(), first));
    drop(Lock::exclusive(&desk.path().join("n".repeat(255))).unwrap());
    assert_eq!(tree(desk.path()), ["here"]);
}

#[test]
fn sharers_keep_out_a_sole_writer_until_the_last_has_gone() {
    let desk = TempDir::new().unwrap();
    let work = desk.path().join("work");
    let (first, second) = (Lock::shared(&work).unwrap(), Lock::shared(&work).unwrap());
    drop(first);
    assert!(is_busy(Lock::exclusive(&work)));
    drop(second);
    assert!(tree(desk.path()).is_empty());
    let _sole = Lock::exclusive(&work).unwrap();
    assert!(is_busy(Lock::shared(&work)));
}

#[test]
fn a_folder_is_not_replaced_under_those_who_write_in_it() {
    let (_desk, folder) = written_folder();
    let inside = ["x.csv", "deep/y.csv"].map(|name| Lock::exclusive(&folder.join(name)).unwrap());
    assert!(is_busy(Lock::exclusive(&folder)));
    drop(inside);
    let _whole = Lock::exclusive(&folder).unwrap();
    assert!(is_busy(Lock::exclusive(&folder.join("x.csv"))) && is_busy(Lock::shared(&folder.join("deep/work"))));
}

#[test]
fn the_next_writer_deletes_what_a_killed_one_left_and_nothing_of_a_living_one() {
    let desk = TempDir::new().unwrap();
    let living = Lock::exclusive(&desk.path().join("living")).unwrap();
    let stage = Stage::new(&living).unwrap();
    for name in ["out", "neighbour"] {
        fs::create_dir_all(desk.path().join(format!(".phaze-{name}.new-abcdef/new"))).unwrap();
        File::create(desk.path().join(format!(".phaze-{name}.lock"))).unwrap();
    }
    drop(Lock::exclusive(&desk.path().join("out")).unwrap());
    stage.publish().unwrap();
    drop(living);
    assert_eq!(tree(desk.path()), ["living"]);
}

#[test]
fn a_folder_that_was_set_aside_between_two_renames_is_put_back() {
    let (desk, folder) = written_folder();
    fs::create_dir(desk.path().join(".phaze-t.new-abcdef")).unwrap();
    File::create(desk.path().join(".phaze-t.lock")).unwrap();
    fs::rename(&folder, desk.path().join(".phaze-t.new-abcdef/old")).unwrap();
    drop(Lock::exclusive(&desk.path().join("neighbour")).unwrap());
    drop(Lock::exclusive(&folder).unwrap());
    assert_eq!(tree(desk.path()), ["t", "t/.phaze-files", "t/a", "t/b"]);
}

#[test]
fn a_replacement_keeps_the_users_files_as_they_are_at_its_end() {
    let (desk, folder) = written_folder();
    fs::create_dir_all(folder.join("empty")).unwrap();
    ["changed", "deleted", "odd"].iter().for_each(|name| fs::write(folder.join(name), "before").unwrap());
    fs::set_permissions(folder.join("odd"), Permissions::from_mode(0o604)).unwrap();
    fs::set_permissions(folder.join("a"), Permissions::from_mode(0o600)).unwrap();
    symlink("nowhere", folder.join("link")).unwrap();
    replace(&folder, "second", || {
        fs::write(folder.join("saved"), "after").unwrap();
        fs::rename(folder.join("saved"), folder.join("changed")).unwrap();
        fs::remove_file(folder.join("deleted")).unwrap();
        fs::write(folder.join("late"), "").unwrap();
    });
    assert_eq!(tree(&folder), [MARKER, "a", "b", "changed", "empty", "late", "link", "odd"]);
    assert_eq!(["a", "changed"].map(|name| fs::read_to_string(folder.join(name)).unwrap()), ["second", "after"]);
    assert_eq!(["a", "odd"].map(|name| mode(&folder.join(name))), [0o600, 0o604]);
    assert_eq!(desk.path().read_dir().unwrap().count(), 1);
}

#[test]
fn beside_replacements_the_users_file_is_always_there_and_a_reader_sees_no_mixture() {
    let (_desk, folder) = written_folder();
    fs::write(folder.join("mine"), "").unwrap();
    let ended = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            (0..30).for_each(|round| replace(&folder, &round.to_string(), || ()));
            ended.store(true, Ordering::Relaxed);
        });
        while !ended.load(Ordering::Relaxed) {
            let read = |folder: &Path| io::Result::Ok([fs::read(folder.join("a"))?, fs::read(folder.join("b"))?]);
            match Pin::new(&folder).unwrap().read(|folder| folder.join("mine").metadata().and_then(|_| read(folder))) {
                Ok([a, b]) => assert_eq!(a, b),
                Err(error) => assert!(error.to_string().contains("was replaced while"), "{error}"),
            }
        }
    });
    let pin = Pin::new(&folder).unwrap();
    replace(&folder, "last", || ());
    assert!(pin.check().is_err());
}

#[test]
fn a_file_is_no_more_readable_than_any_of_its_sources() {
    let desk = TempDir::new().unwrap();
    let source = |mode: u32| {
        let path = desk.path().join(format!("source-{mode:o}"));
        File::create(&path).unwrap().set_permissions(Permissions::from_mode(mode)).unwrap();
        path
    };
    for (sources, expected) in [([0o644, 0o644], 0o664), ([0o644, 0o640], 0o660), ([0o640, 0o400], 0o600)] {
        let out = desk.path().join("out");
        File::create(&out).unwrap().set_permissions(Permissions::from_mode(0o664)).unwrap();
        phaze_files::write(&out, Readers::of(sources.map(source)), |file| file.write_all(b"weights")).unwrap();
        assert_eq!(mode(&out), expected);
    }
}

#[test]
fn only_a_regular_file_within_its_limit_is_read() {
    let desk = TempDir::new().unwrap();
    let [pipe, large] = ["pipe", "large"].map(|name| desk.path().join(name));
    rustix::fs::mkfifoat(rustix::fs::CWD, &pipe, rustix::fs::Mode::RWXU).unwrap();
    File::create(&large).unwrap().set_len(MIB + 1).unwrap();
    for (path, words) in [(&*pipe, "a pipe"), (desk.path(), "a folder"), (&large, "limit of 1 MiB")] {
        assert!(phaze_files::read(path, MIB).unwrap_err().to_string().contains(words));
    }
    assert!(phaze_files::copy(&pipe, &desk.path().join("copy")).is_err());
    assert_eq!(phaze_files::read(&large, MIB + 1).unwrap().len() as u64, MIB + 1);
}
