//! How the last release of an alias stands, going by the journal.

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt, stream};
use model::{AliasChange, AliasId, AliasRecord, Choice, Ending, Kind, Plan, Release, Routing};

use crate::locks;
use crate::operator::{Functions, Move, Operator, Result};

const SIDE_BY_SIDE: usize = 25;

pub(super) struct Standing {
    pub alias: AliasId,
    pub state: State,
    /// The release that the state is about. Of one that was taken back, it is that one and not its rollback.
    pub release: Release,
    /// Where the journal expects the alias.
    pub expected: Option<Routing>,
}

/// Of the aliases of one release, the state that comes first here decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum State {
    /// It is running, and has given its new version traffic.
    OnTrial,
    /// It is running, and is leaving or does not know yet whether the alias moves.
    Unsettled,
    /// It is running, and would move the alias later.
    NotReached,
    /// It could not put the alias back.
    Stuck,
    Landed,
    /// A rollback has moved the alias forward, so there is no release to take back.
    MovedForward,
    /// It was undone, by itself or by a stack.
    Undone,
    /// A person has rolled it back.
    RolledBack,
}

/// A running release, with its changes.
struct Running {
    release: Release,
    changes: BTreeMap<AliasId, AliasChange>,
}

impl Operator {
    /// Leaves out an alias that no release has moved, or that is deleted.
    pub(super) async fn standings(&self, functions: &Functions) -> Result<Vec<Standing>> {
        let records = self.records(functions).await?;
        let mut running = BTreeMap::new();
        for holder in records
            .iter()
            .filter_map(|(_, record)| record.holder.as_ref())
        {
            if !running.contains_key(holder) {
                running.insert(holder, self.running_with_changes(holder).await?);
            }
        }
        let reads = stream::iter(&records).map(async |(alias, record)| {
            let holder = record
                .holder
                .as_ref()
                .and_then(|holder| running[holder].as_ref());
            self.standing(alias, record, holder).await
        });
        let standings: Vec<_> = reads.buffered(SIDE_BY_SIDE).try_collect().await?;
        Ok(standings.into_iter().flatten().collect())
    }

    async fn running_with_changes(&self, id: &str) -> Result<Option<Running>> {
        let Some(release) = locks::running(self.journal(), id).await? else {
            return Ok(None);
        };
        let mut changes = BTreeMap::new();
        for target in self.releases.targets(id, release.targets()).await? {
            for change in target.changes {
                changes.insert(change.alias.clone(), change);
            }
        }
        Ok(Some(Running { release, changes }))
    }

    async fn standing(
        &self,
        alias: &AliasId,
        record: &AliasRecord,
        holder: Option<&Running>,
    ) -> Result<Option<Standing>> {
        let expected = record
            .expected
            .as_ref()
            .and_then(|expected| expected.routing.clone());
        let standing = |state, release, expected| Standing {
            alias: alias.clone(),
            state,
            release,
            expected,
        };
        if let Some(holder) = holder
            && let Some(state) = holder.state_of(alias)
        {
            return Ok(Some(standing(state, holder.release.clone(), expected)));
        }
        let Some(last) = self.last_move(alias).await? else {
            return Ok(None);
        };
        if expected.is_none() && last.release.kind == Kind::Remove {
            return Ok(None);
        }
        let (state, release) = self.state_after(last, record, expected.as_ref()).await?;
        Ok(Some(standing(state, release, expected)))
    }

    async fn state_after(
        &self,
        last: Move,
        record: &AliasRecord,
        expected: Option<&Routing>,
    ) -> Result<(State, Release)> {
        let Move { entry, release, .. } = last;
        let is_forward = release.kind == Kind::Release;
        let (rejected, good) = if is_forward {
            (&entry.to, &entry.from)
        } else {
            (&entry.from, &entry.to)
        };
        let is_held = rejected.as_ref().is_some_and(|rejected| {
            record
                .holds
                .iter()
                .any(|hold| hold.version == rejected.version)
        });
        let is_back = expected == good.as_ref();
        let state = match release.ending {
            // The history is written just before the ending.
            None => State::Unsettled,
            Some(Ending::Stuck) if !is_back => State::Stuck,
            Some(Ending::Released) if is_forward => State::Landed,
            _ if is_forward && is_held => State::RolledBack,
            _ if is_forward => State::Undone,
            _ => {
                let went_up = number(entry.to.as_ref()) > number(entry.from.as_ref());
                return self.state_after_rollback(release, is_held, went_up).await;
            }
        };
        Ok((state, release))
    }

    /// Follows rollbacks of rollbacks to the release that they are all about.
    async fn state_after_rollback(
        &self,
        last: Release,
        is_held: bool,
        went_up: bool,
    ) -> Result<(State, Release)> {
        let by_a_person = last.owner.is_none();
        let mut takes_back = true;
        let mut current = last;
        loop {
            let Plan::Restore { release: id, .. } = self.releases.plan(&current.id).await? else {
                let state = if went_up {
                    State::MovedForward
                } else {
                    State::RolledBack
                };
                return Ok((state, current));
            };
            current = self.releases.status(&id).await?;
            let has_landed = current.ending == Some(Ending::Released);
            if current.kind == Kind::Restore {
                // A stuck rollback is tried again, and not taken back.
                takes_back ^= has_landed;
                continue;
            }
            let state = if !takes_back {
                State::Landed
            } else if is_held || (by_a_person && has_landed) {
                State::RolledBack
            } else {
                State::Undone
            };
            return Ok((state, current));
        }
    }
}

impl Running {
    /// `None` if it leaves the alias where it is.
    fn state_of(&self, alias: &AliasId) -> Option<State> {
        let Some(change) = self.changes.get(alias) else {
            return Some(State::Unsettled);
        };
        if self.release.kind == Kind::Release && change.moves_traffic() && change.is_written() {
            Some(State::OnTrial)
        } else if self.release.is_leaving() || change.choice == Choice::Open {
            Some(State::Unsettled)
        } else if change.moves_traffic() {
            Some(State::NotReached)
        } else {
            None
        }
    }
}

pub(super) fn number(routing: Option<&Routing>) -> Option<u64> {
    routing?.version.parse().ok()
}
