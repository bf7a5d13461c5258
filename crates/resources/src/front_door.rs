//! What the resources that start releases share.

use std::time::Duration;

use custom_resource::{Failure, Handled, Request, Resource};
use journal::keys;
use manifest::Document;
use model::{Actor, Phase, Plan, Stop};
use operations::{Aws, Backend};
use platform::Connection;
use rollout::{Follower, Releases, StartRequest};
use serde_json::json;

use crate::admission::{Problem, if_newest, owner};
use crate::macro_notes;
use crate::pending_reply::{OnSuccess, PendingReply};
use crate::requests::Admitted;

pub struct FrontDoor {
    pub aws: Aws,
    pub releases: Releases,
}

impl FrontDoor {
    pub fn new(connection: &Connection) -> Result<Self, String> {
        let aws = Aws::new(connection.aws.clone(), Backend::from_env()?);
        Ok(Self {
            aws,
            releases: Releases::from_env(&connection.aws)?,
        })
    }

    /// As [`if_newest`], but first stops whatever the resource's earlier requests still have running.
    pub(crate) async fn if_newest(
        &self,
        request: &Request,
        work: impl AsyncFn(&Admitted) -> Result<Handled, Problem>,
    ) -> Result<Handled, Failure> {
        if_newest(
            &self.aws,
            self.releases.journal(),
            request,
            async |admitted| {
                for earlier in &admitted.unfinished {
                    self.releases
                        .stop(
                            earlier,
                            Stop::asked("a later request for the same resource arrived"),
                        )
                        .await?;
                }
                work(admitted).await
            },
        )
        .await
    }

    /// Starts the request's release, or joins it. The worker replies, but a manual invocation waits here.
    pub(crate) async fn start(
        &self,
        request: &Request,
        admitted: &Admitted,
        plan: Plan,
        on_success: OnSuccess,
    ) -> Result<Handled, Problem> {
        let reply = PendingReply {
            address: request.address.clone(),
            on_success,
        };
        let source = || {
            format!(
                "{:#}",
                Document::from_properties(&request.properties).to_json()
            )
        };
        let start = StartRequest {
            asker: Actor::new(Some(&request.address.stack_id), None),
            automatic: true,
            owner: Some(owner(&request.address)),
            answer_by: Some(admitted.made_at + request.service_timeout),
            source: matches!(plan, Plan::Release(_)).then(source),
            pending_reply: Some(json!(reply)),
            warnings: if matches!(plan, Plan::Release(_)) {
                macro_notes::warnings(request)
            } else {
                Vec::new()
            },
            ..StartRequest::new(admitted.id.clone(), plan, origin(request))
        };
        let mut release = self.releases.start(start).await?;
        tracing::info!(release = admitted.id, "handed to the worker");
        if request.address.is_manual() {
            release = Follower::new(&self.releases, &admitted.id)
                .wait(self.time_for_work(request))
                .await?;
        }
        // No worker will reply for a release that an earlier delivery could not start.
        if release.phase == Phase::Done || (release.is_over() && request.address.is_manual()) {
            let first = self
                .releases
                .targets(&release.id, 0..release.targets().end.min(1))
                .await?;
            return reply
                .outcome(self.aws.backend(), &release, first.first())
                .map(Handled::Done)
                .map_err(Problem::Failed);
        }
        Ok(Handled::Deferred(
            json!({"Status": "IN_PROGRESS", "ReleaseId": admitted.id}),
        ))
    }

    /// Answers a rollback Update: puts back what the request `undoes` wrote, if anything.
    pub(crate) async fn roll_back(
        &self,
        request: &Request,
        admitted: &Admitted,
        undoes: Option<&str>,
    ) -> Result<Handled, Problem> {
        let earlier = admitted.known.clone().unwrap_or_else(|| unchanged(request));
        match undoes {
            Some(release)
                if self
                    .releases
                    .journal()
                    .get(&keys::release(release))
                    .await?
                    .is_some() =>
            {
                let plan = Plan::restore(release);
                self.start(request, admitted, plan, OnSuccess::Fixed(earlier))
                    .await
            }
            _ => Ok(Handled::Done(earlier)),
        }
    }

    /// Answers a rollback's Delete. An alias that the request `undoes` adopted and moved goes back too.
    pub(crate) async fn roll_back_create(
        &self,
        request: &Request,
        admitted: &Admitted,
        undoes: &str,
    ) -> Result<Handled, Problem> {
        if self
            .releases
            .journal()
            .get(&keys::release(undoes))
            .await?
            .is_none()
        {
            return Ok(Handled::Done(unchanged(request)));
        }
        let plan = Plan::Restore {
            release: undoes.to_owned(),
            unclaim: true,
            options: Default::default(),
        };
        self.start(
            request,
            admitted,
            plan,
            OnSuccess::Fixed(unchanged(request)),
        )
        .await
    }

    /// How long the request may wait for something, and still have time to record what came of it.
    pub(crate) fn time_for_work(&self, request: &Request) -> Duration {
        let left = self.aws.clock().until(request.cut_off);
        left - (left / 4).min(Duration::from_secs(5))
    }
}

/// The resource that an Update or a Delete names, with no attributes.
pub(crate) fn unchanged(request: &Request) -> Resource {
    Resource::new(request.physical_id().unwrap_or_default())
}

fn origin(request: &Request) -> String {
    let address = &request.address;
    let stack = address
        .stack_id
        .split('/')
        .nth(1)
        .unwrap_or(&address.stack_id);
    let resource = platform::cut(
        &format!("resource {} of stack {stack}", address.logical_id),
        500,
    );
    if address.is_manual() {
        format!("a manual invocation for {resource}")
    } else {
        resource
    }
}
