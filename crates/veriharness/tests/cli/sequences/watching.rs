use std::io::{BufRead, BufReader};

use serde_json::Value;
use veri_testkit::{ModelServer, Stack};

use super::{command, frame, number, says, series};
use crate::project::{Project, Ran};

const WATCH: [&str; 7] =
    ["sequence", "watch", "task.toml", "--using", "openai/m", "--settle", "0.05"];

fn until_idle(project: &Project, server: &ModelServer) -> Ran {
    Ran::of(command(project, server, &WATCH).args(["--idle", "0.5"]))
}

fn printed(ran: &Ran, key: &str) -> Vec<Value> {
    ran.stdout
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()[key].take())
        .collect()
}

#[test]
fn a_frame_waits_until_it_is_whole_and_a_restart_asks_nothing_again() {
    let (project, server) = (series(&[1], ""), ModelServer::answering(|_| says("larva")));
    project.write("embryos/e1/t1.tif", &frame(1, 1).bytes()[..3000]);
    let mut child = command(&project, &server, &WATCH).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut next = || {
        let line: Value = serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap();
        format!("{} {} {}", line["subject"], line["frame"], line["stage"]).replace('"', "")
    };
    assert_eq!(next(), "e1 0 larva");
    // A later file of another subject is staged first, so the half-written one was passed over.
    frame(2, 0).save(project.path("embryos/e2/t0.tif"));
    assert_eq!(next(), "e2 0 larva");
    frame(1, 1).save(project.path("embryos/e1/t1.tif"));
    assert_eq!(next(), "e1 1 larva");
    until_idle(&project, &server).exits(2);
    child.kill().unwrap();
    child.wait().unwrap();

    // Earlier files may be moved away to free the disk.
    std::fs::remove_file(project.path("embryos/e1/t0.tif")).unwrap();
    frame(1, 2).save(project.path("embryos/e1/t2.tif"));
    let again = ModelServer::answering(|_| says("egg"));
    let ran = until_idle(&project, &again).exits(0);
    assert_eq!(
        (printed(&ran, "raw"), printed(&ran, "stage")),
        (vec!["egg".into()], vec!["larva".into()])
    );
    assert_eq!(again.requests().iter().map(number).collect::<Vec<_>>(), [2]);
    assert!(again.requests()[0].text().contains("frame 0: larva"));
    assert_eq!(project.read("out/predictions.csv").lines().count(), 5);
}

#[test]
fn a_file_that_stays_broken_is_named_and_later_frames_go_on() {
    let (project, server) = (series(&[3], ""), ModelServer::answering(|_| says("egg")));
    project.write("embryos/e1/t1.tif", &frame(1, 1).bytes()[..3000]);
    let ran = until_idle(&project, &server).exits(3).says("t1.tif is truncated");
    assert_eq!(printed(&ran, "stage"), ["egg".into(), Value::Null, "egg".into()]);
    frame(1, 1).save(project.path("embryos/e1/t1.tif"));
    until_idle(&project, &server).exits(3).says("t1.tif became whole");
}

#[test]
fn a_last_frame_that_grows_after_it_was_staged_is_staged_again() {
    let (project, server) = (series(&[], ""), ModelServer::answering(|_| says("egg")));
    Stack::new([1, 24, 32], |_, y, _| y as u16).save(project.path("embryos/e1/t0.tif"));
    until_idle(&project, &server).exits(0);
    frame(1, 0).save(project.path("embryos/e1/t0.tif"));
    assert_eq!(printed(&until_idle(&project, &server).exits(0), "frame"), [0]);
    assert_eq!(
        (server.requests().len(), project.read("out/predictions.csv").lines().count()),
        (2, 2)
    );
}

#[test]
fn a_watch_outlasts_a_stray_file_and_ends_when_later_files_show_its_layout_to_be_wrong() {
    let (project, server) = (series(&[3], ""), ModelServer::answering(|_| says("egg")));
    frame(1, 9).save(project.path("embryos/e1/overview.tif"));
    for time in 0..2 {
        frame(2, time).save(project.path(format!("embryos/mon/fish1_t{time}.tif")));
    }
    let mut child = command(&project, &server, &WATCH).spawn().unwrap();
    server.wait_for(5);
    frame(3, 0).save(project.path("embryos/mon/fish2_t0.tif"));
    assert_eq!(child.wait().unwrap().code(), Some(2));

    let ran = until_idle(&project, &server).exits(0).says("overview.tif has no time in its name");
    let subjects = printed(&ran, "subject");
    assert!(subjects.contains(&"mon/fish1".into()) && !subjects.contains(&"mon".into()));
}

#[test]
fn a_watch_stages_the_time_points_of_an_ome_zarr_image_as_they_are_written() {
    let (project, server) = (series(&[], ""), ModelServer::answering(|_| says("egg")));
    project.write("task.toml", super::TASK.replace("embryos/*/*.tif", "e1.zarr"));
    super::layouts::write_zarr(&project, "e1.zarr", 0..1);
    let mut child = command(&project, &server, &WATCH).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.next().unwrap().unwrap().contains(r#""frame":0"#));
    super::layouts::write_zarr(&project, "next.zarr", 1..2);
    std::fs::rename(project.path("next.zarr/0/1.0.0.0"), project.path("e1.zarr/0/1.0.0.0"))
        .unwrap();
    let line: Value = serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap();
    assert_eq!(
        (&line["subject"], &line["frame"], &line["stage"]),
        (&"e1".into(), &1.into(), &"egg".into())
    );
    child.kill().unwrap();
    child.wait().unwrap();
}
