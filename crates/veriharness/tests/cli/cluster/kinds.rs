//! Each kind of task on a worker that shares no disk, and what stays out of whose reach.

use veri_testkit::Stack;

use super::*;
use crate::pages::REPAIRS;

fn model(request: &Request) -> Reply {
    let text = request.text();
    if request.tools().iter().any(|it| it == "classify_stage") {
        Reply::tool("classify_stage", json!({"stage": "egg", "evidence": "So."}))
    } else if text.contains("Sales in 2019?") {
        let claim =
            json!({"id": "a", "value": "1,200", "quote": {"file": "report.md", "text": "1,200"}});
        Reply::json(json!({"claims": [claim], "answer": ["a"]}))
    } else if text.contains("Where?") {
        let proposition = json!({"key": "region", "value": "eu"});
        Reply::json(json!({"claims": [{"id": "c", "statement": "s", "proposition": proposition}]}))
    } else {
        right(request)
    }
}

#[test]
fn every_kind_gets_the_table_that_it_gets_on_one_machine() {
    let project = Project::with_page();
    let evidence = json!({"id": "e", "source": "s", "facts": {"region": "eu"}});
    for (path, text) in [
        ("app/value", "0"),
        ("retry.py", "MAX_RETRIES = 5\n"),
        (".almanac/pages/retry.md", "# Retry\n"),
        ("report.md", "Sales were 900 in 2018, and 1,200 in 2019."),
        ("input.json", &json!({"task": "Where?", "evidence": [evidence]}).to_string()),
        ("truth.json", r#"{"transitions": {"e1": {"egg": 0, "larva": 1}}}"#),
        ("rows.csv", "input,target\nq1,a1\nq2,other\n"),
    ] {
        project.write(path, text);
    }
    for number in 0..2 {
        let frame = Stack::new([4, 24, 32], |z, y, x| ((z + y + x * (5 + number)) % 97) as u16);
        frame.save(project.path(format!("frames/e1/t{number}.tif")));
    }
    let (cluster, server) = (Cluster::start(5, project), ModelServer::answering(model));
    let _worker = cluster.worker("a", &server, 2);
    let page = format!("'page'\nsource = 'shot.png'\nagent_command = '''{REPAIRS}'''");
    for (task, mean) in [
        (page.as_str(), 3.5),
        (
            "'code'\nprompt = 'Make it 12'\nproject = 'app'\ncheck = 'grep -q 1 value'\n\
             agent_command = 'echo 12 > value'\n[hidden]\ncheck = 'grep -qx 12 value'",
            1.0,
        ),
        (
            "'wiki'\noperation = 'garden'\n\
             agent_command = \"echo '`MAX_RETRIES` is 5.' >> .almanac/pages/retry.md\"",
            1.0,
        ),
        ("'ask'\nfiles = ['report.md']\nquestion = 'Sales in 2019?'\nexpected = ['1200']", 1.0),
        ("'reason'\ninput = 'input.json'\nexpected = 'accept'", 1.0),
        (
            "'sequence'\nframes = 'frames/*/*.tif'\nstages = ['egg', 'larva']\ntruth = 'truth.json'",
            0.5,
        ),
        ("'prompt'\ndataset = 'rows.csv'\nscorer = 'exact'", 0.5),
    ] {
        cluster.project.write("task.toml", format!("kind = {task}"));
        let using = if task.contains("agent_command") { "" } else { "using = 'openai/m'" };
        cluster.project.write("exp.toml", format!("cases = ['task.toml']\ntrials = 1\n{using}"));
        let report = cluster.experiment(&[]).exits(0).json();
        assert_eq!(report["conditions"][0]["mean"], mean, "{task}");
        assert_eq!(table(&report), table(&cluster.local(&server)), "{task}");
    }

    let runs = cluster.runs();
    assert_eq!(runs.len(), 6);
    for id in runs.iter().map(|run| run["id"].as_str().unwrap()) {
        cluster.read(&["jobs", "replay", id]).exits(0);
        cluster.read(&["jobs", "export", id, "--format", "atif"]).exits(0).says("ATIF");
    }
    let file = cluster.project.home().join("all.html");
    let written =
        cluster.read(&["view", "--json", "--export", file.to_str().unwrap()]).exits(0).json();
    assert_eq!([&written["runs"], &written["experiments"]], [6, 1]);
    assert!(fs::read_to_string(file).unwrap().contains("data:image/png;base64,"));
    cluster.read(&["jobs", "prune"]).exits(2).says("only workers change the runs");
}

#[test]
fn an_agent_finds_no_truth_and_no_key_and_temporal_gets_neither() {
    let project = Project::new();
    project.write("app/value", "0");
    project.write(".env", "PASSWORD=private-setting");
    project.write("hidden/answer.txt", "the-held-out-answer");
    let task = "kind = 'code'\nprompt = 'A prompt of our own'\nproject = 'app'\ncheck = 'true'\n";
    let hidden =
        "[hidden]\nfiles = { held = 'hidden' }\ncheck = 'grep -q held-out held/answer.txt'";
    project.write("task.toml", format!("{task}{hidden}"));
    // Reversed, a key is not redacted.
    let agent = "env | rev; find /tmp /var/tmp $HOME -name answer.txt -o -name .env | xargs -r cat; \
                 echo looked; echo 1 > value";
    project
        .write("exp.toml", format!("cases = ['task.toml']\ntrials = 1\nagent_command = '{agent}'"));
    let (cluster, server) = (Cluster::start(6, project), ModelServer::scripted([]));
    let _worker = cluster.worker("a", &server, 1);
    let report = cluster.experiment(&[]).exits(0).json();
    assert_eq!(report["conditions"][0]["mean"], 1.0);

    let id = cluster.runs()[0]["id"].as_str().unwrap().to_owned();
    let logs = cluster.read(&["jobs", "logs", &id]).exits(0).says("HCOPE_IREV").stdout;
    let reversed = |text: &str| text.chars().rev().collect::<String>();
    for secret in
        ["the-held-out-answer", "private-setting", &reversed(SECRET), &reversed(&key("a"))]
    {
        assert!(!logs.contains(secret), "the agent saw {secret}");
    }
    let files = fs::read_dir(cluster.servers.home()).unwrap().map(|it| it.unwrap().path());
    let files = files.filter(|it| it.to_string_lossy().contains("temporal.db"));
    let held: String =
        files.map(|it| String::from_utf8_lossy(&fs::read(it).unwrap()).into_owned()).collect();
    assert!(held.contains("VeriBatch"));
    for text in ["A prompt of our own", "held-out", SECRET, &key("a")] {
        assert!(!held.contains(text), "Temporal has {text}");
    }
}

#[test]
fn every_released_bucket_still_opens() {
    for format in crate::stored::FORMATS {
        let cluster = Cluster::start(9, crate::stored::unpack(format));
        let upload = format!(
            "cd ../home/bucket; for key in $(find lab -type f); do curl --fail --silent --upload-file $key \
             --aws-sigv4 aws:amz:us-east-1:s3 --user veri:{SECRET} \
             --header x-amz-content-sha256:UNSIGNED-PAYLOAD $AWS_ENDPOINT_URL/veri/$key || exit; done"
        );
        Ran::of(cluster.admit(cluster.project.program("sh").args(["-c", &upload]))).exits(0);
        let id = cluster.runs()[0]["id"].as_str().unwrap().to_owned();
        assert_eq!(cluster.read(&["jobs", "replay", &id, "--json"]).json()["verdict"], "accept");
        let export = ["jobs", "export", "task-6a1fe37c", "--format", "atif", "--only", "good"];
        cluster.read(&export).exits(0).says("Make it 1");
    }
}

#[test]
fn what_stays_behind_is_named_until_it_is_allowed() {
    let project = Project::new();
    project.write("app/.gitignore", "version");
    project.write("app/version", "1");
    let task = "kind = 'code'\nprompt = 'Copy it'\nproject = 'app'\ncheck = 'grep -q 1 copy'";
    project.write("task.toml", task);
    let design =
        "cases = ['task.toml']\ntrials = 1\nepochs = 1\nagent_command = 'cp version copy; true'";
    project.write("exp.toml", design);
    let (cluster, server) = (Cluster::start(11, project), ModelServer::scripted([]));
    cluster.experiment(&["--dry-run"]).exits(0).says("app/version").says("It would send 1 file");
    cluster.experiment(&["--dry-run", "--pass-env", "AWS_SECRET_ACCESS_KEY"]).exits(2);

    let _worker = cluster.worker("a", &server, 1);
    let report = cluster.experiment(&[]).json();
    let warnings = report["warnings"].as_array().unwrap().iter().map(|it| &it["kind"]);
    assert_eq!(Vec::from_iter(warnings), ["one_failure_dominates", "files_left_behind"]);
    let report = cluster.experiment(&["--allow-read", "app/version"]).exits(0).json();
    assert_eq!((&report["warnings"], &report["conditions"][0]["mean"]), (&json!([]), &json!(1.0)));
}
