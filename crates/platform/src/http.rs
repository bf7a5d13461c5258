//! One HTTP client for the SDKs and for replies, so root certificates are loaded once.

use std::io;
use std::time::Duration;

use aws_smithy_runtime_api::client::http::{
    HttpClient, HttpConnector, HttpConnectorFuture, HttpConnectorSettings, SharedHttpConnector,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_runtime_api::client::runtime_components::RuntimeComponents;
use aws_smithy_types::body::SdkBody;

use rustls::crypto::aws_lc_rs::default_provider;
use tower::BoxError;
use tower::util::MapFutureLayer;

const USUAL_CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

tokio::task_local! {
    /// That of the request being sent. reqwest has only one for a whole client, and this client is shared.
    static CONNECT_TIMEOUT: Option<Duration>;
}

/// It trusts the system's roots, or those that `SSL_CERT_FILE` names.
pub fn http_client() -> Result<reqwest::Client, String> {
    // An error only says that the provider is installed already.
    let _ = default_provider().install_default();
    reqwest::Client::builder()
        .connector_layer(MapFutureLayer::new(connect_in_time))
        // A frozen function's idle connections die unseen, and an Invoke on one cannot be resent.
        .pool_idle_timeout(Duration::from_secs(3))
        .tcp_keepalive(Duration::from_secs(30))
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .build()
        .map_err(|error| format!("cannot set up HTTPS: {error}"))
}

async fn connect_in_time<T>(
    connecting: impl Future<Output = Result<T, BoxError>>,
) -> Result<T, BoxError> {
    let requested = CONNECT_TIMEOUT.try_get().ok().flatten();
    let limit = requested.unwrap_or(USUAL_CONNECT_TIMEOUT);
    match tokio::time::timeout(limit, connecting).await {
        Ok(connection) => connection,
        Err(_) => {
            let message = format!("no connection within {limit:?}");
            Err(io::Error::new(io::ErrorKind::TimedOut, message).into())
        }
    }
}

/// Lends the client to the SDKs.
#[derive(Clone, Debug)]
pub(crate) struct SdkTransport(pub reqwest::Client);

#[derive(Clone, Debug)]
struct Connector {
    client: reqwest::Client,
    settings: HttpConnectorSettings,
}

impl HttpClient for SdkTransport {
    fn http_connector(
        &self,
        settings: &HttpConnectorSettings,
        _: &RuntimeComponents,
    ) -> SharedHttpConnector {
        SharedHttpConnector::new(Connector {
            client: self.0.clone(),
            settings: settings.clone(),
        })
    }
}

impl HttpConnector for Connector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        HttpConnectorFuture::new(self.clone().send(request))
    }
}

impl Connector {
    async fn send(self, request: HttpRequest) -> Result<HttpResponse, ConnectorError> {
        let mut request = convert(request).map_err(ConnectorError::user)?;
        *request.timeout_mut() = self.settings.read_timeout();
        let sending = async { self.client.execute(request).await };
        let response = CONNECT_TIMEOUT
            .scope(self.settings.connect_timeout(), sending)
            .await
            .map_err(|error| ConnectorError::io(error.without_url().into()))?;
        let response = http::Response::from(response).map(SdkBody::from_body_1_x);
        HttpResponse::try_from(response).map_err(|error| ConnectorError::other(error.into(), None))
    }
}

fn convert(request: HttpRequest) -> Result<reqwest::Request, BoxError> {
    let request = request.try_into_http1x()?.map(reqwest::Body::wrap);
    Ok(request.try_into()?)
}
