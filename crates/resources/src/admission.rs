//! Lets a request act only while it is its resource's newest, and gives all its deliveries one true outcome.

use std::time::Duration;

use custom_resource::{Handled, Reason, ReplyAddress, Request};
use journal::{Journal, keys};
use model::Owner;
use operations::Aws;
use tokio::time::{sleep, timeout};

use crate::problem::Problem;
use crate::requests::{Admission, Admitted, Outcome, Requests};
use crate::stack::Stack;

/// Lambda delivers an event again after a minute at the soonest, so a request younger than this is taken for new.
const FIRST_DELIVERY: Duration = Duration::from_secs(45);
const PAUSE: Duration = Duration::from_secs(2);
/// How long the record of an outcome is tried through an outage.
const RECORDING_PATIENCE: Duration = Duration::from_secs(15);
/// What a last try at that may take.
const LAST_TRY: Duration = Duration::from_secs(5);

const LATE: &str = "the request arrived after its stack had finished, so nothing was changed";
const SUPERSEDED: &str =
    "a newer request for this resource has arrived, so this one changed nothing";

/// Records the request, and runs `work` unless it is answered already or late. While the outcome is unsure, all of that
/// is tried again, so `work` must be safe to repeat.
pub(crate) async fn if_newest(
    aws: &Aws,
    journal: &Journal,
    request: &Request,
    work: impl AsyncFn(&Admitted) -> Result<Handled, Problem>,
) -> Result<Handled, Reason> {
    let clock = aws.clock();
    let is_new = clock.now() < request.made_at + FIRST_DELIVERY;
    let mut doubt = None;
    let attempts = async {
        loop {
            match Box::pin(attempt(aws, journal, request, &work)).await {
                Ok(handled) => return Ok(handled),
                Err(Problem::Failed(reason)) => return Err(reason),
                Err(Problem::Refused(cause)) if is_new && doubt.is_none() => {
                    return Err(cause.into());
                }
                Err(Problem::Unsure(cause) | Problem::Refused(cause)) => {
                    tracing::warn!("trying again: {cause}");
                    doubt = Some(cause);
                }
            }
            sleep(PAUSE).await;
        }
    };
    // Just ahead of the provider's own cut-off, which would answer FAILED.
    let time = clock.until(request.cut_off).mul_f32(0.99);
    if let Ok(outcome) = timeout(time, attempts).await {
        return outcome;
    }
    let cause = doubt.unwrap_or("the work did not finish in time".to_owned());
    Ok(Handled::Unsure(cause))
}

/// Recording comes before any parsing, so that the rollback of an invalid Update finds that it wrote nothing.
async fn attempt(
    aws: &Aws,
    journal: &Journal,
    request: &Request,
    work: &impl AsyncFn(&Admitted) -> Result<Handled, Problem>,
) -> Result<Handled, Problem> {
    let id = request_id(request);
    let key = keys::requests(&owner(&request.address));
    let stack = Stack::of(aws, request).await?;
    let admit = |requests: &mut Requests| requests.admit(&id, request, stack.as_ref());
    let admitted = match journal.modify(&key, admit).await? {
        Admission::Admitted(admitted) => admitted,
        Admission::Answered(outcome) => return handled(outcome),
        Admission::Late => return Err(Problem::failed(LATE)),
        Admission::Superseded => return Err(Problem::failed(SUPERSEDED)),
    };
    request
        .check_in_time(admitted.made_at, aws.clock().now())
        .map_err(Problem::failed)?;
    let outcome = match Box::pin(work(&admitted)).await {
        Ok(Handled::Done(resource)) => Ok(resource),
        Err(Problem::Failed(reason)) => Err(reason),
        open => return open,
    };

    // The next request is judged by this record, so it is worth a wait. The outcome is true without it, though.
    let until = (aws.clock().now() + RECORDING_PATIENCE).min(request.cut_off - LAST_TRY);
    let journal = journal.persisting_until(until);
    match record_outcome(&journal, &request.address, &id, outcome.clone()).await {
        Ok(standing) => handled(standing),
        Err(error) => {
            tracing::warn!("the outcome is not recorded: {error}");
            handled(outcome)
        }
    }
}

pub(crate) fn handled(outcome: Outcome) -> Result<Handled, Problem> {
    outcome.map(Handled::Done).map_err(Problem::Failed)
}

/// Records the outcome of the request `id`, and returns the one that stands.
pub(crate) async fn record_outcome(
    journal: &Journal,
    address: &ReplyAddress,
    id: &str,
    outcome: Outcome,
) -> journal::Result<Outcome> {
    let outcome = outcome.and_then(|resource| resource.checked_to_fit(address));
    let key = keys::requests(&owner(address));
    let record = |requests: &mut Requests| requests.record_outcome(id, &outcome);
    journal.modify(&key, record).await
}

/// Whether CloudFormation has stopped listening to this request, and deleted what it was to make.
pub(crate) async fn is_cancelled(journal: &Journal, request: &Request) -> journal::Result<bool> {
    let key = keys::requests::<Requests>(&owner(&request.address));
    let requests = journal.get(&key).await?;
    Ok(requests.is_some_and(|requests| requests.has_cancelled(&request_id(request))))
}

/// Whether the request still has no outcome, and none has come after it.
pub(crate) async fn is_open(journal: &Journal, request: &Request) -> journal::Result<bool> {
    let key = keys::requests::<Requests>(&owner(&request.address));
    let requests = journal.get(&key).await?;
    Ok(requests.is_some_and(|requests| requests.is_open(&request_id(request))))
}

fn request_id(request: &Request) -> String {
    rollout::release_id(&[&request.identity])
}

pub(crate) fn owner(address: &ReplyAddress) -> Owner {
    Owner {
        stack_id: address.stack_id.clone(),
        logical_id: address.logical_id.clone(),
    }
}
