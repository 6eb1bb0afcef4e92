use image::codecs::png::PngEncoder;
use image::{DynamicImage, ImageEncoder as _, Rgb};

use crate::*;

#[tokio::test]
async fn noise_density_and_a_dark_theme_change_no_verdict() {
    let bench = Bench::new().await;
    let dark = "<style>body { background: #15181e; color: #aab }</style>";
    let mut failures = Failures::default();
    for (theme, scale, format) in [
        ("", 1.0, ImageFormat::Jpeg),
        (
            "<style>hr { border-top: 1px solid #e6e6e6; outline: 9px solid #4a90e2 }</style>",
            1.0,
            ImageFormat::Jpeg,
        ),
        ("", 2.0, ImageFormat::WebP),
        ("", 1.5, ImageFormat::Png),
        (dark, 3.0, ImageFormat::Png),
    ] {
        let page = format!("{PAGE}{theme}");
        let file = encoded(&bench.screenshot(&Site::of(&page), scale).await, format);
        for mode in BOTH {
            let task = bench.task_for(&file, scale, mode).await;
            failures.unless_accepted((scale, mode), &decide(&task, &Site::of(&page)).await);
            let changed = decide(&task, &Site::of(&page.replace("$38", "$58"))).await;
            failures.unless_found((scale, mode), &changed, "changed_text", "$38");
        }
    }
    failures.assert_none();
}

#[tokio::test]
async fn thin_strokes_that_compression_or_a_shift_made_paler_keep_their_colour() {
    let bench = Bench::new().await;
    let thin = "p, li { font: 11px/24px 'Liberation Serif'; color: #c1121f }";
    let shot = bench.screenshot(&styled(thin), 1.0).await;
    let mut failures = Failures::default();
    let paler = styled(&format!("{thin} #fare {{ color: #e0898f }}"));
    let task = bench.task_for(&encoded(&shot, ImageFormat::Jpeg), 1.0, Match::Exact).await;
    failures.unless_accepted("JPEG", &decide(&task, &styled(thin)).await);
    failures.unless_found("JPEG", &decide(&task, &paler).await, "colour", "A return");

    let task = bench.task_for(&encoded(&shot, ImageFormat::Png), 1.0, Match::Exact).await;
    failures.unless_found("PNG", &decide(&task, &paler).await, "colour", "A return");
    // A layer at half a pixel is blurred, which `exact` rejects, but not as a change of colour.
    let blurred = styled(&format!("{thin} main {{ translate: 0.5px; will-change: translate }}"));
    let findings = decide(&task, &blurred).await.findings;
    assert!(findings.iter().all(|it| it.kind != "colour"), "{findings:?}");
    failures.assert_none();
}

#[tokio::test]
async fn a_watermark_that_compression_blurred_is_no_extra_text() {
    let bench = Bench::new().await;
    let page = Site::of(&format!(
        "{PAGE}<div style='font: bold 36px sans-serif; background: #f5f2f0; color: #fff'>Draft</div>"
    ));
    let file = encoded(&bench.screenshot(&page, 1.0).await, ImageFormat::Jpeg);
    let mut failures = Failures::default();
    let task = bench.task_for(&file, 1.0, Match::Layout).await;
    failures.unless_accepted("JPEG", &decide(&task, &page).await);
    failures.assert_none();
}

#[tokio::test]
async fn a_screenshot_with_nothing_to_check_gives_unknown() {
    let bench = Bench::new().await;
    let blank = encoded(&RgbImage::from_pixel(400, 300, Rgb([255; 3])), ImageFormat::Png);
    let mut state = 1_u32;
    let noise = RgbImage::from_fn(400, 300, |_, _| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        Rgb([(state >> 24) as u8; 3])
    });
    let noise = encoded(&noise, ImageFormat::Png);
    let pasted =
        Site::of("<body style='margin: 0'><img src=noise.png>").with("noise.png", noise.clone());
    for mode in BOTH {
        for (file, site) in [
            (&blank, &Site::of("")),
            (&blank, &Site::of("<h1>Anything at all</h1>")),
            (&noise, &pasted),
        ] {
            let checked = bench.task_for(file, 1.0, mode).await.check(site, ENTRY).await.unwrap();
            assert_eq!(
                checked.decision.verdict,
                Verdict::Unknown,
                "{:?}",
                checked.decision.findings
            );
            assert!(checked.doubts[0].contains("no readable text"), "{:?}", checked.doubts);
        }
    }
}

/// Tesseract's Greek must not be installed.
#[tokio::test]
async fn text_in_an_unread_script_gives_unknown_and_names_the_language_pack() {
    let bench = Bench::new().await;
    let page = |font: &str, text: &str| {
        Site::of(&format!("<body style='font: 20px {font}'>{}", format!("<p>{text}</p>").repeat(4)))
    };
    let task = bench
        .task(&page("DejaVu Serif", "Ψυχή και ξύλινο δάπεδο για την άνοιξη"), Match::Layout)
        .await;
    let other = page("Liberation Sans", "Φθινόπωρο ζεστό δίπλα στη γέφυρα ψηλά");
    let checked = task.check(&other, ENTRY).await.unwrap();
    assert_eq!(checked.decision.verdict, Verdict::Unknown, "{:#?}", checked.decision.findings);
    assert!(checked.doubts[0].contains("apt install tesseract-ocr-ell"), "{:?}", checked.doubts);
}

#[tokio::test]
async fn the_density_is_found_and_a_page_may_be_written_for_another() {
    let bench = Bench::new().await;
    let mut failures = Failures::default();
    for scale in [1.25, 1.5, 2.0] {
        let file = encoded(&bench.screenshot(&Site::of(PAGE), scale).await, ImageFormat::Png);
        let task = bench.task_of(bench.source(&file, None), Match::Layout).await;
        failures.unless_accepted(scale, &decide(&task, &Site::of(PAGE)).await);
        if scale == 2.0 {
            assert_eq!(bench.source(&file, None).viewport().scale, 2.0);
            let in_image_pixels = styled("html { zoom: 2 }");
            failures.unless_accepted("zoomed", &decide(&task, &in_image_pixels).await);
            let told = bench.task_for(&file, 2.0, Match::Layout).await;
            assert_eq!(decide(&told, &in_image_pixels).await.verdict, Verdict::Reject);
        }
    }
    failures.assert_none();
}

#[test]
fn display_p3_is_converted_to_srgb() {
    let mut file = Vec::new();
    let mut encoder = PngEncoder::new(&mut file);
    encoder.set_icc_profile(moxcms::ColorProfile::new_display_p3().encode().unwrap()).unwrap();
    // The red of sRGB, as a Mac stores it.
    RgbImage::from_pixel(64, 48, Rgb([234, 51, 35])).write_with_encoder(encoder).unwrap();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("shot.png"), file).unwrap();
    let source = Source::open(&folder.path().join("shot.png"), None).unwrap();
    let [red, green, blue] = image::load_from_memory(source.png()).unwrap().into_rgb8()[(9, 9)].0;
    assert!(red >= 252 && green <= 6 && blue <= 6, "{red} {green} {blue}");
}

#[test]
fn any_depth_or_alpha_gives_the_same_picture_and_a_cut_file_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let open = |bytes: &[u8]| {
        std::fs::write(folder.path().join("shot.png"), bytes).unwrap();
        Source::open(&folder.path().join("shot.png"), None)
    };
    let picture =
        RgbImage::from_fn(64, 48, |x, y| Rgb([if (x / 3 + y) % 5 == 0 { 0 } else { 255 }; 3]));
    let plain = open(&encoded(&picture, ImageFormat::Png)).ok().unwrap();
    let whole = DynamicImage::from(picture.clone());
    let mut clear = whole.to_rgba8();
    clear.pixels_mut().filter(|pixel| pixel.0[0] == 255).for_each(|pixel| pixel.0 = [9, 9, 9, 0]);
    for variant in [whole.to_luma8().into(), whole.to_rgba16().into(), DynamicImage::from(clear)] {
        let mut bytes = std::io::Cursor::new(Vec::new());
        variant.write_to(&mut bytes, ImageFormat::Png).unwrap();
        assert_eq!(open(bytes.get_ref()).ok().unwrap().png(), plain.png());
    }
    for format in [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::WebP] {
        let bytes = encoded(&picture, format);
        let error = open(&bytes[..bytes.len() * 3 / 4]).err().unwrap();
        assert!(error.is_bad_input() && error.message.contains("truncated"), "{format:?}: {error}");
    }
}

#[tokio::test]
async fn tolerances_follow_the_density_that_the_page_was_written_for() {
    let page = |left: u32| {
        Site::of(&format!(
            "<body style='font: 10px/20px Liberation Sans; margin: 16px {left}px'><p>Crossings are planned a month ahead\
             <p>The timetable is posted at every landing<p>Bicycles travel without charge<p>Season tickets expire in March"
        ))
    };
    let (bench, mut failures) = (Bench::new().await, Failures::default());
    let file = encoded(&bench.screenshot(&page(16), 1.5).await, ImageFormat::Png);
    let source = bench.source(&file, None);
    assert_eq!(source.viewport().scale, 1.0);
    let task = bench.task_of(source, Match::Layout).await;
    failures.unless_accepted("20 px off", &decide(&task, &page(36)).await);
    failures.unless_found(
        "32 px off",
        &decide(&task, &page(48)).await,
        "position",
        "too far right",
    );
    failures.assert_none();
}
