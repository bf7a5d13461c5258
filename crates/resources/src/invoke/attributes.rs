//! What `Fn::GetAtt` reads of an invocation.

use custom_resource::{REPLY_LIMIT, Reply, Request, Resource};
use journal::keys;
use model::{Attempt, Invocation, Invoked};
use operations::{Returned, result_text};

use super::task::Task;
use crate::problem::Problem;

/// Has every attribute, since `Fn::GetAtt` of an absent one fails the stack.
pub(super) fn blank(physical_id: &str, invocation: &Invocation) -> Resource {
    let mut names = vec!["Result", "StatusCode", "ExecutedVersion"];
    if invocation.fleet.is_some() {
        names.extend(["Count", "ReleaseId"]);
    }
    names.extend(invocation.outputs.keys().map(String::as_str));
    let mut resource = Resource::new(physical_id).with("ResultTruncated", "false");
    resource.no_echo = invocation.no_echo;
    for name in names {
        resource = resource.with(name, "");
    }
    resource
}

pub(super) fn with_result(blank: Resource, invoked: Invoked) -> Resource {
    let mut resource = blank
        .with("Result", result_text(&invoked.body))
        .with("StatusCode", invoked.status_code.to_string())
        .with(
            "ExecutedVersion",
            invoked.executed_version.unwrap_or_default(),
        );
    resource.attributes.extend(invoked.outputs);
    resource
}

/// For an Update that invokes nothing: the attributes as they were, and any new output from the stored result.
pub(super) async fn kept(
    task: &Task<'_>,
    mut resource: Resource,
    new: &Invocation,
    old: Option<&Invocation>,
    results: &[String],
) -> Result<Resource, Problem> {
    let known = task.admitted.known.as_ref();
    for (name, value) in &mut resource.attributes {
        if let Some(kept) = known.and_then(|known| known.attributes.get(name)) {
            value.clone_from(kept);
        }
    }
    let mut wanted = new.outputs.clone();
    if let Some(old) = old
        && !task.admitted.follows_failure
    {
        wanted.retain(|name, pointer| old.outputs.get(name) != Some(pointer));
    }
    let never_invoked = known.is_some() && resource.attributes["StatusCode"].is_empty();
    let Some(first) = wanted.keys().next() else {
        return Ok(resource);
    };
    if never_invoked {
        return Ok(resource);
    }
    let Some(invoked) = stored_result(task, results).await? else {
        return Err(Problem::failed(format!(
            "the output {first} cannot be read, as the last result is empty or has expired. \
             To invoke again, change Triggers, with Update in InvokeOn"
        )));
    };
    let returned = Returned {
        status_code: invoked.status_code,
        executed_version: invoked.executed_version,
        body: invoked.body,
        function: format!("{} (its last result)", new.function.name),
        no_echo: new.no_echo,
    };
    resource.attributes.extend(returned.outputs(&wanted)?);
    Ok(resource)
}

async fn stored_result(task: &Task<'_>, requests: &[String]) -> journal::Result<Option<Invoked>> {
    for request in requests {
        let attempt = task.journal().get_large(&keys::invocation(request)).await?;
        if let Some(Attempt::Succeeded(invoked)) = attempt {
            return Ok(Some(invoked).filter(|invoked| !invoked.body.is_empty()));
        }
    }
    Ok(None)
}

/// `Result` gets the room that the other attributes leave.
pub(super) fn cut_to_fit(mut resource: Resource, request: &Request) -> Resource {
    let Some(result) = resource.attributes.get_mut("Result").map(std::mem::take) else {
        return resource;
    };
    let room = REPLY_LIMIT.saturating_sub(resource.reply_size(&request.address));
    let start = Reply::fitting_start(&result, room);
    if start.len() < result.len() {
        resource = resource.with("ResultTruncated", "true");
    }
    resource.with("Result", start)
}
