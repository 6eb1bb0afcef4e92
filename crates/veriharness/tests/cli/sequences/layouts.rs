//! Which files make which frames.

use serde_json::{Value, json};
use veri_testkit::{ModelServer, Stack};

use super::{TASK, by_frame, column, command, frame, number, run, says};
use crate::project::{Project, Ran};

fn with_frames(frames: &str, more: &str) -> Project {
    let project = Project::new();
    project.write("task.toml", TASK.replace("embryos/*/*.tif", frames) + more);
    project
}

/// Each subject's name and its number of frames.
fn layout(project: &Project) -> Value {
    let printed = project.veri(&["sequence", "layout", "task.toml", "--json"]).exits(0).json();
    printed["layout"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["subject"], it["frames"]]))
        .collect()
}

fn hyperstack(subject: usize) -> Stack {
    frame(subject, 0).described("ImageJ=1.54\nimages=4\nslices=2\nframes=2")
}

/// An OME-Zarr image with room for three time points of 2×24×32, of which these are written.
pub(super) fn write_zarr(project: &Project, folder: &str, times: std::ops::Range<usize>) {
    let image = json!({"axes": ["t", "z", "y", "x"], "datasets": [{"path": "0"}]});
    project.write(format!("{folder}/.zattrs"), json!({"multiscales": [image]}).to_string());
    let array = json!({
        "zarr_format": 2, "shape": [3, 2, 24, 32], "chunks": [1, 2, 24, 32], "dtype": "|u1",
        "compressor": null, "filters": null, "fill_value": 0, "order": "C",
    });
    project.write(format!("{folder}/0/.zarray"), array.to_string());
    for time in times {
        let pixels: Vec<u8> =
            (0..2 * 24 * 32).map(|at| (at % 32 * (time + 2) % 97) as u8).collect();
        project.write(format!("{folder}/0/{time}.0.0.0"), pixels);
    }
}

#[test]
fn two_embryos_in_one_folder_are_two_subjects_and_the_layout_comes_before_any_call() {
    let project = with_frames("data/*.tif", "truth = 'truth.json'");
    let onsets = json!({"egg": 0, "larva": 1, "pupa": 2});
    project.write(
        "truth.json",
        json!({"transitions": {"embryo1": onsets, "embryo2": onsets}}).to_string(),
    );
    for (subject, time) in (1..3).flat_map(|subject| (0..3).map(move |time| (subject, time))) {
        frame(subject, time).save(project.path(format!("data/embryo{subject}_t00{time}.tif")));
    }
    let server = by_frame(&["egg", "larva", "pupa"]);
    let ran =
        Ran::of(&mut command(&project, &server, &["run", "task.toml", "--using", "openai/m"]))
            .exits(0);
    let at = |words: &str| ran.stderr.find(words).unwrap();
    assert!(
        at("embryo2: 3 frames, data/embryo2_t000.tif to embryo2_t002.tif") < at("frame 0: egg")
    );
    ran.says("100.0% (6 of 6 frames)");
}

#[test]
fn a_hyperstack_is_a_subject_unless_its_name_says_that_it_is_a_part() {
    let with = |frames: &str, more: &str, names: &[&str]| {
        let project = with_frames(frames, more);
        names
            .iter()
            .for_each(|name| drop(hyperstack(1).save(project.path(format!("data/{name}.tif")))));
        project
    };
    let all = "time = 'all'";
    assert_eq!(
        layout(&with("data/*.tif", all, &["embryo1", "embryo2"])),
        json!([["embryo1", 2], ["embryo2", 2]])
    );
    assert_eq!(
        layout(&with("data/*.tif", "", &["mutant b", "wt"])),
        json!([["mutant b", 2], ["wt", 2]])
    );
    assert_eq!(
        layout(&with("data/{subject}.tif", all, &["a1", "a2"])),
        json!([["a1", 2], ["a2", 2]])
    );
    assert_eq!(layout(&with("*/*.tif", all, &["part1", "part2"])), json!([["data", 4]]));
    let server = by_frame(&["egg", "egg", "larva", "pupa"]);
    run(&with("data/*.tif", all, &["a1", "a2"]), &server, &[])
        .exits(2)
        .says("two parts of one recording")
        .says("{subject}.tif");
    run(&with("data/*.tif", "", &["t1", "t2"]), &server, &[]).exits(2).says("has 2 time points");
    assert!(server.requests().is_empty());

    let project = with("data/a{time}.tif", all, &["a1", "a2"]);
    let printed = run(&project, &server, &[]).exits(0).json();
    assert_eq!(column(&project, &printed, "file"), ["a1.tif", "a1.tif", "a2.tif", "a2.tif"]);
    assert_eq!(column(&project, &printed, "timepoint"), ["0", "1", "2", "3"]);
}

#[test]
fn files_for_each_channel_and_slice_make_the_picture_of_one_stack() {
    let project = with_frames("e1/*.png", "channel = 'GFP'\n");
    let level = |z: usize, y: usize, x: usize| ((z * 31 + y * 3 + x * 5) % 97) as u16;
    for (time, z) in (0..2).flat_map(|time| (0..11).map(move |z| (time, z))) {
        let slice = image::GrayImage::from_fn(32, 24, |x, y| {
            [level(z, y as usize, x as usize) as u8].into()
        });
        project.write(format!("e1/t{time}_z{z}_DIC.png"), "another channel, which is never read");
        slice.save(project.path(format!("e1/t{time}_z{z}_GFP.png"))).unwrap();
    }
    let server = by_frame(&["egg", "larva"]);
    run(&project, &server, &[])
        .exits(0)
        .says("11 files of slices a frame; channel GFP of DIC, GFP");
    Stack::new([11, 24, 32], level).save(project.path("whole.tif"));
    project.veri(&["sequence", "render", "whole.tif", "--out", "views"]).exits(0);
    assert_eq!(server.requests().iter().map(number).collect::<Vec<_>>(), [0, 1]);
    assert_eq!(
        server.requests()[1].images(),
        [std::fs::read(project.path("views/three-view.png")).unwrap()]
    );
}

#[test]
fn the_metadata_of_an_ome_set_places_files_whose_names_only_count() {
    let project = with_frames("set/*.tif", "channel = 1\n");
    // The names count backwards through time, channel and slice.
    let data: String = (0..8)
        .map(|at| format!(r#"<TiffData FirstZ="{}" FirstC="{}" FirstT="{}" IFD="0"><UUID FileName="x_{}.tif"/></TiffData>"#, at % 2, at / 2 % 2, at / 4, 7 - at))
        .collect();
    let xml = format!(
        r#"<OME><Image><Pixels DimensionOrder="XYZCT" SizeX="32" SizeY="24" SizeZ="2" SizeC="2" SizeT="2">{data}</Pixels></Image></OME>"#
    );
    for number in 0..8 {
        Stack::new([1, 24, 32], |_, y, x| (y + x * number) as u16)
            .described(&xml)
            .save(project.path(format!("set/x_{number}.tif")));
    }
    let printed = run(&project, &by_frame(&["egg", "egg"]), &[]).exits(0).json();
    assert_eq!(column(&project, &printed, "file"), ["x_5.tif", "x_1.tif"]);
    assert_eq!(printed["layout"][0]["files_per_frame"], 2);
}

#[test]
fn each_ome_zarr_image_is_a_subject_and_an_unwritten_time_point_has_no_answer() {
    let project = with_frames("*.ome.zarr", "");
    write_zarr(&project, "control.ome.zarr", 0..3);
    write_zarr(&project, "mutant.ome.zarr", 0..2);
    let server = by_frame(&["egg", "larva", "pupa"]);
    let printed = run(&project, &server, &[])
        .exits(3)
        .says("none of this volume's chunks was written")
        .json();
    assert_eq!(column(&project, &printed, "embryo")[2..4], ["control", "mutant"]);
    assert_eq!(
        column(&project, &printed, "predicted"),
        ["egg", "larva", "pupa", "egg", "larva", ""]
    );
}

#[test]
fn a_blank_frame_is_named_and_its_answer_overrules_no_other() {
    let project = with_frames("e1/*.tif", "");
    frame(1, 0).save(project.path("e1/t0.tif"));
    for time in 1..3 {
        Stack::new([4, 24, 32], |_, _, _| 100).save(project.path(format!("e1/t{time}.tif")));
    }
    let server = ModelServer::answering(|it| says(if number(it) == 0 { "pupa" } else { "egg" }));
    let printed = run(&project, &server, &[]).exits(0).says("frame 1 (e1/t1.tif) is blank").json();
    assert_eq!(column(&project, &printed, "blank"), ["false", "true", "true"]);
    assert_eq!(column(&project, &printed, "predicted"), ["pupa"; 3]);
}
