//! YAML as a tree that knows its lines. Scalars stay text, so a commit such as `1e10234` survives.

mod splice;

use std::collections::{HashMap, HashSet};

use saphyr_parser::{Event, Parser, ScalarStyle};
use serde::{Deserialize, Serialize};

pub(crate) use splice::splice;

/// Levels of nesting. Front matter has three.
const DEEPEST: usize = 32;
/// Bytes that aliases may copy. A few lines of them can otherwise fill the memory.
const MOST_COPIED: usize = 1 << 20;

#[derive(Clone, Debug, Default)]
pub(crate) struct Node {
    pub(crate) value: Value,
    /// From 1; 0 for a node that an edit made.
    pub(crate) line: usize,
    /// In characters, from 0.
    column: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Value {
    #[default]
    Null,
    Text(String),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

/// Why a file cannot be read, and where.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Flaw {
    /// From 1.
    pub line: usize,
    pub message: String,
}

impl Flaw {
    pub(crate) fn new(line: usize, message: impl Into<String>) -> Self {
        Self { line, message: message.into() }
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl From<Value> for Node {
    fn from(value: Value) -> Self {
        Self { value, ..Self::default() }
    }
}

impl From<&str> for Node {
    fn from(text: &str) -> Self {
        Value::Text(text.into()).into()
    }
}

impl Node {
    pub(crate) fn parse(text: &str) -> Result<Self, Flaw> {
        // Each open collection, with its anchor and its children so far.
        let mut open: Vec<(Node, usize, Vec<Node>)> = Vec::new();
        let mut anchors: HashMap<usize, Node> = HashMap::new();
        let (mut root, mut copied) = (Node::default(), 0);
        for event in Parser::new_from_str(text) {
            let (event, span) = event.map_err(|it| Flaw::new(it.marker().line(), it.info()))?;
            let (line, column) = (span.start.line(), span.start.col());
            let here = |value| Node { value, line, column };
            let (node, anchor) = match event {
                Event::Scalar(text, style, anchor, _) => {
                    let null = style == ScalarStyle::Plain && matches!(&*text, "" | "~" | "null");
                    (here(if null { Value::Null } else { Value::Text(text.into()) }), anchor)
                }
                Event::Alias(anchor) => {
                    let node = anchors.get(&anchor).cloned().unwrap_or_default();
                    copied += node.size();
                    (here(node.value), 0)
                }
                Event::SequenceStart(anchor, _) => {
                    open.push((here(Value::List(Vec::new())), anchor, Vec::new()));
                    continue;
                }
                Event::MappingStart(anchor, _) => {
                    open.push((here(Value::Map(Vec::new())), anchor, Vec::new()));
                    continue;
                }
                Event::SequenceEnd | Event::MappingEnd => {
                    let Some((node, anchor, children)) = open.pop() else { continue };
                    (node.filled(children)?, anchor)
                }
                _ => continue,
            };
            if open.len() > DEEPEST || copied > MOST_COPIED {
                return Err(Flaw::new(line, "it nests too deeply or has too many aliases"));
            }
            if anchor != 0 {
                anchors.insert(anchor, node.clone());
            }
            match open.last_mut() {
                Some((_, _, children)) => children.push(node),
                None => root = node,
            }
        }
        Ok(root)
    }

    fn filled(mut self, children: Vec<Node>) -> Result<Self, Flaw> {
        let Value::Map(entries) = &mut self.value else {
            return Ok(Self { value: Value::List(children), ..self });
        };
        let (mut children, mut known) = (children.into_iter(), HashSet::new());
        while let Some((key, value)) = children.next().zip(children.next()) {
            if let Value::Text(name) = &key.value
                && !known.insert(name.clone())
            {
                return Err(Flaw::new(key.line, format!("the key {name:?} appears twice")));
            }
            entries.push((key, value));
        }
        Ok(self)
    }

    fn size(&self) -> usize {
        size_of::<Self>()
            + match &self.value {
                Value::List(items) => items.iter().map(Self::size).sum(),
                Value::Map(entries) => entries.iter().map(|(key, it)| key.size() + it.size()).sum(),
                Value::Text(text) => text.len(),
                Value::Null => 0,
            }
    }

    /// Its items or entries.
    pub(crate) fn len(&self) -> usize {
        if let Value::List(items) = &self.value { items.len() } else { self.entries().len() }
    }

    /// A copy to add to another file.
    pub(crate) fn unplaced(&self) -> Self {
        self.value.clone().into()
    }

    pub(crate) fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text) => Some(text.trim()).filter(|text| !text.is_empty()),
            _ => None,
        }
    }

    pub(crate) fn entries(&self) -> &[(Node, Node)] {
        if let Value::Map(entries) = &self.value { entries } else { &[] }
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Node> {
        self.entries().iter().find(|(name, _)| name.text() == Some(key)).map(|(_, value)| value)
    }

    pub(crate) fn text_of(&self, key: &str) -> Option<&str> {
        self.get(key)?.text()
    }

    /// The items under a key. One value alone counts as a list of one.
    pub(crate) fn items_of(&self, key: &str) -> &[Node] {
        match self.get(key) {
            Some(Node { value: Value::List(items), .. }) => items,
            None | Some(Node { value: Value::Null, .. }) => &[],
            Some(only) => std::slice::from_ref(only),
        }
    }

    /// The value under a key, which is added if need be.
    pub(crate) fn entry(&mut self, key: &str) -> &mut Node {
        if !matches!(self.value, Value::Map(_)) {
            self.value = Value::Map(Vec::new());
        }
        let Value::Map(entries) = &mut self.value else { unreachable!("made a map above") };
        let at = entries.iter().position(|(name, _)| name.text() == Some(key));
        let at = at.unwrap_or_else(|| {
            entries.push((key.into(), Node::default()));
            entries.len() - 1
        });
        &mut entries[at].1
    }

    /// This node's items, which makes it a list.
    pub(crate) fn items_mut(&mut self) -> &mut Vec<Node> {
        self.value = match std::mem::take(&mut self.value) {
            Value::Null => Value::List(Vec::new()),
            Value::Text(text) => Value::List(text.split(',').map(|it| it.trim().into()).collect()),
            list @ Value::List(_) => list,
            other => Value::List(vec![other.into()]),
        };
        let Value::List(items) = &mut self.value else { unreachable!("made a list above") };
        items
    }
}
