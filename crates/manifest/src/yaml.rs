//! Builds the tree from the YAML parser's events, within the limits. JSON is read as the YAML that it is.
//!
//! serde's data model cannot carry a scalar's own spelling or its position, so this works one level below it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_saphyr::granit_parser::{
    ErrorKind, Event, Marker, Parser, ScalarStyle, StrInput, Tag, options,
};

use crate::document::{Content, Entry, Node};
use crate::error::{Blame, Error, Origin, Position, quoted};
use crate::limits;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Dialect {
    Manifest,
    /// CloudFormation's: it has tags, and may be larger.
    Template,
}

impl Dialect {
    /// The most levels of nesting, and the most keys and values.
    fn limits(self) -> (usize, usize) {
        match self {
            Self::Manifest => (limits::DEPTH, limits::VALUES),
            Self::Template => (120, limits::TEXT_BYTES / 4),
        }
    }
}

pub(crate) fn parse(text: &str, dialect: Dialect) -> Result<Node, Error> {
    let parser = Parser::new_from_str_with_options(text, options! { emit_comments: false });
    let mut builder = Builder {
        text,
        dialect,
        parser,
        anchors: HashMap::new(),
        values: 0,
        bytes: 0,
        deepest: 0,
    };
    let mut root = Node {
        position: Some((1, 1)),
        content: Content::Null,
    };
    loop {
        match builder.next()? {
            (Event::StreamEnd { .. }, _) => return Ok(root),
            (event, position) if event.is_node() => {
                let node = builder.node(event, position, 0)?;
                match (&root.content, &node.content) {
                    (_, Content::Null) => {}
                    (Content::Null, _) => root = node,
                    _ => {
                        return Err(error(
                            position,
                            "a second YAML document starts here: keep one in each file",
                        ));
                    }
                }
            }
            _ => {}
        }
    }
}

struct Builder<'a> {
    text: &'a str,
    dialect: Dialect,
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Anchored>,
    values: usize,
    bytes: usize,
    /// The greatest depth reached inside the value being built.
    deepest: usize,
}

/// An anchored value, and what each alias of it adds to the totals.
#[derive(Clone)]
struct Anchored {
    node: Node,
    values: usize,
    bytes: usize,
    height: usize,
}

impl<'a> Builder<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Position), Error> {
        match self.parser.next() {
            Some(Ok((event, span))) => Ok((event, position(&span.start))),
            // The parser looks ahead, so its own, higher limit can be met before ours.
            Some(Err(problem)) if matches!(problem.kind(), ErrorKind::RecursionLimitExceeded) => {
                Err(error(
                    position(problem.marker()),
                    format!(
                        "over the limit of {} levels of nesting",
                        self.dialect.limits().0
                    ),
                ))
            }
            Some(Err(problem)) => {
                let hint = likely_cause(self.text, problem.marker().line()).unwrap_or_default();
                Err(error(
                    position(problem.marker()),
                    format!("not valid YAML or JSON: {}{hint}", problem.info()),
                ))
            }
            None => Err(Error::new("the text ends too early")),
        }
    }

    fn node(&mut self, event: Event<'a>, at: Position, depth: usize) -> Result<Node, Error> {
        if let Some(anchor) = event.alias_id() {
            let anchored = self.anchors.get(&anchor).cloned();
            let anchored = anchored
                .ok_or_else(|| error(at, "a YAML alias cannot stand inside its own anchor"))?;
            self.count(anchored.values, anchored.bytes, depth + anchored.height, at)?;
            return Ok(anchored.node);
        }
        let function = event
            .tag()
            .filter(|tag| !tag.is_yaml_core_schema())
            .map(Tag::original);
        if let Some(tag) = function
            .as_deref()
            .filter(|_| self.dialect == Dialect::Manifest)
            .map(quoted)
        {
            return Err(error(
                at,
                format!("the YAML tag {tag} has no meaning outside a template: write the value"),
            ));
        }
        let (values, bytes, deepest) = (self.values, self.bytes, std::mem::take(&mut self.deepest));
        self.count(
            1,
            event.scalar().map_or(0, |(text, _)| text.len()),
            depth,
            at,
        )?;
        let content = match (&event, event.scalar()) {
            (_, Some((text, style))) => scalar(text, style, event.tag()),
            (Event::SequenceStart { .. }, _) => Content::List(self.children(depth)?.into()),
            _ => map(&self.children(depth)?)?,
        };
        let mut node = Node {
            position: Some(at),
            content,
        };
        if let Some(tag) = function {
            node = intrinsic(&tag, node);
        }
        if let Some(anchor) = event.anchor_id() {
            let (values, bytes, height) = (
                self.values - values,
                self.bytes - bytes,
                self.deepest - depth,
            );
            self.anchors.insert(
                anchor,
                Anchored {
                    node: node.clone(),
                    values,
                    bytes,
                    height,
                },
            );
        }
        self.deepest = self.deepest.max(deepest);
        Ok(node)
    }

    /// A list's items, or a map's keys and values in turn.
    fn children(&mut self, depth: usize) -> Result<Vec<Node>, Error> {
        let mut children = Vec::new();
        loop {
            match self.next()? {
                (event, at) if event.is_node() => children.push(self.node(event, at, depth + 1)?),
                _ => return Ok(children),
            }
        }
    }

    fn count(
        &mut self,
        values: usize,
        bytes: usize,
        depth: usize,
        at: Position,
    ) -> Result<(), Error> {
        self.values += values;
        self.bytes += bytes;
        self.deepest = self.deepest.max(depth);
        let aliases = if self.anchors.is_empty() {
            ""
        } else {
            " (a YAML alias counts as all that it stands for)"
        };
        let (most_levels, most_values) = self.dialect.limits();
        let excess = if depth > most_levels {
            format!("{most_levels} levels of nesting")
        } else if self.values > most_values {
            format!("{most_values} keys and values")
        } else if self.bytes > limits::TEXT_BYTES {
            "1 MiB of text".to_owned()
        } else {
            return Ok(());
        };
        Err(error(at, format!("over the limit of {excess}{aliases}")))
    }
}

fn scalar(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Content {
    if !style.is_plain() || tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str")) {
        Content::Text(text.into())
    } else if matches!(text, "" | "~" | "null" | "Null" | "NULL") {
        Content::Null
    } else {
        Content::Bare(text.into())
    }
}

/// The long form of one of CloudFormation's short tags.
fn intrinsic(tag: &str, argument: Node) -> Node {
    let node = |content| Node {
        position: argument.position,
        content,
    };
    let text = |text: &str| node(Content::Text(text.into()));
    let name = tag.trim_start_matches('!');
    let value = match (&argument.content, argument.text()) {
        (_, Some(dotted)) if name == "GetAtt" => {
            node(Content::List(dotted.splitn(2, '.').map(text).collect()))
        }
        (_, Some(plain)) => text(plain),
        (Content::Null, _) => text(""),
        _ => argument.clone(),
    };
    let key = if matches!(name, "Ref" | "Condition") {
        name.to_owned()
    } else {
        format!("Fn::{name}")
    };
    node(Content::Map(
        [Entry {
            key: key.into(),
            position: argument.position,
            value,
        }]
        .into(),
    ))
}

fn map(keys_and_values: &[Node]) -> Result<Content, Error> {
    let (mut entries, mut merged, mut seen) = (Vec::new(), Vec::new(), HashSet::<Arc<str>>::new());
    for [key, value] in keys_and_values.as_chunks().0 {
        let at = Origin {
            path: String::new(),
            position: key.position,
        };
        match &key.content {
            Content::Bare(text) if &**text == "<<" => {
                let sources = if let Content::List(items) = &value.content {
                    items
                } else {
                    std::slice::from_ref(value)
                };
                if !sources
                    .iter()
                    .all(|source| matches!(source.content, Content::Map(_)))
                {
                    return Err(at.error("<< takes a map, or a list of maps"));
                }
                merged.extend(sources.iter().flat_map(Node::entries));
            }
            Content::Bare(text) | Content::Text(text) => {
                if !seen.insert(text.clone()) {
                    return Err(at.error(format!(
                        "the key {} is given twice: remove one",
                        quoted(text)
                    )));
                }
                entries.push(Entry {
                    key: text.clone(),
                    position: key.position,
                    value: value.clone(),
                });
            }
            _ => return Err(at.error("a key must be text: put it in quotes")),
        }
    }
    entries.extend(
        merged
            .into_iter()
            .filter(|entry| seen.insert(entry.key.clone()))
            .cloned(),
    );
    Ok(Content::Map(entries.into()))
}

/// What pasted text often holds. The parser only notices its effect, up to a few lines later.
fn likely_cause(text: &str, line: usize) -> Option<String> {
    (1..=line)
        .zip(text.lines())
        .skip(line.saturating_sub(4))
        .find_map(|(number, text)| {
            let cause = match text.trim_start() {
                _ if text.contains('\u{a0}') => "has a no-break space: use a plain one",
                _ if text
                    .split_once("${")
                    .is_some_and(|(before, _)| before.contains(['{', '['])) =>
                {
                    "has ${NAME} inside { } or [ ]: put that value in quotes"
                }
                start if start.starts_with("//") => "starts with //: a comment starts with #",
                start if start.starts_with("```") => "is a Markdown fence: remove it",
                _ => return None,
            };
            Some(format!(" (line {number} {cause})"))
        })
}

fn position(marker: &Marker) -> Position {
    (marker.line(), marker.col() + 1)
}

fn error(position: Position, cause: impl Into<String>) -> Error {
    Origin {
        path: String::new(),
        position: Some(position),
    }
    .error(cause)
}
