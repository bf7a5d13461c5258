//! An item as the table holds it, with its body still text.

use std::collections::HashMap;

use aws_sdk_dynamodb::types::AttributeValue;

use crate::{Error, Result};

macro_rules! format_number {
    () => {
        2
    };
}

/// The format that this code writes. template.yaml gives the same number as its output `Format`.
pub const FORMAT: u32 = format_number!();
/// The worker logs this as it starts. So its program holds the text, by which `setup` knows a stale build.
pub const BUILD: &str = concat!(
    "lambda-release ",
    env!("CARGO_PKG_VERSION"),
    " (journal format ",
    format_number!(),
    ")"
);

pub(crate) type Attributes = HashMap<String, AttributeValue>;

#[derive(Clone)]
pub(crate) struct Address {
    pub pk: String,
    pub sk: String,
}

#[derive(Clone)]
pub(crate) struct Item {
    pub address: Address,
    pub format: u32,
    pub rev: String,
    pub body: String,
    /// The body leaves something out, which a private copy of this revision has.
    pub has_private_copy: bool,
}

impl Address {
    pub fn of(attributes: &Attributes) -> Option<Self> {
        let part = |name: &str| attributes.get(name)?.as_s().ok().cloned();
        Some(Self {
            pk: part("pk")?,
            sk: part("sk")?,
        })
    }

    pub fn attributes(&self) -> Attributes {
        HashMap::from([
            ("pk".to_owned(), text(&self.pk)),
            ("sk".to_owned(), text(&self.sk)),
        ])
    }

    /// How errors name the item.
    pub fn name(&self) -> String {
        format!("{} {}", self.pk, self.sk)
    }
}

impl Item {
    pub fn new(address: Address, body: String) -> Self {
        Self {
            address,
            format: FORMAT,
            rev: uuid::Uuid::new_v4().simple().to_string(),
            body,
            has_private_copy: false,
        }
    }

    pub fn parse(mut attributes: Attributes) -> Result<Self> {
        let has_private_copy = attributes.contains_key("private");
        let mut take = |name: &str| match attributes.remove(name) {
            Some(AttributeValue::S(value) | AttributeValue::N(value)) => value,
            _ => String::new(),
        };
        let address = Address {
            pk: take("pk"),
            sk: take("sk"),
        };
        let Ok(format) = take("format").parse() else {
            return Err(Error::Damaged(address.name()));
        };
        if format > FORMAT {
            return Err(Error::Newer {
                item: address.name(),
                format,
            });
        }
        Ok(Self {
            address,
            format,
            rev: take("rev"),
            body: take("body"),
            has_private_copy,
        })
    }

    pub fn attributes(&self) -> Attributes {
        let mut attributes = self.address.attributes();
        attributes.insert(
            "format".to_owned(),
            AttributeValue::N(self.format.to_string()),
        );
        attributes.insert("rev".to_owned(), text(&self.rev));
        attributes.insert("body".to_owned(), text(&self.body));
        if self.has_private_copy {
            attributes.insert("private".to_owned(), AttributeValue::Bool(true));
        }
        attributes
    }
}

pub(crate) fn text(value: &str) -> AttributeValue {
    AttributeValue::S(value.to_owned())
}
