//! A run and an experiment while they go on, and what the header says when the page is not live.

use std::sync::mpsc;

use veri_store::remove_tree;

use super::*;

#[test]
fn a_live_run_goes_on_under_a_selection_to_a_judged_verdict_and_its_deletion_is_told() {
    let project = Project::new();
    project.write("word", "wrong\n");
    project.write("veri.toml", format!("checks = ['{WORD_CHECK}']\n[[verifier]]\nkind = 'review'"));
    let (release, replies) = mpsc::channel();
    let server = ModelServer::answering(move |request| {
        if request.model() == "judge" && !request.text().contains("1: right") {
            return Reply::json(json!({"points": ["The word is mended."]}));
        }
        replies.recv().unwrap_or_else(|_| finish())
    });
    let task =
        ["run", "--prompt", "Mend", "--using", "openai/m", "--profile", "judge=openai/judge"];
    let running = project.command(&task).envs(server.env()).spawn().unwrap();
    let run = project.only_run();
    let viewer = project.view(&[run.id().as_str()]);
    let mut tab = Tab::open(&project, &viewer.address);

    let time =
        tab.sees(".verdict h2", "The agent is working").value("probe.texts('.round time')[0]");
    tab.until(&format!("probe.texts('.round time')[0] !== {time}"));

    tab.tab("Transcript").select(".message");
    release.send(write("word", "right\n")).unwrap();
    tab.sees("summary:has(.tool)", "write_file").sees(".card h2", "1 tool call");
    release.send(finish()).unwrap();
    tab.sees(".round", "checking").lists("#link", &["live"]);
    assert!(tab.value("String(getSelection())").as_str().unwrap().contains("Mend"));

    // The selected words are about to change, so their part alone waits, and the header says so.
    tab.tab("Verdict").sees(".verdict h2", "The verifiers are checking").select(".verdict h2");
    let judgement = json!({"point": 1, "file": "word", "first_line": 1, "last_line": 1,
        "quote": "right", "reason": "It is plain to see.", "verdict": "met"});
    release.send(Reply::json(json!({"judgements": [judgement]}))).unwrap();
    Ran::wait_for(running).exits(0);
    tab.sees(".heading .badge", "accepted").lists("#link", &["paused"]);
    tab.sees(".verdict h2", "checking").value("getSelection().removeAllRanges()");
    tab.sees(".verdict h2", "Accepted").lists("#link", &["live"]).lists("[data-since]", &[]);

    tab.sees(".basis", "Judged: a model's opinion took part");
    tab.lists(".verifiers strong", &["tests", "review"]).sees(".verifiers li + li", "judged");
    tab.sees("td", "It is plain to see.").tab("Calls").sees(".card h2", "by a verifier");
    tab.sees(".card", "The word is mended.");

    remove_tree(run.folder()).unwrap();
    tab.lists("#link", &["deleted"]).sees(".notice", "deleted from the store");
    tab.reload().sees(".empty", "No such run").lists("#link", &["live"]).select(".empty h2");
    drop(viewer);
    tab.lists("#link", &["disconnected"]);
    tab.console.retain(|line| !line.contains("net::ERR_") && !line.contains("status of 404"));
}

#[test]
fn a_live_experiment_fills_its_grid_and_then_shows_its_report() {
    let project = Project::new();
    project.write("rows.csv", "id,input,target\na,q0,yes\nb,q1,yes\n");
    let task = "kind = 'prompt'\ndataset = 'rows.csv'\nprompt = '{{ input }}'\nscorer = 'exact'";
    project.write("task.toml", task);
    project.write("exp.toml", "cases = ['task.toml']\ntrials = 1\nusing = 'openai/m'");
    let (release, replies) = mpsc::channel();
    let server = ModelServer::answering(move |_| Reply::text(replies.recv().unwrap_or("")));
    let viewer = project.view(&[]);
    let mut tab = Tab::open(&project, &format!("{}#/experiments", viewer.address));
    let words = ["experiment", "exp.toml", "--concurrency", "1"];
    let running = project.command(&words).envs(server.env()).spawn().unwrap();

    tab.sees("td", "no report yet").click("td a", "").sees(".notice", "There is no report yet");
    release.send("yes").unwrap();
    tab.lists(".chip.good", &["1"]).lists(".chip.bad", &[]);
    release.send("no").unwrap();
    Ran::wait_for(running).exits(0);
    tab.lists(".chip", &["1", "0"]).sees(".plotted strong", "0.500").lists(".notice.busy", &[]);
}
