//! Finds a project's test, lint and type commands from the files that it has. Nothing is run.

use std::fs;
use std::path::Path;

use serde::Serialize;

use crate::oracle::is_test_named;
use crate::pattern;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Discovered {
    pub command: String,
    /// `test`, `lint` or `types`.
    pub purpose: &'static str,
}

type Commands = Vec<(&'static str, String)>;

const ENVIRONMENTS: &str = ".venv/bin/python venv/bin/python";

/// Folders that hold other people's projects, or samples.
const NOT_PARTS: &[&str] = &[
    "node_modules",
    "vendor",
    "target",
    "examples",
    "docs",
    "tests",
    "test",
    "venv",
    "third_party",
];

/// Each language is looked for at the root. If it has no tests there, it is looked for in the
/// projects up to two folders below, as in `packages/*`.
pub fn discover(root: &Path) -> Vec<Discovered> {
    let top = Folder(root, root);
    let mut commands = Commands::new();
    for language in [python, node, rust, go, others] {
        let at_root = language(&top);
        let is_covered = |purpose: &str| at_root.iter().any(|it| it.0 == purpose);
        for part in parts(root, "", 2).iter().filter(|_| !is_covered("test")) {
            let (path, Ok(quoted)) = (root.join(part), shlex::try_quote(part)) else { continue };
            let own = language(&Folder(&path, root)).into_iter().filter(|it| !is_covered(it.0));
            commands.extend(own.map(|(purpose, it)| (purpose, format!("cd {quoted} && {it}"))));
        }
        commands.extend(at_root);
    }
    let makefile = top.text("GNUmakefile Makefile makefile");
    for (purpose, targets) in
        [("test", &["test", "check"][..]), ("lint", &["lint"]), ("types", &["typecheck"])]
    {
        let target = targets
            .iter()
            .find(|it| makefile.lines().any(|line| line.starts_with(&format!("{it}:"))));
        if commands.iter().all(|(found, _)| *found != purpose) {
            commands.extend(target.map(|target| (purpose, format!("make {target}"))));
        }
    }
    commands
        .sort_by_key(|(purpose, _)| ["test", "lint", "types"].iter().position(|it| it == purpose));
    commands.into_iter().map(|(purpose, command)| Discovered { command, purpose }).collect()
}

/// The projects up to two folders below `root`, by their paths.
pub fn subprojects(root: &Path) -> Vec<String> {
    parts(root, "", 2)
}

/// The program that runs the scripts of the `package.json` in `folder`.
pub fn package_manager(folder: &Path, root: &Path) -> &'static str {
    let locks = [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"), ("bun.lock bun.lockb", "bun")];
    let is_there = |row: &&(&str, &str)| Folder(folder, root).here_or_at_root(row.0).is_some();
    locks.iter().find(is_there).map_or("npm", |row| row.1)
}

/// The command that starts the Python of the project in `folder`.
pub fn python_command(folder: &Path, root: &Path) -> String {
    let folder = Folder(folder, root);
    match folder.here_or_at_root(ENVIRONMENTS) {
        Some(python) => python,
        None if folder.has("poetry.lock") => "poetry run python".into(),
        None => "python3".into(),
    }
}

/// The projects in a folder of `root`, down to a depth.
fn parts(root: &Path, folder: &str, depth: usize) -> Vec<String> {
    let names = Folder(root, root)
        .names(folder)
        .into_iter()
        .filter(|it| !it.starts_with('.') && !NOT_PARTS.contains(&it.as_str()));
    let paths = names
        .map(|name| format!("{folder}{name}"))
        .filter(|it| root.join(it).symlink_metadata().is_ok_and(|it| it.is_dir()));
    let inner = |path: String| {
        match Folder(&root.join(&path), root).has("pyproject.toml setup.py package.json Cargo.toml go.mod pom.xml build.gradle build.gradle.kts") {
        true => vec![path],
        false if depth > 1 => parts(root, &format!("{path}/"), depth - 1),
        false => Vec::new(),
    }
    };
    paths.flat_map(inner).collect()
}

/// A folder, and the project's root. Its methods take several names, with spaces between them.
struct Folder<'a>(&'a Path, &'a Path);

impl Folder<'_> {
    fn has(&self, names: &str) -> bool {
        names.split(' ').any(|name| self.0.join(name).exists())
    }

    fn text(&self, names: &str) -> String {
        let files = names.split(' ').map(|name| self.0.join(name)).filter(|path| path.is_file());
        files
            .flat_map(fs::read)
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned() + "\n")
            .collect()
    }

    fn names(&self, inner: &str) -> Vec<String> {
        let entries = fs::read_dir(self.0.join(inner)).into_iter().flatten().flatten();
        let mut names: Vec<String> = entries.flat_map(|it| it.file_name().into_string()).collect();
        names.sort();
        names
    }

    /// The way from here to the first of some paths, which may be in the project's root, as a workspace's are.
    fn here_or_at_root(&self, names: &str) -> Option<String> {
        let up = "../".repeat(self.0.strip_prefix(self.1).map_or(0, |it| it.iter().count()));
        ["", &up]
            .iter()
            .flat_map(|up| names.split(' ').map(move |name| format!("{up}{name}")))
            .find(|it| self.has(it))
    }

    fn has_starting(&self, prefix: &str) -> bool {
        self.names("").iter().any(|name| name.starts_with(prefix))
    }
}

fn when(commands: impl IntoIterator<Item = (bool, &'static str, String)>) -> Commands {
    commands
        .into_iter()
        .filter(|row| row.0)
        .map(|(_, purpose, command)| (purpose, command))
        .collect()
}

fn python(folder: &Folder) -> Commands {
    let tests_in = |inner: &str| {
        folder.names(inner).into_iter().find(|it| it.ends_with(".py") && is_test_named(it))
    };
    let home = ["tests", "test", "."].into_iter().find_map(|inner| Some((inner, tests_in(inner)?)));
    if home.is_none()
        && !folder.has("pyproject.toml setup.py setup.cfg pytest.ini tox.ini manage.py")
    {
        return Commands::new();
    }
    let environment = folder.here_or_at_root(ENVIRONMENTS);
    let environment = environment.as_deref().and_then(|it| it.strip_suffix("/bin/python"));
    let python = python_command(folder.0, folder.1);
    let tool = |name: &str| match environment.filter(|it| folder.has(&format!("{it}/bin/{name}"))) {
        Some(environment) => format!("{environment}/bin/{name}"),
        None if environment.is_none() && folder.has("poetry.lock") => format!("poetry run {name}"),
        None => name.to_owned(),
    };
    let settings =
        folder.text("pyproject.toml setup.cfg tox.ini requirements.txt requirements-dev.txt");
    let sample = home
        .as_ref()
        .map(|(inner, name)| folder.text(&format!("{inner}/{name}")))
        .unwrap_or_default();
    let wants_pytest = settings.contains("pytest")
        || sample.contains("pytest")
        || folder.has("pytest.ini conftest.py tests/conftest.py");
    let test = match home {
        _ if !wants_pytest && folder.has("manage.py") => "manage.py test".to_owned(),
        Some((inner, _)) if !wants_pytest && sample.contains("unittest") => {
            match inner == "." || folder.has(&format!("{inner}/__init__.py")) {
                true => "-m unittest".to_owned(),
                false => format!("-m unittest discover -s {inner}"),
            }
        }
        _ => "-m pytest -q".to_owned(),
    };
    let has_packages = parts(folder.0, "", 2)
        .iter()
        .any(|it| Folder(&folder.0.join(it), folder.1).has("pyproject.toml setup.py"));
    let code = if folder.has("src") { "src" } else { "." };
    when([
        (
            home.is_some()
                || wants_pytest && (!has_packages || settings.contains("testpaths"))
                || folder.has("tests test manage.py"),
            "test",
            format!("{python} {test}"),
        ),
        (
            settings.contains("[tool.ruff") || folder.has("ruff.toml .ruff.toml"),
            "lint",
            tool("ruff") + " check .",
        ),
        (
            settings.contains("[flake8]") || folder.has(".flake8"),
            "lint",
            format!("{} {code}", tool("flake8")),
        ),
        (
            pattern!(r"\[(tool\.)?mypy\]").is_match(&settings) || folder.has("mypy.ini .mypy.ini"),
            "types",
            format!("{} {code}", tool("mypy")),
        ),
        (
            settings.contains("[tool.pyright") || folder.has("pyrightconfig.json"),
            "types",
            tool("pyright"),
        ),
    ])
}

fn node(folder: &Folder) -> Commands {
    let text = folder.text("package.json");
    let Ok(package) =
        serde_json::from_str::<serde_json::Value>(text.trim_start_matches('\u{feff}'))
    else {
        return Commands::new();
    };
    let manager = package_manager(folder.0, folder.1);
    // A script that rewrites the code, or waits for changes, is no check.
    let script = |names: &[&str]| {
        let is_check = |text: &str| {
            !pattern!(r"no test specified|--(fix|write|watch(All)?)($|\s)").is_match(text)
        };
        let name =
            names.iter().find(|name| package["scripts"][name].as_str().is_some_and(is_check))?;
        Some(if *name == "test" && manager != "bun" {
            format!("{manager} test")
        } else {
            format!("{manager} run {name}")
        })
    };
    let tool = |name: &str, rest: &str| {
        let is_listed = ["dependencies", "devDependencies"]
            .iter()
            .any(|list| package[list].get(name).is_some());
        is_listed.then(|| format!("npx {rest}"))
    };
    let test = script(&["test", "test:unit"])
        .or_else(|| tool("vitest", "vitest run"))
        .or_else(|| tool("jest", "jest"))
        .or_else(|| tool("mocha", "mocha"))
        .or_else(|| tool("ava", "ava"));
    let has_eslint = folder.has_starting("eslint.config.") || folder.has_starting(".eslintrc");
    let lint = script(&["lint"]).or_else(|| tool("eslint", "eslint .").filter(|_| has_eslint));
    let types = script(&["typecheck", "type-check", "check-types", "types", "tsc"])
        .or_else(|| tool("typescript", "tsc --noEmit").filter(|_| folder.has("tsconfig.json")));
    [("test", test), ("lint", lint), ("types", types)]
        .into_iter()
        .filter_map(|(purpose, it)| Some((purpose, it?)))
        .collect()
}

fn rust(folder: &Folder) -> Commands {
    let (manifest, is_crate) = (folder.text("Cargo.toml"), folder.has("Cargo.toml"));
    let all = if manifest.contains("[workspace]") { " --workspace" } else { "" };
    let test = if folder.has(".config/nextest.toml") { "nextest run" } else { "test" };
    when([
        (is_crate, "test", format!("cargo {test}{all}")),
        (is_crate, "lint", format!("cargo clippy{all} --all-targets")),
        (
            is_crate && folder.has("rustfmt.toml .rustfmt.toml"),
            "lint",
            "cargo fmt --all --check".into(),
        ),
    ])
}

fn go(folder: &Folder) -> Commands {
    let is_module = folder.has("go.mod");
    when([
        (is_module, "test", "go test ./...".into()),
        (is_module, "lint", "go vet ./...".into()),
        (is_module && folder.has_starting(".golangci."), "lint", "golangci-lint run".into()),
    ])
}

fn others(folder: &Folder) -> Commands {
    let wrapped = |wrapper: &str, tool: &str| {
        if folder.has(wrapper) { format!("./{wrapper}") } else { tool.to_owned() }
    };
    when([
        (folder.has("pom.xml"), "test", wrapped("mvnw", "mvn") + " --offline test"),
        (
            folder.has("build.gradle build.gradle.kts"),
            "test",
            wrapped("gradlew", "gradle") + " --offline test",
        ),
        (folder.has(".rspec"), "test", "bundle exec rspec".into()),
        (folder.has("mix.exs"), "test", "mix test".into()),
        (
            folder.has("phpunit.xml phpunit.xml.dist"),
            "test",
            "vendor/bin/phpunit --log-junit /tmp/junit.xml".into(),
        ),
    ])
}
