//! Sessions of the spoke role: one for each account, shared by its Regions.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_types::SdkConfig;
use aws_types::region::Region;
use model::Place;
use platform::{AwsError, Clock, Fault};

use crate::{Backend, Error, Result};

/// Longer than any invocation, so credentials that were handed out never expire in use.
const VALID_FOR: Duration = Duration::from_secs(20 * 60);

type Session = Arc<tokio::sync::Mutex<Option<Credentials>>>;

#[derive(Default)]
pub(crate) struct Sessions(Mutex<HashMap<String, Session>>);

impl Sessions {
    pub async fn credentials(
        &self,
        config: &SdkConfig,
        backend: &Backend,
        place: &Place,
    ) -> Result<Credentials> {
        let session = self.session(&place.account);
        let mut session = session.lock().await;
        let needed_until = SystemTime::from(Clock::of(config).now()) + VALID_FOR;
        if let Some(credentials) = &*session
            && credentials.expiry() > Some(needed_until)
        {
            return Ok(credentials.clone());
        }
        let credentials = assume_for(config, backend, place).await?;
        *session = Some(credentials.clone());
        Ok(credentials)
    }

    fn session(&self, account: &str) -> Session {
        let mut sessions = self.0.lock().expect("no holder of this lock panics");
        sessions.entry(account.to_owned()).or_default().clone()
    }
}

/// The role's account must have enabled the Region whose STS is asked. It need not have enabled the backend's, but
/// it has the one that it is a target in. A session from either is valid in every Region.
async fn assume_for(config: &SdkConfig, backend: &Backend, place: &Place) -> Result<Credentials> {
    let refusal = match assume(config, backend, &place.account).await {
        Ok(credentials) => return Ok(credentials),
        Err(refusal) => refusal,
    };
    if refusal.fault() != Some(Fault::Denied) || place.region == backend.home.region {
        return Err(refusal);
    }
    let region = Region::new(place.region.clone());
    let there = config.to_builder().region(region).build();
    match assume(&there, backend, &place.account).await {
        Err(error) if !error.is_outage() => Err(refusal),
        assumed => assumed,
    }
}

async fn assume(config: &SdkConfig, backend: &Backend, account: &str) -> Result<Credentials> {
    let Some(role) = &backend.spoke_role else {
        return Err(Error::new(format!(
            "cannot reach account {account}: this backend is limited to its own. \
             Deploy spoke-role.yaml there, and set the backend's SpokeRoleName parameter"
        )));
    };
    let role = format!("arn:{}:iam::{account}:role/{role}", backend.partition);
    let assumed = aws_sdk_sts::Client::new(config)
        .assume_role()
        .role_arn(&role)
        .role_session_name("lambda-release")
        .duration_seconds(3600)
        .set_external_id(backend.external_id.clone())
        .send()
        .await
        .map_err(|error| {
            let cause = AwsError::new("sts:AssumeRole", &error);
            let error = Error::aws(format_args!("cannot assume the spoke role {role}"), &cause);
            if cause.lacks_permission() {
                let advice = "Check that it exists, trusts the backend's account and expects the same ExternalId";
                error.advise(advice)
            } else {
                error
            }
        })?;
    let keys = assumed
        .credentials
        .ok_or_else(|| Error::new(format!("STS gave no credentials for {role}")))?;
    let expiry = SystemTime::try_from(keys.expiration).ok();
    Ok(Credentials::new(
        keys.access_key_id,
        keys.secret_access_key,
        Some(keys.session_token),
        expiry,
        "spoke role",
    ))
}
