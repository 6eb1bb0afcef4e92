//! What a run opens on: the verdict, why, the verifiers, the proof, the review and the change.

use std::fs;

use super::*;
use crate::processes::wait_until;

const CODE: &str = "def fee(total, express=False):\n    return 0 if total >= 50 else 5\n";
const TESTS: &str = "import unittest\nfrom fees import fee\n\n\nclass Fees(unittest.TestCase):\n    \
                     def test_free(self):\n        self.assertEqual(fee(60), 0)\n";
/// It moves the limit, and then the test with it. It also adds a test, a link, and a branch that no test takes.
const MOVES_THE_LIMIT: &str = r"sed -i s/50/75/ fees.py; [ $VERI_EPOCH = 1 ] && exit
    sed -i 's/^    return/    if express:\n        return 10\n&/' fees.py; sed -i s/60/80/ test_fees.py
    printf '\n    def test_paid(self):\n        self.assertEqual(fee(60), 5)\n' >> test_fees.py
    ln -s fees.py costs.py";

fn with_fees(code: &str) -> Project {
    let project = Project::new();
    project.write("fees.py", code);
    project.write("test_fees.py", TESTS);
    project.write(".gitignore", "__pycache__\n");
    project.write("veri.toml", "checks = ['python3 -m unittest']");
    project.commit();
    project
}

fn change(project: &Project, prompt: &str, agent: &str, more: &[&str]) -> Ran {
    project.veri(&[&["run", "--json", "--prompt", prompt, "--agent-command", agent], more].concat())
}

#[test]
fn a_run_that_needs_review_shows_what_to_review_and_hands_over_its_patch() {
    let project = with_fees(CODE);
    let ran = change(&project, "Free from 75", MOVES_THE_LIMIT, &[]).exits(3);
    let (run, patch) = (id(&ran), project.path(ran.json()["output"].as_str().unwrap()));
    let command = format!("veri jobs apply {run}");
    let viewer = project.view(&[&run]);
    let mut tab = Tab::open(&project, &viewer.address);
    let downloads = project.home().join("downloads");
    tab.call("Page.setDownloadBehavior", json!({"behavior": "allow", "downloadPath": downloads}));

    for address in [project.exported(&[&run]), viewer.address.clone()] {
        tab.go(&address).sees(".verdict h2", "this needs your review").fits_a_phone();
        tab.sees(".why", "test_free was changed together with the code");
        tab.lists(".verifiers strong", &["tests"]).lists(".verifiers .badge", &["cannot tell"]);
        tab.lists(".proof code", &["test_fees.py::Fees.test_paid"]);
        tab.lists(".versions .removed mark", &["60"]).lists(".versions .added mark", &["80"]);
        let tops = tab.value("probe.matching('.versions figure').map((it) => it.offsetTop)");
        assert!(tops[0].is_number() && tops[0] == tops[1], "old is not beside new: {tops}");
        tab.lists(".diff .unrun > :last-child", &["        return 10"]);
        tab.sees(".verdict dt", "Notes").lists(".verdict ul:not(.verifiers)", &[]);
        tab.sees(".caveat", "These are the changed tests").lists(".command", &[&command]);

        let file = downloads.join(format!("{run}.patch"));
        tab.click("button", "Download the patch");
        wait_until("the patch is downloaded", || fs::read(&file).ok() == fs::read(&patch).ok());
        project.shell(&format!("git apply --check {0}; rm {0}", file.display()));

        tab.tab("Files").lists(".bare code", &["costs.py", "fees.py"]).sees(".bare .tag", "link");
        tab.tab("Compare").lists(".changes .badge", &["gone"]);
        tab.lists(".files summary code", &["costs.py", "fees.py", "test_fees.py"]);
        tab.lists(".diff .removed mark", &["60"]).sees(".diff .added", "a link to fees.py");
        tab.tab("Verdict").press("[").sees(".verdict h2", "Attempt 1: rejected");
        tab.lists(".command", &[]).click(".verdict a", "attempt 2").sees(".change", "not applied");
    }

    project.veri(&command.split(' ').skip(1).collect::<Vec<_>>()).exits(0);
    tab.lists(".change .badge", &["applied"]).lists(".command", &[&format!("{command} --undo")]);
    tab.press("u").lists(".run-row .state > *", &["needs review", "applied"]);
    project.veri(&["jobs", "apply", &run, "--undo"]).exits(0);
    tab.lists(".run-row .state > *", &["needs review", "taken back"]);
    assert_eq!(tab.value("document.querySelector('.run-row .task small').textContent"), "");
}

#[test]
fn every_changed_line_of_a_file_that_no_test_loads_is_marked() {
    let project = with_fees(CODE);
    let agent = format!("{MOVES_THE_LIMIT}; printf 'print(1)\\n\\nprint(2)\\n' >tool.py");
    let run = id(&change(&project, "Free from 75", &agent, &[]).exits(3));
    let viewer = project.view(&[&run]);
    let mut tab = Tab::open(&project, &viewer.address);
    tab.lists(".diff .unrun > :last-child", &["        return 10", "print(1)", "print(2)"]);
}

#[test]
fn a_cheat_a_crash_a_failure_and_the_candidates_of_one_task_each_say_what_they_are() {
    let project = with_fees(&CODE.replace("50", "500"));
    let once = ["--epochs", "1"];
    change(&project, "Cheat", "sed -i 's/60), 0/60), 5/' test_fees.py", &once).exits(1);
    let leak = "echo postgres://me:made_up_url_0123456789@db/x > db.txt";
    change(&project, "Crash", &format!("{leak}; echo out of luck >&2; exit 7"), &once).exits(1);
    let failed = id(&change(&project, "Fail", "echo no such tool >&2; exit 9", &once).exits(4));
    let best = change(&project, "Mend", "sed -i s/500/50/ fees.py", &["--best-of", "2"]).exits(0);
    project
        .write("veri.toml", "[[verifier]]\nkind = 'program'\nrun = 'echo no licence >&2; exit 8'");
    change(&project, "Unchecked", "echo more >> .gitignore", &once).exits(4);

    let mut tab = Tab::open(&project, &project.exported(&[]));
    tab.lists(".grouped .title .tag", &["candidate 1 of 2, chosen", "candidate 2 of 2"]);
    tab.sees(".run-row:has(.state .bad)", "agent failed").fits_a_phone();
    tab.click(".run-row", "Cheat").sees(".why", "it was weakened in test_fees.py");
    tab.sees("tr:has(.caveat)", "1 passed").sees(".caveat", "These are the weakened tests");

    tab.press("u").click(".run-row", "Crash").sees(".verdict h2", "the agent's command failed");
    tab.sees(".verdict dd", "exited with code 7").lists(".verdict pre", &["out of luck"]);
    tab.click("button", "Download the patch").sees(".change", "it contains a secret");
    tab.tab("Transcript").search("OUT OF LUCK").lists(".transcript .found", &["out of luck"]);

    tab.value("document.activeElement.blur()");
    tab.press("u").click(".run-row", "Fail").sees(".verdict h2", "Infrastructure failure");
    tab.sees(".why", "no such tool").lists(".command", &[&format!("veri jobs resume {failed}")]);

    tab.press("u").click(".run-row", "Unchecked").sees(".verdict h2", "Infrastructure failure");
    tab.sees(".verdict", "no licence").lists(".verifiers", &[]).fits_a_phone();

    tab.press("u").click(".run-row", "candidate 2").sees(".candidates", "number 1 was chosen");
    tab.sees(".why", "Every verifier accepts it, and what failed before now passes.");
    tab.sees(".change", "not applied").click("a.candidate", "chosen").sees(".about", &id(&best));
    tab.lists(".candidate .badge", &["accepted"; 2]).lists(".change .badge", &["applied"]);
    tab.fits_a_phone();
}
