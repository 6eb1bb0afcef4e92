//! Outlines from tree-sitter's syntax trees. The grammars name their nodes much alike, so one walk
//! serves them all.

use std::ops::Range;

use tree_sitter::{Node, Parser};

use super::outline::{Definition, Kind, Presence, Zone};

/// Definitions inside one another. Below this depth a file is data.
const DEEPEST: usize = 32;

fn kind_of(node: Node) -> Option<Kind> {
    Some(match node.kind() {
        "function_item"
        | "function_signature_item"
        | "macro_definition"
        | "function_definition"
        | "function_declaration"
        | "generator_function_declaration"
        | "function_signature"
        | "method_definition"
        | "method_signature"
        | "abstract_method_signature"
        | "method_declaration"
        | "method_elem"
        | "constructor_declaration"
        | "method"
        | "singleton_method"
        | "local_function_statement"
        | "preproc_function_def" => Kind::Function,
        "declaration" | "field_declaration" if declares_function(node) => Kind::Function,
        "struct_item"
        | "enum_item"
        | "union_item"
        | "type_item"
        | "class_definition"
        | "class_declaration"
        | "abstract_class_declaration"
        | "enum_declaration"
        | "type_alias_declaration"
        | "type_spec"
        | "type_alias"
        | "record_declaration"
        | "struct_declaration"
        | "annotation_type_declaration"
        | "class"
        | "type_definition"
        | "alias_declaration" => Kind::Type,
        "struct_specifier" | "class_specifier" | "enum_specifier" | "union_specifier" => {
            node.child_by_field_name("body").map(|_| Kind::Type)?
        }
        "trait_item" | "interface_declaration" | "module" => Kind::Interface,
        "impl_item" => Kind::Extension,
        "const_item"
        | "static_item"
        | "enum_variant"
        | "field_declaration"
        | "assignment"
        | "variable_declarator"
        | "public_field_definition"
        | "property_signature"
        | "enum_assignment"
        | "assignment_expression"
        | "const_spec"
        | "var_spec"
        | "enum_constant"
        | "enum_member_declaration"
        | "property_declaration"
        | "preproc_def"
        | "init_declarator"
        | "enumerator" => Kind::Value,
        "pair" => Kind::Key,
        _ => return None,
    })
}

fn declarators(node: Node) -> impl Iterator<Item = Node> {
    std::iter::successors(node.child_by_field_name("declarator"), |it| {
        it.child_by_field_name("declarator")
            .or_else(|| it.named_child(0).filter(|_| it.kind() == "reference_declarator"))
    })
}

fn declares_function(node: Node) -> bool {
    declarators(node).any(|it| it.kind() == "function_declarator")
}

fn zone_of(node: Node) -> Option<Presence> {
    match node.kind() {
        "comment" | "line_comment" | "block_comment" => Some(Presence::InComment),
        // A string that is a whole statement is Python's documentation.
        "expression_statement" if node.child_count() == 1 && node.child(0)?.kind() == "string" => {
            Some(Presence::InComment)
        }
        "string_content"
        | "string_fragment"
        | "interpreted_string_literal"
        | "raw_string_literal"
        | "multiline_string_fragment"
        | "string_literal_content"
        | "verbatim_string_literal"
        | "heredoc_content"
        | "jsx_text"
        | "regex" => Some(Presence::InString),
        _ => None,
    }
}

/// The last name in `a::b::Name<T>`, `self.name`, `*Name` or `"name"`, and the one before it.
fn last_names(text: &str) -> Option<(&str, Option<&str>)> {
    let plain = text.split(['<', '[', '(']).next()?;
    let mut names = plain.rsplit(|it| !super::is_word(it)).filter(|it| !it.is_empty());
    Some((names.next()?, names.next().filter(|_| plain.contains("::"))))
}

/// Each name that a node defines, with its value.
fn names<'a>(node: Node<'a>, kind: Kind) -> Vec<(Node<'a>, Option<Range<usize>>)> {
    let field = |names: &[&str]| names.iter().find_map(|name| node.child_by_field_name(name));
    let named = |list: Node<'a>| list.named_children(&mut list.walk()).collect::<Vec<_>>();
    let after_equals =
        || node.children(&mut node.walk()).find(|it| it.kind() == "=")?.next_named_sibling();
    let value = after_equals().or_else(|| field(&["value", "right", "default_value"]));
    let value = value.filter(|_| matches!(kind, Kind::Value | Kind::Key));
    let mut names: Vec<Node> =
        node.children_by_field_name("name", &mut node.walk()).filter(Node::is_named).collect();
    match field(&["left", "key"]) {
        _ if kind == Kind::Extension => names.extend(field(&["type"])),
        Some(left) if matches!(left.kind(), "pattern_list" | "left_assignment_list") => {
            names = named(left)
        }
        Some(left)
            if !matches!(
                left.kind(),
                "subscript" | "subscript_expression" | "element_reference"
            ) =>
        {
            names = vec![left]
        }
        _ if names.is_empty() => {
            names.extend(declarators(node).last().filter(|it| it.kind() != "variable_declarator"))
        }
        _ => {}
    }
    let values = match value {
        Some(list) if names.len() > 1 => named(list),
        other => other.into_iter().collect(),
    };
    let fits = values.len() == names.len();
    let mut values = values.into_iter().filter(|_| fits).map(|it| it.byte_range());
    names.retain(|name| !name.kind().ends_with("_pattern"));
    names.into_iter().map(|name| (name, values.next())).collect()
}

/// The nodes that list what a type extends or implements.
const HERITAGE: [&str; 8] = [
    "argument_list",
    "superclass",
    "class_heritage",
    "base_list",
    "base_class_clause",
    "extends_type_clause",
    "super_interfaces",
    "extends_interfaces",
];

fn is_function(node: Node) -> bool {
    matches!(node.kind(), "arrow_function" | "function_expression" | "generator_function")
}

fn bases(node: Node, text: &str) -> Vec<String> {
    let of = |node: Node| &text[node.byte_range()];
    let mut lists: Vec<&str> = node
        .named_children(&mut node.walk())
        .filter(|it| HERITAGE.contains(&it.kind()))
        .map(of)
        .collect();
    lists.extend(node.child_by_field_name("trait").map(of));
    let attributes = std::iter::successors(node.prev_named_sibling(), Node::prev_named_sibling);
    let attributes =
        attributes.take_while(|it| matches!(it.kind(), "attribute_item" | "line_comment"));
    lists.extend(attributes.filter_map(|it| of(it).split_once("derive(")?.1.split(')').next()));
    if node.kind() == "type_spec" {
        // Go embeds a type by writing it alone on a line.
        let lines =
            of(node).lines().skip(1).map(|it| it.split(['`', '/']).next().unwrap_or(it).trim());
        lists.extend(lines.filter(|it| !it.contains([' ', '\t', '(', '}'])));
    }
    let lists = lists.into_iter().flat_map(|it| it.split(" implements "));
    let lists =
        lists.map(|it| it.strip_prefix('(').and_then(|it| it.strip_suffix(')')).unwrap_or(it));
    let items = lists.flat_map(|it| super::split_list(it.trim_start_matches(['<', ':'])));
    let names = items.filter(|it| !it.1.contains('=')).filter_map(|it| last_names(it.1));
    names.map(|it| it.0.into()).collect()
}

fn decorators(node: Node, text: &str) -> Vec<String> {
    let holder = node.parent().filter(|it| it.kind() == "decorated_definition").unwrap_or(node);
    let mut cursor = holder.walk();
    let all = holder.named_children(&mut cursor).filter(|it| it.kind() == "decorator");
    all.filter_map(|it| Some(last_names(&text[it.byte_range()])?.0.into())).collect()
}

/// What is between the brackets of a function's parameters.
fn parameters(function: Node, text: &str) -> Option<Range<usize>> {
    let mut holders = [function].into_iter().chain(declarators(function));
    let list = holders.find_map(|it| {
        it.child_by_field_name("parameters").or(it.child_by_field_name("parameter"))
    });
    let bytes = list?.byte_range();
    let is_bracketed = text[bytes.clone()].starts_with('(') && text[bytes.clone()].ends_with(')');
    Some(if is_bracketed { bytes.start + 1..bytes.end - 1 } else { bytes })
}

/// Whether a type can have members that neither its own definition nor its bases show.
fn is_open(node: Node, text: &str) -> bool {
    let written = &text[node.byte_range()];
    let is_dynamic =
        ["__getattr", "setattr(", "metaclass", "__dict__", "Object.assign(this", "partial ", "]: "];
    match node.kind() {
        "type_spec" => !written.contains("struct {") && !written.contains("interface {"),
        "struct_item" | "enum_item" | "impl_item" => written.contains("!("),
        "trait_item" => written.contains("!(") || written.contains("! {"),
        "class_definition" => is_dynamic[..4].iter().any(|it| written.contains(it)),
        "class" | "module" => true,
        _ => {
            node.child_by_field_name("body").is_none()
                || is_dynamic[4..].iter().any(|it| written.contains(it))
        }
    }
}

/// The kind of a name that is a definition by its place alone: a variant with no value, or an
/// item inside one of Rust's macros.
fn bare_kind(node: Node, parent: &str, previous: &str) -> Option<Kind> {
    match (node.kind(), parent, previous) {
        ("property_identifier", "enum_body", _) => Some(Kind::Value),
        ("shorthand_property_identifier", ..) => Some(Kind::Key),
        ("identifier", "token_tree", "struct" | "enum" | "trait") => Some(Kind::Type),
        ("identifier", "token_tree", "fn") => Some(Kind::Function),
        _ => None,
    }
}

/// What a node defines. `around` are the definitions that it is in, from the outermost.
fn define(
    node: Node,
    kind: Kind,
    text: &str,
    around: &[&Definition],
    in_body: bool,
) -> Vec<Definition> {
    let assigned = ["value", "right"].iter().find_map(|it| node.child_by_field_name(it));
    let function = assigned.filter(|it| is_function(*it));
    let receiver = node
        .child_by_field_name("receiver")
        .map(|it| text[it.byte_range()].trim_matches(['(', ')']));
    let definitions = names(node, kind).into_iter().filter_map(|(name, value)| {
        let written = &text[name.byte_range()];
        let (name, scope) = last_names(written)?;
        let is_field = ["self.", "this.", "@"].iter().any(|it| written.starts_with(it))
            && written.matches('.').count() < 2;
        let prototype = written.split_once(".prototype.").map(|it| it.0);
        let is_export = written.contains("exports.");
        let is_member = written.contains('.') && !is_field && !is_export && prototype.is_none();
        let is_quoted = written.starts_with(['"', '\'']);
        if node.kind() == "assignment_expression" && !written.contains('.')
            || is_quoted && written.len() != name.len() + 2
            || kind == Kind::Key && written.starts_with('[')
        {
            return None;
        }
        let mut outer = around.iter().rev().filter(|it| it.bytes != node.byte_range());
        let outer = match is_field {
            true => outer.clone().find(|it| it.kind != Kind::Function).or(outer.next()),
            false => outer.next(),
        };
        let holder = written.rsplit('.').nth(1).filter(|_| is_member);
        let owner = scope.or(prototype).or(holder).or(receiver.and_then(last_names).map(|it| it.0));
        let is_typelike = matches!(kind, Kind::Type | Kind::Interface | Kind::Extension);
        let is_import = assigned.is_some_and(|it| text[it.byte_range()].starts_with("require("));
        Some(Definition {
            name: name.into(),
            kind: if function.is_some() && !(in_body && kind == Kind::Key) {
                Kind::Function
            } else {
                kind
            },
            owner: owner.or(outer.map(|it| it.name.as_str())).map(String::from),
            bytes: node.byte_range(),
            value,
            parameters: parameters(function.unwrap_or(node), text),
            bases: if is_typelike { bases(node, text) } else { Vec::new() },
            decorators: if is_typelike || kind == Kind::Function {
                decorators(node, text)
            } else {
                Vec::new()
            },
            is_local: is_import || in_body && !is_field && prototype.is_none(),
            is_open: is_typelike && is_open(node, text),
        })
    });
    definitions.collect()
}

pub(super) fn outline(
    grammar: &tree_sitter::Language,
    text: &str,
) -> Option<(Vec<Zone>, Vec<Definition>)> {
    let mut parser = Parser::new();
    parser.set_language(grammar).ok()?;
    let tree = parser.parse(text, None)?;
    let (mut zones, mut definitions) = (Vec::new(), Vec::<Definition>::new());
    // The definitions around the cursor, and the function bodies around it.
    let (mut around, mut bodies) = (Vec::<usize>::new(), Vec::<Range<usize>>::new());
    let (mut cursor, mut parents, mut previous) = (tree.walk(), vec![""], "");
    loop {
        let node = cursor.node();
        let (start, zone) = (node.start_byte(), node.is_named().then(|| zone_of(node)).flatten());
        zones.extend(zone.map(|zone| (node.byte_range(), zone)));
        while around.pop_if(|at| definitions[*at].bytes.end <= start).is_some() {}
        while bodies.pop_if(|body| body.end <= start).is_some() {}
        let in_body = bodies.first().is_some_and(|body| body.start <= start);
        let kind =
            node.is_named().then(|| kind_of(node)).flatten().filter(|_| around.len() < DEEPEST);
        if let Some(kind) = kind {
            let outer: Vec<&Definition> = around.iter().map(|&at| &definitions[at]).collect();
            for definition in define(node, kind, text, &outer, in_body) {
                around.push(definitions.len());
                definitions.push(definition);
            }
        } else if let Some(kind) = bare_kind(node, parents[parents.len() - 1], previous) {
            let outer = around.last().map(|&at| &definitions[at]).filter(|_| kind != Kind::Type);
            let (owner, name) = (outer.map(|it| it.name.clone()), &text[node.byte_range()]);
            definitions.push(Definition {
                owner,
                is_local: in_body,
                ..Definition::plain(name, kind, node.byte_range())
            });
        }
        let is_tests = node.kind() == "mod_item" && text[node.byte_range()].starts_with("mod test");
        if kind == Some(Kind::Function) || is_function(node) || is_tests {
            bodies.extend(node.child_by_field_name("body").map(|body| body.byte_range()));
        }
        previous = node.kind();
        if zone.is_none() && cursor.goto_first_child() {
            parents.push(previous);
            continue;
        }
        while !cursor.goto_next_sibling() {
            parents.pop();
            if !cursor.goto_parent() {
                return Some((zones, definitions));
            }
        }
    }
}
