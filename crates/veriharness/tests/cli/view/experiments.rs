//! An experiment's report, its grid, and two cells side by side.

use super::*;

#[test]
fn a_report_starts_with_its_warnings_and_shows_the_figures_of_its_json() {
    let project = Project::new();
    project.write("rows.csv", "id,input,target\na,q0,yes\nb,q1,yes\nc,q2,yes\nd,q3,yes\n");
    let task = "kind = 'prompt'\ndataset = 'rows.csv'\nprompt = '{{ input }}'\nscorer = 'exact'";
    project.write("task.toml", task);
    let design =
        "cases = ['task.toml']\ntrials = 1\n[factors]\nusing = ['openai/weak', 'openai/strong']";
    project.write("exp.toml", design);
    let server =
        ModelServer::answering(|request| match (request.model(), request.last_text().trim()) {
            ("weak", "q3") => Reply::error(500, "overloaded"),
            ("weak", "q1" | "q2") | (_, "q3") => Reply::text("no"),
            _ => Reply::text("yes"),
        });
    let ran = project.with_model(&server, &["experiment", "exp.toml"]);
    let (id, report) = (id(&ran), ran.json());
    let ends =
        [0, 1].map(|end| report["comparisons"][0]["paired"]["interval"][end].as_f64().unwrap());
    let interval = format!("{:+.3} to {:+.3}", ends[0], ends[1]).replace('-', "−");

    let viewer = project.view(&[&id]);
    let mut tab = Tab::open(&project, &viewer.address);
    for address in [viewer.address.clone(), project.exported(&[&id])] {
        tab.go(&address).sees(".heading + .notice", "1 of 4 unavailable").fits_a_phone();
        let conditions = ".notice + .card tbody";
        tab.lists(&format!("{conditions} strong"), &["0.333", "0.750"]);
        tab.lists(&format!("{conditions} td:nth-child(7)"), &["1", "0"]);
        tab.sees(conditions, "0.250 to 0.500")
            .sees("tr:has(.plot .interval):has(circle)", &interval);
        tab.lists(".chip", &["1", "1", "0", "1", "0", "1", "n/a", "0"]);
        let sides = ["weak", "strong"];
        for chip in sides {
            tab.click(&format!(".chip[title*='{chip}']"), "");
            let chosen = tab.until(
                "probe.matching('select').length && probe.matching('select').map((it) => it.value)",
            );
            let is_pair = [0, 1].map(|side| chosen[side].as_str().unwrap().contains(sides[side]));
            assert_eq!(is_pair, [true; 2], "{chip}'s score leads to {chosen}");
            tab.press("u");
        }
        tab.click("button", "scores differ").lists(".chip", &["0", "1", "0", "1", "n/a", "0"]);

        tab.click(".grid a", "Compare")
            .lists(".side pre", &["q1", "no", "yes", "q1", "yes", "yes"]);
        tab.lists(".side .badge", &["failed", "passed"]).fits_a_phone();
        tab.press("]").sees("h1", "#c").press("]").sees(".side .notice", "overloaded");
        tab.press("u")
            .sees("h1", &id)
            .press("u")
            .sees("tbody tr", "4 cases × 2 conditions × 1 trial");
    }
}

#[test]
fn the_grid_leads_to_each_run_and_compares_two() {
    let project = Project::new();
    project.write("word", "wrong\n");
    project.write(
        "task.toml",
        format!("kind = 'code'\nprompt = 'Mend it'\nchecks = ['{WORD_CHECK}']"),
    );
    let agent = "[ $VERI_EPOCH = 1 ] && echo wrung > word || echo right > word";
    let design = format!(
        "cases = ['task.toml']\ntrials = 1\nagent_command = '{agent}'\n[factors]\ngate = [false, true]"
    );
    project.write("exp.toml", design);
    let id = id(&project.veri(&["experiment", "exp.toml", "--json"]));
    let runs = project.store().runs().unwrap();
    let gated = runs.iter().find(|run| run.spec().unwrap().gate).unwrap().id().as_str();
    project.word_run("Not of the experiment", "true", "1");

    let mut tab = Tab::open(&project, &project.exported(&[&id]));
    tab.click(&format!(".chip.good[href*='{gated}']"), "").sees(".verdict h2", "Accepted");
    tab.value("history.back()");
    tab.click(".grid a", "Compare").sees(".side:first-child", "the gate was off");
    tab.sees(".side:first-child pre", "wrung").sees(".side:last-child .diff .added", "right");
    tab.value("probe.matching('select')[0].focus()");
    tab.press("ArrowRight").reload().sees(".side:first-child .diff .added", "right");
    tab.click("nav a", "Runs").sees(".heading", "2 runs");
}
