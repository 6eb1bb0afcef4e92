use veri_kernel::Verdict;

use crate::Repository;

const USERS: &str = "PAGE_SIZE = 20\n\n\ndef fetch_user(name, retries=3):\n    return lookup(name, retries)\n\n\ndef drain():\n    return 0\n";

fn project(readme: &str) -> Repository {
    Repository::with(&[("app/users.py", USERS), ("README.md", readme)])
}

#[test]
fn a_renamed_name_is_found_with_its_commit_and_its_name_today() {
    let repository = project("`fetch_user()` finds one.\n");
    assert_eq!(repository.check().verdict(), Verdict::Accept);
    repository.write("app/users.py", USERS.replace("fetch_user", "get_user"));
    assert_eq!(
        repository.findings(),
        [
            "README.md:1: `fetch_user` was renamed to `get_user` in app/users.py, by a change that is not yet committed."
        ]
    );

    let commit = repository.commit(&[]);
    repository.git("mv app/users.py app/people.py");
    repository.commit(&[]);
    repository.commit(&[("app/people.py", &USERS.replace("fetch_user", "load_user"))]);
    for clone in [&repository, &repository.cloned("")] {
        let removal = clone.check().findings[0].removal.clone().unwrap();
        assert_eq!(
            (removal.commit.as_ref(), removal.renamed_to.as_deref()),
            (Some(&commit), Some("load_user"))
        );
        assert!(clone.findings()[0].ends_with(&format!("in commit {}.", &commit[..7])));
    }
}

#[test]
fn a_shallow_or_partial_clone_says_what_it_lacks() {
    let repository = project("`fetch_user()` reads `PAGE_SIZE` of them.\n");
    repository.commit(&[("app/users.py", &USERS.replace("fetch_user", "get_user"))]);
    repository.git("config uploadpack.allowFilter true");
    assert!(repository.check().notes.is_empty());
    for (flags, remedy) in
        [(" --depth 1", "git fetch --unshallow"), (" --filter=blob:none", "without --filter")]
    {
        let report = repository.cloned(flags).check();
        assert!(report.findings.is_empty() && report.notes[0].contains(remedy), "{report:?}");
    }
}

#[test]
fn what_the_code_once_had_is_found_in_any_language_and_in_any_form() {
    let readme = "`fetch_user()` sucht einen Benutzer.\n\n`drain()` ends it. Raise `PAGE_SIZE`, or set `APP_TOKEN_FILE`.\n\n\
                  ```sh\nmake check-all\npython tools/seed.py\n```\n\nPass `--dry-run`. The `retries` parameter of `lookup()` counts.\n";
    let cli =
        "def lookup(name, retries):\n    flag('--dry-run')\n    return env('APP_TOKEN_FILE')\n";
    let repository = project(readme);
    repository.commit(&[
        ("Makefile", "check-all:\n\tpytest\n"),
        ("tools/seed.py", "print(1)\n"),
        ("app/cli.py", cli),
    ]);
    assert_eq!(repository.findings(), [""; 0]);
    repository.git("mv tools/seed.py tools/fill.py");
    let cli = cli.replace("dry-run", "preview").replace("TOKEN", "KEY").replace("retries", "tries");
    repository.commit(&[
        ("app/users.py", "x = 1\n"),
        ("Makefile", "check:\n\tpytest\n"),
        ("app/cli.py", &cli),
    ]);
    let report = repository.check();
    let found: Vec<_> = report
        .findings
        .iter()
        .map(|it| (&*it.text, it.removal.as_ref().unwrap().renamed_to.as_deref()))
        .collect();
    let expected = [
        ("fetch_user()", None),
        ("drain()", None),
        ("PAGE_SIZE", None),
        ("APP_TOKEN_FILE", Some("APP_KEY_FILE")),
        ("make check-all", Some("check")),
        ("tools/seed.py", Some("tools/fill.py")),
        ("--dry-run", Some("--preview")),
        ("retries", Some("tries")),
    ];
    assert_eq!(found, expected);
}

#[test]
fn a_page_may_tell_of_what_went() {
    let repository = project("Nothing yet.\n");
    repository.commit(&[("app/old_cache.py", "import react\nreact.use_memo()\n")]);
    repository.git("rm -q app/old_cache.py");
    repository.commit(&[("app/users.py", &USERS.replace("fetch_user", "get_user"))]);
    let told = "`fetch_user()` and `app/old_cache.py` were removed.\n\n`fetch_user()` → `get_user()`\n\n\
                `fetch_user()` wurde im März entfernt.\n\nWrap it in `use_memo()`.\n\nUse `fetch_user()` from `accounts`.\n";
    repository.commit(&[("README.md", told), ("CHANGELOG.md", "- `fetch_user()` is faster.\n")]);
    assert_eq!(repository.findings(), [""; 0]);
    repository.write("README.md", "Call `fetch_user()` to find one.\n");
    assert_eq!(repository.findings().len(), 1);
}

#[test]
fn a_page_is_stale_in_every_clone_until_its_body_is_edited() {
    let repository = project("`fetch_user()` tries again.\n");
    let stale = |it: &Repository| {
        it.check().stale.iter().flat_map(|it| it.changes.clone()).collect::<Vec<_>>()
    };
    repository.commit(&[(
        "app/users.py",
        &format!(
            "import os\n# A remark.\n{}\ndef added():\n    pass\n",
            USERS.replace("return 0", "return 1")
        ),
    )]);
    assert!(stale(&repository).is_empty());

    repository.commit(&[("app/users.py", &USERS.replace("name, retries)", "name, 0)"))]);
    repository.commit(&[("README.md", "---\ntitle: A\n---\n`fetch_user()` tries again.\n")]);
    assert_eq!(stale(&repository.cloned("")), ["`fetch_user` changed in app/users.py"]);
    assert_eq!(repository.check().verdict(), Verdict::Accept);
    repository.write("README.md", "`fetch_user()` tries once.\n");
    assert!(stale(&repository).is_empty());
}

#[test]
fn what_only_looks_like_a_loss_is_no_finding() {
    let readme = "Set `APP_HELP_LEVEL` to hide the help.\n\nFor example, put it in `cmd/root.py`.\n\n\
                  Pass it to the `register()` method in the `register_models()` hook.\n";
    let hook = "def register_models(register):\n    pass\n";
    let repository = project(readme);
    repository.commit(&[
        ("app/help.py", "env('APP_HELP_LEVEL')\n"),
        ("tool/cmd/root.py", "x = 1\n"),
        ("app/hooks.py", hook),
        ("app/plugin.py", hook),
    ]);
    repository.git("rm -q tool/cmd/root.py app/plugin.py");
    repository.commit(&[("app/help.py", "# Reads APP_HELP_LEVEL.\nenv(prefix + '_HELP_LEVEL')\n")]);
    assert_eq!(repository.findings(), [""; 0]);
}

#[test]
fn a_manual_of_a_tool_is_not_held_to_its_own_makefile_or_completions() {
    let readme = "```make\nall: a.o\n```\n\nThen run `make backup`, and pass `--temp-dir`.\n";
    let repository = project(readme);
    repository.commit(&[
        ("Makefile", "lint:\n\truff\n"),
        ("completions/app.bash", "opts=\"--temp-dir\"\n"),
    ]);
    repository.commit(&[("completions/app.bash", "app --complete\n")]);
    assert_eq!(repository.findings(), [""; 0]);
}

#[test]
fn a_renamed_flag_is_found_however_it_is_declared() {
    for (path, code) in [
        ("cli.py", "@option('--NAME', help='See --depth.')\ndef main(depth): pass\n"),
        ("cli.py", "import typer\ndef main(NAME: int = typer.Option(1)): pass\n"),
        ("cli.js", "program.option('-d, --NAME <n>', 'how far');\n"),
        ("cli.rs", "struct A {\n    #[arg(long, help = \"--depth n\")]\n    NAME: u8,\n}\n"),
        ("cli.rs", "struct A {\n    #[arg(long = \"NAME\")]\n    far: u8,\n}\n"),
        ("cli.go", "package main\nvar far = flag.Int(\"NAME\", 1, \"how far\")\n"),
        ("cli.sh", "case $1 in\n  -d|--NAME) far=1;;\nesac\n"),
    ] {
        let readme = "- `--depth <n>`: how far in the HTTP Tree.\n";
        let repository =
            Repository::with(&[(path, &code.replace("NAME", "depth")), ("README.md", readme)]);
        assert!(repository.check().verified[0].message.ends_with("declares it"), "{code}");
        repository.write(path, code.replace("NAME", "reach"));
        let findings = repository.findings().concat();
        assert!(findings.contains("`--depth` was renamed to `--reach`"), "{code}: {findings}");
        // Once the change is committed, a mention in a help text leaves it open that a parser derives the flag.
        repository.commit(&[]);
        assert_eq!(repository.findings().len(), usize::from(!code.contains("--depth")), "{code}");
    }
}

#[test]
fn a_flag_of_another_program_was_never_the_projects() {
    let repository = project("Run `app --help`, or pass `--porcelain`.\n");
    repository.commit(&[
        ("package.json", r#"{"name": "app"}"#),
        ("tools/usage.py", "run(['app', '--help', '--porcelain'])\n"),
    ]);
    repository.commit(&[("tools/usage.py", "pass\n")]);
    assert_eq!(repository.findings(), [""; 0]);
}

#[test]
fn a_file_that_a_command_is_given_and_a_name_in_a_reference_link_are_followed() {
    let page = "```sh\npip install -r dev.txt\n```\n\nSee [Strip](https://pkg.go.dev/example.com/web#Strip).\n";
    let repository = Repository::with(&[
        ("CONTRIBUTING.md", page),
        ("dev.txt", "ruff\n"),
        ("go.mod", "module example.com/web/v5\n"),
        ("web.go", "package web\n\nfunc Strip(path string) string { return path }\n"),
    ]);
    assert_eq!(repository.check().verified.len(), 2);
    repository.git("mv dev.txt tools.txt");
    repository
        .commit(&[("web.go", "package web\n\nfunc Trim(path string) string { return path }\n")]);
    let report = repository.check();
    let names: Vec<_> = report
        .findings
        .iter()
        .map(|it| it.removal.as_ref().unwrap().renamed_to.as_deref())
        .collect();
    assert_eq!(names, [Some("tools.txt"), Some("Trim")]);
}
