//! A page's Markdown as sentences, code blocks and waivers.

use std::ops::RangeInclusive;
use std::rc::Rc;

use pulldown_cmark::{
    CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd, TextMergeWithOffset,
};

use super::dialects::{attributes, unindented};
use super::sentence::word_length;
use super::{Form, Link, Page, Sentence, Token, citations};
use crate::code::{FileType, Language};

/// Tokens of one sentence. Checks look along it from each token, so an endless one is cut.
const LONGEST_SENTENCE: usize = 400;
/// Bytes of a citation, or of words in quotation marks that are read as one value.
const LONGEST_QUOTED: usize = 120;
/// What a comment starts with to waive a finding.
const WAIVER: &str = "veri-ignore";

#[derive(Clone, Debug)]
pub(crate) struct Block {
    /// What follows the opening fence.
    pub(crate) info: String,
    pub(crate) text: String,
    /// The line of its first line of code.
    pub(crate) line: usize,
    /// The sentence or heading just before it.
    pub(crate) intro: Rc<Sentence>,
}

/// `<!-- veri-ignore `old_name` why -->`.
#[derive(Clone, Debug)]
pub(crate) struct Waiver {
    /// Its own line or, if it stands alone, the paragraph, list, table or block after it.
    pub(crate) lines: RangeInclusive<usize>,
    /// What the finding is about. Without it, the first finding is waived.
    pub(crate) about: Option<String>,
    pub(crate) reason: String,
}

#[derive(Default)]
pub(crate) struct Prose {
    pub(crate) sentences: Vec<Rc<Sentence>>,
    pub(crate) blocks: Vec<Block>,
    pub(crate) waivers: Vec<Waiver>,
}

/// A list or a table that the text is in.
#[derive(Default)]
struct Nesting {
    intro: Option<Rc<Sentence>>,
    /// The first sentence of the item that is open.
    item: Option<Rc<Sentence>>,
    is_list: bool,
}

#[derive(Default)]
struct Reader {
    prose: Prose,
    open: Sentence,
    last: Option<Rc<Sentence>>,
    nestings: Vec<Nesting>,
    in_row: bool,
    in_contributors: bool,
    is_struck_out: bool,
    line: usize,
    /// The waivers at the end of the list that wait for the next block.
    waiting: usize,
}

impl Block {
    /// The first word after the fence: `python` of `python title="a.py"`.
    pub(crate) fn tag(&self) -> &str {
        self.info
            .trim_start_matches(['{', '.', ' '])
            .split([' ', ',', ':', '{', '}'])
            .next()
            .unwrap_or_default()
    }
}

impl Reader {
    fn push(&mut self, form: Form, text: &str) {
        let last = self.open.tokens.iter().rfind(|it| it.form != Form::Citation);
        let has_ended = last.is_some_and(|it| it.is(". ! ? 。"));
        let trails = form == Form::Citation || text == ")";
        if has_ended && !trails && !self.in_row && !self.open.is_heading
            || self.open.tokens.len() >= LONGEST_SENTENCE
        {
            self.close();
            self.open.previous = self.last.as_deref().map(Sentence::alone);
        }
        let word = if form == Form::Word {
            text.to_lowercase().replace('’', "'")
        } else {
            String::new()
        };
        let (line, is_struck_out) = (self.line, self.is_struck_out);
        self.open.tokens.push(Token {
            form,
            text: text.into(),
            word,
            line,
            is_struck_out,
            is_label: false,
        });
    }

    fn close(&mut self) {
        let (columns, headings) = (self.open.columns.clone(), self.open.headings.clone());
        let mut sentence = std::mem::replace(
            &mut self.open,
            Sentence { columns, headings, ..Sentence::default() },
        );
        if sentence.tokens.is_empty() {
            return;
        }
        sentence.item = self.nestings.iter().rev().take(2).find_map(|it| it.item.clone());
        if let Some(nesting) = self.nestings.last_mut() {
            sentence.intro = nesting.intro.clone();
            sentence.starts_item = nesting.is_list && nesting.item.is_none();
            if sentence.starts_item {
                nesting.item = Some(sentence.alone());
            }
        }
        self.last = Some(Rc::new(sentence));
        self.prose.sentences.extend(self.last.clone());
    }

    fn text(&mut self, text: &str) {
        let mut rest = text.trim_start();
        while let Some(first) = rest.chars().next() {
            let enclosed = |close: &[char]| {
                let inner = &rest[first.len_utf8()..];
                inner[..inner.floor_char_boundary(LONGEST_QUOTED)].find(close)?;
                inner.split_once(close)
            };
            rest = match first {
                '[' if let Some((ids, after)) =
                    enclosed(&[']']).filter(|it| it.0.starts_with('@')) =>
                {
                    citations(&format!("[{ids}]")).for_each(|id| self.push(Form::Citation, id));
                    after
                }
                '"' | '“' if let Some((quoted, after)) = enclosed(&['"', '”']) => {
                    self.push(Form::Quoted, quoted);
                    after
                }
                '\'' if let Some((quoted, after)) = enclosed(&['\'']).filter(|it| {
                    !it.0.contains(' ') && !it.1.starts_with(char::is_alphanumeric)
                }) =>
                {
                    self.push(Form::Quoted, quoted);
                    after
                }
                _ => {
                    let (word, after) = rest.split_at(word_length(rest));
                    let is_path = word.contains('/')
                        && Language::of(word.split(':').next().unwrap_or(word))
                            .is_some_and(|it| it.file_type() == FileType::Code);
                    let form = match word {
                        _ if word.contains("://") => Form::Address,
                        _ if is_path && word.starts_with(char::is_lowercase) => Form::Code,
                        _ => Form::Word,
                    };
                    self.push(form, word);
                    after
                }
            }
            .trim_start();
        }
    }

    fn heading(&mut self, level: usize) {
        let title = self.open.alone();
        Rc::make_mut(&mut self.open.headings).retain(|&(above, _)| above < level);
        self.close();
        Rc::make_mut(&mut self.open.headings).push((level, title));
    }

    fn enter(&mut self, is_list: bool) {
        self.close();
        let ends_open = |it: &&Sentence| {
            it.tokens.iter().rfind(|it| it.form != Form::Citation).is_some_and(|it| it.is(":"))
        };
        let intro = self.last.as_deref().filter(ends_open).map(Sentence::alone);
        self.nestings.push(Nesting { intro, item: None, is_list });
    }

    /// `label` are the events between a link's start and its end.
    fn link(&mut self, link_type: LinkType, address: &str, label: &[Event]) {
        let (mut words, mut has_code) = (String::new(), false);
        for event in label {
            match event {
                Event::Code(code) => {
                    self.push(Form::Code, code.trim());
                    self.open
                        .tokens
                        .iter_mut()
                        .next_back()
                        .into_iter()
                        .for_each(|it| it.is_label = true);
                    has_code = true;
                }
                Event::Start(Tag::Image { link_type, dest_url, .. }) => {
                    self.link(*link_type, dest_url, &[])
                }
                Event::Text(text) => words.push_str(text),
                _ => {}
            }
        }
        let is_wikilink = matches!(link_type, LinkType::WikiLink { .. });
        match link_type {
            LinkType::Email => self.push(Form::Address, address),
            _ if self.in_contributors && address.starts_with('#') => {}
            _ => self.push(
                Form::Link(Link { address: address.into(), is_wikilink }),
                if has_code { "" } else { &words },
            ),
        }
    }

    fn html(&mut self, html: &str) {
        let first = self.line;
        let mut offset = 0;
        for (number, part) in html.split("<!--").enumerate() {
            let (comment, tags) =
                if number == 0 { ("", part) } else { part.split_once("-->").unwrap_or((part, "")) };
            let line_at = |at: usize| first + html[..at].matches('\n').count();
            if let Some(rest) =
                comment.trim().strip_prefix(WAIVER).filter(|it| !it.starts_with('-'))
            {
                let rest = rest.trim_start_matches([':', ' ']);
                let named = rest.strip_prefix('`').and_then(|it| it.split_once('`'));
                let reason = named.map_or(rest, |it| it.1).trim_start_matches([':', ' ']).into();
                let line = line_at(offset);
                self.prose.waivers.push(Waiver {
                    lines: line..=line,
                    about: named.map(|it| it.0.into()),
                    reason,
                });
                self.waiting += usize::from(self.open.tokens.is_empty() && !self.in_row);
            }
            // The table of All Contributors gives each badge an anchor that is not meant to lead anywhere.
            if let Some(mark) = comment.trim().strip_prefix("ALL-CONTRIBUTORS-LIST:") {
                self.in_contributors = mark.starts_with("START");
            }
            for (at, address) in attributes(tags, "href").chain(attributes(tags, "src")) {
                self.line = line_at(offset + part.len() - tags.len() + at);
                self.link(LinkType::Inline, address, &[]);
            }
            offset += part.len() + "<!--".len();
        }
    }

    /// Gives the waivers that stand alone the block that ends at this line.
    fn start_block(&mut self, last_line: usize) {
        for waiver in self.prose.waivers.iter_mut().rev().take(std::mem::take(&mut self.waiting)) {
            waiver.lines = *waiver.lines.start()..=last_line;
        }
    }
}

impl Prose {
    pub(crate) fn of(page: &Page) -> Self {
        let mut options =
            Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_FOOTNOTES;
        options.set(Options::ENABLE_WIKILINKS, page.has_wikilinks);
        let body = unindented(page.body());
        let breaks: Vec<usize> = body.match_indices('\n').map(|it| it.0).collect();
        let first_line = page.text[..page.body_start].matches('\n').count() + 1;
        let line_at = |offset: usize| first_line + breaks.partition_point(|&at| at < offset);
        let mut reader = Reader::default();
        if let Some((line, summary)) = &page.summary {
            reader.line = *line;
            for (at, piece) in summary.split('`').enumerate() {
                if at % 2 == 1 { reader.push(Form::Code, piece) } else { reader.text(piece) }
            }
            reader.close();
        }
        let mut events =
            TextMergeWithOffset::new(Parser::new_ext(&body, options).into_offset_iter());
        while let Some((event, bytes)) = events.next() {
            reader.line = line_at(bytes.start);
            if matches!(&event, Event::Start(tag) if *tag != Tag::HtmlBlock) {
                reader.start_block(line_at(bytes.end.saturating_sub(1)));
            }
            match event {
                Event::Text(text) => reader.text(&text),
                // MyST's {ref}`a label` is no code.
                Event::Code(_) if body[..bytes.start].ends_with('}') => {}
                Event::Code(code) => reader.push(Form::Code, code.trim()),
                Event::InlineHtml(tag) if &*tag == "<code>" => {
                    if let Some((Event::Text(code), _)) = events.next() {
                        reader.push(Form::Code, code.trim());
                    }
                }
                Event::InlineHtml(html) => reader.html(&html),
                Event::Start(Tag::HtmlBlock) => {
                    reader.close();
                    reader.html(&body[bytes]);
                    reader.close();
                }
                Event::Start(
                    ref tag @ (Tag::Link { link_type, ref dest_url, .. }
                    | Tag::Image { link_type, ref dest_url, .. }),
                ) => {
                    let end = Event::End(tag.to_end());
                    let label: Vec<Event> =
                        events.by_ref().map(|it| it.0).take_while(|it| *it != end).collect();
                    reader.link(link_type, dest_url, &label);
                }
                Event::Start(Tag::CodeBlock(kind)) => {
                    reader.close();
                    let parts = events.by_ref().map_while(|it| {
                        if let Event::Text(text) = it.0 { Some(text.to_string()) } else { None }
                    });
                    let (info, line) = match kind {
                        CodeBlockKind::Fenced(info) => (info.to_string(), reader.line + 1),
                        CodeBlockKind::Indented => (String::new(), reader.line),
                    };
                    let intro = reader.last.take().unwrap_or_else(|| Rc::new(reader.open.clone()));
                    reader.prose.blocks.push(Block { info, text: parts.collect(), line, intro });
                }
                Event::Start(Tag::Strikethrough) => reader.is_struck_out = true,
                Event::End(TagEnd::Strikethrough) => reader.is_struck_out = false,
                Event::Start(Tag::Heading { .. }) => {
                    reader.close();
                    reader.open.is_heading = true;
                }
                Event::End(TagEnd::Heading(level)) => reader.heading(level as usize),
                Event::Start(tag @ (Tag::List(_) | Tag::Table(_))) => {
                    reader.enter(matches!(tag, Tag::List(_)))
                }
                Event::End(TagEnd::List(_) | TagEnd::Table) => {
                    reader.nestings.pop();
                    reader.open.columns = Rc::default();
                }
                Event::Start(Tag::Item) => {
                    reader.nestings.last_mut().into_iter().for_each(|it| it.item = None)
                }
                Event::Start(Tag::TableHead | Tag::TableRow) => reader.in_row = true,
                Event::End(TagEnd::TableCell) => reader.push(Form::Word, "|"),
                Event::End(end @ (TagEnd::TableHead | TagEnd::TableRow)) => {
                    let cells = reader.open.written().to_lowercase();
                    reader.close();
                    reader.in_row = false;
                    if end == TagEnd::TableHead {
                        reader.open.columns =
                            Rc::new(cells.split('|').map(|it| it.trim().into()).collect());
                    }
                }
                // `Default: 3` is a line of its own in many references.
                Event::SoftBreak | Event::HardBreak
                    if body[bytes.end..].trim_start_matches([' ', '*']).starts_with("Default") =>
                {
                    reader.close()
                }
                Event::End(TagEnd::Paragraph | TagEnd::Item) => reader.close(),
                _ => {}
            }
        }
        reader.close();
        reader.prose
    }
}
