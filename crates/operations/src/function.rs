//! A handle on one function, and the rules for calling Lambda about it.

use std::fmt::{self, Display};
use std::sync::Arc;
use std::time::Duration;

use aws_sdk_lambda::error::{ProvideErrorMetadata, SdkError};
use backon::{ExponentialBuilder, Retryable};
use manifest::Place;
use platform::{AwsError, Fault};

use crate::pacer::{Pacer, Quotas};
use crate::{Backend, Error, Result};

/// Attempts at a call that gets no answer or a server error.
const ATTEMPTS: u32 = 4;

#[derive(Clone)]
pub struct Function {
    pub(crate) client: aws_sdk_lambda::Client,
    pub(crate) name: String,
    quotas: Arc<Quotas>,
    arn: String,
    label: String,
}

impl Function {
    pub(crate) fn new(
        client: aws_sdk_lambda::Client,
        quotas: Arc<Quotas>,
        backend: &Backend,
        place: &Place,
        name: &str,
    ) -> Self {
        Self {
            client,
            quotas,
            name: name.to_owned(),
            arn: backend.function_arn(place, name),
            label: backend.label(place, name),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Unqualified.
    pub fn arn(&self) -> &str {
        &self.arn
    }

    /// Makes a call that is safe to repeat, within its quota. `doing` completes "cannot ...".
    pub(crate) async fn call<T, E, F>(
        &self,
        action: &'static str,
        doing: impl Display,
        send: impl Fn() -> F,
    ) -> Result<T>
    where
        F: Future<Output = std::result::Result<T, SdkError<E>>>,
        E: ProvideErrorMetadata + std::error::Error + 'static,
    {
        let (mut failures, mut unanswered) = (0, false);
        // Boxed, as the SDK's futures are large and callers nest many of them.
        let attempt =
            || self.pacer(action).run(async { Box::pin(send()).await.map_err(|error| AwsError::new(action, &error)) });
        let result = attempt
            .retry(patience())
            .when(|error| {
                unanswered |= error.fault == Fault::Unknown;
                failures += u32::from(error.fault != Fault::Throttled);
                matches!(error.fault, Fault::Throttled | Fault::Unknown | Fault::NotSent) && failures < ATTEMPTS
            })
            .await;
        result.map_err(|error| {
            let mut error = self.failure(doing, &error);
            error.maybe_applied |= unanswered;
            error
        })
    }

    pub(crate) fn failure(&self, doing: impl Display, cause: &AwsError) -> Error {
        let error = Error::aws(format_args!("{self}: cannot {doing}"), cause);
        match cause.fault {
            Fault::NotFound => error.advise("Check the name, the account and the Region"),
            Fault::Denied if cause.lacks_permission() => {
                error.advise("If the backend or spoke role has a FunctionPrefix, the name must start with it")
            }
            _ => error,
        }
    }

    fn pacer(&self, action: &str) -> &Pacer {
        match action {
            "lambda:GetFunction" => &self.quotas.get_function,
            "lambda:GetPolicy" => &self.quotas.get_policy,
            _ => &self.quotas.control,
        }
    }
}

/// About four minutes of retries, for a quota that others are using or a function that is not ready.
pub(crate) fn patience() -> ExponentialBuilder {
    ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(100))
        .with_max_delay(Duration::from_secs(4))
        .with_max_times(45)
        .with_jitter()
}

impl Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)
    }
}
