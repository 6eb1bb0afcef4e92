use std::fs;
use std::io::Cursor;

use image::{DynamicImage, GrayImage, ImageFormat};

use crate::pages::IS_RIGHT;
use crate::project::{Project, Ran};

fn encoded(picture: &DynamicImage, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    picture.write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

#[test]
fn a_bad_screenshot_exits_2_with_the_cause_before_any_agent_starts() {
    let project = Project::with_picture();
    let picture = image::open(project.path("shot.png")).unwrap();
    let half = |format| {
        let whole = encoded(&picture, format);
        whole[..whole.len() / 2].to_vec()
    };
    project.write("empty.png", "");
    project.write("text.png", "not a picture at all");
    project.write("cut.png", half(ImageFormat::Png));
    project.write("cut.jpg", half(ImageFormat::Jpeg));
    project.write("cut.webp", half(ImageFormat::WebP));
    project.write("huge.png", encoded(&GrayImage::new(12_000, 12_000).into(), ImageFormat::Png));
    fs::create_dir(project.path("folder.png")).unwrap();

    for (file, cause) in [
        ("absent.png", "No such file"),
        ("empty.png", "is empty"),
        ("text.png", "PNG, JPEG or WebP"),
        ("cut.png", "truncated"),
        ("cut.jpg", "truncated"),
        ("cut.webp", "truncated"),
        ("huge.png", "limit"),
        ("folder.png", "directory"),
    ] {
        let ran = project.veri(&["run", file, "--agent-command", "true", "--json"]);
        assert!(ran.exits(2).says(file).says(cause).json()["error"]["message"].is_string());
    }
    assert!(!project.path(".veri").exists() && !project.path("out").exists());
}

#[test]
fn every_kind_of_png_and_jpeg_and_webp_works() {
    let project = Project::with_page();
    let picture = image::open(project.path("shot.png")).unwrap();
    let grey = picture.to_luma8();
    let mut palette = Vec::new();
    let mut encoder = png::Encoder::new(&mut palette, grey.width(), grey.height());
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette((0..=255).flat_map(|level| [level; 3]).collect::<Vec<u8>>());
    encoder.write_header().unwrap().write_image_data(&grey).unwrap();

    for (file, bytes) in [
        ("deep.png", encoded(&picture.to_rgba16().into(), ImageFormat::Png)),
        ("grey alpha.png", encoded(&picture.to_luma_alpha8().into(), ImageFormat::Png)),
        ("palette.png", palette),
        ("photo.JPG", encoded(&picture.to_rgb8().into(), ImageFormat::Jpeg)),
        ("web.webp", encoded(&picture, ImageFormat::WebP)),
    ] {
        project.write(file, bytes);
        let agent = format!("head -c 4 source.png | grep -q PNG && {IS_RIGHT}");
        project
            .veri(&["run", file, "--agent-command", &agent, "--epochs", "1"])
            .exits(0)
            .says("Accepted");
    }
}

#[test]
fn bad_usage_exits_2_and_starts_nothing() {
    let project = Project::with_picture();
    for (flags, cause) in [
        (["--epochs", "0"], "--epochs"),
        (["--gate", "maybe"], "on, off"),
        (["--scale", "nan"], "scale"),
        (["--scale", "0"], "scale"),
        (["--out", "shot.png/inside"], "shot.png is not a folder"),
        (["--allow-read", "absent"], "absent does not exist"),
        (["--pass-env", "ABSENT"], "is not set"),
        (["--pass-env", "KEY=value"], "export KEY"),
    ] {
        assert!(project.run("true", &flags).exits(2).says(cause).json()["error"].is_object());
    }
    project.veri(&["run", "shot.png"]).exits(2).says("--agent-command");
    Ran::of(project.run_command("true", &[]).env("PATH", "/nowhere")).exits(2).says("--no-sandbox");
    assert!(!project.path(".veri").exists());
}

#[test]
fn an_unknown_run_id_exits_2() {
    let project = Project::new();
    for verb in ["show", "logs", "attach", "cancel", "resume", "replay", "fork"] {
        for id in ["nonesuch", "..", ""] {
            project.veri(&["jobs", verb, id]).exits(2).says("veri jobs list");
        }
    }
    assert_eq!(project.veri(&["jobs", "list", "--json"]).exits(0).stdout.trim(), "[]");
}
