//! The gate on screenshots of real web pages, from `../shared/data/pages/sites`.

use std::fs;
use std::path::Path;

use veriharness::Event;

use crate::pages::REPAIRS;
use crate::project::{Project, Ran, events};

/// Pages that name no remote resource, each with the start of one paragraph.
const SITES: [(&str, &str); 2] =
    [("13880.html", "So I roll with it"), ("15864.html", "Do you have more than one office")];

/// The project has the true page, its screenshot, and the page without that paragraph. Also returns
/// the paragraph's text.
fn project_for((name, start): (&str, &str)) -> (Project, String) {
    let sites = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/pages/sites");
    let page = fs::read_to_string(sites.join(name)).unwrap();
    let from = page.find(start).unwrap();
    let paragraph = &page[from..from + page[from..].find("</p>").unwrap()];

    let project = Project::new();
    project.write("rick.jpg", fs::read(sites.join("rick.jpg")).unwrap());
    project.write("wrong.html", page.replace(paragraph, ""));
    project.screenshot(&project.write("right.html", &page), 1280, 1600);
    (project, paragraph.to_owned())
}

fn with_its_picture(agent: &str) -> String {
    format!("cp \"$VERI_PROJECT/rick.jpg\" .; {agent}")
}

#[test]
fn a_missing_paragraph_is_named_and_its_repair_accepted() {
    for (site, mode) in SITES.into_iter().flat_map(|site| [(site, "layout"), (site, "exact")]) {
        let (project, paragraph) = project_for(site);
        let printed = project.run(&with_its_picture(REPAIRS), &["--match", mode]).exits(0).json();
        assert_eq!((&printed["outcome"], &printed["epochs"]), (&"accepted".into(), &2.into()));

        let feedback = project.read("out/told-2");
        let words: Vec<&str> = paragraph.split_whitespace().collect();
        assert!(words.windows(3).any(|run| feedback.contains(&run.join(" "))), "{feedback}");
    }
}

#[test]
fn an_agent_that_never_repairs_is_exhausted() {
    let (project, _) = project_for(SITES[0]);
    let agent = with_its_picture(crate::pages::NEVER_REPAIRS);
    assert_eq!(project.run(&agent, &[]).exits(1).json()["outcome"], "exhausted");
    assert_eq!(veriharness::replay(&project.only_run()).unwrap().attempts.len(), 6);
}

#[test]
fn a_broken_browser_is_no_feedback() {
    let (project, _) = project_for(SITES[0]);
    let broken = project.script("bin/browser", "exit 1");
    Ran::of(project.run_command(REPAIRS, &[]).env("VERI_CHROMIUM", broken)).exits(4);
    let told =
        |event: &Event| matches!(event, Event::Attempt(_) | Event::EpochStarted { epoch: 2, .. });
    assert!(!events(&project.only_run()).iter().any(told));
}
