//! How a value becomes an item's body, and back.

use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) struct Codec<T> {
    pub encode: fn(&T) -> String,
    pub decode: fn(&str) -> serde_json::Result<T>,
    /// The value as a viewer may see it, if it can hold a payload, a parameter or a result.
    pub public: Option<fn(&T) -> T>,
}

impl<T: Serialize + DeserializeOwned> Codec<T> {
    pub fn plain() -> Self {
        Self {
            encode: |value| json(value),
            decode: |body| serde_json::from_str(body),
            public: None,
        }
    }
}

impl<T: Private> Codec<T> {
    pub fn with_private_part(self) -> Self {
        let public = |value: &T| {
            let mut public = value.clone();
            public.forget_private();
            public
        };
        Self {
            public: Some(public),
            ..self
        }
    }
}

impl<T> Clone for Codec<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Codec<T> {}

/// A value in a release's partition, part of which a viewer must not read.
pub(crate) trait Private: Clone {
    fn forget_private(&mut self);
}

impl Private for model::Release {
    fn forget_private(&mut self) {
        self.forget_results();
    }
}

impl Private for model::Plan {
    fn forget_private(&mut self) {
        self.forget_payloads();
    }
}

impl Private for model::Fleet {
    fn forget_private(&mut self) {
        self.forget_parameters();
    }
}

impl Private for model::Target {
    fn forget_private(&mut self) {
        self.forget_payloads();
    }
}

impl Private for model::Event {
    fn forget_private(&mut self) {
        self.what.forget_output();
    }
}

/// A manifest as its author gave it.
impl Private for String {
    fn forget_private(&mut self) {
        self.clear();
    }
}

pub(crate) fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("journal types have only string keys")
}
