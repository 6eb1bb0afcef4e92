//! Writes an edited tree back, with the original lines for all that did not change.

use super::{Node, Value};

/// `text` changed to mean `new`, which is an edited copy of its tree. Gives nothing if that cannot
/// be done without changing the meaning of something else.
pub(crate) fn splice(text: &str, new: &Node, newline: &str) -> Option<String> {
    let old = Node::parse(text).ok()?;
    if old == *new {
        return Some(text.into());
    }
    let mut writer =
        Writer { lines: text.split_inclusive('\n').collect(), newline, out: "".into() };
    let end = writer.lines.len() + 1;
    if writer.is_block(&old) {
        writer.copy(1, old.line);
        writer.collection(&old, new, end);
    } else {
        writer.copy(1, if old.value == Value::Null { end } else { old.line });
        new.entries().iter().for_each(|(key, value)| writer.entry("", key, value));
    }
    (Node::parse(&writer.out).ok()? == *new).then_some(writer.out)
}

struct Writer<'a> {
    lines: Vec<&'a str>,
    newline: &'a str,
    out: String,
}

/// The entries of a map, or the items of a list.
fn children(node: &Node) -> Vec<(Option<&Node>, &Node)> {
    match &node.value {
        Value::Map(entries) => entries.iter().map(|(key, value)| (Some(key), value)).collect(),
        Value::List(items) => items.iter().map(|item| (None, item)).collect(),
        Value::Null | Value::Text(_) => Vec::new(),
    }
}

impl Writer<'_> {
    fn line(&self, number: usize) -> &str {
        self.lines.get(number.wrapping_sub(1)).copied().unwrap_or_default()
    }

    fn before(&self, node: &Node) -> String {
        self.line(node.line).chars().take(node.column).collect()
    }

    fn is_block(&self, node: &Node) -> bool {
        let first = self.line(node.line).chars().nth(node.column);
        !children(node).is_empty() && !matches!(first, Some('[' | '{' | '*'))
    }

    fn copy(&mut self, from: usize, to: usize) {
        for number in from..to {
            self.end_line();
            let line = self.lines[number - 1];
            self.out.push_str(line);
        }
    }

    fn end_line(&mut self) {
        if !self.out.is_empty() && !self.out.ends_with('\n') {
            self.out.push_str(self.newline);
        }
    }

    fn write(&mut self, line: &str) {
        self.end_line();
        self.out.extend([line, self.newline]);
    }

    /// The line after the last one in `from..to` that is more than a comment.
    fn content_end(&self, from: usize, to: usize) -> usize {
        let indent = |number| self.line(number).len() - self.line(number).trim_start().len();
        // A `#` that is indented further may be the text of a block scalar.
        let filler = |number| {
            let line = self.line(number).trim();
            line.is_empty() || line.starts_with('#') && indent(number) <= indent(from)
        };
        (from..to).rfind(|&number| !filler(number)).map_or(from, |last| last + 1)
    }

    /// Writes the lines of a block collection, from its first child up to `end`.
    fn collection(&mut self, old: &Node, new: &Node, end: usize) {
        let (olds, news) = (children(old), children(new));
        let start = |(key, value): (Option<&Node>, &Node)| key.unwrap_or(value).line;
        let last_content = self.content_end(old.line, end);
        for (at, &(old_key, old_value)) in olds.iter().enumerate() {
            let from = start((old_key, old_value));
            let to = olds.get(at + 1).map_or(last_content, |&next| start(next));
            let content = self.content_end(from, to);
            match news.iter().find(|&&child| start(child) == from) {
                Some(&(key, value)) if key == old_key && value == old_value => {
                    self.copy(from, content);
                }
                Some(&(key, value)) => {
                    self.changed((old_key, old_value), (key, value), from, content);
                }
                None => {}
            }
            self.copy(content, to);
        }
        let (key, value) = olds[0];
        let prefix = key.map_or_else(|| self.before(value), |key| " ".repeat(key.column));
        for (key, value) in news.into_iter().filter(|&child| start(child) == 0) {
            self.child(&prefix, key, value);
        }
        self.copy(last_content, end);
    }

    fn changed(
        &mut self,
        (old_key, old): (Option<&Node>, &Node),
        (key, new): (Option<&Node>, &Node),
        from: usize,
        to: usize,
    ) {
        let prefix = self.before(old_key.unwrap_or(old));
        if self.is_block(old) && !children(new).is_empty() {
            if let Some(renamed) = key.filter(|_| key != old_key) {
                self.write(&format!("{prefix}{}:", flow(renamed)));
                self.copy(from + 1, old.line);
            } else {
                self.copy(from, old.line);
            }
            return self.collection(old, new, to);
        }
        let line = self.line(from).trim_end();
        let comment = line.rfind(" #").filter(|&at| !line[at..].contains(['"', '\'', ']']));
        let comment = comment.map(|at| line[line[..at].trim_end().len()..].to_owned());
        self.child(&prefix, key, new);
        if let Some(comment) = comment {
            self.out.insert_str(self.out.len() - self.newline.len(), &comment);
        }
    }

    fn child(&mut self, prefix: &str, key: Option<&Node>, value: &Node) {
        match (key, value.entries()) {
            (Some(key), _) => self.entry(prefix, key, value),
            (None, []) => self.write(&format!("{prefix}{}", flow(value))),
            (None, entries) => {
                let indent = " ".repeat(prefix.len());
                for (at, (key, value)) in entries.iter().enumerate() {
                    self.entry(if at == 0 { prefix } else { &indent }, key, value);
                }
            }
        }
    }

    fn entry(&mut self, prefix: &str, key: &Node, value: &Node) {
        let children = children(value);
        if !children.iter().any(|(key, child)| key.is_some() || !child.entries().is_empty()) {
            return self.write(&format!("{prefix}{}: {}", flow(key), flow(value)));
        }
        self.write(&format!("{prefix}{}:", flow(key)));
        let indent = " ".repeat(prefix.len() + 2);
        for (key, child) in children {
            self.child(&format!("{indent}{}", if key.is_some() { "" } else { "- " }), key, child);
        }
    }
}

fn flow(node: &Node) -> String {
    match &node.value {
        Value::Null => "null".into(),
        Value::Text(text) => {
            let reserved = ["null", "true", "false", "yes", "no", "on", "off"];
            let plain = text.starts_with(char::is_alphabetic)
                && !text.ends_with(' ')
                && text.chars().all(|it| it.is_alphanumeric() || " -_./".contains(it))
                && !reserved.contains(&text.to_lowercase().as_str());
            if plain { text.clone() } else { serde_json::Value::from(text.as_str()).to_string() }
        }
        Value::List(items) => {
            format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", "))
        }
        Value::Map(entries) => {
            let entries = entries.iter().map(|(key, it)| format!("{}: {}", flow(key), flow(it)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
    }
}
