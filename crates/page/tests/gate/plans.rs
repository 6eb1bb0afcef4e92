//! A page of prices: what must be right on it, and the trifles that reject no page.

use crate::*;

const PLANS: &str = include_str!("plans.html");
const OTHER_SYSTEM: &str = r#"body { font-family: "DejaVu Sans Condensed" }"#;

fn plans(edits: &[(&str, &str)], css: &str) -> Site {
    variant(PLANS, edits, css)
}

#[tokio::test]
async fn what_lies_close_to_other_text_or_inside_a_button_is_checked() {
    let (bench, mut failures) = (Bench::new().await, Failures::default());
    let task = bench.task(&plans(&[], OTHER_SYSTEM), Match::Layout).await;
    failures.unless_accepted("faithful", &decide(&task, &plans(&[], "")).await);
    let field = (r#"<input placeholder="Search…">"#, "<div>Search…</div>");
    let defects = [
        (plans(&[("$12", "$18")], ""), "changed_text", r#"The reference reads "$12"#),
        (plans(&[("$48", "€48")], ""), "changed_text", r#"The reference reads "$48"#),
        (plans(&[], "#panel { visibility: hidden }"), "region", "yours lacks it"),
        (plans(&[], "#plus { visibility: hidden }"), "region", "yours is blank"),
        (plans(&[], "section:first-child { width: 196px }"), "size", "196 px wide"),
        (plans(&[("<span>12.5%</span>", "12.5%")], ""), "colour", r#""12.5%" at"#),
        (plans(&[("sales@", "sales ")], ""), "changed_text", "sales@example.org"),
        (plans(&[], "#help { display: none }"), "region", r#"after "Ask us about"#),
        (plans(&[("<i>2</i>", "2")], ""), "colour", "#ef4444"),
        (plans(&[("<i>2</i>", "<big>2</big>")], ""), "colour", "lies on a badge of #ef4444"),
        (plans(&[], "section b { font-family: 'Liberation Serif' }"), "font", "yours is serif"),
        (
            plans(&[("M10 1L4 7l6 6", "M4 1l6 6-6 6")], ""),
            "region",
            "points left in the reference, and right",
        ),
        (plans(&[field], ""), "fake_control", "Search…"),
        (plans(&[], "section a { background: #1d4ed8 }"), "background", "#1d4ed8 in yours"),
    ];
    for (site, kind, words) in &defects {
        failures.unless_found(words, &decide(&task, site).await, kind, words);
    }
    failures.assert_none();
}

#[tokio::test]
async fn a_trifle_is_a_note() {
    let (bench, mut failures) = (Bench::new().await, Failures::default());
    let task = bench.task(&plans(&[], OTHER_SYSTEM), Match::Layout).await;
    let trifles = [
        ("blue as Display P3 stores it", "section a { background: #006efd }"),
        ("short faint rule", "footer hr { border-color: #fff }"),
        ("small faint tile", ".back { background: none }"),
    ];
    for (name, css) in trifles {
        let checked = task.check(&plans(&[], css), ENTRY).await.unwrap();
        failures.unless_accepted(name, &checked.decision);
        assert!(checked.decision.verdict != Verdict::Accept || !checked.notes.is_empty(), "{name}");
    }
    failures.assert_none();
}

#[tokio::test]
async fn the_titles_of_a_chart_and_the_marks_of_a_dial_are_not_pinned_text() {
    let text = |x: f32, y: f32, words: String| format!("<text x={x} y={y}>{words}</text>");
    let page = |texts: String| {
        Site::of(&format!(
            r##"<body style="font: 14px 'Liberation Sans'"><p>Wind</p><svg width=500 height=500>{texts}
            <circle fill=none stroke="#2563eb" stroke-width=2 cx=250 cy=250 r=150 /></svg>"##
        ))
    };
    let mark = |it: u8| {
        let (across, down) = (f32::from(it) * 30.0).to_radians().sin_cos();
        text(240.0 + 180.0 * across, 255.0 - 180.0 * down, (u32::from(it) * 30).to_string())
    };
    let titles = [(10.0, 20.0, "Direction in degrees"), (10.0, 490.0, "Measured on the roof")];
    let titles = titles.map(|(x, y, words)| text(x, y, words.into()));
    let dial = page((0..12).map(mark).chain(titles).collect());
    let (bench, mut failures) = (Bench::new().await, Failures::default());
    failures.unless_accepted("dial", &decide(&bench.task(&dial, Match::Layout).await, &dial).await);
    failures.assert_none();
}
