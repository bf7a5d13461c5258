//! Reads parts of a function's result from its text.
//!
//! A tree of values can take fifty times the memory, rounds long numbers, and refuses half of a surrogate pair, which
//! JavaScript writes when it cuts a string.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

/// How deep a walk goes, so that no answer can overflow the stack.
pub(crate) const DEEPEST: usize = 64;

pub(crate) type Entries<'a> = BTreeMap<String, Part<'a>>;

/// A result, or a part of one.
#[derive(Clone, PartialEq)]
pub enum Part<'a> {
    /// A JSON string without its quotes, or a result that is not JSON.
    Text(Cow<'a, str>),
    /// Any other JSON value, as it was written.
    Json(&'a str),
}

/// Where a member stands in its list or map.
#[derive(PartialEq)]
pub enum Position {
    Index(usize),
    Key(String),
}

/// A function's result as text: a JSON string is unquoted, and anything else is left as it is.
pub fn result_text(body: &str) -> Cow<'_, str> {
    match Part::of(body) {
        Part::Text(text) => text,
        Part::Json(_) => body.into(),
    }
}

impl<'a> Part<'a> {
    pub fn of(body: &'a str) -> Self {
        Self::parse(body).unwrap_or(Self::Text(body.into()))
    }

    /// `None` unless `text` is JSON.
    pub fn parse(text: &'a str) -> Option<Self> {
        serde_json::from_str(text).ok().map(Self::from_raw)
    }

    fn from_raw(raw: &'a RawValue) -> Self {
        let json = raw.get();
        if json.starts_with('"')
            && let Ok(Lossy(text)) = serde_json::from_str(json)
        {
            return Self::Text(text.into());
        }
        Self::Json(json)
    }

    /// Follows a JSON Pointer. One that meets a string goes on into the JSON that the string holds, such as the `body`
    /// of an API's answer.
    pub fn read_at<T>(&self, pointer: &str, read: &impl Fn(&Part<'_>) -> T) -> Option<T> {
        let Some(steps) = pointer.strip_prefix('/') else {
            return Some(read(self));
        };
        if let Self::Text(text) = self {
            return Part::parse(text)?.read_at(pointer, read);
        }
        let (step, rest) = steps.split_at(steps.find('/').unwrap_or(steps.len()));
        let key = step.replace("~1", "/").replace("~0", "~");
        let index = step.parse().ok();
        let mut found = None;
        self.each_raw(|position, member| {
            let is_wanted = match position {
                Position::Index(at) => Some(at) == index,
                Position::Key(name) => name == key,
            };
            if is_wanted {
                found = Some(member);
            }
        });
        Self::from_raw(found?).read_at(rest, read)
    }

    pub fn is_list(&self) -> bool {
        matches!(self, Self::Json(json) if json.starts_with('['))
    }

    pub fn is_map(&self) -> bool {
        matches!(self, Self::Json(json) if json.starts_with('{'))
    }

    /// How many members a list or a map has. Anything else has none.
    pub fn count(&self) -> usize {
        let mut count = 0;
        self.each_raw(|_, _| count += 1);
        count
    }

    pub fn all(&self, holds: impl Fn(Position, Part<'a>) -> bool) -> bool {
        let mut all = true;
        self.each_raw(|position, member| all = all && holds(position, Self::from_raw(member)));
        all
    }

    pub(crate) fn each(&self, mut visit: impl FnMut(Position, Part<'a>)) {
        self.each_raw(|position, member| visit(position, Self::from_raw(member)));
    }

    /// Empty unless this is a list.
    pub(crate) fn items(&self) -> Vec<Part<'a>> {
        let mut items = Vec::new();
        if self.is_list() {
            self.each(|_, item| items.push(item));
        }
        items
    }

    /// Empty unless this is a map.
    pub(crate) fn entries(&self) -> Entries<'a> {
        let mut entries = Entries::new();
        self.each(|position, member| {
            if let Position::Key(key) = position {
                entries.insert(key, member);
            }
        });
        entries
    }

    /// The list or map that a string holds.
    pub(crate) fn held(&self) -> Option<Part<'_>> {
        match self {
            Self::Text(text) if text.trim_start().starts_with(['{', '[']) => Part::parse(text),
            Self::Text(_) | Self::Json(_) => None,
        }
    }

    /// As [`Self::text`], with a string in quotes.
    pub(crate) fn json(&self) -> String {
        match self {
            Self::Text(text) => Value::from(text.as_ref()).to_string(),
            Self::Json(_) => self.text(),
        }
    }

    fn each_raw(&self, visit: impl FnMut(Position, &'a RawValue)) {
        if let Self::Json(json) = self {
            // The only error is that of a value with no members.
            let _ = serde_json::Deserializer::from_str(json).deserialize_any(Members(visit));
        }
    }

    /// Text as it is, and JSON without the space between its tokens.
    pub fn text(&self) -> String {
        let json = match self {
            Self::Text(text) => return text.to_string(),
            Self::Json(json) => json,
        };
        let mut compact = String::new();
        let mut in_string = false;
        let mut is_escaped = false;
        for letter in json.chars() {
            if in_string || !letter.is_ascii_whitespace() {
                compact.push(letter);
            }
            if letter == '"' && !is_escaped {
                in_string = !in_string;
            }
            is_escaped = letter == '\\' && !is_escaped;
        }
        compact
    }
}

struct Members<F>(F);

impl<'a, F: FnMut(Position, &'a RawValue)> Visitor<'a> for Members<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list or a map")
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut list: A) -> Result<(), A::Error> {
        let mut index = 0;
        while let Some(member) = list.next_element()? {
            self.0(Position::Index(index), member);
            index += 1;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<(), A::Error> {
        while let Some((Lossy(key), member)) = map.next_entry()? {
            self.0(Position::Key(key), member);
        }
        Ok(())
    }
}

/// A JSON string, with replacement characters for what is not Unicode. serde_json gives that only as bytes.
struct Lossy(String);

struct LossyVisitor;

impl<'a> Deserialize<'a> for Lossy {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_bytes(LossyVisitor)
    }
}

impl Visitor<'_> for LossyVisitor {
    type Value = Lossy;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Lossy, E> {
        Ok(Lossy(String::from_utf8_lossy(bytes).into_owned()))
    }
}
