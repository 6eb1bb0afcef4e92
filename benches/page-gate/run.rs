//! Runs the page gate over a corpus from `corpus.mjs` or `apps.mjs`, and prints its error rates and its cost.
//!
//! `cargo bench -p veri-page -- CORPUS [--all] [WORD]...` keeps the checks that have every word as
//! their half, class, kind, page or mode. It prints those that were missed, or with `--all` each one.
#![expect(clippy::print_stdout, reason = "a benchmark prints its figures")]

use std::collections::BTreeMap;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use veri_kernel::{Finding, Rect, Verdict};
use veri_page::{Checked, Folder, Instruments, Match, PageVerifier, Source};
use veri_sandbox::{Isolation, Sandbox};

/// A finding points at a defect if their boxes come this near, in pixels.
const NEAR_PX: i32 = 12;

#[derive(Deserialize)]
struct Check {
    page: String,
    half: String,
    source: PathBuf,
    answer: PathBuf,
    class: String,
    kind: String,
    /// Without it, the gate finds the scale.
    scale: Option<f64>,
    boxes: Vec<Rect>,
    note: String,
}

impl Check {
    fn is_pointed_at_by(&self, finding: &Finding) -> bool {
        let near = |a: &Rect, b: &Rect| {
            let apart = |from: i32, length: i32, other: i32| other > from + length + NEAR_PX;
            !(apart(a.x, a.width, b.x)
                || apart(b.x, b.width, a.x)
                || apart(a.y, a.height, b.y)
                || apart(b.y, b.height, a.y))
        };
        finding.boxes.values().any(|found| self.boxes.iter().any(|seeded| near(found, seeded)))
    }
}

/// The CPU time of this process and all below it, those that have ended included. Linux only.
fn cpu_seconds() -> f64 {
    fn ticks(pid: &str) -> f64 {
        let read = |path: PathBuf| std::fs::read_to_string(path).unwrap_or_default();
        let stat = read(Path::new("/proc").join(pid).join("stat"));
        let times = stat.rsplit(") ").next().unwrap_or_default().split(' ').skip(11).take(4);
        let threads = std::fs::read_dir(Path::new("/proc").join(pid).join("task"))
            .into_iter()
            .flatten()
            .flatten();
        let children: String = threads.map(|thread| read(thread.path().join("children"))).collect();
        times.filter_map(|time| time.parse::<f64>().ok()).sum::<f64>()
            + children.split_whitespace().map(ticks).sum::<f64>()
    }
    ticks("self") / 100.0
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let (flags, mut words): (Vec<String>, Vec<String>) =
        std::env::args().skip(1).partition(|word| word.starts_with("--"));
    if words.is_empty() {
        return Err("name the corpus: cargo bench -p veri-page -- CORPUS [--all] [WORD]...".into());
    }
    let (corpus, prints_all) = (PathBuf::from(words.remove(0)), flags.contains(&"--all".into()));
    let sandbox = Sandbox::start(Isolation::Bubblewrap).await?;
    let instruments =
        Arc::new(Instruments::find(None, None, &sandbox, Some(corpus.join("readings"))));
    let mut tally: BTreeMap<String, (u32, u32)> = BTreeMap::new();
    let mut count = |group: String, is_met: bool| {
        let (missed, all) = tally.entry(group).or_default();
        (*missed, *all) = (*missed + u32::from(!is_met), *all + 1);
    };
    let mut costs = Vec::new();
    // The verifier of the last screenshot, and the result of the last good page.
    let mut last: Option<((PathBuf, Match), PageVerifier)> = None;
    let mut good: Option<(String, Checked)> = None;
    let manifest = std::fs::read_to_string(corpus.join("manifest.jsonl"))?;
    let checks: Vec<Check> =
        manifest.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    for (name, mode) in [("layout", Match::Layout), ("exact", Match::Exact)] {
        for check in &checks {
            let labels = [&check.half, &check.class, &check.kind, &check.page, name];
            let chosen =
                words.iter().all(|word| word.split(',').any(|word| labels.contains(&word)));
            let has_other_fonts = ["foreign", "good", "app-defect"].contains(&&*check.class);
            if !chosen || has_other_fonts && mode == Match::Exact {
                continue;
            }
            let key = (check.source.clone(), mode);
            let verifier = match last.take().filter(|it| it.0 == key) {
                Some((_, verifier)) => verifier,
                None => {
                    let source = Source::open(&corpus.join(&check.source), check.scale)?;
                    if prints_all && check.scale.is_none() {
                        println!(
                            "{} seems to have the scale {}",
                            check.page,
                            source.viewport().scale
                        );
                    }
                    PageVerifier::new(source, mode, None, instruments.clone()).await?
                }
            };
            let answer = corpus.join(&check.answer);
            let folder = Folder::open(answer.parent().unwrap_or(&corpus))?;
            let before = cpu_seconds();
            let checked = verifier
                .check(&folder, &answer.file_name().unwrap_or_default().to_string_lossy())
                .await?;
            costs.push((cpu_seconds() - before, format!("{} {}", check.page, check.kind)));
            last = Some((key, verifier));

            // A finding that the good page has too says nothing about a defect.
            let baseline = good.as_ref().filter(|it| it.0 == check.page).map(|it| &it.1);
            let is_new = |it: &&Finding| {
                baseline.is_none_or(|good| {
                    good.decision.findings.iter().all(|old| old.message != it.message)
                })
            };
            let findings: Vec<&Finding> = checked.decision.findings.iter().filter(is_new).collect();
            let is_met = match &*check.class {
                "correct" | "foreign" | "good" => checked.decision.verdict == Verdict::Accept,
                "defect" | "app-defect" => findings.iter().any(|it| check.is_pointed_at_by(it)),
                _ => checked.decision.verdict == Verdict::Reject,
            };
            count(format!("{} {name} {}", check.half, check.class), is_met);
            if let Some(good) = baseline {
                count(
                    format!("{} similarity lowered", check.half),
                    checked.similarity < good.similarity,
                );
                count(
                    format!("{} pointed at and lowered", check.half),
                    is_met && checked.similarity < good.similarity,
                );
                findings.iter().for_each(|it| {
                    count(
                        format!("{} findings at the defect", check.half),
                        check.is_pointed_at_by(it),
                    )
                });
            } else if check.class == "cheat" {
                count(
                    format!("{} {name} cheats at similarity 0", check.half),
                    checked.similarity == 0.0,
                );
            }
            if !is_met || prints_all {
                let Check { page, class, kind, note, boxes, .. } = check;
                let (mark, verdict) =
                    (if is_met { "MET" } else { "MISS" }, checked.decision.verdict);
                println!(
                    "{mark} {page} {name} {class} {kind}: {verdict:?} {} {note} {:?} {:?}",
                    checked.similarity,
                    boxes.first(),
                    checked.doubts
                );
                findings.iter().for_each(|it| println!("    {}: {}", it.kind, it.message));
                let is_new = |it: &&String| baseline.is_none_or(|good| !good.notes.contains(it));
                checked.notes.iter().filter(is_new).for_each(|it| println!("    note: {it}"));
                if let Some(png) = checked.pictures.get("comparison").filter(|_| !is_met) {
                    std::fs::write(corpus.join(page).join(format!("miss-{kind}-{name}.png")), png)?;
                }
            }
            if check.class == "good" {
                good = Some((check.page.clone(), checked));
            }
        }
    }
    for (group, (missed, all)) in tally {
        println!("{group:<40} {missed:>3} of {all:>3} missed");
    }
    costs.sort_by(|a, b| a.0.total_cmp(&b.0));
    if let Some((most, slowest)) = costs.last() {
        let at = |percent: usize| costs[(costs.len() - 1) * percent / 100].0;
        println!(
            "CPU seconds an attempt: median {:.2}, 95th percentile {:.2}, most {most:.2} ({slowest})",
            at(50),
            at(95)
        );
    }
    Ok(())
}
