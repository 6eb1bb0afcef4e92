//! A screen of dashes, close bars, thin gaps and cut-off text, which no two renderings draw alike.

use crate::*;

const STATUS: &str = include_str!("status.html");
const OTHER_SYSTEM: &str = r#"body { font-family: "DejaVu Sans Condensed" }
    pre { font-family: "DejaVu Sans Mono" } .grid { stroke-dashoffset: 2; translate: 0.4px 0.4px }
    .bars { width: 443px } .days { padding-left: 8.5px; column-gap: 1px }"#;

fn status(css: &str) -> Site {
    Site::of(&format!("{STATUS}<style>{css}</style>"))
}

#[tokio::test]
async fn fine_detail_that_is_drawn_a_little_differently_is_no_fault() {
    let bench = Bench::new().await;
    let shot = bench.screenshot(&status(OTHER_SYSTEM), 2.0).await;
    let mut failures = Failures::default();
    for format in [ImageFormat::Png, ImageFormat::Jpeg] {
        let task = bench.task_for(&encoded(&shot, format), 2.0, Match::Layout).await;
        failures.unless_accepted(format, &decide(&task, &status("")).await);
        if format == ImageFormat::Png {
            let spoiled =
                status(".grid { stroke: none } pre { width: 280px } #often { font-style: italic }");
            let decision = decide(&task, &spoiled).await;
            failures.unless_found("no grid", &decision, "region", "line of");
            failures.unless_found("narrow", &decision, "size", "280 px wide");
            failures.unless_found("diagonals", &decision, "font", "italic in yours");
        }
    }
    failures.assert_none();
}

#[tokio::test]
async fn a_page_of_too_many_shapes_is_refused() {
    let bench = Bench::new().await;
    let task = bench.task(&Site::of("<p>Service status</p>"), Match::Layout).await;
    let traced = Site::of(&format!("<p>Service status</p><svg>{}</svg>", "<rect/>".repeat(20_001)));
    let mut failures = Failures::default();
    failures.unless_found("traced", &decide(&task, &traced).await, "render", "20000 SVG shapes");
    failures.assert_none();
}
