//! Does the work of every release. The state machine calls it until a release is over, and an EventBridge rule
//! calls it when an execution ends early.

mod metered;

use custom_resource::ReplySender;
use lambda_runtime::{Diagnostic, LambdaEvent, service_fn};
use operations::{Aws, Backend};
use resources::StackResponder;
use rollout::{Releases, Worker};
use serde_json::Value;

use crate::metered::Metered;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda_runtime::Error> {
    platform::logging::init();
    tracing::info!(build = rollout::BUILD, "starting");
    let worker = &start().await;
    lambda_runtime::run(service_fn(move |event: LambdaEvent<Value>| async move {
        let worker = worker.as_ref().map_err(|error| failure("StartUp", error))?;
        worker
            .handle(event.payload, platform::time_left(&event.context))
            .await
            .map_err(|error| {
                failure(
                    if error.is_transient() {
                        "Transient"
                    } else {
                        "Broken"
                    },
                    &error,
                )
            })
    }))
    .await
}

async fn start() -> Result<Worker<Metered<StackResponder>>, String> {
    let connection = platform::connect().await?;
    let aws = Aws::new(connection.aws.clone(), Backend::from_env()?);
    let releases = Releases::from_env(&connection.aws)?;
    let stacks = StackResponder {
        aws: aws.clone(),
        journal: releases.journal().clone(),
        sender: ReplySender::of(&connection),
    };
    let responder = Metered::new(&aws, stacks);
    Ok(Worker::new(aws, releases, responder))
}

/// The state machine chooses how to retry by `error_type`.
fn failure(error_type: &str, error: &impl ToString) -> Diagnostic {
    let error_message = error.to_string();
    tracing::error!(error_type, "{error_message}");
    Diagnostic {
        error_type: error_type.to_owned(),
        error_message,
    }
}
