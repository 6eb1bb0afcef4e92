//! OME-Zarr, PNG and JPEG, a file for each slice, and units of length.

use std::fs;
use std::path::{Path, PathBuf};

use image::{GrayImage, ImageBuffer, ImageEncoder, Luma, LumaA, Rgba};
use serde_json::json;
use veri_testkit::Stack;
use veri_volume::{Error, ImageFile, Selection, View, Volume, contents};

use crate::draw;
use crate::reading::{expected, value, voxel};

fn zarr(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/volume/zarrs/{name}.zarr"))
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for item in fs::read_dir(from).unwrap().flatten() {
        let (from, to) = (item.path(), to.join(item.file_name()));
        if from.is_dir() { copy(&from, &to) } else { _ = fs::copy(from, to).unwrap() }
    }
}

#[test]
fn ome_zarr_gives_the_views_and_the_voxel_of_the_same_volume_in_a_tiff() {
    for name in ["blosc", "big-endian-zlib", "float-gzip"] {
        assert_eq!(draw(&zarr(name), &Selection::default()).unwrap(), expected(5), "{name}");
    }
    let at = |time, channel| Selection {
        time: Some(time),
        channel: Some(channel),
        ..Selection::default()
    };
    assert_eq!(draw(&zarr("sharded"), &at(1, 1)).unwrap(), expected(5));
    assert_ne!(draw(&zarr("sharded"), &at(1, 2)).unwrap(), expected(5));
    let found = ImageFile::open(&zarr("sharded")).unwrap().inspect().unwrap();
    assert_eq!(
        (&*found.axes, &*found.shape, found.dtype),
        ("TCZYX", &[2, 3, 5, 20, 27][..], "uint8")
    );
}

#[test]
fn a_plate_lists_its_images_and_no_path_leads_out_of_it() {
    let plate = tempfile::tempdir().unwrap();
    let describe = |group: &str, about: serde_json::Value| {
        fs::write(plate.path().join(group).join(".zattrs"), about.to_string()).unwrap()
    };
    for well in ["A/1", "B/3"] {
        copy(&zarr("blosc"), &plate.path().join(well).join("0"));
        describe(well, json!({"well": {"images": [{"path": "0"}]}}));
    }
    describe("", json!({"plate": {"wells": [{"path": "A/1"}, {"path": "B/3"}]}}));
    let images = contents(plate.path(), &Selection::default()).unwrap();
    assert_eq!(
        images.iter().map(|it| it.name.as_deref().unwrap()).collect::<Vec<_>>(),
        ["A/1/0", "B/3/0"]
    );
    assert_eq!(draw(&images[1].path, &Selection::default()).unwrap(), expected(5));
    assert!(matches!(ImageFile::open(plate.path()), Err(Error::Collection(_))));
    describe("", json!({"plate": {"wells": [{"path": "../other"}]}}));
    assert!(matches!(ImageFile::open(plate.path()), Err(Error::Damaged(_))));
}

#[test]
fn a_chunk_that_is_cut_short_or_a_volume_that_was_never_written_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    for (name, chunk) in
        [("blosc", "0/1/0/0"), ("big-endian-zlib", "0/0.0.1"), ("float-gzip", "0/c/0/0/0")]
    {
        let store = folder.path().join(name);
        copy(&zarr(name), &store);
        let bytes = fs::read(store.join(chunk)).unwrap();
        for length in [0, 10, bytes.len() / 2] {
            fs::write(store.join(chunk), &bytes[..length]).unwrap();
            assert!(
                matches!(draw(&store, &Selection::default()), Err(Error::Damaged(_))),
                "{name} at {length}"
            );
        }
        fs::remove_file(store.join(chunk)).unwrap();
        match ImageFile::open(&store).unwrap().volume(&Selection::default()) {
            Ok(volume) => assert!(volume.lacks_chunks() && name != "float-gzip"),
            Err(error) => assert!(matches!(error, Error::Truncated(_)) && name == "float-gzip"),
        }
    }
}

fn grey(x: u32, y: u32) -> u8 {
    value(0, y as usize, x as usize) as u8
}

#[test]
fn a_png_of_any_type_gives_the_views_of_the_same_plane_in_a_tiff() {
    let folder = tempfile::tempdir().unwrap();
    // The name has no say.
    let path = folder.path().join("a.tif");
    let images: [image::DynamicImage; 4] = [
        ImageBuffer::from_fn(27, 20, |x, y| Luma([grey(x, y)])).into(),
        ImageBuffer::from_fn(27, 20, |x, y| Luma([u16::from(grey(x, y))])).into(),
        ImageBuffer::from_fn(27, 20, |x, y| LumaA([grey(x, y), 255])).into(),
        ImageBuffer::from_fn(27, 20, |x, y| Rgba([0, grey(x, y), 0, 255])).into(),
    ];
    // A PNG file has no voxel size, and the side view's height depends on that.
    let selection = Selection { voxel: "2,0.5,0.5".parse().ok(), ..Selection::default() };
    for image in images {
        image.save_with_format(&path, image::ImageFormat::Png).unwrap();
        assert_eq!(draw(&path, &selection).unwrap(), expected(1), "{:?}", image.color());
    }
}

#[test]
fn a_jpeg_is_turned_as_its_exif_says_and_a_picture_cut_anywhere_is_truncated() {
    let folder = tempfile::tempdir().unwrap();
    let (path, image) = (
        folder.path().join("a"),
        GrayImage::from_fn(32, 16, |x, _| Luma([if x < 8 { 250 } else { 5 }])),
    );
    let (mut jpeg, mut png) = (Vec::new(), Vec::new());
    let mut encoder = image::codecs::jpeg::JpegEncoder::new(&mut jpeg);
    // Orientation 6, a quarter turn clockwise; and then an end marker, as a thumbnail has.
    encoder
        .set_exif_metadata(
            b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0\xff\xd9".into(),
        )
        .unwrap();
    image.write_with_encoder(encoder).unwrap();
    image.write_with_encoder(image::codecs::png::PngEncoder::new(&mut png)).unwrap();
    fs::write(&path, &jpeg).unwrap();
    let top = draw(&path, &Selection::default()).unwrap().remove(1);
    assert_eq!(
        (top.width, top.height, top.greys[15] > 200, top.greys[16 * 31] < 50),
        (16, 32, true, true)
    );
    for bytes in [jpeg, png] {
        for length in (0..bytes.len() - 4).step_by(7) {
            fs::write(&path, &bytes[..length]).unwrap();
            assert!(matches!(ImageFile::open(&path), Err(Error::Truncated(_))), "{length}");
        }
    }
}

#[test]
fn a_file_for_each_slice_gives_the_views_of_one_stack() {
    let folder = tempfile::tempdir().unwrap();
    let slice = |z: usize, width| {
        Stack::new([1, 20, width], |_, y, x| value(z, y, x))
            .save(folder.path().join(format!("z{z}.tif")))
    };
    let files: Vec<PathBuf> = (0..5).map(|z| slice(z, 27)).collect();
    let open = || Volume::open(&files, &Selection { voxel: voxel(), ..Selection::default() });
    assert_eq!(open().unwrap().draw(&View::ALL, |it| it).unwrap().pictures, expected(5));
    assert_eq!(open().unwrap().draw_slices(&[2]).unwrap()[0].greys, expected(5)[3].greys);
    slice(3, 26);
    assert!(
        open().err().unwrap().to_string().contains("slice z3.tif, which is damaged: it differs")
    );
}

#[test]
fn every_ome_unit_of_length_is_read() {
    let folder = tempfile::tempdir().unwrap();
    let depth = |size: f64, unit: &str| {
        let xml = format!(
            r#"<OME><Image><Pixels DimensionOrder="XYZCT" SizeX="4" SizeY="4" SizeZ="2" PhysicalSizeX="0.25" PhysicalSizeZ="{size:e}" PhysicalSizeZUnit="{unit}"><TiffData/></Pixels></Image></OME>"#
        );
        let path = Stack::new([2, 4, 4], value).described(&xml).save(folder.path().join("a.tif"));
        ImageFile::open(&path).unwrap().inspect().unwrap().voxel.map(|it| <[f64; 3]>::from(it)[0])
    };
    let powers = "Ym 24 Zm 21 Em 18 Pm 15 Tm 12 Gm 9 Mm 6 km 3 hm 2 dam 1 m 0 dm -1 cm -2 mm -3 µm -6 \
                  nm -9 Å -10 pm -12 fm -15 am -18 zm -21 ym -24 decimeter -1 Microns -6 NM -9";
    let powers: Vec<&str> = powers.split(' ').collect();
    let metric = powers.chunks(2).map(|it| (it[0], 10f64.powi(it[1].parse().unwrap())));
    let others = [
        ("thou", 2.54e-5),
        ("li", 2.116_667e-3),
        ("in", 0.0254),
        ("ft", 0.3048),
        ("yd", 0.9144),
        ("mi", 1609.344),
        ("ua", 1.495_979e11),
        ("ly", 9.460_73e15),
        ("pc", 3.085_678e16),
        ("pt", 3.527_778e-4),
    ];
    for (unit, metres) in metric.chain(others) {
        assert!((depth(1e-6 / metres, unit).unwrap() - 1.0).abs() < 1e-6, "{unit}");
    }
    assert_eq!([depth(1.0, "pixel"), depth(1.0, "reference frame")], [None, None]);
}
