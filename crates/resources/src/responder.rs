//! The worker's side: sends the reply that is owed for a release that a resource started.

use std::time::Duration;

use custom_resource::{Reply, ReplySender, Undelivered};
use jiff::Timestamp;
use journal::{Journal, Stored, keys};
use model::{Failure, FailureCode, Manifest, Owner, Release, Target};
use operations::Aws;
use rollout::{Error, Responder};
use tracing::Instrument;

use crate::admission::record_outcome;
use crate::invoke::forget_properties;
use crate::native_aliases;
use crate::pending_reply::PendingReply;
use crate::requests::Requests;

/// Short, as the state machine calls the worker again for a reply that has not got through.
const PATIENCE: Duration = Duration::from_secs(12);

/// Does nothing for a release that came from a pipeline or the command line.
pub struct StackResponder {
    pub aws: Aws,
    pub journal: Journal,
    pub sender: ReplySender,
}

impl StackResponder {
    async fn pending_reply(
        &self,
        release: &Release,
    ) -> journal::Result<Option<Stored<PendingReply>>> {
        if release.owner.is_none() {
            return Ok(None);
        }
        self.journal.get(&keys::pending_reply(&release.id)).await
    }

    async fn send(
        &self,
        pending: &PendingReply,
        reply: Reply,
        release: &Release,
    ) -> Result<(), Error> {
        let delivered = self
            .sender
            .deliver(&pending.address, &reply, PATIENCE)
            .await;
        let is_awaited = release.answer_by > Some(self.aws.clock().now());
        match delivered {
            Err(error @ Undelivered::Unreachable(_)) if is_awaited => {
                return Err(Error::Undelivered(error.to_string()));
            }
            Err(error) => tracing::error!(%error, "no reply was sent"),
            Ok(()) => {}
        }
        Ok(())
    }
}

impl Responder for StackResponder {
    async fn validate(
        &self,
        release: &Release,
        manifest: &Manifest,
        target: &Target,
    ) -> Result<Option<Failure>, Error> {
        let Some(owner) = &release.owner else {
            return Ok(None);
        };
        // A reply is made of the first target.
        if target.index == 0
            && let Some(pending) = self.pending_reply(release).await?
            && let Err(reason) = pending.validate(self.aws.backend(), &target.changes)
        {
            return Ok(Some(Failure::new(FailureCode::Invalid, reason)));
        }
        let natives = native_aliases::check(&self.aws, &owner.stack_id, manifest, &target.changes);
        Ok(Box::pin(natives).await.err())
    }

    async fn reply(&self, release: &Release, first: Option<&Target>) -> Result<(), Error> {
        let Some(pending) = self.pending_reply(release).await? else {
            return Ok(());
        };
        let address = &pending.address;
        let outcome = pending.outcome(self.aws.backend(), release, first);
        // The next request may follow the reply at once, and must find this one's outcome.
        let outcome = record_outcome(&self.journal, address, &release.id, outcome).await?;
        self.send(&pending, Reply::new(address, outcome), release)
            .instrument(address.span())
            .await?;
        Ok(self.journal.remove(pending).await?)
    }

    async fn forget_results(&self, resource: &Owner, before: Timestamp) -> Result<(), Error> {
        let key = keys::requests(resource);
        let forget = |requests: &mut Requests| {
            requests.forget_results(before);
            requests.forward_before(before)
        };
        for request in self.journal.modify(&key, forget).await? {
            forget_properties(&self.journal, &request).await?;
        }
        Ok(())
    }
}
