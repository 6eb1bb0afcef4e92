//! Headings, tables and lines, set for a terminal or as Markdown.

use std::fmt::Write;

use unicode_width::UnicodeWidthStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Text,
    Markdown,
}

pub(super) struct Page {
    style: Style,
    pub(super) text: String,
}

impl Page {
    pub(super) fn new(style: Style, title: &str) -> Self {
        let mut page = Self { style, text: String::new() };
        page.put(if style == Style::Markdown { "# " } else { "" }, title);
        page
    }

    /// Names and reasons come from users and models. They stay text, on one line.
    fn plain(&self, text: &str) -> String {
        let mut plain = String::new();
        for character in text.chars() {
            match character {
                _ if character.is_control() => plain.push(' '),
                '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '&' | '~' | '$'
                    if self.style == Style::Markdown =>
                {
                    plain.extend(['\\', character]);
                }
                _ => plain.push(character),
            }
        }
        plain
    }

    fn put(&mut self, mark: &str, text: &str) {
        let text = self.plain(text);
        let _ = writeln!(self.text, "{mark}{text}");
    }

    pub(super) fn heading(&mut self, text: &str) {
        match self.style {
            Style::Text => self.put("\n", text),
            Style::Markdown => {
                self.put("\n## ", text);
                self.text.push('\n');
            }
        }
    }

    pub(super) fn item(&mut self, text: &str) {
        self.put(if self.style == Style::Markdown { "- " } else { "  - " }, text);
    }

    pub(super) fn note(&mut self, text: &str) {
        self.put(if self.style == Style::Markdown { "\n" } else { "  " }, text);
    }

    /// The first row is the header. The first column is set to the left, and the others to the right.
    pub(super) fn table(&mut self, rows: &[Vec<String>]) {
        let plain = |row: &Vec<String>| row.iter().map(|cell| self.plain(cell)).collect();
        let mut rows: Vec<Vec<String>> = rows.iter().map(plain).collect();
        let width = |column: usize| rows.iter().map(|row| row[column].width()).fold(3, usize::max);
        let widths: Vec<usize> = (0..rows[0].len()).map(width).collect();
        let [start, between, end] = match self.style {
            Style::Text => ["  ", "  ", ""],
            Style::Markdown => {
                let rule = |(column, width): (usize, &usize)| {
                    "-".repeat(width - 1) + if column == 0 { "-" } else { ":" }
                };
                rows.insert(1, widths.iter().enumerate().map(rule).collect());
                ["| ", " | ", " |"]
            }
        };
        for row in rows {
            let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, width))| {
                let space = " ".repeat(width - cell.width());
                if column == 0 { format!("{cell}{space}") } else { format!("{space}{cell}") }
            });
            let _ = writeln!(self.text, "{start}{}{end}", cells.collect::<Vec<_>>().join(between));
        }
    }
}
