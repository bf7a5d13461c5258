//! An account full of functions, and the two ways to release them that are compared.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use simulator::aws::{Call, Cloud, Function, Process, Routing};
use tokio::time::{MissedTickBehavior, interval, sleep};

use crate::backend::with_worker;
use crate::endpoint::{Endpoint, Latency};
use crate::runtime::Instance;
use crate::tls::Authority;

/// Lambda's control-plane quota.
pub const CALLS_A_SECOND: u32 = 15;

/// Functions whose alias `live` is on version 1, and whose code has changed since.
pub struct Account {
    endpoint: Endpoint,
    functions: Vec<String>,
}

pub struct Run {
    pub time: Duration,
    pub calls: Vec<Call>,
    pub throttled: usize,
    pub cpu: Duration,
    pub memory: u64,
}

impl Run {
    pub fn control_plane_calls(&self) -> usize {
        self.calls
            .iter()
            .filter(|call| is_control_plane(call))
            .count()
    }
}

/// Whether the call counts against [`CALLS_A_SECOND`].
pub fn is_control_plane(call: &Call) -> bool {
    let apart = ["lambda:GetFunction", "lambda:GetPolicy", "lambda:Invoke"];
    call.service() == "lambda" && !apart.contains(&call.action.as_str())
}

impl Account {
    pub async fn with(authority: &Authority, count: usize, latency: Latency) -> Result<Self> {
        let endpoint = Endpoint::start(authority, latency).await?;
        let functions: Vec<_> = (0..count).map(|number| format!("f{number}")).collect();
        let changed = functions
            .iter()
            .map(|name| (name.clone(), Function::with_versions(1)));
        endpoint.cloud.world().home_site().functions.extend(changed);
        Ok(Self {
            endpoint,
            functions,
        })
    }

    pub fn cloud(&self) -> &Cloud {
        &self.endpoint.cloud
    }

    /// Lets the quota recover, and forgets the calls so far.
    pub async fn start_afresh(&self) {
        sleep(Duration::from_secs(1)).await;
        self.cloud().world().calls.clear();
    }

    /// Releases every function, and checks the reply's status and the version that each alias ends on.
    pub async fn release(&self, mut properties: Value, status: &str, version: u64) -> Result<Run> {
        properties["Alias"] = "live".into();
        properties["Functions"] = self.functions.clone().into();
        properties["Attributes"] = json!(["f0.Version"]);
        let request = self
            .endpoint
            .create_request("Custom::LambdaRelease", properties);
        let began = Instant::now();
        let mut front_door = Instance::of("release-resource", &self.endpoint).await?;
        let deploy = async { tokio::try_join!(front_door.invoke(&request), self.endpoint.reply()) };
        let ((_, (replied, reply)), worker) = with_worker(&self.endpoint, deploy).await?;
        ensure!(reply["Status"] == status, "expected {status}, got {reply}");

        let worker = worker.context("no execution was started")?;
        let mut world = self.cloud().world();
        for name in &self.functions {
            let routing = world.function(name).routing("live");
            ensure!(
                routing == Some(Routing::to(version)),
                "{name} should be on version {version}, not {routing:?}"
            );
        }
        let calls = world.calls.clone();
        let throttled = world.throttled;
        Ok(Run {
            time: replied - began,
            calls,
            throttled,
            cpu: worker.cpu_time()?,
            memory: worker.peak_memory()?,
        })
    }

    /// The obvious script, paced so that it loses no time to throttling. The pace outlasts a round trip, so
    /// latency would add nothing.
    pub async fn move_each_in_turn(&self) -> Result<()> {
        let lambda = aws_sdk_lambda::Client::new(&Process::new(self.cloud()).sdk_config().await);
        let mut pace = interval(Duration::from_secs(1) / CALLS_A_SECOND + Duration::from_millis(1));
        pace.set_missed_tick_behavior(MissedTickBehavior::Delay);
        for name in &self.functions {
            pace.tick().await;
            let version = lambda
                .publish_version()
                .function_name(name)
                .send()
                .await?
                .version;
            pace.tick().await;
            lambda
                .update_alias()
                .function_name(name)
                .name("live")
                .set_function_version(version)
                .send()
                .await?;
        }
        Ok(())
    }
}
