//! Values that may not fit DynamoDB's 400 KB item: manifests, payloads and results.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::keys::Address;
use crate::spelling::json;
use crate::store::{Guard, Item};
use crate::{Error, Journal, Key, Result};

const PART_BYTES: usize = 350_000;

/// The place of a value that may take several items.
pub struct LargeKey<T>(pub(crate) Key<T>);

impl<T> LargeKey<T> {
    pub fn name(&self) -> String {
        self.0.name()
    }
}

/// The item under that key: the value, or how many further items hold its JSON text.
#[derive(Serialize, Deserialize)]
enum Large {
    Whole(Box<RawValue>),
    Parts(usize),
}

impl Journal {
    pub async fn put_large<T>(&self, key: &LargeKey<T>, value: &T) -> Result<()> {
        self.overwrite(&self.write_parts(key, value).await?).await
    }

    /// Leaves a value that is there already.
    pub async fn put_large_once<T>(&self, key: &LargeKey<T>, value: &T) -> Result<()> {
        match self
            .write(&self.write_parts(key, value).await?, Guard::Absent)
            .await
        {
            Err(Error::Changed(_)) => Ok(()),
            written => written,
        }
    }

    /// Puts a smaller value, or none, in place of one that nobody is writing, and leaves nothing of the old one.
    pub async fn shrink_large<T>(&self, key: &LargeKey<T>, value: Option<&T>) -> Result<()> {
        let (address, mut kept) = (&key.0.address, 0);
        match value {
            Some(value) => {
                let item = self.write_parts(key, value).await?;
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

    /// Returns the item that is to go last, so that a reader never finds a value that is half written.
    async fn write_parts<T>(&self, LargeKey(key): &LargeKey<T>, value: &T) -> Result<Item> {
        let text = (key.codec.encode)(value);
        let large = if text.len() <= PART_BYTES {
            Large::Whole(RawValue::from_string(text).expect("a codec writes JSON"))
        } else {
            let (mut rest, mut parts) = (text.as_str(), 0);
            while !rest.is_empty() {
                let (text, after) = rest.split_at(rest.floor_char_boundary(PART_BYTES));
                self.overwrite(&Item::new(part(&key.address, parts), text.to_owned()))
                    .await?;
                (rest, parts) = (after, parts + 1);
            }
            Large::Parts(parts)
        };
        Ok(Item::new(key.address.clone(), json(&large)))
    }

    pub async fn get_large<T>(&self, LargeKey(key): &LargeKey<T>) -> Result<Option<T>> {
        let Some(item) = self.read(&key.address).await? else {
            return Ok(None);
        };
        let mut text = String::new();
        match serde_json::from_str(&item.body)
            .map_err(|error| Error::damaged(&key.address, &error))?
        {
            Large::Whole(value) => text += value.get(),
            Large::Parts(parts) => {
                for index in 0..parts {
                    let part = part(&key.address, index);
                    text += &self
                        .read(&part)
                        .await?
                        .ok_or_else(|| Error::Damaged(part.name()))?
                        .body;
                }
            }
        }
        Ok(Some(
            Item::new(key.address.clone(), text)
                .decode(key.codec)?
                .into_inner(),
        ))
    }
}

fn part(whole: &Address, index: usize) -> Address {
    Address {
        pk: whole.pk.clone(),
        sk: format!("{}#{index:04}", whole.sk),
    }
}
