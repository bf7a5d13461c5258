//! One call of the worker on one release: it runs phase after phase, records each, and says when to call again.
//!
//! The head is saved when a phase begins and when the call ends. Work in between can always be done again.

use std::time::Duration;

use futures::future::{join_all, try_join_all};
use journal::{Stored, keys};
use model::{Failure, FailureCode, Happening, Phase, Plan, Release, Stop, Target};
use tokio::time::timeout;

use crate::context::{Context, Halt, WorkerCall};
use crate::execution::State;
use crate::round::{self, Round};
use crate::schedule::{self, POLL};
use crate::watch::{self, Alarms};
use crate::{Error, Responder, analysis};

/// How long an undo waits for the record of what was under way. Without it, the undo only has more to check.
const LAST_SAVE: Duration = Duration::from_secs(2);

pub(crate) struct Session<'a, R> {
    call: &'a WorkerCall<'a>,
    responder: &'a R,
    plan: &'a Plan,
    release: Stored<Release>,
    /// As read when the phase began.
    stop: Option<Stop>,
    /// The targets last visited. The next phase of a small release finds its own here.
    batch: Vec<Stored<Target>>,
    alarms: Alarms,
}

impl<R: Responder> Session<'_, R> {
    /// Returns the pause before the next call, or `None` when there is to be none.
    pub async fn run(
        call: &WorkerCall<'_>,
        responder: &R,
        state: &State,
    ) -> Result<Option<Duration>, Error> {
        let id = &state.release;
        let journal = call.releases.journal();
        let head_key = keys::release(id);
        let stop_key = keys::stop(id);
        let (release, stop, plan) = tokio::join!(
            journal.get(&head_key),
            journal.get(&stop_key),
            call.releases.plan(id)
        );
        let mut release = release?.ok_or_else(|| Error::Unknown(id.clone()))?;
        // An execution's first call takes the release over, from one that is lost or asleep.
        let is_replaced = release
            .execution
            .is_some_and(|execution| execution != state.run.number());
        if state.tick > 0 && is_replaced {
            return Ok(None);
        }
        call.announcer.note(&release);
        release.execution = Some(state.run.number());
        let (plan, unreadable) = match plan {
            // An undo needs nothing of the plan.
            Err(Error::Journal(error)) if error.is_unreadable_item() => {
                (Plan::Release(Box::default()), Some(error))
            }
            plan => (plan?, None),
        };
        let mut session = Session {
            call,
            responder,
            plan: &plan,
            release,
            stop: stop?.map(Stored::into_inner),
            batch: Vec::new(),
            alarms: Alarms::default(),
        };
        let needs_plan = session.release.phase == Phase::Expand || !session.release.is_leaving();
        if let Some(error) = unreadable
            && needs_plan
        {
            session.fail(unsupported(&error)).await?;
        }
        Box::pin(session.phases()).await
    }

    async fn phases(&mut self) -> Result<Option<Duration>, Error> {
        while self.release.phase != Phase::Done {
            let pause = match self.watched_round().await {
                Ok(Round::Last) => {
                    self.advance().await?;
                    continue;
                }
                Err(Halt::Failed(failure)) => {
                    self.fail(failure).await?;
                    continue;
                }
                Ok(Round::Again(pause)) => pause,
                Err(Halt::NotReady(_)) => POLL,
                Err(Halt::Yield) => Duration::ZERO,
                Err(Halt::Backend(error)) => return Err(error),
            };
            self.save().await?;
            return Ok(Some(pause));
        }
        Ok(None)
    }

    /// Does a round of the current phase, unless an alarm, an abort or the deadline ends it first.
    async fn watched_round(&mut self) -> Result<Round, Halt> {
        let Self {
            call,
            responder,
            plan,
            release,
            stop,
            batch,
            alarms,
        } = self;
        let as_begun = release.clone();
        let context = &Context {
            call,
            aws: call.aws,
            releases: call.releases,
            release: &as_begun,
            plan,
        };
        watch::check_may_go_on(context, stop.as_ref())?;
        context.check_time()?;
        alarms.cover(context).await?;
        let outcome = tokio::select! {
            biased;
            outcome = round::run(context, *responder, release, batch, alarms) => outcome,
            failure = watch::until_interrupted(context, alarms) => Err(failure.into()),
        };
        alarms.record(context, release);
        if matches!(outcome, Err(Halt::Failed(_))) {
            let saves = batch.iter_mut().map(|target| context.save(target));
            let _ = timeout(LAST_SAVE, join_all(saves)).await;
            batch.clear();
        }
        outcome
    }

    async fn advance(&mut self) -> Result<(), Error> {
        if let Some(what) = Happening::at_end_of_phase(&self.release, self.plan) {
            self.release.record(self.call.aws.clock().now(), what);
        }
        self.enter(schedule::next(&self.release, self.plan)).await
    }

    async fn fail(&mut self, failure: Failure) -> Result<(), Error> {
        let Some(next) = schedule::on_failure(&self.release) else {
            return Ok(());
        };
        let release = &mut *self.release;
        match release.phase {
            Phase::Undo { .. } | Phase::FinishUndo => {
                release
                    .counts
                    .warnings
                    .push(format!("the undo was cut short: {failure}"));
            }
            Phase::Prune => release
                .counts
                .warnings
                .push(format!("pruning was cut short: {failure}")),
            _ => release.fail(failure),
        }
        self.enter(next).await
    }

    async fn enter(&mut self, phase: Phase) -> Result<(), Error> {
        let now = self.call.aws.clock().now();
        let release = &mut *self.release;
        release.begin(phase, now);
        analysis::note_phase(release, self.plan.traffic(), now);
        if let Some(what) = Happening::at_start_of_phase(release, self.plan) {
            tracing::info!(release = release.id, origin = release.origin, "{what}");
            release.record(now, what);
        }
        self.save().await?;
        if schedule::on_failure(&self.release).is_some() {
            let stop = self
                .call
                .releases
                .journal()
                .get(&keys::stop(&self.release.id))
                .await?;
            self.stop = stop.map(Stored::into_inner);
        }
        Ok(())
    }

    /// The head carries its new events too, so the two can be written side by side and no event is lost.
    async fn save(&mut self) -> Result<(), Error> {
        let journal = self.call.releases.journal();
        let release = &mut self.release;
        let events: Vec<_> = release
            .numbered_unwritten()
            .map(|(index, event)| (keys::event(&release.id, index), event.clone()))
            .collect();
        let puts = events
            .iter()
            .map(|(key, event)| journal.put(key, event.clone()));
        let (head, events) = tokio::join!(journal.save(release), try_join_all(puts));
        head?;
        events?;
        release.unwritten.clear();
        self.call.announcer.note(release);
        Ok(())
    }
}

/// A plan with a key that this worker does not know must not be carried out in part.
fn unsupported(error: &journal::Error) -> Failure {
    let message = format!("the backend cannot read all of this release's plan: {error}");
    Failure::new(FailureCode::Unsupported, message).advise(
        "Upgrade the backend: deploy the template.yaml that came with your lambda-release command",
    )
}
