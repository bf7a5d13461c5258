//! Everything that comes before the first write: validate, lock, and record what is there.

use futures::{StreamExt, TryStreamExt, stream};
use journal::{Change, Move, Plan, Purpose, Stored, Target, keys};
use model::{AliasId, Manifest, Place, Routing, Source, Traffic};
use operations::{Aws, Function};
use platform::Fault;

use super::{alarms, fleet_invoke, hooks, publish, way_back};
use crate::Caller;
use crate::locks::lock;
use crate::work::{Halt, Step, Work};

/// What a target's item may hold after its survey, and the most that each move adds to it later. DynamoDB's limit
/// is 400 KB, and must never be met in mid-release.
const ITEM_BYTES: usize = 390_000;
const GROWTH_PER_MOVE: usize = 650;
const SIDE_BY_SIDE: usize = 30;

pub(crate) async fn survey(work: &Work<'_>, caller: &impl Caller, target: &mut Stored<Target>) -> Step {
    if target.surveyed {
        return Ok(());
    }
    match work.plan {
        Plan::Invoke(invocation) => fleet_invoke::prepare(work, invocation, target).await?,
        Plan::Release(manifest) => {
            if target.moves.is_empty() {
                target.moves = list_moves(work.aws, manifest, &target.place).await?;
            }
            check_size(target)?;
            if target.index == 0 {
                caller.vet(work.release, work.plan, target).await.map_err(Halt::Fail)?;
            }
            hooks::check(work.aws, work.traffic, target).await?;
            target.muted = alarms::at_start(work.aws, work.traffic, target).await?;
            // Closing gives back the locks of the moves that are saved.
            work.save(target).await?;
            lock_and_inspect(work, target).await?;
            if !manifest.adopt {
                check_not_native(work, target).await?;
            }
        }
        Plan::Restore { .. } | Plan::Remove { .. } => lock_and_inspect(work, target).await?,
    }
    check_size(target)?;
    target.surveyed = true;
    Ok(())
}

pub(crate) async fn list_moves(aws: &Aws, manifest: &Manifest, place: &Place) -> Step<Vec<Move>> {
    aws.reach(place).await?;
    let in_stack = match &manifest.selection.stack {
        Some(stack) => aws.stack_functions(place, &stack.name).await?,
        None => Vec::new(),
    };
    let mut moves = Vec::new();
    for selected in manifest::resolve(&manifest.selection, place, &in_stack)? {
        let place = aws.backend().locate(&selected.function, place)?;
        let alias = AliasId { place, function: selected.function.name, name: selected.settings.alias.clone() };
        moves.push(Move::new(selected.key, alias, selected.rank, selected.settings, Purpose::Advance));
    }
    Ok(moves)
}

fn check_size(target: &mut Stored<Target>) -> Step {
    check_fits(target).inspect_err(|_| target.discard_changes())
}

pub(crate) fn check_fits(target: &Target) -> Step {
    let bytes = serde_json::to_vec(target).map_or(0, |json| json.len());
    if bytes + target.moves.len() * GROWTH_PER_MOVE <= ITEM_BYTES {
        return Ok(());
    }
    let count = target.moves.len();
    Err(Halt::Fail(format!(
        "{count} functions with these settings are too much for one release to record. Shorten their descriptions, or split the release"
    )))
}

/// Locks one at a time and in one order, so that of two racing releases one gets all its aliases.
async fn lock_and_inspect(work: &Work<'_>, target: &mut Target) -> Step {
    let mut moves: Vec<_> = target.moves.iter_mut().collect();
    moves.sort_by(|a, b| a.alias.cmp(&b.alias));
    let lock_keys: Vec<_> = moves.iter().map(|step| keys::alias(&step.alias)).collect();
    let reads = stream::iter(&lock_keys).map(|key| work.journal().get(key));
    let records: Vec<_> = reads.buffered(SIDE_BY_SIDE).try_collect().await?;
    stream::iter(moves.into_iter().zip(records))
        .then(|(step, record)| async move { Ok((lock(work, step, record).await?, step)) })
        .map_ok(|(record, step)| async move {
            if step.purpose != Purpose::Advance {
                return way_back::choose(work, &record, step).await;
            }
            let function = read_alias(work.aws, step).await?;
            check_not_warming(&function, step).await?;
            choose_version(&function, work.traffic, step).await
        })
        .try_buffer_unordered(SIDE_BY_SIDE)
        .try_collect()
        .await
}

pub(crate) async fn read_alias(aws: &Aws, step: &mut Move) -> Step<Function> {
    let function = aws.function_of(&step.alias).await?;
    step.found = function.alias(&step.alias.name).await?;
    step.seen = step.found.clone();
    if let Some(wanted) = step.settings.provisioned_concurrency {
        let found = if step.found.is_some() { function.concurrency(&step.alias.name).await? } else { None };
        step.found_concurrency = found.map_or(0, |found| found.requested);
        step.concurrency_ready = wanted == step.found_concurrency;
    }
    Ok(function)
}

/// Settles the version unless it is still to be published.
pub(crate) async fn choose_version(function: &Function, traffic: &Traffic, step: &mut Move) -> Step {
    let settings = &step.settings;
    let version = match &settings.source {
        _ if settings.create_only && step.found.is_some() => {
            (step.change, step.ready) = (Some(Change::Keep), true);
            return Ok(());
        }
        // An alias that exists proves that its function does.
        Source::Publish if step.found.is_some() && settings.code_sha256.is_none() => return Ok(()),
        Source::Publish => {
            let deployed = function.describe(None).await?;
            if !deployed.is_changing() {
                function.check_deployed(&deployed, settings.code_sha256.as_deref())?;
            }
            return Ok(());
        }
        Source::Version(version) => version.clone(),
        Source::FromAlias(alias) => promoted(function, alias).await?,
    };
    publish::point_at(function, traffic, step, &function.describe(Some(&version)).await?).await
}

async fn promoted(function: &Function, alias: &str) -> Step<String> {
    let problem = match function.alias(alias).await?.map(|source| source.routing) {
        Some(Routing { version, extra: None }) if version.parse::<u64>().is_ok() => return Ok(version),
        Some(routing) => format!("it is on {routing}. Point it at one published version first"),
        None => "it, or the function, does not exist. Check both names".to_owned(),
    };
    Err(Halt::Fail(format!("{function}: cannot promote from alias {alias}: {problem}")))
}

/// Lambda's temporary weights must not be recorded as the routing to go back to.
async fn check_not_warming(function: &Function, step: &Move) -> Step {
    if step.before().is_some_and(|found| found.extra.is_some())
        && let Some(concurrency) = function.concurrency(&step.alias.name).await?
        && !concurrency.ready
        && concurrency.failure.is_none()
    {
        return Err(Halt::Wait(format!("{function}: alias {} is warming up after an earlier move", step.alias.name)));
    }
    Ok(())
}

async fn check_not_native(work: &Work<'_>, target: &Target) -> Step {
    let backend = work.aws.backend();
    let existing: Vec<_> =
        target.moves.iter().filter(|step| step.found.is_some() && step.alias.place == backend.home).collect();
    let Some(owner) = work.release.owner.as_ref().filter(|_| !existing.is_empty()) else { return Ok(()) };
    let resources = match work.aws.stack_resources(&backend.home, &owner.stack_id).await {
        // A manual invocation may name a stack that does not exist.
        Err(error) if error.fault() == Some(Fault::Rejected) => return Ok(()),
        resources => resources?,
    };
    for native in resources.iter().filter(|resource| resource.kind == "AWS::Lambda::Alias") {
        if let Some(step) = existing.iter().find(|step| backend.alias_arn(&step.alias) == native.physical_id) {
            return Err(Halt::Fail(format!(
                "{}: alias {} is the AWS::Lambda::Alias {} of this stack, whose clean-up would delete it. \
                 Deploy DeletionPolicy: Retain on that resource first, then remove it and set Adopt: true here",
                work.label(step),
                step.alias.name,
                native.logical_id,
            )));
        }
    }
    Ok(())
}
