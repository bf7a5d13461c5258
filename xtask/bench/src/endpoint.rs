//! The simulator's AWS and CloudFormation's reply address, over TLS and in real time.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use aws_smithy_runtime_api::client::http::HttpConnector;
use aws_smithy_types::body::SdkBody;
use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::response::Response;
use axum::routing::put;
use serde_json::{Value, json};
use simulator::aws::{Cloud, Process, place};
use tokio::sync::{Mutex, mpsc};
use uuid::Uuid;

use crate::tls::Authority;

const ACCOUNT: &str = "123456789012";
const REGION: &str = "us-east-1";
/// The stack that the sample events name.
const STACK: &str = "sample";

/// What a round trip takes.
#[derive(Clone, Copy, Default)]
pub struct Latency {
    pub lambda: Duration,
    pub other_services: Duration,
}

pub struct Endpoint {
    pub cloud: Cloud,
    api: String,
    reply_url: String,
    bundle: PathBuf,
    replies: Mutex<mpsc::UnboundedReceiver<(Instant, Bytes)>>,
}

impl Endpoint {
    pub async fn start(authority: &Authority, latency: Latency) -> Result<Self> {
        Self::start_behind(authority, latency, |api| api).await
    }

    /// `front` may put a layer before the simulator.
    pub async fn start_behind(
        authority: &Authority,
        latency: Latency,
        front: impl FnOnce(Router) -> Router,
    ) -> Result<Self> {
        let cloud = Cloud::new(place(ACCOUNT, REGION));
        cloud
            .world()
            .home_site()
            .stacks
            .insert(STACK.to_owned(), Vec::new());
        let api = authority
            .serve(front(
                Router::new()
                    .fallback(forward)
                    .with_state((Process::new(&cloud), latency)),
            ))
            .await?;
        let (sender, replies) = mpsc::unbounded_channel();
        let receive =
            put(move |body: Bytes| async move { _ = sender.send((Instant::now(), body)) });
        let reply_url = authority
            .serve(Router::new().route("/reply", receive))
            .await?
            + "/reply";
        Ok(Self {
            cloud,
            api,
            reply_url,
            bundle: authority.bundle.clone(),
            replies: Mutex::new(replies),
        })
    }

    /// Gives `command` a backend function's environment and nothing else, so that it can reach only this endpoint.
    pub fn configure(&self, command: &mut Command) {
        let machine =
            format!("arn:aws:states:{REGION}:{ACCOUNT}:stateMachine:lambda-release-releases");
        command
            .env_clear()
            .env("SSL_CERT_FILE", &self.bundle)
            .env("AWS_CA_BUNDLE", &self.bundle)
            .envs([
                ("HOME", "/nonexistent"),
                ("AWS_ENDPOINT_URL", &self.api),
                ("AWS_EC2_METADATA_DISABLED", "true"),
                ("AWS_ACCESS_KEY_ID", "BENCH"),
                ("AWS_SECRET_ACCESS_KEY", "secret"),
                ("AWS_SESSION_TOKEN", "token"),
                ("AWS_REGION", REGION),
                ("AWS_DEFAULT_REGION", REGION),
                ("BACKEND_STACK_ID", &stack_id("lambda-release")),
                ("JOURNAL_TABLE", "journal"),
                ("STATE_MACHINE", &machine),
                ("SPOKE_ROLE_NAME", ""),
                ("EXTERNAL_ID", ""),
            ]);
    }

    /// CloudFormation's request to create a resource.
    pub fn create_request(&self, kind: &str, properties: Value) -> Value {
        json!({
            "RequestType": "Create",
            "ResponseURL": self.reply_url,
            "StackId": stack_id(STACK),
            "RequestId": Uuid::new_v4().to_string(),
            "ResourceType": kind,
            "LogicalResourceId": "Measured",
            "ResourceProperties": properties,
        })
    }

    /// The next reply, and when it came.
    pub async fn reply(&self) -> Result<(Instant, Value)> {
        let mut replies = self.replies.lock().await;
        let reply = tokio::time::timeout(Duration::from_secs(180), replies.recv()).await;
        let (at, body) = reply.ok().flatten().context("no reply came")?;
        Ok((at, serde_json::from_slice(&body)?))
    }
}

pub fn stack_id(name: &str) -> String {
    format!(
        "arn:aws:cloudformation:{REGION}:{ACCOUNT}:stack/{name}/6f1c2a40-7b1e-11ee-9d3a-0a1b2c3d4e5f"
    )
}

async fn forward(State((aws, latency)): State<(Process, Latency)>, request: Request) -> Response {
    let (mut head, body) = request.into_parts();
    let is_lambda = head.headers["authorization"]
        .to_str()
        .is_ok_and(|signature| signature.contains("/lambda/"));
    let one_way = if is_lambda {
        latency.lambda
    } else {
        latency.other_services
    } / 2;
    head.uri = format!("https://127.0.0.1{}", head.uri)
        .parse()
        .expect("a path");
    let body = axum::body::to_bytes(body, usize::MAX)
        .await
        .expect("a whole request");
    let request = Request::from_parts(head, SdkBody::from(body))
        .try_into()
        .expect("headers that are text");
    let sent = Instant::now();
    wait_until(sent + one_way).await;
    let response = aws.call(request).await.expect("no fault is injected");
    // The unoptimised fake's own work is part of the latency, and does not come on top of it.
    wait_until(sent + one_way * 2).await;
    let response = response.try_into_http1x().expect("a valid response");
    response.map(|body| Body::from(body.bytes().unwrap_or_default().to_vec()))
}

/// Even a sleep of nothing would wait for the timer's next millisecond.
async fn wait_until(time: Instant) {
    if time > Instant::now() {
        tokio::time::sleep_until(time.into()).await;
    }
}
