//! Custom::LambdaInvoke. Its physical id names the function, so another function is another resource.

use custom_resource::{Change, Failure, Handled, Provider, REPLY_LIMIT, Reply, Request, Resource};
use journal::{Invoked, Plan};
use manifest::Document;
use model::{Invocation, Lifecycle};
use operations::with_fields;
use platform::Connection;
use serde_json::{Value, json};

use crate::front_door::{FrontDoor, unchanged};
use crate::history::{Course, Turn};
use crate::promise::Answer;

pub struct InvokeResource(FrontDoor);

impl Provider for InvokeResource {
    async fn handle(&self, request: &Request) -> Result<Handled, Failure> {
        let work = async |turn: &Turn| match &turn.course {
            Course::Forward => self.forward(request, turn).await,
            Course::RollBack { undoes } => self.roll_back(request, turn, undoes.is_some()).await,
            Course::Withdraw { .. } | Course::Delete => self.delete(request, turn).await,
        };
        self.0.in_turn(request, work).await
    }
}

impl InvokeResource {
    pub fn new(connection: &Connection) -> Result<Self, String> {
        FrontDoor::new(connection).map(Self)
    }

    async fn forward(&self, request: &Request, turn: &Turn) -> Result<Handled, Failure> {
        let invocation = read(&request.properties)?;
        let own_id = self.physical_id(&invocation)?;
        let (lifecycle, physical_id) = match &request.change {
            Change::Update { physical_id, .. } if self.old_id(request).as_ref().unwrap_or(physical_id) == &own_id => {
                (Lifecycle::Update, physical_id.clone())
            }
            _ => (Lifecycle::Create, own_id),
        };
        let mut resource = blank(physical_id, &invocation);
        if !invocation.invoke_on.contains(&lifecycle) {
            let kept = turn.known.iter().filter(|_| lifecycle == Lifecycle::Update);
            resource.attributes.extend(kept.flat_map(|known| known.attributes.clone()));
            return Ok(Handled::Done(cut_to_fit(resource, request)));
        }
        let invocation = with_lifecycle(invocation, lifecycle, request)?;
        if invocation.fleet.is_some() {
            let answer = Answer::Fleet(resource.with("ReleaseId", &turn.id));
            return self.0.start(request, turn, Plan::Invoke(Box::new(invocation)), answer).await;
        }
        let invoked = self.invoke_once(request, turn, &invocation).await?;
        resource = resource
            .with("Result", invoked.text())
            .with("StatusCode", invoked.status_code.to_string())
            .with("ExecutedVersion", invoked.executed_version.unwrap_or_default());
        resource.attributes.extend(invoked.outputs);
        Ok(Handled::Done(cut_to_fit(resource, request)))
    }

    async fn roll_back(&self, request: &Request, turn: &Turn, undoes: bool) -> Result<Handled, Failure> {
        let earlier = cut_to_fit(turn.known.clone().unwrap_or_else(|| unchanged(request)), request);
        match read(&request.properties) {
            Ok(invocation) if undoes => self.notify(request, turn, invocation, Lifecycle::Rollback, earlier).await,
            _ => Ok(Handled::Done(earlier)),
        }
    }

    async fn delete(&self, request: &Request, turn: &Turn) -> Result<Handled, Failure> {
        let resource = unchanged(request);
        let is_ours = |invocation: &Invocation| {
            turn.known.is_some() || self.physical_id(invocation).is_ok_and(|id| id == resource.physical_id)
        };
        let Some(invocation) = read(&request.properties).ok().filter(is_ours) else {
            return Ok(Handled::Done(resource));
        };
        self.notify(request, turn, Invocation { may_be_gone: true, ..invocation }, Lifecycle::Delete, resource).await
    }

    /// Invokes if `InvokeOn` asks for it, and answers with `resource` whatever the function returns.
    async fn notify(
        &self,
        request: &Request,
        turn: &Turn,
        invocation: Invocation,
        lifecycle: Lifecycle,
        resource: Resource,
    ) -> Result<Handled, Failure> {
        if invocation.invoke_on.contains(&lifecycle) {
            // No attribute comes of this result, so it need not hold the outputs.
            let invocation =
                Invocation { outputs: Default::default(), ..with_lifecycle(invocation, lifecycle, request)? };
            if invocation.fleet.is_some() {
                return self.0.start(request, turn, Plan::Invoke(Box::new(invocation)), Answer::Fixed(resource)).await;
            }
            self.invoke_once(request, turn, &invocation).await?;
        }
        Ok(Handled::Done(resource))
    }

    async fn invoke_once(&self, request: &Request, turn: &Turn, invocation: &Invocation) -> Result<Invoked, String> {
        let FrontDoor { aws, releases } = &self.0;
        rollout::invoke_once(aws, releases.journal(), &turn.id, invocation, self.0.time_for_work(request)).await
    }

    /// The same however the function is spelt.
    fn physical_id(&self, invocation: &Invocation) -> operations::Result<String> {
        let (backend, name) = (self.0.aws.backend(), &invocation.function.name);
        let place = backend.locate(&invocation.function, &backend.home)?;
        Ok(format!("invoke:{}", if place == backend.home { name.clone() } else { backend.function_arn(&place, name) }))
    }

    fn old_id(&self, request: &Request) -> Option<String> {
        self.physical_id(&old_invocation(request)?).ok()
    }
}

fn read(properties: &Value) -> Result<Invocation, manifest::Error> {
    manifest::read_invocation(&Document::from_properties(properties))
}

fn old_invocation(request: &Request) -> Option<Invocation> {
    let Change::Update { old_properties, .. } = &request.change else { return None };
    read(old_properties).ok()
}

/// Has every attribute, since `Fn::GetAtt` of an absent one fails the stack.
fn blank(physical_id: String, invocation: &Invocation) -> Resource {
    let of_fleet = invocation.fleet.iter().flat_map(|_| ["Count", "ReleaseId"]);
    let outputs = invocation.outputs.keys().map(String::as_str);
    let names = ["Result", "StatusCode", "ExecutedVersion"].into_iter().chain(of_fleet).chain(outputs);
    let attributes = names.map(|name| (name.to_owned(), String::new())).collect();
    Resource { physical_id, attributes, no_echo: invocation.no_echo }.with("ResultTruncated", "false")
}

/// `Result` gets the room that the other attributes leave.
fn cut_to_fit(mut resource: Resource, request: &Request) -> Resource {
    let Some(result) = resource.attributes.get_mut("Result").map(std::mem::take) else { return resource };
    let start = Reply::fitting_start(&result, REPLY_LIMIT.saturating_sub(resource.reply_size(&request.address)));
    let resource = resource.with("Result", start);
    if start.len() < result.len() { resource.with("ResultTruncated", "true") } else { resource }
}

/// Adds what `LifecycleKey` asks for to the payload.
fn with_lifecycle(invocation: Invocation, lifecycle: Lifecycle, request: &Request) -> operations::Result<Invocation> {
    let Some(key) = &invocation.lifecycle_key else { return Ok(invocation) };
    let (action, previous) = match lifecycle {
        Lifecycle::Create => ("create", None),
        Lifecycle::Update => ("update", old_invocation(request)),
        Lifecycle::Rollback => ("rollback", old_invocation(request)),
        Lifecycle::Delete => ("delete", Some(invocation.clone())),
    };
    let previous = previous.and_then(|previous| serde_json::from_str::<Value>(payload(&previous)).ok());
    let payload =
        with_fields(payload(&invocation), [(key.as_str(), json!({"action": action, "prev_input": previous}))])?;
    Ok(Invocation { payload: Some(payload), ..invocation })
}

fn payload(invocation: &Invocation) -> &str {
    invocation.payload.as_deref().unwrap_or("{}")
}
