//! What a package offers to those who import it.

use super::{Ecosystem, Kind, Language, Presence, Repository, Resolution, Site, is_own_code};
use crate::markdown::beside;

/// `export * from` that one name may pass through. It ends a cycle.
const MOST_HOPS: usize = 4;
const SOURCE_FOLDERS: [&str; 4] = ["", "src/", "source/", "lib/"];
const SCRIPT_ENDINGS: [&str; 5] = [".ts", ".tsx", ".d.ts", ".js", ".mjs"];

impl Repository<'_> {
    /// False only if the file lists all that it exports, and the name is not among that.
    fn may_export(&self, file: &str, name: &str, hops: usize) -> bool {
        let Some(outline) = self.outline(file).filter(|_| hops > 0) else { return true };
        let code = outline.code.as_str();
        let is_open =
            ["module.exports", "export =", "export default {"].iter().any(|it| code.contains(it));
        let through = |line: &str| {
            let written = line.split(['"', '\'']).nth(1).filter(|it| it.starts_with('.'));
            let stem = written
                .and_then(|it| beside(file, it.trim_end_matches(".js").trim_end_matches(".ts")));
            let source = stem.and_then(|stem| {
                let stems = [format!("{stem}/index"), stem];
                self.first_file(
                    stems.iter().flat_map(|stem| SCRIPT_ENDINGS.map(|it| format!("{stem}{it}"))),
                )
            });
            source.is_none_or(|it| self.may_export(it, name, hops - 1))
        };
        let mut stars = code.lines().filter(|it| it.starts_with("export") && it.contains("* from"));
        is_open
            || !code.contains("export ")
            || outline.presence(name) >= Presence::Used
            || stars.any(through)
    }

    /// The entry file of an npm package, if the package surely does not export a name.
    pub(crate) fn entry_lacking(&self, package: &str, name: &str) -> Option<&str> {
        let manifest = self.package(package).filter(|it| it.ecosystem == Ecosystem::Npm)?;
        let exports = &manifest.content["exports"];
        let main = format!("{} {}", exports.get(".").unwrap_or(exports), manifest.content["main"]);
        let stems = SOURCE_FOLDERS.map(|it| format!("{}{it}index", manifest.folder()));
        let paths = stems.iter().flat_map(|stem| SCRIPT_ENDINGS.map(|it| format!("{stem}{it}")));
        let entries: Vec<&str> = paths.filter_map(|it| self.first_file([it])).collect();
        let is_closed = main.contains("index.")
            && !entries.iter().any(|it| self.may_export(it, name, MOST_HOPS));
        entries.first().copied().filter(|_| is_closed)
    }

    /// `shop.open = …`, where `shop` is the name of the npm package in a folder.
    pub(super) fn assigned_to_package(&self, folder: &str, name: &str) -> Vec<Site<'_>> {
        let is_package = |owner: &str| self.package(owner).is_some_and(|it| it.folder() == folder);
        let files = self.holders(name).filter(|it| it.starts_with(folder) && is_own_code(it));
        let sites = files.flat_map(|it| self.sites(it)).filter(|it| it.name() == name);
        sites
            .filter(|it| {
                it.definition.owner.as_deref().is_some_and(|owner| {
                    is_package(owner) && it.text().starts_with(&format!("{owner}."))
                })
            })
            .collect()
    }

    /// What a Python package imports under another name: `from .a import new_name as name`.
    pub(crate) fn aliased(&self, name: &str) -> Resolution<'_> {
        let packages =
            self.holders(name).filter(|it| it.ends_with("__init__.py") && is_own_code(it));
        let renames = |file: &&str| {
            self.outline(file).is_some_and(|it| {
                it.imports()
                    .iter()
                    .any(|it| it.local == name && it.item.as_ref().is_some_and(|it| it != name))
            })
        };
        let mut found =
            packages.filter(renames).map(|it| self.member(&Resolution::Module(it), name));
        found.find(|it| matches!(it, Resolution::Defined(_))).unwrap_or(Resolution::Unknown)
    }

    /// Whether some Python code has a variable of this name, as `mcp = Server()` in the package `mcp`.
    pub(crate) fn has_variable(&self, name: &str) -> bool {
        self.definitions(name).iter().any(|it| {
            it.outline.language == Language::Python
                && it.definition.kind == Kind::Value
                && it.definition.owner.is_none()
        })
    }

    /// Whether a Python definition can be imported from the top of its package.
    pub(crate) fn is_exported(&self, site: Site) -> bool {
        let mut folders = site.file.match_indices('/').map(|it| &site.file[..it.0]);
        let top = folders.find_map(|it| self.first_file([format!("{it}/__init__.py")]));
        let found = top
            .filter(|_| site.outline.language == Language::Python)
            .map(|it| self.member(&Resolution::Module(it), site.name()));
        matches!(found, Some(Resolution::Defined(all)) if all.iter().any(|it| std::ptr::eq(it.definition, site.definition)))
    }
}
