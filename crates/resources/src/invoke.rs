//! Custom::LambdaInvoke. Its physical id names the function, so another function is another resource.

use custom_resource::{Change, Handled, Provider, REPLY_LIMIT, Reason, Reply, Request, Resource};
use journal::keys;
use manifest::Document;
use model::{Invocation, Invoked, Lifecycle, Plan};
use operations::with_fields;
use platform::Connection;
use rollout::Follower;
use serde_json::{Value, json};

use crate::front_door::{FrontDoor, unchanged};
use crate::pending_reply::OnSuccess;
use crate::problem::Problem;
use crate::requests::{Admitted, Meaning};

pub struct InvokeResource(pub FrontDoor);

impl Provider for InvokeResource {
    async fn handle(&self, request: &Request) -> Result<Handled, Reason> {
        let work = async |admitted: &Admitted| match &admitted.meaning {
            Meaning::Forward => self.forward(request, admitted).await,
            Meaning::RollBack { undoes } => {
                self.roll_back(request, admitted, undoes.is_some()).await
            }
            Meaning::RollBackCreate { .. } | Meaning::Delete => {
                self.delete(request, admitted).await
            }
        };
        self.0.if_newest(request, work).await
    }
}

impl InvokeResource {
    pub fn new(connection: &Connection) -> Result<Self, String> {
        FrontDoor::new(connection).map(Self)
    }

    async fn forward(&self, request: &Request, admitted: &Admitted) -> Result<Handled, Problem> {
        let invocation =
            manifest::read_invocation(&Document::from_properties(&request.properties))?;
        let own_id = self.physical_id(&invocation)?;
        let (lifecycle, physical_id) = match &request.change {
            Change::Update { physical_id, .. }
                if self.old_id(request).as_ref().unwrap_or(physical_id) == &own_id =>
            {
                (Lifecycle::Update, physical_id.clone())
            }
            _ => (Lifecycle::Create, own_id),
        };
        let mut resource = blank(physical_id, &invocation);
        if !invocation.invoke_on.contains(&lifecycle) {
            let kept = admitted
                .known
                .iter()
                .filter(|_| lifecycle == Lifecycle::Update);
            resource
                .attributes
                .extend(kept.flat_map(|known| known.attributes.clone()));
            return Ok(Handled::Done(cut_to_fit(resource, request)));
        }
        let invocation = with_lifecycle(invocation, lifecycle, request)?;
        if invocation.fleet.is_some() {
            let answer = OnSuccess::Fleet(resource.with("ReleaseId", &admitted.id));
            return self
                .0
                .start(
                    request,
                    admitted,
                    Plan::Invoke(Box::new(invocation)),
                    answer,
                )
                .await;
        }
        let invoked = self.invoke_once(request, admitted, &invocation).await?;
        resource = resource
            .with("Result", invoked.text())
            .with("StatusCode", invoked.status_code.to_string())
            .with(
                "ExecutedVersion",
                invoked.executed_version.unwrap_or_default(),
            );
        resource.attributes.extend(invoked.outputs);
        Ok(Handled::Done(cut_to_fit(resource, request)))
    }

    async fn roll_back(
        &self,
        request: &Request,
        admitted: &Admitted,
        undoes: bool,
    ) -> Result<Handled, Problem> {
        let earlier = cut_to_fit(
            admitted.known.clone().unwrap_or_else(|| unchanged(request)),
            request,
        );
        match read(&request.properties) {
            Ok(invocation) if undoes => {
                self.notify(request, admitted, invocation, Lifecycle::Rollback, earlier)
                    .await
            }
            _ => Ok(Handled::Done(earlier)),
        }
    }

    async fn delete(&self, request: &Request, admitted: &Admitted) -> Result<Handled, Problem> {
        let resource = unchanged(request);
        // A Create that was cancelled may still be running its function, which must not be told to delete before then.
        let has_run = match &admitted.meaning {
            Meaning::RollBackCreate { undoes } if admitted.unfinished.contains(undoes) => {
                self.has_run(undoes, request).await?
            }
            _ => false,
        };
        let is_ours = |invocation: &Invocation| {
            admitted.known.is_some()
                || has_run
                || self
                    .physical_id(invocation)
                    .is_ok_and(|id| id == resource.physical_id)
        };
        let Some(invocation) = read(&request.properties).ok().filter(is_ours) else {
            return Ok(Handled::Done(resource));
        };
        self.notify(
            request,
            admitted,
            Invocation {
                may_be_gone: true,
                ..invocation
            },
            Lifecycle::Delete,
            resource,
        )
        .await
    }

    /// Waits until the request `id` is no longer at work, and returns whether it began to invoke.
    async fn has_run(&self, id: &str, request: &Request) -> Result<bool, Problem> {
        let (releases, journal) = (&self.0.releases, self.0.releases.journal());
        if journal.get(&keys::release(id)).await?.is_some() {
            let release = Follower::new(releases, id)
                .wait(self.0.time_for_work(request))
                .await?;
            let running = || Problem::Unsure(format!("release {id} is still running"));
            return release
                .is_over()
                .then_some(release.counts.invoked > 0)
                .ok_or_else(running);
        }
        Ok(rollout::cancel_invocation(journal, id).await?)
    }

    /// Invokes if `InvokeOn` asks for it, and answers with `resource` whatever the function returns.
    async fn notify(
        &self,
        request: &Request,
        admitted: &Admitted,
        invocation: Invocation,
        lifecycle: Lifecycle,
        resource: Resource,
    ) -> Result<Handled, Problem> {
        if invocation.invoke_on.contains(&lifecycle) {
            // No attribute comes of this result, so it need not hold the outputs.
            let invocation = Invocation {
                outputs: Default::default(),
                ..with_lifecycle(invocation, lifecycle, request)?
            };
            if invocation.fleet.is_some() {
                return self
                    .0
                    .start(
                        request,
                        admitted,
                        Plan::Invoke(Box::new(invocation)),
                        OnSuccess::Fixed(resource),
                    )
                    .await;
            }
            self.invoke_once(request, admitted, &invocation).await?;
        }
        Ok(Handled::Done(resource))
    }

    async fn invoke_once(
        &self,
        request: &Request,
        admitted: &Admitted,
        invocation: &Invocation,
    ) -> Result<Invoked, Problem> {
        let FrontDoor { aws, releases } = &self.0;
        Ok(rollout::invoke_once(
            aws,
            releases.journal(),
            &admitted.id,
            invocation,
            self.0.time_for_work(request),
        )
        .await??)
    }

    /// The same however the function is spelt.
    fn physical_id(&self, invocation: &Invocation) -> operations::Result<String> {
        let (backend, name) = (self.0.aws.backend(), &invocation.function.name);
        let place = backend.locate(&invocation.function, &backend.home)?;
        Ok(format!(
            "invoke:{}",
            if place == backend.home {
                name.clone()
            } else {
                backend.function_arn(&place, name)
            }
        ))
    }

    fn old_id(&self, request: &Request) -> Option<String> {
        self.physical_id(&old_invocation(request)?).ok()
    }
}

fn read(properties: &Value) -> Result<Invocation, manifest::Error> {
    manifest::read_invocation(&Document::deployed(properties))
}

fn old_invocation(request: &Request) -> Option<Invocation> {
    let Change::Update { old_properties, .. } = &request.change else {
        return None;
    };
    read(old_properties).ok()
}

/// Has every attribute, since `Fn::GetAtt` of an absent one fails the stack.
fn blank(physical_id: String, invocation: &Invocation) -> Resource {
    let of_fleet = invocation.fleet.iter().flat_map(|_| ["Count", "ReleaseId"]);
    let outputs = invocation.outputs.keys().map(String::as_str);
    let names = ["Result", "StatusCode", "ExecutedVersion"]
        .into_iter()
        .chain(of_fleet)
        .chain(outputs);
    let attributes = names.map(|name| (name.to_owned(), String::new())).collect();
    Resource {
        physical_id,
        attributes,
        no_echo: invocation.no_echo,
    }
    .with("ResultTruncated", "false")
}

/// `Result` gets the room that the other attributes leave.
fn cut_to_fit(mut resource: Resource, request: &Request) -> Resource {
    let Some(result) = resource.attributes.get_mut("Result").map(std::mem::take) else {
        return resource;
    };
    let start = Reply::fitting_start(
        &result,
        REPLY_LIMIT.saturating_sub(resource.reply_size(&request.address)),
    );
    let resource = resource.with("Result", start);
    if start.len() < result.len() {
        resource.with("ResultTruncated", "true")
    } else {
        resource
    }
}

/// Adds what `LifecycleKey` asks for to the payload.
fn with_lifecycle(
    invocation: Invocation,
    lifecycle: Lifecycle,
    request: &Request,
) -> operations::Result<Invocation> {
    let Some(key) = &invocation.lifecycle_key else {
        return Ok(invocation);
    };
    let (action, previous) = match lifecycle {
        Lifecycle::Create => ("create", None),
        Lifecycle::Update => ("update", old_invocation(request)),
        Lifecycle::Rollback => ("rollback", old_invocation(request)),
        Lifecycle::Delete => ("delete", Some(invocation.clone())),
    };
    let previous =
        previous.and_then(|previous| serde_json::from_str::<Value>(payload(&previous)).ok());
    let payload = with_fields(
        payload(&invocation),
        [(
            key.as_str(),
            json!({"action": action, "prev_input": previous}),
        )],
    )?;
    Ok(Invocation {
        payload: Some(payload),
        ..invocation
    })
}

fn payload(invocation: &Invocation) -> &str {
    invocation.payload.as_deref().unwrap_or("{}")
}
