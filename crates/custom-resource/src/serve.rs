//! The one exit: every event ends in a reply, or in a promise that another process sends it.

use std::time::Duration;

use jiff::Timestamp;
use lambda_runtime::{LambdaEvent, service_fn};
use platform::{Clock, Connection, Interrupted, guarded};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tracing::Instrument;

use crate::event::decode;
use crate::{Change, Failure, Reply, ReplyAddress, ReplySender, Request, Resource, Undelivered};

/// Lambda allows 10 s for start-up.
const START_UP_LIMIT: Duration = Duration::from_secs(8);

pub enum Handled {
    Done(Resource),
    /// Another process holds the reply address and will answer. The value is the Lambda result.
    Deferred(Value),
    /// The time is up, and the provider still cannot tell whether work of this resource may land. The text says why.
    Unsure(String),
}

/// One type of custom resource.
pub trait Provider {
    fn handle(&self, request: &Request) -> impl Future<Output = Result<Handled, Failure>>;
}

/// Runs a Lambda function that serves one provider. If `start` fails, every request is answered with its error.
pub async fn serve<P: Provider>(
    start: impl FnOnce(&Connection) -> Result<P, String>,
) -> Result<(), lambda_runtime::Error> {
    platform::logging::init();
    // Without an HTTP client there is no way to reply at all.
    let connection = platform::connect().await?;
    let sender = ReplySender::of(&connection);
    let started = guarded(START_UP_LIMIT, async { start(&connection) }).await;
    let provider = started.unwrap_or_else(|interrupted| Err(interrupted.to_string()));
    let (provider, sender, clock) = (&provider, &sender, &Clock::of(&connection.aws));
    lambda_runtime::run(service_fn(
        move |event: LambdaEvent<Box<RawValue>>| async move {
            let time_left = platform::time_left(&event.context);
            answer(
                provider,
                sender,
                decode(&event.payload),
                clock.now(),
                time_left,
            )
            .await
            .map_err(|error| error.to_string())
        },
    ))
    .await
}

/// Handles one event, sends the reply and returns it.
///
/// Fails only if no reply could be made or delivered for now, so that Lambda delivers the event again.
pub async fn answer(
    provider: &Result<impl Provider, String>,
    sender: &ReplySender,
    event: Value,
    now: Timestamp,
    time_left: Duration,
) -> Result<Value, Undelivered> {
    let address = ReplyAddress::of(&event);
    let exit = async {
        tracing::info!(
            request_type = event["RequestType"].as_str(),
            manual = address.is_manual(),
            "received"
        );
        let handled = match sender.destination(&address) {
            Ok(_) => handle(provider, event, address.clone(), now, time_left).await,
            Err(unsafe_address) => Err(unsafe_address.into()),
        };
        let reply = match handled {
            Ok(Handled::Deferred(result)) => return Ok(result),
            Ok(Handled::Unsure(cause)) => return Err(Undelivered::Unsure(cause)),
            Ok(Handled::Done(resource)) => Reply::new(&address, Ok(resource)),
            Err(failure) => Reply::new(&address, Err(failure)),
        };
        match sender
            .deliver(&address, &reply)
            .await
            .inspect_err(|error| tracing::error!(%error, "no reply was sent"))
        {
            Err(error @ Undelivered::Unreachable(_)) => Err(error),
            _ => Ok(json!(reply)),
        }
    };
    exit.instrument(address.span()).await
}

async fn handle(
    provider: &Result<impl Provider, String>,
    event: Value,
    address: ReplyAddress,
    now: Timestamp,
    time_left: Duration,
) -> Result<Handled, Failure> {
    let request = Request::read(event, address, now, time_left)?;
    match (run(provider, &request, now).await, &request.change) {
        (Ok(Handled::Unsure(cause)), _) if !request.may_come_again => Err(format!(
            "time ran out before it was known what became of this request: {cause}. \
             Check the aliases with lambda-release history, then deploy again"
        )
        .into()),
        // Nothing was made, and a second failure would block the stack's rollback.
        (Err(_), Change::Delete { physical_id }) if request.address.follows_failed_create() => {
            Ok(Handled::Done(Resource::new(physical_id)))
        }
        (handled, _) => handled,
    }
}

async fn run(
    provider: &Result<impl Provider, String>,
    request: &Request,
    now: Timestamp,
) -> Result<Handled, Failure> {
    let provider = provider
        .as_ref()
        .map_err(|error| format!("lambda-release could not start: {error}"))?;
    request.check_in_time(request.made_at, now)?;
    let limit = request.cut_off.duration_since(now).unsigned_abs();
    match guarded(limit, Box::pin(provider.handle(request))).await {
        Ok(handled) => handled,
        Err(Interrupted::OutOfTime) => Err(format!(
            "the work did not finish in {} s, which is all that ServiceTimeout and the backend function's timeout \
             leave: see whether the target function is stuck, then deploy again",
            limit.as_secs()
        )
        .into()),
        Err(panicked) => Err(panicked.into()),
    }
}
