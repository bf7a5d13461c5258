//! Reading and writing typed values.

use std::ops::{Deref, DerefMut};

use futures::future::join_all;

use crate::codec::Codec;
use crate::item::{Address, FORMAT, Item};
use crate::keys::{Key, Span};
use crate::table::{Guard, Order, ROUNDS};
use crate::{Error, Journal, Result, upgrade};

/// A value as it was read, ready to be changed and saved.
pub struct Stored<T> {
    value: T,
    codec: Codec<T>,
    /// As last read or saved, but with the whole value as its body, in today's format.
    pub(crate) item: Item,
}

impl Journal {
    pub async fn get<T>(&self, key: &Key<T>) -> Result<Option<Stored<T>>> {
        let mut found = self.read(&key.address).await?;
        if found.is_none()
            && let Some(earlier) = upgrade::earlier_address(&key.address)
        {
            found = self.read(&earlier).await?;
        }
        match found {
            Some(item) => Ok(Some(self.open(item, key.codec).await?)),
            None => Ok(None),
        }
    }

    /// Fails as `Changed` if the item exists.
    pub async fn create<T>(&self, key: &Key<T>, value: T) -> Result<Stored<T>> {
        let item = key.item(&value);
        let public = self.keep_private(&item, key.codec, &value).await?;
        self.write(&public, Guard::Absent).await?;
        Ok(Stored {
            value,
            item,
            codec: key.codec,
        })
    }

    /// Leaves an item that is there already. Returns whether there was none.
    pub async fn put_once<T>(&self, key: &Key<T>, value: &T) -> Result<bool> {
        let public = self
            .keep_private(&key.item(value), key.codec, value)
            .await?;
        self.write_once(&public).await
    }

    /// Writes over whatever is there.
    pub async fn put<T>(&self, key: &Key<T>, value: T) -> Result<Stored<T>> {
        let item = key.item(&value);
        let public = self.keep_private(&item, key.codec, &value).await?;
        self.overwrite(&public).await?;
        Ok(Stored {
            value,
            item,
            codec: key.codec,
        })
    }

    /// Fails as `Changed` if someone else wrote the item since it was read. An unchanged value is not written.
    pub async fn save<T>(&self, stored: &mut Stored<T>) -> Result<()> {
        let body = (stored.codec.encode)(&stored.value);
        if body == stored.item.body {
            return Ok(());
        }
        let item = Item::new(stored.item.address.clone(), body);
        let public = self
            .keep_private(&item, stored.codec, &stored.value)
            .await?;
        self.write(&public, Guard::Revision(&stored.item.rev))
            .await?;
        stored.item = item;
        Ok(())
    }

    /// Reads, changes and saves an item, starting again if someone else got in between, so `change` may run more
    /// than once. A missing item reads as the default.
    pub async fn modify<T: Default, R>(
        &self,
        key: &Key<T>,
        mut change: impl FnMut(&mut T) -> R,
    ) -> Result<R> {
        for _ in 0..ROUNDS {
            match self.try_to_modify(key, &mut change).await {
                Err(Error::Changed(_)) => {}
                outcome => return outcome,
            }
        }
        Err(Error::Changed(key.name()))
    }

    async fn try_to_modify<T: Default, R>(
        &self,
        key: &Key<T>,
        change: impl FnOnce(&mut T) -> R,
    ) -> Result<R> {
        if let Some(mut stored) = self.get(key).await? {
            let answer = change(&mut stored);
            self.save(&mut stored).await?;
            return Ok(answer);
        }
        let mut value = T::default();
        let answer = change(&mut value);
        let is_changed = (key.codec.encode)(&value) != (key.codec.encode)(&T::default());
        if is_changed {
            self.create(key, value).await?;
        }
        Ok(answer)
    }

    pub async fn delete<T>(&self, key: &Key<T>) -> Result<()> {
        self.delete_at(&key.address).await
    }

    /// Deletes an item from where it was found.
    pub async fn remove<T>(&self, stored: Stored<T>) -> Result<()> {
        self.delete_at(&stored.item.address).await
    }

    /// Every item of `span`, in order.
    pub async fn list<T>(&self, span: &Span<T>) -> Result<Vec<Stored<T>>> {
        self.list_first(span, usize::MAX).await
    }

    /// The first `limit` items of `span`.
    pub async fn list_first<T>(&self, span: &Span<T>, limit: usize) -> Result<Vec<Stored<T>>> {
        self.open_span(span, Order::Ascending, limit)
            .await?
            .into_iter()
            .collect()
    }

    /// The last `limit` items of `span`, last first.
    pub async fn list_last<T>(&self, span: &Span<T>, limit: usize) -> Result<Vec<Stored<T>>> {
        self.open_span(span, Order::Descending, limit)
            .await?
            .into_iter()
            .collect()
    }

    /// Every item of `span`, in order, with an error in the place of each that cannot be read.
    pub async fn list_each<T>(&self, span: &Span<T>) -> Result<Vec<Result<Stored<T>>>> {
        self.open_span(span, Order::Ascending, usize::MAX).await
    }

    async fn open_span<T>(
        &self,
        span: &Span<T>,
        order: Order,
        limit: usize,
    ) -> Result<Vec<Result<Stored<T>>>> {
        let items = self
            .query(&span.first.address, &span.last, order, limit)
            .await?;
        let opened = items
            .into_iter()
            .map(|item| async { self.open(item?, span.first.codec).await });
        Ok(join_all(opened).await)
    }

    pub(crate) async fn open<T>(&self, mut item: Item, codec: Codec<T>) -> Result<Stored<T>> {
        if item.format < FORMAT {
            item.body = Box::pin(upgrade::body(self, &item)).await?;
        } else if let Some(whole) = self.private_copy(&item).await? {
            item.body = whole;
        }
        let value = (codec.decode)(&item.body)
            .map_err(|error| Error::damaged(&item.address.name(), &error))?;
        Ok(Stored { value, item, codec })
    }
}

impl<T> Stored<T> {
    pub fn into_inner(self) -> T {
        self.value
    }

    /// Goes back to the value as last read or saved.
    pub fn discard_changes(&mut self) {
        self.value =
            (self.codec.decode)(&self.item.body).expect("this body was decoded or encoded before");
    }

    pub(crate) fn address(&self) -> &Address {
        &self.item.address
    }
}

impl<T> Deref for Stored<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Stored<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}
