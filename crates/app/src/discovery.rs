//! Finds a project's front end from the files that it has. Nothing is run.

use std::fs;
use std::path::Path;

use serde::Serialize;
use serde_json::Value;
use veri_code::{package_manager, python_command, subprojects};

/// Each framework that renders on a server, by its package. Its build is no folder to serve.
#[rustfmt::skip]
const SERVED: [(&str, &str); 8] = [
    ("next", "Next.js"), ("nuxt", "Nuxt"), ("@sveltejs/kit", "SvelteKit"), ("astro", "Astro"),
    ("@react-router/dev", "React Router"), ("@remix-run/dev", "Remix"), ("@tanstack/react-start", "TanStack Start"),
    ("@angular/cli", "Angular"),
];
/// Where a plain site's `index.html` usually is.
const SITE_FOLDERS: [&str; 5] = [".", "public", "site", "www", "html"];
/// A phone's and a laptop's.
const WIDTHS: [u32; 2] = [390, 1280];

/// It serializes as the own keys of a `[[verifier]]` table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct FrontEnd {
    #[serde(skip)]
    pub framework: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub build: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub root: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub serve: Option<String>,
    pub widths: [u32; 2],
}

/// The first that is found: at the root, or else in the projects up to two folders below.
pub fn front_end(root: &Path) -> Option<FrontEnd> {
    let parts = Vec::from_iter([String::new()].into_iter().chain(subprojects(root)));
    let find = |language: fn(&Path, &Path) -> Option<FrontEnd>| {
        parts.iter().find_map(|part| language(&root.join(part), root)?.within(part))
    };
    let site = || {
        let folder =
            SITE_FOLDERS.into_iter().find(|it| root.join(it).join("index.html").is_file())?;
        Some(FrontEnd { root: Some(folder.into()), ..FrontEnd::of("plain HTML") })
    };
    find(node).or_else(|| find(python)).or_else(site)
}

impl FrontEnd {
    fn of(framework: &'static str) -> Self {
        Self { framework, build: None, root: None, serve: None, widths: WIDTHS }
    }

    fn within(self, part: &str) -> Option<Self> {
        if part.is_empty() {
            return Some(self);
        }
        let quoted = shlex::try_quote(part).ok()?;
        let [build, serve] =
            [self.build, self.serve].map(|it| it.map(|it| format!("cd {quoted} && {it}")));
        Some(Self { build, serve, root: self.root.map(|it| format!("{part}/{it}")), ..self })
    }
}

fn text(folder: &Path, names: &[&str]) -> String {
    let files = names.iter().map(|it| folder.join(it)).filter(|it| it.is_file()).flat_map(fs::read);
    files.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).collect()
}

fn node(folder: &Path, root: &Path) -> Option<FrontEnd> {
    let package: Value =
        serde_json::from_str(text(folder, &["package.json"]).trim_start_matches('\u{feff}'))
            .ok()?;
    let has = |name: &str| {
        ["dependencies", "devDependencies"].iter().any(|list| package[list].get(name).is_some())
    };
    let manager = package_manager(folder, root);
    let script = |names: &[&str]| {
        names
            .iter()
            .find(|it| package["scripts"][it].is_string())
            .map(|it| format!("{manager} run {it}"))
    };
    if let Some((_, framework)) = SERVED.into_iter().find(|it| has(it.0)) {
        // Only npm takes the arguments for its own unless two dashes come first.
        let dashes = if manager == "npm" { " --" } else { "" };
        let serve = format!("{}{dashes} --port $PORT", script(&["dev", "start"])?);
        return Some(FrontEnd { serve: Some(serve), ..FrontEnd::of(framework) });
    }
    let (framework, output) = match () {
        () if has("vite") && folder.join("index.html").is_file() => ("Vite", vite_output(folder)),
        () if has("react-scripts") => ("Create React App", "build".into()),
        () if has("@vue/cli-service") => ("Vue CLI", "dist".into()),
        () => return None,
    };
    let build = script(&["build"]).or_else(|| has("vite").then(|| "npx vite build".into()))?;
    Some(FrontEnd { build: Some(build), root: Some(output), ..FrontEnd::of(framework) })
}

fn vite_output(folder: &Path) -> String {
    let settings =
        text(folder, &["vite.config.ts", "vite.config.js", "vite.config.mts", "vite.config.mjs"]);
    let value =
        settings.split_once("outDir:").and_then(|it| it.1.trim_start().strip_prefix(['"', '\'']));
    let named = value.and_then(|it| it.split(['"', '\'']).next()).filter(|it| !it.contains(".."));
    named.unwrap_or("dist").trim_start_matches("./").into()
}

/// An app with no templates is only an API.
fn python(folder: &Path, root: &Path) -> Option<FrontEnd> {
    let inner = fs::read_dir(folder).ok()?.flatten().map(|it| it.path());
    let mut packages = Vec::from_iter(inner.filter(|it| it.join("templates").is_dir()));
    packages.sort();
    if packages.is_empty() && !folder.join("templates").is_dir() {
        return None;
    }
    let python = python_command(folder, root);
    if folder.join("manage.py").is_file() && text(folder, &["manage.py"]).contains("django") {
        let serve = format!(
            "{python} manage.py migrate --noinput && {python} manage.py runserver --noreload $PORT"
        );
        return Some(FrontEnd { serve: Some(serve), ..FrontEnd::of("Django") });
    }
    let modules = ["app", "wsgi", "main", "server"]
        .map(|it| (it.to_owned(), folder.join(format!("{it}.py"))));
    let packages = packages
        .iter()
        .filter_map(|it| Some((it.file_name()?.to_str()?.to_owned(), it.join("__init__.py"))));
    let is_flask = |file: &Path| fs::read_to_string(file).is_ok_and(|it| it.contains("Flask("));
    let (name, _) = modules.into_iter().chain(packages).find(|it| is_flask(&it.1))?;
    let serve =
        format!("{python} -m flask --app {} run --port $PORT", shlex::try_quote(&name).ok()?);
    Some(FrontEnd { serve: Some(serve), ..FrontEnd::of("Flask") })
}
