//! Each task's evidence, in its own form.

use veri_testkit::Stack;

use super::*;
use crate::pages::{PARAGRAPH, RIGHT};

/// A model looks at the screenshot twice in isolation, leaves two faults, and repairs one.
fn page_run(project: &Project) -> Value {
    let inputs = [json!({"type": "image", "path": "source.png", "label": "reference"})];
    let inspect = |question: &str| {
        let call = json!({"capability": "visual_inspect", "model_profile": "judge",
            "instruction": question, "inputs": inputs});
        Reply::tool("invoke_model", call)
    };
    let last = RIGHT.replace(PARAGRAPH, "");
    let agent = vec![
        inspect("What is the heading?"),
        inspect("What are the hours?"),
        write("answer.html", &last.replace("seven", "eleven")).usage(1_000_000, 0),
        finish(),
        write("answer.html", &last),
        finish(),
    ];
    let looker = ["The heading is Harbour Bakery.", "I cannot see any image."].map(Reply::text);
    let server = ModelServer::by_model([("agent", agent), ("looker", looker.into())]);
    let models = ["--using", "openai/agent", "--profile", "judge=openai/looker"];
    let run = ["run", "shot.png", "--epochs", "2", "--price", "openai/agent=2,0"];
    project.with_model(&server, &[&run[..], &models].concat()).exits(1).json()
}

#[test]
fn a_page_run_shows_its_findings_on_both_pictures_served_and_exported() {
    let project = Project::with_page();
    let run = page_run(&project);
    let id = run["id"].as_str().unwrap();
    let attempts = project.record(&run).summary().unwrap().attempts;
    let [first, last] = [0, 1].map(|index| &attempts[index].decision.findings);
    let changed = first.iter().position(|it| it.message.contains("eleven")).unwrap();
    let viewer = project.view(&[id]);
    let mut tab = Tab::open(&project, &viewer.address);

    for address in [viewer.address.clone(), project.exported(&[id])] {
        tab.requests.clear();
        tab.go(&address).sees(".verdict h2", "Rejected");
        tab.sees(".why", &last[0].message).lists(".verifiers .badge", &["rejects"]);
        tab.lists(".findings .prose", &[&last[0].message]).fits_a_phone();
        let pictures = "probe.matching('.pair img').map((it) => [it.alt, it.naturalWidth])";
        assert_eq!(tab.value(pictures), json!([["source", 520], ["render", 520]]));

        tab.click(".round", "Epoch 1").sees(".round[aria-current]", "4 tool calls · $2.00");
        tab.click(".findings li", "eleven").sees(".findings .picked", "eleven");
        tab.reload().sees(".findings .picked:has(.close-up + .close-up)", "eleven");
        let drawn = tab.until("probe.pickedBoxes().length === 2 && probe.pickedBoxes()");
        for drawn in drawn.as_array().unwrap() {
            let rect = first[changed].boxes[drawn["picture"].as_str().unwrap()];
            let middle = [("x", 2 * rect.x + rect.width), ("y", 2 * rect.y + rect.height)];
            let gaps = middle.map(|(axis, it)| drawn[axis].as_f64().unwrap() - f64::from(it) / 2.0);
            assert!(gaps.iter().all(|gap| gap.abs() < 2.0), "{drawn} is not at {rect:?}");
        }

        tab.click("button", "Slider").click_at(".slider input", "", 0.9);
        tab.until(
            "/ (89|9\\d)[.\\d]*%/.test(getComputedStyle(probe.matching('.upper')[0]).clipPath)",
        );
        tab.click("button", "Difference").sees("figcaption", "% of the pixels differ");
        tab.sees(".stage:has(canvas) .box.picked", "");
        tab.click("button", "1:1").press("]").sees(".round[aria-current]", "Epoch 2");
        tab.lists(".switcher [aria-pressed=true]", &["Difference", "1:1"]);

        tab.tab("Compare").lists(".changes .badge", &["still there", "gone"]);
        tab.sees("figcaption", "% of the pixels differ").click("button", "Side by side");
        tab.sees(".diff .removed", "eleven").sees(".diff .added", "seven").fits_a_phone();
        assert_eq!(tab.value(pictures), json!([["attempt 1", 520], ["attempt 2", 520]]));
        tab.press("[").sees(".round[aria-current]", "Epoch 1");

        tab.tab("Claims").click("button", "fails").sees(".claims tbody tr", "eleven");
        tab.lists(".claims .badge.good", &[]).sees(".claims .tag", "new").fits_a_phone();
        tab.press("]").sees(".round[aria-current]", "Epoch 2").sees(".claims .badge", "holds");
        tab.lists(".claims .tag", &[]);
        tab.press("[").sees(".round[aria-current]", "Epoch 1").press("3");
        tab.lists(".card > pre", &[attempts[0].feedback.as_ref().unwrap()]);

        tab.tab("Files").sees("iframe", "").click("button", "Text").sees("pre", "from eleven");
        tab.tab("Transcript").click("summary", "write_file").sees(".folded", "Harbour Bakery");
        tab.click(".epoch_started .figure button", "").until("enlarged.firstChild?.naturalWidth");
        tab.press("Escape").lists("dialog", &[]).fits_a_phone();
        tab.search("eleven").sees(".epoch_started .found mark", "eleven");
        tab.lists(".transcript h3", &["Epoch 2"]);
        tab.tab("Calls").lists(".card .badge", &["admitted", "not admitted"]);
        tab.sees(".card", "The heading is Harbour Bakery.")
            .sees("figcaption", "reference, 520×400");
        tab.click("summary", "The request").sees(".folded", "What is the heading?").fits_a_phone();
        tab.tab("Setup").sees(".facts", "bubblewrap").fits_a_phone();

        let own = [address.split(['?', '#']).next().unwrap(), "data:", "about:"];
        let is_own = |url: &String| own.iter().any(|start| url.starts_with(start));
        assert!(tab.requests.iter().all(is_own), "{:?}", tab.requests);
    }
}

fn wiki_run(project: &Project) -> String {
    project.write("retry.py", "MAX_RETRIES = 5\n");
    project.write(".almanac/pages/retry.md", "# Retry\n");
    let agent = "echo '`MAX_RETRIES` is 3.' >> .almanac/pages/retry.md";
    id(&project.veri(&["wiki", "garden", "--json", "--epochs", "1", "--agent-command", agent]))
}

fn ask_run(project: &Project) -> String {
    let table = "| Item | 2018 | 2019 |\n| --- | --- | --- |\n| Costs | 900 | 700 |";
    project.write("report.md", format!("Größe: 大. Sales were 1,200 in 2019.\n\n{table}\n"));
    let [quote, row] = ["Sales were 1,200 in 2019", "| Costs | 900 | 700 |"]
        .map(|text| json!({"file": "report.md", "text": text}));
    let claims = |value| {
        let cell = json!({"id": "b", "value": "700", "quote": row});
        json!({"claims": [{"id": "a", "value": value, "quote": quote}, cell], "answer": ["a", "b"]})
    };
    let server = ModelServer::scripted(["200", "1,200"].map(|value| Reply::json(claims(value))));
    id(&project.with_model(
        &server,
        &["ask", "What were sales and costs in 2019?", "report.md", "--using", "openai/m"],
    ))
}

fn sequence_run(project: &Project) -> String {
    for number in 0..5 {
        let frame = Stack::new([4, 24, 32], |z, y, x| ((z + y + x * (5 + number)) % 97) as u16);
        frame.save(project.path(format!("frames/e1/t{number}.tif")));
    }
    let task = "kind = 'sequence'\nframes = 'frames/*/*.tif'\nstages = ['egg', 'larva']";
    project.write("task.toml", format!("{task}\ntruth = 'truth.json'"));
    project.write("truth.json", r#"{"transitions": {"e1": {"egg": 0, "larva": 2}}}"#);
    let says = |stage| Reply::tool("classify_stage", json!({"stage": stage, "evidence": "So."}));
    let server = ModelServer::scripted([
        says("egg"),
        says("larva"),
        says("larva"),
        says("egg"),
        Reply::text("No."),
    ]);
    id(&project.with_model(&server, &["run", "task.toml", "--using", "openai/m"]))
}

/// The agent changes the heading, and leaves the button dead.
fn flow_run(project: &Project) -> String {
    project.write("index.html", "<!doctype html><h1>Bakery</h1><button>Menu</button>");
    let steps = "[{ click = 'Menu' }, { expect_text = 'Prices' }, { click = 'Prices' }]";
    project.write("veri.toml", format!("[[verifier]]\nkind = 'page'\nwait = 0\nsteps = {steps}"));
    let task = ["run", "--json", "--prompt", "Add the menu", "--epochs", "1"];
    id(&project.veri(&[&task[..], &["--agent-command", "sed -i s/y/s/ index.html"]].concat()))
}

#[test]
fn code_a_wiki_an_answer_a_sequence_and_a_flow_each_show_their_own_evidence() {
    let project = Project::new();
    // The second line would pass for a file's header in a diff.
    let code = project.word_run("Mend it", "printf 'wrung\\n++ b/x\\n' > word", "1");
    let (wiki, ask, sequence) = (wiki_run(&project), ask_run(&project), sequence_run(&project));
    // A frame is named by its hash and not stored. The next run's snapshot would store it.
    project.shell("rm -r frames");
    let flow = flow_run(&project);
    let viewer = project.view(&[]);
    let mut tab = Tab::open(&project, &viewer.address);
    let link = |id: &str| format!("a[href*='{id}']");

    for address in [viewer.address.clone(), project.exported(&[])] {
        tab.go(&address).click(&link(&code), "").lists(".files summary code", &["word"]);
        tab.lists(".diff .removed > :last-child", &["wrong"]);
        tab.lists(".diff .added > :last-child", &["wrung", "++ b/x"]);
        tab.sees(".card:has(> pre)", "Output of cat word")
            .sees(".card > pre", "wrung")
            .fits_a_phone();

        tab.press("u").click(&link(&wiki), "").sees(".diff .added", "`MAX_RETRIES` is 3.");
        tab.sees(".card:has(table)", "Contradicted").sees(".findings", "retry.py:1").fits_a_phone();

        tab.press("u").click(&link(&ask), "").sees(".account", "1,200");
        tab.lists("[data-claim=a] mark", &["Sales were ", "1,200", " in 2019"]);
        tab.lists("mark.core", &["1,200", "700"]).lists(".sources .badge", &["holds", "holds"]);
        tab.click(".account .claim-link", "b").lists(".picked .cited mark", &["2019", "700"]);
        tab.lists(".picked th", &["Item", "2018", "2019"]).sees(".picked td", "Costs");
        tab.click("td .claim-link", "a").sees(".sources .picked", "Sales were").fits_a_phone();
        tab.press("[").lists(".sources .badge", &["fails", "holds"]);
        tab.tab("Transcript").click("summary", "opening").sees(".folded", "report.md");

        tab.press("u").click(&link(&sequence), "").lists(".lane .stretch", &["egg", "larva", ""]);
        tab.click_at(".lane input", "", 0.7).sees(".moment h3", "frame 3 larva");
        tab.reload().sees(".moment", "egg was overruled").fits_a_phone();
        tab.until("probe.matching('.moment img')[0].naturalWidth");
        tab.click_at(".lane input", "", 0.7).press("ArrowRight").sees("h3", "frame 4 no answer");
        tab.click(".strip button", "0 · egg").sees(".moment", "t0.tif");
        tab.lists(".strip button:has(.badge) .stretch", &["1 · larva"]).sees(".subject", "1 wrong");
        tab.click(".strip .badge", "wrong").sees(".moment", "The true stage is egg.");
        tab.sees(".account", "true \\ predicted");
        let is_cut = "probe.matching('.account, .account *').some((it) => it.scrollHeight > it.clientHeight)";
        assert_eq!(tab.value(is_cut), false);
        tab.tab("Transcript").sees("summary", "frame 0: egg");
        tab.unfold().sees(".folded", "not stored").lists(".folded .notice", &[]);
        assert_eq!(
            tab.value("probe.texts('.glimpse').filter((it) => it.includes('null'))"),
            json!([])
        );
        tab.resize(380).until("innerWidth === 380");
        let narrowest = "Math.min(...probe.matching('.transcript dd').map((it) => it.clientWidth))";
        assert!(tab.value(narrowest).as_u64().unwrap() > 250);

        tab.resize(1280).press("u").click(&link(&flow), "").sees(".why", "Step 2");
        tab.lists(".flow .badge", &["passed", "passed", "failed", "not reached"]);
        tab.lists(".verdict dt", &["Verifiers", "Change"]);
        tab.click("summary", "Step 1")
            .lists(".flow figcaption", &["before", "after", "before", "after"]);
        tab.until("probe.matching('.flow img').filter((it) => it.naturalWidth).length === 4");
        tab.fits_a_phone();
    }
}
