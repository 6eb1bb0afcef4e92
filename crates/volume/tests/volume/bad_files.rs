use std::fs;

use veri_testkit::Stack;
use veri_volume::{Error, ImageFile, Selection};

use crate::{draw, file};

#[test]
fn a_file_cut_anywhere_is_truncated_or_reads_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let cut = folder.path().join("cut.tif");
    for name in
        ["plain", "tiles-lzw", "imagej-one-directory", "one-directory", "hyperstack", "ome-tzcyx"]
    {
        let bytes = fs::read(file(name)).unwrap();
        let whole = ImageFile::open(&file(name)).unwrap().inspect().unwrap();
        for length in (0..bytes.len()).step_by(37) {
            fs::write(&cut, &bytes[..length]).unwrap();
            match ImageFile::open(&cut) {
                Ok(tiff) => assert_eq!(tiff.inspect().unwrap(), whole, "{name} at {length}"),
                Err(error) => {
                    assert!(matches!(error, Error::Truncated(_)), "{name} at {length}: {error}")
                }
            }
        }
    }
}

#[test]
fn fewer_pages_than_were_declared_is_truncation() {
    let folder = tempfile::tempdir().unwrap();
    for description in ["ImageJ=1.54\nimages=9\nslices=9", r#"{"shape": [9, 8, 8]}"#] {
        for depth in [1, 4] {
            let stack = Stack::new([depth, 8, 8], |_, _, _| 1).described(description);
            let opened = ImageFile::open(&stack.save(folder.path().join("a.tif")));
            assert!(matches!(opened, Err(Error::Truncated(_))), "{description}, {depth}");
        }
    }
}

#[test]
fn a_huge_plane_is_refused_from_its_header() {
    let folder = tempfile::tempdir().unwrap();
    let path =
        Stack::new([1, 8, 8], |_, _, _| 1).claiming(60_000).save(folder.path().join("a.tif"));
    assert!(matches!(ImageFile::open(&path), Err(Error::TooLarge(_))));
}

#[test]
fn damaged_bytes_never_panic() {
    let folder = tempfile::tempdir().unwrap();
    let damaged = folder.path().join("damaged.tif");
    let mut random = fastrand::Rng::with_seed(7);
    let mut names: Vec<_> =
        fs::read_dir(file("a").parent().unwrap()).unwrap().map(|it| it.unwrap().path()).collect();
    names.sort();
    let mut refused = 0;
    for path in names.iter().cycle().take(3000) {
        let mut bytes = fs::read(path).unwrap();
        for _ in 0..random.usize(1..4) {
            // The first directory and its description.
            bytes[random.usize(4..360)] = random.choice([0, 1, 2, 3, 16, 255, b'9']).unwrap();
        }
        fs::write(&damaged, bytes).unwrap();
        let inspected = ImageFile::open(&damaged).and_then(|tiff| tiff.inspect());
        refused +=
            usize::from(inspected.and_then(|_| draw(&damaged, &Selection::default())).is_err());
    }
    assert!((500..2900).contains(&refused), "{refused}");
}
