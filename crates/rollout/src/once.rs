//! One request invokes at most once.

use std::time::Duration;

use journal::{InvocationRecord, Invoked, Journal, keys};
use manifest::{Invocation, Place};
use operations::{Aws, Call};
use platform::Fault;

/// Invokes for `request` (a [`crate::release_id`]), or returns the outcome recorded for it. A delivery that finds
/// another at work waits for that one. The `Err` is a message for the user.
pub async fn invoke_once(
    aws: &Aws,
    journal: &Journal,
    request: &str,
    invocation: &Invocation,
    time_limit: Duration,
) -> Result<Invoked, String> {
    let (key, clock) = (keys::invocation(request), aws.clock());
    let until = clock.now() + time_limit;
    let attempt = async {
        Ok(match journal.get_large(&key).await? {
            Some(InvocationRecord::Succeeded(invoked)) => Ok(invoked),
            Some(InvocationRecord::Failed(reason)) => Err(reason),
            Some(InvocationRecord::Started) => Err(outcome_unknown(&invocation.function.name)),
            None => {
                journal.put_large(&key, &InvocationRecord::Started).await?;
                let payload = invocation.payload.as_deref().unwrap_or("{}");
                let outcome = perform(aws, invocation, &aws.backend().home, payload, clock.until(until)).await;
                let record = outcome.clone().map_or_else(InvocationRecord::Failed, InvocationRecord::Succeeded);
                if let Err(error) = journal.put_large(&key, &record).await {
                    tracing::warn!("the outcome is not recorded, so a repeated delivery will fail: {error}");
                }
                outcome
            }
        })
    };
    let outcome: journal::Result<_> =
        journal.with_lease(&keys::invocation_lease(request), Box::pin(attempt)).await.flatten();
    outcome.map_err(|error| {
        format!("{}: {error}. Check the function's logs for whether it ran", invocation.function.name)
    })?
}

/// Invokes the function, which a bare name puts in `place`, and checks its result.
pub(crate) async fn perform(
    aws: &Aws,
    invocation: &Invocation,
    place: &Place,
    payload: &str,
    time_limit: Duration,
) -> Result<Invoked, String> {
    let Invocation { invocation_type, no_echo, .. } = *invocation;
    let (qualifier, tenant_id) = (invocation.qualifier.as_deref(), invocation.tenant_id.as_deref());
    let call = Call { qualifier, tenant_id, payload, invocation_type, no_echo, time_limit };
    let checked = async {
        let returned = aws.function(&invocation.function, place).await?.invoke(call).await?;
        returned.check(&invocation.expect)?;
        let outputs = returned.outputs(&invocation.outputs)?;
        Ok(Invoked {
            status_code: returned.status_code,
            executed_version: returned.executed_version,
            body: returned.body,
            outputs,
        })
    };
    checked.await.or_else(|error: operations::Error| match error.fault() {
        Some(Fault::NotFound) if invocation.may_be_gone => {
            Ok(Invoked { status_code: 404, executed_version: None, body: String::new(), outputs: Default::default() })
        }
        _ => Err(error.to_string()),
    })
}

pub(crate) fn outcome_unknown(function: &str) -> String {
    format!(
        "{function}: outcome unknown: the process that invoked it ended before it could record the result. \
         It may have run, so it was not invoked again; check its logs before you retry"
    )
}
