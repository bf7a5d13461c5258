//! Reads one map as several structs, so that inputs can share groups of keys.
//!
//! `#[serde(flatten)]` would buffer the values, and lose their positions and spelling.

use serde::de::{DeserializeOwned, Deserializer, Visitor};

use super::Reader;
use crate::document::Document;
use crate::error::{Error, Origin};

pub(crate) struct Sections<'a> {
    document: &'a Document,
    keys: Vec<&'static str>,
}

impl<'a> Sections<'a> {
    /// Refuses any key that none of the sections has.
    pub fn of(document: &'a Document, sections: &[&[&'static str]]) -> Result<Self, Error> {
        let this = Self {
            keys: sections.concat(),
            ..Self::open(document)?
        };
        this.reader().refuse_unknown_keys(&this.keys)?;
        Ok(this)
    }

    /// Allows any other key.
    pub fn open(document: &'a Document) -> Result<Self, Error> {
        let this = Self {
            document,
            keys: Vec::new(),
        };
        this.reader().require_map()?;
        document.check_depth()?;
        Ok(this)
    }

    pub fn read<T: DeserializeOwned>(&self) -> Result<T, Error> {
        T::deserialize(self.reader()).map_err(Error::of_form)
    }

    pub fn origin(&self) -> Origin {
        self.reader().origin()
    }

    fn reader(&self) -> Reader<'_> {
        Reader {
            node: &self.document.root,
            step: None,
            top_keys: &self.keys,
            is_deployed: self.document.is_deployed,
        }
    }
}

/// The keys of a struct, as its derived `Deserialize` announces them.
pub(crate) fn keys<T: DeserializeOwned>() -> &'static [&'static str] {
    let mut keys = &[][..];
    _ = T::deserialize(Probe(&mut keys));
    keys
}

struct Probe<'a>(&'a mut &'static [&'static str]);

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(Error::new("a probe has no value"))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        *self.0 = keys;
        self.deserialize_any(visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}
