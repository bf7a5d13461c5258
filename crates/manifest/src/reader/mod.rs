//! A serde deserializer over the tree. It gives every derived type the same manners:
//!
//! - keys and enum words match in any letter case, and an unknown one is named with the nearest known one;
//! - one value stands for a list of one, and a key with no value for an empty list or map;
//! - every error gets the path and position of the innermost value that it came from.
//!
//! An enum with a variant called `Map` or `Any` is chosen by the value's shape and not by a word: `Text`, `List`,
//! `Map`, `WithKey` for a map that has `Key`, and `Any` for the rest.

mod access;
mod at;
mod sections;

use serde::de::value::StrDeserializer;
use serde::de::{Deserializer, Visitor};

use crate::document::{Content, Node};
use crate::error::Blame;
use crate::error::{Error, Origin, quoted, shortened, suggestion};
use access::{Entries, Items, Variant};
pub(crate) use at::{At, JsonText, present};
pub(crate) use sections::{Sections, keys};

#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    node: &'a Node,
    step: Option<(&'a Reader<'a>, Step<'a>)>,
    /// Another type reads the rest of this map.
    shared: bool,
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

impl<'a> Reader<'a> {
    fn child(&'a self, step: Step<'a>, node: &'a Node) -> Self {
        Self { node, step: Some((self, step)), shared: false }
    }

    fn path(&self) -> String {
        let Some((parent, step)) = self.step else { return String::new() };
        let parent = parent.path();
        match step {
            Step::Index(index) => format!("{parent}[{index}]"),
            Step::Key(key) => {
                format!("{parent}{}{}", if parent.is_empty() { "" } else { "." }, shortened(key).escape_debug())
            }
        }
    }

    fn origin(&self) -> Origin {
        Origin { path: self.path(), position: self.node.position }
    }

    fn located<T>(&self, result: Result<T, Error>) -> Result<T, Error> {
        result.map_err(|error| error.or_at(|| self.origin()))
    }

    fn expected(&self, what: &str) -> Error {
        let found = match &self.node.content {
            Content::Null => "nothing".to_owned(),
            Content::Bare(text) | Content::Text(text) => quoted(text),
            Content::List(_) => "a list".to_owned(),
            Content::Map(_) => "a map".to_owned(),
        };
        self.origin().error(format!("expected {what}, found {found}"))
    }

    fn require_map(&self) -> Result<(), Error> {
        match self.node.content {
            Content::Map(_) | Content::Null => Ok(()),
            _ => Err(self.expected("a map of keys and values")),
        }
    }

    fn refuse_unknown_keys(&self, known: &[&'static str]) -> Result<(), Error> {
        let Some(entry) = self.node.entries().iter().find(|entry| spelling(&entry.key, known).is_none()) else {
            return Ok(());
        };
        let advice = suggestion(&entry.key, known.iter().copied());
        let origin = Origin { path: self.path(), position: entry.position };
        Err(origin.error(format!("unknown key {}{advice}", quoted(&entry.key))))
    }

    fn variant_by_shape(&self, variants: &[&'static str]) -> Result<&'static str, Error> {
        let has = |key: &str| self.node.entries().iter().any(|entry| entry.key.eq_ignore_ascii_case(key));
        let shape = match self.node.content {
            Content::Bare(_) | Content::Text(_) => "Text",
            Content::List(_) => "List",
            Content::Map(_) | Content::Null => "Map",
        };
        let fits =
            |variant: &&str| *variant == shape || *variant == "Any" || variant.strip_prefix("With").is_some_and(has);
        let other = if variants.contains(&"Text") { "a single value or a map" } else { "a list or a map" };
        variants.iter().copied().find(fits).ok_or_else(|| self.expected(other))
    }
}

/// The known word that `word` is, letter case aside.
fn spelling(word: &str, known: &[&'static str]) -> Option<&'static str> {
    known.iter().copied().find(|known| known.eq_ignore_ascii_case(word.trim()))
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.located(self.node.to_json().deserialize_any(visitor).map_err(serde::de::Error::custom))
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.located(visitor.visit_str(self.node.text().ok_or_else(|| self.expected("a single value"))?))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.located(if matches!(self.node.content, Content::Null) {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        })
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value, Error> {
        if name == at::JSON_TEXT {
            return visitor.visit_newtype_struct(StrDeserializer::new(&self.node.to_json_text()));
        }
        self.located(visitor.visit_newtype_struct(self))
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(self, _: &str, _: usize, visitor: V) -> Result<V::Value, Error> {
        self.located(visitor.visit_seq(at::OriginThenValue::new(self)))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let items = match &self.node.content {
            Content::Null => &[],
            Content::List(items) => &items[..],
            _ => std::slice::from_ref(self.node),
        };
        self.located(visitor.visit_seq(Items::new(&self, items)))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.require_map()?;
        self.located(visitor.visit_map(Entries::new(&self, None)))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        known: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.require_map()?;
        if !self.shared {
            self.refuse_unknown_keys(known)?;
        }
        self.located(visitor.visit_map(Entries::new(&self, Some(known))))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        if variants.contains(&"Map") || variants.contains(&"Any") {
            return self.located(visitor.visit_enum(Variant(self.variant_by_shape(variants)?, self)));
        }
        let word = self.node.text().and_then(|word| spelling(word, variants));
        let word = word.ok_or_else(|| self.expected(&format!("one of {}", variants.join(", "))))?;
        visitor.visit_enum(StrDeserializer::new(word))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str bytes byte_buf unit unit_struct tuple identifier ignored_any
    }
}
