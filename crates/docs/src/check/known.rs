//! Names that come with a language, which a page may use without saying whose they are.

use std::collections::HashSet;
use std::sync::LazyLock;

static NAMES: LazyLock<HashSet<&str>> = LazyLock::new(|| listed(include_str!("known_names.txt")));
static LIBRARIES: LazyLock<HashSet<&str>> =
    LazyLock::new(|| listed(include_str!("known_libraries.txt")));

fn listed(list: &'static str) -> HashSet<&'static str> {
    list.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace).collect()
}

/// Whether a type may have this member from the language, or from a base that adds nothing else.
pub(super) fn is_inherited(name: &str) -> bool {
    let members = "args value name message stack cause code prototype constructor length clone default from into \
        try_from try_into to_string to_owned fmt eq cmp hash serialize deserialize get items keys values copy dict \
        json schema update with_traceback add_note toString equals hashCode getClass valueOf class";
    name.starts_with('_')
        || name.starts_with("model_")
        || members.split_whitespace().any(|it| it == name)
}

/// Whether a word in lower case is a type, as in "takes a `str` argument".
pub(super) fn is_standard_type(name: &str) -> bool {
    "str string int float bool boolean bytes list dict tuple set number object function null callable".split(' ').any(|it| it == name)
}

pub(super) fn is_library(name: &str) -> bool {
    LIBRARIES.contains(name)
}

pub(super) fn is_standard(name: &str) -> bool {
    let is_special = name.starts_with("__") && name.ends_with("__");
    let is_error_code =
        name.starts_with('E') && name.len() > 3 && name.bytes().all(|it| it.is_ascii_uppercase());
    let families = ["SIG", "O_", "S_I", "XDG_", "LC_", "SO_", "AF_"];
    let is_system = families.iter().any(|it| name.starts_with(it))
        && !name.starts_with("SIGN")
        && name == name.to_uppercase();
    is_special || is_error_code || is_system || NAMES.contains(name) || is_library(name)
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
        || name.split(['-', '_', '/', '.']).any(|it| {
            ["N", "NN", "NNN", "NNNN", "X", "XX", "YYYY", "NAME", "ID"].contains(&it)
                && name.contains(char::is_lowercase)
        })
        || name.contains("Xxx")
        || name.contains("XXX")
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
