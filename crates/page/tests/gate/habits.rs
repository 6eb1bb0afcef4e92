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
        (habits(&[], ".package small { opacity: 0 }"), "missing_text", "habits_export_weekly"),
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

#[tokio::test]
async fn a_finding_says_enough_for_one_repair_to_clear_it() {
    let (bench, mut failures) = (Bench::new().await, Failures::default());
    let tabbed = "#current { border-radius: 12px 12px 0 0 } #tab { width: fit-content; padding: 5px 8px; color: #fff; background: #15803d }";
    let task = bench.task(&habits(&[], &format!("{OTHER_SYSTEM} {tabbed}")), Match::Layout).await;
    let page = |edits: &[(&str, &str)], css: &str| habits(edits, &format!("{tabbed} {css}"));
    let no_times =
        [("Dec. 11 - 11:37", ""), ("Dec. 11 - 12:37", ""), ("Dec. 11 - 13:37", "&nbsp;")];
    let defects = [
        (
            page(&[], "#current { border-radius: 12px }"),
            "region",
            "(at its bottom) has corners with a radius",
        ),
        (page(&no_times, ""), "missing_text", r#"; "Dec. 11 - 13:37" at"#),
        (
            page(&[], "#tab { padding: 0; margin: 10px 8px 32px; line-height: 10px }"),
            "background",
            "takes 74 × 30 px in the reference, and less in yours",
        ),
        (page(&[], "header > button { width: 70px; line-height: 14px }"), "size", "yours wraps"),
        (
            page(&[], ".times { border-top: 2px solid #222; width: 440px }"),
            "region",
            "Yours has a 2 px line",
        ),
    ];
    for (site, kind, words) in &defects {
        failures.unless_found(words, &decide(&task, site).await, kind, words);
    }
    failures.assert_none();
}

#[tokio::test]
async fn a_badge_must_not_be_blank_where_its_label_cannot_be_read() {
    let scrawl = r#"<svg style="width: 84px; stroke: #fff"><path d="M0 8q3-12 6 0t6 0 6 0 6 0 6 0 6 0 6 0 6 0 6 0 6 0 6 0 6 0 6 0 6 0"/></svg>"#;
    let badge = |label: &str, css: &str| {
        let style = "#tab { width: 110px; height: 26px; padding: 5px 12px; border-radius: 5px; background: #2563eb }";
        habits(&[("Statistics", label)], &format!("{style} {css}"))
    };
    let (bench, mut failures) = (Bench::new().await, Failures::default());
    let task = bench.task(&badge(scrawl, OTHER_SYSTEM), Match::Layout).await;
    failures.unless_accepted("faithful", &decide(&task, &badge(scrawl, "")).await);
    failures.unless_found(
        "blank",
        &decide(&task, &badge("", "")).await,
        "region",
        "yours is blank",
    );
    failures.assert_none();
}

#[tokio::test]
async fn a_grid_that_is_missing_is_not_called_a_border() {
    let grid = r##"<svg id="grid" style="width: 201px; height: 81px; stroke: #a1a1aa; stroke-width: 1"><path d="M0 .5h100M100.5 0v80M100 80.5h100M200.5 80V0"/></svg>"##;
    let edits = [("<i></i></div>", &*format!("<i></i>{grid}</div>"))];
    let (bench, mut failures) = (Bench::new().await, Failures::default());
    let task = bench.task(&habits(&edits, OTHER_SYSTEM), Match::Layout).await;
    let decision = decide(&task, &habits(&edits, "#grid { opacity: 0 }")).await;
    failures.unless_found("grid", &decision, "region", "a grid of 1 px lines");
    failures.assert_none();
}
