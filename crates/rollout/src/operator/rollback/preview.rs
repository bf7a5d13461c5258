//! What a rollback would do with each alias if it started now. It takes no lock and writes nothing.

use std::time::Duration;

use futures::{StreamExt, stream};
use model::{
    AliasChange, Choice, Destination, Ending, Failure, FailureCode, Purpose, Release, Routing,
};
use operations::{Function, Tries};
use platform::Fault;
use tokio::time::{Instant, timeout_at};

use crate::locks;
use crate::operator::{Error, Operator, Result};
use crate::way_back::look;

const SIDE_BY_SIDE: usize = 50;
/// A way back must not wait for an account that hangs, nor use up the quota that its writes need. The worker checks
/// again whatever was not read in this time.
const GLANCE: Duration = Duration::from_secs(3);

pub struct Foreseen {
    /// The wave that moved it, from zero.
    pub wave: u32,
    /// From where it is now, if that has been read, to its destination.
    pub change: AliasChange,
    pub obstacle: Option<Obstacle>,
}

#[derive(Debug)]
pub enum Obstacle {
    /// It is not as the release left it.
    Moved(String),
    Locked(String),
    /// The version to go back to, or the function, is deleted or cannot take calls.
    Gone(String),
    /// It could not be read, which stops no rollback.
    Unread(String),
}

/// How the aliases are read.
#[derive(Clone, Copy)]
pub(super) struct Manner {
    pub force: bool,
    pub is_thorough: bool,
}

impl Foreseen {
    /// Where it is meant to go. `None` for an alias that the release created.
    pub fn earlier(&self) -> Option<&Routing> {
        match &self.change.purpose {
            Purpose::Restore { to, .. } => to.as_ref(),
            Purpose::Advance | Purpose::Stay => None,
        }
    }

    /// An alias that has not been read is taken to be where the release left it.
    pub fn moves(&self) -> bool {
        if self.change.tracked.is_read() {
            self.change.moves_traffic()
        } else {
            self.change.choice != Choice::Made(Destination::Keep)
        }
    }

    /// Whether it stays in service, because the release created it.
    pub fn is_left(&self) -> bool {
        let is_deleted = self.change.tracked.is_read() && self.change.before().is_none();
        self.earlier().is_none() && !self.moves() && !is_deleted
    }
}

impl std::fmt::Display for Obstacle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (Self::Moved(words) | Self::Locked(words) | Self::Gone(words) | Self::Unread(words)) =
            self;
        f.write_str(words)
    }
}

impl Operator {
    /// `going` holds each alias's wave and its way back, and `undone` the release that moved them.
    pub(super) async fn foresee(
        &self,
        going: Vec<(u32, AliasChange)>,
        undone: Option<&Release>,
        manner: Manner,
    ) -> Result<Vec<Foreseen>> {
        let mut all = Vec::new();
        for (wave, change) in going {
            all.push(Foreseen {
                wave,
                change,
                obstacle: None,
            });
        }
        let is_running = undone.is_some_and(|undone| undone.ending.is_none());
        for foreseen in &mut all {
            foreseen.change.choice = Choice::Made(match foreseen.earlier() {
                Some(routing) => Destination::Point(routing.clone()),
                None if manner.force || is_running => Destination::Delete,
                None => Destination::Keep,
            });
        }
        // Stopping a canary waits for no read.
        if is_running && !manner.is_thorough {
            return Ok(all);
        }
        let reads = stream::iter(&mut all).for_each_concurrent(SIDE_BY_SIDE, async |foreseen| {
            foreseen.obstacle = match self.obstacle(foreseen, undone, manner).await {
                Ok(obstacle) => obstacle,
                Err(error) => Some(Obstacle::Unread(error.to_string())),
            };
        });
        if manner.is_thorough {
            reads.await;
        } else {
            _ = timeout_at(Instant::now() + GLANCE, reads).await;
        }
        Ok(all)
    }

    async fn obstacle(
        &self,
        foreseen: &mut Foreseen,
        undone: Option<&Release>,
        manner: Manner,
    ) -> Result<Option<Obstacle>> {
        let earlier = foreseen.earlier().cloned();
        let change = &mut foreseen.change;
        let function = self
            .aws
            .function_with(&change.alias, Tries::For(GLANCE))
            .await?;
        let record = self.record_of(&change.alias).await?;
        let is_protected = !record.claims.is_empty() || record.freeze_at(self.now()).is_some();
        let has_ended = undone.is_none_or(|undone| undone.ending.is_some());
        if earlier.is_none() && is_protected && has_ended {
            change.choice = Choice::Made(Destination::Keep);
        }
        match look(&function, change, manner.force).await {
            Ok(_) => {}
            Err(failure) if failure.code == FailureCode::NotFound => {
                return Ok(Some(Obstacle::Gone(format!(
                    "{function}: the function has been deleted"
                ))));
            }
            Err(failure) => return Err(Error::from(failure)),
        }
        let is_taken_over = change.is_taken_over();
        if !change.moves_traffic() && !is_taken_over {
            return Ok(None);
        }
        if is_taken_over {
            change.choice = Choice::Made(Destination::Keep);
        }
        if let Some(obstacle) = self.lock_on(change, undone).await? {
            return Ok(Some(obstacle));
        }
        if is_taken_over {
            // The mending of a stuck release accepts another's change.
            if undone.is_some_and(|undone| undone.ending != Some(Ending::Released)) {
                return Ok(None);
            }
            let now = change
                .before()
                .map_or("deleted".to_owned(), Routing::to_string);
            let mover = match &record.expected {
                Some(expected) if expected.routing.as_ref() == change.before() => {
                    format!("release {}", expected.release)
                }
                Some(_) | None => "hand".to_owned(),
            };
            let alias = &change.alias.name;
            return Ok(Some(Obstacle::Moved(format!(
                "{function}: alias {alias} has been changed since by {mover} (now {now})"
            ))));
        }
        match &earlier {
            Some(earlier) => missing_version(&function, earlier).await,
            None => Ok(None),
        }
    }

    /// A holder that is on its way out is waited for.
    async fn lock_on(
        &self,
        change: &AliasChange,
        undone: Option<&Release>,
    ) -> Result<Option<Obstacle>> {
        let Some(holder) = locks::running_holder(self.journal(), &change.alias).await? else {
            return Ok(None);
        };
        if undone.is_some_and(|undone| undone.id == holder.id) {
            return Ok(None);
        }
        let locked = locks::locked_by(&self.aws, self.journal(), &change.alias, &holder).await?;
        if locked.leaving {
            return Ok(None);
        }
        Ok(Some(Obstacle::Locked(locked.failure.to_string())))
    }
}

async fn missing_version(function: &Function, routing: &Routing) -> Result<Option<Obstacle>> {
    for number in routing.versions() {
        let version = match function.describe(Some(number)).await {
            Err(error) if error.fault() == Some(Fault::NotFound) => {
                return Ok(Some(Obstacle::Gone(format!(
                    "{function}: version {number} does not exist"
                ))));
            }
            version => version?,
        };
        if let Err(asleep) = function.check_awake(&version) {
            return Ok(Some(Obstacle::Gone(Failure::from(asleep).to_string())));
        }
    }
    Ok(None)
}
