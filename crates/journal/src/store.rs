//! Reading and writing items. Reads are strongly consistent.

use std::collections::HashMap;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::time::Duration;

use aws_sdk_dynamodb::types::AttributeValue;
use aws_types::SdkConfig;
use backon::{ConstantBuilder, Retryable};
use jiff::Timestamp;
use platform::{AwsError, Clock, Fault, sockets};
use tokio::sync::Semaphore;

use crate::keys::{Address, Key, Span};
use crate::spelling::Codec;

/// The format that this code writes.
pub const FORMAT: u32 = 1;

/// Rounds of reading and writing before giving up on an item that others keep changing.
const ROUNDS: usize = 20;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use the journal: {0}")]
    Unavailable(#[from] AwsError),
    #[error("the journal item {0} was changed by another writer")]
    Changed(String),
    #[error(
        "the journal item {item} has format {format}, from a newer lambda-release. Upgrade to read it"
    )]
    Newer { item: String, format: u32 },
    #[error("the journal item {0} is missing or damaged")]
    Damaged(String),
}

impl Error {
    /// Says where the parser stopped and no more, as its own words may quote a secret.
    pub(crate) fn damaged(address: &Address, error: &serde_json::Error) -> Self {
        Self::Damaged(format!(
            "{} (at character {})",
            address.name(),
            error.column()
        ))
    }

    /// Whether the same call may work in a moment, with nobody doing anything.
    pub fn may_pass(&self) -> bool {
        match self {
            Self::Unavailable(error) => error.fault.may_pass(),
            Self::Changed(_) => true,
            Self::Newer { .. } | Self::Damaged(_) => false,
        }
    }
}

#[derive(Clone)]
pub struct Journal {
    pub(crate) client: aws_sdk_dynamodb::Client,
    pub(crate) table: String,
    pub(crate) clock: Clock,
    sockets: Arc<Semaphore>,
    /// Until when a write is sent again through an outage, beyond the SDK's few attempts.
    persist_until: Option<Timestamp>,
}

/// A value as it was read, ready to be changed and saved.
pub struct Stored<T> {
    value: T,
    item: Item,
    codec: Codec<T>,
}

/// An item whose body is still text.
pub(crate) struct Item {
    pub address: Address,
    pub rev: String,
    pub body: String,
}

/// What a write needs to find.
pub(crate) enum Guard<'a> {
    Absent,
    Revision(&'a str),
}

impl Journal {
    pub fn new(config: &SdkConfig, table: &str) -> Self {
        let client = aws_sdk_dynamodb::Client::new(config);
        let sockets = Arc::new(Semaphore::new(sockets::JOURNAL));
        Self {
            client,
            table: table.to_owned(),
            clock: Clock::of(config),
            sockets,
            persist_until: None,
        }
    }

    /// For what only this process knows, and could not find out again.
    pub fn persisting_until(&self, until: Timestamp) -> Self {
        Self {
            persist_until: Some(until),
            ..self.clone()
        }
    }

    pub fn from_env(config: &SdkConfig) -> std::result::Result<Self, String> {
        Ok(Self::new(
            config,
            &platform::required_variable("JOURNAL_TABLE")?,
        ))
    }

    pub async fn get<T>(&self, key: &Key<T>) -> Result<Option<Stored<T>>> {
        self.read(&key.address)
            .await?
            .map(|item| item.decode(key.codec))
            .transpose()
    }

    /// Fails as `Changed` if the item exists.
    pub async fn create<T>(&self, key: &Key<T>, value: T) -> Result<Stored<T>> {
        let item = key.item(&value);
        self.write(&item, Guard::Absent).await?;
        Ok(Stored {
            value,
            item,
            codec: key.codec,
        })
    }

    /// Leaves an item that is there already. Returns whether there was none.
    pub async fn put_once<T>(&self, key: &Key<T>, value: &T) -> Result<bool> {
        match self.write(&key.item(value), Guard::Absent).await {
            Err(Error::Changed(_)) => Ok(false),
            written => written.map(|()| true),
        }
    }

    /// Fails as `Changed` if someone else wrote the item since it was read. An unchanged value is not written.
    pub async fn save<T>(&self, stored: &mut Stored<T>) -> Result<()> {
        let item = Item::new(
            stored.item.address.clone(),
            (stored.codec.encode)(&stored.value),
        );
        if item.body != stored.item.body {
            self.write(&item, Guard::Revision(&stored.item.rev)).await?;
            stored.item = item;
        }
        Ok(())
    }

    /// Writes over whatever is there.
    pub async fn put<T>(&self, key: &Key<T>, value: T) -> Result<Stored<T>> {
        let item = key.item(&value);
        self.overwrite(&item).await?;
        Ok(Stored {
            value,
            item,
            codec: key.codec,
        })
    }

    /// Even this write is guarded: an attempt that timed out may arrive later, and must not wipe a newer one.
    pub(crate) async fn overwrite(&self, item: &Item) -> Result<()> {
        let mut found: Option<Item> = None;
        for _ in 0..ROUNDS {
            match self
                .write(
                    item,
                    found
                        .as_ref()
                        .map_or(Guard::Absent, |found| Guard::Revision(&found.rev)),
                )
                .await
            {
                Err(Error::Changed(_)) => found = self.read(&item.address).await?,
                written => return written,
            }
        }
        Err(Error::Changed(item.address.name()))
    }

    /// Reads, changes and saves an item, starting again if someone else got in between, so `change` may run more
    /// than once. A missing item reads as the default.
    pub async fn modify<T: Default, R>(
        &self,
        key: &Key<T>,
        change: impl FnMut(&mut T) -> R,
    ) -> Result<R> {
        self.modify_from(key, self.get(key).await?, change).await
    }

    /// As [`Self::modify`], for a caller that has read the item while it waited for something else.
    pub async fn modify_from<T: Default, R>(
        &self,
        key: &Key<T>,
        mut read: Option<Stored<T>>,
        mut change: impl FnMut(&mut T) -> R,
    ) -> Result<R> {
        for _ in 0..ROUNDS {
            let (answer, written) = match read {
                Some(mut stored) => (change(&mut stored), self.save(&mut stored).await),
                None => {
                    let mut value = T::default();
                    let answer = change(&mut value);
                    if (key.codec.encode)(&value) == (key.codec.encode)(&T::default()) {
                        return Ok(answer);
                    }
                    (answer, self.create(key, value).await.map(drop))
                }
            };
            if !matches!(written, Err(Error::Changed(_))) {
                return written.map(|()| answer);
            }
            read = self.get(key).await?;
        }
        Err(Error::Changed(key.name()))
    }

    pub async fn delete<T>(&self, key: &Key<T>) -> Result<()> {
        self.delete_at(&key.address).await
    }

    pub(crate) async fn delete_at(&self, address: &Address) -> Result<()> {
        let request = self
            .client
            .delete_item()
            .table_name(&self.table)
            .set_key(Some(address.attributes()));
        self.in_turn(|| request.send())
            .await
            .map_err(|error| AwsError::new("dynamodb:DeleteItem", &error))?;
        Ok(())
    }

    /// Every item of `span`, in order.
    pub async fn list<T>(&self, span: &Span<T>) -> Result<Vec<Stored<T>>> {
        self.query(span, true, usize::MAX).await
    }

    /// The first `limit` items of `span`.
    pub async fn list_first<T>(&self, span: &Span<T>, limit: usize) -> Result<Vec<Stored<T>>> {
        self.query(span, true, limit).await
    }

    /// The last `limit` items of `span`, last first.
    pub async fn list_last<T>(&self, span: &Span<T>, limit: usize) -> Result<Vec<Stored<T>>> {
        self.query(span, false, limit).await
    }

    async fn query<T>(
        &self,
        span: &Span<T>,
        forward: bool,
        limit: usize,
    ) -> Result<Vec<Stored<T>>> {
        let mut pages = self
            .client
            .query()
            .table_name(&self.table)
            .consistent_read(true)
            .scan_index_forward(forward)
            .limit(limit.clamp(1, 1000) as i32)
            .key_condition_expression("pk = :pk AND sk BETWEEN :first AND :last")
            .expression_attribute_values(":pk", text(&span.first.address.pk))
            .expression_attribute_values(":first", text(&span.first.address.sk))
            .expression_attribute_values(":last", text(&span.last))
            .into_paginator()
            .items()
            .send();
        let mut found = Vec::new();
        while found.len() < limit
            && let Some(attributes) = self.in_turn(|| pages.next()).await
        {
            let attributes = attributes.map_err(|error| AwsError::new("dynamodb:Query", &error))?;
            found.push(Item::parse(attributes)?.decode(span.first.codec)?);
        }
        Ok(found)
    }

    pub(crate) async fn read(&self, address: &Address) -> Result<Option<Item>> {
        let request = self
            .client
            .get_item()
            .table_name(&self.table)
            .set_key(Some(address.attributes()))
            .consistent_read(true);
        let found = self
            .in_turn(|| request.send())
            .await
            .map_err(|error| AwsError::new("dynamodb:GetItem", &error))?;
        found.item.map(Item::parse).transpose()
    }

    pub(crate) async fn write(&self, item: &Item, guard: Guard<'_>) -> Result<()> {
        let request = self
            .client
            .put_item()
            .table_name(&self.table)
            .set_item(Some(item.address.attributes()))
            .item("format", AttributeValue::N(FORMAT.to_string()))
            .item("rev", text(&item.rev))
            .item("body", text(&item.body));
        // Accepting the new revision too lets the SDK resend a write whose reply was lost.
        let request = match guard {
            Guard::Absent => request
                .condition_expression("attribute_not_exists(pk) OR rev = :new")
                .expression_attribute_values(":new", text(&item.rev)),
            Guard::Revision(old) => request
                .condition_expression("rev = :old OR rev = :new")
                .expression_attribute_values(":old", text(old))
                .expression_attribute_values(":new", text(&item.rev)),
        };
        let send = || async {
            self.in_turn(|| request.clone().send())
                .await
                .map_err(|error| AwsError::new("dynamodb:PutItem", &error))
        };
        let pauses = ConstantBuilder::new()
            .with_delay(Duration::from_millis(500))
            .without_max_times();
        let persists = || {
            self.persist_until
                .is_some_and(|until| self.clock.now() < until)
        };
        match send
            .retry(pauses)
            .when(|error| error.fault.may_pass() && persists())
            .await
        {
            Err(error) if error.fault == Fault::Stale => Err(Error::Changed(item.address.name())),
            other => Ok(other.map(drop)?),
        }
    }

    /// Makes a call once there is a socket for it. The SDK's futures are large, so none is made before that.
    pub(crate) async fn in_turn<F: Future>(&self, call: impl FnOnce() -> F) -> F::Output {
        let _socket = self.sockets.acquire().await;
        Box::pin(call()).await
    }
}

impl Item {
    pub fn new(address: Address, body: String) -> Self {
        Self {
            address,
            rev: uuid::Uuid::new_v4().simple().to_string(),
            body,
        }
    }

    fn parse(mut attributes: HashMap<String, AttributeValue>) -> Result<Self> {
        let mut take = |name: &str| match attributes.remove(name) {
            Some(AttributeValue::S(value) | AttributeValue::N(value)) => value,
            _ => String::new(),
        };
        let item = Self {
            address: Address {
                pk: take("pk"),
                sk: take("sk"),
            },
            rev: take("rev"),
            body: take("body"),
        };
        match take("format").parse() {
            Ok(format) if format > FORMAT => Err(Error::Newer {
                item: item.address.name(),
                format,
            }),
            Ok(_) => Ok(item),
            Err(_) => Err(Error::Damaged(item.address.name())),
        }
    }

    pub fn decode<T>(self, codec: Codec<T>) -> Result<Stored<T>> {
        let value =
            (codec.decode)(&self.body).map_err(|error| Error::damaged(&self.address, &error))?;
        Ok(Stored {
            value,
            item: self,
            codec,
        })
    }
}

impl<T> Key<T> {
    pub(crate) fn item(&self, value: &T) -> Item {
        Item::new(self.address.clone(), (self.codec.encode)(value))
    }
}

impl Address {
    pub fn of(attributes: &HashMap<String, AttributeValue>) -> Option<Self> {
        let part = |name: &str| attributes.get(name)?.as_s().ok().cloned();
        Some(Self {
            pk: part("pk")?,
            sk: part("sk")?,
        })
    }

    pub fn attributes(&self) -> HashMap<String, AttributeValue> {
        HashMap::from([
            ("pk".to_owned(), text(&self.pk)),
            ("sk".to_owned(), text(&self.sk)),
        ])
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

    pub(crate) fn sort_key(&self) -> &str {
        &self.item.address.sk
    }

    pub(crate) fn rev(&self) -> &str {
        &self.item.rev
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

fn text(value: &str) -> AttributeValue {
    AttributeValue::S(value.to_owned())
}
