//! Types that ask the reader for more than a value: where it stood, its shape, or its JSON text.
//!
//! serde has no call for these, so each asks for a newtype under a constant that no Rust type can be named. The
//! reader answers with a sequence: the fact that was asked for, then the value itself.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::{DeserializeOwned, DeserializeSeed, Error as _, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use super::Reader;
use crate::document::{Content, Node};
use crate::error::{Error, Origin, Position, quoted};
use crate::property::same_key;

const ORIGIN: &str = "<origin>";
const SHAPE: &str = "<shape>";
const JSON_TEXT: &str = "<JSON text>";

/// A type that is made from a fact about a value, and the value.
pub(crate) trait FromFact: Sized {
    type Fact: DeserializeOwned;

    fn read<'de, D: Deserializer<'de>>(fact: Self::Fact, value: D) -> Result<Self, D::Error>;
}

fn request<'de, D: Deserializer<'de>, T: FromFact>(
    fact: &'static str,
    reader: D,
) -> Result<T, D::Error> {
    struct Asking<T>(PhantomData<T>);
    struct Knowing<T: FromFact>(T::Fact);

    impl<'de, T: FromFact> Visitor<'de> for Asking<T> {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a fact and a value")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut answer: A) -> Result<T, A::Error> {
            let fact = answer
                .next_element()?
                .ok_or_else(|| A::Error::invalid_length(0, &self))?;
            answer
                .next_element_seed(Knowing(fact))?
                .ok_or_else(|| A::Error::invalid_length(1, &self))
        }
    }

    impl<'de, T: FromFact> DeserializeSeed<'de> for Knowing<T> {
        type Value = T;

        fn deserialize<D: Deserializer<'de>>(self, value: D) -> Result<T, D::Error> {
            T::read(self.0, value)
        }
    }

    reader.deserialize_newtype_struct(fact, Asking(PhantomData))
}

/// The reader's side of a request.
pub(super) struct Answer<'a> {
    fact: Option<Value>,
    value: Reader<'a>,
}

impl<'a> Answer<'a> {
    /// `None` for an ordinary newtype.
    pub fn to(request: &str, value: Reader<'a>) -> Option<Self> {
        let fact = match request {
            ORIGIN => json!([value.path(), value.node.position]),
            SHAPE => json!(Shape::of(value.node)),
            JSON_TEXT => value.node.to_json_text().into(),
            _ => return None,
        };
        Some(Self {
            fact: Some(fact),
            value,
        })
    }
}

impl<'de> SeqAccess<'de> for Answer<'_> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Error> {
        let element = match self.fact.take() {
            Some(fact) => seed.deserialize(fact).map_err(Error::custom)?,
            None => seed.deserialize(self.value)?,
        };
        Ok(Some(element))
    }
}

/// A value and where it stood, for checks that involve more than one key.
pub(crate) struct At<T> {
    pub origin: Origin,
    pub value: T,
}

impl<T: DeserializeOwned> FromFact for At<T> {
    type Fact = (String, Option<Position>);

    fn read<'de, D: Deserializer<'de>>(
        (path, position): Self::Fact,
        value: D,
    ) -> Result<Self, D::Error> {
        Ok(Self {
            origin: Origin { path, position },
            value: T::deserialize(value)?,
        })
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for At<T> {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        request(ORIGIN, reader)
    }
}

impl<T: JsonSchema> JsonSchema for At<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}

/// Any value, as JSON with its numbers spelled as they were.
pub(crate) struct JsonText(pub String);

impl FromFact for JsonText {
    type Fact = String;

    fn read<'de, D: Deserializer<'de>>(text: String, _: D) -> Result<Self, D::Error> {
        Ok(Self(text))
    }
}

impl<'de> Deserialize<'de> for JsonText {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        request(JSON_TEXT, reader)
    }
}

/// How a value is written.
#[derive(Serialize, Deserialize)]
pub(crate) enum Shape {
    Nothing,
    /// A single value, quoted for a message.
    Text(String),
    List,
    /// A map, and its keys.
    Map(Vec<String>),
}

impl Shape {
    pub(super) fn of(node: &Node) -> Self {
        match &node.content {
            Content::Null => Self::Nothing,
            Content::Bare(text) | Content::Text(text) => Self::Text(quoted(text)),
            Content::List(_) => Self::List,
            Content::Map(entries) => {
                Self::Map(entries.iter().map(|entry| entry.key.to_string()).collect())
            }
        }
    }

    pub fn has_key(&self, key: &str) -> bool {
        matches!(self, Self::Map(keys) if keys.iter().any(|written| same_key(written, key)))
    }

    /// The message for a value that should have had another shape.
    pub fn is_not(&self, expected: &str) -> String {
        let found = match self {
            Self::Nothing => "nothing",
            Self::Text(text) => text,
            Self::List => "a list",
            Self::Map(_) => "a map",
        };
        format!("expected {expected}, found {found}")
    }

    pub fn request<'de, D: Deserializer<'de>, T: FromFact<Fact = Self>>(
        reader: D,
    ) -> Result<T, D::Error> {
        request(SHAPE, reader)
    }
}

/// Reads an enum whose variant is chosen by the value's [`Shape`]. A shape that no arm takes is refused.
macro_rules! by_shape {
    ($name:ident { $($shape:pat $(if $guard:expr)? => $variant:ident,)+ } $(else $expected:literal)?) => {
        impl $crate::reader::FromFact for $name {
            type Fact = $crate::reader::Shape;

            fn read<'de, D: serde::Deserializer<'de>>(shape: Self::Fact, value: D) -> Result<Self, D::Error> {
                match &shape {
                    $($shape $(if $guard)? => serde::Deserialize::deserialize(value).map(Self::$variant),)+
                    $(_ => Err(serde::de::Error::custom(shape.is_not($expected))),)?
                }
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
                $crate::reader::Shape::request(reader)
            }
        }
    };
}
pub(crate) use by_shape;
