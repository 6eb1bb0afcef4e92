//! A page that is being used, held to pictures.

use super::*;

/// `shot.png` shows the menu closed, `open.png` open, and `list.png` only the open menu.
fn with_pictures() -> Project {
    let project = Project::new();
    project.screenshot(&project.write("open.html", DEAD.replace(" hidden", "")), 520, 400);
    std::fs::rename(project.path("shot.png"), project.path("open.png")).unwrap();
    let open = image::open(project.path("open.png")).unwrap();
    let pixels = open.to_rgb8();
    let (xs, ys): (Vec<u32>, Vec<u32>) = pixels
        .enumerate_pixels()
        .filter(|it| it.2.0 == [0xff, 0xee, 0xdd] && it.1 > 100)
        .map(|it| (it.0, it.1))
        .unzip();
    let (left, top) = (*xs.iter().min().unwrap(), *ys.iter().min().unwrap());
    let list = open.crop_imm(
        left,
        top,
        xs.iter().max().unwrap() + 1 - left,
        ys.iter().max().unwrap() + 1 - top,
    );
    list.save(project.path("list.png")).unwrap();
    project.screenshot(&project.write("dead.html", DEAD), 520, 400);
    project.write("working.html", working());
    project
}

#[test]
fn a_step_is_compared_whole_or_for_one_element_and_the_page_then_goes_on() {
    let project = with_pictures();
    project.write("index.html", working());
    project.declare_app(
        "design = 'shot.png'\nsteps = [{ click = 'Menu' }, { design = 'open.png' }, { design = 'list.png', element = '#list' }, \
         { expect_text = 'Pricing' }, { click = 'Menu' }, { expect_no_text = 'Pricing' }]",
    );
    project.check_app().exits(0);

    project.write(
        "index.html",
        working().replace("every loaf", "every cake").replace("300px", "400px"),
    );
    let ran = project
        .check_app()
        .exits(1)
        .says("At step 2, against open.png: ")
        .says("The element is 440 ×");
    let findings = ran.json()["findings"].take();
    let about_word = findings
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["message"].as_str().unwrap().contains("cake"));
    let mut pictures: Vec<_> = about_word
        .map(|it| it["boxes"].as_object().unwrap().keys().next().unwrap().clone())
        .collect();
    pictures.dedup();
    assert_eq!(pictures, ["step 2: render", "step 3: render"]);
}

#[test]
fn a_change_cannot_redraw_its_design() {
    let project = with_pictures();
    project.write("index.html", DEAD);
    project.declare_app("design = 'open.png'");
    project.commit();
    let ran = project.change_app("cp shot.png open.png", &["--epochs", "1"]).exits(1);
    assert!(kinds(&ran, "findings").iter().any(|it| it == "design_changed"));
    project.shell("cp shot.png open.png");
    assert_eq!(
        kinds(&project.veri(&["check", "--json", "--expect", "same"]).exits(3), "review"),
        ["design_changed"]
    );
}

#[test]
fn a_screenshot_task_holds_the_page_to_its_steps_and_the_picture_after_them() {
    let project = with_pictures();
    project.write(
        "task.toml",
        "kind = 'page'\nsource = 'shot.png'\nsteps = [{ click = 'Menu' }]\nafter = 'open.png'",
    );
    let agent = r#"test -f step-2.png && if [ "$VERI_EPOCH" = 1 ]; then page=dead; else page=working; fi
        cp "$VERI_PROJECT/$page.html" answer.html"#;
    let ran = project.veri(&["run", "task.toml", "--json", "--agent-command", agent]).exits(0);
    let first = &project.record(&ran.json()).summary().unwrap().attempts[0];
    assert!(first.decision.findings.iter().all(|it| it.verifier == "steps"));
    assert!(first.feedback.as_ref().unwrap().contains("Pricing"));
    project.veri(&["jobs", "replay", ran.json()["id"].as_str().unwrap()]).exits(0);

    project.write("task.toml", "kind = 'page'\nsource = 'shot.png'\nafter = 'open.png'");
    project
        .veri(&["run", "task.toml", "--agent-command", "true"])
        .exits(2)
        .says("no action that leads to it");
}

#[test]
fn a_screenshot_with_a_prompt_is_built_in_a_project_that_has_a_front_end() {
    let (pictures, project) = (Project::with_page(), Project::new());
    project.write("index.html", "<p>Soon");
    project.write("ready.html", crate::pages::RIGHT);
    project.commit();
    let shot = pictures.path("shot.png");
    let agent = "test -s .veri-pictures/design.png && test -z \"$(git status --porcelain)\" && cp ready.html bakery.html";
    let run = [
        "run",
        shot.to_str().unwrap(),
        "--prompt",
        "Add this page",
        "--route",
        "/bakery",
        "--agent-command",
        agent,
    ];
    project
        .veri(&run)
        .exits(0)
        .says("built in this project, as the page /bakery")
        .says("Shown by the comparison");
    assert_eq!(project.shell("git status --porcelain"), "?? bakery.html\n");
    pictures.veri(&run).exits(2).says("--route needs a screenshot, and a project with a front end");
}
