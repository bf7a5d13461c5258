//! The calls to DynamoDB. Reads are strongly consistent, and every write is guarded.

use std::sync::Arc;
use std::time::Duration;

use aws_types::SdkConfig;
use backon::{ConstantBuilder, Retryable};
use jiff::Timestamp;
use platform::{AwsError, Clock, Fault, sockets};
use tokio::sync::Semaphore;

use crate::item::{Address, Item, text};
use crate::{Error, Result};

/// Rounds of reading and writing before giving up on an item that others keep changing.
pub(crate) const ROUNDS: usize = 20;
const PAGE: usize = 1000;
const PAUSE_IN_OUTAGE: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Journal {
    pub(crate) client: aws_sdk_dynamodb::Client,
    pub(crate) table: String,
    pub(crate) clock: Clock,
    /// Whether a value is given without its private part to a caller that may not read that.
    pub(crate) admits_viewers: bool,
    sockets: Arc<Semaphore>,
    /// Until when a write is sent again through an outage, beyond the SDK's few attempts.
    persist_until: Option<Timestamp>,
}

/// What a write needs to find.
pub(crate) enum Guard<'a> {
    Absent,
    Revision(&'a str),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Order {
    Ascending,
    Descending,
}

impl Journal {
    pub fn new(config: &SdkConfig, table: &str) -> Self {
        Self {
            client: aws_sdk_dynamodb::Client::new(config),
            table: table.to_owned(),
            clock: Clock::of(config),
            admits_viewers: false,
            sockets: Arc::new(Semaphore::new(sockets::JOURNAL)),
            persist_until: None,
        }
    }

    pub fn from_env(config: &SdkConfig) -> std::result::Result<Self, String> {
        Ok(Self::new(
            config,
            &platform::required_variable("JOURNAL_TABLE")?,
        ))
    }

    /// For what only this process knows, and could not find out again.
    pub fn persisting_until(&self, until: Timestamp) -> Self {
        Self {
            persist_until: Some(until),
            ..self.clone()
        }
    }

    /// For a client that shows releases and carries none out: what its caller may not read is left out.
    pub fn admitting_viewers(self) -> Self {
        Self {
            admits_viewers: true,
            ..self
        }
    }

    pub(crate) fn refusing_viewers(&self) -> Self {
        Self {
            admits_viewers: false,
            ..self.clone()
        }
    }

    pub(crate) async fn read(&self, address: &Address) -> Result<Option<Item>> {
        let request = self
            .client
            .get_item()
            .table_name(&self.table)
            .set_key(Some(address.attributes()))
            .consistent_read(true);
        let found = self.in_turn(|| request.send()).await;
        let found = found.map_err(|error| AwsError::new("dynamodb:GetItem", &error))?;
        found.item.map(Item::parse).transpose()
    }

    /// At most `limit` items of the partition of `first`, from that one to the sort key `last`. An item that cannot
    /// be parsed is an error of its own.
    pub(crate) async fn query(
        &self,
        first: &Address,
        last: &str,
        order: Order,
        limit: usize,
    ) -> Result<Vec<Result<Item>>> {
        let mut pages = self
            .client
            .query()
            .table_name(&self.table)
            .consistent_read(true)
            .scan_index_forward(order == Order::Ascending)
            .limit(limit.clamp(1, PAGE) as i32)
            .key_condition_expression("pk = :pk AND sk BETWEEN :first AND :last")
            .expression_attribute_values(":pk", text(&first.pk))
            .expression_attribute_values(":first", text(&first.sk))
            .expression_attribute_values(":last", text(last))
            .into_paginator()
            .items()
            .send();
        let mut found = Vec::new();
        while found.len() < limit
            && let Some(attributes) = self.in_turn(|| pages.next()).await
        {
            let attributes = attributes.map_err(|error| AwsError::new("dynamodb:Query", &error))?;
            found.push(Item::parse(attributes));
        }
        Ok(found)
    }

    /// Fails as `Changed` unless `guard` holds.
    pub(crate) async fn write(&self, item: &Item, guard: Guard<'_>) -> Result<()> {
        let request = self
            .client
            .put_item()
            .table_name(&self.table)
            .set_item(Some(item.attributes()))
            .expression_attribute_values(":new", text(&item.rev));
        // Accepting the new revision too lets the SDK resend a write whose reply was lost.
        let request = match guard {
            Guard::Absent => request.condition_expression("attribute_not_exists(pk) OR rev = :new"),
            Guard::Revision(old) => request
                .condition_expression("rev = :old OR rev = :new")
                .expression_attribute_values(":old", text(old)),
        };
        let send = || async {
            let sent = self.in_turn(|| request.clone().send()).await;
            sent.map_err(|error| AwsError::new("dynamodb:PutItem", &error))
        };
        let pauses = ConstantBuilder::new()
            .with_delay(PAUSE_IN_OUTAGE)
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
            Ok(_) => Ok(()),
            Err(error) if error.fault == Fault::Stale => Err(Error::Changed(item.address.name())),
            Err(error) => Err(error.into()),
        }
    }

    /// Leaves an item that is there already. Returns whether there was none.
    pub(crate) async fn write_once(&self, item: &Item) -> Result<bool> {
        match self.write(item, Guard::Absent).await {
            Ok(()) => Ok(true),
            Err(Error::Changed(_)) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Even this write is guarded: an attempt that timed out may arrive later, and must not wipe a newer one.
    pub(crate) async fn overwrite(&self, item: &Item) -> Result<()> {
        let mut found = None;
        for _ in 0..ROUNDS {
            match self.write(item, Guard::finding(found.as_ref())).await {
                Err(Error::Changed(_)) => found = self.read(&item.address).await?,
                written => return written,
            }
        }
        Err(Error::Changed(item.address.name()))
    }

    pub(crate) async fn delete_at(&self, address: &Address) -> Result<()> {
        let request = self
            .client
            .delete_item()
            .table_name(&self.table)
            .set_key(Some(address.attributes()));
        let deleted = self.in_turn(|| request.send()).await;
        deleted.map_err(|error| AwsError::new("dynamodb:DeleteItem", &error))?;
        Ok(())
    }

    /// Makes a call once there is a socket for it. The SDK's futures are large, so none is made before that.
    pub(crate) async fn in_turn<F: Future>(&self, call: impl FnOnce() -> F) -> F::Output {
        let _socket = self.sockets.acquire().await;
        Box::pin(call()).await
    }
}

impl<'a> Guard<'a> {
    /// Holds while the table is as a read has just found it.
    pub fn finding(found: Option<&'a Item>) -> Self {
        match found {
            Some(item) => Self::Revision(&item.rev),
            None => Self::Absent,
        }
    }
}
