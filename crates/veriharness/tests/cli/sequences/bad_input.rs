use super::{TASK, by_frame, column, frame, run, series};

#[test]
fn a_truncated_or_oversized_file_is_named_and_the_others_go_on() {
    let project = series(&[4], "");
    project.write("embryos/e1/t1.tif", &frame(1, 1).bytes()[..3000]);
    frame(1, 2).claiming(90_000).save(project.path("embryos/e1/t2.tif"));
    let ran = run(&project, &by_frame(&["egg", "", "", "pupa"]), &[]).exits(3);
    let printed = ran.says("t1.tif is truncated").says("t2.tif is too large").json();
    assert_eq!(column(&project, &printed, "predicted"), ["egg", "", "", "pupa"]);
    project
        .veri(&["sequence", "inspect", "embryos/e1/t1.tif"])
        .exits(2)
        .says("t1.tif is truncated");
}

#[test]
fn bad_input_exits_2_before_any_call() {
    let (project, server) = (series(&[2], ""), by_frame(&[]));
    let (truth, variant) = ("truth = 'x'", "variant = 'x.toml'");
    for (key, file, message) in [
        (truth, r#"{"transitions": {"e1": {"grub": 0}}}"#, "\"grub\" is not a stage"),
        (truth, r#"{"transitions": {"e7": {"egg": 0}}}"#, "for other subjects"),
        (truth, r#"{"transitions": {"e1": {"egg": 5, "pupa": 2}}}"#, "before egg at 5"),
        (truth, r#"{"transitions": {"e1": {"egg": -1}}}"#, "no frame's number"),
        (truth, r#"{"transitions": {"e1": {"egg": 0, "egg": 1}}}"#, "\"egg\" is listed twice"),
        (truth, r#"{"transitions": {"e1": {}, "e1 ": {}}}"#, "\"e1\" is listed twice"),
        (truth, r#"{"e1": {"egg": 0}}"#, "transitions"),
        (variant, "[references]\ngrub = []", "\"grub\" is not a stage"),
        (variant, "[references]\negg = ['task.toml']", "is of no use"),
        (variant, "[[routes]]\nafter = ['grub']\nprompt = ''", "\"grub\" is not a stage"),
        (variant, "\nviews = ['front']", "x.toml:2"),
        (variant, "vote = 'x.toml'", "names itself"),
        (variant, "vote = 'default'\ntimes = 1000", "2 to 25"),
        (variant, "slices = 25", "26 calls a frame"),
        (variant, "[[turns]]\nviews = ['top']", "a turn needs `prompt`"),
        (variant, "vote = 'default'\nhistory = 1", "one variant or one pipeline"),
        ("variant = 'hybrid'", "", "`c-elegans`"),
        ("variant = 'c-elegans'", "", "does not describe the stage \"egg\""),
        ("channel = 1", "", "has no channel 1"),
        ("channel = 'GFP'", "", "no file's name has the channel"),
        ("time = 'some'", "", "task.toml:4"),
        ("voxel = [0, 1, 1]", "", "above 0"),
        ("critic = true", "", "vision_independent"),
    ] {
        project.write("task.toml", format!("{TASK}{key}"));
        project.write("x", file);
        project.write("x.toml", file);
        run(&project, &server, &[]).exits(2).says(message);
    }
    project.write("task.toml", TASK.replace("embryos", "larvae"));
    run(&project, &server, &[]).exits(2).says("no file matches");
    assert!(server.requests().is_empty() && project.store().runs().unwrap().is_empty());
}

#[test]
fn a_stack_that_has_lost_slices_is_warned_of() {
    let project = series(&[2], "");
    veri_testkit::Stack::new([2, 24, 32], |_, y, _| y as u16)
        .save(project.path("embryos/e1/t1.tif"));
    run(&project, &by_frame(&["egg", "egg"]), &[]).exits(0).says("t1.tif has 2 slices");
}
