//! Builds the tree from the YAML parser's events, within the limits. JSON is read as the YAML that it is.
//!
//! serde's data model cannot carry a scalar's own spelling or its position, so this works one level below it.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;
use serde_saphyr::granit_parser::{
    ErrorKind, Event, Marker, Parser, ScalarStyle, StrInput, Tag, options,
};

use crate::document::{Content, Document, Entry, Node};
use crate::error::{Blame, Error, Origin, Position, quoted};
use crate::limits;

#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    Manifest,
    /// CloudFormation's: it has tags, and may be larger.
    Template,
}

impl Dialect {
    fn most_levels(self) -> usize {
        match self {
            Self::Manifest => limits::DEPTH,
            Self::Template => 120,
        }
    }

    /// Keys count too.
    fn most_values(self) -> usize {
        match self {
            Self::Manifest => limits::VALUES,
            Self::Template => limits::TEXT_BYTES / 4,
        }
    }
}

impl Document {
    /// Reads YAML or JSON in UTF-8, or in UTF-16 with a byte order mark.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        parse(&Self::decode(bytes)?, Dialect::Manifest).map(Self::of)
    }

    /// Reads a CloudFormation template in the same way, with short tags such as `!Ref` spelled out.
    pub fn parse_template(bytes: &[u8]) -> Result<Self, Error> {
        parse(&Self::decode(bytes)?, Dialect::Template).map(Self::of)
    }

    /// The text that [`Self::parse`] sees, and that lines and columns refer to.
    pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
        if bytes.len() > limits::TEXT_BYTES {
            return Err(Error::new("the text is larger than the limit of 1 MiB"));
        }
        let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
        if malformed || text.contains('\0') {
            return Err(Error::new(
                "the text is not valid UTF-8: save it with that encoding",
            ));
        }
        // YAML ends a line at a lone CR too, and whoever counts the lines of this text must agree with it.
        let has_lone_cr = text.split('\r').skip(1).any(|rest| !rest.starts_with('\n'));
        if has_lone_cr {
            return Ok(text.replace("\r\n", "\n").replace('\r', "\n").into());
        }
        Ok(text)
    }
}

fn parse(text: &str, dialect: Dialect) -> Result<Node, Error> {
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
                if node.is_null() {
                    continue;
                }
                if !root.is_null() {
                    let cause = "a second YAML document starts here: keep one in each file";
                    return Err(error(position, cause));
                }
                root = node;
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
        let problem = match self.parser.next() {
            Some(Ok((event, span))) => return Ok((event, position(&span.start))),
            Some(Err(problem)) => problem,
            None => return Err(Error::new("the text ends too early")),
        };
        // The parser looks ahead, so its own, higher limit can be met before ours.
        let cause = if matches!(problem.kind(), ErrorKind::RecursionLimitExceeded) {
            let levels = self.dialect.most_levels();
            format!("over the limit of {levels} levels of nesting")
        } else {
            let hint = likely_cause(self.text, problem.marker().line()).unwrap_or_default();
            format!("not valid YAML or JSON: {}{hint}", problem.info())
        };
        Err(error(position(problem.marker()), cause))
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
        if self.dialect == Dialect::Manifest
            && let Some(tag) = &function
        {
            let tag = quoted(tag);
            let cause =
                format!("the YAML tag {tag} has no meaning outside a template: write the value");
            return Err(error(at, cause));
        }
        let values_before = self.values;
        let bytes_before = self.bytes;
        let deepest_before = std::mem::take(&mut self.deepest);
        let own_bytes = event.scalar().map_or(0, |(text, _)| text.len());
        self.count(1, own_bytes, depth, at)?;
        let content = match (&event, event.scalar()) {
            (_, Some((text, style))) => scalar(text, style, event.tag()),
            (Event::SequenceStart { .. }, _) => Content::List(self.children(depth)?.into()),
            _ => map(&self.children(depth)?, self.dialect)?,
        };
        let mut node = Node {
            position: Some(at),
            content,
        };
        if let Some(tag) = function {
            node = intrinsic(&tag, node);
        }
        if let Some(anchor) = event.anchor_id() {
            let anchored = Anchored {
                node: node.clone(),
                values: self.values - values_before,
                bytes: self.bytes - bytes_before,
                height: self.deepest - depth,
            };
            self.anchors.insert(anchor, anchored);
        }
        self.deepest = self.deepest.max(deepest_before);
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
        let most_levels = self.dialect.most_levels();
        let most_values = self.dialect.most_values();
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
    let entry = Entry {
        key: key.into(),
        position: argument.position,
        value,
    };
    node(Content::Map([entry].into()))
}

fn map(keys_and_values: &[Node], dialect: Dialect) -> Result<Content, Error> {
    let mut entries = Vec::new();
    let mut merged = Vec::new();
    let mut seen = HashSet::<Arc<str>>::new();
    for [key, value] in keys_and_values.as_chunks().0 {
        let at = Origin {
            path: String::new(),
            position: key.position,
        };
        match &key.content {
            Content::Bare(text) if &**text == "<<" => {
                let sources = value.as_list();
                if !sources.iter().all(Node::is_map) {
                    return Err(at.error("<< takes a map, or a list of maps"));
                }
                merged.extend(sources.iter().flat_map(Node::entries));
            }
            Content::Bare(text) | Content::Text(text) => {
                let is_repeated = !seen.insert(text.clone());
                if is_repeated && dialect == Dialect::Manifest {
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
    // CloudFormation is reported to take the last value of a repeated key.
    if entries.len() > seen.len() {
        let last: IndexMap<_, _> = entries
            .into_iter()
            .map(|entry| (entry.key.clone(), entry))
            .collect();
        entries = last.into_values().collect();
    }
    // The map's own keys win over those that it merges in.
    for entry in merged {
        if seen.insert(entry.key.clone()) {
            entries.push(entry.clone());
        }
    }
    Ok(Content::Map(entries.into()))
}

/// What pasted text often holds. The parser only notices its effect, up to a few lines later.
fn likely_cause(text: &str, line: usize) -> Option<String> {
    let mut last_lines = (1..=line).zip(text.lines()).skip(line.saturating_sub(4));
    last_lines.find_map(|(number, text)| {
        let mistake = mistake_in(text)?;
        Some(format!(" (line {number} {mistake})"))
    })
}

fn mistake_in(line: &str) -> Option<&'static str> {
    let before_variable = line.split_once("${").map_or("", |(before, _)| before);
    if line.contains('\u{a0}') {
        Some("has a no-break space: use a plain one")
    } else if before_variable.contains(['{', '[']) {
        Some("has ${NAME} inside { } or [ ]: put that value in quotes")
    } else if line.trim_start().starts_with("//") {
        Some("starts with //: a comment starts with #")
    } else if line.trim_start().starts_with("```") {
        Some("is a Markdown fence: remove it")
    } else {
        None
    }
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
