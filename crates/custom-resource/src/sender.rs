//! Sends replies.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use platform::keep_trying;
use reqwest::StatusCode;
use url::{Host, Url};

use crate::{Reply, ReplyAddress};

const ATTEMPT_LIMIT: Duration = Duration::from_secs(4);

/// No message holds the URL.
#[derive(Debug, thiserror::Error)]
pub enum Undelivered {
    #[error("the ResponseURL must be an https address, so nothing was changed")]
    UnsafeAddress,
    #[error("the reply was refused with HTTP {0}")]
    Refused(u16),
    /// Sending it again later may work.
    #[error("the reply could not be delivered: {0}")]
    Unreachable(String),
    /// No reply would be sure to be true yet.
    #[error("the request is left for Lambda to deliver again: {0}")]
    Unsure(String),
}

/// PUTs a body to an address, and gives the answer's status. An error must not hold the address.
type Put = dyn Fn(Url, Vec<u8>) -> BoxFuture<'static, Result<StatusCode, String>> + Send + Sync;

#[derive(Clone)]
pub struct ReplySender {
    put: Arc<Put>,
    local_aws: bool,
}

impl ReplySender {
    /// `endpoint` is the value of `AWS_ENDPOINT_URL`. While there is one, replies may also go to loopback over http.
    pub fn new(http: reqwest::Client, endpoint: Option<&str>) -> Self {
        // No `Content-Type`: some of these URLs are signed over an empty one.
        let put = move |url, body| {
            let sent = http.put(url).body(body).timeout(ATTEMPT_LIMIT).send();
            async {
                match sent.await {
                    Ok(response) => Ok(response.status()),
                    Err(error) => Err(error.without_url().to_string()),
                }
            }
            .boxed()
        };
        Self {
            local_aws: endpoint.is_some_and(|endpoint| !endpoint.is_empty()),
            ..Self::over(put)
        }
    }

    /// Sends over any transport.
    pub fn over(
        put: impl Fn(Url, Vec<u8>) -> BoxFuture<'static, Result<StatusCode, String>>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        Self {
            put: Arc::new(put),
            local_aws: false,
        }
    }

    pub fn of(connection: &platform::Connection) -> Self {
        let endpoint = std::env::var("AWS_ENDPOINT_URL").ok();
        Self::new(connection.http.clone(), endpoint.as_deref())
    }

    /// Logs the reply's status and PUTs it, unless the request is manual. It keeps trying for `patience`.
    pub async fn deliver(
        &self,
        address: &ReplyAddress,
        reply: &Reply,
        patience: Duration,
    ) -> Result<(), Undelivered> {
        reply.log();
        let Some(url) = self.destination(address)? else {
            return Ok(());
        };
        keep_trying(
            patience.saturating_sub(ATTEMPT_LIMIT),
            || self.put(url.clone(), reply),
            |error| matches!(error, Undelivered::Unreachable(_)),
        )
        .await
    }

    pub(crate) fn destination(&self, address: &ReplyAddress) -> Result<Option<Url>, Undelivered> {
        let Some(url) = &address.url else {
            return Ok(None);
        };
        let url = Url::parse(url).map_err(|_| Undelivered::UnsafeAddress)?;
        let is_local = url.scheme() == "http" && self.local_aws && is_loopback(&url);
        if url.scheme() == "https" || is_local {
            Ok(Some(url))
        } else {
            Err(Undelivered::UnsafeAddress)
        }
    }

    async fn put(&self, url: Url, reply: &Reply) -> Result<(), Undelivered> {
        let answered = (self.put)(url, reply.body()).await;
        let status = answered.map_err(Undelivered::Unreachable)?;
        if status.is_success() {
            Ok(())
        } else if may_pass(status) {
            Err(Undelivered::Unreachable(format!("HTTP {status}")))
        } else {
            Err(Undelivered::Refused(status.as_u16()))
        }
    }
}

/// S3 reports its `RequestTimeout` as 400, and a competing write as 409.
fn may_pass(status: StatusCode) -> bool {
    status.is_server_error() || matches!(status.as_u16(), 400 | 408 | 409 | 429)
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
