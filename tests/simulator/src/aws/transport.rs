//! The network between a simulated process and the fake, where faults happen.

use std::future::pending;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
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
use custom_resource::ReplySender;
use futures::FutureExt;
use http::StatusCode;
use jiff::Timestamp;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio::time::{Instant, sleep, timeout};

use super::wire::{Answer, Call, Refusal, refuse};
use super::{Cloud, World, epoch};

/// The action of a custom resource's reply, which is a PUT to a presigned address.
pub const REPLY: &str = "s3:PutObject";
/// What the product's own transport gives each attempt at a reply.
const REPLY_TIMEOUT: Duration = Duration::from_secs(4);
const APART: &str = "-process-";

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

/// Lambda gives a function 1,024 file descriptors.
pub const SOCKET_LIMIT: usize = 1024;

/// One operating-system process, as AWS sees it. Once dead, it reaches nothing.
#[derive(Clone)]
pub struct Process {
    cloud: Cloud,
    dead: Arc<watch::Sender<bool>>,
    sockets: Arc<Semaphore>,
}

impl Process {
    pub fn new(cloud: &Cloud) -> Self {
        Self {
            cloud: cloud.clone(),
            dead: Arc::new(watch::Sender::new(false)),
            sockets: Arc::new(Semaphore::new(SOCKET_LIMIT)),
        }
    }

    /// The product's own SDK settings, with the network and the clock replaced.
    pub async fn sdk_config(&self) -> SdkConfig {
        static UNUSED: LazyLock<reqwest::Client> =
            LazyLock::new(|| platform::http_client().expect("an HTTP client"));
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

    /// As [`Self::sdk_config`], with a quota of retries that no other process can use up.
    ///
    /// The SDK keeps one such quota for each service and Region in a static, so simulations would otherwise change
    /// each other's course. A suffix on the Region's name keeps them apart, and is dropped when a call arrives.
    pub async fn sdk_config_apart(&self) -> SdkConfig {
        static PROCESSES: AtomicUsize = AtomicUsize::new(0);
        let config = self.sdk_config().await;
        let region = format!(
            "{}{APART}{}",
            config.region().expect("a Region"),
            PROCESSES.fetch_add(1, Relaxed)
        );
        config.into_builder().region(Region::new(region)).build()
    }

    async fn die<T>(&self) -> T {
        self.dead.send_replace(true);
        pending().await
    }

    pub async fn death(&self) {
        self.dead
            .subscribe()
            .wait_for(|dead| *dead)
            .await
            .expect("the sender is held");
    }

    /// The product's own sender. What arrives is put into [`World::replies`].
    pub fn reply_sender(&self) -> ReplySender {
        let process = self.clone();
        ReplySender::over(move |url, body| {
            let input = serde_json::from_slice(&body).expect("a reply is JSON");
            let put = process.clone().carry(move |world| Call {
                action: REPLY.to_owned(),
                place: world.home.clone(),
                input,
                at: world.now(),
                sdk_id: url.into(),
                access_key: String::new(),
            });
            async {
                match timeout(REPLY_TIMEOUT, put).await {
                    Ok(Some((_, Ok(_)))) => Ok(StatusCode::OK),
                    Ok(Some((_, Err(refusal)))) => Ok(match refusal.code {
                        code if code.starts_with("AccessDenied") => StatusCode::FORBIDDEN,
                        _ => StatusCode::SERVICE_UNAVAILABLE,
                    }),
                    Ok(None) | Err(_) => Err("there was no answer".to_owned()),
                }
            }
            .boxed()
        })
    }

    async fn exchange(self, request: HttpRequest) -> Result<HttpResponse, ConnectorError> {
        match self
            .carry(|world| Call::decode(&request, &world.roles, &world.home, world.now()))
            .await
        {
            Some((call, outcome)) => Ok(call.encode(outcome)),
            None => Err(ConnectorError::io(
                io::Error::from(io::ErrorKind::ConnectionReset).into(),
            )),
        }
    }

    /// Takes a call there and its outcome back. `None` is a broken connection.
    async fn carry(
        self,
        decode: impl FnOnce(&World) -> Call,
    ) -> Option<(Call, Result<Answer, Refusal>)> {
        if *self.dead.borrow() {
            return pending().await;
        }
        let _socket = self.open_socket()?;
        let one_way = self.cloud.world().latency / 2;
        travel(one_way).await;
        let mut call = decode(&self.cloud.world());
        call.place
            .region
            .truncate(call.place.region.find(APART).unwrap_or(usize::MAX));
        let fault = self.arrive(&call);
        let outcome = match fault {
            None | Some(Fault::ReplyLost | Fault::Kills) => self.apply(&call),
            Some(Fault::Rejected) => call.denied(),
            Some(Fault::Throttled) => call.throttled(),
            Some(Fault::Conflict) => {
                refuse(409, "ResourceConflictException", "An update is in progress")
            }
            Some(Fault::ServerError) => {
                refuse(500, "InternalFailure", "An internal error occurred")
            }
            Some(Fault::Hangs) => pending().await,
            Some(Fault::KillsFirst) => return self.die().await,
            Some(Fault::LandsAfter(delay)) => {
                tokio::spawn(async move {
                    sleep(delay).await;
                    let _ = self.apply(&call);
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
        (fault != Some(Fault::ReplyLost)).then_some((call, outcome))
    }

    fn open_socket(&self) -> Option<OwnedSemaphorePermit> {
        let socket = self.sockets.clone().try_acquire_owned().ok();
        let mut world = self.cloud.world();
        world.most_sockets = world
            .most_sockets
            .max(SOCKET_LIMIT - self.sockets.available_permits());
        socket
    }

    fn arrive(&self, call: &Call) -> Option<Fault> {
        let world = &mut *self.cloud.world();
        let mut hook = world.fault_hook.take();
        let fault = hook.as_mut().and_then(|hook| hook(call, world));
        world.fault_hook = hook;
        *world.call_counts.entry(call.action.clone()).or_default() += 1;
        if world.keep_logs {
            world.calls.push(call.clone());
        }
        fault
    }

    fn apply(&self, call: &Call) -> Result<Answer, Refusal> {
        let world = &mut *self.cloud.world();
        if call.action != REPLY {
            return world.serve(call);
        }
        world.replies.push((world.now(), call.input.clone()));
        Ok(Answer::Document(serde_json::Value::Null))
    }
}

impl World {
    /// What a simulated process's clock reads this long after the beginning.
    pub fn timestamp(at: Duration) -> Timestamp {
        Timestamp::try_from(epoch() + at).expect("a date in this century")
    }

    /// The inverse of [`Self::timestamp`].
    pub fn time_of(timestamp: Timestamp) -> Duration {
        SystemTime::from(timestamp)
            .duration_since(epoch())
            .expect("a time after the beginning")
    }
}

/// Yields even with no latency, so that concurrent calls interleave as they do on a network.
async fn travel(time: Duration) {
    if time.is_zero() {
        tokio::task::yield_now().await
    } else {
        sleep(time).await
    }
}

impl fmt::Debug for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Process")
    }
}

impl HttpClient for Process {
    fn http_connector(
        &self,
        _: &HttpConnectorSettings,
        _: &RuntimeComponents,
    ) -> SharedHttpConnector {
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
