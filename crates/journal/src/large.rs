//! Values that may not fit DynamoDB's 400 KB item: manifests, payloads and results.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::codec::json;
use crate::item::{Address, Item};
use crate::keys::LargeKey;
use crate::{Error, Journal, Result};

const PART_BYTES: usize = 350_000;

/// The item under a [`LargeKey`]: the value, or how many further items hold its JSON text.
#[derive(Serialize, Deserialize)]
enum Large {
    Whole(Box<RawValue>),
    Parts(usize),
}

impl Journal {
    pub async fn get_large<T>(&self, LargeKey(key): &LargeKey<T>) -> Result<Option<T>> {
        let Some(item) = self.read_parts(&key.address).await? else {
            return Ok(None);
        };
        // A manifest without its payloads would mislead, so a viewer is refused.
        let whole = self.refusing_viewers().open(item, key.codec).await?;
        Ok(Some(whole.into_inner()))
    }

    pub async fn put_large<T>(&self, key: &LargeKey<T>, value: &T) -> Result<()> {
        self.overwrite(&self.stage(key, value).await?).await
    }

    /// Leaves a value that is there already.
    pub async fn put_large_once<T>(&self, key: &LargeKey<T>, value: &T) -> Result<()> {
        self.write_once(&self.stage(key, value).await?).await?;
        Ok(())
    }

    /// Puts a smaller value, or none, in place of one that nobody is writing, and leaves no part of the old one.
    pub async fn shrink_large<T>(&self, key: &LargeKey<T>, value: Option<&T>) -> Result<()> {
        let address = &key.0.address;
        let mut kept = 0;
        match value {
            Some(value) => {
                let item = self.stage(key, value).await?;
                self.overwrite(&item).await?;
                if let Ok(Large::Parts(parts)) = serde_json::from_str(&item.body) {
                    kept = parts;
                }
            }
            None => self.delete_at(address).await?,
        }
        let mut end = kept;
        while self.read(&part(address, end)).await?.is_some() {
            end += 1;
        }
        // The last goes first, so that a second attempt finds those that are left.
        for index in (kept..end).rev() {
            self.delete_at(&part(address, index)).await?;
        }
        Ok(())
    }

    /// Writes all but the item under `key`, and returns that.
    async fn stage<T>(&self, LargeKey(key): &LargeKey<T>, value: &T) -> Result<Item> {
        let whole = key.item(value);
        let item = match key.codec.public {
            Some(_) => self.keep_private(&whole, key.codec, value).await?,
            None => whole,
        };
        self.write_parts(item).await
    }

    /// Returns the item that is to go last, so that a reader never finds a value that is half written.
    pub(crate) async fn write_parts(&self, item: Item) -> Result<Item> {
        if item.body.len() <= PART_BYTES {
            let whole = RawValue::from_string(item.body).expect("a codec writes JSON");
            return Ok(Item {
                body: json(&Large::Whole(whole)),
                ..item
            });
        }
        let mut rest = item.body.as_str();
        let mut parts = 0;
        while !rest.is_empty() {
            let (text, after) = rest.split_at(rest.floor_char_boundary(PART_BYTES));
            self.overwrite(&Item::new(part(&item.address, parts), text.to_owned()))
                .await?;
            rest = after;
            parts += 1;
        }
        Ok(Item {
            body: json(&Large::Parts(parts)),
            ..item
        })
    }

    /// The item at `address`, with the text of all its parts as its body.
    pub(crate) async fn read_parts(&self, address: &Address) -> Result<Option<Item>> {
        let Some(item) = self.read(address).await? else {
            return Ok(None);
        };
        let large = serde_json::from_str(&item.body)
            .map_err(|error| Error::damaged(&address.name(), &error))?;
        let mut body = String::new();
        match large {
            Large::Whole(value) => body += value.get(),
            Large::Parts(parts) => {
                for index in 0..parts {
                    let address = part(address, index);
                    let found = self.read(&address).await?;
                    body += &found.ok_or_else(|| Error::Damaged(address.name()))?.body;
                }
            }
        }
        Ok(Some(Item { body, ..item }))
    }
}

fn part(whole: &Address, index: usize) -> Address {
    Address {
        pk: whole.pk.clone(),
        sk: format!("{}#{index:04}", whole.sk),
    }
}
