//! A deployed backend, as a test or a benchmark drives it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::MutexGuard;
use std::time::Duration;

use aws_types::SdkConfig;
use journal::Journal;
use manifest::Document;
use model::{Plan, Release};
use operations::Aws;
use rollout::{Releases, StartRequest};
use serde_json::Value;
use tokio::task::{LocalSet, spawn_local};
use tokio::time::sleep;

use crate::aws::{Cloud, Process, Status, World, place};
use crate::workers::{Answered, Workers};

pub const HUB: &str = "111111111111";
pub const REGION: &str = "eu-west-1";
pub const SPOKE_ROLE: &str = "spoke";
pub(crate) const STACK_ID: &str = "arn:aws:cloudformation:eu-west-1:111111111111:stack/backend/1";
pub(crate) const STATE_MACHINE: &str =
    "arn:aws:states:eu-west-1:111111111111:stateMachine:backend-releases";

/// Simulated time after which a scenario is taken to hang.
const FOR_EVER: Duration = Duration::from_secs(3 * 24 * 3600);

#[derive(Clone)]
pub struct Backend {
    pub cloud: Cloud,
    pub(crate) shared: Rc<Shared>,
}

#[derive(Default)]
pub(crate) struct Shared {
    pub workers: Workers,
    pub rule_is_off: Cell<bool>,
    /// What the rule has sent, and how much of that is still on its way.
    pub events: RefCell<Vec<Value>>,
    pub deliveries: Cell<usize>,
    orders: Cell<u32>,
    panicked: Cell<bool>,
}

/// Runs `scenario` against an empty cloud with a backend in it.
pub fn simulate<T>(scenario: impl AsyncFnOnce(Backend) -> T) -> T {
    // The retries' jitter draws on this.
    fastrand::seed(1);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .start_paused(true)
        .build();
    LocalSet::new().block_on(&runtime.expect("a runtime"), async {
        let backend = Backend {
            cloud: Cloud::new(place(HUB, REGION)),
            shared: Rc::default(),
        };
        backend.spawn(backend.clone().run_machine());
        let outcome = tokio::time::timeout(FOR_EVER, Box::pin(scenario(backend.clone()))).await;
        outcome.expect("the scenario ends")
    })
}

pub(crate) fn releases(config: &SdkConfig) -> Releases {
    Releases::new(config, Journal::new(config, "journal"), STATE_MACHINE)
}

impl Backend {
    #[track_caller]
    pub fn world(&self) -> MutexGuard<'_, World> {
        self.cloud.world_at_once()
    }

    /// What a function of the backend reaches every account with.
    pub fn aws(&self, config: &SdkConfig) -> Aws {
        let external_id = self.world().roles.external_id.clone().unwrap_or_default();
        Aws::new(
            config.clone(),
            operations::Backend::new(STACK_ID, SPOKE_ROLE, &external_id).expect("a stack id"),
        )
    }

    /// What a front door in a process of its own holds.
    pub async fn front_door(&self) -> (Releases, Process) {
        let process = Process::new(&self.cloud);
        (releases(&process.sdk_config_apart().await), process)
    }

    pub async fn releases(&self) -> Releases {
        self.front_door().await.0
    }

    /// An order with a new id. Ids repeat from one simulation to the next.
    pub fn order_plan(&self, plan: Plan) -> StartRequest {
        self.shared.orders.update(|count| count + 1);
        StartRequest::new(
            rollout::release_id(&[&self.shared.orders.get().to_string()]),
            plan,
            "a test".to_owned(),
        )
    }

    pub fn order(&self, manifest: &str) -> StartRequest {
        let manifest = Document::parse(manifest.as_bytes())
            .and_then(|document| manifest::read_release(&document));
        self.order_plan(Plan::Release(Box::new(
            manifest.unwrap_or_else(|error| panic!("{error}")),
        )))
    }

    /// Gives the release's id.
    pub async fn start(&self, order: StartRequest) -> String {
        self.releases()
            .await
            .start(order)
            .await
            .expect("the release starts")
            .id
    }

    /// Waits until nothing runs any more, and gives the release as it was answered.
    pub async fn finish(&self, id: &str) -> Release {
        self.fall_quiet().await;
        let answers = self.answers(id);
        let first = answers
            .first()
            .unwrap_or_else(|| panic!("release {id} was never answered"))
            .release
            .clone();
        assert!(
            answers.iter().all(|answer| answer.release == first),
            "one release got different answers"
        );
        first
    }

    pub async fn run(&self, order: StartRequest) -> Release {
        self.finish(&self.start(order).await).await
    }

    pub async fn release(&self, manifest: &str) -> Release {
        self.run(self.order(manifest)).await
    }

    pub async fn fall_quiet(&self) {
        let running = |world: &World| {
            world
                .executions
                .all
                .iter()
                .any(|execution| execution.status == Status::Running)
        };
        self.until(|world| {
            !running(world) && self.shared.deliveries.get() == 0 && self.shared.workers.are_idle()
        })
        .await;
    }

    pub async fn until(&self, mut reached: impl FnMut(&mut World) -> bool) {
        while !reached(&mut self.world()) {
            assert!(
                !self.shared.panicked.get(),
                "the engine or the fake panicked"
            );
            sleep(Duration::from_millis(250)).await;
        }
    }

    /// Every delivery of a release's outcome.
    pub fn answers(&self, id: &str) -> Vec<Answered> {
        self.shared.workers.answers(id)
    }

    /// While it is off, an execution that ends early goes unnoticed.
    pub fn switch_rule(&self, on: bool) {
        self.shared.rule_is_off.set(!on);
    }

    pub fn rule_events(&self) -> Vec<Value> {
        self.shared.events.borrow().clone()
    }

    /// Lets the hub assume the spoke role in `account`.
    pub fn add_spoke(&self, account: &str) {
        self.world()
            .roles
            .trusting
            .insert(format!("arn:aws:iam::{account}:role/{SPOKE_ROLE}"));
    }

    /// Runs `task` in the background. Its panic fails the scenario.
    pub fn spawn(&self, task: impl Future<Output = ()> + 'static) {
        let (task, shared) = (spawn_local(task), self.shared.clone());
        spawn_local(async move {
            if task.await.is_err() {
                shared.panicked.set(true);
            }
        });
    }
}
