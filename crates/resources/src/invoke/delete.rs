//! A Delete that is no rollback.

use std::collections::BTreeSet;

use custom_resource::Handled;
use model::Lifecycle;

use super::calls::{Calls, Work};
use super::declared::read_deployed;
use super::deployment::Deployment;
use super::forward::function_in;
use super::holders::Holder;
use super::task::Task;
use crate::front_door::unchanged;
use crate::problem::Problem;

pub(super) async fn run(task: &Task<'_>) -> Result<Handled, Problem> {
    let resource = unchanged(task.request);
    let Some(invocation) = read_deployed(&task.request.properties) else {
        return Ok(Handled::Done(resource));
    };
    let Ok(function_id) = task.function_id(&invocation) else {
        return Ok(Handled::Done(resource));
    };
    let logical_id = &task.owner.logical_id;
    let was_issued =
        task.admitted.known.is_some() || function_in(&resource.physical_id) == function_id;
    // A Create that failed was never issued an id, but may have been recorded.
    let physical_id = if task.request.address.follows_failed_create() {
        &function_id
    } else if was_issued {
        &resource.physical_id
    } else {
        return Ok(Handled::Done(resource));
    };
    let (own, others) = task
        .with_holders(&function_id, |holders| {
            let own = holders.find(logical_id, physical_id);
            let others = holders.remove(own.as_ref().map(|own| own.request.as_str()));
            (own, others)
        })
        .await?;
    let deployment = task.deployment_of(own.as_ref()).await?;
    let is_successor = |other: &Holder| other.logical_id == *logical_id;

    let mut work = Work::Nothing;
    if was_issued && invocation.invoke_on.contains(&Lifecycle::Delete) {
        let declared = task.declared(invocation, deployment.as_ref()).await?;
        let call = declared.call_digest();
        let keepers = others
            .iter()
            .filter(|other| is_successor(other) || (other.deletes && other.call == call));
        let kept = task.places_of(keepers).await?;
        let mut calls = Calls::default();
        let delete = declared.call(Lifecycle::Delete, Some(&declared.invocation))?;
        calls.add(delete, &declared.places() - &kept);
        work = calls.in_order(declared.waves.into_iter().rev().collect());
    }
    let handled = task.notify(work, resource).await?;

    let successor = others.iter().find(|other| is_successor(other));
    let successor = task.deployment_of(successor).await?;
    let claims = |deployment: Option<Deployment>| match deployment {
        Some(deployment) => deployment.claims(),
        None => BTreeSet::new(),
    };
    task.unclaim(&(&claims(deployment) - &claims(successor)))
        .await?;
    Ok(handled)
}
