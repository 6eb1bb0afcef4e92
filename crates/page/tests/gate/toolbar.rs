//! A list of folders with toolbars: findings about icons that are displaced or redrawn, and about finish.

use crate::*;

const TOOLBAR: &str = include_str!("toolbar.html");
const OTHER_SYSTEM: &str = r#"body { font-family: "DejaVu Sans Condensed" }"#;
const STAR: &str = r#"<svg id="star"><path d="M8 1l2 5h5l-4 4 1 5-4-3-4 3 1-5-4-4h5z"/></svg>"#;

fn toolbar(edits: &[(&str, &str)], css: &str) -> Site {
    variant(TOOLBAR, edits, css)
}

async fn task(bench: &Bench) -> PageVerifier {
    bench.task(&toolbar(&[], OTHER_SYSTEM), Match::Layout).await
}

#[tokio::test]
async fn an_icon_that_the_page_has_otherwise_is_neither_missing_nor_extra() {
    let (bench, mut failures) = (Bench::new().await, Failures::default());
    let task = task(&bench).await;
    failures.unless_accepted("faithful", &decide(&task, &toolbar(&[], "")).await);
    let wide_menu = toolbar(&[("M0 3h20M0 9h20M0 15h20", "M0 1h20M0 9h20M0 17h20")], "");
    failures.unless_accepted("bars further apart", &decide(&task, &wide_menu).await);
    let redrawn = [
        ("M2 14l1-4 8-8 3 3-8 8z", "M2 2l12 12M2 8V2h6"),
        ("M5 5h10v10H5zM1 11V1h10", "M8 1l7 7-7 7-7-7z"),
    ];
    let doubled = [
        redrawn[0],
        redrawn[1],
        (r#"<svg id="bin">"#, r#"<svg><path d="M2 2l12 12M14 2L2 14"/></svg><svg>"#),
    ];
    let defects = [
        (toolbar(&redrawn, "#seen { display: none }"), "4 icons side by side", "yours has 3"),
        (toolbar(&doubled, ""), "4 icons side by side", "yours has 5"),
        (
            toolbar(&[], ".switch { all: revert }"),
            "a switch of 44 × 24 px",
            "yours has a check box",
        ),
        (toolbar(&[(STAR, "<b>•</b>")], ""), "16 px", "in yours"),
        (
            toolbar(&[], "#star { position: relative; left: -70px }"),
            "that the reference has at",
            "in yours",
        ),
    ];
    for (site, words, more_words) in &defects {
        let decision = decide(&task, site).await;
        for words in [words, more_words] {
            assert!(
                decision.findings.iter().any(|it| it.message.contains(*words)),
                "{words}: {decision:?}"
            );
        }
        let misleads =
            |it: &str| it.contains("yours lacks it") || it.contains("not in the reference");
        assert!(!decision.findings.iter().any(|it| misleads(&it.message)), "{words}: {decision:?}");
    }
    let without_last = decide(&task, &toolbar(&[], "#pen { display: none }")).await;
    failures.unless_found("the others are the same", &without_last, "region", "yours lacks it");
    failures.assert_none();
}

#[tokio::test]
async fn square_corners_heavy_borders_and_collisions_are_rejected() {
    let (bench, mut failures) = (Bench::new().await, Failures::default());
    let task = task(&bench).await;
    let rounder = toolbar(&[], ".card { border-radius: 9px } .field { border-radius: 7px }");
    failures.unless_accepted("radii by eye", &decide(&task, &rounder).await);
    let over_text =
        r#"<svg style="position: absolute; margin: 2px 0 0 40px"><path d="M1 1h14v14H1z"/></svg>"#;
    let label = r#"<p class="label">"#;
    let defects = [
        (
            toolbar(&[], ".card { border-radius: 0 }"),
            "region",
            "has square corners, and the reference has corners with a radius of about 1",
        ),
        (
            toolbar(&[], ".field { border-radius: 18px }"),
            "region",
            "has corners with a radius of about 1",
        ),
        (toolbar(&[], ".field { border-color: #666 }"), "region", "in the reference it is fainter"),
        (toolbar(&[], ".facts { gap: 0 }"), "position", r#""Owner" runs into "Accounts""#),
        (
            toolbar(&[(label, &format!("{label}{over_text}"))], ""),
            "position",
            r#"overlaps "Last opened yesterday""#,
        ),
        (toolbar(&[], ".logo { display: none }"), "background", "a shape or picture of"),
    ];
    for (site, kind, words) in &defects {
        failures.unless_found(words, &decide(&task, site).await, kind, words);
    }
    failures.assert_none();
}

#[tokio::test]
async fn a_lack_of_finish_is_a_note_alone_and_a_finding_beside_a_fault() {
    let (bench, mut failures) = (Bench::new().await, Failures::default());
    let task = task(&bench).await;
    let unfinished = [
        (".field { border-radius: 0 }", "region", "has square corners"),
        (".label { width: 100px; margin-bottom: 4px }", "size", "yours wraps"),
        ("#star { transform: scale(0.6) }", "region", "px across in the reference"),
    ];
    for (css, kind, words) in unfinished {
        let alone = task.check(&toolbar(&[], css), ENTRY).await.unwrap();
        failures.unless_accepted(css, &alone.decision);
        assert!(alone.notes.iter().any(|it| it.contains(words)), "{css}: {:?}", alone.notes);
        let beside = decide(&task, &toolbar(&[("Quarterly", "Monthly")], css)).await;
        failures.unless_found(css, &beside, kind, words);
    }
    failures.assert_none();
}

#[tokio::test]
async fn colours_picked_without_the_profile_and_text_on_a_pattern_pass() {
    let chips = |colours: [&str; 7], css: &str| {
        let chip = |it| format!(r#"<i style="width: 64px; height: 26px; background: {it}"></i>"#);
        let pattern = "padding: 8px; font-weight: bold; background: repeating-conic-gradient(#888 0 25%, #fff 0 50%) 0 0 / 4px 4px";
        let more = format!(
            r#"<div class="facts" style="gap: 8px">{}</div><p style="{pattern}">Archive</p>"#,
            colours.map(chip).concat()
        );
        variant(TOOLBAR, &[(r#"<div class="logo"></div>"#, &more)], css)
    };
    let (bench, mut failures) = (Bench::new().await, Failures::default());
    let converted = ["#407690", "#0c5aa7", "#2aa745", "#f93e3f", "#4fe3c2", "#62affe", "#fca130"];
    let raw = ["#56748d", "#3a59a2", "#61a24e", "#d75548", "#8ddec1", "#81abfa", "#e4a648"];
    let shot = chips(converted, &format!("{OTHER_SYSTEM} h3 {{ color: #08c08a }}"));
    let (task, raw) = (bench.task(&shot, Match::Layout).await, chips(raw, "h3 { color: #56c690 }"));
    failures.unless_accepted("raw colours", &decide(&task, &raw).await);
    failures.assert_none();
}

#[tokio::test]
async fn type_that_is_a_little_too_large_does_not_change_the_density() {
    let bench = Bench::new().await;
    let file = encoded(&bench.screenshot(&toolbar(&[], OTHER_SYSTEM), 2.0).await, ImageFormat::Png);
    let task = bench.task_of(bench.source(&file, None), Match::Layout).await;
    let mut failures = Failures::default();
    for size in [13, 14, 16] {
        let page =
            toolbar(&[], &format!("body {{ font-size: {size}px }} .switch {{ all: revert }}"));
        failures.unless_found(
            size,
            &decide(&task, &page).await,
            "region",
            "a switch of 44 × 24 px",
        );
    }
    failures.assert_none();
}

#[tokio::test]
async fn a_letter_that_a_field_cuts_through_may_be_whole_in_the_page() {
    let field = |value: &str, css: &str| {
        let input = format!(r#"<input class="field" value="{value}">"#);
        toolbar(&[(r#"<input class="field">"#, &input)], &format!(".field {{ width: 96px }} {css}"))
    };
    let (bench, mut failures) = (Bench::new().await, Failures::default());
    let task = bench.task(&field("shared --commands", OTHER_SYSTEM), Match::Layout).await;
    failures.unless_accepted("same value", &decide(&task, &field("shared --commands", "")).await);
    let other = decide(&task, &field("stored --commands", "")).await;
    failures.unless_found("other value", &other, "changed_text", "shared");
    failures.assert_none();
}

#[tokio::test]
async fn text_that_crosses_two_grounds_keeps_its_colour() {
    let meter = ".label { padding: 12px; font-size: 19px; width: 300px; color: #e0e4db; background: linear-gradient(90deg, #ff6803 160px, #101510 0 165px, #3a4b39 0) }";
    let (bench, mut failures) = (Bench::new().await, Failures::default());
    let task = bench.task(&toolbar(&[], &format!("{meter} {OTHER_SYSTEM}")), Match::Layout).await;
    failures.unless_accepted("same colour", &decide(&task, &toolbar(&[], meter)).await);
    let black = decide(&task, &toolbar(&[], &format!("{meter} .label {{ color: #000 }}"))).await;
    failures.unless_found("black", &black, "colour", "Last opened");
    failures.assert_none();
}
