//! The long flags that a file declares, in the ways of the usual parsers of command lines.
//!
//! A flag in a help text, in a message or among the arguments of another program is not declared.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{Kind, Language, Outline, closing, is_word, pattern, split_list};

/// Bytes in which the brackets around a flag are looked for.
const LONGEST_CALL: usize = 4000;
/// Functions that are given the arguments of another program.
const RUNNERS: &str = "arg args push append extend insert Command run spawn exec execFile execa";

pub(crate) struct Flag {
    /// With its dashes.
    pub(crate) name: String,
    pub(crate) offset: usize,
    pub(crate) default: Option<Range<usize>>,
}

static LITERAL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"["'`]((?:-[A-Za-z0-9][,| /]+)?--[A-Za-z\[][^"'`\n]*)["'`]"#));
static USAGE_LINE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?m)^[ \t]*(?:-[A-Za-z],? +)?--([a-z][a-z0-9-]+)(?:[ =][<\[A-Z][!-~]*)?(?:, -[A-Za-z])?(?:  |\t)",
    )
});
static SHELL_CASE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^[ \t]*(?:-[A-Za-z] ?\| ?)?--([a-z][a-z0-9-]+)(?:=\*)? ?[|)]"));
/// The builders of clap, urfave/cli and yargs, which are given a name without dashes.
static BUILDER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?:\.long\(|Flag\{[ \t\r\n]*Name:|\.option\()[ \t\r\n]*["']([a-z][A-Za-z0-9-]+)["']"#,
    )
});
static ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| pattern(r"#\[(?:arg|clap|structopt)\("));
static GO_CALL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?:[Ff]lags?(?:\(\))?|[Ff]lagSet|fs)\.((?:Bool|String|Int|Uint|Float|Duration|Count|Var)[A-Za-z0-9]*)\(",
    )
});

/// The arguments of the call whose bracket ends at an offset.
fn arguments(code: &str, start: usize) -> Vec<(Range<usize>, &str)> {
    let rest = &code[start..code.floor_char_boundary(start + LONGEST_CALL)];
    let items = split_list(&rest[..closing(rest).unwrap_or(0)]).into_iter();
    items.map(|(at, text)| (start + at..start + at + text.len(), text)).collect()
}

/// The value of the argument `key = value`.
fn keyed(arguments: &[(Range<usize>, &str)], key: &str) -> Option<Range<usize>> {
    arguments.iter().find_map(|(range, text)| {
        let value = text.strip_prefix(key)?.trim_start().strip_prefix('=')?.trim_start();
        Some(range.end - value.len()..range.end)
    })
}

fn named(bare: &str, offset: usize, default: Option<Range<usize>>) -> Flag {
    Flag { name: format!("--{bare}"), offset, default }
}

/// The offset of the bracket that is open at another. `bare` has no strings.
fn opening(bare: &str, offset: usize) -> Option<usize> {
    let mut depth = 0_usize;
    (offset.saturating_sub(LONGEST_CALL)..offset).rev().find(|&at| {
        match bare.as_bytes()[at] {
            b')' | b']' | b'}' => depth += 1,
            b'(' | b'[' | b'{' if depth == 0 => return true,
            b'(' | b'[' | b'{' => depth -= 1,
            _ => {}
        }
        false
    })
}

/// `"--port"`, `'-p, --port <n>'`, `"--colour/--no-colour"`.
fn literals(outline: &Outline, found: &mut Vec<Flag>) {
    let (code, bare) = (outline.code.as_str(), outline.without_strings());
    for literal in LITERAL.captures_iter(code) {
        let (start, spec) = (literal.get_match().start(), literal[1].replace("[no-]", ""));
        let parts = || spec.split([' ', ',', '|', '/']).filter(|it| !it.is_empty());
        let is_spec = parts().flat_map(|it| it.split('=')).all(|it| {
            it.starts_with(['-', '<', '['])
                || !it.contains(|it: char| it.is_lowercase() || "{%$".contains(it))
        });
        if !is_spec || start > 0 && outline.is_in_string(start - 1) {
            continue;
        }
        let open = opening(&bare, start);
        let before = code[..open.unwrap_or(0)].trim_end_matches(['(', '&']);
        let callee = before.rsplit(|it| !is_word(it)).next().unwrap_or_default();
        let given = open.map_or(Vec::new(), |at| arguments(code, at + 1));
        let starts_with_program = given.first().is_some_and(|(_, it)| {
            it.starts_with(['"', '\'']) && it.ends_with(['"', '\'']) && !it[1..].starts_with('-')
        });
        if starts_with_program || RUNNERS.split(' ').any(|it| it == callee) {
            continue;
        }
        let third = || {
            given.get(2).filter(|_| {
                outline.language.is_like(Language::Tsx) && callee == "option" && given.len() == 3
            })
        };
        let default = keyed(&given, "default").or_else(|| Some(third()?.0.clone()));
        let names = parts()
            .filter_map(|it| it.strip_prefix("--")?.split(|it| !is_word(it) && it != '-').next());
        found.extend(names.map(|it| named(it, start, default.clone())));
    }
}

/// `#[arg(long)] dry_run: bool`, `#[arg(long = "ext", alias = "suffix")]`.
fn attributes(outline: &Outline, found: &mut Vec<Flag>) {
    for attribute in ATTRIBUTE.find_iter(&outline.code) {
        let given = arguments(&outline.code, attribute.end());
        let default = keyed(&given, "default_value").or_else(|| keyed(&given, "default_value_t"));
        let mut add = |name: &str| found.push(named(name, attribute.start(), default.clone()));
        let field = outline.definitions.iter().find(|it| it.bytes.start > attribute.end());
        for (_, text) in &given {
            match text.split(|it| !is_word(it)).next() {
                Some("long") if *text == "long" => {
                    let field = field.filter(|it| it.kind == Kind::Value);
                    field
                        .into_iter()
                        .for_each(|it| add(&it.name.trim_matches('_').replace('_', "-")))
                }
                Some("long" | "alias" | "aliases" | "visible_alias" | "visible_aliases") => {
                    text.split('"').skip(1).step_by(2).for_each(&mut add)
                }
                _ => {}
            }
        }
    }
}

/// `flags.StringVarP(&host, "host", "H", "localhost", "usage")`.
fn go_calls(code: &str, found: &mut Vec<Flag>) {
    for call in GO_CALL.captures_iter(code) {
        let given = arguments(code, call.get_match().end());
        let name = given.iter().take(2).find_map(|it| it.1.strip_prefix('"')?.strip_suffix('"'));
        let has_default = !call[1].starts_with("Var") && !call[1].starts_with("Count");
        let default = given.iter().rev().nth(1).filter(|_| has_default).map(|it| it.0.clone());
        found.extend(name.map(|it| named(it, call.get_match().start(), default)));
    }
}

/// Typer makes `--dry-run` of `dry_run: bool = Option(False)`.
fn typer_options(outline: &Outline, found: &mut Vec<Flag>) {
    for function in &outline.definitions {
        for parameter in outline.parameters(function).into_iter().flatten() {
            let mut texts = parameter.annotation.into_iter().chain(parameter.default);
            if texts.any(|it| it.contains("Option(") && !it.contains("\"--")) {
                found.push(named(&parameter.name.replace('_', "-"), function.bytes.start, None));
            }
        }
    }
}

/// In the order of the file.
pub(super) fn declared(outline: &Outline) -> Vec<Flag> {
    let (code, mut found) = (outline.code.as_str(), Vec::new());
    let matches = |pattern: &Regex| -> Vec<Flag> {
        let names = pattern.captures_iter(code).filter_map(|it| it.get(1));
        names.map(|it| named(it.as_str(), it.start(), None)).collect()
    };
    literals(outline, &mut found);
    found.extend(matches(&BUILDER));
    match outline.language {
        Language::Rust => attributes(outline, &mut found),
        Language::Go => go_calls(code, &mut found),
        Language::Python if code.contains("typer") => typer_options(outline, &mut found),
        Language::Script => found.extend(matches(&SHELL_CASE)),
        _ => {}
    }
    // Some parsers read the usage text. Beside other declarations it is only a help text.
    if found.is_empty() {
        found.extend(matches(&USAGE_LINE).into_iter().filter(|it| outline.is_in_string(it.offset)));
    }
    found.sort_by_key(|it| it.offset);
    found
}

/// How the code that declares a flag may spell it.
pub(crate) fn flag_spellings(flag: &str) -> [String; 3] {
    let bare = flag.trim_start_matches('-');
    [flag.into(), format!("\"{bare}\""), bare.replace('-', "_")]
}
