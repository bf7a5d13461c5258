//! The worker's side: sends the reply that is owed for a release that a resource started.

use custom_resource::{Reply, ReplySender, Undelivered};
use jiff::Timestamp;
use journal::{Journal, Key, Stored, keys};
use model::{Failure, FailureCode, Owner, Release, Target};
use operations::Aws;
use rollout::{Error, Responder};
use tracing::Instrument;

use crate::admission::record_outcome;
use crate::pending_reply::PendingReply;
use crate::requests::Requests;

/// Does nothing for a release that came from a pipeline or the command line.
pub struct StackResponder {
    pub aws: Aws,
    pub journal: Journal,
    pub sender: ReplySender,
}

impl StackResponder {
    async fn pending_reply(&self, release: &Release) -> journal::Result<Option<PendingReply>> {
        Ok(self.journal.get(&reply_key(release)).await?.map(Stored::into_inner))
    }

    async fn send(&self, pending: &PendingReply, reply: Reply, release: &Release) -> Result<(), Error> {
        let is_awaited = || release.answer_by.is_some_and(|answer_by| self.aws.clock().now() < answer_by);
        match self.sender.deliver(&pending.address, &reply).await {
            Err(error @ Undelivered::Unreachable(_)) if is_awaited() => {
                return Err(Error::Undelivered(error.to_string()));
            }
            Err(error) => tracing::error!(%error, "no reply was sent"),
            Ok(()) => {}
        }
        Ok(self.journal.delete(&reply_key(release)).await?)
    }
}

impl Responder for StackResponder {
    async fn validate(&self, release: &Release, first: &Target) -> Result<Option<Failure>, Error> {
        if release.owner.is_none() {
            return Ok(None);
        }
        let refusal =
            self.pending_reply(release).await?.and_then(|it| it.validate(self.aws.backend(), &first.changes).err());
        Ok(refusal.map(|reason| Failure::new(FailureCode::Invalid, reason)))
    }

    async fn reply(&self, release: &Release, first: Option<&Target>) -> Result<(), Error> {
        let Some(key) = release.owner.as_ref().map(keys::requests) else { return Ok(()) };
        let (pending, requests) = tokio::try_join!(self.pending_reply(release), self.journal.get(&key))?;
        let Some(pending) = pending else { return Ok(()) };
        let (address, outcome) = (&pending.address, pending.outcome(self.aws.backend(), release, first));
        // The next request may follow the reply at once, and must find this one's outcome.
        let outcome = record_outcome(&self.journal, address, &release.id, requests, outcome).await?;
        self.send(&pending, Reply::new(address, outcome), release).instrument(address.span()).await
    }

    async fn forget_results(&self, resource: &Owner, before: Timestamp) -> Result<(), Error> {
        Ok(self.journal.modify(&keys::requests(resource), |it: &mut Requests| it.forget_results(before)).await?)
    }
}

/// A resource's release that is not marked as automatic was started by a front door of format 1.
fn reply_key(release: &Release) -> Key<PendingReply> {
    if release.automatic { keys::pending_reply(&release.id) } else { keys::earlier_pending_reply(&release.id) }
}
