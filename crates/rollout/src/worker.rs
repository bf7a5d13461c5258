//! The worker function: what it does for a call from the state machine, for an execution that has died, and on schedule.

use std::time::Duration;

use journal::keys;
use model::{Phase, Release, Stop};
use operations::Aws;
use serde::Deserialize;
use serde_json::{Value, json};
use tracing::Instrument;

use crate::context::WorkerCall;
use crate::execution::{Outbox, State};
use crate::patrol::{Patrol, patrol};
use crate::session::Session;
use crate::{Error, Releases, Responder};

/// A call adds about nine events to an execution's history, which may hold 25,000.
const CALLS_PER_EXECUTION: u32 = 1500;
/// How long one invocation goes on starting new work.
const TIME_SLICE: Duration = Duration::from_secs(60);
/// Executions started to undo after one died, before the worker ends the release from the journal alone.
const RECOVERIES: u32 = 1;
/// As that, while the journal is unavailable. Each waits about 18 minutes for it.
const RECOVERIES_WITHOUT_JOURNAL: u32 = 80;

pub struct Worker<R> {
    aws: Aws,
    releases: Releases,
    responder: R,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Event {
    Due(State),
    Ended { detail: Execution },
    Scheduled { patrol: Patrol },
}

#[derive(Deserialize)]
struct Execution {
    name: String,
    /// FAILED, TIMED_OUT or ABORTED.
    status: String,
}

impl<R: Responder> Worker<R> {
    pub fn new(aws: Aws, releases: Releases, responder: R) -> Self {
        Self {
            aws,
            releases,
            responder,
        }
    }

    /// Handles one invocation. `time_left` is what remains of it.
    pub async fn handle(&self, event: Value, time_left: Duration) -> Result<Value, Error> {
        let now = self.aws.clock().now();
        let call = WorkerCall {
            aws: &self.aws,
            releases: &self.releases,
            yield_at: now + TIME_SLICE.min(time_left / 2),
            ends_at: now + time_left,
            listening: Default::default(),
            announcer: Default::default(),
        };
        match serde_json::from_value(event).map_err(|_| Error::BadEvent)? {
            Event::Due(state) => return Ok(json!(self.tick(&call, state).await?)),
            Event::Ended { detail } => {
                let span = tracing::info_span!(
                    "recovery",
                    execution = detail.name,
                    status = detail.status
                );
                let recovery = async {
                    self.recover(&call, &detail).await?;
                    Ok(None)
                };
                self.announcing(&call, Outbox::default(), recovery)
                    .instrument(span)
                    .await?;
            }
            Event::Scheduled { patrol: settings } => {
                Box::pin(patrol(&call, &self.responder, &settings)).await
            }
        }
        Ok(json!({"done": true}))
    }

    /// Gives the state machine's next state.
    async fn tick(&self, call: &WorkerCall<'_>, state: State) -> Result<State, Error> {
        let (pause, outbox) = match self
            .announcing(call, state.outbox, self.work(call, &state))
            .await
        {
            // No retry or recovery could do anything for it.
            Err(error @ Error::Unknown(_)) => {
                tracing::warn!("{error}");
                return Ok(State {
                    done: true,
                    ..state
                });
            }
            outcome => outcome?,
        };
        Ok(State {
            tick: state.tick + 1,
            wait: pause.unwrap_or_default().as_secs_f64().ceil() as u64,
            done: pause.is_none(),
            outbox,
            ..state
        })
    }

    async fn announcing(
        &self,
        call: &WorkerCall<'_>,
        outbox: Outbox,
        work: impl Future<Output = Result<Option<Duration>, Error>>,
    ) -> Result<(Option<Duration>, Outbox), Error> {
        call.announcer
            .beside(&self.aws, &self.releases, outbox, Box::pin(work))
            .await
    }

    /// Returns the pause before the next call, or `None` when there is to be none.
    async fn work(&self, call: &WorkerCall<'_>, state: &State) -> Result<Option<Duration>, Error> {
        if state.tick >= CALLS_PER_EXECUTION {
            let successor = State::first(&state.release, state.run.successor(), state.rescues);
            self.releases.executions.start(&successor).await?;
            return Ok(None);
        }
        if state.rescues > 0 && state.tick == 0 {
            // Whoever started this execution gave a better reason, if they could reach the journal.
            let stop = Stop::lost("the journal was unavailable for too long");
            self.releases.record_stop(&state.release, stop).await?;
        }
        self.under_lease(call, state).await
    }

    async fn under_lease(
        &self,
        call: &WorkerCall<'_>,
        state: &State,
    ) -> Result<Option<Duration>, Error> {
        let lease = keys::worker_lease(&state.release);
        let only_listening = || call.listening.get() > 0;
        let session = Box::pin(Session::run(call, &self.responder, state));
        self.releases
            .journal()
            .with_lease(&lease, only_listening, session)
            .await?
    }

    /// Undoes and answers the release of an execution that ended early.
    async fn recover(&self, call: &WorkerCall<'_>, execution: &Execution) -> Result<(), Error> {
        let State {
            release: id,
            run,
            rescues,
            ..
        } = State::of_execution(&execution.name);
        let successor = State::first(&id, run.successor(), rescues + 1);
        match self.releases.status(&id).await {
            Ok(Release {
                phase: Phase::Done, ..
            })
            | Err(Error::Unknown(_)) => return Ok(()),
            // Lambda would retry this event for only three minutes.
            Err(error) if error.is_transient() && rescues < RECOVERIES_WITHOUT_JOURNAL => {
                return Ok(self.releases.executions.start(&successor).await?);
            }
            other => other?,
        };
        self.releases.record_stop(&id, execution.stop()).await?;
        if rescues < RECOVERIES {
            return Ok(self.releases.executions.start(&successor).await?);
        }
        let give_up = |stop: &mut Stop| stop.give_up = true;
        self.releases
            .journal()
            .modify(&keys::stop(&id), give_up)
            .await?;
        while let Some(pause) = self.under_lease(call, &successor).await? {
            tokio::time::sleep(pause).await;
        }
        Ok(())
    }
}

impl Execution {
    fn stop(&self) -> Stop {
        let Self { name, status } = self;
        if status == "ABORTED" {
            return Stop::asked(format!("its execution {name} was stopped"));
        }
        Stop::lost(format!(
            "its worker kept failing, and execution {name} ended as {status}; see the worker's logs"
        ))
    }
}
