//! Random weeks of a pipeline whose executions overlap. The oracle knows only what Lambda and CodePipeline saw.

use std::cell::RefCell;
use std::time::Duration;

use fastrand::Rng;
use futures::future::join_all;
use model::{FunctionRef, Stop};
use simulator::aws::{Process, Routing};
use simulator::{Backend, simulate};
use tokio::time::{Instant, sleep};

use super::codepipeline::{Action, Ending, Kind, Pipeline};
use super::queue::Delivery;
use crate::support::{seconds, shop};

const EXECUTIONS: u64 = 5;
const HOOK_TIME: Duration = Duration::from_secs(40);

/// One execution, once it has its artifact.
#[derive(Clone)]
struct Execution {
    kind: Kind,
    artifact: String,
    /// The code that it has carried so far.
    code: Option<String>,
}

struct Week<'a> {
    backend: &'a Backend,
    seed: u64,
    pipeline: Pipeline,
    random: RefCell<Rng>,
    /// Those that have succeeded in the last stage, to which it can be rolled back.
    finished: RefCell<Vec<Execution>>,
    /// The release of each action that failed.
    failed: RefCell<Vec<String>>,
}

impl Week<'_> {
    fn draw(&self, below: u64) -> u64 {
        self.random.borrow_mut().u64(..below)
    }

    async fn run(&self, action: &Action) -> Ending {
        if self.draw(10) == 0 {
            self.pipeline.service().down_until = Some(Instant::now() + seconds(240));
        }
        let delivery = || Delivery::random(&mut self.random.borrow_mut());
        self.pipeline.run_with(action, delivery).await
    }

    async fn execute(&self, starts_after: Duration) {
        sleep(starts_after).await;
        self.backend.world().function("orders").change_code();
        let mut execution = self.first_stage().await;
        for alias in ["staging", "live"] {
            sleep(seconds(self.draw(500))).await;
            // A person retries a failed action once.
            if !self.stage(&mut execution, alias).await && !self.stage(&mut execution, alias).await
            {
                return;
            }
        }
        self.finished.borrow_mut().push(execution);
        if self.draw(2) == 0 {
            let count = self.finished.borrow().len() as u64;
            let mut earlier = self.finished.borrow()[self.draw(count) as usize].clone();
            self.stage(&mut earlier, "live").await;
        }
    }

    /// Half of the executions pass on a list, and half a manifest.
    async fn first_stage(&self) -> Execution {
        if self.draw(2) == 0 {
            return Execution {
                kind: Kind::Release,
                artifact: self.pipeline.put("Functions: orders"),
                code: None,
            };
        }
        let artifact = self.pipeline.new_key();
        let mut publish = Action::new(Kind::Version, "Functions: orders", &[]);
        publish.output = Some(artifact.clone());
        let ending = self.run(&publish).await;
        assert!(ending.succeeded, "seed {}: {ending:?}", self.seed);
        let version = ending.variables["orders"].as_str().unwrap();
        Execution {
            kind: Kind::Alias,
            artifact,
            code: Some(self.code_of(version).await),
        }
    }

    /// Returns whether the action succeeded.
    async fn stage(&self, execution: &mut Execution, alias: &str) -> bool {
        let parameters = format!(
            "{{Alias: {alias}, Steps: [{{Weight: 10, Wait: 60}}], \
             BeforeTraffic: [{{FunctionName: smoke, Payload: {{alias: {alias}}}}}]}}"
        );
        let action = Action::new(execution.kind, &parameters, &[&execution.artifact]);
        let at_first = self.backend.world().function("orders").routing(alias);
        let writes_before = self.backend.world().alias_writes.len();
        let (ending, ()) = tokio::join!(self.run(&action), self.perhaps_abort(alias));
        let story = format!("seed {}: {action:?} ended {ending:?}", self.seed);
        if !ending.succeeded {
            self.failed.borrow_mut().extend(ending.release);
            return false;
        }
        let version = ending.variables["orders"].as_str().unwrap();
        let code = self.code_of(version).await;
        assert_eq!(
            *execution.code.get_or_insert(code.clone()),
            code,
            "other code, {story}"
        );
        let claimed = Some(Routing::to(version.parse::<u64>().unwrap()));
        let world = self.backend.world();
        let mut writes = world.alias_writes[writes_before..].iter();
        let was_there = writes.any(|write| write.alias == alias && write.after == claimed);
        assert!(
            was_there || at_first == claimed,
            "an untrue success, {story}"
        );
        true
    }

    /// A person may abort whichever release has the alias while a hook runs.
    async fn perhaps_abort(&self, alias: &str) {
        if self.draw(6) > 0 {
            return;
        }
        sleep(HOOK_TIME / 2).await;
        let releases = self.backend.releases().await;
        let alias = model::AliasId {
            place: self.backend.world().home.clone(),
            function: "orders".to_owned(),
            name: alias.to_owned(),
        };
        let record = releases.journal().get(&journal::keys::alias(&alias)).await;
        if let Some(holder) = record.unwrap().and_then(|record| record.holder.clone()) {
            releases.stop(&holder, Stop::asked("a test")).await.unwrap();
        }
    }

    async fn code_of(&self, version: &str) -> String {
        let config = Process::new(&self.backend.cloud).sdk_config_apart().await;
        let aws = self.backend.aws(&config);
        let orders = FunctionRef::named("orders");
        let function = aws.function(&orders, &aws.backend().home).await.unwrap();
        let version = function.describe(Some(version)).await.unwrap();
        version.code_sha256().to_owned()
    }

    fn check_hooks_never_overlap(&self) {
        let world = self.backend.world();
        for alias in ["staging", "live"] {
            let runs = world
                .invocations
                .iter()
                .filter(|run| run.payload["alias"] == alias);
            let began: Vec<_> = runs.map(|run| run.at).collect();
            let apart = began.windows(2).all(|pair| pair[0] + HOOK_TIME <= pair[1]);
            assert!(
                apart,
                "seed {}: hooks of {alias} overlap: {began:?}",
                self.seed
            );
        }
    }

    /// A continuation is no answer: a later delivery of its job may know the ending already.
    fn check_each_job_has_one_answer(&self) {
        for results in self.pipeline.service().results.values() {
            let mut answers = results
                .iter()
                .filter(|result| result["continuationToken"].is_null());
            let first = answers.next();
            assert!(!results.is_empty());
            assert!(
                answers.all(|answer| Some(answer) == first),
                "seed {}: {results:#?}",
                self.seed
            );
        }
    }

    fn check_failures_are_true(&self) {
        for id in self.failed.borrow().iter() {
            for answer in self.backend.answers(id) {
                let landed = Some(model::Ending::Released);
                assert_ne!(answer.release.ending, landed, "seed {}: {id}", self.seed);
            }
        }
    }
}

/// Returns how many actions failed, and how many executions finished.
async fn week(backend: &Backend, seed: u64) -> [usize; 2] {
    shop(backend);
    backend.world().function("smoke").run_time = HOOK_TIME;
    let week = Week {
        backend,
        seed,
        pipeline: Pipeline::new(backend),
        random: RefCell::new(Rng::with_seed(seed)),
        finished: RefCell::default(),
        failed: RefCell::default(),
    };
    let starts = (0..EXECUTIONS).map(|index| seconds(index * 700 + week.draw(700)));
    join_all(starts.map(|start| Box::pin(week.execute(start)))).await;
    // Until every late delivery has come.
    sleep(seconds(900)).await;
    backend.fall_quiet().await;
    week.check_hooks_never_overlap();
    week.check_each_job_has_one_answer();
    week.check_failures_are_true();
    [week.failed.take().len(), week.finished.take().len()]
}

#[test]
fn no_stage_succeeds_with_other_code_than_its_execution_carried_and_every_answer_is_true() {
    let mut failures = 0;
    let mut finished = 0;
    for seed in super::seeds(3) {
        let [failed, succeeded] = simulate(async |backend| week(&backend, seed).await);
        failures += failed;
        finished += succeeded;
    }
    assert!(
        failures > 0 && finished > 0,
        "{failures} failed and {finished} finished"
    );
}
