//! `veri init`: writes the project's checks and its front end into `veri.toml`.

use serde_json::json;
use toml_edit::{Array, DocumentMut, value};
use veri_app::FrontEnd;
use veri_code::Discovered;
use veri_error::phrase::nearby;
use veri_error::{Error, Result};
use veri_runner::trust::Trust;
use veri_runner::{Access, Options, Project, SETTINGS};

use crate::exit::Exit;
use crate::options::find_project;
use crate::terminal::say;
use crate::{Format, terminal};

pub(crate) fn write(format: Format) -> Result<Exit> {
    let project = find_project()?;
    let path = project.root.join(SETTINGS);
    let shown = nearby(&path).display().to_string();
    project.check_links(&path, Access::Write)?;
    // This refuses a file that is not valid, with its line. Nothing is run, so nothing needs trust.
    let reader = Project { trust: Trust::Collected(Default::default()), ..project.clone() };
    reader.options(&Options::default(), &Options::default())?;
    let text = if path.exists() {
        std::fs::read_to_string(&path).map_err(Error::bad_input)?
    } else {
        String::new()
    };
    let mut settings: DocumentMut = text.parse().map_err(Error::bad_input)?;
    let (found, left_out): (Vec<_>, Vec<_>) =
        veri_code::discover(&project.root).into_iter().partition(is_usable);
    let has_verifier = |kind: &str| {
        let tables = settings.get("verifier").and_then(|it| it.as_array_of_tables());
        tables.is_some_and(|it| {
            it.iter().any(|table| table.get("kind").and_then(|it| it.as_str()) == Some(kind))
        })
    };
    let front_end = veri_app::front_end(&project.root).filter(|_| !has_verifier("page"));
    let has_checks =
        has_verifier("tests") || settings.contains_key("checks") || settings.contains_key("check");
    let is_written = !(has_checks || found.is_empty() && has_verifier("page"));
    if is_written {
        if found.is_empty() && front_end.is_none() {
            return Err(Error::bad_input(
                "no test, lint or type command was found in this project",
            )
            .help(format!("write your own into {shown}: checks = [\"./run-tests.sh\"]")));
        }
        add_checks(&mut settings, &found);
        let table = front_end.as_ref().map(table).unwrap_or_default();
        std::fs::write(&path, format!("{settings}{table}").trim_start_matches('\n'))
            .map_err(|error| Error::bad_input(format!("cannot write {shown}: {error}")))?;
    }
    if format == Format::Json {
        terminal::json(
            &json!({"path": shown, "written": is_written, "checks": found, "left_out": left_out, "page": front_end}),
        );
        return Ok(Exit::Success);
    }
    say(match is_written {
        true => format!("Wrote {shown}:"),
        false => format!("{shown} already has checks, and is as it was. These were found:"),
    });
    found.iter().for_each(|it| say(format!("  {:6}{}", it.purpose, it.command)));
    match &front_end {
        Some(it) if is_written => say(format!(
            "  page  the running app ({}); add steps to click through it",
            it.framework
        )),
        Some(it) => say(format!("To check the running app too, add this:\n{}", table(it))),
        None => {}
    }
    for Discovered { command, .. } in &left_out {
        say(format!(
            "Left out: `{command}`, as {} is not on PATH. Install it, and add the command to `checks`.",
            program(command)
        ));
    }
    say(
        "Next: `veri check` runs the checks, and `veri run --prompt \"…\" --using claude` holds an agent to them.",
    );
    Ok(Exit::Success)
}

/// A linter or type checker is often configured and not installed, because pre-commit or tox brings it.
/// A check that cannot start would stop every run. Tests are kept, since nothing is proved without them.
fn is_usable(found: &Discovered) -> bool {
    let program = program(&found.command);
    found.purpose == "test" || program.contains('/') || which::which(program).is_ok()
}

/// The first word of a discovered command, after its `cd`.
fn program(command: &str) -> &str {
    let last = command.rsplit_once(" && ").map_or(command, |(_, last)| last);
    last.split_once(' ').map_or(last, |(first, _)| first)
}

fn add_checks(settings: &mut DocumentMut, found: &[Discovered]) {
    if found.is_empty() {
        return;
    }
    let mut checks: Array = found.iter().map(|it| &it.command).collect();
    checks.iter_mut().for_each(|check| check.decor_mut().set_prefix("\n    "));
    checks.set_trailing_comma(true);
    checks.set_trailing("\n");
    settings["checks"] = value(checks);
    if let Some(mut key) = settings.key_mut("checks") {
        key.leaf_decor_mut()
            .set_prefix("# What \"done\" means here. Each command must pass, from this folder.\n");
    }
}

fn table(FrontEnd { framework, build, root, serve, widths }: &FrontEnd) -> String {
    let keys = [("build", build), ("root", root), ("serve", serve)];
    let line =
        |(key, text): (&str, &Option<String>)| Some(format!("{key} = {}\n", value(text.as_ref()?)));
    format!(
        "\n# The running app ({framework}): no exception, failed request, blank page or sideways scrolling.\n\
         [[verifier]]\nkind = \"page\"\n{}widths = {widths:?}\n\
         # steps = [{{ click = \"Sign in\" }}, {{ expect_text = \"Password\" }}]\n",
        keys.into_iter().filter_map(line).collect::<String>()
    )
}
