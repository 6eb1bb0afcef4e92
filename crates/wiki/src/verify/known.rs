//! Names that come with a language, which a page may use without saying whose they are.

const NAMES: &str = include_str!("known_names.txt");
const LIBRARIES: &str = include_str!("known_libraries.txt");

fn lists(list: &str, name: &str) -> bool {
    list.lines()
        .filter(|line| !line.starts_with('#'))
        .flat_map(str::split_whitespace)
        .any(|it| it == name)
}

pub(super) fn is_library(name: &str) -> bool {
    lists(LIBRARIES, name)
}

pub(super) fn is_standard(name: &str) -> bool {
    let is_special = name.starts_with("__") && name.ends_with("__");
    let is_error_code =
        name.starts_with('E') && name.len() > 3 && name.bytes().all(|it| it.is_ascii_uppercase());
    let families = ["SIG", "O_", "S_I", "XDG_", "LC_", "SO_", "AF_"];
    let is_system = families.iter().any(|it| name.starts_with(it))
        && !name.starts_with("SIGN")
        && name == name.to_uppercase();
    is_special || is_error_code || is_system || lists(NAMES, name) || is_library(name)
}

/// Whether a name is plainly made up, as `foo` and `MyHandler` are.
pub(super) fn is_placeholder(name: &str) -> bool {
    let marks = ["foo", "bar", "baz", "qux", "xxx", "xyz"];
    let lower = name.to_lowercase();
    let parts: Vec<&str> =
        lower.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
    let opens = |prefix: &str| {
        name.strip_prefix(prefix)
            .is_some_and(|rest| rest.starts_with(|it: char| it.is_uppercase() || "_-".contains(it)))
    };
    parts.iter().any(|part| {
        marks.contains(part) && *part != "bar" || ["my", "your", "example"].contains(part)
    }) || parts == ["bar"]
        || ["my", "My", "Your", "foo", "Foo", "Some"].into_iter().any(opens)
        || name.contains("Xxx")
        || name.contains("path/to/")
        || [
            "camelCase",
            "PascalCase",
            "CamelCase",
            "snake_case",
            "SCREAMING_SNAKE_CASE",
            "UPPER_CASE",
        ]
        .contains(&name)
}
