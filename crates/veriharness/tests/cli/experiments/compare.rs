use super::*;

fn compare(csv: &str, more: &[&str]) -> Ran {
    let project = Project::new();
    project.write("scores.csv", csv);
    Ran::of(project.command(&["compare", "scores.csv"]).args(more))
}

#[test]
fn a_spreadsheets_scores_give_the_paired_test_and_keep_the_unavailable() {
    let csv = "\u{feff}Week 3;;;\r\nCondition;Case;Trial;Score\r\nold;a;1;0,5\r\nold;b;1;0,25\r\nold;c;1;1\r\n\
               ;;;\r\nnew;a;1;1\r\nnew;b;1;0,5\r\nnew;c;1;#N/A\r\n";
    let report = compare(csv, &["--baseline", "old", "--best", "1", "--json"]).exits(0).json();
    assert_eq!(figures(&report, 1), json!([3, 2, 1, 0.75, [0.5, 2.5 / 3.0]]));
    let Value::Object(found) = &report["comparisons"][0] else { panic!("{report}") };
    // The differences are 0.5 and 0.25, and one degree of freedom has a closed form.
    assert_eq!((&found["paired"]["t"], &found["paired"]["df"]), (&json!(3.0), &json!(1.0)));
    let p = 1.0 - 2.0 * 3.0_f64.atan() / std::f64::consts::PI;
    assert!((found["paired"]["p"].as_f64().unwrap() - p).abs() < 1e-12);
    assert_eq!(found["welch"]["p"], Value::Null);
    compare(csv, &[]).exits(0).says("too little data: it takes 2 trials");
}

#[test]
fn a_bad_sheet_is_named_with_its_line() {
    let head = "condition,case,trial,score\na,x,1,1\n";
    compare(&format!("{head}a,x,1,0"), &[]).exits(2).says("scores.csv:3").says("on line 2 too");
    compare(&format!("{head}b,x,1,good"), &[]).exits(2).says("scores.csv:3").says("not a number");
    compare(&format!("{head}A,x,1,0"), &[])
        .exits(0)
        .says("\"a\" and \"A\" are written differently");
    compare(head, &["--baseline", "c"]).exits(2).says("use one of \"a\"");
}

#[cfg(feature = "shared-data")]
#[test]
fn the_welch_figures_of_the_staging_runs_are_reproduced() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/data/sequences/expected.json");
    let expected: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let tests: Vec<_> = expected
        .as_object()
        .unwrap()
        .iter()
        .filter(|(name, _)| name.starts_with("welch"))
        .collect();
    assert_eq!(tests.len(), 2);
    for (_, wanted) in tests {
        let rows = |side: &'static str| {
            let scores = wanted[side].as_array().unwrap().iter().enumerate();
            scores.map(move |(trial, score)| format!("{side},all,{trial},{score}\n"))
        };
        let csv = format!(
            "condition,case,trial,score\n{}",
            rows("a").chain(rows("b")).collect::<String>()
        );
        let report = compare(&csv, &["--baseline", "b", "--json"]).exits(0).json();
        let (a, welch) = (&report["conditions"][0], &report["comparisons"][0]["welch"]);
        for (found, name) in [
            (&a["mean"], "mean_a"),
            (&a["trial_sd"], "std_a"),
            (&welch["t"], "t"),
            (&welch["df"], "df"),
            (&welch["p"], "p"),
        ] {
            assert!(
                (found.as_f64().unwrap() - wanted[name].as_f64().unwrap()).abs() < 1e-9,
                "{name}"
            );
        }
    }
}

#[test]
fn a_missing_case_cannot_hide_a_regression() {
    let csv = "condition,case,score\nold,a,1\nold,b,0\nnew,a,0.6";
    compare(csv, &["--max-regression", "0.1"]).exits(1);
    compare(csv, &["--max-regression", "0.5"]).exits(3);
}
