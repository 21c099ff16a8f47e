//! YAML documents that remember where each value stands in its file.

use std::fmt;
use std::sync::Arc;

use miette::SourceSpan;
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::{Location, MessageFormatter, Spanned, UserMessageFormatter};

use super::problem::{File, Problem};

#[derive(Debug, Clone)]
enum Node {
    Scalar(Value),
    List(Vec<Spanned<Node>>),
    Map(Vec<(Spanned<String>, Spanned<Node>)>),
}

/// One object in a file.
#[derive(Debug, Clone)]
pub struct Document {
    pub json: Value,
    file: File,
    /// Where in the file the text that `root` was read from begins.
    offset: usize,
    root: Spanned<Node>,
}

/// The file's objects, with those of a `List` in its place. Like kubectl, this splits at `---`
/// first, as the parser stops at a mistake, which would hide the later documents.
pub fn documents(file: &File) -> impl Iterator<Item = Result<Document, Problem>> {
    let text = file.inner();
    let breaks = text
        .match_indices("\n---")
        .map(|(at, _)| at + 1)
        .filter(|at| {
            text[at + 3..]
                .chars()
                .next()
                .is_none_or(char::is_whitespace)
        });
    let edges: Vec<_> = [0].into_iter().chain(breaks).chain([text.len()]).collect();
    (1..edges.len()).flat_map(move |index| {
        let (offset, part) = (edges[index - 1], &text[edges[index - 1]..edges[index]]);
        let document = |root: Spanned<Node>| Document {
            json: root.value.json(false),
            file: Arc::clone(file),
            offset,
            root,
        };
        match serde_saphyr::from_str::<Option<Spanned<Node>>>(part) {
            Ok(root) => root
                .into_iter()
                .flat_map(without_lists)
                .filter(|root| !root.value.is_empty())
                .map(document)
                .map(Ok)
                .collect(),
            Err(error) => vec![Err(not_yaml(file, offset, part, &error))],
        }
    })
}

/// The parser's message, unless a character that cannot be seen is the likelier cause.
fn not_yaml(file: &File, offset: usize, part: &str, error: &serde_saphyr::Error) -> Problem {
    const UNSEEN: [(&str, &str); 5] = [
        (
            "\0",
            "it is not text, or is UTF-16 with no byte-order mark; save it as UTF-8",
        ),
        ("\n\t", "the line is indented with a tab; use spaces"),
        (
            ":\u{a0}",
            "a no-break space follows the colon; type a plain one",
        ),
        (
            "\n\u{a0}",
            "the line is indented with no-break spaces; type plain ones",
        ),
        (
            "\r---",
            "its lines end in CR alone; save it with LF or CRLF",
        ),
    ];
    let unseen = UNSEEN
        .iter()
        .find_map(|(text, cause)| Some(((offset + part.find(text)? + 1).into(), *cause)));
    let message = UserMessageFormatter.format_message(error);
    let at = error
        .location()
        .map_or(offset.into(), |it| span(file, offset, it));
    let (at, cause) = unseen.unwrap_or((at, &message));
    Problem::new(file, at, &format!("this is not valid YAML: {cause}"))
}

fn without_lists(root: Spanned<Node>) -> Vec<Spanned<Node>> {
    let child = |name| root.value.child(name).map(|(_, node)| &node.value);
    match (child("kind"), child("items")) {
        (Some(Node::Scalar(Value::String(kind))), Some(Node::List(items)))
            if kind.ends_with("List") =>
        {
            items.clone()
        }
        _ => vec![root],
    }
}

fn span(file: &File, offset: usize, location: Location) -> SourceSpan {
    let bytes = |count: Option<u64>| count.and_then(|it| usize::try_from(it).ok());
    let span = location.span();
    let by_characters = || {
        let mut characters = file.inner()[offset..].char_indices();
        characters
            .nth(bytes(Some(span.offset()))?)
            .map(|(at, _)| at)
    };
    let start = offset
        + bytes(span.byte_offset())
            .or_else(by_characters)
            .unwrap_or(0);
    let line = file
        .inner()
        .get(start..)
        .and_then(|rest| rest.lines().next())
        .unwrap_or_default();
    (start, bytes(span.byte_len()).unwrap_or(0).min(line.len())).into()
}

impl Document {
    /// The text at a JSON pointer such as `/metadata/name`.
    pub fn text(&self, pointer: &str) -> Option<&str> {
        self.json.pointer(pointer)?.as_str()
    }

    /// With the fields that have no value.
    pub fn as_written(&self) -> Value {
        self.root.value.json(true)
    }

    /// A problem with `field`, such as `spec.meetings[0].days`, shown at as much of it as exists.
    pub fn problem(&self, field: &str, message: impl fmt::Display) -> Problem {
        let (mut node, mut location) = (&self.root, self.root.referenced);
        for step in field.split(['.', '[', ']']).filter(|step| !step.is_empty()) {
            let Some(child) = node.value.child(step) else {
                break;
            };
            (location, node) = child;
        }
        let kind = self.text("/kind").unwrap_or("object");
        let subject = self
            .text("/metadata/name")
            .map_or(kind.to_owned(), |name| format!("{kind} {name}"));
        Problem::new(
            &self.file,
            span(&self.file, self.offset, location),
            &format!("{subject}: {message}"),
        )
    }
}

impl Node {
    fn is_empty(&self) -> bool {
        match self {
            Self::Scalar(_) => false,
            Self::List(items) => items.is_empty(),
            Self::Map(entries) => entries.is_empty(),
        }
    }

    /// The child at a key or an index, and where to point for it.
    fn child(&self, step: &str) -> Option<(Location, &Spanned<Self>)> {
        match self {
            Self::Scalar(_) => None,
            Self::List(items) => items
                .get(step.parse::<usize>().ok()?)
                .map(|it| (it.referenced, it)),
            Self::Map(entries) => {
                let (key, value) = entries.iter().find(|(key, _)| key.value == step)?;
                Some((key.referenced, value))
            }
        }
    }

    /// The API server drops fields with no value.
    fn json(&self, keep_empty: bool) -> Value {
        match self {
            Self::Scalar(value) => value.clone(),
            Self::List(items) => items
                .iter()
                .map(|item| item.value.json(keep_empty))
                .collect(),
            Self::Map(entries) => entries
                .iter()
                .map(|(key, value)| (key.value.clone(), value.value.json(keep_empty)))
                .filter(|(_, value)| keep_empty || !value.is_null())
                .collect(),
        }
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyNode)
    }
}

struct AnyNode;

impl<'de> Visitor<'de> for AnyNode {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any YAML value")
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::Scalar(Value::Null))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Node, E> {
        Ok(Node::Scalar(value.into()))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Node, E> {
        Ok(Node::Scalar(value.into()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Node, E> {
        Ok(Node::Scalar(value.into()))
    }

    /// kubectl sends `50.0` as `50`.
    fn visit_f64<E>(self, value: f64) -> Result<Node, E> {
        let whole = value.to_string().parse::<i64>();
        Ok(Node::Scalar(whole.map_or(value.into(), Value::from)))
    }

    fn visit_str<E>(self, value: &str) -> Result<Node, E> {
        Ok(Node::Scalar(value.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Node, A::Error> {
        let items = std::iter::from_fn(|| items.next_element().transpose());
        items.collect::<Result<_, _>>().map(Node::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Node, A::Error> {
        let entries = std::iter::from_fn(|| entries.next_entry().transpose());
        entries.collect::<Result<_, _>>().map(Node::Map)
    }
}
