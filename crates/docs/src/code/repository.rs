//! A tree's code, with an index of its words. A file is parsed when it is first needed.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use super::manifests::normal;
use super::{
    Definition, FileType, Flag, Kind, Language, Manifest, Outline, Parameter, Presence, Runner,
    Value, words,
};
use crate::tree::Tree;

/// Files that are parsed in search of one word. A word that more of them have is a common one.
const MOST_PARSED: usize = 400;
/// Bytes of a data file whose words are indexed. A larger one is a data set or a lock file.
const LARGEST_DATA: usize = 128 << 10;
/// Bytes of the longest name. A longer word is a hash or encoded data.
const LONGEST_WORD: usize = 80;
/// Bytes to the line, on average, above which a file is minified.
const MINIFIED: usize = 500;
/// Constants that one value may be defined through. It ends a cycle.
const LONGEST_CHAIN: usize = 6;

/// A word's first byte in lower case, and its length.
type Shape = (u8, usize);

/// A definition, and the file that has it.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub(crate) file: &'a str,
    pub(crate) outline: &'a Outline,
    pub(crate) definition: &'a Definition,
}

impl<'a> Site<'a> {
    /// `src/a.py:12`.
    pub(crate) fn place(self) -> String {
        format!("{}:{}", self.file, self.outline.line_at(self.definition.bytes.start))
    }

    pub(crate) fn text(self) -> &'a str {
        &self.outline.code[self.definition.bytes.clone()]
    }

    pub(crate) fn name(self) -> &'a str {
        &self.definition.name
    }
}

pub(crate) fn is_vendored(path: &str) -> bool {
    let marks = [
        "vendor",
        "vendored",
        "_vendor",
        "third_party",
        "third-party",
        "thirdparty",
        "node_modules",
    ];
    path.split('/').any(|part| marks.contains(&part))
}

/// Whether a file is the product's own, and no test, example or copy of another project.
pub(crate) fn is_own_code(path: &str) -> bool {
    const FOLDERS: [&str; 23] = [
        "test",
        "tests",
        "__tests__",
        "spec",
        "testdata",
        "fixtures",
        "example",
        "examples",
        "benches",
        "benchmark",
        "benchmarks",
        "docs",
        "doc",
        "docs_src",
        "documentation",
        "samples",
        "demo",
        "demos",
        "completions",
        "dist",
        "e2e",
        "integration_tests",
        "archive",
    ];
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    let is_test = name.starts_with("test_")
        || ["_test.", "-test.", "-tests.", ".test.", ".test-d.", ".spec.", "_spec.", "conftest."]
            .iter()
            .any(|it| name.contains(it));
    // In Java, `com/example` is a package.
    let folder = folder.split("/main/").next().unwrap_or(folder);
    let is_aside = folder.split('/').enumerate().any(|(at, part)| {
        // .NET has projects such as `Shop.Tests.Unit` and `Shop.WebDemo`.
        let endings = ["Tests", "Demo", "Samples", "Examples", "Benchmarks"];
        let is_side_project = part.split('.').any(|it| endings.iter().any(|end| it.ends_with(end)));
        (FOLDERS.contains(&part) || part == ".almanac" || is_side_project)
            && (!part.starts_with("doc") || at == 0 && !name.ends_with(".go"))
    });
    !is_test && !is_aside && !path.starts_with("build/lib/") && !is_vendored(path)
}

pub(crate) struct Repository<'t> {
    pub(crate) tree: &'t Tree,
    /// The tree's plain files, in order.
    files: Vec<&'t str>,
    /// For each file, whether it is the product's own.
    is_own: Vec<bool>,
    outlines: Vec<OnceCell<Option<Box<Outline>>>>,
    /// The files that have each word: the product's code first, then other code, then data.
    holders: HashMap<Box<str>, Vec<u32>>,
    /// Every file and folder, by the last part of its path.
    by_name: HashMap<&'t str, BTreeSet<&'t str>>,
    /// The name of each folder of code, and of each source file without its extension.
    modules: HashSet<String>,
    /// The product's Go files, by their folder with a final slash.
    go_sources: HashMap<&'t str, Vec<&'t str>>,
    pub(crate) manifests: Vec<Manifest<'t>>,
    /// The number of the product's manifest of each name.
    packages: HashMap<String, usize>,
    /// The manifest that installs each program.
    programs: HashMap<String, &'t str>,
    /// The words, by their shape.
    by_shape: OnceCell<HashMap<Shape, Vec<Box<str>>>>,
    dependencies: HashSet<String>,
    /// The files that define a word, and those with the strongest sign of it, as they were asked for.
    sightings: RefCell<HashMap<String, Rc<Sightings>>>,
}

#[derive(Default)]
struct Sightings {
    /// Each as the number of a file, and of a definition in it.
    definitions: Vec<(u32, usize)>,
    /// The files in which it is a parameter.
    takers: Vec<u32>,
    /// The strongest sign in the product's own files, and the first file that gives it.
    strongest: Option<(Presence, u32)>,
}

impl<'t> Repository<'t> {
    pub(crate) fn read(tree: &'t Tree) -> Self {
        let files: Vec<&str> = tree.files().collect();
        let file_type = |path: &str| Language::of(path).map_or(FileType::Data, Language::file_type);
        let is_read = |path: &str| file_type(path) != FileType::Prose && !is_vendored(path);
        let mut order: Vec<u32> =
            (0..).zip(&files).filter(|it| is_read(it.1)).map(|it| it.0).collect();
        order.sort_by_cached_key(|&at| {
            (file_type(files[at as usize]), !is_own_code(files[at as usize]))
        });

        let (mut holders, mut manifests) = (HashMap::<Box<str>, Vec<u32>>::new(), Vec::new());
        let mut dependencies = HashSet::new();
        for at in order {
            let path = files[at as usize];
            let size = tree.place(path).and_then(|it| it.metadata().ok()).map_or(0, |it| it.len());
            if file_type(path) == FileType::Data && size as usize > LARGEST_DATA {
                continue;
            }
            let Ok(text) = tree.read(path) else { continue };
            manifests.extend(Manifest::parse(path, &text));
            if path.rsplit('/').next().is_some_and(|it| it.starts_with("requirements")) {
                let names =
                    text.lines().filter_map(|it| it.split(['=', '>', '<', '~', '[', ' ']).next());
                dependencies.extend(names.map(|it| it.to_lowercase().replace('-', "_")));
            }
            if text.len() > MINIFIED * (text.matches('\n').count() + 10) {
                continue;
            }
            let is_name = |it: &&str| it.len() <= LONGEST_WORD && !it.starts_with(char::is_numeric);
            for word in words(&text).filter(is_name) {
                match holders.get_mut(word) {
                    Some(files) if files.last() == Some(&at) => {}
                    Some(files) => files.push(at),
                    None => drop(holders.insert(word.into(), vec![at])),
                }
            }
        }

        let mut by_name = HashMap::<&str, BTreeSet<&str>>::new();
        for path in tree.under("") {
            let mut start = 0;
            for end in path.match_indices('/').map(|it| it.0).chain([path.len()]) {
                by_name.entry(&path[start..end]).or_default().insert(&path[..end]);
                start = end + 1;
            }
        }
        let code = files.iter().filter(|it| file_type(it) == FileType::Code && is_own_code(it));
        let modules = code.flat_map(|it| it.split('/')).filter_map(|it| it.split('.').next());
        let modules: HashSet<String> = modules.map(|it| it.replace('-', "_")).collect();
        manifests.sort_by_key(|it| it.folder().len());
        dependencies.extend(manifests.iter().flat_map(Manifest::dependencies));
        dependencies.retain(|name| {
            name.len() > 2
                && !modules.contains(name)
                && !manifests.iter().any(|it| it.is_named(name))
        });
        let (outlines, sightings) =
            (files.iter().map(|_| OnceCell::new()).collect(), RefCell::default());
        let own = manifests
            .iter()
            .enumerate()
            .rev()
            .filter(|it| is_own_code(it.1.path) && !it.1.name.is_empty());
        let packages = own.map(|(at, it)| (normal(&it.name), at)).collect();
        let programs = manifests
            .iter()
            .rev()
            .flat_map(|it| it.programs().map(|name| (name.into(), it.path)))
            .collect();
        let mut go_sources = HashMap::<&str, Vec<&str>>::new();
        for &file in files.iter().filter(|it| it.ends_with(".go") && is_own_code(it)) {
            go_sources
                .entry(&file[..file.rfind('/').map_or(0, |at| at + 1)])
                .or_default()
                .push(file);
        }
        Self {
            go_sources,
            is_own: files.iter().map(|it| is_own_code(it)).collect(),
            packages,
            programs,
            by_shape: OnceCell::new(),
            tree,
            files,
            outlines,
            holders,
            by_name,
            modules,
            manifests,
            dependencies,
            sightings,
        }
    }

    fn outline_at(&self, at: u32) -> Option<(&'t str, &Outline)> {
        let path = self.files[at as usize];
        let read = || self.tree.read(path).ok().map(|text| Box::new(Outline::of_file(path, text)));
        Some((path, self.outlines[at as usize].get_or_init(read).as_ref()?))
    }

    /// A plain file's path as the tree has it, and its outline.
    pub(crate) fn file(&self, path: &str) -> Option<(&'t str, &Outline)> {
        self.outline_at(self.files.binary_search(&path).ok()? as u32)
    }

    pub(crate) fn outline(&self, path: &str) -> Option<&Outline> {
        self.file(path).map(|it| it.1)
    }

    /// Every definition of a file.
    pub(crate) fn sites(&self, path: &str) -> impl Iterator<Item = Site<'_>> + use<'_> {
        self.file(path).into_iter().flat_map(|(file, outline)| {
            outline.definitions.iter().map(move |definition| Site { file, outline, definition })
        })
    }

    fn numbers(&self, word: &str) -> &[u32] {
        // A flag or a target is found by the rarest of its words.
        let lists = words(word).map(|it| self.holders.get(it).map_or(&[][..], Vec::as_slice));
        lists.min_by_key(|it| it.len()).unwrap_or_default()
    }

    /// The files that have a word, if only in a comment. Markdown is left out.
    pub(crate) fn holders(&self, word: &str) -> impl Iterator<Item = &'t str> + use<'_, 't> {
        self.numbers(word).iter().map(|&at| self.files[at as usize])
    }

    pub(crate) fn vocabulary(&self) -> impl Iterator<Item = &str> {
        self.holders.keys().map(|it| &**it)
    }

    /// The words that start with the same letter, in either case, and are about as long.
    pub(crate) fn words_like(&self, word: &str) -> impl Iterator<Item = &str> {
        let shape =
            |word: &str| (word.bytes().next().unwrap_or(0).to_ascii_lowercase(), word.len());
        let by_shape = self.by_shape.get_or_init(|| {
            let mut all = HashMap::<_, Vec<_>>::new();
            self.holders.keys().for_each(|it| all.entry(shape(it)).or_default().push(it.clone()));
            all
        });
        let (first, length) = shape(word);
        let lists = (length.saturating_sub(2)..=length + 2)
            .filter_map(move |it| by_shape.get(&(first, it)));
        lists.flatten().map(|it| &**it)
    }

    /// The product's declarations of a long flag, each with its file.
    pub(crate) fn flags(&self, flag: &str) -> Vec<(&'t str, &Outline, &Flag)> {
        let spellings = super::flag_spellings(flag);
        let numbers: BTreeSet<u32> = spellings
            .iter()
            .flat_map(|it| self.numbers(it).iter().take(MOST_PARSED))
            .copied()
            .collect();
        let files = numbers
            .into_iter()
            .filter(|&at| self.is_own[at as usize])
            .filter_map(|at| self.outline_at(at));
        let code = files.filter(|it| it.1.language.file_type() == FileType::Code);
        let all = code
            .flat_map(|(file, outline)| outline.flags().iter().map(move |it| (file, outline, it)));
        all.filter(|it| it.2.name == flag).collect()
    }

    fn sightings(&self, word: &str) -> Rc<Sightings> {
        if let Some(known) = self.sightings.borrow().get(word) {
            return known.clone();
        }
        let mut found = Sightings::default();
        for &at in self.numbers(word).iter().take(MOST_PARSED) {
            // Tests are many, and are read only for a word that the product does not define.
            let is_own = self.is_own[at as usize];
            let read = (is_own || found.definitions.is_empty()).then(|| self.outline_at(at));
            let Some((_, outline)) = read.flatten() else { continue };
            let named = outline.definitions.iter().enumerate().filter(|it| it.1.name == word);
            let is_code = |it: &Definition| {
                it.kind != Kind::Target && outline.language.file_type() == FileType::Code
            };
            found
                .definitions
                .extend(named.filter(|it| it.1.is_visible() && is_code(it.1)).map(|it| (at, it.0)));
            if is_own {
                found.takers.extend(outline.taking(word).next().map(|_| at));
                let presence = outline.presence(word).max(Presence::InComment);
                if found.strongest.is_none_or(|it| it.0 < presence) {
                    found.strongest = Some((presence, at));
                }
            }
        }
        self.sightings.borrow_mut().entry(word.into()).or_insert(Rc::new(found)).clone()
    }

    /// The product's definitions of a name that other code can see or, if it has none, a test's or an example's.
    pub(crate) fn definitions(&self, name: &str) -> Vec<Site<'_>> {
        self.definitions_in(name, |_| true)
    }

    pub(crate) fn own_definitions(&self, name: &str) -> Vec<Site<'_>> {
        self.definitions_in(name, |at| self.is_own[at as usize])
    }

    fn definitions_in(&self, name: &str, is_read: impl Fn(u32) -> bool) -> Vec<Site<'_>> {
        let site = |&(at, number): &(u32, usize)| {
            let (file, outline) = self.outline_at(at)?;
            Some(Site { file, outline, definition: &outline.definitions[number] })
        };
        self.sightings(name)
            .definitions
            .iter()
            .filter(|it| is_read(it.0))
            .filter_map(site)
            .collect()
    }

    /// The product's functions that have a parameter of this name, each with the parameter.
    pub(crate) fn taking<'a>(
        &'a self,
        name: &str,
    ) -> impl Iterator<Item = (Site<'a>, Parameter<'a>)> {
        let files =
            self.sightings(name).takers.clone().into_iter().filter_map(|at| self.outline_at(at));
        files.flat_map(move |(file, outline)| {
            outline
                .taking(name)
                .map(move |(definition, it)| (Site { file, outline, definition }, it))
        })
    }

    /// The strongest sign of a word in the product's own files, and the first file that gives it.
    pub(crate) fn presence(&self, word: &str) -> (Presence, &'t str) {
        let (presence, file) = match self.sightings(word).strongest {
            Some((presence, at)) => (presence, self.files[at as usize]),
            None => (Presence::Absent, ""),
        };
        match self.numbers(word).len() > MOST_PARSED && word.chars().all(super::is_word) {
            true => (presence.max(Presence::Used), file),
            false => (presence, file),
        }
    }

    /// The value of an expression in a file, through the constants that it names.
    pub(crate) fn value(&self, outline: &Outline, expression: &str) -> Option<Value> {
        self.value_within(outline, expression, LONGEST_CHAIN)
    }

    fn value_within(&self, outline: &Outline, expression: &str, steps: usize) -> Option<Value> {
        Value::of(expression, &|name| {
            let near = outline.named(name).filter(|it| !it.is_local && it.kind == Kind::Value);
            let mut named: Vec<_> = near.map(|it| (outline, it)).collect();
            if named.is_empty() && !name.contains(char::is_lowercase) {
                named.extend(
                    self.own_definitions(name).iter().map(|it| (it.outline, it.definition)),
                );
            }
            let [(outline, only)] = named[..] else { return None };
            self.value_within(outline, outline.expression(only)?, steps.checked_sub(1)?)
        })
    }

    pub(super) fn go_files(&self, folder: &str) -> impl Iterator<Item = &'t str> + use<'_, 't> {
        self.go_sources.get(folder).into_iter().flatten().copied()
    }

    pub(crate) fn is_module(&self, name: &str) -> bool {
        self.modules.contains(name)
    }

    /// The files or folders whose path is or ends with this one, as when a page leaves out `src/`.
    pub(crate) fn ending_with(&self, tail: &str) -> Vec<&'t str> {
        let tail = tail.trim_end_matches('/');
        let named =
            tail.rsplit('/').next().and_then(|it| self.by_name.get(it)).into_iter().flatten();
        let fits = |path: &&str| {
            path.strip_suffix(tail).is_some_and(|it| it.is_empty() || it.ends_with('/'))
        };
        named.copied().filter(fits).collect()
    }

    /// The files that give a runner its targets, from the root down.
    pub(crate) fn task_files(&self, runner: Runner) -> Vec<&'t str> {
        let names = Runner::FILES.iter().filter(|it| it.1 == runner);
        let mut files: Vec<&str> =
            names.flat_map(|it| self.ending_with(it.0)).filter(|it| !is_vendored(it)).collect();
        files.retain(|it| {
            runner != Runner::Tox || self.sites(it).any(|it| it.definition.kind == Kind::Target)
        });
        files.sort_by_key(|it| it.matches('/').count());
        files
    }

    /// Whether a manifest lists a package of this name, in lower case, that is not the project's own.
    pub(crate) fn depends_on(&self, name: &str) -> bool {
        self.dependencies.contains(&name.replace(['-', '.'], "_"))
    }

    /// The project's own package of this name.
    pub(crate) fn package(&self, name: &str) -> Option<&Manifest<'t>> {
        self.packages.get(&normal(name)).map(|&at| &self.manifests[at])
    }

    /// The manifest that says that the project installs a program.
    pub(crate) fn installer(&self, program: &str) -> Option<&'t str> {
        self.programs.get(program).copied()
    }
}
