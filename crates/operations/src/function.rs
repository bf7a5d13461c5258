//! A handle on one function, and the rules for calling Lambda about it.

use std::fmt::{self, Display};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use aws_sdk_lambda::error::{ProvideErrorMetadata, SdkError};
use backon::{ExponentialBuilder, Retryable};
use model::Place;
use platform::{AwsError, Fault};
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout};

use crate::pacer::{Pacer, Quotas};
use crate::paging::{Page, pages};
use crate::{Backend, Error, Foresight, Result};

/// Attempts at a call that gets no answer or a server error.
const ATTEMPTS: u32 = 4;

/// How hard a call tries. Time spent waiting for a socket is counted, but not that for the quota.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tries {
    /// About four minutes of throttling, or four attempts that get no answer.
    Patient,
    /// One attempt, which is cut off after this long.
    Once(Duration),
    /// As many attempts as can begin in this time, each cut off after as long.
    For(Duration),
}

impl Tries {
    pub fn limit(self) -> Duration {
        match self {
            Self::Patient => Duration::MAX,
            Self::Once(limit) | Self::For(limit) => limit,
        }
    }
}

#[derive(Clone)]
pub struct Function {
    pub(crate) client: aws_sdk_lambda::Client,
    pub(crate) name: String,
    quotas: Arc<Quotas>,
    sockets: Arc<Semaphore>,
    arn: String,
    label: String,
    tries: Tries,
    /// See [`Self::after_upload`].
    pub(crate) foresight: Option<Arc<Foresight>>,
    /// Attempts that were sent, and have had no answer that says what became of them.
    unanswered: Arc<AtomicU32>,
}

impl Function {
    pub(crate) fn new(
        client: aws_sdk_lambda::Client,
        quotas: Arc<Quotas>,
        sockets: Arc<Semaphore>,
        backend: &Backend,
        place: &Place,
        name: &str,
    ) -> Self {
        Self {
            client,
            quotas,
            sockets,
            name: name.to_owned(),
            arn: backend.function_arn(place, name),
            label: backend.label(place, name),
            tries: Tries::Patient,
            foresight: None,
            unanswered: Arc::default(),
        }
    }

    pub fn with_tries(&self, tries: Tries) -> Self {
        Self {
            tries,
            ..self.clone()
        }
    }

    /// For a preview: a handle that takes `$LATEST` and the aliases from `foresight`, and not from Lambda.
    pub fn after_upload(self, foresight: Option<&Foresight>) -> Self {
        Self {
            foresight: foresight.cloned().map(Arc::new),
            ..self
        }
    }

    /// A handle that counts its own [unanswered calls](Self::has_unanswered_call).
    pub fn counted_apart(&self) -> Self {
        Self {
            unanswered: Arc::default(),
            ..self.clone()
        }
    }

    /// Whether a call may have taken effect unseen, or still may. It holds for a call that was dropped, too.
    pub fn has_unanswered_call(&self) -> bool {
        self.unanswered.load(Relaxed) > 0
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// How a command line names it.
    pub fn as_argument(&self) -> &str {
        if self.label == self.name {
            &self.name
        } else {
            &self.arn
        }
    }

    /// Unqualified.
    pub fn arn(&self) -> &str {
        &self.arn
    }

    /// Makes a control-plane call of the caller's own, once the quota has room for it.
    pub async fn within_quota<T>(
        &self,
        call: impl Future<Output = Result<T, AwsError>>,
    ) -> Result<T, AwsError> {
        self.quotas.control.run(call, true).await
    }

    /// Makes a call that is safe to repeat, within its quota. `doing` completes "cannot ...".
    pub(crate) async fn call<T, E, F>(
        &self,
        action: &'static str,
        doing: impl Display,
        send: impl Fn() -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<T, SdkError<E>>>,
        E: ProvideErrorMetadata + std::error::Error + 'static,
    {
        let limit = self.tries.limit();
        let is_single_try = matches!(self.tries, Tries::Once(_));
        let first_sent = OnceLock::new();
        let paced_attempt = || {
            let attempt = async {
                first_sent.get_or_init(Instant::now);
                self.attempt(action, &send).await
            };
            // A single try must not slow down the tries of other aliases.
            self.pacer(action).run(attempt, !is_single_try)
        };
        let mut failures = 0;
        let may_retry = |error: &AwsError| {
            if error.fault != Fault::Throttled {
                failures += 1;
            }
            let in_time = first_sent.get().is_some_and(|sent| sent.elapsed() < limit);
            let has_tries_left = !is_single_try && failures < ATTEMPTS && in_time;
            error.fault.may_pass() && has_tries_left
        };
        let answer = paced_attempt.retry(patience()).when(may_retry).await;
        answer.map_err(|error| self.failure(doing, &error))
    }

    /// As [`Self::call`], for each page of a listing. `send` is given the marker of the page before.
    pub(crate) async fn list<P: Page, E, F>(
        &self,
        action: &'static str,
        doing: &str,
        send: impl Fn(Option<String>) -> F,
    ) -> Result<Vec<P>>
    where
        F: Future<Output = Result<P, SdkError<E>>>,
        E: ProvideErrorMetadata + std::error::Error + 'static,
    {
        let send = &send;
        pages(|marker| self.call(action, doing, move || send(marker.clone()))).await
    }

    /// It counts as unanswered from before it is sent, so that it stays counted if it is dropped.
    async fn attempt<T, E, F>(
        &self,
        action: &'static str,
        send: &impl Fn() -> F,
    ) -> Result<T, AwsError>
    where
        F: Future<Output = Result<T, SdkError<E>>>,
        E: ProvideErrorMetadata + std::error::Error + 'static,
    {
        self.unanswered.fetch_add(1, Relaxed);
        let sent = async {
            let _socket = self.sockets.acquire().await;
            // Boxed, as the SDK's futures are large and callers nest many of them.
            Box::pin(send()).await
        };
        let limit = self.tries.limit();
        let answer = match timeout(limit, sent).await {
            Ok(answer) => answer.map_err(|error| AwsError::new(action, &error)),
            Err(_) => Err(AwsError::unanswered(action, limit)),
        };
        let is_unknown = matches!(&answer, Err(error) if error.fault == Fault::Unknown);
        if !is_unknown {
            self.unanswered.fetch_sub(1, Relaxed);
        }
        answer
    }

    pub(crate) fn error(&self, message: impl Display) -> Error {
        Error::new(message).about(self)
    }

    pub(crate) fn failure(&self, doing: impl Display, cause: &AwsError) -> Error {
        let error = Error::aws(format_args!("cannot {doing}"), cause).about(self);
        match cause.fault {
            Fault::NotFound => error.advise("Check the name, the account and the Region"),
            Fault::Denied if cause.lacks_permission() => error.advise(
                "If the backend or spoke role has a FunctionPrefix, the name must start with it. \
                 If a spoke role is older than the backend, upgrade it with the current spoke-role.yaml",
            ),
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
