//! The worker's side: sends the reply that is owed for a release that a resource started.

use custom_resource::{Reply, ReplySender, Undelivered};
use jiff::Timestamp;
use journal::{Journal, Key, keys};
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
    /// With its key, as a front door of format 1 kept it elsewhere.
    async fn pending_reply(
        &self,
        release: &Release,
    ) -> journal::Result<Option<(Key<PendingReply>, PendingReply)>> {
        let keys: [Key<PendingReply>; 2] = [
            keys::earlier_pending_reply(&release.id),
            keys::pending_reply(&release.id),
        ];
        let found: [_; 2] =
            tokio::try_join!(self.journal.get(&keys[0]), self.journal.get(&keys[1]))?.into();
        Ok(keys
            .into_iter()
            .zip(found)
            .find_map(|(key, found)| Some((key, found?.into_inner()))))
    }

    async fn send(
        &self,
        pending: &PendingReply,
        reply: Reply,
        release: &Release,
    ) -> Result<(), Error> {
        let is_awaited = || {
            release
                .answer_by
                .is_some_and(|answer_by| self.aws.clock().now() < answer_by)
        };
        match self.sender.deliver(&pending.address, &reply).await {
            Err(error @ Undelivered::Unreachable(_)) if is_awaited() => {
                return Err(Error::Undelivered(error.to_string()));
            }
            Err(error) => tracing::error!(%error, "no reply was sent"),
            Ok(()) => {}
        }
        Ok(())
    }
}

impl Responder for StackResponder {
    async fn validate(&self, release: &Release, first: &Target) -> Result<Option<Failure>, Error> {
        if release.owner.is_none() {
            return Ok(None);
        }
        let refusal = self
            .pending_reply(release)
            .await?
            .and_then(|(_, it)| it.validate(self.aws.backend(), &first.changes).err());
        Ok(refusal.map(|reason| Failure::new(FailureCode::Invalid, reason)))
    }

    async fn reply(&self, release: &Release, first: Option<&Target>) -> Result<(), Error> {
        let Some(key) = release.owner.as_ref().map(keys::requests) else {
            return Ok(());
        };
        let (pending, requests) =
            tokio::try_join!(self.pending_reply(release), self.journal.get(&key))?;
        let Some((pending_key, pending)) = pending else {
            return Ok(());
        };
        let (address, outcome) = (
            &pending.address,
            pending.outcome(self.aws.backend(), release, first),
        );
        // The next request may follow the reply at once, and must find this one's outcome.
        let outcome =
            record_outcome(&self.journal, address, &release.id, requests, outcome).await?;
        self.send(&pending, Reply::new(address, outcome), release)
            .instrument(address.span())
            .await?;
        Ok(self.journal.delete(&pending_key).await?)
    }

    async fn forget_results(&self, resource: &Owner, before: Timestamp) -> Result<(), Error> {
        Ok(self
            .journal
            .modify(&keys::requests(resource), |it: &mut Requests| {
                it.forget_results(before)
            })
            .await?)
    }
}
