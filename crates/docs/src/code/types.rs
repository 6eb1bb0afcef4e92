//! What a type has, through its bases, and what a function or a constructor takes.

use super::{Kind, Language, Parameter, Repository, Site, Takes, is_own_code, offsets};

/// Bases from outside the repository that add no member but those which come with the language.
const PLAIN_BASES: &str = "object ABC Generic Protocol Enum IntEnum StrEnum TypedDict NamedTuple BaseModel \
    Exception BaseException ValueError RuntimeError TypeError KeyError Error str int Debug Clone Copy Default \
    PartialEq Eq PartialOrd Ord Hash Display From Drop Send Sync Serialize Deserialize";
/// Decorators that leave a function its parameters, and a class its members.
const PLAIN_DECORATORS: &str = "staticmethod classmethod overload abstractmethod contextmanager \
    asynccontextmanager cache lru_cache override deprecated final dataclass define frozen total_ordering \
    runtime_checkable";
/// Bases and decorators that make a constructor from a class's fields.
const RECORDS: &str = "dataclass define frozen BaseModel NamedTuple TypedDict";
/// Ancestors that are followed. It ends a cycle.
const MOST_ANCESTORS: usize = 64;

fn lists(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|it| it == name)
}

/// A type and the types that it inherits from.
pub(crate) struct Ancestry<'a> {
    /// The type itself comes first. Rust's `impl` blocks are among them.
    pub(crate) own: Vec<Site<'a>>,
    /// The bases that the repository does not define.
    pub(crate) outside: Vec<&'a str>,
}

impl Ancestry<'_> {
    /// Whether the type has no members but those that the repository shows.
    pub(crate) fn is_closed(&self) -> bool {
        let is_plain = |it: &Site| {
            !it.definition.is_open
                && it.definition.decorators.iter().all(|it| lists(PLAIN_DECORATORS, it))
        };
        // Java's and C#'s `Exception` have members of their own.
        let has_plain_bases = !matches!(
            self.own[0].outline.language,
            Language::Java | Language::CSharp | Language::Cpp
        );
        self.own.iter().all(is_plain)
            && self.outside.iter().all(|it| has_plain_bases && lists(PLAIN_BASES, it))
    }
}

pub(crate) struct Signature<'a> {
    pub(crate) site: Site<'a>,
    pub(crate) parameters: Vec<Parameter<'a>>,
    /// No decorator or base can have changed the parameters.
    pub(crate) is_certain: bool,
}

impl<'a> Signature<'a> {
    pub(crate) fn takes(&self, takes: Takes) -> bool {
        self.parameters.iter().any(|it| it.takes == takes)
    }

    pub(crate) fn named(&self, name: &str) -> Option<&Parameter<'a>> {
        self.parameters.iter().find(|it| it.name == name)
    }
}

fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |it| it.0)
}

impl Repository<'_> {
    /// The types of this name that code in a file means by it.
    fn types_from<'a>(&'a self, user: Site<'a>, name: &str) -> Vec<Site<'a>> {
        let mut types = self.definitions(name);
        types.retain(|it| {
            it.definition.is_type()
                && it.outline.language.is_like(user.outline.language)
                && !std::ptr::eq(it.definition, user.definition)
                && is_own_code(it.file) >= is_own_code(user.file)
        });
        if types.iter().any(|it| it.file == user.file) {
            types.retain(|it| it.file == user.file);
        }
        types
    }

    pub(crate) fn ancestry<'a>(&'a self, of: Site<'a>) -> Ancestry<'a> {
        let (mut found, mut next) = (Ancestry { own: vec![of], outside: Vec::new() }, 0);
        while let Some(&site) = found.own.get(next).filter(|_| next < MOST_ANCESTORS) {
            next += 1;
            let mut more = Vec::new();
            if site.outline.language == Language::Rust && site.definition.is_type() {
                let files = self.holders(site.name()).filter(|it| it.ends_with(".rs"));
                let blocks = files.flat_map(|it| self.sites(it));
                more.extend(blocks.filter(|it| {
                    it.definition.kind == Kind::Extension && it.name() == site.name()
                }));
            }
            for base in &site.definition.bases {
                let types = self.types_from(site, base);
                found.outside.extend(types.is_empty().then_some(base.as_str()));
                more.extend(types);
            }
            more.retain(|new| {
                !found.own.iter().any(|old| std::ptr::eq(old.definition, new.definition))
            });
            found.own.extend(more);
        }
        found
    }

    /// The definitions of a member, the nearest in the ancestry first.
    pub(crate) fn members<'a>(&'a self, ancestry: &Ancestry<'a>, name: &str) -> Vec<Site<'a>> {
        let named = self.definitions(name);
        let of = |owner: &Site<'a>| {
            let is_owned = |it: &Site| it.definition.owner.as_deref() == Some(owner.name());
            let inside = owner
                .outline
                .named(name)
                .filter(|it| owner.definition.bytes.contains(&it.bytes.start));
            let inside =
                inside.filter(|it| it.is_visible()).map(|definition| Site { definition, ..*owner });
            // These languages also define members outside the type's own text.
            let apart = named.iter().copied().filter(|it| match owner.outline.language {
                Language::Python | Language::Rust | Language::Java => false,
                Language::Go => folder(it.file) == folder(owner.file),
                language => it.outline.language.is_like(language),
            });
            inside.chain(apart).filter(is_owned).collect::<Vec<_>>()
        };
        ancestry.own.iter().flat_map(of).collect()
    }

    /// Whether a type may have a member that no definition shows: its text has the word as one,
    /// or other code assigns it.
    pub(crate) fn may_have(&self, ancestry: &Ancestry, name: &str) -> bool {
        let is_inside = |it: &Site| {
            let (text, start) = (it.text(), it.definition.bytes.start);
            offsets(text, name).any(|at| {
                text[..at].ends_with("self.")
                    || text[..at].ends_with("this.")
                    || it.outline.is_in_string(start + at) && text[..at].ends_with(['"', '\''])
                    || it.outline.language != Language::Python
                        && !text[..at].ends_with('.')
                        && !it.outline.is_in_string(start + at)
            })
        };
        let is_assigned = |file: &str| {
            let code = self.outline(file).map_or("", |it| it.code.as_str());
            offsets(code, name).any(|at| {
                let owner = code[..at].strip_suffix('.');
                owner.is_some_and(|it| !it.ends_with("self") && !it.ends_with("this"))
                    && code[at + name.len()..].starts_with(" = ")
            })
        };
        let is_dynamic =
            matches!(ancestry.own[0].outline.language, Language::Python | Language::Tsx);
        let is_shared = |it: &Site| {
            let mut around =
                it.outline.definitions.iter().filter(|outer| outer.kind == Kind::Interface);
            it.outline.language == Language::Rust
                && around.any(|outer| outer.bytes.contains(&it.definition.bytes.start))
        };
        ancestry.own.iter().any(is_inside)
            || is_dynamic && self.holders(name).filter(|it| is_own_code(it)).any(is_assigned)
            // A trait may be implemented for every type.
            || self.definitions(name).iter().any(is_shared)
    }

    /// What a call of a function or a type may be given. An overloaded one has several.
    pub(crate) fn signatures<'a>(&'a self, site: Site<'a>) -> Vec<Signature<'a>> {
        let of_function = |site: Site<'a>| {
            let is_certain =
                site.definition.decorators.iter().all(|it| lists(PLAIN_DECORATORS, it))
                    && !(site.outline.language.is_like(Language::Tsx)
                        && site.text().contains("arguments"));
            Some(Signature {
                site,
                parameters: site.outline.parameters(site.definition)?,
                is_certain,
            })
        };
        // `old_name = new_name` takes what the function does.
        let aliased = site
            .outline
            .expression(site.definition)
            .filter(|_| site.definition.kind == Kind::Value)
            .and_then(|name| {
                site.outline
                    .named(name)
                    .find(|it| it.kind == Kind::Function && it.owner == site.definition.owner)
            });
        if let Some(definition) = aliased {
            return Vec::from_iter(of_function(Site { definition, ..site }));
        }
        if site.definition.kind != Kind::Type {
            return Vec::from_iter(of_function(site));
        }
        let ancestry = self.ancestry(site);
        let name = match site.outline.language {
            Language::Python => "__init__",
            Language::TypeScript | Language::Tsx => "constructor",
            Language::Ruby => "initialize",
            Language::Java | Language::CSharp | Language::Cpp => site.name(),
            _ => return Vec::new(),
        };
        if ancestry.own.iter().any(|it| it.text().contains("def __new__")) {
            return Vec::new();
        }
        let is_record = |it: &Site| it.definition.decorators.iter().any(|it| lists(RECORDS, it));
        let has_fields = ancestry.own.iter().any(is_record)
            || ancestry.outside.iter().any(|it| lists(RECORDS, it));
        for owner in &ancestry.own {
            let inside = |it: &Site| {
                it.name() == name
                    && it.definition.kind == Kind::Function
                    && it.definition.owner.as_deref() == Some(owner.name())
            };
            let constructors: Vec<_> =
                self.sites(owner.file).filter(inside).filter_map(of_function).collect();
            if !constructors.is_empty() {
                let is_certain = ancestry.own[0]
                    .definition
                    .decorators
                    .iter()
                    .all(|it| lists(PLAIN_DECORATORS, it))
                    && (std::ptr::eq(owner.definition, site.definition) || ancestry.is_closed());
                return constructors
                    .into_iter()
                    .map(|it| Signature { is_certain: it.is_certain && is_certain, ..it })
                    .collect();
            } else if is_record(owner) {
                break;
            }
        }
        let fields = ancestry.own.iter().rev().flat_map(|owner| {
            let own = self.sites(owner.file).filter(|it| {
                it.definition.kind == Kind::Value
                    && it.definition.owner.as_deref() == Some(owner.name())
            });
            own.filter(|it| !it.text().starts_with("self.")).map(|it| Parameter {
                name: it.name(),
                annotation: None,
                default: it.outline.expression(it.definition),
                takes: Takes::One,
                is_optional: false,
            })
        });
        let is_strict = |it: &Site| {
            !["alias", "extra", "validator"]
                .iter()
                .any(|word| offsets(it.text(), word).next().is_some())
        };
        let is_certain = ancestry.is_closed() && ancestry.own.iter().all(is_strict);
        Vec::from_iter(has_fields.then(|| Signature {
            site,
            parameters: fields.collect(),
            is_certain,
        }))
    }
}
