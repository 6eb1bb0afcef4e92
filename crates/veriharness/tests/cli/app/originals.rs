//! What the change did, and what was so before.

use veri_testkit::{ModelServer, Reply};

use super::*;

#[test]
fn a_step_that_failed_before_is_proof_and_old_faults_are_notes() {
    let old = "<img src=gone.png><script>early()</script><p style='width:500px'>Wide";
    let project =
        Project::with_app(&format!("{DEAD}{old}"), &format!("widths = [390, 800]\n{MENU}"));
    project.write("fixed.html", working() + old);
    project.write("worse.html", working() + &old.replace("500", "700") + "<script>late()</script>");
    let agent = r#"if [ "$VERI_EPOCH" = 1 ]; then cp worse.html index.html; else cp fixed.html index.html; fi"#;

    let ran = project.change_app(agent, &[]).exits(0).says("the original has this fault too");
    let first = &project.record(&ran.json()).summary().unwrap().attempts[0];
    let told = first.feedback.as_ref().unwrap();
    assert_eq!(first.decision.findings.len(), 2, "{told}");
    assert!(
        told.contains("late is not defined") && told.contains("330 px past the edge"),
        "{told}"
    );
    assert_eq!(ran.json()["proof"], json!({"page": ["step 3 (expect \"Pricing\")"]}));
    assert_eq!(project.read("index.html"), project.read("fixed.html"));

    let idle = project.change_app("echo '<!-- done -->' >>index.html", &["--epochs", "1"]).exits(3);
    assert_eq!(kinds(&idle, "review"), ["no_proof"]);
}

#[test]
fn with_no_original_every_fault_is_a_finding_and_a_blank_original_shows_nothing() {
    let project = Project::with_app("<script>early()</script>", "");
    assert_eq!(kinds(&project.check_app().exits(1), "findings"), ["exception", "blank_page"]);
    project.commit();
    assert_eq!(kinds(&project.check_app().exits(3), "review"), ["nothing_shown"]);
}

#[test]
fn what_is_served_is_this_builds_output_and_a_failed_build_gives_its_message() {
    let project = Project::with_app(
        &working(),
        &format!("build = 'sh build.sh'\nroot = 'public/built'\n{MENU}"),
    );
    project.write("build.sh", "mkdir -p public/built; cp index.html public/built");
    project.write(".gitignore", "public/built");
    project.write("public/built/index.html", working());
    project.commit();
    project.check_app().exits(0);

    project.write("build.sh", "mkdir elsewhere; cp index.html elsewhere");
    project.check_app().exits(1).says("the request for / was not found");
    project.write(
        "build.sh",
        r"printf '\033[31msrc/App.tsx:3:7: error: no name cart\033[0m\n' >&2; exit 1",
    );
    project.check_app().exits(1).says("exited with code 1.\\nsrc/App.tsx:3:7: error: no name cart");
    assert_eq!(project.read("public/built/index.html"), working());
}

#[test]
fn a_page_that_must_not_change_goes_to_review_with_both_pictures() {
    let project = Project::with_app(DEAD, "widths = [600]\nunchanged = ['/about']");
    let about = "<link rel=stylesheet href=site.css><p><script>document.write(Math.random(), new Date().getMinutes())</script>\
        <p style='height:60px'><script>document.write(crypto.randomUUID())</script><p class=far style='margin-top:1500px'>We bake";
    project.write("about.html", about);
    project.write("site.css", ".far { color: #333 }");
    project.commit();

    project.write("site.css", ".far { color: #333 } h1 { color: red }");
    project.check_app().exits(0).says("differs each time that the original is shown");
    project.write("site.css", ".far { color: #444 }");
    let ran = project.check_app().exits(3).says("/about at 600 px no longer looks as it did");
    assert_eq!(kinds(&ran, "review"), ["page_changed"]);
    let pictures = &project.record(&ran.json()).summary().unwrap().attempts[0].pictures;
    assert_ne!(pictures["/about at 600 px: original"], pictures["/about at 600 px: changed"]);
}

#[test]
fn a_change_far_down_in_a_scrolling_pane_is_seen() {
    let project = Project::with_app(DEAD, "widths = [600]\nunchanged = ['/about']");
    // Each of its ten views has other words, so a picture of the view before would show.
    let rows: String = (0..12).map(|it| format!("<p style='height:480px'>Shelf {it}")).collect();
    let about =
        format!("<body style='margin:0'><main style='height:100vh;overflow:auto'>{rows}<p>");
    project.write("about.html", format!("{about}Bread"));
    project.commit();

    project.write("about.html", format!("{about}Bread<!-- Daily -->"));
    assert_eq!(project.check_app().exits(0).json()["notes"], json!([]));
    project.write("about.html", format!("{about}Cakes"));
    project.check_app().exits(3).says("/about at 600 px no longer looks as it did");
}

#[test]
fn the_agents_render_tool_builds_its_files_and_takes_the_same_steps() {
    let project = Project::with_app(
        DEAD,
        &format!("build = 'mkdir dist; cp index.html dist'\nroot = 'dist'\n{MENU}"),
    );
    let own_steps =
        json!({"width": 390, "path": "", "steps": [{"click": "Menu", "hover": null, "press": ""}]});
    let server = ModelServer::scripted([
        Reply::tool("render", json!({})),
        Reply::tool("write_file", json!({"path": "index.html", "content": working()})),
        Reply::tool("render", own_steps),
        Reply::tool("propose_finish", json!({})),
    ]);
    let run = ["run", "--prompt", "Make it work", "--using", "openai/agent"];
    Ran::of(project.command(&run).envs(server.env())).exits(0).says("Shown by step 3");

    let last = server.requests().pop().unwrap();
    let results = last.tool_results();
    assert!(
        results[0].contains("2 of 3 steps passed.\nStep 3 (expect \"Pricing\") failed"),
        "{results:?}"
    );
    assert!(
        results[2].contains("opened at 390×800") && results[2].contains("1 of 1 steps passed"),
        "{results:?}"
    );
    let opened = image::load_from_memory(last.images().last().unwrap()).unwrap().to_rgb8();
    assert!(opened.width() == 390 && opened.pixels().any(|it| it.0 == [0xff, 0xee, 0xdd]));
    assert_eq!(project.shell("ls -A"), ".veri\nindex.html\nveri.toml\n");
}
