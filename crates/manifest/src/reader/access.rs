//! How serde steps through a list or a map.

use std::iter::Enumerate;
use std::slice::Iter;

use serde::de::{DeserializeSeed, MapAccess, SeqAccess};

use super::{Reader, Step, empty, payload, spelling};
use crate::document::{Content, Entry, Node};
use crate::error::{Blame, Error};

pub(super) struct Items<'a> {
    list: &'a Reader<'a>,
    rest: Enumerate<Iter<'a, Node>>,
}

impl<'a> Items<'a> {
    pub fn new(list: &'a Reader<'a>, items: &'a [Node]) -> Self {
        Self {
            list,
            rest: items.iter().enumerate(),
        }
    }
}

impl<'de> SeqAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Error> {
        let Some((index, node)) = self.rest.next() else {
            return Ok(None);
        };
        let item = self.list.child(Step::Index(index), node);
        item.located(seed.deserialize(item)).map(Some)
    }
}

pub(super) struct Entries<'a> {
    map: &'a Reader<'a>,
    /// A struct's keys; `None` where users choose them.
    known: Option<&'static [&'static str]>,
    rest: Iter<'a, Entry>,
    value: Option<Reader<'a>>,
}

impl<'a> Entries<'a> {
    pub fn new(map: &'a Reader<'a>, known: Option<&'static [&'static str]>) -> Self {
        Self {
            map,
            known,
            rest: map.node.entries().iter(),
            value: None,
        }
    }
}

fn refuse_mistakes(key: &str, value: &Node) -> Result<(), String> {
    if value.is_null() && !empty::is_harmless(key) {
        return Err(empty::REFUSAL.to_owned());
    }
    match value.text() {
        Some(text) if key == payload::KEY => payload::check(text),
        _ => Ok(()),
    }
}

impl<'de> MapAccess<'de> for Entries<'_> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Error> {
        let next = self.rest.find_map(|entry| match self.known {
            Some(known) => Some((entry, spelling(&entry.key, known)?)),
            None => Some((entry, &*entry.key)),
        });
        let Some((entry, key)) = next else {
            return Ok(None);
        };
        let value = self.map.child(Step::Key(key), &entry.value);
        let is_ours = self.known.is_some();
        if is_ours && !self.map.is_deployed {
            refuse_mistakes(key, &entry.value).map_err(|cause| value.origin().error(cause))?;
        }
        self.value = Some(value);
        let node = Node {
            position: entry.position,
            content: Content::Text(key.into()),
        };
        let key = self.map.child(Step::Key(key), &node);
        key.located(seed.deserialize(key)).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Error> {
        let value = self
            .value
            .take()
            .expect("serde asks for a key before its value");
        value.located(seed.deserialize(value))
    }
}
