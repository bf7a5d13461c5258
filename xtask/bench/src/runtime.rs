//! One cold execution environment: a process, and Lambda's Runtime API for it alone.

use std::fs::{self, File};
use std::process::{Child, Command};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use axum::Router;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::sync::{Mutex, mpsc};
use tokio::task::JoinHandle;

use crate::endpoint::Endpoint;

const TIMEOUT: Duration = Duration::from_secs(900);
const LOG: &str = "target/bench/functions.log";

pub struct Instance {
    pub started: Instant,
    process: Child,
    server: JoinHandle<std::io::Result<()>>,
    api: Arc<Api>,
    events: mpsc::UnboundedSender<String>,
    results: mpsc::UnboundedReceiver<(String, Bytes)>,
}

struct Api {
    first_poll: OnceLock<Instant>,
    events: Mutex<mpsc::UnboundedReceiver<String>>,
    /// `response` or `error`, and its body.
    results: mpsc::UnboundedSender<(String, Bytes)>,
}

/// Where `cargo lambda build --release` leaves a binary.
pub fn bootstrap(binary: &str) -> String {
    format!("target/lambda/{binary}/bootstrap")
}

/// The most resident memory that a process has had, in bytes.
pub fn peak_memory(process: u32) -> Result<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status"))?;
    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    Ok(peak
        .context("the process has exited")?
        .trim()
        .parse::<u64>()?
        * 1024)
}

impl Instance {
    pub async fn of(binary: &str, endpoint: &Endpoint) -> Result<Self> {
        Self::start(Command::new(bootstrap(binary)), endpoint).await
    }

    pub async fn start(mut command: Command, endpoint: &Endpoint) -> Result<Self> {
        let (events, pending) = mpsc::unbounded_channel();
        let (finished, results) = mpsc::unbounded_channel();
        let api = Arc::new(Api {
            first_poll: OnceLock::new(),
            events: Mutex::new(pending),
            results: finished,
        });
        let router = Router::new()
            .route("/2018-06-01/runtime/invocation/next", get(next))
            .route(
                "/2018-06-01/runtime/invocation/request/{ending}",
                post(finish),
            )
            .with_state(api.clone());
        let socket = TcpListener::bind("127.0.0.1:0").await?;

        let log = File::options().create(true).append(true).open(LOG)?;
        endpoint.configure(&mut command);
        command.stdout(log.try_clone()?).stderr(log).envs([
            (
                "AWS_LAMBDA_RUNTIME_API",
                socket.local_addr()?.to_string().as_str(),
            ),
            ("AWS_LAMBDA_FUNCTION_NAME", "measured"),
            ("AWS_LAMBDA_FUNCTION_VERSION", "$LATEST"),
            ("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "1769"),
        ]);
        let server = tokio::spawn(
            axum::serve(socket.tap_io(|stream| _ = stream.set_nodelay(true)), router).into_future(),
        );
        let started = Instant::now();
        let process = command
            .spawn()
            .with_context(|| format!("cannot start {:?}", command.get_program()))?;
        Ok(Self {
            started,
            process,
            server,
            api,
            events,
            results,
        })
    }

    pub async fn invoke(&mut self, event: &Value) -> Result<Value> {
        self.events.send(event.to_string())?;
        loop {
            if let Ok(Some((ending, body))) =
                tokio::time::timeout(Duration::from_secs(1), self.results.recv()).await
            {
                ensure!(
                    ending == "response",
                    "the function failed: {}",
                    String::from_utf8_lossy(&body)
                );
                return Ok(serde_json::from_slice(&body)?);
            }
            ensure!(
                self.process.try_wait()?.is_none(),
                "the function exited; see {LOG}"
            );
            ensure!(
                self.started.elapsed() < TIMEOUT,
                "the function timed out; see {LOG}"
            );
        }
    }

    /// From the start of the process until it first asked for an event.
    pub fn start_up(&self) -> Result<Duration> {
        Ok(*self
            .api
            .first_poll
            .get()
            .context("the function has not been invoked")?
            - self.started)
    }

    /// The most resident memory so far, in bytes.
    pub fn peak_memory(&self) -> Result<u64> {
        peak_memory(self.process.id())
    }

    /// The processor time of all its threads so far.
    pub fn cpu_time(&self) -> Result<Duration> {
        let mut total = Duration::ZERO;
        for thread in fs::read_dir(format!("/proc/{}/task", self.process.id()))? {
            let figures = fs::read_to_string(thread?.path().join("schedstat"))?;
            total += Duration::from_nanos(figures.split(' ').next().unwrap_or_default().parse()?);
        }
        Ok(total)
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
        self.server.abort();
    }
}

async fn next(State(api): State<Arc<Api>>) -> impl IntoResponse {
    api.first_poll.get_or_init(Instant::now);
    let event = api.events.lock().await.recv().await.unwrap_or_default();
    let headers = [
        ("lambda-runtime-aws-request-id", "request".to_owned()),
        (
            "lambda-runtime-deadline-ms",
            (jiff::Timestamp::now() + TIMEOUT)
                .as_millisecond()
                .to_string(),
        ),
        (
            "lambda-runtime-invoked-function-arn",
            "arn:aws:lambda:us-east-1:123456789012:function:measured".to_owned(),
        ),
    ];
    (headers, event)
}

async fn finish(
    State(api): State<Arc<Api>>,
    Path(ending): Path<String>,
    body: Bytes,
) -> StatusCode {
    _ = api.results.send((ending, body));
    StatusCode::ACCEPTED
}
