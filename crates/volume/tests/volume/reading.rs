use veri_testkit::Stack;
use veri_volume::{ImageFile, Number, Picture, Selection, Voxel};

use crate::{draw, file};

pub(crate) fn value(z: usize, y: usize, x: usize) -> u16 {
    ((z * 89 + y * 13 + x * x * 7) % 251) as u16
}

pub(crate) fn voxel() -> Option<Voxel> {
    "2,0.5,0.5".parse().ok()
}

/// The views of the volume that the files hold, from a file that tifffile had no part in.
pub(crate) fn expected(depth: usize) -> Vec<Picture> {
    let folder = tempfile::tempdir().unwrap();
    let path = Stack::new([depth, 20, 27], value).save(folder.path().join("a.tif"));
    draw(&path, &Selection { voxel: voxel(), ..Selection::default() }).unwrap()
}

#[test]
fn every_encoding_gives_the_same_values_and_the_same_views() {
    let total: i128 = (0..2700).map(|at| i128::from(value(at / 540, at / 27 % 20, at % 27))).sum();
    let (selection, views) = (Selection { voxel: voxel(), ..Selection::default() }, expected(5));
    for (name, axes, dtype, offset) in [
        ("plain", "IYX", "uint16", 1000),
        ("big-endian-bigtiff", "QYX", "uint16", 1000),
        ("tiles", "QYX", "uint16", 1000),
        ("tiles-lzw", "QYX", "uint16", 1000),
        ("tile-zstd", "QYX", "uint16", 1000),
        ("strips-deflate", "QYX", "uint16", 1000),
        ("packbits", "QYX", "uint8", 0),
        ("twelve-bits", "QYX", "uint16", 1000),
        ("one-directory", "QYX", "uint16", 1000),
        ("imagej-one-directory", "ZYX", "uint16", 1000),
        ("metamorph", "ZYX", "uint16", 1000),
        ("thumbnails", "IYX", "uint16", 1000),
        ("int8", "QYX", "int8", -125),
        ("int16", "QYX", "int16", -125),
        ("int32", "QYX", "int32", -125),
        ("int64", "QYX", "int64", -125),
        ("uint32", "QYX", "uint32", 4_000_000_000),
        ("float16", "QYX", "float16", -125),
        ("float32", "QYX", "float32", -125),
        ("float64", "QYX", "float64", -125),
    ] {
        let found = ImageFile::open(&file(name)).unwrap().inspect().unwrap();
        assert_eq!(
            (&*found.axes, &*found.shape, found.dtype),
            (axes, &[5, 20, 27][..], dtype),
            "{name}"
        );
        let number = |it: i128| {
            if dtype.starts_with('f') { Number::Real(it as f64) } else { Number::Whole(it) }
        };
        let figures = [offset, offset + 250, total + 2700 * offset].map(number);
        assert_eq!([found.min, found.max, found.sum], figures, "{name}");
        assert_alike(&draw(&file(name), &selection).unwrap(), &views, name);
    }
    assert_alike(&draw(&file("slice-by-slice"), &selection).unwrap(), &views, "slice-by-slice");
}

/// An offset in the values may round a grey the other way, and resizing may double that.
fn assert_alike(found: &[Picture], expected: &[Picture], name: &str) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        assert_eq!((found.width, found.height), (expected.width, expected.height), "{name}");
        let is_close = found.greys.iter().zip(&expected.greys).all(|(a, b)| a.abs_diff(*b) <= 2);
        assert!(is_close, "{name}: {}", found.name);
    }
}

#[test]
fn a_channel_and_a_time_are_found_in_any_order_with_the_files_own_voxel() {
    let selection = Selection { channel: Some(1), time: Some(1), ..Selection::default() };
    for name in ["hyperstack", "ome-tzcyx", "ome-ctzyx"] {
        assert_eq!(draw(&file(name), &selection).unwrap(), expected(5), "{name}");
        let other = Selection { channel: Some(2), ..selection.clone() };
        assert_ne!(draw(&file(name), &other).unwrap(), expected(5), "{name}");
    }
}

#[test]
fn a_position_a_colour_and_unlabelled_axes_can_be_chosen() {
    let base = || Selection { voxel: voxel(), ..Selection::default() };
    for (name, selection) in [
        ("ome-positions", Selection { position: Some(1), ..base() }),
        ("rgb-contig", Selection { channel: Some(1), ..base() }),
        ("rgb-separate", Selection { channel: Some(1), ..base() }),
        ("unlabelled", Selection { axes: Some("tzyx".into()), time: Some(1), ..base() }),
    ] {
        assert_eq!(draw(&file(name), &selection).unwrap(), expected(5), "{name}");
    }
}

#[test]
fn colour_is_drawn_by_its_brightest_sample() {
    let folder = tempfile::tempdir().unwrap();
    let brightest = Stack::new([5, 20, 27], |z, y, x| value(z, y, x).max(value(z, y, 26 - x)));
    let expected =
        draw(&brightest.save(folder.path().join("a.tif")), &Selection::default()).unwrap();
    for name in ["rgb-contig", "rgb-separate"] {
        assert_eq!(draw(&file(name), &Selection::default()).unwrap(), expected, "{name}");
    }
}

#[test]
fn three_or_four_slices_are_not_colour() {
    let selection = Selection { voxel: voxel(), ..Selection::default() };
    for depth in [3, 4] {
        for name in ["", "-as-rgb", "-as-bare-rgb"].map(|how| format!("{depth}-slices{how}")) {
            assert_alike(&draw(&file(&name), &selection).unwrap(), &expected(depth), &name);
        }
    }
}

#[test]
fn no_choice_is_made_for_the_user() {
    let time = |time| Selection { time: Some(time), ..Selection::default() };
    for (name, selection, message) in [
        ("hyperstack", Selection::default(), "has 2 time points: choose one with `time`"),
        ("hyperstack", time(0), "has 3 channels: choose one with `channel`"),
        ("hyperstack", time(2), "has no time 2"),
        ("plain", time(1), "has no time 1"),
        ("ome-positions", Selection::default(), "has 2 series: choose one with `position`"),
        ("unlabelled", Selection::default(), "QQYX [2, 5, 20, 27]"),
        ("scanimage", Selection::default(), "may be more than slices"),
        ("plain", Selection { axes: Some("YXZ".into()), ..time(0) }, "rows and columns"),
        ("jpeg", Selection::default(), "JPEG compression"),
    ] {
        let error = draw(&file(name), &selection).unwrap_err().to_string();
        assert!(error.contains(message), "{name}: {error}");
    }
}

/// As Bio-Formats exports them: each file has the XML of the whole set.
#[test]
fn one_file_of_an_ome_set_gives_its_own_planes_or_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let open = |sizes: &str, second_starts: &str| {
        let data = |first: &str, id: &str| {
            format!(
                r#"<TiffData {first} IFD="0" PlaneCount="5"><UUID FileName="{id}.tif">urn:uuid:{id}</UUID></TiffData>"#
            )
        };
        let xml = format!(
            r#"<?xml version="1.0"?><OME UUID="urn:uuid:b"><Image><Pixels DimensionOrder="XYZCT" SizeX="27" SizeY="20" SizeC="1" {sizes}>{}{}</Pixels></Image></OME>"#,
            data("", "a"),
            data(second_starts, "b"),
        );
        let path =
            Stack::new([5, 20, 27], value).described(&xml).save(folder.path().join("renamed.tif"));
        draw(&path, &Selection { voxel: voxel(), ..Selection::default() })
    };
    assert_eq!(open(r#"SizeZ="5" SizeT="2""#, r#"FirstT="1""#).unwrap(), expected(5));
    let error = open(r#"SizeZ="10" SizeT="1""#, r#"FirstZ="5""#).unwrap_err().to_string();
    assert!(error.contains("5 of 10 slices"), "{error}");
}
