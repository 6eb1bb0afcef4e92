//! What a page that was made by eye may get wrong, and small faults that it may not have.

use crate::*;

const ROSTER: &str = include_str!("roster.html");
const NOTICES: &str = include_str!("notices.html");
const OTHER_SYSTEM: &str = r#"body { font-family: "DejaVu Sans Condensed" }
    code { font-family: "DejaVu Sans Mono" } .tiny { font-weight: 700 }"#;

fn roster(edits: &[(&str, &str)], css: &str) -> Site {
    variant(ROSTER, edits, css)
}

async fn task(bench: &Bench) -> PageVerifier {
    bench.task(&roster(&[], OTHER_SYSTEM), Match::Layout).await
}

#[tokio::test]
async fn slight_differences_do_not_reject_a_page() {
    let (bench, mut failures) = (Bench::new().await, Failures::default());
    let task = task(&bench).await;
    let by_eye = roster(
        &[("on board", "on boar"), ("L60 20H200", "L60 23H200"), ("0 80L60 23H", "0 80L60 20H")],
        ".avatar { background: #22c55e } #logo circle { fill: #2f7fe0 } a { color: #3f8d8c }",
    );
    let checked = task.check(&by_eye, ENTRY).await.unwrap();
    failures.unless_accepted("made by eye", &checked.decision);
    assert!(checked.notes.iter().any(|it| it.contains("div.avatar")), "{:#?}", checked.notes);
    failures.assert_none();
}

#[tokio::test]
async fn small_faults_are_named_with_their_causes() {
    let (bench, mut failures) = (Bench::new().await, Failures::default());
    let task = task(&bench).await;
    let field = r#"<input class="search" placeholder="Search the crew">"#;
    let first = roster(
        &[
            ("+12", "-12"),
            ("4b86", "4b36"),
            (field, r#"<div class="search">Search the crew</div>"#),
        ],
        "ul { list-style: none } .call { width: 64px; height: 64px }
         hr { width: 360px } .avatar { background: #dc2626 } footer { width: 640px }",
    );
    // A picture that lies behind the whole page must not excuse what is wrong on it.
    let backdrop = r#"<svg style="position: fixed; inset: 0; z-index: -1" width="800" height="640"></svg><section>
  <h1>"#;
    let second = roster(
        &[("<section>\n  <h1>", backdrop)],
        "td { height: 44px } #bar, hr { visibility: hidden }",
    );
    let pages: [(Site, &[(&str, &str)]); 2] = [
        (
            first,
            &[
                ("changed_text", r#"reads "+12""#),
                ("changed_text", "4b86"),
                ("fake_control", "Search the crew"),
                ("region", "a bullet at"),
                ("size", "is 640 px wide, and 800 px"),
                ("size", "49 px across in the reference, and 64 px"),
                ("region", "in the reference it is only 110 px long"),
                ("background", "#16a34a in the reference"),
            ],
        ),
        (
            second,
            &[
                ("size", r#"The rows from "Bridge" to "Car deck" are 44 px high"#),
                ("region", "the reference has #0d9488 and yours #ffffff"),
                ("region", "line of #a1a1aa"),
            ],
        ),
    ];
    for (index, (site, expected)) in pages.iter().enumerate() {
        failures.unless_all_found(index, &decide(&task, site).await, expected);
    }
    failures.assert_none();
}

#[tokio::test]
async fn what_is_hard_to_read_gives_no_false_finding() {
    let page = |html: &str, css: &str| Site::of(&format!("{html}<style>{css}</style>"));
    let (bench, mut failures) = (Bench::new().await, Failures::default());
    // Some systems draw light text on a dark ground with thicker strokes.
    let other_system = r#"body { font-family: "DejaVu Sans Condensed" } code { font-family: "Liberation Mono" }
        #refund { -webkit-text-stroke: 0.8px } #pay { font-weight: 700 }"#;
    let task = bench.task(&page(NOTICES, other_system), Match::Layout).await;
    failures.unless_accepted(
        "faithful",
        &decide(&task, &page(NOTICES, "#pay { font-weight: 700 }")).await,
    );
    let decision = decide(&task, &page(&NOTICES.replace("ea72429", "ea78429"), "")).await;
    failures.unless_found("bold", &decision, "font", "#pay");
    // The advice has the changed digit, and none of OCR's slips.
    let advice = r#"reads "4e14ea72429bf6998c4fbfa941c1cf89244c0b3e""#;
    failures.unless_found("digit", &decision, "changed_text", advice);
    failures.assert_none();
}
