//! A serde deserializer over the tree. It gives every derived type the same manners:
//!
//! - keys and enum words match in any letter case, and an unknown key comes with advice;
//! - one value stands for a list of one;
//! - a key with no value is refused, unless `empty` lists it as harmless;
//! - every error gets the path and position of the innermost value that it came from.
//!
//! A type that needs more, such as an enum that is chosen by the value's shape, says so through `requests`.

mod access;
mod empty;
mod payload;
mod requests;
mod sections;

use serde::de::value::StrDeserializer;
use serde::de::{Deserializer, Visitor};

use crate::document::{Content, Node};
use crate::error::{Blame, Error, Origin, nearest, shortened, suggestion};
use crate::property::same_key;
use access::{Entries, Items};
use requests::Answer;
pub(crate) use requests::{At, FromFact, JsonText, Shape, by_shape};
pub(crate) use sections::{Sections, keys};

#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    node: &'a Node,
    /// `None` at the top, whose keys are shared by several types.
    step: Option<(&'a Reader<'a>, Step<'a>)>,
    /// The keys that the top of the input takes.
    top_keys: &'a [&'static str],
    /// See [`crate::Document::deployed`].
    is_deployed: bool,
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

impl<'a> Reader<'a> {
    fn child(&'a self, step: Step<'a>, node: &'a Node) -> Self {
        Self {
            node,
            step: Some((self, step)),
            top_keys: self.top_keys,
            is_deployed: self.is_deployed,
        }
    }

    fn path(&self) -> String {
        let Some((parent, step)) = self.step else {
            return String::new();
        };
        let parent = parent.path();
        match step {
            Step::Index(index) => format!("{parent}[{index}]"),
            Step::Key(key) => {
                let dot = if parent.is_empty() { "" } else { "." };
                format!("{parent}{dot}{}", shortened(key).escape_debug())
            }
        }
    }

    fn origin(&self) -> Origin {
        Origin {
            path: self.path(),
            position: self.node.position,
        }
    }

    fn located<T>(&self, result: Result<T, Error>) -> Result<T, Error> {
        result.map_err(|error| error.or_at(|| self.origin()))
    }

    fn expected(&self, what: &str) -> Error {
        self.origin().error(Shape::of(self.node).is_not(what))
    }

    fn require_map(&self) -> Result<(), Error> {
        match self.node.content {
            Content::Map(_) | Content::Null => Ok(()),
            _ => Err(self.expected("a map of keys and values")),
        }
    }

    fn refuse_unknown_keys(&self, known: &[&'static str]) -> Result<(), Error> {
        let mut entries = self.node.entries().iter();
        let Some(entry) = entries.find(|entry| spelling(&entry.key, known).is_none()) else {
            return Ok(());
        };
        // A key that is nearly one of this map's is more likely a slip than a key in the wrong place.
        let nearest = nearest(&entry.key, known.iter().copied());
        let is_slip = matches!(nearest, Some((_, 0.95..)));
        let worth_naming = known.iter().copied().filter(|key| !key.starts_with('$'));
        let advice = match spelling(&entry.key, self.top_keys) {
            Some(key) if !is_slip => format!(" here; {key} belongs at the top"),
            _ => suggestion(&entry.key, worth_naming),
        };
        let origin = Origin {
            path: self.path(),
            position: entry.position,
        };
        let key: String = entry.key.chars().take(40).collect();
        let error = origin.error(format!("unknown key {key:?}{advice}"));
        Err(error.of_unknown_key())
    }
}

/// The known word that `word` is, letter case aside.
fn spelling(word: &str, known: &[&'static str]) -> Option<&'static str> {
    known.iter().copied().find(|known| same_key(word, known))
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let value = self.node.to_json().deserialize_any(visitor);
        self.located(value.map_err(serde::de::Error::custom))
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let Some(text) = self.node.text() else {
            return Err(self.expected("a single value"));
        };
        self.located(visitor.visit_str(text))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.node.is_null() {
            self.located(visitor.visit_none())
        } else {
            self.located(visitor.visit_some(self))
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.located(match Answer::to(name, self) {
            Some(answer) => visitor.visit_seq(answer),
            None => visitor.visit_newtype_struct(self),
        })
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let items = if self.node.is_null() {
            &[]
        } else {
            self.node.as_list()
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
        if self.step.is_some() {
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
        let word = self.node.text().and_then(|word| spelling(word, variants));
        let word = word.ok_or_else(|| self.expected(&format!("one of {}", variants.join(", "))))?;
        visitor.visit_enum(StrDeserializer::new(word))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str bytes byte_buf unit unit_struct tuple tuple_struct
        identifier ignored_any
    }
}
