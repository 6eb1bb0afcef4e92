//! Flows on small sites in the real browser. Each case of a file says which findings it must give.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use veri_browser::{Browser, Files, Site};
use veri_flow::{Flow, Step, Width};
use veri_gate::Observations;
use veri_kernel::{Basis, Digest, SnapshotId, Verdict};
use veri_sandbox::{Isolation, Sandbox};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    page: String,
    #[serde(default)]
    files: BTreeMap<String, String>,
    #[serde(default)]
    steps: Vec<Value>,
    #[serde(default)]
    widths: Vec<Width>,
    /// Seconds. A case that must wait for something has more than one that must fail.
    #[serde(default)]
    wait: u64,
    /// Words of each finding, in order. With none, the case is accepted.
    #[serde(default)]
    finds: Vec<String>,
}

impl Files for Case {
    fn read(&self, path: &str) -> std::io::Result<Option<Vec<u8>>> {
        let index =
            || format!("<!doctype html><body style='margin:0;font:16px sans-serif'>{}", self.page);
        Ok(self
            .files
            .get(path)
            .cloned()
            .or((path == "index.html").then(index))
            .map(String::into_bytes))
    }
}

async fn judge_all(file: &str) {
    let sandbox = Sandbox::start(Isolation::Bubblewrap).await.unwrap();
    let names = std::env::var("VERI_CHROMIUM")
        .into_iter()
        .chain(["chromium", "google-chrome"].map(String::from));
    let program = names.filter_map(|it| sandbox.find(it).ok()).next().unwrap();
    let (browser, mut wrong) = (Browser::new(program, sandbox), Vec::new());
    for (name, case) in toml::from_str::<BTreeMap<String, Case>>(file).unwrap() {
        let mut flow =
            Flow::new("/".into(), Step::read_all(&case.steps).unwrap(), case.widths.clone())
                .unwrap();
        flow.wait = Duration::from_secs(case.wait);
        flow.window = Some(veri_browser::Viewport { width: 600, height: 300, scale: 1.0 });
        let mut seen = Observations::new("page", Basis::Measured, SnapshotId(Digest::of("")));
        flow.walk(&browser, Site::Folder(&case)).await.unwrap().observe(None, false, &mut seen);
        let decision = seen.decision();
        let found: Vec<&String> = decision.findings.iter().map(|it| &it.message).collect();
        let is_right = found.len() == case.finds.len()
            && found.iter().zip(&case.finds).all(|(message, words)| message.contains(words))
            && (decision.verdict == Verdict::Accept) == case.finds.is_empty();
        wrong.extend((!is_right).then(|| format!("{name}: {:?} {found:?}", decision.verdict)));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[tokio::test]
async fn actions_succeed_only_where_a_persons_would() {
    judge_all(include_str!("actions.toml")).await;
}

#[tokio::test]
async fn text_counts_only_if_it_is_painted() {
    judge_all(include_str!("text.toml")).await;
}

#[tokio::test]
async fn faults_are_found_with_no_step_that_looks_for_them() {
    judge_all(include_str!("faults.toml")).await;
}

#[test]
fn a_bad_step_is_refused_with_its_number_and_its_cure() {
    let cases = [
        (json!({"clik": "Go"}), "no step `clik`. Use click"),
        (json!({"click": "Go", "expect_text": "Gone"}), "a step of its own"),
        (json!({"wait": 500}), "waiting is automatic"),
        (json!({"click": " "}), "names no element"),
        (json!({"fill": "#email"}), "selector = "),
        (json!({"press": "Entre"}), "\"Entre\" is no key"),
        (json!({"press": "Hyper+K"}), "is no key"),
        (json!({"goto": "http://localhost:5173/about"}), "Give only the path"),
        (json!({"resize": 20}), "from 200 to 4000"),
        (json!({"expect_text": ""}), "not empty"),
        (json!("click Go"), "is a table"),
    ];
    for (step, words) in cases {
        let refusal = Step::read_all(&[json!({"press": "ctrl + k"}), step]).unwrap_err();
        assert!(refusal.starts_with("in step 2, ") && refusal.contains(words), "{refusal}");
    }
}
