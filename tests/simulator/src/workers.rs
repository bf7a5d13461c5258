//! The worker function: processes that Lambda starts, keeps warm, times out and loses.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use model::{Release, Target};
use resources::StackResponder;
use rollout::{Error, Responder, Worker};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use crate::aws::{Cloud, Process};
use crate::backend::{Backend, releases};

/// Of the worker and of the front doors.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(900);

pub(crate) enum Failure {
    Transient,
    Crashed,
}

#[derive(Clone)]
pub struct Answered {
    pub at: Duration,
    pub release: Release,
}

#[derive(Default)]
pub(crate) struct Workers {
    warm: RefCell<Vec<(Worker<Asker>, Process)>>,
    busy: Cell<usize>,
    answers: Rc<RefCell<Vec<Answered>>>,
    pub invocations: Cell<usize>,
    pub time_spent: Cell<Duration>,
    pub longest: Cell<Duration>,
}

/// The product's own responder, with a note of each outcome that it is given.
struct Asker {
    stacks: StackResponder,
    cloud: Cloud,
    answers: Rc<RefCell<Vec<Answered>>>,
}

impl Responder for Asker {
    async fn validate(
        &self,
        release: &Release,
        manifest: &model::Manifest,
        target: &Target,
    ) -> Result<Option<model::Failure>, Error> {
        self.stacks.validate(release, manifest, target).await
    }

    async fn reply(&self, release: &Release, first: Option<&Target>) -> Result<(), Error> {
        self.answers.borrow_mut().push(Answered {
            at: self.cloud.world().now(),
            release: release.clone(),
        });
        self.stacks.reply(release, first).await
    }
}

impl Workers {
    pub fn are_idle(&self) -> bool {
        self.busy.get() == 0
    }

    pub fn answers(&self, id: &str) -> Vec<Answered> {
        self.answers
            .borrow()
            .iter()
            .filter(|answer| answer.release.id == id)
            .cloned()
            .collect()
    }
}

impl Backend {
    pub(crate) async fn invoke_worker(&self, event: Value) -> Result<Value, Failure> {
        let (workers, began) = (&self.shared.workers, Instant::now());
        workers.busy.update(|count| count + 1);
        let warm = workers.warm.borrow_mut().pop();
        let (worker, process) = match warm {
            Some(warm) => warm,
            None => self.cold_start().await,
        };
        let outcome = tokio::select! {
            biased;
            () = process.death() => None,
            () = sleep(TIMEOUT) => None,
            outcome = Box::pin(worker.handle(event, TIMEOUT)) => Some(outcome),
        };
        workers.busy.update(|count| count - 1);
        workers.invocations.update(|count| count + 1);
        workers.time_spent.update(|time| time + began.elapsed());
        workers.longest.update(|time| time.max(began.elapsed()));
        let outcome = outcome.ok_or(Failure::Crashed)?;
        workers.warm.borrow_mut().push((worker, process));
        outcome.map_err(|error| {
            if error.is_transient() {
                Failure::Transient
            } else {
                Failure::Crashed
            }
        })
    }

    async fn cold_start(&self) -> (Worker<Asker>, Process) {
        let process = Process::new(&self.cloud);
        let config = process.sdk_config_apart().await;
        let (aws, releases) = (self.aws(&config), releases(&config));
        let stacks = StackResponder {
            aws: aws.clone(),
            journal: releases.journal().clone(),
            sender: process.reply_sender(),
        };
        let asker = Asker {
            stacks,
            cloud: self.cloud.clone(),
            answers: self.shared.workers.answers.clone(),
        };
        (Worker::new(aws, releases, asker), process)
    }
}
