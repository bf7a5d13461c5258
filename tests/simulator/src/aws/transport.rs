//! The network between a simulated process and the fake, where faults happen.

use std::future::pending;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, SystemTime};
use std::{fmt, io};

use aws_credential_types::Credentials;
use aws_smithy_async::time::TimeSource;
use aws_smithy_runtime_api::client::http::{
    HttpClient, HttpConnector, HttpConnectorFuture, HttpConnectorSettings, SharedHttpConnector,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_runtime_api::client::runtime_components::RuntimeComponents;
use aws_types::SdkConfig;
use aws_types::region::Region;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use super::wire::{Answer, Call, refuse};
use super::{Cloud, epoch};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Access is denied.
    Rejected,
    Throttled,
    /// A 409, as from a function that Lambda is busy with.
    Conflict,
    /// A 500 from a service that did nothing.
    ServerError,
    /// The call takes effect, then the connection breaks.
    ReplyLost,
    /// The call never arrives and is never answered.
    Hangs,
    /// The call is never answered, and takes effect this much later.
    LandsAfter(Duration),
    /// The call takes effect, then the process that made it dies.
    Kills,
    /// The process dies as it is about to make the call.
    KillsFirst,
}

/// One operating-system process, as AWS sees it. Once dead, it reaches nothing.
#[derive(Clone)]
pub struct Process {
    cloud: Cloud,
    dead: Arc<watch::Sender<bool>>,
}

impl Process {
    pub fn new(cloud: &Cloud) -> Self {
        Self { cloud: cloud.clone(), dead: Arc::new(watch::Sender::new(false)) }
    }

    /// The product's own SDK settings, with the network and the clock replaced.
    pub async fn sdk_config(&self) -> SdkConfig {
        static UNUSED: LazyLock<reqwest::Client> = LazyLock::new(|| platform::http_client().expect("an HTTP client"));
        let (region, began) = {
            let world = self.cloud.world();
            (world.home.region.clone(), world.began)
        };
        platform::sdk_loader(&UNUSED)
            .empty_test_environment()
            .http_client(self.clone())
            .endpoint_url("http://simulator.invalid")
            .time_source(PausedClock(began))
            .region(Region::new(region))
            .credentials_provider(Credentials::from_keys("HUB", "secret", None))
            .load()
            .await
    }

    async fn die<T>(&self) -> T {
        self.dead.send_replace(true);
        pending().await
    }

    pub async fn death(&self) {
        self.dead.subscribe().wait_for(|dead| *dead).await.expect("the sender is held");
    }

    async fn exchange(self, request: HttpRequest) -> Result<HttpResponse, ConnectorError> {
        if *self.dead.borrow() {
            return pending().await;
        }
        let one_way = self.cloud.world().latency / 2;
        travel(one_way).await;
        let (call, fault) = self.arrive(&request);
        let outcome = match fault {
            None | Some(Fault::ReplyLost | Fault::Kills) => self.cloud.world().serve(&call),
            Some(Fault::Rejected) => call.denied(),
            Some(Fault::Throttled) => call.throttled(),
            Some(Fault::Conflict) => refuse(409, "ResourceConflictException", "An update is in progress"),
            Some(Fault::ServerError) => refuse(500, "InternalFailure", "An internal error occurred"),
            Some(Fault::Hangs) => pending().await,
            Some(Fault::KillsFirst) => return self.die().await,
            Some(Fault::LandsAfter(delay)) => {
                tokio::spawn(async move {
                    sleep(delay).await;
                    let _ = self.cloud.world().serve(&call);
                });
                return pending().await;
            }
        };
        if fault == Some(Fault::Kills) {
            return self.die().await;
        }
        if let Ok(Answer::Invoked { run_time, .. }) = &outcome {
            travel(*run_time).await;
        }
        travel(one_way).await;
        match fault {
            Some(Fault::ReplyLost) => Err(ConnectorError::io(io::Error::from(io::ErrorKind::ConnectionReset).into())),
            _ => Ok(call.encode(outcome)),
        }
    }

    fn arrive(&self, request: &HttpRequest) -> (Call, Option<Fault>) {
        let world = &mut *self.cloud.world();
        let call = Call::decode(request, &world.roles, &world.home, world.now());
        let mut hook = world.fault_hook.take();
        let fault = hook.as_mut().and_then(|hook| hook(&call, world));
        world.fault_hook = hook;
        *world.call_counts.entry(call.action.clone()).or_default() += 1;
        if world.keep_logs {
            world.calls.push(call.clone());
        }
        (call, fault)
    }
}

/// Yields even with no latency, so that concurrent calls interleave as they do on a network.
async fn travel(time: Duration) {
    if time.is_zero() { tokio::task::yield_now().await } else { sleep(time).await }
}

impl fmt::Debug for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Process")
    }
}

impl HttpClient for Process {
    fn http_connector(&self, _: &HttpConnectorSettings, _: &RuntimeComponents) -> SharedHttpConnector {
        SharedHttpConnector::new(self.clone())
    }
}

impl HttpConnector for Process {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        HttpConnectorFuture::new(self.clone().exchange(request))
    }
}

#[derive(Debug)]
struct PausedClock(Instant);

impl TimeSource for PausedClock {
    fn now(&self) -> SystemTime {
        epoch() + self.0.elapsed()
    }
}
