//! The one exit: every event ends in a reply, or in a promise that another process sends it.

use std::time::Duration;

use jiff::Timestamp;
use lambda_runtime::{LambdaEvent, service_fn};
use platform::{Clock, Connection, Interrupted, guarded};
use serde::Serialize;
use serde_json::value::RawValue;
use tokio::time::Instant;
use tracing::Instrument;

use crate::{
    Attributes, Change, Event, Reason, Reply, ReplyAddress, ReplySender, Request, Resource,
    Undelivered,
};

/// Lambda allows 10 s for start-up.
const START_UP_LIMIT: Duration = Duration::from_secs(8);

pub enum Handled {
    Done(Resource),
    /// Another process holds the reply address and will answer. These say where to ask after the work.
    Deferred(Attributes),
    /// The time is up, and the provider still cannot tell whether work of this resource may land. The text says why.
    Unsure(String),
}

/// The function's own result, which only a manual invocation gets to see.
#[derive(Serialize)]
#[serde(tag = "Status")]
pub enum Answer {
    #[serde(rename = "IN_PROGRESS")]
    Deferred(Attributes),
    #[serde(untagged)]
    Replied(Reply),
}

/// One type of custom resource.
pub trait Provider {
    fn handle(&self, request: &Request) -> impl Future<Output = Result<Handled, Reason>>;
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
    let clock = Clock::of(&connection.aws);
    let on_event = async |delivery: LambdaEvent<Box<RawValue>>| {
        let event = Event::parse(&delivery.payload);
        let time_left = platform::time_left(&delivery.context);
        let answered = answer(&provider, &sender, event, clock.now(), time_left).await;
        answered.map_err(|error| error.to_string())
    };
    lambda_runtime::run(service_fn(on_event)).await
}

/// Handles one event, sends the reply and returns it.
///
/// Fails only if no reply could be made or delivered for now, so that Lambda delivers the event again.
pub async fn answer(
    provider: &Result<impl Provider, String>,
    sender: &ReplySender,
    event: impl Into<Event>,
    now: Timestamp,
    time_left: Duration,
) -> Result<Answer, Undelivered> {
    let event = event.into();
    let address = ReplyAddress::of(&event.fields);
    let began = Instant::now();
    let exit = async {
        tracing::info!(
            request_type = event.fields["RequestType"].as_str(),
            manual = address.is_manual(),
            "received"
        );
        let handled = match sender.destination(&address) {
            Ok(_) => handle(provider, event, address.clone(), now, time_left).await,
            Err(unsafe_address) => Err(unsafe_address.into()),
        };
        let outcome = match handled {
            Ok(Handled::Deferred(details)) => return Ok(Answer::Deferred(details)),
            Ok(Handled::Unsure(cause)) => return Err(Undelivered::Unsure(cause)),
            Ok(Handled::Done(resource)) => Ok(resource),
            Err(reason) => Err(reason),
        };
        let reply = Reply::new(&address, outcome);
        let patience = time_left.saturating_sub(began.elapsed());
        if let Err(error) = sender.deliver(&address, &reply, patience).await {
            tracing::error!(%error, "no reply was sent");
            if matches!(error, Undelivered::Unreachable(_)) {
                return Err(error);
            }
        }
        Ok(Answer::Replied(reply))
    };
    exit.instrument(address.span()).await
}

async fn handle(
    provider: &Result<impl Provider, String>,
    event: Event,
    address: ReplyAddress,
    now: Timestamp,
    time_left: Duration,
) -> Result<Handled, Reason> {
    let request = Request::read(event, address, now, time_left)?;
    let handled = run(provider, &request, now).await;
    match (handled, &request.change) {
        (Ok(Handled::Unsure(cause)), _) if !request.may_come_again => Err(Reason::from(format!(
            "time ran out before it was known what became of this request: {cause}. \
             Check the aliases with lambda-release history, then deploy again"
        ))),
        // Nothing was made, and a second failure would block the stack's rollback.
        (Err(reason), Change::Delete { physical_id })
            if request.address.follows_failed_create() =>
        {
            tracing::warn!(reason = reason.message(), "nothing is deleted");
            Ok(Handled::Done(Resource::new(physical_id)))
        }
        (handled, _) => handled,
    }
}

async fn run(
    provider: &Result<impl Provider, String>,
    request: &Request,
    now: Timestamp,
) -> Result<Handled, Reason> {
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
