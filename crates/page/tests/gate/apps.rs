//! An application's screen, whose screenshot is in another font than the page.

use crate::*;

const APP: &str = include_str!("app.html");
const OTHER_FONT: &str = r#"<style>body { font-family: "DejaVu Sans Condensed" }</style>"#;

fn restyled(css: &str) -> Site {
    Site::of(&format!("{APP}<style>{css}</style>"))
}

fn reworded(from: &str, to: &str) -> Site {
    assert!(APP.contains(from), "the page has no {from:?}");
    Site::of(&APP.replace(from, to))
}

#[tokio::test]
async fn what_a_designer_would_refuse_is_named_and_lowers_the_similarity() {
    let bench = Bench::new().await;
    let task = bench.task(&Site::of(&format!("{APP}{OTHER_FONT}")), Match::Layout).await;
    let good = task.check(&Site::of(APP), ENTRY).await.unwrap();
    let mut failures = Failures::default();
    failures.unless_accepted("the true page", &good.decision);
    let other_icon_set = restyled("svg { stroke-width: 1.4; width: 20px; height: 20px }");
    failures.unless_accepted("another icon set", &decide(&task, &other_icon_set).await);

    let field = r#"<input class="field" placeholder="Search bookings">"#;
    let with_button = r#"<div class="field">Search bookings<button style="float: right; opacity: 0.01; height: 20px"></button></div>"#;
    let defects = [
        (reworded("+$2", "-$2"), "changed_text", r#"reads "+$2,350""#),
        (reworded("+$2", "+€2"), "changed_text", r#"reads "+$2,350""#),
        (restyled("#status { background: #dc2626 }"), "colour", "#status"),
        (
            restyled("#first { background: none } #second { background: #dbeafe }"),
            "background",
            "#dbeafe",
        ),
        (restyled("#second svg { visibility: hidden }"), "region", r#"before "Timetable""#),
        (restyled(".field { border-color: transparent }"), "region", "border"),
        (restyled(".card { box-shadow: none }"), "region", "shadow"),
        (restyled("nav { background: none }"), "background", "#f4f4f5"),
        (restyled("#note { font-weight: bold }"), "font", "too bold"),
        (restyled("#note { font-style: italic }"), "font", "italic in yours"),
        (restyled("td { font-family: 'Liberation Serif' }"), "font", "yours is serif"),
        (restyled("td { height: 61px }"), "size", "are 61 px high, and 52 px in the reference"),
        (restyled(".field { width: 250px }"), "size", "250 px wide"),
        (reworded(field, r#"<div class="field">Search bookings</div>"#), "fake_control", "<div>"),
        (reworded(field, with_button), "fake_control", "<div>"),
    ];
    for (index, (site, kind, words)) in defects.iter().enumerate() {
        let checked = task.check(site, ENTRY).await.unwrap();
        failures.unless_found(index, &checked.decision, kind, words);
        assert!(checked.similarity < good.similarity, "{index}: {}", checked.similarity);
    }
    failures.assert_none();
}

#[tokio::test]
async fn a_file_that_is_not_there_is_named_as_the_cause() {
    let bench = Bench::new().await;
    let photo =
        RgbImage::from_fn(160, 90, |x, y| [x as u8, 2 * y as u8, (x * y % 97) as u8].into());
    let page = Site::of(
        "<body style='font: 16px sans-serif'><p>Blue glazed vase</p><img src=vase.png width=160 height=90>",
    );
    let whole = page.clone().with("vase.png", encoded(&photo, ImageFormat::Png));
    let findings = decide(&bench.task(&whole, Match::Layout).await, &page).await.findings;
    assert!(findings[0].message.starts_with(r#""vase.png" was not found"#), "{findings:#?}");
}
