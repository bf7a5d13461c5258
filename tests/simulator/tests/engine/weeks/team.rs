//! What people do in a week, apart from deploying.

use std::collections::BTreeSet;

use fastrand::Rng;
use model::{Actor, Ending, Freeze};
use rollout::operator::{Error, Functions, Operator, RollbackDecision, RollbackRequest, Which};
use simulator::aws::{Function, Routing};
use simulator::{Backend, Stack};
use tokio::time::sleep;

use super::deployments::Deployment;
use super::oracle::Oracle;
use crate::support::{SHOP, seconds, shop};

/// The function that has no alias until a release creates it.
pub const NEWCOMER: &str = "reports";

pub struct Team {
    pub backend: Backend,
    pub rng: Rng,
    pub oracle: Oracle,
    pub seen: BTreeSet<&'static str>,
    pub stack: Stack,
    pub stack_has_newcomer: bool,
    pub under_way: Vec<Deployment>,
    operator: Operator,
    last_rollback: Option<String>,
}

/// How a `rollback` ends.
enum Exit {
    TookBack { id: String },
    FoundItDone,
    Failed,
}

impl Team {
    pub async fn new(backend: Backend, seed: u64) -> Self {
        shop(&backend);
        let mut oracle = Oracle::default();
        {
            let mut world = backend.world();
            oracle.note(&world, format!("WEEKS_SEED={seed}"));
            let functions = &mut world.home_site().functions;
            functions.insert(NEWCOMER.to_owned(), Function::default());
            world.function("smoke").result = Err("no".to_owned());
            for function in SHOP {
                oracle.moved_by_hand(&mut world, function, 1);
                oracle.comes_into_use(function);
            }
        }
        let mut stack = Stack::new(&backend);
        let created = stack.create("{Alias: live, Functions: [orders, billing, search]}");
        created.succeeds(&backend).await;
        oracle.look(&mut backend.world());
        Self {
            operator: Operator::new(backend.operator().await, backend.releases().await),
            backend,
            rng: Rng::with_seed(seed),
            oracle,
            seen: BTreeSet::new(),
            stack,
            stack_has_newcomer: false,
            under_way: Vec::new(),
            last_rollback: None,
        }
    }

    pub async fn do_something(&mut self) {
        let function = self.any_function();
        match self.rng.u32(0..100) {
            0..55 => self.deploy().await,
            55..78 => self.roll_back(function).await,
            78..82 => self.roll_back_to(function).await,
            82..86 => self.roll_back_the_rollback().await,
            86..91 => self.unhold(function).await,
            91..95 => self.move_by_hand(function),
            _ => self.freeze(function).await,
        }
        let pause = self.rng.choice([30, 30, 100, 400]).unwrap();
        sleep(seconds(pause)).await;
        self.look();
        self.follow_deployments().await;
    }

    pub async fn go_home(&mut self) {
        self.backend.fall_quiet().await;
        self.look();
        self.follow_deployments().await;
        assert!(self.under_way.is_empty());
    }

    pub fn note(&mut self, line: impl AsRef<str>) {
        self.oracle.note(&self.backend.world(), line);
    }

    pub fn look(&mut self) {
        self.oracle.look(&mut self.backend.world());
    }

    pub fn any_function(&mut self) -> &'static str {
        let often_the_same = ["orders", "orders", "billing", "search", NEWCOMER];
        self.rng.choice(often_the_same).unwrap()
    }

    pub fn any_version(&mut self, function: &str) -> Option<u64> {
        let versions = self.backend.world().function(function).version_numbers();
        let latest = versions.into_iter().rev().take(4);
        self.rng.choice(Vec::from_iter(latest))
    }

    async fn roll_back(&mut self, function: &str) {
        self.note(format!("rollback {function}"));
        let suspect = self.oracle.suspect(function);
        let only = [function.to_owned()];
        let mut request = request(function);
        if self.rng.u32(0..4) == 0 {
            self.note("  with --only");
            request.only = &only;
        }
        let exit = self.run_rollback(request).await;
        self.look();
        let world = &mut self.backend.world();
        match exit {
            Exit::TookBack { id } => {
                if let Some(version) = suspect {
                    self.oracle.rolled_back(world, function, &version, &id);
                }
                self.last_rollback = Some(id);
            }
            Exit::FoundItDone => {}
            Exit::Failed => return,
        }
        self.oracle.check_nothing_rejected_serves(world, function);
    }

    async fn roll_back_to(&mut self, function: &str) {
        let Some(version) = self.any_version(function) else {
            return;
        };
        self.note(format!("rollback {function} --to {version}"));
        let left = self.backend.world().function(function).routing("live");
        let request = RollbackRequest {
            to: Some(version),
            ..request(function)
        };
        let Exit::TookBack { id } = self.run_rollback(request).await else {
            return;
        };
        let world = &mut self.backend.world();
        self.oracle.pardon_version(world, function, version);
        self.oracle.look(world);
        let left = left.expect("the alias existed").version;
        if left != version.to_string() {
            self.oracle.rolled_back(world, function, &left, &id);
        }
    }

    async fn roll_back_the_rollback(&mut self) {
        let Some(id) = self.last_rollback.take() else {
            return;
        };
        self.note(format!("rollback {id}"));
        if let Exit::TookBack { .. } = self.run_rollback(request(&id)).await {
            self.oracle.pardon_rollback(&id);
        }
    }

    /// As the command does.
    async fn run_rollback(&mut self, request: RollbackRequest<'_>) -> Exit {
        let rollback = loop {
            match self.operator.decide_rollback(request).await {
                Ok(RollbackDecision::Start(rollback)) => break rollback,
                Ok(RollbackDecision::Done { .. }) => return Exit::FoundItDone,
                Ok(RollbackDecision::Wait(_)) => sleep(seconds(1)).await,
                Err(Error::Refused(why)) => {
                    self.note(format!("  refused: {why}"));
                    return Exit::Failed;
                }
                Err(error) => self.oracle.fail(&error.to_string()),
            }
        };
        let order = self.backend.order_plan(rollback.plan.clone());
        let id = self.backend.start(order).await;
        self.backend
            .release_when(&id, |release| release.ending.is_some())
            .await;
        let record = self.operator.record(&id).await.unwrap();
        self.note(format!("  {}", crate::support::summary(&record.release)));
        let has_worked = record.release.ending == Some(Ending::Released);
        if !has_worked || !rollback.still_in_service(&record).is_empty() {
            return Exit::Failed;
        }
        match rollback.undone.map(|undone| undone.ending) {
            Some(None) => self.seen.insert("a rollback in mid-canary"),
            _ => self.seen.insert("a rollback of a release that had landed"),
        };
        Exit::TookBack { id }
    }

    async fn unhold(&mut self, function: &str) {
        self.note(format!("unhold {function}"));
        self.oracle.pardon_function(function);
        let functions = self.named(function).await;
        let actor = Actor::default();
        self.operator.unhold(&functions, &actor).await.unwrap();
    }

    fn move_by_hand(&mut self, function: &str) {
        let Some(version) = self.any_version(function) else {
            return;
        };
        self.note(format!("{function} is moved by hand to {version}"));
        let world = &mut self.backend.world();
        world.function(function).point("live", Routing::to(version));
        self.oracle.moved_by_hand(world, function, version);
    }

    async fn freeze(&mut self, function: &str) {
        let functions = self.named(function).await;
        let Ok(aliases) = self.operator.aliases_to_freeze(&functions, function).await else {
            return;
        };
        self.note(format!("freeze {function} for ten minutes"));
        let freeze = Freeze {
            actor: Actor::default(),
            until: Some(self.operator.now() + seconds(600)),
        };
        self.operator.freeze(aliases, &freeze).await.unwrap();
    }

    async fn named(&self, function: &str) -> Functions {
        self.operator.functions_named(function).await.unwrap()
    }
}

fn request(named: &str) -> RollbackRequest<'_> {
    RollbackRequest {
        which: Some(Which::Named(named)),
        only: &[],
        force: false,
        to: None,
        dry_run: false,
    }
}
