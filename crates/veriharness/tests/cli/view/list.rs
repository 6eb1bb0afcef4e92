//! A long list: its search, its short ids, and the way back to a place in it.

use std::fs;

use super::*;

const COPIES: usize = 250;

#[test]
fn a_long_list_is_searched_whole_and_keeps_its_place() {
    let project = Project::new();
    // Only the first attempt's output has the words, well past the start of its finding.
    let agent = r#"[ $VERI_EPOCH = 1 ] && { printf '%0250d\n' 0; echo 'Größe "money-back"'; } > word || echo right > word"#;
    let oldest = project.word_run("Mend it", agent, "2");
    let usual = project.store().run(&project.word_run("Usual", "echo no > word", "1")).unwrap();
    let log = fs::read(usual.log_path()).unwrap();
    for number in 0..COPIES {
        project.write(format!(".veri/runs/29990101-000000-{number:05}x/events.jsonl"), &log);
    }

    // A new viewer reads first what the search may find, however many newer runs there are.
    let viewer = project.view(&[]);
    let mut tab = Tab::open(&project, &format!("{}#/experiments", viewer.address));
    let asked =
        "fetch(`document${location.search}&key=runs&q=GRÖßE+\"money`).then((it) => it.json())";
    let first = tab.value(asked);
    assert!(first["found"][&oldest].as_str().unwrap().contains("money-back"), "{}", first["found"]);

    let exported = project.exported(&[&oldest]);
    for address in [format!("{exported}#/"), viewer.address.clone()] {
        tab.go(&address).search("Money-Back accepted").lists(".run-row .task strong", &["Mend it"]);
        tab.lists(".run-row mark", &["money-back"]);
        assert_eq!(tab.value("document.querySelectorAll('.more').length"), 0);
        let start = address.trim_end_matches("#/");
        tab.go(&format!("{start}#/runs/{}?tab=files", &oldest[9..])).sees(".about", &oldest);
        assert_eq!(tab.value("location.hash"), format!("#/runs/{oldest}?tab=files"));
    }

    tab.press("u").until(&format!("probe.texts('.heading .faint')[0] === '{} runs'", COPIES + 2));
    tab.until("scrollTo(0, 1e6), probe.matching('a.run-row').length > 200");
    tab.until("probe.target('.run-row', '00030x')");
    let place = "[scrollY, probe.matching('a.run-row').length]";
    let before = tab.value(place);
    tab.click(".run-row", "00030x").sees(".verdict", "Rejected").value("history.back()");
    tab.sees(".run-row:focus", "00030x");
    assert_eq!(tab.value(place), before);
}
