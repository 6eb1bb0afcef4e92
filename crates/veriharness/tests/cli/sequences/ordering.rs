//! The order that fits all of a subject's answers.

use serde_json::{Value, json};
use veri_store::Exhibit;
use veri_testkit::ModelServer;
use veriharness::Verdict;

use super::{by_frame, column, command, number, run, says, series};
use crate::project::Ran;

#[test]
fn one_leap_costs_no_other_frame_and_the_kernels_verdict_gives_each_stage() {
    let project = series(&[8], "truth = 'truth.json'\n");
    project.write("truth.json", r#"{"transitions": {"e1": {"egg": 0, "larva": 4, "pupa": 7}}}"#);
    let server = by_frame(&["egg", "adult", "egg", "egg", "larva", "larva", "larva", "pupa"]);
    let printed =
        run(&project, &server, &[]).exits(0).says("frame 1: corrected from adult to egg").json();
    assert_eq!([&printed["score"]["raw_accuracy"], &printed["score"]["accuracy"]], [0.875, 1.0]);
    assert_eq!(column(&project, &printed, "provisional")[6..], ["false", "true"]);

    let record = project.record(&printed);
    let rows = veri_sequence::rows(&record).unwrap();
    let verdicts = [0, 1, 7].map(|frame| rows[frame].staged.decision.as_ref().unwrap().verdict);
    assert_eq!(verdicts, [Verdict::Accept, Verdict::Reject, Verdict::Unknown]);
    let exhibits = veri_sequence::exhibits(&record).unwrap();
    let [(_, Exhibit::Timeline { tracks, .. })] = &exhibits[..] else { panic!("{exhibits:?}") };
    let (leap, last) = (&tracks[0].frames[1], &tracks[0].frames[7]);
    assert_eq!((leap.stage.as_deref(), leap.overruled.as_deref()), (Some("egg"), Some("adult")));
    assert_eq!(last.remarks[0].0, "provisional");

    project.job("replay", &record).exits(0);
    let events = format!(".veri/runs/{}/events.jsonl", record.id());
    project.write(
        &events,
        project
            .read(&events)
            .replace(r#""was":"adult","stage":"egg""#, r#""was":"adult","stage":"pupa""#),
    );
    project.job("replay", &record).says("do not give the answer for e1, frame 2");
}

#[test]
fn answers_that_are_no_series_are_warned_of() {
    let (project, server) = (
        series(&[8], ""),
        ModelServer::answering(|it| says(["egg", "larva", "pupa", "adult"][number(it) % 4])),
    );
    run(&project, &server, &[]).exits(0).says("of e1's 8 answers go against the order");
}

#[test]
fn live_a_stage_is_provisional_until_borne_out_and_a_correction_is_a_new_line() {
    let (project, server) = (series(&[5], ""), by_frame(&["egg", "adult", "egg", "egg", "larva"]));
    let watch = [
        "sequence",
        "watch",
        "task.toml",
        "--using",
        "openai/m",
        "--settle",
        "0.05",
        "--idle",
        "0.3",
    ];
    let ran = Ran::of(&mut command(&project, &server, &watch)).exits(0);
    let lines = ran.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let lines: Value = lines
        .map(|it| json!([it["frame"], it["event"], it["stage"], it["provisional"], it["was"]]))
        .collect();
    let expected = json!([
        [0, "staged", "egg", true, null],
        [1, "staged", "adult", true, null],
        [0, "confirmed", "egg", false, null],
        [1, "corrected", "egg", false, "adult"],
        [2, "staged", "egg", false, null],
        [3, "staged", "egg", false, null],
        [4, "staged", "larva", true, null],
    ]);
    assert_eq!(lines, expected);
    assert!(project.read("out/predictions.csv").contains("e1,1,egg,adult"));
}
