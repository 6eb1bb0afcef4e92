//! An invoice: the details of lettering that Tesseract cannot tell, and what a screenshot has by accident.

use crate::*;

const INVOICE: &str = include_str!("invoice.html");
/// The network was not trained on this font.
const OTHER_SYSTEM: &str = r#"body { font-family: "DejaVu Sans Condensed" }"#;

fn invoice(edits: &[(&str, &str)], css: &str) -> Site {
    variant(INVOICE, edits, css)
}

#[tokio::test]
async fn small_signs_and_the_style_of_short_words_are_checked_in_another_font() {
    let (bench, mut failures) = (Bench::new().await, Failures::default());
    let task = bench.task(&invoice(&[], OTHER_SYSTEM), Match::Layout).await;
    failures.unless_accepted("faithful", &decide(&task, &invoice(&[], "")).await);
    let (up, down) = ("M6 12V1M1 6l5-5 5 5", "M6 0v11M1 6l5 5 5-5");
    let defects = [
        (invoice(&[("₽", "P")], ""), "changed_text", r#"The reference reads "₽2400""#),
        (invoice(&[("+44", "44")], ""), "changed_text", r#"The reference reads "+44""#),
        (invoice(&[("<b>1</b>", "<b>-1</b>")], ""), "changed_text", r#"The reference reads "1""#),
        (invoice(&[("1,927", "1.927")], ""), "changed_text", r#"The reference reads "1,927""#),
        (invoice(&[("Café", "Cafe")], ""), "changed_text", r#"The reference reads "Café""#),
        (invoice(&[("usual rate", "rate usual")], ""), "changed_text", r#"reads "usual rate"#),
        (
            invoice(&[("Freight &amp; handling", "Freight handling")], ""),
            "changed_text",
            "Freight & handling",
        ),
        (invoice(&[("<b>due now</b>", "due now")], ""), "font", r#""due now" at"#),
        (invoice(&[("<i>in full</i>", "in full")], ""), "font", "italic in the reference"),
        (invoice(&[], ".totals b { font-family: monospace }"), "font", "yours is monospace"),
        (
            invoice(&[], ".totals b { text-decoration: line-through }"),
            "font",
            "struck through in yours",
        ),
        (
            invoice(&[("M1 4l6 6 6-6", "M4 1l6 6-6 6")], ""),
            "region",
            "points down in the reference, and right",
        ),
    ];
    for (site, kind, words) in &defects {
        failures.unless_found(words, &decide(&task, site).await, kind, words);
    }
    let reversed = decide(&task, &invoice(&[(up, down)], "")).await;
    assert!(reversed.findings.iter().any(|it| it.message.contains("points up")), "{reversed:?}");
    let bare = task.check(&invoice(&[], "a { text-decoration: none }"), ENTRY).await.unwrap();
    failures.unless_accepted("no underline", &bare.decision);
    assert!(
        bare.notes.iter().any(|it| it.contains("underlined in the reference")),
        "{:?}",
        bare.notes
    );
    failures.assert_none();
}

#[tokio::test]
async fn a_pointer_of_any_shape_need_not_be_in_the_page_but_an_icon_must() {
    let hand = |place: &str| {
        let drawing =
            r##"<path fill="#fff" stroke-width="1.2" d="M5 12V2h3v7h8v7l-2 4H6l-5-8 2-1z"/>"##;
        let svg = format!(
            r#"<svg width="18" height="22" style="position: absolute; {place}">{drawing}</svg>"#
        );
        Site::of(&format!("{INVOICE}<style>{OTHER_SYSTEM}</style>{svg}"))
    };
    let (bench, mut failures) = (Bench::new().await, Failures::default());
    let astray = bench.task(&hand("left: 530px; top: 420px"), Match::Layout).await;
    failures.unless_accepted("pointer", &decide(&astray, &invoice(&[], "")).await);
    let in_row = bench.task(&hand("left: 530px; top: 23px"), Match::Layout).await;
    failures.unless_found(
        "icon",
        &decide(&in_row, &invoice(&[], "")).await,
        "region",
        "yours lacks it",
    );
    failures.assert_none();
}

#[tokio::test]
async fn one_slight_cause_stays_slight_on_many_shapes() {
    let bar = |it: usize| format!(r#"<span class="day{it}"><i style="display: block"></i></span>"#);
    let bars = format!(r#"<p class="bars">{}</p>"#, (0..60).map(bar).collect::<String>());
    let edits = [(r#"<p class="bars"></p>"#, &*bars)];
    let (bench, mut failures) = (Bench::new().await, Failures::default());
    let task = bench.task(&invoice(&edits, OTHER_SYSTEM), Match::Layout).await;
    let shade = invoice(&edits, ".bars i { background: #5ec269 }");
    failures.unless_accepted("another green", &decide(&task, &shade).await);
    let red = invoice(&edits, ".bars i { background: #ef4444 }");
    assert_eq!(decide(&task, &red).await.verdict, Verdict::Reject);
    failures.assert_none();
}

#[tokio::test]
async fn the_density_of_a_keypad_is_found_from_its_digits() {
    let keys: String = (10..22).map(|it| format!("<div>{it}</div>")).collect();
    let keypad = Site::of(&format!(
        r#"<style>body {{ display: grid; grid-template-columns: repeat(3, 200px); font: 32px/120px "Liberation Sans" }}</style>{keys}"#
    ));
    let (bench, mut failures) = (Bench::new().await, Failures::default());
    let shot = encoded(&bench.screenshot(&keypad, 2.0).await, ImageFormat::Png);
    let task = bench.task_of(bench.source(&shot, None), Match::Layout).await;
    failures.unless_accepted("keypad", &decide(&task, &keypad).await);
    failures.assert_none();
}

#[tokio::test]
async fn a_card_with_a_link_or_a_note_is_no_fake_field() {
    let card = "width: 360px; padding: 12px 16px; margin: 20px 0; color: #71717a; border: 1px solid #d4d4d8";
    let page = |inside: &str| {
        let card = format!(r#"<div style="{card}">{inside}</div>"#);
        invoice(&[(r#"<p class="bars"></p>"#, &card)], "a { color: inherit }")
    };
    let (bench, mut failures) = (Bench::new().await, Failures::default());
    for inside in ["<a>Import receipts</a>", "No payments"] {
        let task = bench.task(&page(inside), Match::Layout).await;
        failures.unless_accepted(inside, &decide(&task, &page(inside)).await);
    }
    let task = bench.task(&page("Payee name"), Match::Layout).await;
    failures.unless_found(
        "field",
        &decide(&task, &page("Payee name")).await,
        "fake_control",
        "Payee",
    );
    failures.assert_none();
}
