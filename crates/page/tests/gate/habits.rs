//! A habit tracker: what is lost where the page closes the gap, and what has only moved.

use crate::*;

const HABITS: &str = include_str!("habits.html");
const OTHER_SYSTEM: &str = r#"body { font-family: "DejaVu Sans Condensed" }"#;

fn habits(edits: &[(&str, &str)], css: &str) -> Site {
    variant(HABITS, edits, css)
}

#[tokio::test]
async fn a_loss_is_found_although_its_neighbour_has_taken_its_place() {
    let (bench, mut failures) = (Bench::new().await, Failures::default());
    let task = bench.task(&habits(&[], OTHER_SYSTEM), Match::Layout).await;
    failures.unless_accepted("faithful", &decide(&task, &habits(&[], "")).await);
    let cover = r#"Statistics<i style="position: absolute; left: 54px; width: 60px; height: 20px; background: #f4f4f5"></i>"#;
    let defects = [
        (
            habits(&[], "#trend { display: none }"),
            "region",
            r#"before "9 day streak"; yours lacks it"#,
        ),
        (
            habits(&[], "#user { display: none } header { margin-right: -20px }"),
            "region",
            r#""Import a list"; yours lacks it"#,
        ),
        (habits(&[], "#apps { display: none }"), "region", "21 × 21 px at x=700, y=300"),
        (habits(&[], ".package small { opacity: 0 }"), "hidden_text", "habits_export_weekly"),
        (habits(&[], "#current { width: 146px }"), "size", "146 px wide, and 180 px"),
        (habits(&[("Statistics", cover)], ""), "hidden_text", r#""Statistics" at"#),
    ];
    for (site, kind, words) in &defects {
        failures.unless_found(words, &decide(&task, site).await, kind, words);
    }
    failures.assert_none();
}

#[tokio::test]
async fn a_finding_names_the_twin_that_is_missing_and_the_shape_that_has_moved() {
    let (bench, mut failures) = (Bench::new().await, Failures::default());
    let task = bench.task(&habits(&[], OTHER_SYSTEM), Match::Layout).await;
    let no_noon = decide(&task, &habits(&[("Dec. 11 - 12:37", "")], "#noon { width: 97px }")).await;
    failures.unless_found("twin", &no_noon, "missing_text", "12:37");
    assert_eq!(no_noon.findings.len(), 1, "{no_noon:?}");
    let moved = decide(&task, &habits(&[], ".bars { margin-left: 44px }")).await;
    failures.unless_found("bar", &moved, "background", "has another place or size");
    failures.assert_none();
}
