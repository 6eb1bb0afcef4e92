//! What is left out of a picture is only ever background.

use std::cell::RefCell;

use veri_testkit::Stack;
use veri_volume::{Drawing, ImageFile, Picture, Selection, View};

/// The three-view, the top and the midplane of a scene with camera noise. `light` takes z, y and x.
fn drawn(shape: [usize; 3], light: impl Fn(f64, f64, f64) -> f64) -> Drawing<Picture> {
    let (folder, random) =
        (tempfile::tempdir().unwrap(), RefCell::new(fastrand::Rng::with_seed(1)));
    let noise = || f64::from(random.borrow_mut().u32(..1 << 24).count_ones()) * 4.0 - 48.0;
    let stack = Stack::new(shape, |z, y, x| (light(z as f64, y as f64, x as f64) + noise()) as u16);
    let selection = Selection { voxel: "1,1,1".parse().ok(), ..Selection::default() };
    let volume =
        ImageFile::open(&stack.save(folder.path().join("a.tif"))).unwrap().volume(&selection);
    volume.unwrap().draw(&[View::ThreeView, View::Top, View::Midplane], |it| it).unwrap()
}

fn disc(y: f64, x: f64, centre: (f64, f64), radius: f64) -> f64 {
    f64::from((y - centre.0).hypot(x - centre.1) < radius)
}

#[test]
fn a_body_beside_something_brighter_stays_in_the_picture() {
    for (ground, spot, body) in [
        (3000.0, 1000.0, -2000.0),
        (3000.0, 50_000.0, -600.0),
        (1000.0, 300.0, -20.0),
        (100.0, 4000.0, 100.0),
    ] {
        let scene = |has_body: f64| {
            let light = |_, y, x| {
                ground
                    + spot * disc(y, x, (90.0, 90.0), 60.0)
                    + has_body * body * disc(y, x, (330.0, 420.0), 25.0)
            };
            let picture = drawn([1, 400, 500], light).pictures.remove(0);
            (picture.width, picture.height)
        };
        let (with, without) = (scene(1.0), scene(0.0));
        assert!(with.0 >= 445 && with.1 >= 355, "{body}: {with:?}");
        assert!(without.0 < 300 && without.1 < 300, "{body}: {without:?}");
    }
}

#[test]
fn under_an_uneven_lamp_nothing_is_cropped() {
    let lamp = |y: f64, x: f64| 1000.0 + 2000.0 * (-(y - 80.0).hypot(x - 80.0).powi(2) / 4e4).exp();
    let drawing =
        drawn([1, 400, 500], |_, y, x| lamp(y, x) * (1.0 - 0.6 * disc(y, x, (340.0, 440.0), 30.0)));
    assert!(
        drawing.pictures[0].width >= 470 && drawing.pictures[0].height >= 370 && !drawing.is_blank
    );
}

#[test]
fn a_dark_body_in_some_slices_is_projected_by_the_minimum_and_a_bright_one_is_not() {
    let scene = |body: f64, padding: f64| {
        let light = |z: f64, y, x: f64| {
            let lamp = 2000.0 + 1500.0 * disc(y, x, (40.0, 40.0), 30.0);
            if z == 0.0 && x < padding {
                -100.0
            } else {
                lamp + f64::from(z == 4.0) * body * disc(y, x, (150.0, 160.0), 20.0)
            }
        };
        let top = drawn([6, 200, 200], light).pictures.remove(1);
        let at = |y: usize, x: usize| i32::from(top.greys[y * top.width + x]);
        (top.caption[..3].to_owned(), (at(150, 160) - at(150, 100)) / 50)
    };
    assert!(matches!(scene(-1000.0, 0.0), (kind, ..=-1) if kind == "min"));
    assert!(matches!(scene(1000.0, 0.0), (kind, 1..) if kind == "max"));
    assert!(matches!(scene(1000.0, 30.0), (kind, 1..) if kind == "max"));
}

#[test]
fn a_frame_of_noise_is_blank_and_one_with_a_faint_body_is_not() {
    let is_blank = |depth, body: f64| {
        drawn([depth, 200, 300], |_, y, x| 100.0 + body * disc(y, x, (90.0, 90.0), 20.0)).is_blank
    };
    assert!(is_blank(1, 0.0) && is_blank(8, 0.0) && drawn([3, 64, 64], |_, _, _| -100.0).is_blank);
    assert!(!is_blank(1, 12.0) && !is_blank(8, -12.0));
}

#[test]
fn half_of_a_wide_stack_is_left_out_only_if_the_other_shows_as_much() {
    let width = |bodies: &[(f64, f64)]| {
        let light = |_, y, x| {
            100.0
                + bodies
                    .iter()
                    .map(|(at, radius)| 900.0 * disc(y, x, (50.0, *at), *radius))
                    .sum::<f64>()
        };
        drawn([2, 100, 400], light).pictures[1].width
    };
    assert_eq!([width(&[(100.0, 30.0), (310.0, 25.0)]), width(&[(100.0, 30.0)])], [200, 200]);
    for bodies in [&[(300.0, 30.0)][..], &[(200.0, 30.0)], &[(100.0, 6.0), (300.0, 30.0)]] {
        assert_eq!(width(bodies), 400, "{bodies:?}");
    }
}

#[test]
fn a_body_that_only_its_texture_shows_stays_in_the_picture() {
    let body = |y, x: f64| 150.0 * (1.6 * x).sin() * disc(y, x, (330.0, 420.0), 25.0);
    let light = |_, y, x| 1000.0 + 2000.0 * disc(y, x, (90.0, 90.0), 60.0) + body(y, x);
    let picture = drawn([1, 400, 500], light).pictures.remove(0);
    assert!(picture.width >= 445 && picture.height >= 355);
}

#[test]
fn a_red_stain_on_white_is_drawn_dark() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.png");
    let colour = |x: u32, y: u32| match disc(y.into(), x.into(), (50.0, 50.0), 20.0) {
        0.0 => image::Rgb([255, 255, 255]),
        _ => image::Rgb([255, 0, 0]),
    };
    image::RgbImage::from_fn(100, 100, colour).save(&path).unwrap();
    let volume = ImageFile::open(&path).unwrap().volume(&Selection::default()).unwrap();
    let Picture { greys, width, height, .. } =
        volume.draw(&[View::Top], |it| it).unwrap().pictures.remove(0);
    assert_eq!((greys[0], greys[height / 2 * width + width / 2]), (255, 0));
}
