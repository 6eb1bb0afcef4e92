//! Outlines from tree-sitter's syntax trees. The grammars name their nodes much alike, so one walk
//! serves them all.

use std::ops::Range;

use tree_sitter::{Node, Parser};

use super::outline::{Definition, Kind, Presence, Zone};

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
        | "pair"
        | "const_spec"
        | "var_spec"
        | "enum_constant"
        | "enum_member_declaration"
        | "property_declaration"
        | "preproc_def"
        | "init_declarator"
        | "enumerator"
        | "default_parameter"
        | "typed_default_parameter" => Kind::Value,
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
    let value = value.filter(|_| kind == Kind::Value);
    let mut names: Vec<Node> =
        node.children_by_field_name("name", &mut node.walk()).filter(Node::is_named).collect();
    match field(&["left", "key"]) {
        _ if kind == Kind::Extension => names.extend(field(&["type"])),
        Some(left) if matches!(left.kind(), "pattern_list" | "left_assignment_list") => {
            names = named(left)
        }
        Some(left) if !matches!(left.kind(), "subscript" | "element_reference") => {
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

/// Whether a type can have members that its own definition does not show.
fn is_open(node: Node, text: &str) -> bool {
    let inherits = [
        "superclasses",
        "superclass",
        "class_heritage",
        "base_list",
        "base_class_clause",
        "extends_type_clause",
        "super_interfaces",
    ];
    let shows_all = node.child_by_field_name("body").is_some() || node.kind() == "struct_item";
    let is_decorated = node.parent().is_some_and(|it| it.kind() == "decorated_definition");
    let embeds = || {
        text[node.byte_range()]
            .lines()
            .skip(1)
            .any(|line| line.split_whitespace().count() == 1 && line.trim() != "}")
    };
    match node.kind() {
        "type_spec" => embeds(),
        "class" => true,
        _ => {
            !shows_all
                || is_decorated
                || inherits.iter().any(|it| node.child_by_field_name(it).is_some())
                || node.children(&mut node.walk()).any(|it| inherits.contains(&it.kind()))
        }
    }
}

pub(super) fn outline(
    grammar: &tree_sitter::Language,
    text: &str,
) -> Option<(Vec<Zone>, Vec<Definition>)> {
    let mut parser = Parser::new();
    parser.set_language(grammar).ok()?;
    let tree = parser.parse(text, None)?;
    let (mut zones, mut definitions) = (Vec::new(), Vec::<Definition>::new());
    // The definitions around the cursor, and the ends of the function bodies around it.
    let (mut around, mut bodies) = (Vec::<usize>::new(), Vec::<Range<usize>>::new());
    let mut cursor = tree.walk();
    loop {
        let node = cursor.node();
        let (start, zone) = (node.start_byte(), zone_of(node).filter(|_| node.is_named()));
        zones.extend(zone.map(|zone| (node.byte_range(), zone)));
        around.retain(|&at| definitions[at].bytes.end > start);
        bodies.retain(|body| body.end > start);
        let kind = kind_of(node).filter(|_| node.is_named());
        for (name, value) in kind.map_or(Vec::new(), |kind| names(node, kind)) {
            let written = &text[name.byte_range()];
            let (Some((name, scope)), Some(kind)) = (last_names(written), kind) else { continue };
            let receiver = node
                .child_by_field_name("receiver")
                .map(|it| text[it.byte_range()].trim_matches(['(', ')']));
            let is_field = written.starts_with("self.") || written.starts_with('@');
            let mut outer = around.iter().rev().map(|&at| &definitions[at]);
            let outer = outer.find(|it| {
                it.bytes != node.byte_range() && !(is_field && it.kind == Kind::Function)
            });
            let owner = scope.or(receiver.and_then(last_names).map(|it| it.0));
            let definition = Definition {
                name: name.into(),
                kind,
                owner: owner.or(outer.map(|it| it.name.as_str())).map(String::from),
                bytes: node.byte_range(),
                value,
                is_local: !is_field && bodies.iter().any(|body| body.start <= start),
                is_open: kind != Kind::Type || is_open(node, text),
            };
            around.push(definitions.len());
            definitions.push(definition);
        }
        if kind == Some(Kind::Function)
            || matches!(node.kind(), "arrow_function" | "function_expression")
        {
            bodies.extend(node.child_by_field_name("body").map(|body| body.byte_range()));
        }
        if zone.is_none() && cursor.goto_first_child() {
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return Some((zones, definitions));
            }
        }
    }
}
