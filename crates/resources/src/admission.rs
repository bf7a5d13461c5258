//! Lets a request act only while it is its resource's newest, and gives all its deliveries one true outcome.

use std::time::Duration;

use custom_resource::{Failure, Handled, ReplyAddress, Request};
use journal::{Journal, Stored, keys};
use model::Owner;
use operations::Aws;
use tokio::time::{sleep, timeout};

use crate::requests::{Admission, Admitted, Outcome, Requests};
use crate::stack::{LATE, Stack};

/// Lambda delivers an event again after a minute at the soonest, so a request younger than this is taken for new.
const FIRST_DELIVERY: Duration = Duration::from_secs(45);

/// Why a request has no success to report.
pub(crate) enum Problem {
    /// Nothing that it began can still land.
    Failed(Failure),
    /// It is not known what has become of the request, or what it means. Another attempt may find out.
    Unsure(String),
    /// The journal refuses calls. That is a failure, unless an earlier delivery may have started something.
    Refused(String),
}

/// Records the request, and runs `work` unless it is answered already or late. While the outcome is unsure, all of that
/// is tried again, so `work` must be safe to repeat.
pub(crate) async fn if_newest(
    aws: &Aws,
    journal: &Journal,
    request: &Request,
    work: impl AsyncFn(&Admitted) -> Result<Handled, Problem>,
) -> Result<Handled, Failure> {
    let clock = aws.clock();
    let (is_new, mut doubt) = (clock.now() < request.made_at + FIRST_DELIVERY, None);
    let attempts = async {
        loop {
            match Box::pin(attempt(aws, journal, request, &work)).await {
                Ok(handled) => return Ok(handled),
                Err(Problem::Failed(failure)) => return Err(failure),
                Err(Problem::Refused(cause)) if is_new && doubt.is_none() => {
                    return Err(cause.into());
                }
                Err(Problem::Unsure(cause) | Problem::Refused(cause)) => {
                    tracing::warn!("trying again: {cause}");
                    doubt = Some(cause);
                }
            }
            sleep(Duration::from_secs(2)).await;
        }
    };
    // Just ahead of the provider's own cut-off, which would answer FAILED.
    let outcome = timeout(clock.until(request.cut_off).mul_f32(0.99), attempts).await;
    outcome.unwrap_or_else(|_| {
        Ok(Handled::Unsure(
            doubt.unwrap_or("the work did not finish in time".to_owned()),
        ))
    })
}

/// Recording comes before any parsing, so that the rollback of an invalid Update finds that it wrote nothing.
async fn attempt(
    aws: &Aws,
    journal: &Journal,
    request: &Request,
    work: &impl AsyncFn(&Admitted) -> Result<Handled, Problem>,
) -> Result<Handled, Problem> {
    let (id, address) = (rollout::release_id(&[&request.identity]), &request.address);
    let key = keys::requests(&owner(address));
    let (stack, requests) = tokio::join!(Stack::of(aws, request), journal.get(&key));
    let stack = stack?;
    let admit = |requests: &mut Requests| requests.admit(&id, request, stack.as_ref());
    let admitted = match journal.modify_from(&key, requests?, admit).await? {
        Admission::Admitted(admitted) => admitted,
        Admission::Answered(outcome) => return outcome.map(Handled::Done).map_err(Problem::Failed),
        Admission::Late => return Err(Problem::failed(LATE)),
        Admission::Superseded => {
            return Err(Problem::failed(
                "a newer request for this resource has arrived, so this one changed nothing",
            ));
        }
    };
    request
        .check_in_time(admitted.made_at, aws.clock().now())
        .map_err(Problem::failed)?;
    let outcome = match work(&admitted).await {
        Ok(Handled::Done(resource)) => Ok(resource),
        Err(Problem::Failed(failure)) => Err(failure),
        open => return open,
    };
    // The next request is judged by this record, so it is worth a wait. The outcome is true without it, though.
    let journal = journal.persisting_until(
        request
            .cut_off
            .min(aws.clock().now() + Duration::from_secs(20))
            - Duration::from_secs(5),
    );
    let recorded = async {
        record_outcome(
            &journal,
            address,
            &id,
            journal.get(&key).await?,
            outcome.clone(),
        )
        .await
    };
    let outcome = recorded.await.unwrap_or_else(|error| {
        tracing::warn!("the outcome is not recorded: {error}");
        outcome
    });
    outcome.map(Handled::Done).map_err(Problem::Failed)
}

/// Records the outcome of the request `id`, and returns the one that stands. `read` is the record as read a moment ago.
pub(crate) async fn record_outcome(
    journal: &Journal,
    address: &ReplyAddress,
    id: &str,
    read: Option<Stored<Requests>>,
    outcome: Outcome,
) -> journal::Result<Outcome> {
    let outcome = outcome.and_then(|resource| resource.checked_to_fit(address));
    let record = |requests: &mut Requests| requests.record_outcome(id, &outcome);
    journal
        .modify_from(&keys::requests(&owner(address)), read, record)
        .await
}

/// Whether CloudFormation has stopped listening to this request, and deleted what it was to make.
pub(crate) async fn is_cancelled(journal: &Journal, request: &Request) -> journal::Result<bool> {
    let requests = journal
        .get(&keys::requests::<Requests>(&owner(&request.address)))
        .await?;
    Ok(requests
        .is_some_and(|requests| requests.has_cancelled(&rollout::release_id(&[&request.identity]))))
}

pub(crate) fn owner(address: &ReplyAddress) -> Owner {
    Owner {
        stack_id: address.stack_id.clone(),
        logical_id: address.logical_id.clone(),
    }
}

impl Problem {
    pub fn failed(reason: impl Into<Failure>) -> Self {
        Self::Failed(reason.into())
    }
}

impl From<rollout::Error> for Problem {
    fn from(error: rollout::Error) -> Self {
        match error {
            rollout::Error::NotStarted { .. } => Self::failed(error),
            _ if error.may_pass() => Self::Unsure(error.to_string()),
            _ => Self::Refused(error.to_string()),
        }
    }
}

impl From<journal::Error> for Problem {
    fn from(error: journal::Error) -> Self {
        rollout::Error::from(error).into()
    }
}

impl From<model::Failure> for Problem {
    fn from(failure: model::Failure) -> Self {
        Self::failed(failure.in_full())
    }
}

impl From<operations::Error> for Problem {
    fn from(error: operations::Error) -> Self {
        model::Failure::from(error).into()
    }
}

impl From<manifest::Error> for Problem {
    fn from(error: manifest::Error) -> Self {
        Self::failed(error)
    }
}
