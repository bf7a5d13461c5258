//! Taking one alias back: its routing first, then its provisioned concurrency.

use std::time::Duration;

use model::{
    AliasChange, Choice, Destination, Failure, FailureCode, Goal, Phase, Release, Routing, Setting,
    UndoResult,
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

/// What is left to do for an alias.
struct Errand {
    goal: Goal,
    concurrency: Option<u32>,
}

impl Errand {
    /// `None` while a rollback has not chosen where the alias goes.
    fn of(release: &Release, change: &AliasChange) -> Option<Self> {
        let (mut goal, concurrency) = if release.is_way_back() {
            let Choice::Made(destination) = &change.choice else {
                return None;
            };
            let description = change
                .settings
                .description
                .clone()
                .filter(|_| *destination != Destination::Keep);
            (
                Goal {
                    routing: change.after().cloned(),
                    description,
                },
                change.pending_concurrency(),
            )
        } else {
            let written = change.concurrency.is_written() && change.before().is_some();
            (
                change.undo_goal(),
                written.then_some(change.concurrency.found),
            )
        };
        // Lambda refuses provisioned concurrency for an alias that has weights, so they go back last.
        if concurrency.is_some_and(|amount| amount > 0) {
            goal.routing = goal.routing.map(|routing| Routing::to(&routing.version));
        }
        Some(Self { goal, concurrency })
    }
}

/// Whether the way back has nothing more to do for this alias, and has left nothing of the release's in it.
pub(crate) fn is_back(release: &Release, change: &AliasChange) -> bool {
    let is_done = |it: Errand| {
        change.has_reached(&it.goal) && it.concurrency.is_none() && !change.tracked.is_warming_up()
    };
    (release.is_way_back() && change.is_taken_over())
        || Errand::of(release, change).is_some_and(is_done)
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
    let (reason, patience) = match &change.undo {
        _ if is_back(context.release, change) => return None,
        Some(UndoResult::TakenOver(_)) => return None,
        Some(UndoResult::Refused(reason)) => (reason.as_str(), REFUSAL),
        Some(UndoResult::Retrying(reason)) => (reason.as_str(), OUTAGE),
        // The phase's own limit ends this wait.
        Some(UndoResult::Restored) | None => {
            ("its provisioned concurrency is warming up", Duration::MAX)
        }
    };
    let (function, alias) = (context.label(change), &change.alias.name);
    (waited(context) < patience)
        .then(|| format!("{function}: alias {alias} is not back yet: {reason}"))
}

/// How long the later rounds have been going.
fn waited(context: &Context<'_>) -> Duration {
    let since = (context.release.phase == Phase::FinishUndo).then_some(context.release.since);
    since
        .and_then(|since| context.now().duration_since(since).try_into().ok())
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
    let reason = cut_words(&failure.message, 300);
    if !change.is_taken_over() && !is_back(release, change) {
        change.undo = Some(if failure.may_pass() {
            UndoResult::Retrying(reason)
        } else {
            UndoResult::Refused(reason)
        });
    }
}

async fn go(context: &Context<'_>, change: &mut AliasChange, tries: Tries) -> Result<(), Failure> {
    let release = context.release;
    while let Some(Errand { goal, concurrency }) = Errand::of(release, change) {
        if !change.has_reached(&goal) {
            write(context, change, goal, tries).await?;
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
        if let Some(amount) = concurrency {
            function.set_concurrency(&change.alias.name, amount).await?;
            change.concurrency.setting = if release.is_way_back() {
                Setting::Ready
            } else {
                Setting::Untouched
            };
        }
    }
    Ok(())
}

async fn write(
    context: &Context<'_>,
    change: &mut AliasChange,
    goal: Goal,
    tries: Tries,
) -> Result<(), Failure> {
    let release = context.release;
    if let Some(routing) = goal
        .routing
        .as_ref()
        .filter(|_| release.is_way_back() || context.now() > release.started + IDLE_AFTER)
    {
        check_versions(
            context,
            &context.aws.function_with(&change.alias, tries).await?,
            change,
            routing,
        )
        .await?;
    }
    let may_warm_up =
        release.is_way_back() || change.concurrency.found > 0 || change.concurrency.is_written();
    let (first, was_taken_over) = (change.tracked.intend(&goal.routing), change.is_taken_over());
    let wanted = goal.routing.clone();
    match Write::new(change, goal, first)
        .send(context.aws, tries, may_warm_up)
        .await
    {
        Ok(Written::Confirmed) => change.undo = (!was_taken_over).then_some(UndoResult::Restored),
        Ok(Written::Unguarded) if waited(context) > LATE_WRITE => {
            change.tracked.confirm(false);
            change.undo = None;
        }
        Ok(Written::Unguarded) => {
            return Err(Failure::new(
                FailureCode::Unavailable,
                "an earlier write got no answer, and may still arrive",
            ));
        }
        Err(failure) if failure.code == FailureCode::NotFound && wanted.is_some() => {
            return Err(Failure::new(
                failure.code,
                "the version that it was on has been deleted, or the function has",
            ));
        }
        Err(failure) => return Err(failure),
    }
    if wanted.is_none() {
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
    let release = context.release;
    let serving: Vec<_> = change
        .now()
        .into_iter()
        .flat_map(Routing::versions)
        .map(str::to_owned)
        .collect();
    for number in to
        .versions()
        .filter(|version| !serving.iter().any(|serving| serving == version))
    {
        let version = match function.describe(Some(number)).await {
            Ok(version) => version,
            Err(error) if error.fault() == Some(Fault::NotFound) => {
                let message = format!("version {number} has been deleted. Release that code again");
                return Err(Failure::new(FailureCode::Invalid, message));
            }
            Err(_) => continue,
        };
        if release.is_way_back() && number == to.version {
            change.code_sha256 = Some(version.code_sha256().to_owned());
        }
        if !function.is_ready(&version)? {
            return Err(Failure::new(
                FailureCode::Unavailable,
                format_args!("version {number} is Pending"),
            ));
        }
        match function.check_awake(&version).map_err(Failure::from) {
            // A person can revive it first. A stack or an undo has nobody to ask, and calls revive it too.
            Err(asleep)
                if release.phase != Phase::FinishUndo
                    || (release.is_way_back() && release.owner.is_none()) =>
            {
                return Err(asleep);
            }
            Err(_) => {
                let alias = &change.alias.name;
                change.warning = Some(format!(
                    "{function}: version {number} is not Active, so calls to alias {alias} fail until Lambda has revived it"
                ));
            }
            Ok(()) => {}
        }
    }
    Ok(())
}
