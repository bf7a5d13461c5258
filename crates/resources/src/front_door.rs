//! What the resources that start releases share.

use std::time::Duration;

use custom_resource::{Attributes, Handled, Reason, Request, Resource};
use journal::{Journal, keys};
use manifest::Document;
use model::{Actor, AliasId, Phase, Place, Plan, Release, StackId, Stop};
use operations::{Aws, Backend};
use platform::Connection;
use rollout::{Follower, Releases, StartRequest};

use crate::admission::{handled, if_newest, owner};
use crate::macro_notes;
use crate::pending_reply::{OnSuccess, PendingReply};
use crate::problem::Problem;
use crate::requests::{Admitted, Meaning};

pub struct FrontDoor {
    pub aws: Aws,
    pub releases: Releases,
}

impl FrontDoor {
    pub fn new(connection: &Connection) -> Result<Self, String> {
        Ok(Self {
            aws: Aws::new(connection.aws.clone(), Backend::from_env()?),
            releases: Releases::from_env(&connection.aws)?,
        })
    }

    pub(crate) fn journal(&self) -> &Journal {
        self.releases.journal()
    }

    pub(crate) fn home(&self) -> &Place {
        &self.aws.backend().home
    }

    /// As [`if_newest`], but first stops whatever the resource's earlier requests still have running.
    pub(crate) async fn if_newest(
        &self,
        request: &Request,
        work: impl AsyncFn(&Admitted) -> Result<Handled, Problem>,
    ) -> Result<Handled, Reason> {
        let stop_and_work = async |admitted: &Admitted| {
            for earlier in &admitted.unfinished {
                let stop = Stop::asked("a later request for the same resource arrived");
                self.releases.stop(earlier, stop).await?;
            }
            Box::pin(work(admitted)).await
        };
        if_newest(&self.aws, self.journal(), request, stop_and_work).await
    }

    /// Answers for a resource that moves aliases. Those differ only in how they release, and how they are deleted.
    pub(crate) async fn dispatch(
        &self,
        request: &Request,
        release: impl AsyncFn(&Admitted) -> Result<Handled, Problem>,
        delete: impl AsyncFn(&Admitted) -> Result<Handled, Problem>,
    ) -> Result<Handled, Reason> {
        let work = async |admitted: &Admitted| match &admitted.meaning {
            Meaning::Forward => match macro_notes::unchanged_but_for_them(request, admitted) {
                Some(resource) => Ok(Handled::Done(resource)),
                None => release(admitted).await,
            },
            Meaning::RollBack { undoes } => {
                self.roll_back(request, admitted, undoes.as_deref()).await
            }
            Meaning::RollBackCreate { undoes } => {
                self.roll_back_create(request, admitted, undoes).await
            }
            Meaning::Delete => delete(admitted).await,
        };
        self.if_newest(request, work).await
    }

    /// Starts the request's release, or joins it. The worker replies, but a manual invocation waits here.
    pub(crate) async fn start(
        &self,
        request: &Request,
        admitted: &Admitted,
        plan: Plan,
        on_success: OnSuccess,
    ) -> Result<Handled, Problem> {
        let start = start_request(request, admitted, plan);
        self.start_as(request, start, on_success).await
    }

    /// As [`Self::start`], for a caller that has added to its [`start_request`].
    pub(crate) async fn start_as(
        &self,
        request: &Request,
        start: StartRequest,
        on_success: OnSuccess,
    ) -> Result<Handled, Problem> {
        let id = &start.id.clone();
        let reply = PendingReply {
            address: request.address.clone(),
            on_success,
        };
        // It goes first, as the worker looks for it once the release exists.
        let reply_key = keys::pending_reply(id);
        self.journal().put_once(&reply_key, &reply).await?;
        let mut release = self.releases.start(start).await?;
        tracing::info!(release = id, "handed to the worker");

        let is_manual = request.address.is_manual();
        if is_manual {
            let time = self.time_for_work(request);
            release = Follower::new(&self.releases, id).wait(time).await?;
        }
        // No worker will reply for a release that an earlier delivery could not start.
        if release.phase == Phase::Done || (release.is_over() && is_manual) {
            return self.outcome(&reply, &release).await;
        }
        let details = Attributes::from([("ReleaseId".to_owned(), id.clone())]);
        Ok(Handled::Deferred(details))
    }

    async fn outcome(&self, reply: &PendingReply, release: &Release) -> Result<Handled, Problem> {
        let only_the_first = 0..release.targets().end.min(1);
        let targets = self.releases.targets(&release.id, only_the_first).await?;
        handled(reply.outcome(self.aws.backend(), release, targets.first()))
    }

    /// Answers a rollback Update: puts back what the request `undoes` wrote, if anything.
    pub(crate) async fn roll_back(
        &self,
        request: &Request,
        admitted: &Admitted,
        undoes: Option<&str>,
    ) -> Result<Handled, Problem> {
        let earlier = admitted.known.clone().unwrap_or_else(|| unchanged(request));
        if let Some(release) = undoes
            && self.has_release(release).await?
        {
            let plan = Plan::restore(release);
            let on_success = OnSuccess::Fixed(earlier);
            return self.start(request, admitted, plan, on_success).await;
        }
        Ok(Handled::Done(earlier))
    }

    /// Answers a rollback's Delete. An alias that the request `undoes` adopted and moved goes back too.
    pub(crate) async fn roll_back_create(
        &self,
        request: &Request,
        admitted: &Admitted,
        undoes: &str,
    ) -> Result<Handled, Problem> {
        if !self.has_release(undoes).await? {
            return Ok(Handled::Done(unchanged(request)));
        }
        let plan = Plan::Restore {
            release: undoes.to_owned(),
            unclaim: true,
            options: Default::default(),
        };
        let on_success = OnSuccess::Fixed(unchanged(request));
        self.start(request, admitted, plan, on_success).await
    }

    /// Whether the request `id` got as far as a release.
    pub(crate) async fn has_release(&self, id: &str) -> journal::Result<bool> {
        let release = self.journal().get(&keys::release(id)).await?;
        Ok(release.is_some())
    }

    /// Whether the request's resource manages the alias.
    pub(crate) async fn claims(&self, request: &Request, alias: &AliasId) -> journal::Result<bool> {
        let key = keys::claim(&owner(&request.address), alias);
        Ok(self.journal().get(&key).await?.is_some())
    }

    /// How long the request may wait for something, and still have time to record what came of it.
    pub(crate) fn time_for_work(&self, request: &Request) -> Duration {
        let left = self.aws.clock().until(request.cut_off);
        let to_record = (left / 4).min(Duration::from_secs(5));
        left - to_record
    }
}

/// The resource that an Update or a Delete names, with no attributes.
pub(crate) fn unchanged(request: &Request) -> Resource {
    Resource::new(request.physical_id().unwrap_or_default())
}

pub(crate) fn start_request(request: &Request, admitted: &Admitted, plan: Plan) -> StartRequest {
    let mut start = StartRequest {
        asker: Actor::new(Some(&request.address.stack_id), None),
        automatic: true,
        owner: Some(owner(&request.address)),
        answer_by: Some(admitted.made_at + request.service_timeout),
        ..StartRequest::new(admitted.id.clone(), plan, origin(request))
    };
    if matches!(start.plan, Plan::Release(_)) {
        let properties = Document::from_properties(&request.properties).to_json();
        start.source = Some(format!("{properties:#}"));
        start.warnings = macro_notes::warnings(request);
    }
    start
}

fn origin(request: &Request) -> String {
    let address = &request.address;
    let stack = StackId::name_in(&address.stack_id);
    let resource = format!("resource {} of stack {stack}", address.logical_id);
    let resource = text::cut(&resource, 500);
    if address.is_manual() {
        format!("a manual invocation for {resource}")
    } else {
        resource
    }
}
