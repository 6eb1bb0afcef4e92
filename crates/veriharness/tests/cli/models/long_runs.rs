//! Conversations that outgrow the context, go round in circles, or break off.

use veri_testkit::Request;

use super::smoke::CURRENT_MODELS;
use super::*;

const TURNS: usize = 100;

/// Thinks at every turn, and reads much text and some images. It fails once, at turn 60.
fn reader() -> ModelServer {
    let mut turn = 0;
    ModelServer::answering(move |_| {
        turn += 1;
        let reply = match turn {
            1 => write("long.txt", &"a line of text\n".repeat(60)),
            60 => return Reply::error(401, "the key has expired"),
            _ if turn > TURNS => finish(),
            _ if turn % 3 == 0 => {
                read("source.png").and_tool("read_file", json!({"path": "long.txt"}))
            }
            _ => Reply::text("Once more.").and_tool("read_file", json!({"path": "long.txt"})),
        };
        reply.thinking(&format!("Thought {turn}."))
    })
}

#[test]
fn a_hundred_turns_with_trims_and_a_resume_break_no_providers_rules() {
    for model in CURRENT_MODELS {
        let (project, server) = (Project::new(), reader());
        image::RgbImage::new(320, 200).save(project.path("shot.png")).unwrap();
        let flags = ["--gate", "off", "--effort", "high", "--context-tokens", "20000"];
        Ran::of(&mut project.using(&server, model, &flags)).exits(4).says("has expired");
        let id = project.only_run().id().to_string();
        let resumed = Ran::of(&mut project.served(&server, &["jobs", "resume", &id]));
        assert_eq!(server.objections(), [""; 0], "{model}");
        resumed.exits(0);

        let sent = server.requests();
        assert_eq!(sent.len(), TURNS + 1, "{model}");
        let (task, last) = (sent[0].text(), sent[TURNS].text());
        assert!(last.starts_with(&task) && last.contains("dropped to save space"), "{model}");
        // Thinking is sent back between the trims.
        let has_thinking = |it: &&Request| {
            let body = String::from_utf8_lossy(&it.bytes);
            body.contains("\"c2lnbmVk") || body.contains("Thought ")
        };
        assert!(sent.iter().filter(has_thinking).count() > TURNS / 2, "{model}");
    }
}

#[test]
fn a_loop_of_the_same_failing_call_is_warned_of_and_then_ended() {
    let server = ModelServer::answering(|_| read("absent"));
    let ran = Project::with_picture().without_gate(&server, &[]).exits(1);
    ran.says("the same failing call of read_file 5 times");
    let warned = server.requests().into_iter().map(|it| it.text().contains("keep repeating"));
    assert_eq!(warned.collect::<Vec<_>>(), [false, false, false, true, true]);

    // Running a failing test again after each edit is work.
    let round = [write("a.txt", "again"), read("absent")];
    let server = ModelServer::scripted(round.into_iter().cycle().take(14).chain([finish()]));
    Project::with_picture().without_gate(&server, &[]).exits(0);
}

#[test]
fn a_broken_stream_counts_toward_the_cost_limit() {
    let server = ModelServer::answering(|_| Reply::text("abc".repeat(1000)).then_break());
    let flags = ["--max-cost", "1.5", "--price", "openai/agent=0,1000"];
    let ran = Project::with_picture().without_gate(&server, &flags).exits(1);
    let run = ran.says("broke off its reply; trying again").json();
    assert_eq!((&run["outcome"], &run["usage"]["cost_usd"]), (&json!("budget_spent"), &json!(2.0)));
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn a_wait_for_a_rate_limit_says_so() {
    let limited = Reply::error(429, "slow down").header("retry-after-ms", "10");
    let server = ModelServer::scripted([limited, finish()]);
    let ran = Project::with_picture().without_gate(&server, &[]).exits(0);
    ran.says("openai/agent is at its rate limit; trying again in 1 s");
}

#[test]
fn a_reply_that_the_time_limit_ends_is_paid_for() {
    let server = ModelServer::answering(|_| Reply::text("abc".repeat(1000)).then_stall());
    let flags = ["--timeout", "3", "--price", "openai/agent=0,1000"];
    let run = Project::with_picture().without_gate(&server, &flags).exits(1).json();
    assert_eq!(run["usage"]["cost_usd"], 1.0);
}

#[test]
fn a_prompt_task_starts_no_more_calls_than_its_cost_limit_covers() {
    let project = Project::new();
    let rows = (0..40).map(|row| format!("q{row},a\n")).collect::<Vec<_>>().concat();
    project.write("rows.csv", format!("input,target\n{rows}"));
    project.write("task.toml", "kind = 'prompt'\ndataset = 'rows.csv'\nscorer = 'exact'");
    let server = ModelServer::answering(|_| Reply::text("a").usage(0, 1000));
    let mut command = project.served(&server, &["run", "task.toml", "--using", "openai/m"]);
    Ran::of(command.args(["--max-cost", "4.5", "--price", "openai/m=0,1000"])).says("$5.0000");
    assert_eq!(server.requests().len(), 5);
}
