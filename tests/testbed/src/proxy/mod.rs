//! Everything that a binary sends passes through here: its AWS calls, its replies and Lambda's runtime API.
//!
//! A call is recorded, judged by IAM and the quota, and offered to the test's faults. What is left goes
//! to the emulator, through the modules that correct it where it differs from AWS.

mod access;
mod answer;
mod call;
mod fault;
mod lambda;
mod logs;
mod metrics;
mod neighbours;
mod replies;
mod runtime_api;
mod scope;

use std::collections::HashMap;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http::request::Parts;
use http::{HeaderMap, Method};

pub(crate) use access::OWNER;
pub use answer::Answer;
pub use call::Call;
pub use fault::{Fault, Trap};
pub(crate) use lambda::{Condition, PLAIN_TEXT, Period, now};
pub use runtime_api::Invocation;
pub(crate) use scope::Scope;

use crate::iam::Policy;
use crate::{Backend, Emulator};

pub(crate) struct Proxy {
    pub url: String,
    pub emulator: Arc<Emulator>,
    /// Owns what belongs to no running test, so that it is checked too.
    pub strays: Arc<Scope>,
    http: reqwest::Client,
    world: Mutex<World>,
}

#[derive(Default)]
struct World {
    scopes: Vec<Arc<Scope>>,
    backends: HashMap<String, Arc<Backend>>,
    /// By the application id in their user agent.
    processes: HashMap<String, Process>,
    /// The test behind each application id that calls as the account's owner, whom IAM allows everything.
    owners: HashMap<String, Arc<Scope>>,
    /// Each account's spoke role: its trust policy and its permissions.
    spokes: HashMap<String, (Policy, Policy)>,
    /// The account of each access key that AssumeRole gave out.
    sessions: HashMap<String, String>,
    /// By function ARN.
    conditions: HashMap<String, Condition>,
    /// Functions' code, by its hash.
    zips: HashMap<String, Bytes>,
    /// By account and Region.
    metrics: HashMap<(String, String), lambda_rules::metrics::Metrics>,
    shared_calls: logs::SharedCalls,
    /// By token.
    addresses: HashMap<String, replies::Address>,
}

/// A running binary. It works for one test at a time.
#[derive(Clone)]
struct Process {
    backend: String,
    binary: String,
    pid: u32,
    scope: Arc<Scope>,
    invocation: Option<Arc<Mutex<Invocation>>>,
}

impl Proxy {
    /// Starts the proxy, on the current runtime, and an emulator whose functions use it.
    pub async fn start() -> Arc<Self> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0")
            .await
            .expect("a loopback port");
        let url = format!("http://{}", listener.local_addr().expect("a bound socket"));
        let emulator = Arc::new(Emulator::start(Some(&url)));
        let strays = Scope::new(emulator.folder());
        let proxy = Arc::new(Self {
            url,
            emulator,
            strays,
            http: loopback_client(),
            world: Mutex::default(),
        });
        let listener =
            axum::serve::ListenerExt::tap_io(listener, |stream| drop(stream.set_nodelay(true)));
        tokio::spawn(
            axum::serve(
                listener,
                axum::Router::new()
                    .fallback(receive)
                    .with_state(proxy.clone()),
            )
            .into_future(),
        );
        proxy
    }

    pub fn open_scope(&self) -> Arc<Scope> {
        let scope = Scope::new(self.emulator.folder());
        self.world().scopes.push(scope.clone());
        scope
    }

    pub fn add_backend(&self, backend: Backend) -> Arc<Backend> {
        let backend = Arc::new(backend);
        self.world()
            .backends
            .insert(backend.name().to_owned(), backend.clone());
        backend
    }

    pub fn add_spoke(&self, account: &str, trust: Policy, permissions: Policy) {
        self.world()
            .spokes
            .insert(account.to_owned(), (trust, permissions));
    }

    /// Gives an application id under which a client calls as the account's owner.
    pub fn add_owner(&self, scope: &Arc<Scope>) -> String {
        let id = format!("owner-{}", scope.prefix);
        self.world().owners.insert(id.clone(), scope.clone());
        id
    }

    pub fn spawn_cli(
        &self,
        id: &str,
        backend: &str,
        role: &str,
        scope: &Arc<Scope>,
        command: &mut Command,
    ) -> Child {
        // Held while it starts, so that its first call finds it known.
        let mut world = self.world();
        let child = command
            .spawn()
            .expect("the command line to start: `cargo xtask test` builds it");
        let (backend, binary) = (backend.to_owned(), role.to_owned());
        let process = Process {
            backend,
            binary,
            pid: child.id(),
            scope: scope.clone(),
            invocation: None,
        };
        world.processes.insert(id.to_owned(), process);
        child
    }

    /// One test's panic must not stop the others.
    fn world(&self) -> MutexGuard<'_, World> {
        self.world
            .lock()
            .unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    fn or_strays(&self, scope: Option<&Arc<Scope>>) -> Arc<Scope> {
        scope
            .filter(|scope| !scope.state().closed)
            .unwrap_or(&self.strays)
            .clone()
    }

    /// `None` drops the connection.
    async fn handle(self: Arc<Self>, head: Parts, body: Bytes) -> Option<Answer> {
        let mut call = Call::decode(head, body);
        let Some(scope) = self.identify(&mut call) else {
            return Some(self.forward(&call).await);
        };
        let index = scope.record(&call);
        let answer = match self.deny(&scope, &call).or_else(|| scope.throttle(&call)) {
            Some(refusal) => Some(refusal),
            None => fault::interfere(&scope, &call, self.apply(&scope, &call)).await,
        };
        scope.state().calls[index].status = answer.as_ref().map(|answer| answer.status);
        answer
    }

    async fn apply(self: &Arc<Self>, scope: &Arc<Scope>, call: &Call) -> Answer {
        if let Some(operation) = call.action.strip_prefix("codepipeline:") {
            let (status, body) = scope.codepipeline.answer(operation, &call.bytes);
            return Answer::json(status, &body);
        }
        match call.action.as_str() {
            replies::PUT => self.receive_reply(scope, call).await,
            "sts:AssumeRole" => self.assume_role(scope, call).await,
            "states:StartExecution" => self.start_execution(scope, call).await,
            "cloudformation:DescribeStacks" => self.describe_stacks(call).await,
            "cloudwatch:DescribeAlarms" => self.describe_alarms(scope, call).await,
            "cloudwatch:GetMetricData" => self.get_metric_data(call),
            "logs:FilterLogEvents" => self.filter_log_events(scope, call).await,
            "s3:PutObject" => self.put_object(call).await,
            _ if call.service == "organizations" => self.list_organization(call).await,
            _ if call.service == "lambda" => self.lambda(call).await,
            _ => self.forward(call).await,
        }
    }

    async fn forward(&self, call: &Call) -> Answer {
        self.forward_with(call, call.bytes.clone()).await
    }

    async fn forward_with(&self, call: &Call, body: Bytes) -> Answer {
        self.send(
            call.method.clone(),
            &format!("{}{}", self.emulator.url(), call.path),
            &call.headers,
            body,
        )
        .await
    }

    async fn send(&self, method: Method, url: &str, headers: &HeaderMap, body: Bytes) -> Answer {
        let request = self
            .http
            .request(method, url)
            .headers(end_to_end(headers))
            .body(body);
        let exchange = async {
            let response = request.send().await?;
            let (status, headers) = (response.status().as_u16(), end_to_end(response.headers()));
            Ok(Answer {
                status,
                headers,
                body: response.bytes().await?,
            })
        };
        let failed = |error: reqwest::Error| {
            Answer::json(502, &format!("the emulator failed: {error:?}").into())
        };
        exchange.await.unwrap_or_else(failed)
    }
}

async fn receive(State(proxy): State<Arc<Proxy>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let answer = match axum::body::to_bytes(body, usize::MAX).await {
        Ok(body) if head.uri.path().starts_with("/_runtime/") => {
            Some(proxy.runtime_api(head, body).await)
        }
        Ok(_) if head.uri.path().starts_with(lambda::code::PATH) => Some(
            proxy
                .download_code(&head.uri.path()[lambda::code::PATH.len()..])
                .await,
        ),
        // In a task of its own, so that a call is still applied if its caller dies.
        Ok(body) => tokio::spawn(proxy.handle(head, body)).await.ok().flatten(),
        Err(_) => None,
    };
    // Unwinding ends the connection's task, which closes the socket with nothing written.
    let Some(answer) = answer else {
        std::panic::resume_unwind(Box::new(()))
    };
    (
        http::StatusCode::from_u16(answer.status).expect("an HTTP status"),
        answer.headers,
        answer.body,
    )
        .into_response()
}

fn end_to_end(headers: &HeaderMap) -> HeaderMap {
    let mut headers = headers.clone();
    // The emulator knows a call to a function URL by its host.
    let host = headers.get("host").and_then(|host| host.to_str().ok());
    if !host.is_some_and(|host| host.contains(".lambda-url.")) {
        headers.remove("host");
    }
    for name in [
        "connection",
        "content-length",
        "transfer-encoding",
        "expect",
    ] {
        headers.remove(name);
    }
    headers
}

/// A client with no roots to load and no use for the user's HTTP proxy.
pub fn loopback_client() -> reqwest::Client {
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let builder = reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .pool_idle_timeout(Duration::from_secs(30));
    builder
        .redirect(reqwest::redirect::Policy::none())
        .build()
        .expect("an HTTP client")
}

/// The emulator reads the account, Region and service from this header, and checks no signature.
pub(crate) fn authorization(account: &str, region: &str, service: &str) -> String {
    format!(
        "AWS4-HMAC-SHA256 Credential={account}/20260101/{region}/{service}/aws4_request, SignedHeaders=host, Signature=0"
    )
}

/// Signals one process, which the testbed started.
pub(crate) fn signal(pid: u32, name: &str) {
    let sent = Command::new("sh")
        .args(["-c", r#"kill -s "$0" "$1""#, name, &pid.to_string()])
        .status();
    assert!(
        sent.is_ok_and(|status| status.success()),
        "cannot send SIG{name} to process {pid}"
    );
}
