//! One test's share of the emulator, the backend and the proxy.

use std::ops::Deref;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use aws_types::SdkConfig;
use aws_types::app_name::AppName;
use serde_json::Value;

use crate::backend::{link_binaries, stage};
use crate::codepipeline::{CodePipeline, Pipeline};
use crate::iam::{Policy, matches};
use crate::proxy::Proxy;
use crate::{ACCOUNT, Backend, Call, Emulator, Invocation, Invoked, REGION, Site, Trap};
use crate::{EXTERNAL_ID, SPOKE_ROLE, repository};

/// A test's handle. It dereferences to the backend's own account and Region.
pub struct Testbed {
    home: Site,
    pub(crate) backend: Arc<Backend>,
}

/// Starts the emulator and the proxy and deploys the backend, once. A failure is kept, for every test to report.
fn shared() -> (Arc<Proxy>, Arc<Backend>) {
    static SHARED: OnceLock<Option<(Arc<Proxy>, Arc<Backend>)>> = OnceLock::new();
    let start = || {
        // The proxy outlives each test's runtime, so it has its own.
        let runtime = Box::leak(Box::new(tokio::runtime::Runtime::new().expect("a runtime")));
        runtime.block_on(async {
            let proxy = Proxy::start().await;
            link_binaries(proxy.emulator.folder());
            let home = Site::new(&proxy, &proxy.strays, ACCOUNT, REGION).await;
            let backend = proxy.add_backend(
                Backend::deploy(&proxy.emulator, &proxy.url, &home, "lambda-release", &[]).await,
            );
            (proxy, backend)
        })
    };
    SHARED
        .get_or_init(|| std::thread::spawn(start).join().ok())
        .clone()
        .expect("the testbed did not start")
}

impl Testbed {
    pub async fn start() -> Self {
        let (proxy, backend) = tokio::task::spawn_blocking(shared)
            .await
            .expect("the testbed to start");
        Self {
            home: Site::new(&proxy, &proxy.open_scope(), ACCOUNT, REGION).await,
            backend,
        }
    }

    pub fn backend(&self) -> &Backend {
        &self.backend
    }

    /// Deploys a backend for this test alone, with these parameters, and uses it from now on. Doing so again upgrades
    /// it. It takes seconds, and is for tests that change the backend itself.
    pub async fn deploy_backend(&mut self, parameters: &[(&str, &str)]) {
        let (proxy, name) = (&self.home.proxy, self.name("backend"));
        self.backend = proxy.add_backend(
            Backend::deploy(&proxy.emulator, &proxy.url, self, &name, parameters).await,
        );
    }

    /// The same, from another commit's template and folder of binaries.
    pub async fn deploy_backend_from(&mut self, template: &Path, binaries: &Path) {
        let (proxy, name) = (&self.home.proxy, self.name("backend"));
        let project = stage(
            proxy.emulator.folder(),
            &proxy.url,
            &name,
            template,
            binaries,
        );
        self.backend = proxy
            .add_backend(Backend::deploy_staged(&proxy.emulator, project, self, &name, &[]).await);
    }

    pub fn emulator(&self) -> &Emulator {
        &self.proxy.emulator
    }

    /// Settings for clients that meet the proxy's corrections and this test's faults, and may do anything.
    pub fn owner_config(&self) -> SdkConfig {
        let name = AppName::new(self.proxy.add_owner(&self.scope)).expect("a valid name");
        self.config()
            .to_builder()
            .endpoint_url(&self.proxy.url)
            .app_name(name)
            .build()
    }

    /// A program whose SDK calls as [`Self::owner_config`] does.
    pub fn owner_command(&self, program: &str) -> Command {
        let mut command = self.emulator().command(program);
        command
            .env("AWS_ENDPOINT_URL", &self.proxy.url)
            .env("AWS_SDK_UA_APP_ID", self.proxy.add_owner(&self.scope));
        command
    }

    /// A folder of this test's own.
    pub fn folder(&self) -> &Path {
        &self.scope.folder
    }

    /// Another account, in the backend's Region, that has deployed spoke-role.yaml.
    pub async fn spoke(&self) -> Site {
        let site = self.stranger().await;
        self.add_spoke_role(&site).await;
        site
    }

    /// Another account, in the backend's Region, with no spoke role.
    pub async fn stranger(&self) -> Site {
        self.account_numbered(&fastrand::u64(200_000_000_000..999_999_999_999).to_string())
            .await
    }

    /// The account with this id, in the backend's Region. Other tests may use it too.
    pub async fn account_numbered(&self, id: &str) -> Site {
        Site::new(&self.proxy, &self.scope, id, REGION).await
    }

    /// Deploys spoke-role.yaml in an account, unless it is there already.
    pub async fn add_spoke_role(&self, site: &Site) {
        static ONE_AT_A_TIME: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
        let _turn = ONE_AT_A_TIME.lock().await;
        let template =
            std::fs::read_to_string(repository().join("spoke-role.yaml")).expect("spoke-role.yaml");
        let parameters = [
            ("HubAccountId", ACCOUNT),
            ("RoleName", SPOKE_ROLE),
            ("ExternalId", EXTERNAL_ID),
        ];
        site.stack_named(SPOKE_ROLE)
            .deploy(&template, &parameters)
            .await
            .expect("spoke-role.yaml to deploy");
        let (trust, policy) = (
            Policy::trust_of_role(site, SPOKE_ROLE).await,
            Policy::of_role(site, SPOKE_ROLE).await,
        );
        self.proxy.add_spoke(site.account(), trust, policy);
    }

    /// The actions that spoke-role.yaml allows on anything.
    pub async fn spoke_grants(&self) -> Vec<String> {
        Policy::of_role(&self.spoke().await, SPOKE_ROLE)
            .await
            .actions()
            .map(str::to_owned)
            .collect()
    }

    /// Invokes one of the backend's binaries and waits for its result.
    pub async fn invoke(&self, binary: &str, event: &Value) -> Invoked {
        self.scope.expect_event(event);
        self.function_named(&self.backend.function(binary))
            .invoke("$LATEST", event)
            .await
    }

    /// Invokes one of the backend's binaries asynchronously, as CloudFormation and CodePipeline do. Lambda's two
    /// retries follow a crash within seconds.
    pub async fn invoke_later(&self, binary: &str, event: &Value) {
        self.scope.expect_event(event);
        self.function_named(&self.backend.function(binary))
            .invoke_later(event)
            .await;
    }

    /// Has the worker patrol once, with the event that its schedule sends. For a backend of the test's own.
    pub async fn patrol(&self) -> Invoked {
        let rule = serde_json::json!({"Rule": format!("{}-patrol", self.backend.name())});
        let targets = self
            .call_json("events", "AWSEvents.ListTargetsByRule", &rule)
            .await;
        let event = targets["Targets"][0]["Input"]
            .as_str()
            .and_then(|it| it.parse().ok())
            .expect("a JSON input");
        self.invoke("release-worker", &event).await
    }

    /// The details of the events that have been published for this test so far.
    pub fn events(&self) -> Vec<Value> {
        let calls = self
            .calls_to("events:PutEvents")
            .into_iter()
            .filter(|call| call.status == Some(200));
        let entries =
            calls.flat_map(|call| call.body["Entries"].as_array().cloned().unwrap_or_default());
        entries
            .map(|entry| {
                entry["Detail"]
                    .as_str()
                    .and_then(|it| it.parse().ok())
                    .expect("a JSON detail")
            })
            .collect()
    }

    /// Makes invocations whose event holds `text` this test's own.
    pub fn claim(&self, text: &str) {
        self.scope.claim(text);
    }

    /// Begins a fault on an IAM action, such as `lambda:UpdateAlias`, `dynamodb:*` or `*`. The PUT to a reply address
    /// is `reply:Put`.
    pub fn on(&self, action: &str) -> Trap {
        Trap::new(&self.scope, action)
    }

    /// CodePipeline, as this test's actions find it.
    pub fn codepipeline(&self) -> CodePipeline {
        self.scope.codepipeline.clone()
    }

    /// A new execution of a pipeline, with its own artifacts.
    pub async fn pipeline(&self) -> Pipeline {
        Pipeline::new(self.codepipeline(), self.config())
            .await
            .expect("a bucket for artifacts")
    }

    /// From now on throttles all but 15 control-plane calls in any second, in each account and Region.
    pub fn enforce_quota(&self) {
        self.scope.state().quota = Some(Default::default());
    }

    /// From now on tells `binary` that it has only this long. It is not stopped when the time is up.
    pub fn shorten_deadline(&self, binary: &str, time: Duration) {
        self.scope.state().deadlines.insert(binary.to_owned(), time);
    }

    /// The calls made for this test so far, in order of arrival.
    pub fn calls(&self) -> Vec<Call> {
        self.scope.state().calls.clone()
    }

    /// Those of one action, or of a pattern such as `lambda:*Alias`.
    pub fn calls_to(&self, action: &str) -> Vec<Call> {
        self.scope
            .state()
            .calls
            .iter()
            .filter(|call| matches(action, &call.action))
            .cloned()
            .collect()
    }

    /// The invocations of the backend's binaries for this test so far, those by stacks and executions too.
    pub fn invocations(&self) -> Vec<Invocation> {
        self.scope
            .state()
            .invocations
            .iter()
            .map(|invocation| invocation.lock().unwrap().clone())
            .collect()
    }

    /// What the binaries have logged for this test so far.
    pub fn logs(&self) -> String {
        self.invocations().iter().map(Invocation::log).collect()
    }

    /// The executions started for this test so far, by ARN, oldest first.
    pub fn executions(&self) -> Vec<String> {
        self.scope.state().executions.clone()
    }

    /// Adds a text that must reach no log, state or artifact, such as a `NoEcho` result.
    pub fn secret(&self, text: &str) {
        self.scope.state().secrets.push(text.to_owned());
    }

    /// Takes the denied calls, leaks and malformed replies found so far, which would otherwise fail the test.
    pub fn take_findings(&self) -> Vec<String> {
        self.scope.take_findings()
    }
}

impl Deref for Testbed {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.home
    }
}

impl Drop for Testbed {
    fn drop(&mut self) {
        let mut findings = self.scope.close();
        if std::thread::panicking() {
            eprintln!("--- last calls, but for the journal's that succeeded");
            let mut calls = self.calls();
            calls.retain(|call| call.service != "dynamodb" || call.status != Some(200));
            calls
                .iter()
                .skip(calls.len().saturating_sub(25))
                .for_each(|call| eprintln!("{call}"));
            eprintln!("--- logs\n{}", platform::cut_start(&self.logs(), 4000));
            eprintln!(
                "--- findings: {findings:#?}\n--- files: {}",
                self.emulator().folder().display()
            );
            return;
        }
        let strays = self.proxy.strays.take_findings();
        findings.extend(
            strays
                .into_iter()
                .map(|finding| format!("outside any running test: {finding}")),
        );
        assert!(
            findings.is_empty(),
            "the testbed's checks failed: {findings:#?}"
        );
    }
}
