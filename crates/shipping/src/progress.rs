//! Counts a request's bytes as they leave, which both shows progress and tells a slow upload from a dead one.

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll};
use std::time::Duration;

use aws_sdk_lambda::error::{ProvideErrorMetadata, SdkError};
use aws_smithy_runtime_api::box_error::BoxError;
use aws_smithy_runtime_api::client::interceptors::Intercept;
use aws_smithy_runtime_api::client::interceptors::context::BeforeTransmitInterceptorContextMut;
use aws_smithy_runtime_api::client::runtime_components::RuntimeComponents;
use aws_smithy_types::body::SdkBody;
use aws_smithy_types::config_bag::ConfigBag;
use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};
use platform::AwsError;

const CHUNK: usize = 64 * 1024;
/// An upload may take any time, but not stand still for this long. Lambda reads the whole zip before it answers.
const STALL: Duration = Duration::from_secs(2 * 60);

/// Clones share their count.
#[derive(Clone, Debug, Default)]
pub(crate) struct Progress(Arc<Counts>);

#[derive(Debug, Default)]
struct Counts {
    sent: AtomicU64,
    total: AtomicU64,
}

impl Progress {
    /// Of the latest attempt.
    pub fn percent(&self) -> u64 {
        let sent = self.0.sent.load(Relaxed);
        let total = self.0.total.load(Relaxed);
        (sent * 100).checked_div(total).unwrap_or(0)
    }

    /// Awaits a request that has this as its interceptor, unless it stands still.
    pub async fn watch<T, E>(
        &self,
        action: &'static str,
        request: impl Future<Output = Result<T, SdkError<E>>>,
    ) -> Result<T, AwsError>
    where
        E: ProvideErrorMetadata + std::error::Error + 'static,
    {
        tokio::select! {
            answer = Box::pin(request) => answer.map_err(|error| AwsError::new(action, &error)),
            () = self.stalled() => Err(AwsError::unanswered(action, STALL)),
        }
    }

    async fn stalled(&self) {
        loop {
            let before = self.0.sent.load(Relaxed);
            tokio::time::sleep(STALL).await;
            if self.0.sent.load(Relaxed) == before {
                return;
            }
        }
    }
}

impl Intercept for Progress {
    fn name(&self) -> &'static str {
        "Progress"
    }

    /// This runs after signing, which needs the body in one piece.
    fn modify_before_transmit(
        &self,
        context: &mut BeforeTransmitInterceptorContextMut<'_>,
        _: &RuntimeComponents,
        _: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        let body = context.request_mut().body_mut();
        if let Some(total) = body.bytes().map(<[u8]>::len) {
            self.0.sent.store(0, Relaxed);
            self.0.total.store(total as u64, Relaxed);
            let whole = std::mem::replace(body, SdkBody::taken());
            *body = SdkBody::from_body_1_x(Counted {
                whole,
                sent: 0,
                progress: self.clone(),
            });
        }
        Ok(())
    }
}

struct Counted {
    whole: SdkBody,
    sent: usize,
    progress: Progress,
}

impl Counted {
    fn rest(&self) -> &[u8] {
        &self.whole.bytes().unwrap_or_default()[self.sent..]
    }
}

impl Body for Counted {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let Some(chunk) = self.rest().chunks(CHUNK).next().map(Bytes::copy_from_slice) else {
            return Poll::Ready(None);
        };
        self.sent += chunk.len();
        self.progress.0.sent.store(self.sent as u64, Relaxed);
        Poll::Ready(Some(Ok(Frame::data(chunk))))
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.rest().len() as u64)
    }
}
