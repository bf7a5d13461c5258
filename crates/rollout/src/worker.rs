//! The worker function: what it does for a call from the state machine, for an execution that has died, and on schedule.

use std::time::Duration;

use jiff::Timestamp;
use journal::keys;
use model::{Failure, Owner, Phase, Release, Stop, Target};
use operations::Aws;
use serde::Deserialize;
use serde_json::{Value, json};
use tracing::Instrument;

use crate::context::Call;
use crate::execution::State;
use crate::patrol::{Patrol, patrol};
use crate::session::Session;
use crate::{Error, Releases};

/// A call adds about nine events to an execution's history, which may hold 25,000.
const CALLS_PER_EXECUTION: u32 = 1500;
/// How long one invocation goes on starting new work.
const TIME_SLICE: Duration = Duration::from_secs(60);
/// Executions started to undo after one died, before the worker ends the release from the journal alone.
const RECOVERIES: u32 = 1;
/// As that, while the journal is unavailable. Each waits about 18 minutes for it.
const RECOVERIES_WITHOUT_JOURNAL: u32 = 80;

/// The worker's side of the front door that waits for a release.
pub trait Responder {
    /// May refuse a release once its functions are known, before anything is written.
    fn validate(
        &self,
        release: &Release,
        first: &Target,
    ) -> impl Future<Output = Result<Option<Failure>, Error>>;

    /// Delivers the outcome of a release that is over. After an `Err` or a crash it is called again.
    fn reply(
        &self,
        release: &Release,
        first: Option<&Target>,
    ) -> impl Future<Output = Result<(), Error>>;

    /// Drops the results that a resource's requests had before `before`, unless they are still its attributes.
    fn forget_results(
        &self,
        _resource: &Owner,
        _before: Timestamp,
    ) -> impl Future<Output = Result<(), Error>> {
        async { Ok(()) }
    }

    /// Is told after each patrol how many releases are stuck and not mended.
    fn report_stuck(&self, _count: usize) {}
}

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
        let call = Call {
            aws: &self.aws,
            releases: &self.releases,
            yield_at: now + TIME_SLICE.min(time_left / 2),
            ends_at: now + time_left,
            listening: Default::default(),
            announcer: Default::default(),
        };
        match serde_json::from_value(event).map_err(|_| Error::BadEvent)? {
            Event::Due(state) => match self
                .announcing(&call, state.announced, self.work(&call, &state))
                .await
            {
                // No retry or recovery could do anything for it.
                Err(error @ Error::Unknown(_)) => {
                    tracing::warn!("{error}");
                    Ok(json!(State {
                        done: true,
                        ..state
                    }))
                }
                pause => {
                    let (pause, announced) = pause?;
                    let wait = pause.unwrap_or_default().as_secs_f64().ceil() as u64;
                    Ok(json!(State {
                        tick: state.tick + 1,
                        wait,
                        done: pause.is_none(),
                        announced,
                        ..state
                    }))
                }
            },
            Event::Ended { detail } => {
                let span = tracing::info_span!(
                    "recovery",
                    execution = detail.name,
                    status = detail.status
                );
                let recovery = async { self.recover(&call, &detail).await.map(|()| None) };
                self.announcing(&call, 0, recovery)
                    .instrument(span)
                    .await
                    .map(|_| json!({"done": true}))
            }
            Event::Scheduled { patrol: settings } => {
                Box::pin(patrol(&call, &self.responder, &settings)).await;
                Ok(json!({"done": true}))
            }
        }
    }

    async fn announcing(
        &self,
        call: &Call<'_>,
        announced: u32,
        work: impl Future<Output = Result<Option<Duration>, Error>>,
    ) -> Result<(Option<Duration>, u32), Error> {
        call.announcer
            .beside(&self.aws, &self.releases, announced, Box::pin(work))
            .await
    }

    /// Returns the pause before the next call, or `None` when there is to be none.
    async fn work(&self, call: &Call<'_>, state: &State) -> Result<Option<Duration>, Error> {
        if state.tick >= CALLS_PER_EXECUTION {
            self.releases
                .executions
                .start(&State::first(&state.release, state.run + 1, state.rescues))
                .await?;
            return Ok(None);
        }
        if state.rescues > 0 && state.tick == 0 {
            // Whoever started this execution gave a better reason, if they could reach the journal.
            self.releases
                .record_stop(
                    &state.release,
                    Stop::lost("the journal was unavailable for too long"),
                )
                .await?;
        }
        self.under_lease(call, state).await
    }

    async fn under_lease(&self, call: &Call<'_>, state: &State) -> Result<Option<Duration>, Error> {
        let (lease, only_listening) = (keys::worker_lease(&state.release), || {
            call.listening.get() > 0
        });
        let session = Box::pin(Session::run(call, &self.responder, state));
        self.releases
            .journal()
            .with_lease(&lease, only_listening, session)
            .await?
    }

    /// Undoes and answers the release of an execution that ended early.
    async fn recover(
        &self,
        call: &Call<'_>,
        Execution { name, status }: &Execution,
    ) -> Result<(), Error> {
        let State {
            release: id,
            run,
            rescues,
            ..
        } = State::of_execution(name);
        let successor = State::first(&id, run + 1, rescues + 1);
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
        let stop = match status.as_str() {
            "ABORTED" => Stop::asked(format!("its execution {name} was stopped")),
            _ => Stop::lost(format!(
                "its worker kept failing, and execution {name} ended as {status}; see the worker's logs"
            )),
        };
        self.releases.record_stop(&id, stop).await?;
        if rescues < RECOVERIES {
            return Ok(self.releases.executions.start(&successor).await?);
        }
        self.releases
            .journal()
            .modify(&keys::stop(&id), |stop: &mut Stop| stop.give_up = true)
            .await?;
        while let Some(pause) = self.under_lease(call, &successor).await? {
            tokio::time::sleep(pause).await;
        }
        Ok(())
    }
}
