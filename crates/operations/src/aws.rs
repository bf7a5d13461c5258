//! The way into every account and Region.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use aws_config::identity::IdentityCache;
use aws_credential_types::Credentials;
use aws_credential_types::provider::SharedCredentialsProvider;
use aws_smithy_types::retry::RetryConfig;
use aws_types::SdkConfig;
use aws_types::region::Region;
use model::{AliasId, FunctionRef, Place};
use platform::{AwsError, Clock, sockets};
use tokio::sync::Semaphore;

use crate::pacer::Quotas;
use crate::spoke::Sessions;
use crate::{Backend, Error, Function, Result, Tries};

/// Past this many, the clients of idle places are dropped, so memory does not grow with a fleet.
const SITES_KEPT: usize = 100;

/// Cheap to clone; clones share sessions, quotas and sockets.
#[derive(Clone)]
pub struct Aws(Arc<Shared>);

struct Shared {
    config: SdkConfig,
    backend: Backend,
    sessions: Sessions,
    sites: Mutex<HashMap<Place, Site>>,
    sockets: Arc<Semaphore>,
}

#[derive(Clone)]
struct Site {
    client: aws_sdk_lambda::Client,
    credentials: Option<Credentials>,
    quotas: Arc<Quotas>,
}

impl Site {
    fn is_in_use(&self) -> bool {
        let has_handles = Arc::strong_count(&self.quotas) > 1;
        has_handles || self.quotas.is_busy()
    }
}

impl Aws {
    pub fn new(config: SdkConfig, backend: Backend) -> Self {
        let sockets = Arc::new(Semaphore::new(sockets::LAMBDA));
        Self(Arc::new(Shared {
            config,
            backend,
            sessions: Sessions::default(),
            sites: Mutex::default(),
            sockets,
        }))
    }

    pub fn backend(&self) -> &Backend {
        &self.0.backend
    }

    /// The settings for the backend's own account and Region.
    pub fn config(&self) -> &SdkConfig {
        &self.0.config
    }

    pub fn clock(&self) -> Clock {
        Clock::of(&self.0.config)
    }

    /// The function that a user named. A bare name is looked for in `default`.
    pub async fn function(&self, function: &FunctionRef, default: &Place) -> Result<Function> {
        let place = self.backend().locate(function, default)?;
        self.function_at(&place, &function.name).await
    }

    pub async fn function_of(&self, alias: &AliasId) -> Result<Function> {
        self.function_at(&alias.place, &alias.function).await
    }

    /// As [`Self::function_of`], with `tries` for reaching its account and for each call.
    pub async fn function_with(&self, alias: &AliasId, tries: Tries) -> Result<Function> {
        let Ok(function) = tokio::time::timeout(tries.limit(), self.function_of(alias)).await
        else {
            let context = format!("cannot reach account {}", alias.place.account);
            let cause = AwsError::unanswered("sts:AssumeRole", tries.limit());
            return Err(Error::aws(context, &cause));
        };
        Ok(function?.with_tries(tries))
    }

    /// Fails if `place` is in another account whose spoke role cannot be assumed.
    pub async fn reach(&self, place: &Place) -> Result<()> {
        self.credentials(place).await.map(drop)
    }

    /// Waits until `calls` control-plane calls can go to `place` at once, if its quota ever allows that many.
    pub async fn make_room(&self, place: &Place, calls: usize) -> Result<()> {
        let quotas = self.quotas(place).await?;
        quotas.control.make_room(calls).await;
        Ok(())
    }

    pub(crate) async fn config_for(&self, place: &Place) -> Result<SdkConfig> {
        Ok(self.config_with(place, self.credentials(place).await?))
    }

    pub(crate) async fn quotas(&self, place: &Place) -> Result<Arc<Quotas>> {
        Ok(self.site(place).await?.quotas)
    }

    async fn function_at(&self, place: &Place, name: &str) -> Result<Function> {
        let Site { client, quotas, .. } = self.site(place).await?;
        Ok(Function::new(
            client,
            quotas,
            self.0.sockets.clone(),
            self.backend(),
            place,
            name,
        ))
    }

    async fn site(&self, place: &Place) -> Result<Site> {
        let credentials = self.credentials(place).await?;
        let mut sites = self.0.sites.lock().expect("no holder of this lock panics");
        let quotas = match sites.get(place) {
            Some(site) if site.credentials == credentials => return Ok(site.clone()),
            Some(site) => site.quotas.clone(),
            None => Arc::new(Quotas::of(&place.region)),
        };
        if sites.len() >= SITES_KEPT {
            sites.retain(|_, site| site.is_in_use());
        }
        // Retries go through the pacer, and the SDK's own would resend an Invoke.
        let shared = self.config_with(place, credentials.clone());
        let config =
            aws_sdk_lambda::config::Builder::from(&shared).retry_config(RetryConfig::disabled());
        let site = Site {
            client: aws_sdk_lambda::Client::from_conf(config.build()),
            credentials,
            quotas,
        };
        sites.insert(place.clone(), site.clone());
        Ok(site)
    }

    /// `None` in the backend's own account, which is never reached through a role.
    async fn credentials(&self, place: &Place) -> Result<Option<Credentials>> {
        if place.account == self.backend().home.account {
            return Ok(None);
        }
        let session = self
            .0
            .sessions
            .credentials(self.config(), self.backend(), place);
        Ok(Some(session.await?))
    }

    fn config_with(&self, place: &Place, credentials: Option<Credentials>) -> SdkConfig {
        let config = self
            .0
            .config
            .to_builder()
            .region(Region::new(place.region.clone()));
        match credentials {
            Some(credentials) => config
                .credentials_provider(SharedCredentialsProvider::new(credentials))
                .identity_cache(IdentityCache::no_cache())
                .build(),
            None => config.build(),
        }
    }
}
