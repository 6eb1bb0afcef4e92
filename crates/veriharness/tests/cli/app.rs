//! The verifier of a running app, on small projects with the real browser and sandbox.

mod designs;
#[cfg(feature = "test-runners")]
mod installed_runners;
mod originals;
mod servers;

use serde_json::{Value, json};

use crate::project::{Project, Ran};

const DEAD: &str = "<!doctype html><body style='margin:20px;font:20px sans-serif'><h1>Harbour Bakery</h1>\
    <button style='font:inherit'>Menu</button><p id=list hidden style='width:300px;padding:20px;background:#fed'>Pricing for every loaf</p>";
const MENU: &str =
    r#"steps = [{ expect_no_text = "Pricing" }, { click = "Menu" }, { expect_text = "Pricing" }]"#;

/// [`DEAD`], with a button that works.
fn working() -> String {
    DEAD.replace("<button", "<button onclick='list.hidden = !list.hidden'")
}

impl Project {
    /// `keys` are those of its one verifier, whose steps do not wait for what never comes.
    fn with_app(page: &str, keys: &str) -> Self {
        let project = Self::new();
        project.write("index.html", page);
        project.declare_app(keys);
        project
    }

    fn declare_app(&self, keys: &str) {
        self.write("veri.toml", format!("[[verifier]]\nkind = \"page\"\nwait = 0\n{keys}\n"));
    }

    fn check_app(&self) -> Ran {
        self.veri(&["check", "--json"])
    }

    fn change_app(&self, agent: &str, more: &[&str]) -> Ran {
        Ran::of(
            self.command(&["run", "--prompt", "Make it work", "--json", "--agent-command", agent])
                .args(more),
        )
    }
}

fn kinds(ran: &Ran, list: &str) -> Vec<String> {
    ran.json()[list]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["kind"].as_str().unwrap().into())
        .collect()
}

#[test]
fn bad_settings_are_refused_at_their_line_before_anything_runs() {
    let project = Project::with_app(DEAD, "");
    let cases = [
        ("steps = [{ click = 'Menu' }, { clik = 'Go' }]", "in step 2, there is no step `clik`"),
        ("root = '../site'", "is not within the project"),
        ("design = '/etc/shot.png'", "is not within the project"),
        ("path = 'http://localhost:5173/'", "Give only the path"),
        ("port = 5173", "is that of `serve`"),
        ("widths = [12]", "from 200 to 4000"),
        ("step = []", "unknown field `step`"),
    ];
    for (keys, words) in cases {
        project.declare_app(keys);
        project.veri(&["check"]).exits(2).says(words).says("veri.toml:4");
    }
    project.write("dist/index.html", DEAD);
    project.write(".gitignore", "dist");
    let cases = [
        ("design = 'home.png'", "home.png is not among the project's files"),
        ("design = 'index.html'", "index.html is not an image"),
        ("root = 'dist'", "would show an old build"),
        ("steps = [{ click = '#menu[' }]", "in step 1, \\\"#menu[\\\" is no CSS selector"),
        ("build = 'vtie build'", "install the project's dependencies"),
    ];
    for (keys, words) in cases {
        project.declare_app(keys);
        project.change_app("true", &[]).exits(2).says(words);
    }
    assert!(project.store().runs().unwrap().is_empty());
}

#[test]
fn init_proposes_the_front_end_that_it_finds() {
    let vite = r#"{"scripts": {"build": "vite build"}, "devDependencies": {"vite": "8"}}"#;
    let next = r#"{"scripts": {"dev": "next dev"}, "dependencies": {"next": "16"}}"#;
    let cases: [(&[(&str, &str)], Value); 6] = [
        (
            &[("package.json", vite), ("index.html", "")],
            json!({"build": "npm run build", "root": "dist"}),
        ),
        (
            &[
                ("web/package.json", vite),
                ("web/index.html", ""),
                ("web/vite.config.ts", "outDir: './www'"),
            ],
            json!({"build": "cd web && npm run build", "root": "web/www"}),
        ),
        (
            &[("package.json", next), ("pnpm-lock.yaml", "")],
            json!({"serve": "pnpm run dev --port $PORT"}),
        ),
        (
            &[("shop/__init__.py", "app = Flask(__name__)"), ("shop/templates/a.html", "")],
            json!({"serve": "python3 -m flask --app shop run --port $PORT"}),
        ),
        (
            &[("manage.py", "import django"), ("shop/templates/a.html", "")],
            json!({"serve": "python3 manage.py migrate --noinput && python3 manage.py runserver --noreload $PORT"}),
        ),
        (&[("public/index.html", "")], json!({"root": "public"})),
    ];
    for (files, mut wanted) in cases {
        let project = Project::new();
        files.iter().for_each(|(path, text)| drop(project.write(path, text)));
        project.veri(&["init"]).exits(0).says("the running app");
        let written = project.read("veri.toml");
        (wanted["kind"], wanted["widths"]) = (json!("page"), json!([390, 1280]));
        assert_eq!(toml::from_str::<Value>(&written).unwrap()["verifier"], json!([wanted]));
        project.veri(&["init"]).exits(0).says("is as it was");
        assert_eq!(project.read("veri.toml"), written);
    }
    let library = Project::new();
    library.write("package.json", vite);
    library.veri(&["init"]).exits(2);
}
