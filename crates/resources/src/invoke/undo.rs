//! A stack's rollback: undoes a deployment's call in exactly the targets where it ran, or may have.
//!
//! The rollback of a replacement is a Delete, and perhaps an Update before that. Each does what is left to do.

use std::collections::{BTreeMap, BTreeSet};

use custom_resource::{Change, Handled, Resource};
use manifest::FleetTarget;
use model::{Invocation, Lifecycle, Place};

use super::attributes;
use super::calls::Calls;
use super::declared::{Declared, read_deployed};
use super::deployment::{self, Deployment};
use super::holders::Holder;
use super::task::{Runs, Task};
use crate::front_door::unchanged;
use crate::problem::Problem;

/// What is to be undone.
struct Failed<'a> {
    request: &'a str,
    invocation: Invocation,
    /// The call as it was before, if there was one of the same function.
    restored: Option<Invocation>,
}

/// Answers a rollback Update with the earlier attributes.
pub(super) async fn update(task: &Task<'_>, undoes: Option<&str>) -> Result<Handled, Problem> {
    let request = task.request;
    let earlier = task
        .admitted
        .known
        .clone()
        .unwrap_or_else(|| unchanged(request));
    let earlier = attributes::cut_to_fit(earlier, request);
    let (Some(undoes), Some(invocation)) =
        (undoes, request.old_properties().and_then(read_deployed))
    else {
        return Ok(Handled::Done(earlier));
    };
    let function_id = task.function_id(&invocation).ok();
    let restored = read_deployed(&request.properties);
    let failed = Failed {
        request: undoes,
        invocation,
        restored: restored.filter(|restored| task.function_id(restored).ok() == function_id),
    };
    undo(task, failed, earlier).await
}

/// Answers the Delete of what a failed deployment made.
pub(super) async fn create(task: &Task<'_>, undoes: &str) -> Result<Handled, Problem> {
    let resource = unchanged(task.request);
    let Some(invocation) = read_deployed(&task.request.properties) else {
        return Ok(Handled::Done(resource));
    };
    let deployment = task.deployment(undoes).await?;
    let old_properties = deployment.and_then(|deployment| deployment.old_properties);
    let failed = Failed {
        request: undoes,
        invocation,
        restored: old_properties.as_ref().and_then(read_deployed),
    };
    undo(task, failed, resource).await
}

async fn undo(task: &Task<'_>, failed: Failed<'_>, resource: Resource) -> Result<Handled, Problem> {
    let runs = task.runs_of(failed.request).await?;
    let recorded = task.deployment(failed.request).await?;
    let was_made = is_delete(task) && task.admitted.known.is_some();
    if recorded.is_none() && runs.sent.is_empty() && !was_made {
        return Ok(Handled::Done(resource));
    }
    let function_id = task.function_id(&failed.invocation)?;
    let declared = task.declared(failed.invocation, recorded.as_ref()).await?;
    let mut deployment = recorded.unwrap_or_else(|| {
        let mut unrecorded = Deployment::default();
        if failed.restored.is_none() {
            unrecorded.joining = declared.places();
        }
        unrecorded
    });
    let pending = begin(task, failed.request, &mut deployment, &declared).await?;
    let others = task
        .with_holders(&function_id, |holders| {
            let others = holders.remove(Some(failed.request));
            if let Some(before) = &deployment.before {
                holders.restore(before);
            }
            others
        })
        .await?;

    let mut calls = Calls::default();
    let joining = &pending & &deployment.joining;
    undo_joining(task, &mut calls, &declared, &joining, &runs, &others).await?;
    let mut waves: Vec<_> = declared.waves.iter().rev().cloned().collect();
    let migrated = &(&pending - &deployment.joining) & &runs.sent;
    if let Some(restored) = failed.restored
        && restored.invoke_on.contains(&Lifecycle::Rollback)
        && !migrated.is_empty()
    {
        let earlier = task.deployment_of(deployment.before.as_ref()).await?;
        let restored = task.declared(restored, earlier.as_ref()).await?;
        restore_parameters(&mut waves, &restored);
        let rollback = restored.call(Lifecycle::Rollback, Some(&declared.invocation))?;
        calls.add(rollback, migrated);
    }
    let handled = task.notify(calls.in_order(waves), resource).await?;
    task.unclaim(&(&deployment.versions - &deployment.earlier_versions))
        .await?;
    Ok(handled)
}

/// Records this request among the deployment's undos. Returns the targets that no earlier one has undone.
async fn begin(
    task: &Task<'_>,
    undoes: &str,
    deployment: &mut Deployment,
    declared: &Declared,
) -> Result<BTreeSet<Place>, Problem> {
    let id = &task.admitted.id;
    let mut pending = declared.places();
    for earlier in deployment.undos.iter().filter(|undo| *undo != id) {
        pending = &pending - &task.runs_of(earlier).await?.succeeded;
    }
    if !deployment.undos.contains(id) {
        deployment.undos.push(id.clone());
        task.journal()
            .put_large(&deployment::key(undoes), deployment)
            .await?;
    }
    Ok(pending)
}

/// A target that the deployment added gets `delete` or else `rollback`, unless another resource holds the same call.
async fn undo_joining(
    task: &Task<'_>,
    calls: &mut Calls,
    declared: &Declared,
    joining: &BTreeSet<Place>,
    runs: &Runs,
    others: &[Holder],
) -> Result<(), Problem> {
    let call = declared.call_digest();
    let same = || others.iter().filter(|other| other.call == call);
    let mut deleted = BTreeSet::new();
    if declared.is_invoked_on(Lifecycle::Delete) {
        let kept = task.places_of(same().filter(|other| other.deletes)).await?;
        deleted = &created(task, declared, joining, runs) - &kept;
        let delete = declared.call(Lifecycle::Delete, Some(&declared.invocation))?;
        calls.add(delete, deleted.clone());
    }
    // Without the key, the function could not tell this call from the one that it undoes.
    if declared.is_invoked_on(Lifecycle::Rollback) && declared.invocation.lifecycle_key.is_some() {
        let held = task.places_of(same()).await?;
        let migrated = &(joining & &runs.sent) - &deleted;
        calls.add(declared.call(Lifecycle::Rollback, None)?, &migrated - &held);
    }
    Ok(())
}

/// Those of `joining` that count as created, and so are owed a `delete`.
fn created(
    task: &Task<'_>,
    declared: &Declared,
    joining: &BTreeSet<Place>,
    runs: &Runs,
) -> BTreeSet<Place> {
    let has_create = declared.is_invoked_on(Lifecycle::Create);
    if task.request.address.follows_failed_create() {
        BTreeSet::new()
    } else if !is_delete(task) && has_create {
        joining & &runs.succeeded
    } else if !is_delete(task) || task.admitted.known.is_some() {
        joining.clone()
    } else {
        // CloudFormation cancelled the Create, and never heard how it ended.
        joining & &runs.sent
    }
}

fn is_delete(task: &Task<'_>) -> bool {
    matches!(task.request.change, Change::Delete { .. })
}

fn restore_parameters(waves: &mut [Vec<FleetTarget>], restored: &Declared) {
    let earlier = restored.waves.iter().flatten();
    let earlier: BTreeMap<_, _> = earlier.map(|target| (&target.place, target)).collect();
    for target in waves.iter_mut().flatten() {
        if let Some(earlier) = earlier.get(&target.place) {
            target.parameters = earlier.parameters.clone();
        }
    }
}
