//! Format 1. A kind of item that is not named here is spelt as it is today.

mod alias;
mod head;
mod lists;
mod phase;
mod resource;
mod target;
mod trial;
mod words;

use serde::de::DeserializeOwned;

use crate::codec::json;
use crate::item::{Address, Item};
use crate::{Error, Journal, Result};

/// The body of `item` as today's code would have written it.
pub(crate) async fn body(journal: &Journal, item: &Item) -> Result<String> {
    let Address { pk, sk } = &item.address;
    Ok(match (kind(pk), kind(sk)) {
        ("release", "head") => json(&head::head(journal, item).await?),
        ("release", "trail") => json(&head::event(journal, item).await?),
        ("release", "steering") => json(&phase::steering(journal, item).await?),
        ("release", "target") => json(&target::target(parse(item)?)),
        ("release", "trial") => trial::body(item)?,
        ("function", "alias") => json(&alias::record(journal, item).await?),
        ("invocation", "outcome") => json(&words::invocation(parse(item)?)),
        ("resource", "requests") => json(&resource::requests(parse(item)?)),
        ("release" | "reply", "caller") => json(&resource::pending_reply(parse(item)?)),
        _ => item.body.clone(),
    })
}

/// Where the first front doors kept what belongs at `address`.
pub(crate) fn earlier_address(address: &Address) -> Option<Address> {
    let release = address.pk.strip_prefix("reply#")?;
    Some(Address {
        pk: format!("release#{release}"),
        sk: address.sk.clone(),
    })
}

fn kind(key: &str) -> &str {
    key.split('#').next().unwrap_or_default()
}

fn parse<T: DeserializeOwned>(item: &Item) -> Result<T> {
    serde_json::from_str(&item.body).map_err(|error| Error::damaged(&item.address.name(), &error))
}

/// Gives a key of an object today's name.
fn rename(object: &mut serde_json::Value, old: &str, new: &str) {
    if let Some(fields) = object.as_object_mut()
        && let Some(value) = fields.remove(old)
    {
        fields.insert(new.to_owned(), value);
    }
}
