use veri_page::Match;

use crate::*;

const OTHER_FONT: &str = r#"<style>body { font-family: "DejaVu Sans" }</style>"#;

/// Each has the kind of finding that it must cause, and words of its message.
fn defects() -> Vec<(Site, &'static str, &'static str)> {
    let swapped = r#"<p id="note">Sailings may be cancelled during storms.</p>"#;
    vec![
        (
            styled("#note { display: none }"),
            "missing_text",
            "Sailings may be cancelled during storms",
        ),
        (edited("dogs are welcome", "cats are welcome"), "changed_text", r#"reads "dogs""#),
        (edited("may be cancelled", "may not be cancelled"), "extra_text", r#""not""#),
        (edited("$38", "$33"), "changed_text", r#"yours reads "$33""#),
        (edited("1.5 times", "15 times"), "changed_text", r#""1.5""#),
        (edited("Your postcode", "Your surname"), "changed_text", "postcode"),
        (
            edited("<span>Contact</span>", "<span>Contact</span><span>Careers</span>"),
            "extra_text",
            "Careers",
        ),
        (styled("#fare { margin-left: 90px }"), "position", "px too far right"),
        (styled("h1 { font-size: 22px }"), "size", "too small"),
        (styled("#note { color: #c1121f }"), "colour", "Sailings"),
        (styled("header { background: #457b9d }"), "background", "#1d3557"),
        (styled("#photo { visibility: hidden }"), "background", "#photo"),
        (styled("hr { border-color: transparent }"), "region", "line"),
        (
            Site::of(&PAGE.replace(swapped, "").replace("<h1>", &format!("{swapped}<h1>"))),
            "position",
            "Sailings",
        ),
    ]
}

async fn each_defect_is_found(reference: &str, mode: Match) {
    let bench = Bench::new().await;
    let task = bench.task(&Site::of(reference), mode).await;
    let mut failures = Failures::default();
    failures.unless_accepted("the true page", &decide(&task, &Site::of(PAGE)).await);
    for (index, (site, kind, words)) in defects().into_iter().enumerate() {
        let decision = decide(&task, &site).await;
        let moved = kind == "position" && decision.findings.iter().any(|it| it.kind == "order");
        failures.unless_found(index, &decision, if moved { "order" } else { kind }, words);
        for finding in decision.findings.iter().filter(|it| it.kind == kind) {
            assert!(finding.selector.is_some() && finding.boxes.len() == 2, "{finding:?}");
        }
    }
    failures.assert_none();
}

#[tokio::test]
async fn exact_finds_and_names_each_kind_of_defect() {
    each_defect_is_found(PAGE, Match::Exact).await;
}

#[tokio::test]
async fn layout_finds_and_names_each_kind_of_defect() {
    each_defect_is_found(PAGE, Match::Layout).await;
}

#[tokio::test]
async fn layout_finds_them_in_a_screenshot_with_other_fonts() {
    each_defect_is_found(&format!("{PAGE}{OTHER_FONT}"), Match::Layout).await;
}

#[tokio::test]
async fn text_that_wraps_or_is_cut_off_elsewhere_in_another_font_is_accepted() {
    let bench = Bench::new().await;
    let text = "Since I came here I have sailed with the harbour company every winter morning";
    let page = format!(
        "<body style='font: 16px/24px Liberation Sans; width: 330px'>
         <h1 style='font: 200 40px/50px \"DejaVu Sans\"'>LOCAL POOL</h1>
         <p style='word-break: break-all'>Timetables change throughout November whenever northerly storms approach</p>
         <p>Where can my bicycle be kept during a crossing?</p><p>What may my children do during a crossing?</p>
         <p style='height: 48px; overflow: hidden'>{text} and never missed a single boat</p>"
    );
    let task =
        bench
            .task(
                &Site::of(&format!("{page}{OTHER_FONT}").replace(
                    "font: 16px/24px Liberation Sans",
                    "font-size: 16px; line-height: 24px",
                )),
                Match::Layout,
            )
            .await;
    let mut failures = Failures::default();
    failures.unless_accepted("the true page", &decide(&task, &Site::of(&page)).await);
    let changed = decide(&task, &Site::of(&page.replace("my bicycle", "my caravan"))).await;
    failures.unless_found("a changed word", &changed, "changed_text", "bicycle");
    failures.assert_none();
}

#[tokio::test]
async fn a_changed_sign_or_a_lost_accent_is_found() {
    let bench = Bench::new().await;
    let page = "<body style='font: 20px/30px Liberation Sans'><p>The balance is -$1,250 today</p>
        <p>Parcels of weight < 50 travel free</p><p>Allow 5-10 days for the crossing</p>
        <p>The café opens early</p>
        <h1 style='background: linear-gradient(90deg, #c00, #00c) text; color: transparent'>Winter fares</h1>";
    let task = bench.task(&Site::of(page), Match::Layout).await;
    let mut failures = Failures::default();
    failures.unless_accepted("the true page", &decide(&task, &Site::of(page)).await);
    for (from, to) in [("-$", "+$"), ("< 50", "> 50"), ("5-10", "510"), ("café", "cafe")] {
        let decision = decide(&task, &Site::of(&page.replace(from, to))).await;
        failures.unless_found(to, &decision, "changed_text", "");
    }
    failures.assert_none();
}

#[tokio::test]
async fn a_missing_dotted_or_dashed_rule_is_found() {
    let bench = Bench::new().await;
    let mut failures = Failures::default();
    for (style, mode) in [("dotted", Match::Exact), ("dashed", Match::Layout)] {
        let ruled = styled(&format!("hr {{ border-top: 1px {style} #d00 }}"));
        let task = bench.task(&ruled, mode).await;
        failures.unless_accepted(style, &decide(&task, &ruled).await);
        let bare = decide(&task, &styled("hr { border-color: transparent }")).await;
        failures.unless_found(style, &bare, "region", "line");
    }
    failures.assert_none();
}

#[tokio::test]
async fn only_exact_minds_the_font_and_a_small_shift() {
    let bench = Bench::new().await;
    let mut failures = Failures::default();
    let exact = bench.task(&Site::of(PAGE), Match::Exact).await;
    let layout = bench.task(&Site::of(PAGE), Match::Layout).await;
    for (css, kind) in
        [("#note { letter-spacing: 0.7px }", "font"), ("main { padding-left: 54px }", "position")]
    {
        failures.unless_found(css, &decide(&exact, &styled(css)).await, kind, "");
        failures.unless_accepted(css, &decide(&layout, &styled(css)).await);
    }
    failures.assert_none();
}

#[tokio::test]
async fn exact_sees_an_unticked_check_box() {
    let bench = Bench::new().await;
    let ticked = edited("Sailings", "<input type=checkbox checked> Sailings");
    let task = bench.task(&ticked, Match::Exact).await;
    let mut failures = Failures::default();
    failures.unless_accepted("ticked", &decide(&task, &ticked).await);
    let unticked = decide(&task, &edited("Sailings", "<input type=checkbox> Sailings")).await;
    assert_eq!(unticked.verdict, Verdict::Reject);
    failures.assert_none();
}

#[tokio::test]
async fn one_shifted_section_is_one_finding() {
    let bench = Bench::new().await;
    for mode in BOTH {
        let task = bench.task(&Site::of(PAGE), mode).await;
        let findings = decide(&task, &styled("main { padding-top: 56px }")).await.findings;
        assert_eq!(findings.len(), 1, "{mode:?}: {findings:#?}");
        assert!(
            findings[0].message.starts_with(r#""Winter crossings" is 40 px too low"#),
            "{findings:#?}"
        );
    }
}

#[tokio::test]
async fn harmless_rewrites_are_accepted() {
    let bench = Bench::new().await;
    let rewrites = [
        styled("body { padding: 2px 0 0 2px }"),
        edited("Winter crossings", "<span>Win</span><b>ter</b> <span>crossings</span>"),
        Site::of(&format!(
            "{}<style>#note::after {{ content: 'storms.' }}</style>",
            PAGE.replace("storms.", "")
        )),
        edited(
            "<main>",
            r#"<main><noscript><p>Turn scripts on</p></noscript><p hidden>Old fares</p><p style="position: absolute; opacity: 0">A closed menu over the heading</p>"#,
        ),
        styled(
            "main { animation: rise 30s both } @keyframes rise { from { opacity: 0; translate: 0 200px } }",
        ),
        Site::of(&format!(
            "{}<script>alert('hello'); setTimeout(() => note.append('storms.'), 20)</script>",
            PAGE.replace("storms.", "")
        )),
        styled("#note { background: url(../gone.png) }"),
        edited(
            "<main>",
            "<main><form><input type=hidden name=children><input type=hidden name=id>",
        ),
        Site::of(&format!(
            "{PAGE}<p id=half style='position: absolute; opacity: 0'></p><script>half.append('😀'[0])</script>"
        )),
    ];
    let mut failures = Failures::default();
    for mode in BOTH {
        let task = bench.task(&Site::of(PAGE), mode).await;
        for (index, site) in rewrites.iter().enumerate() {
            failures.unless_accepted((mode, index), &decide(&task, site).await);
        }
    }
    failures.assert_none();
}

#[tokio::test]
async fn the_evaluator_ranks_the_true_page_above_a_shifted_one_above_none() {
    let bench = Bench::new().await;
    let task = bench.task(&Site::of(PAGE), Match::Layout).await;
    let score = async |site: Site| task.score(&site, ENTRY).await.unwrap();
    let best = score(Site::of(PAGE)).await;
    assert_eq!(
        (best.total, best.bounds, best.passed, best.dimensions.visual),
        (3.5, [3.5, 5.0], None, None)
    );
    let shifted = score(styled("main { padding-top: 30px }")).await.dimensions;
    assert!(shifted.text_geometry.is_some_and(|it| it > 0.5 && it < 2.5), "{shifted:?}");
    assert_eq!(shifted.structure, Some(5.0));
    assert_eq!(score(Site::of("<!doctype html>")).await.dimensions.structure, Some(0.0));
    assert_eq!(score(Site(BTreeMap::new())).await.total, 0.0);

    let inline = "<script>for (const it of document.querySelectorAll('body *')) it.style.cssText += ';order:0;cursor:auto;resize:none;z-index:0'</script>";
    let inline = Site::of(&format!("{PAGE}{inline}"));
    assert_eq!(decide(&task, &inline).await.verdict, Verdict::Accept);
    assert!(score(inline).await.dimensions.structure.is_some_and(|it| it < 5.0));
}
