//! What a rollback or a Delete must find out before an alias can go back: where it is, and whether it may be moved.

use futures::future::join_all;
use model::{
    AliasChange, AliasRecord, Choice, Destination, Failure, FailureCode, Held, HoldRule, Purpose,
    Routing, Target, UndoResult,
};
use operations::{Function, Tries};
use platform::Fault;
use text::cut_words;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::task::record_failure;
use crate::alias_write::read_and_recognise;
use crate::context::{Context, Halt};
use crate::holds;
use crate::locks::{self, Locked};

const LOCKS_AT_ONCE: usize = 50;
const WARNING_BYTES: usize = 250;

/// Reads the alias, and returns whether it is as the release left it, or already back. If it is neither, it is
/// left to whoever moved it, unless the rollback is `forced`.
pub(crate) async fn look(
    function: &Function,
    change: &mut AliasChange,
    forced: bool,
) -> Result<bool, Failure> {
    let Purpose::Restore { from, to } = change.purpose.clone() else {
        return Ok(true);
    };
    let (alias, is_as_expected) = if from.is_empty() {
        let alias = function.alias(&change.alias.name).await?;
        let exists = alias.is_some();
        (alias, exists)
    } else {
        let reading = read_and_recognise(function, change, &[from, vec![to]].concat()).await?;
        let is_ours = reading.is_ours();
        (reading.alias, is_ours)
    };
    if alias.is_none() && !is_as_expected {
        // A function that is gone has not been moved by anyone.
        check_function_exists(function).await?;
    }
    change.find(alias);
    if !is_as_expected && !forced {
        change.undo = Some(UndoResult::TakenOver(change.before().cloned()));
    }
    Ok(is_as_expected)
}

async fn check_function_exists(function: &Function) -> Result<(), Failure> {
    match function.describe(None).await {
        Ok(_) => Ok(()),
        Err(error) if error.fault() == Some(Fault::NotFound) => Err(Failure::new(
            FailureCode::NotFound,
            "the function has been deleted",
        )),
        Err(error) => Err(error.into()),
    }
}

/// The hold that a person has put on the main version of `to`. If Lambda cannot be asked, only its number counts: a way
/// back must not wait for a read.
pub(super) async fn held_at(
    function: &Function,
    record: &AliasRecord,
    to: &Routing,
) -> Option<Held> {
    let own: Vec<_> = record
        .holds
        .iter()
        .filter(|hold| hold.with.is_none())
        .cloned()
        .collect();
    if own.is_empty() {
        return None;
    }
    let by_code = async {
        let version = function.describe(Some(&to.version)).await?;
        holds::hold_on(function, &own, &version, None).await
    };
    by_code.await.unwrap_or_else(|_| {
        let hold = own.iter().find(|hold| hold.version == to.version)?;
        Some(Held::exactly(hold))
    })
}

/// Locks each alias that has no destination yet, and gives it one. An `Err` is the journal's.
pub(super) async fn choose_all(
    context: &Context<'_>,
    target: &mut Target,
    tries: Tries,
) -> Result<(), Halt> {
    let finder = &Finder {
        context,
        rule: &target.hold_rule,
        tries,
        lock_slots: Semaphore::new(LOCKS_AT_ONCE),
    };
    let open = target
        .changes
        .iter_mut()
        .filter(|change| change.choice == Choice::Open);
    let choices = open.map(|change| async move {
        match Box::pin(finder.destination(change)).await {
            Ok(destination) => {
                change.choice = Choice::Made(destination);
                if !change.is_taken_over() {
                    change.undo = None;
                }
            }
            Err(Halt::Failed(failure)) => record_failure(context.release, change, &failure),
            Err(halt) => return Err(halt),
        }
        Ok(())
    });
    let outcomes = join_all(choices).await;
    target.prepared = true;
    outcomes.into_iter().collect()
}

struct Finder<'a> {
    context: &'a Context<'a>,
    rule: &'a HoldRule,
    tries: Tries,
    lock_slots: Semaphore,
}

impl Finder<'_> {
    async fn destination(&self, change: &mut AliasChange) -> Result<Destination, Halt> {
        let record = match self.lock(change).await? {
            Ok(record) => record,
            Err(locked) => return self.without_lock(change, locked).await,
        };
        let owner = self.context.release.owner.as_ref();
        let is_shared = record.claims.iter().any(|claim| Some(claim) != owner);
        let is_last_claim = !is_shared && !record.claims.is_empty();
        if self.context.plan.unclaims() && record.created_by_resource && is_last_claim {
            return self.remove(change, &record).await;
        }
        let Purpose::Restore { to, .. } = change.purpose.clone() else {
            return Ok(Destination::Keep);
        };
        let function = self.function(change).await?;
        self.read(&function, change).await?;
        if change.is_taken_over() {
            return Ok(Destination::Keep);
        }
        Ok(match to {
            Some(routing) => self.point(&function, change, &record, routing).await,
            None if change.before().is_none() => Destination::Delete,
            None if is_shared => self.leave(change, "a stack manages it"),
            // It may have got callers since it was created.
            None if owner.is_none() && !self.context.plan.is_forced() => self.leave(
                change,
                "the release created it, so it has no earlier version. --force deletes it",
            ),
            None => self.delete_unless_frozen(change, &record),
        })
    }

    async fn lock(&self, change: &AliasChange) -> Result<Result<AliasRecord, Locked>, Halt> {
        let _slot = self.lock_slots.acquire().await;
        let lock = locks::lock(self.context, &change.alias);
        timeout(self.tries.limit(), lock).await.unwrap_or_else(|_| {
            let message = "its lock cannot be taken: the journal does not answer";
            Err(Failure::new(FailureCode::Unavailable, message).into())
        })
    }

    /// Whoever has locked the alias may have taken it to the same place.
    async fn without_lock(
        &self,
        change: &mut AliasChange,
        locked: Locked,
    ) -> Result<Destination, Halt> {
        if self.context.plan.unclaims() {
            return Err(locked.failure.into());
        }
        let alias = self
            .function(change)
            .await?
            .alias(&change.alias.name)
            .await?;
        let routing = alias.as_ref().map(|alias| alias.routing.clone());
        let is_a_persons = self.context.release.owner.is_none() && !self.context.plan.is_forced();
        let needs_no_move = match &change.purpose {
            Purpose::Restore { to: None, .. } if is_a_persons => true,
            Purpose::Restore { to, .. } => *to == routing,
            Purpose::Advance | Purpose::Stay => false,
        };
        if !needs_no_move {
            return Err(locked.failure.into());
        }
        change.find(alias);
        Ok(Destination::Keep)
    }

    async fn read(&self, function: &Function, change: &mut AliasChange) -> Result<(), Halt> {
        if !change.tracked.is_read() {
            match look(function, change, self.context.plan.is_forced()).await {
                // Nothing of the release is left in a function that is gone, and a stack could never get past it.
                Err(gone)
                    if gone.code == FailureCode::NotFound
                        && self.context.release.owner.is_some() =>
                {
                    change.undo = Some(UndoResult::TakenOver(None));
                }
                looked => _ = looked?,
            }
        }
        if change.settings.provisioned_concurrency.is_some() && change.before().is_some() {
            let found = function.concurrency(&change.alias.name).await?;
            change.find_concurrency(found.map_or(0, |found| found.requested));
        }
        Ok(())
    }

    /// No way back is refused for a hold. An alias that a person has aimed at goes on, and any other is left.
    async fn point(
        &self,
        function: &Function,
        change: &mut AliasChange,
        record: &AliasRecord,
        to: Routing,
    ) -> Destination {
        if change.before() == Some(&to) || *self.rule == HoldRule::Lift {
            return Destination::Point(to);
        }
        let Some(Held {
            version, rollback, ..
        }) = held_at(function, record, &to).await
        else {
            return Destination::Point(to);
        };
        let held =
            format!("{to} has the code of version {version}, which was rolled back by {rollback}");
        if self.context.release.owner.is_some() || self.rule.sweeps_along(change) {
            return self.leave(change, &held);
        }
        change.warning = Some(format!(
            "{function}: {held}, and is now live on alias {} again",
            change.alias.name
        ));
        Destination::Point(to)
    }

    /// A claim outlives its account's place in a fleet, and a closed account must not block a stack's deletion.
    async fn remove(
        &self,
        change: &mut AliasChange,
        record: &AliasRecord,
    ) -> Result<Destination, Halt> {
        let function = match self.function(change).await {
            Err(error) if matches!(error.fault(), None | Some(Fault::Denied)) => {
                return Ok(self.leave(change, &error.to_string()));
            }
            function => function?,
        };
        change.find(function.alias(&change.alias.name).await?);
        Ok(self.delete_unless_frozen(change, record))
    }

    fn delete_unless_frozen(&self, change: &mut AliasChange, record: &AliasRecord) -> Destination {
        match record.freeze_at(self.context.now()) {
            Some(freeze) if change.before().is_some() => {
                self.leave(change, &format!("it is {freeze}"))
            }
            Some(_) | None => Destination::Delete,
        }
    }

    fn leave(&self, change: &mut AliasChange, reason: &str) -> Destination {
        let function = self.context.label(change);
        let warning = format!("{function}: alias {} was left: {reason}", change.alias.name);
        change.warning = Some(cut_words(&warning, WARNING_BYTES));
        Destination::Keep
    }

    async fn function(&self, change: &AliasChange) -> operations::Result<Function> {
        self.context
            .aws
            .function_with(&change.alias, self.tries)
            .await
    }
}
