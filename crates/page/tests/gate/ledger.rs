//! Small things on a dense screen, whose screenshot is in other fonts than the page. Defects that lie
//! far apart share a page.

use veri_kernel::Finding;

use crate::*;

const LEDGER: &str = include_str!("ledger.html");
const OTHER_FONTS: &str = r#"body { font-family: "DejaVu Sans Condensed" }
    .amount { font-family: "DejaVu Sans Mono" } .tags { width: 220px }"#;

fn ledger(edits: &[(&str, &str)], css: &str) -> Site {
    let edit = |html: String, (from, to): &(&str, &str)| {
        assert!(html.contains(from), "the page has no {from:?}");
        html.replace(from, to)
    };
    Site::of(&format!("{}<style>{css}</style>", edits.iter().fold(LEDGER.into(), edit)))
}

async fn sorts_the_pages_at(scale: f64) {
    let bench = Bench::new().await;
    let shot = bench.screenshot(&ledger(&[], OTHER_FONTS), scale).await;
    let task = bench.task_for(&encoded(&shot, ImageFormat::Png), scale, Match::Layout).await;
    let mut failures = Failures::default();
    // The tags wrap elsewhere, the fill is a little off, and the shadow starts at half a pixel.
    let faithful = "#back { background: #79acda } #edit { margin-top: 1px }";
    failures.unless_accepted("faithful", &decide(&task, &ledger(&[], faithful)).await);

    let first = ledger(
        &[
            ("-$20.50", "+$20.50"),
            ("+$45.32", "-$45.32"),
            ("Unread 12", "Unread 2"),
            (r#"<input class="field" id="sum">"#, r#"<div class="field" id="sum"></div>"#),
        ],
        "#back { background: none } .cards #income { background: #efd6ca } #hint { color: #18181b }
        .switch { justify-content: flex-start } #food { text-decoration: line-through }",
    );
    let second = ledger(
        &[("Drafts 35", "Drafts -35")],
        ".amount { font-family: 'Liberation Sans' } th:not(:first-child) { font-weight: 400 }
        .bars #outage { background: #22c55e } #paid { background: #fef2f2 } #add { box-shadow: none }
        #next svg { scale: -1 1 }",
    );
    let pages: [(Site, &[(&str, &str)]); 2] = [
        (
            first,
            &[
                ("changed_text", r#"reads "-$20.50""#),
                ("changed_text", r#"reads "+$45.32""#),
                ("changed_text", r#"reads "12""#),
                ("fake_control", "#sum"),
                ("colour", "filled with #69afde in the reference, and #ffffff"),
                ("background", "#e1e3d2 in the reference"),
                ("colour", "#hint"),
                ("region", "knob on the right in the reference"),
                ("font", "struck through in yours"),
            ],
        ),
        (
            second,
            &[
                ("changed_text", r#"reads "35""#),
                ("font", "has a monospace typeface in the reference"),
                ("font", r#"Likewise "Balance" and "Status""#),
                ("colour", "#ef4444 in the reference"),
                ("background", "#paid"),
                ("region", "a shadow below it"),
                ("region", " points "),
            ],
        ),
    ];
    for (index, (site, expected)) in pages.iter().enumerate() {
        let decision = decide(&task, site).await;
        let is_named = |it: &&Finding| {
            expected.iter().any(|(kind, words)| it.kind == *kind && it.message.contains(words))
        };
        let false_findings = decision.findings.iter().filter(|it| !is_named(it));
        failures.0.extend(false_findings.map(|it| format!("{index}: unexpected: {}", it.message)));
        expected
            .iter()
            .for_each(|(kind, words)| failures.unless_found(index, &decision, kind, words));
    }

    let moved = decide(&task, &ledger(&[], "td svg { translate: -22px }")).await;
    assert!(moved.findings.iter().all(|it| !it.message.contains("something else")), "{moved:#?}");
    failures.assert_none();
}

#[tokio::test]
async fn small_defects_are_named_at_density_1() {
    sorts_the_pages_at(1.0).await;
}

#[tokio::test]
async fn small_defects_are_named_at_density_2() {
    sorts_the_pages_at(2.0).await;
}

#[tokio::test]
async fn a_word_under_a_menu_is_no_fault_and_a_sign_within_a_word_is_compared() {
    let page = |font: &str, zone: &str| {
        Site::of(&format!(
            "<body style='margin:24px;font:16px {font}'><h1>Background jobs</h1><p>Times are in (GMT{zone}01:00) Amsterdam\
            <p style='position:relative'>Queue <span style='position:absolute;left:60px'>Mailer.Workers</span>\
            <i style='position:absolute;left:146px;top:-4px;width:120px;height:60px;background:#ddd'></i>"
        ))
    };
    let (bench, mut failures) = (Bench::new().await, Failures::default());
    let task = bench.task(&page("DejaVu Sans Condensed", "+"), Match::Layout).await;
    failures.unless_accepted("covered", &decide(&task, &page("Liberation Sans", "+")).await);
    let flipped = decide(&task, &page("Liberation Sans", "-")).await;
    failures.unless_found("sign", &flipped, "changed_text", "GMT+01:00");
    failures.assert_none();
}
