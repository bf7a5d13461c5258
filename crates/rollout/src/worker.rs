//! The reconciler: reads a release's record, does what is due, records it, and says when to call again.

use std::time::Duration;

use jiff::Timestamp;
use journal::{Event, Phase, Plan, Release, Stop, Stored, Target, keys};
use model::Traffic;
use operations::Aws;
use tokio::time::sleep;

use crate::execution::Tick;
use crate::round::{self, Turn};
use crate::schedule::{self, POLL};
use crate::summary::announce;
use crate::work::{Halt, Step, Work};
use crate::{Error, Releases};

/// A call adds about nine events to an execution's history, which may hold 25,000.
const TICKS_PER_EXECUTION: u32 = 1500;
/// How long one invocation goes on starting new work.
const STINT: Duration = Duration::from_secs(60);
/// Executions started to undo after one died, before the worker ends the release from the journal alone.
const RESCUES: u32 = 1;
/// As that, while the journal is unavailable. Each waits about 18 minutes for it.
const BLIND_RESCUES: u32 = 80;

/// Whoever waits for a release.
pub trait Caller {
    /// May refuse a release once its functions are known, before anything is written. `target` is its first.
    fn vet(&self, release: &Release, plan: &Plan, target: &Target) -> impl Future<Output = Result<(), String>>;

    /// Delivers the outcome of a release that is over. After an `Err` or a crash it is called again.
    fn answer(&self, release: &Release, plan: &Plan) -> impl Future<Output = Result<(), String>>;
}

pub struct Worker<C> {
    aws: Aws,
    releases: Releases,
    caller: C,
}

impl<C: Caller> Worker<C> {
    pub fn new(aws: Aws, releases: Releases, caller: C) -> Self {
        Self { aws, releases, caller }
    }

    /// One call from the state machine. `time_left` is what remains of the invocation.
    pub async fn step(&self, tick: Tick, time_left: Duration) -> Result<Tick, Error> {
        if tick.tick >= TICKS_PER_EXECUTION {
            self.releases.executions.start(&Tick::first(&tick.release, tick.run + 1, tick.rescues)).await?;
            return Ok(Tick { done: true, ..tick });
        }
        if tick.rescues > 0 && tick.tick == 0 {
            // The rescuer gives a better reason, if it can reach the journal.
            self.releases.stop(&tick.release, "the journal was unavailable for too long").await?;
        }
        let pause = self.advance(&tick.release, self.aws.clock().now() + time_left).await?;
        let wait = pause.unwrap_or_default().as_secs_f64().ceil() as u64;
        Ok(Tick { tick: tick.tick + 1, wait, done: pause.is_none(), ..tick })
    }

    /// Undoes and answers the release of an execution that ended as `status`: FAILED, TIMED_OUT or ABORTED.
    pub async fn rescue(&self, execution_name: &str, status: &str, time_left: Duration) -> Result<(), Error> {
        let Tick { release: id, run, rescues, .. } = Tick::of_execution(execution_name);
        let ends_at = self.aws.clock().now() + time_left;
        let successor = Tick::first(&id, run + 1, rescues + 1);
        match self.releases.status(&id).await {
            Ok(Release { phase: Phase::Done, .. }) | Err(Error::Unknown(_)) => return Ok(()),
            // Lambda would retry this event for only three minutes.
            Err(error) if error.is_transient() && rescues < BLIND_RESCUES => {
                return Ok(self.releases.executions.start(&successor).await?);
            }
            other => other?,
        };
        let reason = match status {
            "ABORTED" => format!("its execution {execution_name} was stopped"),
            _ => format!(
                "its worker kept failing, and execution {execution_name} ended as {status}; see the worker's logs"
            ),
        };
        self.releases.stop(&id, &reason).await?;
        if rescues < RESCUES {
            return Ok(self.releases.executions.start(&successor).await?);
        }
        self.releases.journal().modify(&keys::stop(&id), |stop: &mut Stop| stop.give_up = true).await?;
        while let Some(pause) = self.advance(&id, ends_at).await? {
            sleep(pause).await;
        }
        Ok(())
    }

    /// Returns the pause before the next call, or `None` when there is to be none.
    async fn advance(&self, id: &str, ends_at: Timestamp) -> Result<Option<Duration>, Error> {
        self.releases.journal().with_lease(&keys::worker_lease(id), Box::pin(self.reconcile(id, ends_at))).await?
    }

    async fn reconcile(&self, id: &str, ends_at: Timestamp) -> Result<Option<Duration>, Error> {
        let (journal, clock) = (self.releases.journal(), self.aws.clock());
        let mut release = journal.get(&keys::release(id)).await?.ok_or_else(|| Error::Unknown(id.to_owned()))?;
        let plan = self.releases.plan(id).await?;
        let all_at_once = Traffic::default();
        let traffic = if let Plan::Release(manifest) = &plan { &manifest.traffic } else { &all_at_once };
        let rest_at = clock.now() + STINT.min(clock.until(ends_at) / 2);
        if release.events == 0 {
            self.enter(&mut release, Phase::Expand, traffic).await?;
        }
        while release.phase != Phase::Done {
            let as_read = release.clone();
            let work = Work {
                aws: &self.aws,
                releases: &self.releases,
                release: &as_read,
                plan: &plan,
                traffic,
                rest_at,
                ends_at,
            };
            match self.watched_turn(&work, &mut release).await {
                Ok(Turn::More) => journal.save(&mut release).await?,
                Ok(Turn::Finished) => {
                    let next = schedule::next(&release, traffic);
                    self.enter(&mut release, next, traffic).await?;
                }
                Ok(Turn::Pause(pause)) => {
                    journal.save(&mut release).await?;
                    return Ok(Some(pause));
                }
                Err(Halt::Fail(reason) | Halt::Outage(reason)) => {
                    let Some(next) = schedule::retreat(&release) else { return Err(Error::Undelivered(reason)) };
                    match release.phase {
                        Phase::Undo { .. } | Phase::Settle => {
                            release.tally.warnings.push(format!("the undo was cut short: {reason}"))
                        }
                        Phase::Prune => release.tally.warnings.push(format!("pruning was cut short: {reason}")),
                        _ => release.failure = Some(reason),
                    }
                    self.enter(&mut release, next, traffic).await?;
                }
                Err(Halt::Wait(_)) => unreachable!("a turn makes every wait a pause"),
                Err(Halt::Rest) => return Ok(Some(Duration::ZERO)),
                Err(Halt::Broken(error)) => return Err(error),
            }
        }
        Ok(None)
    }

    /// Takes a turn unless the release is told to stop or runs late, which also drops a turn that is under way.
    async fn watched_turn(&self, work: &Work<'_>, release: &mut Release) -> Step<Turn> {
        work.check_time()?;
        check_may_go_on(work).await?;
        let watch = async {
            loop {
                sleep(POLL).await;
                // A journal that cannot be read is no reason to drop a hook; the lease sees to a lasting outage.
                if let Err(Halt::Fail(reason)) = check_may_go_on(work).await {
                    return Halt::Fail(reason);
                }
            }
        };
        tokio::select! {
            biased;
            turn = round::turn(work, &self.caller, release) => turn,
            halt = watch => Err(halt),
        }
    }

    /// The event goes first: if the head is not saved, the next attempt writes over it.
    async fn enter(&self, release: &mut Stored<Release>, phase: Phase, traffic: &Traffic) -> Result<(), Error> {
        let journal = self.releases.journal();
        (release.phase, release.since, release.visited, release.waiting_for) = (phase, self.aws.clock().now(), 0, None);
        if phase != Phase::Done {
            let event = Event { at: release.since, phase, text: announce(release, traffic) };
            journal.put(&keys::event(&release.id, release.events), &event).await?;
            release.events += 1;
            tracing::info!(
                release = release.id,
                origin = release.origin,
                "{}",
                event.text.lines().next().unwrap_or_default()
            );
        }
        Ok(journal.save(release).await?)
    }
}

async fn check_may_go_on(work: &Work<'_>) -> Step {
    let release = work.release;
    if schedule::retreat(release).is_none() {
        return Ok(());
    }
    if schedule::cutoff(release).is_some_and(|cutoff| work.now() >= cutoff) {
        return Err(Halt::Fail(
            "it could not finish inside ServiceTimeout. Raise that, or release from a pipeline".to_owned(),
        ));
    }
    let undoing = matches!(release.phase, Phase::Undo { .. } | Phase::Settle);
    match work.journal().get(&keys::stop(&release.id)).await? {
        Some(stop) if !undoing => Err(Halt::Fail(format!("the release was stopped: {}", stop.reason))),
        Some(stop) if stop.give_up => Err(Halt::Fail("its worker kept failing".to_owned())),
        _ => Ok(()),
    }
}
