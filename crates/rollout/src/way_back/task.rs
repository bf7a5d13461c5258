//! Taking one alias back: its routing first, then its provisioned concurrency.

use std::time::Duration;

use model::{
    AliasChange, Choice, Course, Destination, Failure, FailureCode, Goal, Phase, Release, Routing,
    Setting, UndoResult,
};
use operations::{Function, Tries};
use platform::Fault;
use text::cut_words;

use crate::alias_write::{Write, Written, check_warm_up};
use crate::context::Context;

/// How long an alias is retried after trouble that may pass, and after a refusal.
const OUTAGE: Duration = Duration::from_secs(5 * 60);
const REFUSAL: Duration = Duration::from_secs(8);
/// If no undo gets through to change the revision, an unanswered write is taken for lost after this long.
const LATE_WRITE: Duration = Duration::from_secs(30);
/// A version that had traffic more recently than this cannot have gone idle.
const IDLE_AFTER: Duration = Duration::from_secs(24 * 60 * 60);
const REASON_BYTES: usize = 300;

/// What is left to do for an alias. An undo and a rollback differ only in this.
struct Task {
    goal: Goal,
    concurrency: Option<u32>,
    /// What to record once that concurrency is set.
    concurrency_then: Setting,
    /// The alias may have provisioned concurrency.
    may_warm_up: bool,
    /// The goal is what another release found, so nothing is known of its versions.
    is_foreign: bool,
}

impl Task {
    /// `None` while a rollback has not chosen where the alias goes.
    fn of(release: &Release, change: &AliasChange) -> Option<Self> {
        let mut task = match release.course {
            Course::RollingBack | Course::Removing => Self::to_destination(change)?,
            Course::Forward | Course::Undoing(_) | Course::Refused(_) => Self::to_start(change),
        };
        // Lambda refuses provisioned concurrency for an alias that has weights, so they go back last.
        if task.concurrency.is_some_and(|amount| amount > 0) {
            task.goal.routing = task
                .goal
                .routing
                .map(|routing| Routing::to(&routing.version));
        }
        Some(task)
    }

    fn to_destination(change: &AliasChange) -> Option<Self> {
        let description = match &change.choice {
            Choice::Open | Choice::Starting(_) => return None,
            Choice::Made(Destination::Keep) => None,
            Choice::Made(Destination::Point(_) | Destination::Delete) => {
                change.settings.description.clone()
            }
        };
        Some(Self {
            goal: Goal {
                routing: change.after().cloned(),
                description,
            },
            concurrency: change.pending_concurrency(),
            concurrency_then: Setting::Ready,
            may_warm_up: true,
            is_foreign: true,
        })
    }

    fn to_start(change: &AliasChange) -> Self {
        Self {
            goal: change.undo_goal(),
            concurrency: change.before().and(change.concurrency.to_restore()),
            concurrency_then: Setting::Untouched,
            may_warm_up: change.concurrency.may_exist(),
            is_foreign: false,
        }
    }
}

/// Whether the way back has nothing more to do for this alias, and has left nothing of the release's in it.
pub(crate) fn is_back(release: &Release, change: &AliasChange) -> bool {
    // A rollback leaves an alias to whoever has moved it since.
    if release.course.is_way_back() && change.is_taken_over() {
        return true;
    }
    let Some(task) = Task::of(release, change) else {
        return false;
    };
    change.has_reached(&task.goal) && task.concurrency.is_none() && !change.tracked.is_warming_up()
}

/// Whether its last try failed.
pub(super) fn is_passed_over(change: &AliasChange) -> bool {
    matches!(
        change.undo,
        Some(UndoResult::Refused(_) | UndoResult::Retrying(_))
    )
}

/// What the alias is waiting for, unless it is back or its patience is spent.
pub(super) fn waits_for(context: &Context<'_>, change: &AliasChange) -> Option<String> {
    if is_back(context.release, change) {
        return None;
    }
    let (reason, patience) = match &change.undo {
        Some(UndoResult::TakenOver(_)) => return None,
        Some(UndoResult::Refused(reason)) => (reason.as_str(), REFUSAL),
        Some(UndoResult::Retrying(reason)) => (reason.as_str(), OUTAGE),
        // The phase's own limit ends this wait.
        Some(UndoResult::Restored) | None => {
            ("its provisioned concurrency is warming up", Duration::MAX)
        }
    };
    if waited(context) >= patience {
        return None;
    }
    let function = context.label(change);
    Some(format!(
        "{function}: alias {} is not back yet: {reason}",
        change.alias.name
    ))
}

/// How long the later rounds have been going.
fn waited(context: &Context<'_>) -> Duration {
    if context.release.phase != Phase::FinishUndo {
        return Duration::ZERO;
    }
    context
        .now()
        .duration_since(context.release.since)
        .try_into()
        .unwrap_or_default()
}

/// Does what can be done for the alias now, and records what came of it.
pub(super) async fn run(context: &Context<'_>, change: &mut AliasChange, tries: Tries) {
    // Whoever took an alias over may have put it back since, so the first round looks once more.
    if change.is_taken_over() && context.release.phase == Phase::FinishUndo {
        return;
    }
    if let Err(failure) = Box::pin(go(context, change, tries)).await {
        record_failure(context.release, change, &failure);
    }
}

pub(super) fn record_failure(release: &Release, change: &mut AliasChange, failure: &Failure) {
    if change.is_taken_over() || is_back(release, change) {
        return;
    }
    let reason = cut_words(&failure.message, REASON_BYTES);
    let result = if failure.may_pass() {
        UndoResult::Retrying(reason)
    } else {
        UndoResult::Refused(reason)
    };
    change.undo = Some(result);
}

async fn go(context: &Context<'_>, change: &mut AliasChange, tries: Tries) -> Result<(), Failure> {
    let release = context.release;
    while let Some(task) = Task::of(release, change) {
        if !change.has_reached(&task.goal) {
            write(context, change, task, tries).await?;
            continue;
        }
        if release.phase != Phase::FinishUndo || is_back(release, change) {
            break;
        }
        let function = context.aws.function_with(&change.alias, tries).await?;
        change.undo = Some(UndoResult::Restored);
        if change.tracked.is_warming_up() && !check_warm_up(&function, change).await? {
            break;
        }
        if let Some(amount) = task.concurrency {
            function.set_concurrency(&change.alias.name, amount).await?;
            change.concurrency.setting = task.concurrency_then;
        }
    }
    Ok(())
}

async fn write(
    context: &Context<'_>,
    change: &mut AliasChange,
    task: Task,
    tries: Tries,
) -> Result<(), Failure> {
    let may_be_idle = task.is_foreign || context.now() > context.release.started + IDLE_AFTER;
    if let Some(routing) = &task.goal.routing
        && may_be_idle
    {
        let function = context.aws.function_with(&change.alias, tries).await?;
        check_versions(context, &function, change, routing).await?;
    }
    let deletes = task.goal.routing.is_none();
    let was_taken_over = change.is_taken_over();
    let first = change.tracked.intend(&task.goal.routing);
    let written = Write::new(change, task.goal, first)
        .send(context.aws, tries, task.may_warm_up)
        .await;
    match written {
        Ok(Written::Confirmed) if was_taken_over => change.undo = None,
        Ok(Written::Confirmed) => change.undo = Some(UndoResult::Restored),
        Ok(Written::Unguarded) if waited(context) > LATE_WRITE => {
            change.tracked.confirm(false);
            change.undo = None;
        }
        Ok(Written::Unguarded) => {
            let message = "an earlier write got no answer, and may still arrive";
            return Err(Failure::new(FailureCode::Unavailable, message));
        }
        Err(failure) if failure.code == FailureCode::NotFound && !deletes => {
            let message = "the version that it was on has been deleted, or the function has";
            return Err(Failure::new(failure.code, message));
        }
        Err(failure) => return Err(failure),
    }
    if deletes {
        // Deleting an alias deletes its provisioned concurrency.
        change.concurrency.setting = Setting::Untouched;
    }
    Ok(())
}

/// Old versions are the ones that get deleted, or go idle. A read that fails is no reason to leave bad code live.
async fn check_versions(
    context: &Context<'_>,
    function: &Function,
    change: &mut AliasChange,
    to: &Routing,
) -> Result<(), Failure> {
    for number in to.versions() {
        if change.now().is_some_and(|now| now.uses(number)) {
            continue;
        }
        let version = match function.describe(Some(number)).await {
            Ok(version) => version,
            Err(error) if error.fault() == Some(Fault::NotFound) => {
                let message = format!("version {number} has been deleted. Release that code again");
                return Err(Failure::new(FailureCode::Invalid, message));
            }
            Err(_) => continue,
        };
        if change.version() == Some(number) {
            change.code_sha256 = Some(version.code_sha256().to_owned());
        }
        if !function.is_ready(&version)? {
            let message = format!("version {number} is Pending");
            return Err(Failure::new(FailureCode::Unavailable, message));
        }
        if let Err(asleep) = function.check_awake(&version) {
            if !may_go_to_idle_version(context.release) {
                return Err(asleep.into());
            }
            let alias = &change.alias.name;
            change.warning = Some(format!(
                "{function}: version {number} is not Active, so calls to alias {alias} fail until Lambda has revived it"
            ));
        }
    }
    Ok(())
}

/// A person can revive a version first. A stack or an undo has nobody to ask, and calls revive it too, so those go
/// there once every other alias has had its try.
fn may_go_to_idle_version(release: &Release) -> bool {
    let has_a_person = release.course.is_way_back() && release.owner.is_none();
    release.phase == Phase::FinishUndo && !has_a_person
}
