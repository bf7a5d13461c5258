//! Keeps payloads, parameters and results out of a viewer's reach.
//!
//! IAM tells a table's items apart by partition, and a viewer may read a release's. So a value that holds any of those
//! is stored there without them, and whole in the partition `private#<id>`. That copy is named after the item's
//! revision, is written first and never changes, so the two cannot disagree.

use crate::codec::Codec;
use crate::item::{Address, Item};
use crate::table::Order;
use crate::{Journal, Result};

impl Journal {
    /// Stores the private copy that `whole` needs, if any. Returns the item to write in its place.
    pub(crate) async fn keep_private<T>(
        &self,
        whole: &Item,
        codec: Codec<T>,
        value: &T,
    ) -> Result<Item> {
        let mut item = whole.clone();
        let Some(public) = codec.public else {
            return Ok(item);
        };
        item.body = (codec.encode)(&public(value));
        if item.body != whole.body {
            let copy = Item::new(address_of_copy(whole), whole.body.clone());
            self.write_once(&self.write_parts(copy).await?).await?;
            item.has_private_copy = true;
        }
        Ok(item)
    }

    /// The whole body of `item`, unless that has expired or this is a viewer.
    pub(crate) async fn private_copy(&self, item: &Item) -> Result<Option<String>> {
        if !item.has_private_copy {
            return Ok(None);
        }
        match Box::pin(self.read_parts(&address_of_copy(item))).await {
            Err(error) if error.is_denial() && self.admits_viewers => Ok(None),
            copy => Ok(copy?.map(|copy| copy.body)),
        }
    }

    /// Deletes every private copy of a release's items, which are then read without those parts.
    pub async fn delete_private_copies(&self, release: &str) -> Result<()> {
        const AT_ONCE: usize = 25;
        let first = Address {
            pk: partition(release),
            sk: "!".to_owned(),
        };
        loop {
            let copies = self.query(&first, "~", Order::Ascending, AT_ONCE).await?;
            let is_last_page = copies.len() < AT_ONCE;
            for copy in copies {
                self.delete_at(&copy?.address).await?;
            }
            if is_last_page {
                return Ok(());
            }
        }
    }
}

fn partition(release: &str) -> String {
    format!("private#{release}")
}

fn address_of_copy(item: &Item) -> Address {
    let Address { pk, sk } = &item.address;
    Address {
        pk: partition(pk.trim_start_matches("release#")),
        sk: format!("{sk}#{}", item.rev),
    }
}
