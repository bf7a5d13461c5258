//! Serves the `LambdaRelease` macro, whose logic is in crates/transform. It makes no AWS call.

mod request;

use std::convert::Infallible;

use lambda_runtime::{LambdaEvent, service_fn};
use serde_json::value::RawValue;
use transform::MacroBackend;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda_runtime::Error> {
    platform::logging::init();
    let backend = &platform::required_variable("BACKEND_STACK_ID")
        .and_then(|id| MacroBackend::from_stack_id(&id));
    lambda_runtime::run(service_fn(|event: LambdaEvent<Box<RawValue>>| async move {
        Ok::<_, Infallible>(request::answer(event, backend).await)
    }))
    .await
}
