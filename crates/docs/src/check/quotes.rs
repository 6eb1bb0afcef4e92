//! Code blocks that quote the repository.
//!
//! A quotation may leave things out, reflow lines and add comments. It may not add or change code.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use super::Check;
use super::sentence_context::ExemptReason;
use crate::code::{FileType, Kind, Language, Outline, is_own_code, is_word, lexemes};
use crate::markdown::{Block, span};
use crate::report::Ruling::{Contradicted, NotCheckable, Verified};
use crate::report::Subject;

/// Words that introduce code that is not meant to be the file's own.
const NOT_VERBATIM: &str = "sketch pseudocode pseudo-code simplified roughly conceptually \
    essentially effectively equivalent add write create try you your";
/// Verbs that open an instruction to make a file look as the block does.
const EDITING: &str = "bump change edit modify replace set update";
/// Words that introduce a use of the code as often as the code itself.
const PERHAPS_A_USE: &str = "usage like prints output outputs run running use using call calling \
    shape pattern template generates emits produces";
/// What a quotation may not drop from the middle or the end of a line.
const MEANINGFUL: [&str; 17] = [
    "not", "!", "+", "-", "*", "/", "%", "==", "!=", "===", "!==", "<=", ">=", "&&", "||", "and",
    "or",
];
const DECLARING: [&str; 8] =
    ["def", "fn", "func", "function", "class", "struct", "interface", "impl"];

/// The share of a block's lines that a file must have for the block to count as quoting it, when
/// the page does not say that it does.
const MOSTLY: f64 = 0.6;

/// Files that one block is compared with.
const MOST_COMPARED: usize = 12;

/// A word or an operator, and its line.
type Piece<'a> = (&'a str, usize);

fn pieces(code: &str) -> Vec<Piece<'_>> {
    let lines = code.lines().enumerate();
    let all = lines.flat_map(|(line, text)| lexemes(text).map(move |(_, piece)| (piece, line + 1)));
    // Formatters disagree on these.
    all.filter(|(it, _)| !matches!(*it, ";" | "," | "\\"))
        .map(|(it, line)| (if it == "'" { "\"" } else { it }, line))
        .collect()
}

/// A file in pieces, with the places of each, so that a line is looked for only where it could start.
struct Split<'a> {
    pieces: Vec<Piece<'a>>,
    places: HashMap<&'a str, Vec<u32>>,
}

impl<'a> Split<'a> {
    fn of(code: &'a str) -> Self {
        let (pieces, mut places) = (pieces(code), HashMap::<_, Vec<_>>::new());
        pieces.iter().zip(0..).for_each(|(it, at)| places.entry(it.0).or_default().push(at));
        Self { pieces, places }
    }
}

/// The files that blocks were last compared with.
#[derive(Default)]
pub(super) struct Files<'a> {
    by_path: RefCell<HashMap<&'a str, Rc<Split<'a>>>>,
    size: Cell<usize>,
}

impl<'a> Files<'a> {
    /// Pieces that are kept, which take about 10 MB.
    const MOST_KEPT: usize = 250_000;

    fn pieces(&self, file: &'a str, outline: &'a Outline) -> Rc<Split<'a>> {
        let mut by_path = self.by_path.borrow_mut();
        if self.size.get() > Self::MOST_KEPT {
            by_path.clear();
            self.size.set(0);
        }
        let split = || {
            let all = Split::of(&outline.code);
            self.size.set(self.size.get() + all.pieces.len());
            Rc::new(all)
        };
        by_path.entry(file).or_insert_with(split).clone()
    }
}

fn is_elision(piece: &str) -> bool {
    matches!(piece, "..." | "…")
}

/// The place after the first match of a line at or after `from`.
fn find(line: &[Piece], Split { pieces: file, places }: &Split, from: usize) -> Option<usize> {
    let is_abridged = line.iter().any(|(it, _)| is_elision(it) || DECLARING.contains(it));
    let wanted: Vec<&str> = line.iter().map(|it| it.0).filter(|it| !is_elision(it)).collect();
    let reach = if is_abridged { 200 } else { 2 * wanted.len() + 8 };
    let matters = |(it, _): &Piece| {
        !is_abridged && (MEANINGFUL.contains(it) || it.starts_with(|it: char| it.is_ascii_digit()))
    };
    let starts =
        places.get(wanted.first()?).filter(|_| wanted.iter().all(|it| places.contains_key(it)))?;
    starts.iter().map(|&it| it as usize).filter(|&it| it >= from).find_map(|start| {
        let mut at = start;
        for piece in &wanted {
            let skipped = file[at..].iter().take(reach).position(|it| it.0 == *piece)?;
            if file[at..at + skipped].iter().any(matters)
                || at + skipped > start + wanted.len() + reach
            {
                return None;
            }
            at += skipped + 1;
        }
        // A line that is cut short at an operator is being reflowed, not changed.
        let is_whole = wanted.last().is_some_and(|it| it.starts_with(is_word) || *it == ")");
        let next = file.get(at).filter(|it| is_whole && it.1 == file[at - 1].1);
        (!next.is_some_and(matters)).then_some(at)
    })
}

struct Comparison<'a> {
    file: &'a str,
    matched: usize,
    /// The first line of the block that the file lacks, and whether it has it elsewhere.
    miss: Option<(usize, bool)>,
}

fn compare<'a>(lines: &[&[Piece]], quote: &str, file: &'a str, pieces: &Split) -> Comparison<'a> {
    let (mut comparison, mut at, mut previous) =
        (Comparison { file, matched: 0, miss: None }, 0, 0);
    for (index, line) in lines.iter().enumerate() {
        let number = line[0].1;
        // After a gap, the block may go on from anywhere in the file.
        let is_adjacent = number == previous + 1
            && quote.lines().nth(number - 1).is_some_and(|it| it.starts_with([' ', '\t']));
        let joined = lines.get(index + 1).map(|next| [*line, *next].concat());
        let search = |from| {
            find(line, pieces, from).or_else(|| find(joined.as_ref()?, pieces, from).map(|_| from))
        };
        match search(if is_adjacent { at } else { 0 }) {
            Some(end) => (comparison.matched, at) = (comparison.matched + 1, end),
            None => comparison.miss = comparison.miss.or(Some((number, search(0).is_some()))),
        }
        previous = number;
    }
    comparison
}

impl<'a> Check<'a, '_> {
    /// The files that the page gives as a block's origin, and whether it plainly does.
    fn origin(&self, block: &Block) -> (Vec<&'a str>, bool) {
        let first = block
            .text
            .lines()
            .next()
            .filter(|it| it.trim_start().starts_with(['#', '/', '-', '<']));
        let labels = block
            .info
            .split([' ', '=', '"', ':'])
            .chain(first.unwrap_or_default().split(' ').take(3));
        let labelled =
            labels.filter_map(span::path).flat_map(|place| self.resolve(place.path, true));
        let labelled: Vec<&str> = labelled.collect();
        if !labelled.is_empty() {
            return (labelled, true);
        }
        let intro = &*block.intro;
        let named = (0..intro.tokens.len())
            .map(|at| (at, self.files_of(&intro.tokens[at])))
            .filter(|it| !it.1.is_empty());
        let (places, files): (Vec<usize>, Vec<Vec<&str>>) = named.unzip();
        let is_plain = places.iter().any(|&at| {
            at == 0
                || intro.is_at(at - 1, "from in of ( at see")
                || intro.is_at(at + 1, ": defines contains has reads declares does is")
        });
        (files.concat(), is_plain)
    }

    pub(super) fn check_quote(&mut self, block: &Block) {
        let tag = block.tag();
        let (mut origin, is_plain) = self.origin(block);
        let language = match tag {
            "" => origin.first().and_then(|it| Language::of(it)),
            tag => Language::named(tag).or(Language::of(tag)),
        };
        let Some(language) = language.filter(|it| it.file_type() != FileType::Prose) else {
            return;
        };
        let is_same = |file: &&str| match language {
            Language::Data => file.rsplit('.').next().is_some_and(|it| {
                tag.is_empty() || it.replace("yml", "yaml") == tag.replace("yml", "yaml")
            }),
            _ => Language::of(file).is_some_and(|it| it.is_like(language)),
        };
        origin.retain(is_same);
        // A shell block is nearly always commands to type, and a data block a sample.
        if origin.is_empty() && matches!(language, Language::Script | Language::Data) {
            return;
        }
        // Lines that are drawn make a diagram.
        if tag.is_empty() && block.text.contains(['└', '├', '│']) {
            return;
        }
        let quote = Outline::new(language, block.text.clone());
        let pieces = pieces(&quote.code);
        let lines = pieces
            .chunk_by(|a, b| a.1 == b.1)
            .filter(|line| line.iter().any(|it| it.0.starts_with(is_word) && it.0 != "pass"));
        let lines: Vec<&[Piece]> = lines.collect();
        let defined: Vec<_> = quote
            .definitions
            .iter()
            .filter(|it| {
                it.owner.is_none()
                    && !it.is_local
                    && (it.kind != Kind::Value || span::is_constant(&it.name))
            })
            .collect();
        let mut candidates = origin.clone();
        if candidates.is_empty() {
            let definers = defined.iter().flat_map(|it| self.repository.holders(&it.name).take(5));
            // A file that lacks the block's rarest name is not what it quotes.
            let rarest = pieces
                .iter()
                .map(|it| it.0)
                .filter(|it| self.repository.holders(it).next().is_some());
            let rarest =
                rarest.min_by_key(|it| self.repository.holders(it).count()).unwrap_or_default();
            let cited = self.repository.holders(rarest).filter(|it| self.cited.contains(it));
            candidates.extend(cited.chain(definers).filter(is_same));
        }
        let comparisons = self.outlines(&candidates).take(MOST_COMPARED).map(|(file, outline)| {
            compare(&lines, &block.text, file, &self.shared.quoted.pieces(file, outline))
        });
        let comparisons: Vec<Comparison> = comparisons.collect();
        let best = comparisons.iter().rev().max_by_key(|it| it.matched);
        let Some(title) =
            lines.first().and_then(|line| block.text.lines().nth(line[0].1 - 1)).map(str::trim)
        else {
            return;
        };
        let Some(&Comparison { file, matched, miss }) = best else {
            return self.rule(
                Subject::Quote,
                block.line,
                title,
                NotCheckable("the page cites no file that it could be from".into()),
            );
        };
        let Some((number, is_elsewhere)) = miss else {
            defined.iter().for_each(|it| self.rely_on(file, &it.name));
            return self.rule(
                Subject::Quote,
                block.line,
                title,
                Verified(format!("{file} has it")),
            );
        };

        // The block was the file's own text until a change that is not yet committed.
        let was_quoted = is_own_code(file)
            && self.history.pending_texts(file).into_iter().any(|text| {
                compare(&lines, &block.text, file, &Split::of(&Outline::of_file(file, text).code))
                    .miss
                    .is_none()
            });
        let is_mostly_there = matched >= 2 && matched as f64 >= MOSTLY * lines.len() as f64;
        let redefines = (self.is_about_repository && self.cited.contains(&file) || was_quoted)
            && self.repository.outline(file).is_some_and(|outline| {
                defined.iter().any(|it| {
                    it.name != "main"
                        && outline.named(&it.name).any(|own| own.kind == it.kind && !own.is_local)
                })
            });
        // A guide also says "in `app.py`" of a file that the reader is to write.
        let is_attributed = is_plain
            && !origin.is_empty()
            && (self.is_about_repository || is_mostly_there && is_own_code(file))
            && (!tag.is_empty() && language != Language::Script
                || matched > 0
                || !defined.is_empty());
        // A block of settings that has little in common with the file is a sample for the reader's own.
        let is_sample = language == Language::Data && !is_mostly_there && !self.page.is_in_wiki;
        let is_illustration = is_sample && !was_quoted
            || block.intro.has(NOT_VERBATIM)
            || block.intro.is_at(0, EDITING)
            || block.intro.has(PERHAPS_A_USE) && !redefines && !(is_attributed && is_mostly_there)
            || block.info.contains("example")
            || block.text.lines().next().is_some_and(|it| {
                ["example", "pseudo", "simplified", "sketch", "usage"]
                    .iter()
                    .any(|cue| it.to_lowercase().contains(cue))
                    && !quote.code.starts_with(it)
            });
        let exempt_reason =
            block.intro.intro_exemption().or(is_illustration.then_some(ExemptReason::Example));
        let written = block.text.lines().nth(number - 1).unwrap_or_default().trim();
        let ruling = match exempt_reason {
            Some(exempt_reason) => NotCheckable(exempt_reason.reason().into()),
            None if !(is_attributed
                || redefines
                || is_mostly_there && self.page.is_in_wiki && self.cited.contains(&file)) =>
            {
                NotCheckable("the page does not say that it is quoted from a file".into())
            }
            None if language == Language::Data && written.contains(": <") => {
                NotCheckable(ExemptReason::Example.reason().into())
            }
            None if is_elsewhere => Contradicted(format!(
                "The quoted line `{written}` is in {file}, but not in this order."
            )),
            None => {
                let own = self
                    .repository
                    .outline(file)
                    .into_iter()
                    .flat_map(|it| it.code.lines())
                    .map(str::trim);
                let hint =
                    super::suggestion(written, own.filter(|it| it.len() <= 2 * written.len()));
                Contradicted(format!("The quoted line `{written}` is not in {file}.{hint}"))
            }
        };
        self.rule(Subject::Quote, block.line + number - 1, written, ruling);
    }
}
