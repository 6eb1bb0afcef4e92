//! Layouts from names alone. Those that need files with pixels are tested at the binary.

use super::*;

fn lay_out(glob: &str, files: &[String], channel: &str) -> Result<Layout> {
    let (mut task, base) = (Task::default(), Path::new("/day [1]"));
    task.selection.channel = channel.parse().ok();
    let name = (task.selection.channel.is_none() && !channel.is_empty()).then(|| channel.into());
    let files = files.iter().map(|file| base.join(file)).collect();
    Lister::new(&Pattern::new(base, glob)?, &task, name, false)?.lay_out(&files)
}

/// Each name with each combination of the choices in its brackets, as in `t(0|1).tif`.
fn expand(names: &str) -> Vec<String> {
    let one = |name: &str| match name.split_once('(') {
        Some((before, rest)) => {
            let (choices, after) = rest.split_once(')').unwrap();
            choices.split('|').flat_map(|it| expand(&format!("{before}{it}{after}"))).collect()
        }
        None => vec![name.to_owned()],
    };
    names.split(", ").flat_map(one).collect()
}

/// Such as `e1 2×3`, for two frames of three files each.
fn shape(layout: &Layout) -> String {
    let subjects = layout.outline().subjects.into_iter();
    let each = subjects.map(|it| format!("{} {}×{}", it.subject, it.frames, it.files_per_frame));
    each.collect::<Vec<_>>().join(", ")
}

#[test]
fn subject_time_channel_and_slice_come_from_the_names() {
    for (glob, names, channel, expected) in [
        ("*/*.tif", "(a|b)/t(0|1).tif", "", "a 2×1, b 2×1"),
        ("*/tiffs/*.tif", "(a|b)/tiffs/0.tif", "", "a 1×1, b 1×1"),
        ("**/*.tif", "(a|b)/e1/(0|1).tif", "", "a/e1 2×1, b/e1 2×1"),
        ("*.tif", "img_(1|2|3).tif", "", "day [1] 3×1"),
        ("*.tif", "z0_1.tif, z1_2.tif", "", "day [1] 1×2"),
        ("*.tif", "f000(1|2).tif", "", "day [1] 2×1"),
        ("*.tif", "embryo(1|2)_t00(0|1|2).tif", "", "embryo1 3×1, embryo2 3×1"),
        ("*.tif", "wtEmbryo(A|B)_(1|2).tif", "", "EmbryoA 2×1, EmbryoB 2×1"),
        ("*/*.tif", "mon/Fish (1|2) frame (1|2).tif", "", "mon/Fish 1 2×1, mon/Fish 2 2×1"),
        (
            "*.tif",
            "embryo_1_20240101_(235500|235900).tif, embryo_2_20240102_000100.tif",
            "",
            "embryo_1 2×1, embryo_2 1×1",
        ),
        ("*/*.tif", "embryo_1/embryo_1_2024-01-01T12-(00|05)-00.tif", "", "embryo_1 2×1"),
        ("*/*.tif", "e1/embryo_00(1|2|3).tif", "", "e1 3×1"),
        ("*/*.tif", "e1/t(0|1)_z(0|1|2).tif", "", "e1 2×3"),
        ("*/*.tif", "e1/t(0|1)_c(0|1)_z(0|1|2).tif", "1", "e1 2×3"),
        ("*/*.tif", "e1/(GFP|mCherry)_00(1|2).tif", "mcherry", "e1 2×1"),
        ("*/*/*.tif", "e(1|2)/t(0|1|2)/z(0|1).tif", "", "e1 3×2, e2 3×2"),
        ("*/*/*.tif", "e1/(GFP|DIC)/t(0|1).tif", "DIC", "e1 2×1"),
        ("*/*.tif", "(24|48)hpf/fish(1|2).tif", "", "fish1 2×1, fish2 2×1"),
        // MetaMorph, Micro-Manager, ImageJ, Leica, Zeiss, Nikon and a light-sheet rig.
        ("*.tif", "exp_w(1GFP|2Trans 488)_s(1|2)_t(1|2|3).TIF", "GFP", "s1 3×1, s2 3×1"),
        (
            "*/*.tif",
            "Pos(0|1)/img_channel000_position000_time00000000(0|1)_z00(0|1).tif",
            "",
            "Pos0 2×2, Pos1 2×2",
        ),
        ("*.tif", "C(1|2)-movie000(0|1).tif", "C2", "day [1] 2×1"),
        (
            "*.tif",
            "Project_Series00(1|2)_t0(0|1)_z(0|1)_ch00.tif",
            "0",
            "Series001 2×2, Series002 2×2",
        ),
        ("*.tif", "Snap_s(1|2)t00(1|2)z0(1|2)c(1|2)_ORG.tif", "2", "s1 2×2, s2 2×2"),
        ("*.tif", "nd001t(1|2)xy(1|2)c1.tif", "", "xy1 2×1, xy2 2×1"),
        ("*.tif", "SPM00_TM00000(0|1)_CM00_CHN0(0|1).tif", "0", "SPM00 2×1"),
        (
            "*.tif",
            "cell_ch0_stack0000_488nm_0000000msec.tif, cell_ch0_stack0001_488nm_0005000msec.tif",
            "",
            "day [1] 2×1",
        ),
        ("*/*.tif", "Pos0/img_00000000(0|1|2)_Default_00(0|1).tif", "", "Pos0 3×2"),
        // Named parts.
        ("{subject}_{time}.tif", "(wt|mut)_1_000(1|2).tif", "", "mut_1 2×1, wt_1 2×1"),
        ("{subject}_{time}.tif", "x_1_20240101_12(00|05)00.tif", "", "x_1 2×1"),
        ("*/img_{time}_{channel}_{slice}.tif", "p/img_(0|1)_(Cy|Tx)_(0|1|2).tif", "Tx", "p 2×3"),
        ("{time}/{subject}.tif", "day(1|2|3)/(a|b).tif", "", "a 3×1, b 3×1"),
        ("{subject}/*.tif", "c(1|2)/t(0|1)_z(0|1).tif", "", "c1 2×2, c2 2×2"),
        ("{subject}_t{time}*.tif", "a_t0_x.tif, a_t1_y.tif, a_t2.tif", "", "a 3×1"),
    ] {
        let layout =
            lay_out(glob, &expand(names), channel).unwrap_or_else(|it| panic!("{names}: {it}"));
        assert_eq!(shape(&layout), expected, "{names}");
    }
}

#[test]
fn names_that_leave_the_layout_open_are_refused_with_a_pattern_that_settles_it() {
    for (names, message, example) in [
        ("(1|2)_(0|1).tif", "is not clear whether", "{subject}_{time}.tif"),
        ("(wt|mut)_t(0|1).tif", "is not clear whether", "{subject}_t{time}.tif"),
        ("a1_t(0|1).tif, a2_t(2|3).tif", "is not clear whether", "{subject}_t{time}.tif"),
        (
            "A_20240101_12(00|10)00.tif, B_20240101_12(05|15)00.tif",
            "is not clear whether",
            "{subject}_{time}.tif",
        ),
        ("t(0|1)_(1|2).tif", "is not clear whether", "t{time}_{subject}.tif"),
        ("(wt|mut)_embryo(1|2)_t(0|1).tif", "is not clear whether", "{subject}_t{time}.tif"),
        ("(wt|fat)_orig.tif", "is not clear whether", "{subject}_orig.tif"),
        ("AS_09125_D03f00d(0|1|2).tif", "is not clear whether", ""),
        ("A0(1|2).tif", "is not clear whether", "{subject}.tif"),
        ("embryo(1|2|3).tif", "two subjects, or two times", ""),
        ("mouse(1|2|3).tif", "two subjects, or two times", ""),
        ("drug_(1|10)uM.tif", "is not clear whether", ""),
        ("img_0.(25|5|75).tif", "is not clear whether", ""),
        ("x_(2300|2330|0000).tif", "and midnight", ""),
        ("x_(0102|0201)2024.tif", "the day or the month", ""),
        ("t(0|1).tif, overview.tif", "overview.tif has none", ""),
        ("000(1|2).tif, overview.tif", "overview.tif has none", ""),
        ("t(0|1)_c(0|1).tif", "none is chosen", ""),
        ("z0_(1|3).tif, z1_(2|4).tif", "two frames, or two slices", ""),
        ("early_0.tif, bean_0.tif", "only a stage's name", ""),
    ] {
        let error = lay_out("*.tif", &expand(names), "").expect_err(names);
        assert!(error.message.contains(message), "{names}: {error}");
        if !example.is_empty() {
            assert!(
                error.help.as_ref().unwrap().ends_with(&format!("\"{example}\"")),
                "{names}: {error:?}"
            );
            assert_eq!(
                lay_out(example, &expand(names), "").unwrap().subjects.len() % 2,
                0,
                "{names}"
            );
        }
    }
    let refusal =
        |glob, names, channel| lay_out(glob, &expand(names), channel).unwrap_err().message;
    assert!(refusal("*.tif", "t0_c(1|2).tif", "1").contains(r#"could mean "c1" or "c2""#));
    assert!(refusal("*.tif", "t0_(GFP|RFP).tif", "0").contains("have no numbers"));
    assert!(refusal("*.tif", "t0_c(0|1).tif", "DAPI").contains("not one of them"));
    assert!(refusal("*_t{time}.tif", "(a|b)_t0.tif", "").contains("the same frame"));
    let help = lay_out("*.png", &expand("T76S3F0000(1|2).png"), "").unwrap_err().help.unwrap();
    assert!(help.ends_with(r#""T76S3F{time}.png""#), "{help}");
    assert!(refusal("{embryo}.tif", "a.tif", "").contains("{embryo} is not a part"));
}

#[test]
fn frames_go_by_the_value_of_their_time_and_never_by_a_stages_name() {
    for (glob, names) in [
        ("*.tif", "t0.tif, t2.tif, t009.tif, T10.TIF, t123456789012345678901.tif"),
        ("*.tif", "early_0.tif, Early_1.tif, bean_2.tif, 1.5fold_3.tif, 2fold_10.tif"),
        ("*.tif", "img.tif, img_2.tif, img_10.tif"),
        ("*.tif", "x_30min.tif, x_1h.tif, x_1h15min.tif, x_1.5h.tif, x_1d.tif"),
        ("*.tif", "t0.25.tif, t0.5.tif, t1.tif"),
        ("*.tif", "20240101_t8.tif, 20240101_t9.tif, 20240102_t10.tif, 20240102_t11.tif"),
        ("*.tif", "x_30012024.tif, x_31012024.tif, x_01022024.tif"),
        ("x_{time}.tif", "x_12312023.tif, x_01012024.tif"),
        ("*.tif", "x_-20min.tif, x_-10min.tif, x_0min.tif, x_15min.tif"),
        ("*.tif", "x_1p0h.tif, x_1p5h.tif, x_2p0h.tif"),
        ("t{time}.tif", "t-10.tif, t-5.tif, t0.tif, t5.tif"),
    ] {
        let layout = lay_out(glob, &expand(names), "").unwrap_or_else(|it| panic!("{names}: {it}"));
        let places = layout.subjects["day [1]"].places.iter();
        assert_eq!(
            places.map(|it| group::file_name(&it.files[0])).collect::<Vec<_>>(),
            expand(names)
        );
    }
}

#[test]
fn what_may_shift_a_frames_number_is_warned_of() {
    let warnings = |glob, names| {
        lay_out(glob, &expand(names), "").unwrap().warnings().cloned().collect::<String>()
    };
    assert!(warnings("*.tif", "t(0|1|2|4).tif").contains("between t2.tif and t4.tif"));
    assert!(warnings("*.tif", "e1_t(0|1|2).tif, e2_t(1|2).tif").contains("e2 starts at e2_t1.tif"));
    assert!(warnings("*.tif", "before_0.tif, after_1.tif").contains("differ in their words"));
    assert!(warnings("*.tif", "t0_z(0|1|2).tif, t1_z(0|2).tif").contains("2 of 3 slices"));
    assert!(warnings("t{time}.tif", "t0.tif, t_old.tif").contains("t_old.tif do not fit"));
    assert!(warnings("x_{time}.tif", "x_(before|after).tif").contains("from after to before"));
    assert_eq!(warnings("*.tif", "t0_early.tif, t5_bean.tif, t10_bean.tif"), "");
}

#[test]
fn a_subjects_label_may_be_a_stage_too() {
    let stages = serde_json::from_str(r#"["embryo", "larva"]"#).unwrap();
    let (task, base) = (Task { stages, ..Task::default() }, Path::new("/day"));
    let files = expand("embryo(1|2)_t(0|1).tif").iter().map(|it| base.join(it)).collect();
    let mut lister =
        Lister::new(&Pattern::new(base, "*.tif").unwrap(), &task, None, false).unwrap();
    assert_eq!(shape(&lister.lay_out(&files).unwrap()), "embryo1 2×1, embryo2 2×1");
}

#[test]
fn no_name_makes_the_reader_panic() {
    let mut random = fastrand::Rng::with_seed(3);
    let pieces = [
        "t", "z", "w", "embryo", "GFP", "é", "Ⅷ", "ª", "İ", "1", "007", "20240101", ".", "_", "-",
        " ", "h", "nm", "A", "bean", "²", "٣",
    ];
    for _ in 0..500 {
        let mut name = || {
            (0..random.usize(1..7)).map(|_| random.choice(pieces).unwrap()).collect::<String>()
                + ".tif"
        };
        let files = [name(), name(), name()];
        for glob in ["*.tif", "{subject}_{time}*.tif"] {
            let frames =
                |layout: Layout| layout.subjects.values().map(|it| it.places.len()).sum::<usize>();
            assert!(lay_out(glob, &files, "").map_or(0, frames) <= 3);
        }
    }
}
