//! One call of the worker on one release: it does what is due, records it, and says when to call again.
//!
//! A phase goes over its targets in rounds, and a round takes them a batch at a time, so nothing here grows with the
//! fleet. The head is saved when a phase begins and when the call ends; work in between can always be done again.

use std::ops::Range;
use std::time::Duration;

use futures::future::{join_all, try_join_all};
use journal::{Stored, keys};
use model::{Failure, FailureCode, Fleet, Happening, Phase, Plan, Release, Stop, Target};
use tokio::time::timeout;

use crate::context::{Call, Context, Halt, side_by_side};
use crate::execution::State;
use crate::phases::{drift, expand, fleet_invoke, hooks, prepare, prune, publish, shift, unlock};
use crate::schedule::{self, BATCH, PATIENCE, POLL, Word};
use crate::watch::{self, Alarms};
use crate::{Error, Responder, analysis, steering, way_back};

/// How long an undo waits for the record of what was under way. Without it, the undo only has more to check.
const LAST_SAVE: Duration = Duration::from_secs(2);

pub(crate) struct Session<'a, R> {
    call: &'a Call<'a>,
    responder: &'a R,
    plan: &'a Plan,
    fleet: Option<Fleet>,
    release: Stored<Release>,
    /// As read when the phase began.
    stop: Option<Stop>,
    /// The targets last visited. The next phase of a small release finds its own here.
    batch: Vec<Stored<Target>>,
    alarms: Alarms,
}

enum Round {
    /// The phase needs another round after this pause.
    Again(Duration),
    Last,
}

impl<R: Responder> Session<'_, R> {
    /// Returns the pause before the next call, or `None` when there is to be none.
    pub async fn run(
        call: &Call<'_>,
        responder: &R,
        state: &State,
    ) -> Result<Option<Duration>, Error> {
        let (id, journal) = (&state.release, call.releases.journal());
        let (head, stop) = (keys::release(id), keys::stop(id));
        let fleet = async || journal.get_large(&keys::fleet(id)).await;
        // The first call is nearly always the one that needs the fleet.
        let early_fleet = async {
            if state.tick == 0 {
                Some(fleet().await)
            } else {
                None
            }
        };
        let (release, stop, plan, early_fleet) = tokio::join!(
            journal.get(&head),
            journal.get(&stop),
            call.releases.plan(id),
            early_fleet
        );
        let mut release = release?.ok_or_else(|| Error::Unknown(id.clone()))?;
        // An execution's first call takes the release over, from one that is lost or asleep.
        if state.tick > 0
            && release
                .execution
                .is_some_and(|execution| execution != state.run)
        {
            return Ok(None);
        }
        call.announcer.note(&release);
        release.execution = Some(state.run);
        let unsupported = model::check_features(&release.features, model::FEATURES).err();
        let plan = &if unsupported.is_some() {
            Plan::Release(Box::default())
        } else {
            plan?
        };
        let fleet = match early_fleet {
            _ if release.phase != Phase::Expand || unsupported.is_some() => None,
            Some(fleet) => fleet?,
            None => fleet().await?,
        };
        let stop = stop?.map(Stored::into_inner);
        let mut session = Session {
            call,
            responder,
            plan,
            fleet,
            release,
            stop,
            batch: Vec::new(),
            alarms: Alarms::default(),
        };
        if let Some(failure) = unsupported
            .filter(|_| !session.release.is_leaving() || session.release.phase == Phase::Expand)
        {
            session.fail(failure).await?;
        } else if session.release.is_way_back() && session.release.phase.live_wave().is_some() {
            // A backend of format 1 began this rollback as if it were a release.
            session.enter(schedule::undo_all(&session.release)).await?;
        }
        Box::pin(session.phases()).await
    }

    async fn phases(&mut self) -> Result<Option<Duration>, Error> {
        while self.release.phase != Phase::Done {
            let pause = match self.watched_round().await {
                Ok(Round::Last) => {
                    if let Some(what) = Happening::at_end_of_phase(&self.release, self.plan) {
                        self.release.record(self.call.aws.clock().now(), what);
                    }
                    self.enter(schedule::next(&self.release, self.plan)).await?;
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
            fleet,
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
            fleet: fleet.as_ref(),
        };
        watch::check_may_go_on(context, stop.as_ref())?;
        context.check_time()?;
        alarms.cover(context, batch).await?;
        let round = async {
            let words = [
                steering::heed(context, release).await?,
                Box::pin(analysis::heed(context, release)).await?,
            ];
            visit_all(context, *responder, release, batch, alarms).await?;
            end_round(context, release, alarms, words)
        };
        let outcome = tokio::select! {
            biased;
            outcome = round => outcome,
            failure = watch::until_interrupted(context, alarms) => Err(failure.into()),
        };
        alarms.record(context, release);
        if matches!(outcome, Err(Halt::Failed(_))) {
            let _ = timeout(
                LAST_SAVE,
                join_all(batch.iter_mut().map(|target| context.save(target))),
            )
            .await;
            batch.clear();
        }
        outcome
    }

    async fn fail(&mut self, failure: Failure) -> Result<(), Error> {
        let Some(next) = schedule::on_failure(&self.release) else {
            return Ok(());
        };
        let release = &mut *self.release;
        if matches!(release.phase, Phase::Undo { .. } | Phase::FinishUndo) {
            release
                .counts
                .warnings
                .push(format!("the undo was cut short: {failure}"));
        } else if release.phase == Phase::Prune {
            release
                .counts
                .warnings
                .push(format!("pruning was cut short: {failure}"));
        } else {
            release.failure = Some(failure);
        }
        self.enter(next).await
    }

    async fn enter(&mut self, phase: Phase) -> Result<(), Error> {
        let (release, now) = (&mut *self.release, self.call.aws.clock().now());
        release.begin(phase, now);
        if let Phase::Shift { wave, step } = phase
            && release.wave(wave).judged
        {
            analysis::note_shift(release, self.plan.traffic(), step, now);
        }
        if let Some(what) = Happening::at_start_of_phase(release, self.plan) {
            tracing::info!(release = release.id, origin = release.origin, "{what}");
            release.record(now, what);
        }
        let (journal, key) = (self.call.releases.journal(), keys::stop(&release.id));
        let may_stop = schedule::on_failure(release).is_some();
        let stop = async {
            if may_stop {
                journal.get(&key).await
            } else {
                Ok(None)
            }
        };
        let (saved, stop) = tokio::join!(self.save(), stop);
        saved?;
        self.stop = stop?.map(Stored::into_inner);
        Ok(())
    }

    /// The head carries its new events too, so the two can be written side by side and no event is lost.
    async fn save(&mut self) -> Result<(), Error> {
        let (journal, release) = (self.call.releases.journal(), &mut self.release);
        let events: Vec<_> = release
            .numbered_unwritten()
            .map(|(at, it)| (keys::event(&release.id, at), it.clone()))
            .collect();
        let events = try_join_all(
            events
                .iter()
                .map(|(key, event)| journal.put(key, event.clone())),
        );
        let (head, events) = tokio::join!(journal.save(release), events);
        head.and(events)?;
        release.unwritten.clear();
        self.call.announcer.note(release);
        Ok(())
    }
}

/// Changes `release` only between batches, so a round that is dropped leaves it whole.
async fn visit_all(
    context: &Context<'_>,
    responder: &impl Responder,
    release: &mut Release,
    batch: &mut Vec<Stored<Target>>,
    alarms: &Alarms,
) -> Result<(), Halt> {
    match release.phase {
        Phase::Expand => return expand::expand(context, release, batch).await,
        Phase::Reply => {
            load(context, batch, 0..release.targets().end.min(1)).await?;
            return Ok(responder
                .reply(release, batch.first().map(|target| &**target))
                .await?);
        }
        Phase::Wait { .. } | Phase::Bake { .. } if !drift::is_due(context) => {
            release.watch.aliases_read_at.get_or_insert(release.since);
            alarms.read_afresh().await;
            return Ok(());
        }
        Phase::Prepare | Phase::Undo { .. } | Phase::FinishUndo
            if schedule::is_going_back(release) =>
        {
            batch.clear();
            return way_back::round(context, release).await;
        }
        // `visit` names every phase.
        _ => {}
    }
    let all = schedule::targets(release);
    for first in (all.start + release.visited..all.end).step_by(BATCH as usize) {
        context.check_time()?;
        load(context, batch, first..all.end.min(first + BATCH)).await?;
        match side_by_side(
            batch
                .iter_mut()
                .map(|target| visit(context, responder, target)),
        )
        .await
        {
            Ok(()) => {}
            Err(Halt::NotReady(reason)) => _ = release.waiting_for.get_or_insert(reason),
            Err(halt) => return Err(halt),
        }
        batch
            .iter()
            .for_each(|target| count(context, release, target));
        release.visited += batch.len() as u32;
    }
    if release.phase.is_a_wait() {
        alarms.read_afresh().await;
        release.watch.aliases_read_at = Some(context.now());
    }
    Ok(())
}

async fn load(
    context: &Context<'_>,
    batch: &mut Vec<Stored<Target>>,
    wanted: Range<u32>,
) -> Result<(), Halt> {
    if !batch.iter().map(|target| target.index).eq(wanted.clone()) {
        *batch = context
            .releases
            .stored_targets(&context.release.id, wanted)
            .await?;
    }
    Ok(())
}

async fn visit(
    context: &Context<'_>,
    responder: &impl Responder,
    target: &mut Stored<Target>,
) -> Result<(), Halt> {
    let outcome = match context.release.phase {
        Phase::Prepare => Box::pin(prepare::prepare(context, responder, target)).await,
        Phase::Publish => Box::pin(publish::publish(context, target)).await,
        Phase::BeforeTraffic { .. } => Box::pin(hooks::before_traffic(context, target)).await,
        Phase::AfterTraffic { .. } => Box::pin(hooks::after_traffic(context, target)).await,
        Phase::Wait { .. } | Phase::Bake { .. } => Box::pin(drift::look(context, target)).await,
        Phase::Shift { step, .. } => Box::pin(shift::shift(context, target, step)).await,
        Phase::Verify => Box::pin(drift::verify(context, target)).await,
        Phase::Invoke => Box::pin(fleet_invoke::invoke(context, target)).await,
        Phase::Unlock => Box::pin(unlock::unlock(context, target)).await,
        Phase::Prune => Box::pin(prune::prune(context, target)).await,
        Phase::Expand | Phase::Undo { .. } | Phase::FinishUndo | Phase::Reply | Phase::Done => {
            Ok(())
        }
    };
    // A failure is reported first and saved afterwards, so that it does not wait for the journal.
    if !matches!(outcome, Err(Halt::Backend(_) | Halt::Failed(_))) {
        context.save(target).await?;
    }
    outcome
}

/// Carries over to the head what later phases need to know. Only a phase of a single round may add to a number.
fn count(context: &Context<'_>, release: &mut Release, target: &Target) {
    if matches!(release.phase, Phase::Prepare | Phase::Unlock) {
        let before = if target.index == 0 {
            0
        } else {
            release.counts.aliases
        };
        release.counts.aliases = before + target.changes.len() as u32;
    }
    if matches!(release.phase, Phase::Prepare | Phase::Publish) {
        let wave = &mut release.waves[target.wave as usize];
        wave.moves |= target.changes.iter().any(|change| change.moves_traffic());
        wave.splits |= target.changes.iter().any(|change| change.waits_for_steps());
        wave.judged |= target
            .changes
            .iter()
            .any(|change| change.analysis().is_some());
        release.counts.widest = release.counts.widest.max(target.changes.len() as u32);
    } else if release.phase == Phase::Unlock {
        unlock::count(context, &mut release.counts, target);
        fleet_invoke::count(context, &mut release.counts, target);
    } else if release.phase == Phase::Prune {
        prune::count(&mut release.counts, target);
    }
}

fn end_round(
    context: &Context<'_>,
    release: &mut Release,
    alarms: &Alarms,
    words: [Word; 2],
) -> Result<Round, Halt> {
    let now = context.now();
    release.visited = 0;
    alarms.record(context, release);
    if let Some(reason) = release.waiting_for.take() {
        if now > release.since + PATIENCE + schedule::time_to_write(release) * 4 {
            let minutes = PATIENCE.as_secs() / 60;
            return Err(Failure::new(
                FailureCode::Timeout,
                format_args!("{reason}, and still is after {minutes} minutes"),
            )
            .into());
        }
        let pause = if release.phase == Phase::FinishUndo {
            way_back::pause(release, now)
        } else {
            POLL
        };
        release.held_up_by = Some(reason);
        return Ok(Round::Again(pause));
    }
    let (poll, mut parting) = (schedule::poll(release, context.traffic(), now), Vec::new());
    for word in words {
        match word {
            Word::Stay(time) => return Ok(Round::Again(time.min(poll))),
            Word::Go(what) => parting.extend(what),
        }
    }
    release.held_up_by = None;
    let left = context
        .aws
        .clock()
        .until(schedule::wait_ends(release, context.traffic()));
    if !left.is_zero() {
        return Ok(Round::Again(left.min(poll)));
    }
    parting
        .into_iter()
        .for_each(|what| release.record(now, what));
    if release.phase == Phase::Unlock {
        release.ending = Some(release.earned_ending());
    }
    Ok(Round::Last)
}
