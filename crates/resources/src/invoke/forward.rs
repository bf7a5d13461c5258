//! A Create, or an Update that is no rollback.

use std::collections::BTreeSet;

use custom_resource::Handled;
use manifest::Document;
use manifest::property::{SERVICE_TIMEOUT, same_key};
use model::{Invocation, Lifecycle, Place};
use serde_json::{Map, Value};

use super::attributes;
use super::calls::{Calls, Work};
use super::declared::{Declared, read_deployed};
use super::deployment::{self, Deployment};
use super::holders::Holder;
use super::task::Task;
use crate::pending_reply::OnSuccess;
use crate::problem::Problem;

/// A change to these alone does not change the call.
const INCIDENTAL: [&str; 4] = [SERVICE_TIMEOUT, "InvokeOn", "Outputs", "NoEcho"];

/// The resource before an Update that keeps its function.
struct Before {
    physical_id: String,
    /// `None` if its properties cannot be read.
    invocation: Option<Invocation>,
    holder: Option<Holder>,
    deployment: Option<Deployment>,
}

pub(super) async fn run(task: &Task<'_>) -> Result<Handled, Problem> {
    let document = Document::from_properties(&task.request.properties);
    let invocation = manifest::read_invocation(&document)?;
    let function_id = task.function_id(&invocation)?;
    let recorded = task.deployment(&task.admitted.id).await?;
    let before = before(task, &function_id, recorded.as_ref()).await?;
    let earlier = before
        .as_ref()
        .and_then(|before| before.deployment.as_ref());

    let is_edit = before.is_some() && is_edit(task);
    // An edit calls nothing, so it must not take in an account that has joined a unit meanwhile.
    let with_units_of = if is_edit { earlier } else { recorded.as_ref() };
    let declared = task.declared(invocation, with_units_of).await?;
    let warning = declared.check_accounts()?;
    let mut deployment = match recorded {
        Some(recorded) => recorded,
        None => plan(task, &function_id, &declared, before.as_ref()).await?,
    };
    let old = before
        .as_ref()
        .and_then(|before| before.invocation.as_ref());
    let work = if is_edit {
        Work::Nothing
    } else {
        work(&declared, &deployment, old)?
    };
    if matches!(work, Work::Single(_)) {
        deployment.results = vec![task.admitted.id.clone()];
    }
    record(task, &function_id, &declared, &deployment, earlier).await?;

    let blank = attributes::blank(&deployment.physical_id, &declared.invocation);
    let resource = match work {
        Work::Fleet(invocation) => {
            let on_success = OnSuccess::Fleet(blank.with("ReleaseId", &task.admitted.id));
            return task.start(invocation, on_success, warning).await;
        }
        Work::Single(call) => attributes::with_result(blank, task.invoke_once(&call).await?),
        Work::Nothing if before.is_some() => {
            attributes::kept(task, blank, &declared.invocation, old, &deployment.results).await?
        }
        Work::Nothing => blank,
    };
    Ok(Handled::Done(attributes::cut_to_fit(
        resource,
        task.request,
    )))
}

/// `recorded` is this request's own deployment, if an earlier delivery got that far.
async fn before(
    task: &Task<'_>,
    function_id: &str,
    recorded: Option<&Deployment>,
) -> Result<Option<Before>, Problem> {
    let (Some(physical_id), Some(properties)) =
        (task.request.physical_id(), task.request.old_properties())
    else {
        return Ok(None);
    };
    let invocation = read_deployed(properties);
    let old_function = invocation
        .as_ref()
        .and_then(|old| task.function_id(old).ok());
    if old_function.as_deref().unwrap_or(function_in(physical_id)) != function_id {
        return Ok(None);
    }
    let holder = match recorded {
        Some(recorded) => recorded.before.clone(),
        None => {
            let logical_id = &task.owner.logical_id;
            task.with_holders(function_id, |holders| holders.find(logical_id, physical_id))
                .await?
        }
    };
    Ok(Some(Before {
        physical_id: physical_id.to_owned(),
        invocation,
        deployment: task.deployment_of(holder.as_ref()).await?,
        holder,
    }))
}

/// The start of a physical id.
pub(super) fn function_in(physical_id: &str) -> &str {
    physical_id.split('#').next().unwrap_or_default()
}

/// Whether an Update changes nothing about a call that has been made.
fn is_edit(task: &Task<'_>) -> bool {
    let essence = |properties: &Value| -> Map<String, Value> {
        let mut rest = properties.as_object().cloned().unwrap_or_default();
        rest.retain(|key, _| !INCIDENTAL.iter().any(|name| same_key(name, key)));
        rest
    };
    let new = &task.request.properties;
    let Some(old) = task.request.old_properties() else {
        return false;
    };
    !task.admitted.follows_failure && old != new && essence(old) == essence(new)
}

async fn plan(
    task: &Task<'_>,
    function_id: &str,
    declared: &Declared,
    before: Option<&Before>,
) -> Result<Deployment, Problem> {
    let mut deployment = Deployment {
        physical_id: function_id.to_owned(),
        units: declared.units.clone(),
        places: declared.places(),
        joining: declared.places(),
        versions: declared.versions_needed(task.door.home()),
        ..Deployment::default()
    };
    let Some(before) = before else {
        return Ok(deployment);
    };
    deployment.physical_id = before.physical_id.clone();
    deployment.before = before.holder.clone();
    deployment.results = task.admitted.same_result.clone();
    if let Some(earlier) = &before.deployment {
        deployment.results = earlier.results.clone();
        deployment.earlier_versions = earlier.versions.clone();
    }

    let old_places = old_places(task, before).await?;
    let old_places = old_places.unwrap_or(declared.places());
    deployment.joining = &deployment.places - &old_places;
    let sends_delete = |old: &Invocation| old.invoke_on.contains(&Lifecycle::Delete);
    let is_left = !old_places.is_subset(&deployment.places);
    if is_left && before.invocation.as_ref().is_some_and(sends_delete) {
        deployment.physical_id = format!("{function_id}#{}", task.admitted.id);
        deployment.old_properties = task.request.old_properties().cloned();
    }
    Ok(deployment)
}

/// The targets that the resource has, if that can be told.
async fn old_places(task: &Task<'_>, before: &Before) -> Result<Option<BTreeSet<Place>>, Problem> {
    if let Some(earlier) = &before.deployment {
        let mut places = earlier.places.clone();
        if task.admitted.follows_failure
            && let Some(holder) = &before.holder
        {
            let created = task.runs_of(&holder.request).await?.succeeded;
            places = &places - &(&earlier.joining - &created);
        }
        return Ok(Some(places));
    }
    let Some(invocation) = before.invocation.clone() else {
        return Ok(None);
    };
    // A unit that the old properties name may be gone.
    let declared = task.declared(invocation, None).await.ok();
    Ok(declared.map(|declared| declared.places()))
}

fn work(
    declared: &Declared,
    deployment: &Deployment,
    old: Option<&Invocation>,
) -> operations::Result<Work> {
    let mut calls = Calls::default();
    if declared.is_invoked_on(Lifecycle::Create) {
        let create = declared.call(Lifecycle::Create, None)?;
        calls.add(create, deployment.joining.clone());
    }
    if declared.is_invoked_on(Lifecycle::Update) {
        let staying = &deployment.places - &deployment.joining;
        calls.add(declared.call(Lifecycle::Update, old)?, staying);
    }
    Ok(calls.in_order(declared.waves.clone()))
}

async fn record(
    task: &Task<'_>,
    function_id: &str,
    declared: &Declared,
    deployment: &Deployment,
    earlier: Option<&Deployment>,
) -> Result<(), Problem> {
    let id = &task.admitted.id;
    task.journal()
        .put_large_once(&deployment::key(id), deployment)
        .await?;
    let holder = Holder {
        logical_id: task.owner.logical_id.clone(),
        physical_id: deployment.physical_id.clone(),
        request: id.clone(),
        call: declared.call_digest(),
        deletes: declared.is_invoked_on(Lifecycle::Delete),
    };
    task.with_holders(function_id, |holders| holders.add(&holder))
        .await?;
    task.claim(&deployment.versions).await?;
    if let Some(earlier) = earlier {
        task.unclaim(&(&earlier.claims() - &deployment.claims()))
            .await?;
    }
    Ok(())
}
