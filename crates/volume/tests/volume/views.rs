use veri_testkit::Stack;
use veri_volume::{Half, Picture, Selection};

use crate::draw;

fn views(stack: Stack, selection: Selection) -> Vec<Picture> {
    let folder = tempfile::tempdir().unwrap();
    draw(&stack.save(folder.path().join("a.tif")), &selection).unwrap()
}

fn cubic() -> Selection {
    Selection { voxel: "1,1,1".parse().ok(), ..Selection::default() }
}

fn at(picture: &Picture, x: usize, y: usize) -> u8 {
    picture.greys[y * picture.width + x]
}

#[test]
fn the_three_view_has_each_projection_in_its_place() {
    // A box at Z 4..8, Y 200..210 and X 300..330; and outside the crop, a speck at Z 15.
    let level = |z, y, x| match (z, y, x) {
        (4..8, 200..210, 300..330) | (15, 205, 20) | (15, 20, 310) => 900,
        _ => 100,
    };
    let pictures = views(Stack::new([20, 400, 500], level), cubic());
    let names: Vec<&str> = pictures.iter().map(|it| &*it.name).collect();
    assert_eq!(names[..5], ["three-view", "top", "side", "midplane", "z-stack-1"]);
    let three = &pictures[0];
    // The specks widen the deviation to just under its floor, so the crop is the centre ± 90.
    let (left, top, side) = (223, 113, 180);
    assert_eq!((three.width, three.height), (side + 3 + 20, side + 3 + 20));
    for (x, y) in (0..three.width).flat_map(|x| (0..three.height).map(move |y| (x, y))) {
        let (in_x, in_y) = ((300..330).contains(&(x + left)), (200..210).contains(&(y + top)));
        let in_z = |at: usize| (4..8).contains(&(at - side - 3));
        let expected = match (x, y) {
            (180.., 180..) => 0,
            (180..183, _) | (_, 180..183) => 128,
            (183.., _) => 255 * u8::from(in_y && in_z(x)),
            (_, 183..) => 255 * u8::from(in_x && in_z(y)),
            _ => 255 * u8::from(in_x && in_y),
        };
        assert_eq!(at(three, x, y), expected, "{x}, {y}");
    }
    // The top and the side are not cropped.
    assert_eq!((at(&pictures[1], 20, 205), at(&pictures[2], 20, 15)), (255, 255));
}

#[test]
fn slices_are_taken_at_fixed_depths_with_halves_to_even() {
    // Slice z is bright in column z.
    let pictures = views(Stack::new([11, 16, 16], |z, _, x| u16::from(x == z)), cubic());
    let shown =
        pictures[3..].iter().map(|it| it.greys.iter().position(|grey| *grey == 255).unwrap());
    assert_eq!(shown.collect::<Vec<_>>(), [5, 2, 4, 5, 6, 8]);
}

#[test]
fn contrast_runs_from_the_first_to_the_ninety_ninth_percentile() {
    let ramp = views(Stack::new([1, 1, 101], |_, _, x| x as u16 * 10), cubic());
    assert_eq!([0, 1, 2, 50, 99, 100].map(|x| at(&ramp[1], x, 0)), [0, 0, 2, 127, 255, 255]);
    let flat = views(Stack::new([2, 9, 9], |_, _, _| 700), cubic());
    assert!(flat[1..].iter().all(|picture| picture.greys.iter().all(|grey| *grey == 0)));
}

#[test]
fn the_voxel_size_sets_the_proportions() {
    let sizes = |voxel: &str| {
        let selection = Selection { voxel: voxel.parse().ok(), ..Selection::default() };
        let pictures = views(Stack::new([10, 60, 80], |_, _, _| 0), selection);
        pictures[..3].iter().map(|it| (it.width, it.height)).collect::<Vec<_>>()
    };
    assert_eq!(sizes("2,1,1"), [(103, 83), (80, 60), (80, 20)]);
    assert_eq!(sizes("1,2,1"), [(93, 133), (80, 120), (80, 10)]);
    assert_eq!(sizes("unknown"), [(144, 124), (80, 60), (80, 30)]);
    assert_eq!(sizes("400,1,1"), [(1499, 1492), (80, 60), (20, 1000)]);
}

#[test]
fn a_wide_stack_is_two_cameras_unless_the_user_says_otherwise() {
    let top = |depth, half| {
        let stack = Stack::new([depth, 10, 40], |_, _, x| u16::from(x == 3 || x == 25));
        let top = views(stack, Selection { half, ..cubic() }).remove(1);
        (top.width, top.greys.iter().position(|grey| *grey == 255).unwrap())
    };
    assert_eq!(top(2, None), (20, 3));
    assert_eq!(top(2, Some(Half::Right)), (20, 5));
    assert_eq!(top(2, Some(Half::Both)), (40, 3));
    assert_eq!(top(1, None), (40, 3));
}
