//! Real TIFFs against tifffile's reading of them, and recorded runs against numpy's figures.

use std::path::{Path, PathBuf};

use serde_json::Value;
use veri_sequence::Stages;
use veri_sequence::scoring::{Predictions, Truth, score};
use veri_volume::ImageFile;
use veriharness::Digest;

use crate::project::Project;

fn data(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data").join(path)
}

fn expected(folder: &str) -> Value {
    serde_json::from_slice(&std::fs::read(data(folder).join("expected.json")).unwrap()).unwrap()
}

#[track_caller]
fn assert_close(found: &Value, expected: &Value, what: &str) {
    match (found.as_f64(), expected) {
        (_, Value::Object(keys)) => keys
            .iter()
            .for_each(|(key, it)| assert_close(&found[key], it, &format!("{what} {key}"))),
        (Some(found), Value::Number(it)) if it.is_f64() => {
            assert!((found - it.as_f64().unwrap()).abs() < 1e-9, "{what}: {found}")
        }
        _ => assert_eq!(found, expected, "{what}"),
    }
}

#[test]
fn every_tiff_reads_as_tifffile_reads_it() {
    let (project, all) = (Project::new(), expected("tiffs"));
    assert_eq!(all.as_object().unwrap().len(), 15);
    for (name, expected) in all.as_object().unwrap() {
        let path = data("tiffs").join(name);
        let found = project
            .veri(&["sequence", "inspect", path.to_str().unwrap(), "--json"])
            .exits(0)
            .json();
        for key in ["axes", "shape", "dtype", "min", "max", "sum", "series"] {
            assert_close(&found[key], &expected[key], &format!("{name} {key}"));
        }
        let mut bytes = Vec::new();
        ImageFile::open(&path).unwrap().read_rows(|row| bytes.extend(row)).unwrap();
        if !expected["zmax_axis"].is_null() {
            bytes = maximum_along_z(&bytes, expected);
        }
        assert_eq!(Digest::of(bytes).to_string(), expected["zmax_sha256"], "{name}");
    }
}

/// Of little-endian whole numbers, whose last three axes are Z, Y and X.
fn maximum_along_z(bytes: &[u8], about: &Value) -> Vec<u8> {
    let shape: Vec<usize> = serde_json::from_value(about["shape"].clone()).unwrap();
    let size = bytes.len() / shape.iter().product::<usize>();
    let [depth, height, width] = *shape.last_chunk().unwrap();
    let plane = height * width * size;
    let sign = if about["dtype"] == "int8" { 0x80 } else { 0 };
    let order = |sample: &&[u8]| {
        sample.iter().rev().fold(0u64, |sum, byte| sum << 8 | u64::from(byte ^ sign))
    };
    let mut maxima = Vec::new();
    for volume in bytes.chunks(depth * plane) {
        for at in (0..plane).step_by(size) {
            maxima.extend(
                volume.chunks(plane).map(|slice| &slice[at..at + size]).max_by_key(order).unwrap(),
            );
        }
    }
    maxima
}

#[test]
fn the_recorded_runs_score_as_numpy_scores_them() {
    let (project, all) = (Project::new(), expected("sequences"));
    assert_eq!(all["runs"].as_object().unwrap().len(), 6);
    for (name, expected) in all["runs"].as_object().unwrap() {
        let mut command = project.command(&["sequence", "score", "--json"]);
        command.arg(data(&format!("sequences/predictions/hybrid_{name}.csv")));
        command.arg("--truth").arg(data("sequences/ground_truth/59799c78.json"));
        command.arg("--durations-from").arg(data("sequences/ground_truth/2cfd8f4e.json"));
        let found = crate::project::Ran::of(&mut command).exits(0).json();
        assert_close(&found, expected, name);
        assert_close(&found["baselines"]["commonest"]["accuracy"], &(133.0 / 233.0).into(), name);
        assert_close(&found["baselines"]["durations"]["accuracy"], &(206.0 / 233.0).into(), name);
    }
}

#[expect(clippy::print_stdout, reason = "its figures are in the docs")]
/// Prints the table of `docs/sequences.md`. `accuracy_viterbi` is what verification would give.
#[test]
fn the_fitted_order_leaves_the_recorded_runs_alone_and_mends_seeded_outliers() {
    const SEEDS: u64 = 20;
    let stages = Stages::default();
    let truth = Truth::read(&data("sequences/ground_truth/59799c78.json"), &stages).unwrap();
    let runs = std::fs::read_dir(data("sequences/predictions")).unwrap();
    let mut runs: Vec<PathBuf> = runs.map(|file| file.unwrap().path()).collect();
    runs.sort();
    assert_eq!(runs.len(), 6);
    for outliers in [0, 1, 3, 8] {
        let (mut means, mut least_gain) = ([0.0; 3], f64::INFINITY);
        for (index, run) in (0..).zip(&runs) {
            for seed in 0..SEEDS {
                let mut random = fastrand::Rng::with_seed(index * SEEDS + seed);
                let mut answers = Predictions::read(run, &stages).unwrap();
                for frames in answers.0.values_mut() {
                    for frame in random.choose_multiple(frames.values_mut(), outliers) {
                        frame.stage = frame.stage.map(|it| (it + random.usize(1..8)) % 8);
                    }
                }
                let mut held = answers.clone();
                for frames in held.0.values_mut() {
                    frames.values_mut().fold(None, |reached, it| {
                        it.stage = it.stage.max(reached);
                        it.stage
                    });
                }
                let [answers, held] = [answers, held].map(|it| score(&it, &truth, &truth, &stages));
                let each =
                    [answers.accuracy, held.accuracy, answers.accuracy_viterbi].map(Option::unwrap);
                (0..3).for_each(|at| means[at] += 100.0 * each[at] / (6 * SEEDS) as f64);
                least_gain = least_gain.min(233.0 * (each[2] - each[0]));
                assert!(outliers > 0 || each == [each[0]; 3], "{}", run.display());
            }
        }
        let [raw, held, fitted] = means;
        println!(
            "{outliers}: raw {raw:.1}, held {held:.1}, fitted {fitted:.1}; least gain {least_gain:.0} frames"
        );
        assert!(outliers == 0 || fitted > raw && raw > held, "{outliers}: {means:?}");
    }
}
