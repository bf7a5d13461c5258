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
use rustls::ClientConfig;
use rustls::crypto::aws_lc_rs::default_provider;
use tower::BoxError;
use tower::util::MapFutureLayer;

use crate::roots;

const USUAL_CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

tokio::task_local! {
    /// That of the request being sent. reqwest has only one for a whole client, and this client is shared.
    static CONNECT_TIMEOUT: Option<Duration>;
}

/// The client of a program that may run anywhere. It trusts the system's roots, or those that `SSL_CERT_FILE` names.
pub fn http_client() -> Result<reqwest::Client, String> {
    // An error only says that the provider is installed already.
    let _ = default_provider().install_default();
    build(reqwest::Client::builder())
}

/// The client of a function, which is quicker to make.
pub(crate) fn http_client_on_lambda() -> Result<reqwest::Client, String> {
    let tls = ClientConfig::builder_with_provider(default_provider().into())
        .with_safe_default_protocol_versions()
        .map_err(|error| format!("cannot set up HTTPS: {error}"))?
        .with_root_certificates(roots::of_the_system()?)
        .with_no_client_auth();
    build(reqwest::Client::builder().tls_backend_preconfigured(tls))
}

fn build(builder: reqwest::ClientBuilder) -> Result<reqwest::Client, String> {
    builder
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
    let limit = CONNECT_TIMEOUT
        .try_get()
        .ok()
        .flatten()
        .unwrap_or(USUAL_CONNECT_TIMEOUT);
    let late = |_| {
        io::Error::new(
            io::ErrorKind::TimedOut,
            format!("no connection within {limit:?}"),
        )
    };
    tokio::time::timeout(limit, connecting)
        .await
        .map_err(late)?
}

/// Lends the client to the SDKs.
#[derive(Clone, Debug)]
pub(crate) struct SdkTransport(pub reqwest::Client);

#[derive(Debug)]
struct Connector(reqwest::Client, HttpConnectorSettings);

impl HttpClient for SdkTransport {
    fn http_connector(
        &self,
        settings: &HttpConnectorSettings,
        _: &RuntimeComponents,
    ) -> SharedHttpConnector {
        SharedHttpConnector::new(Connector(self.0.clone(), settings.clone()))
    }
}

impl HttpConnector for Connector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let (client, connect_timeout, read_timeout) = (
            self.0.clone(),
            self.1.connect_timeout(),
            self.1.read_timeout(),
        );
        HttpConnectorFuture::new(async move {
            let mut request: reqwest::Request = request
                .try_into_http1x()
                .map_err(|error| ConnectorError::user(error.into()))?
                .map(reqwest::Body::wrap)
                .try_into()
                .map_err(|error: reqwest::Error| ConnectorError::user(error.into()))?;
            *request.timeout_mut() = read_timeout;
            let response = CONNECT_TIMEOUT
                .scope(connect_timeout, async { client.execute(request).await })
                .await;
            let response =
                response.map_err(|error| ConnectorError::io(error.without_url().into()))?;
            HttpResponse::try_from(http::Response::from(response).map(SdkBody::from_body_1_x))
                .map_err(|error| ConnectorError::other(error.into(), None))
        })
    }
}
