//! `package.json`, `Cargo.toml`, `pyproject.toml` and `go.mod`.

use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ecosystem {
    Npm,
    Cargo,
    Python,
    Go,
}

pub(crate) struct Manifest<'a> {
    pub(crate) path: &'a str,
    pub(crate) ecosystem: Ecosystem,
    pub(crate) content: Value,
    /// The package's name, or nothing.
    pub(crate) name: String,
}

/// `go.mod` in the shape of the others.
fn go_module(text: &str) -> Value {
    let mut content = json!({"dependencies": {}});
    for line in text.lines() {
        match line.trim_start_matches("require").split_whitespace().collect::<Vec<_>>()[..] {
            ["module", name, ..] => content["name"] = name.into(),
            ["go", version, ..] => content["go"] = version.into(),
            [name, version, ..] if name.contains('/') => {
                content["dependencies"][name] = version.into()
            }
            _ => {}
        }
    }
    content
}

/// A package's name as its registry compares it.
pub(super) fn normal(name: &str) -> String {
    name.to_lowercase().replace(['-', '.'], "_")
}

impl<'a> Manifest<'a> {
    pub(crate) fn ecosystem_of(path: &str) -> Option<Ecosystem> {
        Some(match path.rsplit('/').next()? {
            "package.json" => Ecosystem::Npm,
            "Cargo.toml" => Ecosystem::Cargo,
            "pyproject.toml" => Ecosystem::Python,
            "go.mod" => Ecosystem::Go,
            _ => return None,
        })
    }

    pub(crate) fn parse(path: &'a str, text: &str) -> Option<Self> {
        let ecosystem = Self::ecosystem_of(path)?;
        let content = match ecosystem {
            Ecosystem::Npm => serde_json::from_str(text).ok()?,
            Ecosystem::Go => go_module(text),
            Ecosystem::Cargo | Ecosystem::Python => toml::from_str(text).ok()?,
        };
        let unnamed = Self { path, ecosystem, content, name: String::new() };
        Some(Self { name: unnamed.text("name").unwrap_or_default().into(), ..unnamed })
    }

    /// With a final slash, unless it is the root.
    pub(crate) fn folder(&self) -> &'a str {
        &self.path[..self.path.rfind('/').map_or(0, |at| at + 1)]
    }

    /// A setting of the package, in whichever table its ecosystem keeps those.
    pub(crate) fn field(&self, key: &str) -> Option<&Value> {
        let tables = ["/package", "/workspace/package", "/project", "/tool/poetry", ""];
        let mut values =
            tables.iter().filter_map(|it| self.content.pointer(&format!("{it}/{key}")));
        values.find(|it| it.get("workspace").is_none())
    }

    pub(crate) fn text(&self, key: &str) -> Option<&str> {
        self.field(key)?.as_str()
    }

    pub(crate) fn is_named(&self, name: &str) -> bool {
        !name.is_empty() && self.name.len() == name.len() && normal(&self.name) == normal(name)
    }

    /// The programs that it says that the package installs.
    pub(crate) fn programs(&self) -> impl Iterator<Item = &str> {
        let table = match self.ecosystem {
            Ecosystem::Python => self.field("scripts"),
            _ => self.content.get("bin"),
        };
        let keys = table.and_then(Value::as_object).into_iter().flatten().map(|it| it.0.as_str());
        let listed = table.and_then(Value::as_array).into_iter().flatten();
        let only = table.filter(|it| it.is_string()).map(|_| self.name.as_str());
        keys.chain(listed.filter_map(|it| it["name"].as_str())).chain(only)
    }

    /// The value of a key such as `engines.node`, if it is in one place only.
    pub(crate) fn lookup(&self, key: &str) -> Option<&Value> {
        fn collect<'v>(table: &'v Value, pointer: &str, found: &mut Vec<&'v Value>) {
            found.extend(table.pointer(pointer));
            table.as_object().into_iter().flatten().for_each(|it| collect(it.1, pointer, found));
        }
        let (key, mut found) = (key.replace('.', "/"), Vec::new());
        collect(&self.content, &format!("/{key}"), &mut found);
        self.field(&key).or(found.first().copied().filter(|_| found.len() == 1))
    }

    /// The name of each package that it depends on in any way, in lower case and with underscores.
    pub(crate) fn dependencies(&self) -> Vec<String> {
        fn collect(value: &Value, is_listing: bool, found: &mut Vec<String>) {
            for (key, inner) in value.as_object().into_iter().flatten() {
                found.extend((is_listing && !inner.is_array()).then(|| key.clone()));
                let lists = key.to_lowercase().contains("dependenc");
                collect(inner, lists || is_listing && inner.is_array(), found);
            }
            let requirements = value.as_array().into_iter().flatten().filter_map(Value::as_str);
            let names = requirements
                .filter_map(|it| it.split(|it| !super::is_word(it) && !"-.".contains(it)).next());
            found.extend(names.filter(|_| is_listing).map(String::from));
        }
        let mut found = Vec::new();
        collect(&self.content, false, &mut found);
        let short = |name: &String| {
            let is_version =
                |it: &&str| it.strip_prefix('v').is_some_and(|it| it.parse::<u8>().is_ok());
            name.rsplit('/').find(|it| !is_version(it)).map(normal)
        };
        found.iter().flat_map(|it| [Some(normal(it)), short(it)]).flatten().collect()
    }

    /// Python's extras, or Cargo's features.
    pub(crate) fn features(&self) -> Option<Vec<&str>> {
        let keys = |table: Option<&'_ Value>| table.and_then(Value::as_object).is_some();
        let table = match self.ecosystem {
            Ecosystem::Python => self.field("optional-dependencies").or(self.field("extras")),
            Ecosystem::Cargo => self.content.get("features"),
            Ecosystem::Npm | Ecosystem::Go => return None,
        };
        let is_dynamic =
            self.field("dynamic").is_some_and(|it| it.to_string().contains("optional"));
        let optional = self.content["dependencies"].as_object().into_iter().flatten();
        let optional = optional.filter(|it| it.1["optional"] == true);
        let declared = table.and_then(Value::as_object).into_iter().flatten();
        (keys(table) || !is_dynamic)
            .then(|| declared.chain(optional).map(|it| it.0.as_str()).collect())
    }

    /// `owner/name` in lower case, if it says that the project is on GitHub.
    pub(crate) fn github(&self) -> Option<String> {
        let urls = self.field("urls").and_then(Value::as_object).into_iter().flatten();
        let is_source = |key: &str| {
            ["source", "repo", "home", "code", "github"]
                .iter()
                .any(|it| key.to_lowercase().contains(it))
        };
        let own =
            ["repository", "repository/url", "name"].into_iter().filter_map(|it| self.text(it));
        own.chain(urls.filter(|it| is_source(it.0)).filter_map(|it| it.1.as_str())).find_map(
            |url| {
                let mut parts = url.split_once("github.com")?.1.split(['/', ':', '#']).skip(1);
                Some(
                    format!("{}/{}", parts.next()?, parts.next()?.trim_end_matches(".git"))
                        .to_lowercase(),
                )
            },
        )
    }
}
