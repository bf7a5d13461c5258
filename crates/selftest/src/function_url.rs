//! Calling a function URL that admits only the account's own callers.

use std::time::SystemTime;

use aws_credential_types::provider::ProvideCredentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use reqwest::header::HOST;
use reqwest::{StatusCode, Url};

use crate::account::Account;
use crate::wait::LAG;

type AnyError = Box<dyn std::error::Error>;

/// Sends a signed GET. Like every other request, it goes to the SDK's endpoint if one has been set.
pub(crate) async fn get(account: &Account, url: &str) -> Result<StatusCode, AnyError> {
    let provider = account
        .config
        .credentials_provider()
        .ok_or("there are no credentials")?;
    let identity = provider.provide_credentials().await?.into();
    let parameters = SigningParams::builder()
        .identity(&identity)
        .region(&account.backend.place.region)
        .name("lambda")
        .time(SystemTime::now())
        .settings(SigningSettings::default())
        .build()?;
    let unsigned = SignableRequest::new("GET", url, std::iter::empty(), SignableBody::empty())?;
    let signed = sign(unsigned, &parameters.into())?;

    let parsed = Url::parse(url)?;
    let host = parsed.host_str().ok_or("the URL has no host")?;
    let address = account.config.endpoint_url().unwrap_or(url);
    let mut request = platform::http_client()?
        .get(address)
        .header(HOST, host)
        .timeout(LAG);
    for (name, value) in signed.output().headers() {
        request = request.header(name, value);
    }
    Ok(request.send().await?.status())
}
