//! Variants, and pipelines of them.

use image::imageops::{FilterType, overlay};
use image::{GrayImage, Luma};
use veri_testkit::{ModelServer, Reply, Stack};

use super::{by_frame, column, command, frame, number, run, says, series};
use crate::project::Ran;

#[test]
fn a_variant_sets_the_prompt_the_views_the_history_and_the_route() {
    let project = series(&[3], "variant = 'variants/v.toml'\n");
    project.write("variants/late.md", "\u{feff}LATE\r\n");
    project.write(
        "variants/v.toml",
        "prompt = 'FIRST'\nviews = ['side', 'top']\nhistory = 1\n[[routes]]\nafter = ['larva']\nprompt_file = 'late.md'",
    );
    let server = by_frame(&["egg", "larva", "pupa"]);
    run(&project, &server, &[]).exits(0);
    let requests = server.requests();
    let prompts = requests.iter().map(|it| it.system().lines().next().unwrap().to_owned());
    assert_eq!(prompts.collect::<Vec<_>>(), ["FIRST", "FIRST", "LATE"]);
    assert_eq!((requests[2].images().len(), requests[2].text().matches("- frame").count()), (2, 1));
}

#[test]
fn references_come_first_marked_for_caching_and_a_leak_is_warned_of() {
    let project = series(&[2], "");
    frame(9, 0).save(project.path("refs/e10_secret.tif"));
    frame(1, 1).save(project.path("refs/copy.tif"));
    let named = ["refs/E_1-pupa.tif", "refs/e1/pupa/a.tif", "embryos/e1/refs/a.tif"];
    named.iter().for_each(|path| drop(frame(9, 1).save(project.path(path))));
    let server = by_frame(&["egg", "egg"]);
    let warnings = |file: &str| {
        project.write("v.toml", format!("[references]\npupa = ['{file}']"));
        let arguments =
            ["run", "task.toml", "--json", "--using", "anthropic/m", "--variant", "v.toml"];
        Ran::of(&mut command(&project, &server, &arguments)).exits(0).json()["warnings"].to_string()
    };
    assert!(!warnings("refs/e10_secret.tif").contains("leaks"));
    let sent = &server.requests()[1].body;
    let has = |message: usize, words| sent["messages"][message].to_string().contains(words);
    assert!(has(0, "stage pupa") && has(0, "cache_control") && !has(1, "cache_control"));
    assert!(!sent.to_string().contains("secret"));
    for leak in ["embryos/e1/t0.tif", "refs/copy.tif"].into_iter().chain(named) {
        assert!(warnings(leak).contains("come from e1"), "{leak}");
    }
}

#[test]
fn a_renamed_screenshot_leaks_and_one_of_another_subject_does_not() {
    let (project, server) = (series(&[], "variant = 'v.toml'"), by_frame(&["egg"]));
    // One outline, with different nuclei in it.
    for (seed, path) in [(1, "embryos/e1/t0.tif"), (2, "other.tif")] {
        let level = |z: usize, y: usize, x: usize| {
            let is_inside = y.abs_diff(80).pow(2) * 2 + x.abs_diff(100).pow(2) < 75 * 75;
            let cell = (z * 7919 + y / 7 * 613 + x / 7 + 1) * (seed * 2_654_435_761);
            u16::from(is_inside) * (100 + ((cell % 65_521).pow(2) % 251) as u16)
        };
        Stack::new([4, 160, 200], level).save(project.path(path));
    }
    project.write("v.toml", "[references]\npupa = ['shot.jpg']");
    let leaks = ["embryos/e1/t0.tif", "other.tif"].map(|file| {
        project.veri(&["sequence", "render", file, "--out", "views"]).exits(0);
        let view = image::open(project.path("views/three-view.png")).unwrap();
        let view = view.resize(360, 360, FilterType::Triangle).into_luma8();
        let mut shot = GrayImage::from_pixel(420, 400, Luma([240]));
        overlay(&mut shot, &view, 25, 13);
        shot.save(project.path("shot.jpg")).unwrap();
        run(&project, &server, &[]).exits(0).json()["warnings"].to_string().contains("leaks")
    });
    assert_eq!(leaks, [true, false]);
}

#[test]
fn a_vote_and_an_ensemble_give_the_commonest_answer() {
    let project = series(&[1], "");
    project.write("vote.toml", "vote = 'default'\ntimes = 3");
    let server = ModelServer::scripted(["pupa", "larva", "pupa"].map(says));
    let printed = run(&project, &server, &["--variant", "vote.toml"]).exits(0).json();
    assert_eq!(column(&project, &printed, "predicted"), ["pupa"]);

    project.write("a.toml", "prompt = 'larva'");
    project.write("b.toml", "prompt = 'adult'\nviews = ['top']");
    project.write("all.toml", "ensemble = ['a.toml', 'b.toml', 'b.toml']");
    let server = ModelServer::answering(|request| says(&request.system()[..5]));
    let printed = run(&project, &server, &["--variant", "all.toml"]).exits(0).json();
    assert_eq!(column(&project, &printed, "predicted"), ["adult"]);
    project.job("replay", &project.record(&printed)).exits(0);
}

#[test]
fn the_arbiter_is_asked_only_when_the_experts_disagree() {
    let project = series(&[3], "variant = 'panel.toml'\n");
    for name in ["a", "b", "c"] {
        project.write(format!("{name}.toml"), format!("prompt = '{name}'"));
    }
    project.write("panel.toml", "experts = ['a.toml', 'b.toml']\narbiter = 'c.toml'");
    let server =
        ModelServer::answering(|request| match (&request.system()[..1], number(request)) {
            (_, 2) => Reply::text("no idea"),
            ("b", 1) => says("pupa"),
            ("c", _) => says("larva"),
            _ => says("egg"),
        });
    let printed = run(&project, &server, &[]).exits(3).json();
    assert_eq!(column(&project, &printed, "predicted"), ["egg", "larva", ""]);
    let arbiter: Vec<_> =
        server.requests().into_iter().filter(|it| it.system().starts_with('c')).collect();
    assert!(arbiter.len() == 1 && arbiter[0].text().contains("I see pupa"));
}
