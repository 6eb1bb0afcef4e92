//! A screen of charts and icons, and the stand-ins that hasty pages have for them.

use crate::*;

const MONITOR: &str = include_str!("monitor.html");
const OTHER_SYSTEM: &str = r#"body { font-family: "DejaVu Sans Condensed" }"#;

fn monitor(edits: &[(&str, &str)], css: &str) -> Site {
    variant(MONITOR, edits, css)
}

#[tokio::test]
async fn a_finding_tells_a_wrong_thing_from_a_missing_one() {
    let (bench, mut failures) = (Bench::new().await, Failures::default());
    let task = bench.task(&monitor(&[], OTHER_SYSTEM), Match::Layout).await;
    failures.unless_accepted("faithful", &decide(&task, &monitor(&[], "")).await);
    let stand_ins = monitor(
        &[
            (r#"<i class="swatch"></i>"#, "<span>■</span>"),
            (
                r#"<div class="switch"><i></i></div>"#,
                "<input type=checkbox style='margin: 5px 15px; width: 13px; height: 13px'>",
            ),
            (
                r#"<svg id="bell""#,
                r#"<span style="margin-right: 6px">•</span><svg style="display: none""#,
            ),
            // No font has this code point, which is for private use.
            (r#"<svg id="bin""#, r#"<span>&#x10ff00;</span><svg style="display: none""#),
            (
                r#"<svg class="topic""#,
                r#"<b style="font: 22px/20px 'DejaVu Sans'">◎</b><svg style="display: none""#,
            ),
        ],
        "",
    );
    let elsewhere = monitor(
        &[
            ("M5 180H60L90 20H160L190 180H335", "M5 180H180L210 20H280L310 180H335"),
            ("14,250", "14.250"),
            ("14 × 5 <span>↑", "14 ÷ 5 <span>↓"),
            (r#"type="radio""#, r#"type="checkbox""#),
            ("M2 14h14l-2-3V7a5 5 0 0 0-10 0v4zM7 17h4", "M1 1l16 16M17 1L1 17"),
        ],
        "#bell { margin-right: 90px } hr { border-color: #555 } .frame { background: #fde68a }",
    );
    let pages: [(Site, &[(&str, &str)]); 2] = [
        (
            stand_ins,
            &[
                ("colour", "is about #2563eb in the reference"),
                ("region", "a switch of 44 × 24 px"),
                ("region", r#"x=356, y=22 in the row of "Notifications"#),
                ("font", "shows as an empty box"),
                ("region", "shows something else in yours"),
            ],
        ),
        (
            elsewhere,
            &[
                ("region", "The curves, bars or slices of the chart"),
                ("region", "where yours has none. If the one at x=266"),
                ("region", "in the reference it is fainter, about #ececec"),
                ("changed_text", r#"The reference reads "14,250""#),
                ("changed_text", r#"The reference has "×""#),
                ("changed_text", r#"The reference has "↑""#),
                ("region", "has a round radio button"),
                ("background", "A rim or shape within"),
                ("background", "div.frame:nth-child(8))"),
            ],
        ),
    ];
    for (index, (site, expected)) in pages.iter().enumerate() {
        failures.unless_all_found(index, &decide(&task, site).await, expected);
    }
    failures.assert_none();
}

#[tokio::test]
async fn the_labels_along_a_chart_are_not_pinned_text_but_a_table_in_svg_is() {
    let text = |x: usize, y: usize, words: String| format!("<text x={x} y={y}>{words}</text>");
    let page = |texts: String| {
        Site::of(&format!(
            r##"<body style="font: 14px 'Liberation Sans'"><p>Voltage</p><svg width=780 height=400>{texts}
            <path fill=none stroke="#2563eb" stroke-width=2 d="M60 350L300 340L700 345"/></svg>"##
        ))
    };
    let times = (0..8).map(|it| text(50 + 90 * it, 390, format!("6:4{it} PM")));
    let volts = (0..6).map(|it| text(5, 20 + 60 * it, format!("12{it} V")));
    let cells =
        (0..30).map(|it| text(5 + 150 * (it % 5), 20 + 50 * (it / 5), format!("Room {it}")));
    let (chart, table) = (page(times.chain(volts).collect()), page(cells.collect()));
    let (bench, mut failures) = (Bench::new().await, Failures::default());
    let decision = decide(&bench.task(&chart, Match::Layout).await, &chart).await;
    failures.unless_accepted("chart", &decision);
    let decision = decide(&bench.task(&table, Match::Layout).await, &table).await;
    failures.unless_found("table", &decision, "pinned_text", "");
    let cells =
        (0..42).map(|it| text(5 + 130 * (it % 6), 20 + 60 * (it / 6), format!("Room {it}")));
    let even = page(cells.collect());
    let decision = decide(&bench.task(&even, Match::Layout).await, &even).await;
    failures.unless_found("table that fills its SVG", &decision, "pinned_text", "");
    failures.assert_none();
}

#[tokio::test]
async fn a_count_is_held_against_the_count_of_its_own_row() {
    let page = |height: u32, width: u32, failed: u32| {
        let counts = [
            ("Scheduled", 0),
            ("Waiting", 1),
            ("Running", 0),
            ("Completed", 0),
            ("Failed", failed),
            ("Repeating", 1),
        ];
        let row =
            |(name, count): (&str, u32)| format!("<p><span>{name}:</span><span>{count}</span></p>");
        let list = |name: &str| format!("<h4>{name}</h4>{}", counts.map(row).concat());
        Site::of(&format!(
            "<style>body {{ font: 16px 'Liberation Sans' }} p {{ display: flex; justify-content: space-between; width: {width}px; height: {height}px; margin: 0 }}</style>{}",
            ["Nightly backups", "Push notifications"].map(list).concat()
        ))
    };
    let (bench, mut failures) = (Bench::new().await, Failures::default());
    let task = bench.task(&page(40, 260, 0), Match::Layout).await;
    let findings = decide(&task, &page(34, 260, 0)).await.findings;
    assert!(!findings.is_empty() && findings.iter().all(|it| it.kind == "size"), "{findings:#?}");
    failures.unless_found(
        "count",
        &decide(&task, &page(34, 260, 7)).await,
        "changed_text",
        r#"yours reads "7""#,
    );
    failures.unless_found(
        "column",
        &decide(&task, &page(40, 760, 0)).await,
        "position",
        "500 px too far right",
    );
    failures.assert_none();
}

#[tokio::test]
async fn an_empty_box_is_no_fault_where_the_screenshot_has_one_too() {
    let edits = [(r#"<svg id="bin""#, r#"<span>&#x10ff00;</span><svg style="display: none""#)];
    let (bench, mut failures) = (Bench::new().await, Failures::default());
    let task = bench.task(&monitor(&edits, OTHER_SYSTEM), Match::Layout).await;
    failures.unless_accepted("empty box", &decide(&task, &monitor(&edits, "")).await);
    failures.assert_none();
}

#[tokio::test]
async fn strips_of_bars_are_no_unread_text() {
    let page = |css: &str| {
        let bar =
            |it: usize| format!("<i style='background: {}'></i>", ["#22c55e", "#bbb"][it % 7 / 5]);
        let row =
            |name: &str| format!("<p>{name}<b>{}</b></p>", (0..60).map(bar).collect::<String>());
        let rows =
            ["Website", "Gateway", "Storage", "Reports", "Billing", "Search"].map(row).concat();
        Site::of(&format!(
            "<style>body {{ font: 14px 'Liberation Sans' }} p, b {{ display: flex; gap: 3px; justify-content: space-between; width: 700px }}
            b {{ width: 480px }} i {{ width: 5px; height: 14px; border-radius: 3px }} {css}</style><h3>Uptime of all services</h3>{rows}"
        ))
    };
    let (bench, mut failures) = (Bench::new().await, Failures::default());
    let task = bench.task(&page(OTHER_SYSTEM), Match::Layout).await;
    failures.unless_accepted("strips", &decide(&task, &page("")).await);
    failures.assert_none();
}
