//! A screen in a typeface that the page lacks, with lone digits, wrapped chips and small accents.

use image::imageops::{FilterType, resize};

use crate::*;

const KIOSK: &str = include_str!("kiosk.html");
/// The screenshot has the mouse pointer, a focus ring, and chips that wrap elsewhere.
const AS_SHOT: &str = r#"@font-face { font-family: modern; src: url(modern.woff2) }
    .keys { font-family: modern } .chips { width: 280px } #pointer { display: block }
    #voucher { outline: 2px solid #2563eb }"#;

fn kiosk(edits: &[(&str, &str)], css: &str) -> Site {
    variant(KIOSK, edits, css)
}

async fn task(bench: &Bench) -> PageVerifier {
    let font = include_bytes!("../../src/capture/inter.woff2").to_vec();
    bench.task(&kiosk(&[], AS_SHOT).with("modern.woff2", font), Match::Layout).await
}

#[tokio::test]
async fn a_pointer_a_focus_ring_an_axis_and_wrapped_chips_are_no_fault() {
    let (bench, mut failures) = (Bench::new().await, Failures::default());
    let decision = decide(&task(&bench).await, &kiosk(&[], "#ticks { display: none }")).await;
    failures.unless_accepted("faithful", &decision);
    failures.assert_none();
}

#[tokio::test]
async fn lone_digits_and_small_accents_are_checked() {
    let (bench, mut failures) = (Bench::new().await, Failures::default());
    let task = task(&bench).await;
    let first = kiosk(
        &[
            ("<span>1</span>", "<span>9</span>"),
            ("<span>7</span>", "<span>1</span>"),
            ("<span>0</span>", "<span>8</span>"),
            (r#"<input class="field" id="voucher">"#, r#"<div class="field"></div>"#),
        ],
        "#chevron { visibility: hidden } .current { box-shadow: none } #pay { width: 160px }
         .switch { border-color: transparent }",
    );
    let second = kiosk(
        &[],
        "#plus, .divider { visibility: hidden } .bars i { background: #22c55e !important }
         .fares > * { height: 48px } .fares > p { height: 72px } .fares > h2 { height: 32px }
         #help { color: #8a8a8a }",
    );
    let pages: [(Site, &[(&str, &str)]); 2] = [
        (
            first,
            &[
                ("changed_text", r#"The reference reads "7 4 1""#),
                ("changed_text", r#"The reference reads "0""#),
                ("fake_control", "div.field"),
                ("region", r#"after "Departures"; yours lacks it"#),
                ("region", "line of #f97316"),
                ("size", "is 160 px wide, and 200 px"),
                ("region", "has a border of #52525b"),
            ],
        ),
        (
            second,
            &[
                ("region", r#"before "Add a passenger"; yours lacks it"#),
                ("region", "i.divider"),
                ("colour", "#ef4444"),
                ("size", r#"The rows from "Adults" to "School pass" take 266 px, and 212 px"#),
                ("colour", "#help"),
            ],
        ),
    ];
    for (index, (site, expected)) in pages.iter().enumerate() {
        failures.unless_all_found(index, &decide(&task, site).await, expected);
    }
    failures.assert_none();
}

#[tokio::test]
async fn borders_of_two_pixels_tell_small_text_at_density_2_from_usual_text_at_a_lower_one() {
    let bench = Bench::new().await;
    let rows = "<p>Ferries leave from the eastern quay</p>".repeat(12);
    let style = "p { font: 12px/20px 'Liberation Sans'; border-bottom: 1px solid #ccc }";
    let shot = bench.screenshot(&Site::of(&format!("{rows}<style>{style}</style>")), 2.0).await;
    assert_eq!(bench.source(&encoded(&shot, ImageFormat::Png), None).viewport().scale, 2.0);
}

#[tokio::test]
async fn a_screenshot_that_was_shrunk_is_checked_at_its_own_scale() {
    let (bench, mut failures) = (Bench::new().await, Failures::default());
    let shot = bench.screenshot(&Site::of(PAGE), 2.0).await;
    let shrunk = resize(&shot, 640, 512, FilterType::Lanczos3);
    let source = bench.source(&encoded(&shrunk, ImageFormat::Png), None);
    let task = bench.task_of(source, Match::Layout).await;
    failures.unless_accepted("faithful", &decide(&task, &Site::of(PAGE)).await);
    failures.unless_found(
        "price",
        &decide(&task, &edited("$38", "$58")).await,
        "changed_text",
        "$38",
    );
    failures.assert_none();
}

#[tokio::test]
async fn an_emoji_without_a_font_and_a_gauge_of_the_wrong_length_are_named() {
    let page = |icon: &str, filled: u32| {
        Site::of(&format!(
            r#"{PAGE}<p style="position: fixed; top: 590px; left: 500px; margin: 0; font-size: 24px">{icon} Seats taken</p>
            <div style="position: fixed; top: 560px; left: 500px; width: 140px; height: 8px; background: #ddd">
            <div style="width: {filled}%; height: 8px; background: #2563eb"></div></div>"#
        ))
    };
    let (bench, mut failures) = (Bench::new().await, Failures::default());
    let disc =
        r##"<svg width="20" height="20"><circle cx="10" cy="10" r="10" fill="#f59e0b"/></svg>"##;
    let task = bench.task(&page(disc, 40), Match::Layout).await;
    // This code point is kept for a future emoji, so no font has it.
    let decision = decide(&task, &page("&#x1fffd;", 25)).await;
    failures.unless_found("emoji", &decision, "font", "shows as an empty box");
    failures.unless_found("gauge", &decision, "size", "is 35 px wide, and 56 px");
    failures.assert_none();
}
