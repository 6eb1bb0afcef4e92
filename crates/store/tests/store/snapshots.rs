use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

use veri_store::{Limits, Skip, Snapshot};

use crate::{queued, store};

fn folder_with(root: &Path, name: &str, files: &[(&str, &str)]) -> PathBuf {
    let folder = root.join(name);
    for (path, text) in files {
        fs::create_dir_all(folder.join(path).parent().unwrap()).unwrap();
        fs::write(folder.join(path), text).unwrap();
    }
    folder
}

#[test]
fn a_snapshot_is_its_content_and_survives_a_round_trip() {
    let (root, store) = store();
    let recorder = queued(&store);
    let work = folder_with(root.path(), "work", &[("a.html", "a"), ("img/ü b.png", "b")]);
    fs::set_permissions(work.join("a.html"), fs::Permissions::from_mode(0o755)).unwrap();
    symlink("../a.html", work.join("img/up")).unwrap();
    let taken = recorder.snapshot(&work).unwrap();
    fs::write(work.join("a.html"), "changed").unwrap();
    assert_ne!(recorder.snapshot(&work).unwrap().id(), taken.id());

    let loaded = Snapshot::load(store.blobs(), taken.id()).unwrap();
    assert_eq!(loaded.read("img/up").unwrap().unwrap(), b"a");
    assert_eq!(loaded.read("img").unwrap(), None);
    loaded.write_to(&root.path().join("copy")).unwrap();
    assert_eq!(recorder.snapshot(&root.path().join("copy")).unwrap().id(), taken.id());
}

#[test]
fn nothing_outside_the_folder_gets_into_a_snapshot() {
    let (root, store) = store();
    fs::write(root.path().join("private"), "private").unwrap();
    let work = folder_with(root.path(), "work", &[("kept", "kept")]);
    symlink(root.path().join("private"), work.join("absolute")).unwrap();
    symlink("../private", work.join("relative")).unwrap();
    symlink("..", work.join("parent")).unwrap();
    symlink(".", work.join("here")).unwrap();
    symlink("here/../private", work.join("chained")).unwrap();
    symlink("circle", work.join("circle")).unwrap();
    let _socket = UnixListener::bind(work.join("socket")).unwrap();

    let snapshot = queued(&store).snapshot(&work).unwrap();
    let skipped: Vec<String> = snapshot.skipped().into_keys().collect();
    assert_eq!(skipped, ["absolute", "chained", "circle", "parent", "relative", "socket"]);
    for path in ["absolute", "relative", "parent/private", "chained", "../private", "../kept"] {
        assert_eq!(snapshot.read(path).unwrap(), None, "{path}");
    }
    assert_eq!(snapshot.read("here/here/kept").unwrap().unwrap(), b"kept");
}

#[test]
fn what_is_past_a_limit_is_listed_and_top_files_come_first() {
    let (root, store) = store();
    let files =
        [("a/b/c", ""), ("d/1", ""), ("d/2", ""), ("x", "1234"), ("y", "12345"), ("z", "1234")];
    let work = folder_with(root.path(), "work", &files);
    let limits = Limits { file_bytes: 4, total_bytes: 6, items: 7, depth: 1 };
    let snapshot = queued(&store).snapshot_within(&work, limits).unwrap();

    assert_eq!(snapshot.read("x").unwrap().unwrap(), b"1234");
    let causes: Vec<Skip> = snapshot.skipped().into_values().collect();
    assert_eq!(causes, [Skip::TooDeep, Skip::TooManyFiles, Skip::FileTooLarge, Skip::TooManyBytes]);
}

#[test]
fn writing_a_snapshot_replaces_nothing_and_follows_no_link() {
    let (root, store) = store();
    let work = folder_with(root.path(), "work", &[("img/a", "new")]);
    let snapshot = queued(&store).snapshot(&work).unwrap();

    let taken = folder_with(root.path(), "taken", &[("img/a", "mine")]);
    assert!(!snapshot.fits_in(&taken) && snapshot.write_to(&taken).is_err());
    assert_eq!(fs::read(taken.join("img/a")).unwrap(), b"mine");

    let linked = folder_with(root.path(), "linked", &[("elsewhere/other", "")]);
    symlink("elsewhere", linked.join("img")).unwrap();
    assert!(!snapshot.fits_in(&linked) && snapshot.write_to(&linked).is_err());
    assert!(!linked.join("elsewhere/a").exists());
    assert!(snapshot.fits_in(&work));
}
