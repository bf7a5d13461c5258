//! Taking turns. A turn lasts from before the uploads until the release has published what was uploaded.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::time::Duration;

use journal::keys;
use model::{FailureCode, Manifest, Phase, Queue, Waiter};
use tokio::time::sleep;

use super::error::Result;
use super::functions::{Aliases, Functions};
use super::handle::Operator;
use crate::{random_id, release_id};

/// How long a place lasts unless it is renewed, and so how long a dead waiter holds up the others.
const TERM: Duration = Duration::from_secs(45);
const RENEW_AFTER: Duration = Duration::from_secs(10);
/// Of a large fleet only so many functions are noted, which keeps the queue one item. A fleet uploads nothing.
const FUNCTIONS_NOTED: usize = 300;
const HASH_LENGTH: usize = 10;

/// One waiter's place in the backend's queue.
pub struct Ticket<'a> {
    operator: &'a Operator,
    id: String,
    origin: String,
    aliases: BTreeMap<String, BTreeSet<String>>,
}

pub enum Turn {
    /// The caller may upload, and must then start its release with this id.
    Taken { release: String },
    /// Who is first in the way, in words, and how many are.
    Behind { origin: String, count: usize },
}

impl Operator {
    /// Writes nothing: the place is taken by the first [`Ticket::try_turn`].
    pub async fn ticket(&self, manifest: &Manifest, origin: &str) -> Result<Ticket<'_>> {
        let functions = match self.functions_of_manifest(manifest).await {
            Ok(functions) => functions,
            Err(error) if error.may_pass() => return Err(error),
            // The release reports that, and may reach accounts that the caller cannot.
            Err(_) => Functions::default(),
        };
        let mut aliases = BTreeMap::new();
        for (function, names) in functions.iter().take(FUNCTIONS_NOTED) {
            if let Aliases::Named(names) = names {
                let mut hash = release_id(&[&function.place.to_string(), &function.name]);
                hash.truncate(HASH_LENGTH);
                aliases.insert(hash, names.clone());
            }
        }
        Ok(Ticket {
            operator: self,
            id: random_id(),
            origin: text::cut_words(&text::one_line(origin), 200),
            aliases,
        })
    }

    /// Whether a waiter has had its turn, or has gone.
    async fn is_done(&self, waiter: &Waiter) -> Result<bool> {
        let has_gone = waiter.until <= self.now();
        let Some(id) = &waiter.turn else {
            return Ok(has_gone);
        };
        let Some(release) = self.journal().get(&keys::release(id)).await? else {
            return Ok(has_gone);
        };
        // One that was beaten to a lock tries again from the same place.
        if release.failure_code() == Some(FailureCode::Locked) {
            return Ok(has_gone);
        }
        self.releases.recover_if_lost(&release).await?;
        Ok(!matches!(
            release.phase,
            Phase::Expand | Phase::Prepare | Phase::Publish
        ))
    }
}

impl Ticket<'_> {
    /// Joins the queue if need be, and takes the turn unless someone is ahead.
    pub async fn try_turn(&self) -> Result<Turn> {
        let done = self.others_who_are_done().await?;
        let release = random_id();
        let take = |queue: &mut Queue| {
            // One that has renewed its place since it was read stays.
            queue.waiters.retain(|waiter| !done.contains(waiter));
            if queue.waiter(&self.id).is_none() {
                queue.waiters.push(self.newcomer());
            }
            let ahead = queue.ahead_of(&self.id);
            if let Some(first) = ahead.first() {
                return Turn::Behind {
                    origin: first.origin.clone(),
                    count: ahead.len(),
                };
            }
            if let Some(own) = queue.waiter(&self.id) {
                own.turn = Some(release.clone());
                own.until = self.operator.now() + TERM;
            }
            let release = release.clone();
            Turn::Taken { release }
        };
        Ok(self.operator.journal().modify(&keys::queue(), take).await?)
    }

    /// Gives the turn back and keeps the place, so that waiting for a lock holds up no other alias of a function.
    pub async fn step_aside(&self) -> Result<()> {
        self.change(|own| own.turn = None).await
    }

    /// Must run beside everything else for as long as the place is wanted.
    pub async fn keep_place(&self) -> Infallible {
        loop {
            sleep(RENEW_AFTER).await;
            // If this keeps failing the place is lost, and the next try joins at the back.
            _ = self
                .change(|own| own.until = self.operator.now() + TERM)
                .await;
        }
    }

    /// A release that is still starting keeps the turn until it has published.
    pub async fn leave(&self) -> Result<()> {
        self.change(|own| own.until = jiff::Timestamp::UNIX_EPOCH)
            .await
    }

    async fn change(&self, change: impl Fn(&mut Waiter)) -> Result<()> {
        let change = |queue: &mut Queue| {
            if let Some(own) = queue.waiter(&self.id) {
                change(own);
            }
        };
        Ok(self
            .operator
            .journal()
            .modify(&keys::queue(), change)
            .await?)
    }

    async fn others_who_are_done(&self) -> Result<Vec<Waiter>> {
        let Some(queue) = self.operator.journal().get(&keys::queue()).await? else {
            return Ok(Vec::new());
        };
        let mut done = Vec::new();
        for waiter in queue.into_inner().waiters {
            if waiter.ticket != self.id && self.operator.is_done(&waiter).await? {
                done.push(waiter);
            }
        }
        Ok(done)
    }

    fn newcomer(&self) -> Waiter {
        Waiter {
            ticket: self.id.clone(),
            origin: self.origin.clone(),
            aliases: self.aliases.clone(),
            turn: None,
            until: self.operator.now() + TERM,
        }
    }
}
