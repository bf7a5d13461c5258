//! A function's versioned properties as they are written, with a hash in place of whatever is withheld.

use std::collections::HashMap;

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::secrets::{Secrets, mapping_names};
use super::versioned::versioned;
use crate::expression::{
    bytes, call, canonical, children, choice, if_else, reference, substituted,
};

/// A hash takes in a mapping each time that its expression reads one, so the work needs a bound of its own.
const MOST_HASHED: usize = 32 << 20;

/// A function's properties, and their size as JSON.
pub struct FunctionCopy {
    pub value: Value,
    pub bytes: usize,
}

/// Its methods give `None` once it has run out of room, or has hashed too much.
pub struct Copier<'a> {
    secrets: &'a Secrets<'a>,
    room: usize,
    to_hash: usize,
    mapping_texts: HashMap<Option<&'a str>, String>,
}

impl<'a> Copier<'a> {
    pub fn new(secrets: &'a Secrets<'a>, room: usize) -> Self {
        Self {
            secrets,
            room,
            to_hash: MOST_HASHED,
            mapping_texts: HashMap::new(),
        }
    }

    pub fn copy(&mut self, id: &str) -> Option<FunctionCopy> {
        let value = self.clean_entries(versioned(self.secrets.template, id))?;
        let bytes = bytes(&value, usize::MAX);
        Some(FunctionCopy { value, bytes })
    }

    /// A value that changes whenever `value` does, a secret's content apart.
    fn clean(&mut self, value: &'a Value) -> Option<Value> {
        if let Some((condition, yes, no)) = choice(value) {
            return Some(if_else(condition, self.clean(yes)?, self.clean(no)?));
        }
        match value {
            Value::Array(items) => items.iter().map(|item| self.clean(item)).collect(),
            Value::Object(map) if call(value).is_none() => self.clean_entries(map.iter()),
            _ if self.secrets.withholds(value) => self.stand_in(value),
            _ => self.spend(value).map(|()| value.clone()),
        }
    }

    fn clean_entries(
        &mut self,
        entries: impl Iterator<Item = (&'a String, &'a Value)>,
    ) -> Option<Value> {
        let cleaned = entries.map(|(key, value)| {
            self.room = self.room.checked_sub(key.len() + "\"\":".len())?;
            Some((key, self.clean(value)?))
        });
        cleaned.collect()
    }

    /// The hash of an expression, then the harmless values that it is built from, so that a change to one still counts.
    fn stand_in(&mut self, value: &'a Value) -> Option<Value> {
        let mut parts = vec![Value::from(format!("sha256:{}", self.hash(value)?))];
        self.spend(&parts[0])?;
        for (name, attribute) in substituted(value) {
            if !self.secrets.is_secret(name, attribute) {
                let part = reference(name, attribute);
                self.spend(&part)?;
                parts.push(part);
            }
        }
        let mut arguments: Vec<_> = children(value).collect();
        while let Some(argument) = arguments.pop() {
            match call(argument) {
                Some(_) => parts.push(self.clean(argument)?),
                None => arguments.extend(children(argument)),
            }
        }
        Some(if parts.len() == 1 {
            parts.remove(0)
        } else {
            parts.into()
        })
    }

    /// Of a JSON list: the expression, the parameters in it that point at secrets, and each mapping that it reads.
    fn hash(&mut self, value: &'a Value) -> Option<String> {
        let secrets = self.secrets;
        let own: Vec<_> = [value]
            .into_iter()
            .chain(secrets.pointers(value))
            .map(canonical)
            .collect();
        let mappings = mapping_names(value);
        for &name in &mappings {
            self.mapping_texts
                .entry(name)
                .or_insert_with(|| canonical(secrets.mapping(name)));
        }
        let texts = || {
            own.iter()
                .chain(mappings.iter().map(|name| &self.mapping_texts[name]))
        };
        // An expression is also walked and sorted, which costs far more than hashing it.
        let work = texts().map(String::len).sum::<usize>() + 15 * own[0].len();
        let to_hash = self.to_hash.checked_sub(work)?;
        let mut hash = Sha256::new();
        for (index, text) in texts().enumerate() {
            hash.update(if index == 0 { "[" } else { "," });
            hash.update(text);
        }
        hash.update("]");
        self.to_hash = to_hash;
        Some(hex::encode(hash.finalize()))
    }

    fn spend(&mut self, value: &Value) -> Option<()> {
        self.room = self.room.checked_sub(bytes(value, self.room))?;
        Some(())
    }
}
