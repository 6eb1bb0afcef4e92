//! Follows a dotted name or an import to the definition that it stands for.

use super::{Ecosystem, Kind, Language, Manifest, Presence, Repository, Site, is_own_code};
use crate::markdown::beside;
use crate::tree::Located;

/// Re-exports that one name may pass through. It ends a cycle.
const MOST_HOPS: usize = 6;

#[derive(Clone)]
pub(crate) enum Resolution<'a> {
    Defined(Vec<Site<'a>>),
    /// A Python or Rust module, by its file.
    Module(&'a str),
    /// A Go or Java package, or an npm package as a whole, by its folder with a final slash.
    Package(String, Language),
    /// The owner is the project's, all that it has is known, and this is not among it.
    Lacking {
        owner: String,
        member: String,
        candidates: Vec<&'a str>,
    },
    /// The owner is the project's, but may have more than the code shows.
    Unsure,
    /// The name does not start with anything of the project's.
    Unknown,
}

fn folder_of(file: &str) -> &str {
    &file[..file.rfind('/').map_or(0, |at| at + 1)]
}

fn is_top_level(site: &Site) -> bool {
    site.definition.owner.is_none()
        && !site.definition.is_local
        && !matches!(site.definition.kind, Kind::Extension | Kind::Key)
}

impl Repository<'_> {
    pub(super) fn first_file(&self, paths: impl IntoIterator<Item = String>) -> Option<&str> {
        paths.into_iter().find_map(|it| match self.tree.locate(&it) {
            Located::File(file) => Some(file),
            _ => None,
        })
    }

    fn python_file(&self, stem: &str) -> Option<&str> {
        self.first_file(
            ["/__init__.py", ".py", "/__init__.pyi", ".pyi"].map(|it| format!("{stem}{it}")),
        )
    }

    /// What a name stands for with no import before it, if it is one of the project's packages.
    pub(crate) fn root(&self, name: &str, language: Option<Language>) -> Resolution<'_> {
        let is = |wanted: Language| language.is_none_or(|it| it.is_like(wanted));
        let is_top = |file: &&str| {
            let above = folder_of(file.trim_end_matches("/__init__.py"));
            is_own_code(file)
                && self.python_file(&format!("{above}__init__")).is_none()
                && (file.ends_with("/__init__.py") || ["", "src/", "lib/"].contains(&above))
        };
        let python = [format!("{name}/__init__.py"), format!("{name}.py")];
        let mut python = python.iter().flat_map(|it| self.ending_with(it)).filter(is_top);
        if let Some(file) = python.next().filter(|_| is(Language::Python)) {
            return if python.next().is_some() {
                Resolution::Unsure
            } else {
                Resolution::Module(file)
            };
        }
        let may_fit = |it: &&Manifest| {
            it.is_named(name) || matches!(it.ecosystem, Ecosystem::Go | Ecosystem::Cargo)
        };
        for manifest in self.manifests.iter().filter(may_fit).filter(|it| is_own_code(it.path)) {
            let (folder, own) = (manifest.folder(), manifest.name.as_str());
            let is_library = manifest.content["lib"]["name"]
                .as_str()
                .map_or(manifest.is_named(name), |it| it == name);
            match manifest.ecosystem {
                Ecosystem::Cargo if is(Language::Rust) && is_library => {
                    let file = manifest.content["lib"]["path"].as_str().unwrap_or("src/lib.rs");
                    return self
                        .first_file([format!("{folder}{file}")])
                        .map_or(Resolution::Unsure, Resolution::Module);
                }
                Ecosystem::Npm if is(Language::Tsx) && own == name => {
                    return Resolution::Package(folder.into(), Language::Tsx);
                }
                Ecosystem::Go
                    if is(Language::Go)
                        && let Some(found) = self.go_package(name, folder) =>
                {
                    return found;
                }
                _ => {}
            }
        }
        let found = (is(Language::Go) && !self.has_go_module()).then(|| self.go_package(name, ""));
        found.flatten().unwrap_or(Resolution::Unknown)
    }

    fn has_go_module(&self) -> bool {
        self.manifests.iter().any(|it| it.ecosystem == Ecosystem::Go)
    }

    /// The only Go package of a name: in a folder that is called so, or in a module's own.
    fn go_package(&self, name: &str, module: &str) -> Option<Resolution<'_>> {
        let packages = self.ending_with(name).into_iter().map(|it| format!("{it}/"));
        let declares = |folder: &String| {
            let file = self.go_files(folder).next().and_then(|it| self.outline(it));
            file.is_some_and(|it| {
                it.code
                    .lines()
                    .find_map(|it| it.strip_prefix("package "))
                    .is_some_and(|it| it.trim() == name)
            })
        };
        let mut found = packages.chain([module.into()]).filter(declares);
        let only = found.next().filter(|_| found.next().is_none())?;
        Some(Resolution::Package(only, Language::Go))
    }

    /// The module that an import names.
    pub(crate) fn module(&self, language: Language, written: &str) -> Resolution<'_> {
        let lacking = |owner: &str, member: &str| Resolution::Lacking {
            owner: owner.into(),
            member: member.into(),
            candidates: Vec::new(),
        };
        match language {
            Language::Python | Language::Rust => {
                let mut parts = written.split(['.', ':']).filter(|it| !it.is_empty());
                let first = parts.next().filter(|_| !written.starts_with('.')).unwrap_or_default();
                let root = match self.root(first, Some(language)) {
                    // `from src.retry import …` starts at the root of the repository.
                    Resolution::Unknown
                        if language == Language::Python
                            && written.contains('.')
                            && !first.is_empty() =>
                    {
                        return self
                            .python_file(&written.replace('.', "/"))
                            .map_or(Resolution::Unknown, Resolution::Module);
                    }
                    root => root,
                };
                parts.fold(root, |at, name| self.member(&at, name))
            }
            // With no go.mod, an import is the project's if it passes through the name of the root's package.
            Language::Go if !self.has_go_module() => {
                let parts: Vec<&str> = written.split('/').collect();
                let is_root = |name: &&str| matches!(self.go_package(name, ""), Some(Resolution::Package(folder, _)) if folder.is_empty());
                let Some(at) = parts.iter().rposition(is_root).filter(|_| parts[0].contains('.'))
                else {
                    return Resolution::Unknown;
                };
                let folder: String = parts[at + 1..].iter().map(|it| format!("{it}/")).collect();
                match self.go_files(&folder).next() {
                    Some(_) => Resolution::Package(folder.clone(), language),
                    None => Resolution::Unsure,
                }
            }
            Language::Go => {
                let mut modules =
                    self.manifests.iter().rev().filter(|it| it.ecosystem == Ecosystem::Go);
                let inside = modules.find_map(|it| {
                    let rest = written
                        .strip_prefix(it.text("name")?)
                        .filter(|it| it.is_empty() || it.starts_with('/'))?;
                    Some((it, rest.trim_start_matches('/')))
                });
                let Some((manifest, rest)) = inside else { return Resolution::Unknown };
                let folder = format!("{}{rest}", manifest.folder());
                match self.tree.locate(&folder) {
                    Located::Folder(folder) if folder.is_empty() => {
                        Resolution::Package(folder, language)
                    }
                    Located::Folder(folder) => Resolution::Package(format!("{folder}/"), language),
                    Located::Missing if !rest.starts_with('v') => {
                        lacking(manifest.text("name").unwrap_or_default(), rest)
                    }
                    _ => Resolution::Unsure,
                }
            }
            Language::Java => match self
                .ending_with(&written.replace('.', "/"))
                .into_iter()
                .find(|it| is_own_code(&format!("{it}/a")))
            {
                Some(folder) => Resolution::Package(format!("{folder}/"), language),
                None => Resolution::Unknown,
            },
            _ => {
                let end = written.match_indices('/').nth(written.starts_with('@').into());
                self.root(&written[..end.map_or(written.len(), |it| it.0)], Some(language))
            }
        }
    }

    /// One step along a dotted name.
    pub(crate) fn member<'a>(&'a self, owner: &Resolution<'a>, name: &str) -> Resolution<'a> {
        match owner {
            Resolution::Module(file) if file.ends_with(".rs") => self.in_rust_module(file, name),
            Resolution::Module(file) => self.in_python_module(file, name, MOST_HOPS),
            Resolution::Package(folder, language) => self.in_package(folder, *language, name),
            Resolution::Defined(sites) => self.in_types(sites, name),
            other => other.clone(),
        }
    }

    fn in_types<'a>(&'a self, sites: &[Site<'a>], name: &str) -> Resolution<'a> {
        let types: Vec<_> = sites
            .iter()
            .filter(|it| it.definition.is_type())
            .map(|&it| self.ancestry(it))
            .collect();
        let mut found: Vec<Site> = Vec::new();
        for members in types.iter().map(|it| self.members(it, name)) {
            // An override hides what it overrides.
            found.extend(
                members.iter().filter(|it| it.definition.owner == members[0].definition.owner),
            );
        }
        // The keys of an object that is written out.
        for object in
            sites.iter().filter(|it| matches!(it.definition.kind, Kind::Value | Kind::Key))
        {
            let keys = object.outline.named(name).filter(|it| {
                it.owner.as_deref() == Some(object.name())
                    && object.definition.bytes.contains(&it.bytes.start)
            });
            found.extend(keys.map(|definition| Site { definition, ..*object }));
        }
        if !found.is_empty() {
            return Resolution::Defined(found);
        }
        if types.len() < sites.len()
            || types.iter().any(|it| !it.is_closed() || self.may_have(it, name))
        {
            return Resolution::Unsure;
        }
        let members = types.iter().flat_map(|it| &it.own).flat_map(|owner| {
            self.sites(owner.file).filter(|it| it.definition.owner.as_deref() == Some(owner.name()))
        });
        let candidates = members.map(Site::name).collect();
        Resolution::Lacking { owner: sites[0].name().into(), member: name.into(), candidates }
    }

    fn lacking_in<'a>(&'a self, file: &'a str, name: &str) -> Resolution<'a> {
        let mut candidates: Vec<&str> =
            self.sites(file).filter(is_top_level).map(Site::name).collect();
        if file.ends_with("__init__.py") || file.ends_with("lib.rs") {
            candidates.extend(self.outline(file).into_iter().flat_map(|it| super::words(&it.code)));
        }
        Resolution::Lacking { owner: file.into(), member: name.into(), candidates }
    }

    fn in_python_module<'a>(&'a self, file: &'a str, name: &str, hops: usize) -> Resolution<'a> {
        let Some(outline) = self.outline(file).filter(|_| hops > 0) else {
            return Resolution::Unsure;
        };
        let defined: Vec<Site> =
            self.sites(file).filter(|it| it.name() == name && is_top_level(it)).collect();
        if !defined.is_empty() {
            return Resolution::Defined(defined);
        }
        let stem = format!("{}{name}", folder_of(file));
        let is_package = file.contains("__init__.py");
        let submodule = self.python_file(&stem).filter(|_| is_package);
        let mut is_open = ["__getattr__", "globals()", "extend_path", "sys.modules"]
            .iter()
            .any(|it| outline.code.contains(it));
        for import in outline.imports() {
            let is_star = import.local == "*";
            if import.local != name && !is_star {
                continue;
            }
            let rest = import.module.trim_start_matches('.');
            let source = match import.module.len() - rest.len() {
                0 => self.module_file(rest),
                dots => {
                    beside(file, &format!("{}{}", "../".repeat(dots - 1), rest.replace('.', "/")))
                        .and_then(|it| self.python_file(&it))
                }
            };
            let found = match (source, import.item.as_deref()) {
                (Some(source), _) if source == file => continue,
                (Some(source), Some(item)) => {
                    self.in_python_module(source, if is_star { name } else { item }, hops - 1)
                }
                (Some(source), None) => Resolution::Module(source),
                (None, _) => Resolution::Unsure,
            };
            match found {
                Resolution::Lacking { .. } => {}
                Resolution::Unsure => is_open = true,
                found => return found,
            }
        }
        let is_built = is_package
            && (name.starts_with('_')
                || self.tree.locate(&stem) != Located::Missing
                || self.tree.ignores(&format!("{stem}.py"))
                || self.tree.under(folder_of(file)).any(|it| it.starts_with(&format!("{stem}."))));
        match submodule {
            Some(file) => Resolution::Module(file),
            None if is_open || is_built => Resolution::Unsure,
            None => self.lacking_in(file, name),
        }
    }

    /// The file of an absolute Python module, by folders alone.
    fn module_file(&self, dotted: &str) -> Option<&str> {
        let (first, rest) = dotted.split_once('.').unwrap_or((dotted, ""));
        let Resolution::Module(root) = self.root(first, Some(Language::Python)) else {
            return None;
        };
        if rest.is_empty() {
            Some(root)
        } else {
            self.python_file(&format!("{}{}", folder_of(root), rest.replace('.', "/")))
        }
    }

    fn in_rust_module<'a>(&'a self, file: &'a str, name: &str) -> Resolution<'a> {
        let Some(outline) = self.outline(file) else { return Resolution::Unsure };
        let is_index =
            ["lib.rs", "mod.rs", "main.rs"].iter().any(|it| file.rsplit('/').next() == Some(it));
        let folder = if is_index {
            folder_of(file).into()
        } else {
            format!("{}/", file.trim_end_matches(".rs"))
        };
        if let Some(file) =
            self.first_file([".rs", "/mod.rs"].map(|it| format!("{folder}{name}{it}")))
        {
            return Resolution::Module(file);
        }
        let defined: Vec<Site> =
            self.sites(file).filter(|it| it.name() == name && is_top_level(it)).collect();
        if !defined.is_empty() {
            return Resolution::Defined(defined);
        }
        let has_word = outline.presence(name) >= Presence::Used;
        let has_glob = outline
            .code
            .lines()
            .any(|it| it.contains("pub use") && it.contains('*') || it.starts_with("include!"));
        let mut elsewhere = self.own_definitions(name);
        elsewhere.retain(|it| is_top_level(it) && it.file.ends_with(".rs"));
        if elsewhere.iter().any(|it| it.file.starts_with(&folder)) {
            elsewhere.retain(|it| it.file.starts_with(&folder));
        }
        // A macro is exported from the crate's root, wherever it is defined.
        let is_macro = elsewhere.iter().any(|it| it.text().starts_with("macro_rules"));
        match has_word || has_glob || is_macro {
            true if elsewhere.is_empty() => Resolution::Unsure,
            true => Resolution::Defined(elsewhere),
            false => self.lacking_in(file, name),
        }
    }

    fn in_package(&self, folder: &str, language: Language, name: &str) -> Resolution<'_> {
        let is_inside = |file: &str| {
            Language::of(file).is_some_and(|it| it.is_like(language))
                && file
                    .strip_prefix(folder)
                    .is_some_and(|it| language == Language::Tsx || !it.contains('/'))
        };
        let mut defined = self.own_definitions(name);
        defined.retain(|it| is_inside(it.file) && is_top_level(it));
        if language == Language::Tsx && defined.is_empty() {
            defined = self.assigned_to_package(folder, name);
        }
        let files = || self.tree.under(folder).filter(|it| is_inside(it) && is_own_code(it));
        match language {
            _ if !defined.is_empty() => Resolution::Defined(defined),
            // An object can be given members in too many ways to say that it lacks one.
            Language::Tsx => Resolution::Unsure,
            _ if files().next().is_none() || name == "*" => Resolution::Unsure,
            _ => {
                let candidates = files()
                    .flat_map(|it| self.sites(it))
                    .filter(is_top_level)
                    .map(Site::name)
                    .collect();
                let owner = if folder.is_empty() { "the root package" } else { folder };
                Resolution::Lacking { owner: owner.into(), member: name.into(), candidates }
            }
        }
    }
}
