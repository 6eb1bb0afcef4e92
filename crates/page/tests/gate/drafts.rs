//! Hasty pages, whose text is far from its place. Their findings must still be about the right things.

use crate::*;

const STYLE: &str = "<style>* { box-sizing: border-box; margin: 0 }
    body { padding: 20px; font: 15px/20px 'Liberation Sans'; color: #18181b }
    p { display: flex; gap: 10px; align-items: center }
    svg { fill: none; stroke: #18181b; stroke-width: 2 }</style>";
const TICK: &str =
    r#"<svg width=18 height=18><circle cx=9 cy=9 r=8 /><path d="M5 9l3 3 5-6"/></svg>"#;

fn page(body: &str, css: &str) -> Site {
    Site::of(&format!("<!doctype html>{STYLE}{body}<style>{css}</style>"))
}

fn messages(decision: &Decision) -> String {
    decision.findings.iter().map(|it| format!("{}: {}\n", it.kind, it.message)).collect()
}

#[tokio::test]
async fn the_copies_of_a_text_go_with_their_own_rows() {
    let rows = |count: usize| "<p>Updated test checklist</p>".repeat(count);
    let body = format!(
        "<h4>Recent checklists</h4>{}<p>Updated test checklist...</p>{}<h4>Archived</h4>{}",
        rows(2),
        rows(3),
        rows(2)
    );
    let bench = Bench::new().await;
    let task = bench.task(&page(&body, "h4, p { height: 50px }"), Match::Layout).await;
    let decision = decide(&task, &page(&body, "h4, p { height: 34px }")).await;
    let sizes: Vec<_> = decision.findings.iter().filter(|it| it.kind != "position").collect();
    let said = messages(&decision);
    assert!(
        matches!(sizes[..], [it] if it.message.contains("are 34 px high, and 50 px")),
        "{said}"
    );
    assert!(said.contains(r#"from "Updated test checklist" to"#), "{said}");
}

#[tokio::test]
async fn a_missing_icon_is_named_by_its_row_and_not_taken_for_that_of_another() {
    let table = |ticked: [bool; 4]| {
        let row = |(name, has_tick): (&str, bool)| {
            format!("<p><span>{name}</span>{}</p>", if has_tick { TICK } else { "" })
        };
        let names = ["Kitchen printer", "Storage server", "Garden camera", "Guest laptop"];
        let rows: String = names.into_iter().zip(ticked).map(row).collect();
        page(&rows, "p { height: 80px } span { width: 400px }")
    };
    let bench = Bench::new().await;
    let task = bench.task(&table([true, true, false, false]), Match::Layout).await;
    let said = messages(&decide(&task, &table([true, false, true, false])).await);
    assert!(said.contains(r#"in the row of "Storage server"; yours lacks it"#), "{said}");
    assert!(said.contains("which is not in the reference") && !said.contains("position"), "{said}");
}

#[tokio::test]
async fn gaps_that_add_up_are_told_only_to_a_page_that_is_rejected_anyway() {
    let body = |title: &str| {
        let names = ["Account details", "Billing address", "Payment methods", "Security keys"];
        let section = |name: &str| {
            format!("<section><h4>{name}</h4><hr><p>Change the {name} here</p></section>")
        };
        format!(
            "<h2>{title}</h2><div><div><div>{}</div>{}</div>{}</div>{}",
            section(names[0]),
            section(names[1]),
            section(names[2]),
            section(names[3])
        )
    };
    let css = |gap: u32| {
        format!(
            "section {{ padding-top: {gap}px }} hr {{ border: 0; height: 1px; margin: 25px 0; background: #999 }}"
        )
    };
    let (bench, mut failures) = (Bench::new().await, Failures::default());
    let task = bench.task(&page(&body("Settings"), &css(60)), Match::Layout).await;
    failures.unless_accepted("tight", &decide(&task, &page(&body("Settings"), &css(48))).await);
    let without_rules = page(&body("Settings"), &(css(48) + "hr { background: none }"));
    let expected = [
        (
            "position",
            r#""Billing address" is 68 px below "Change the Account details here" and should be 80 px"#,
        ),
        ("region", r#"below "Account details"; yours has none"#),
    ];
    failures.unless_all_found(0, &decide(&task, &without_rules).await, &expected);
    failures.assert_none();
}
