//! One look of the watch at one target.

use std::time::Duration;

use jiff::Timestamp;
use journal::{Stored, keys};
use judge::{Health, Landed};
use model::{
    Ending, Failure, Phase, Release, Subject, Suspicion, Target, Trial, WatchEntry, Watched,
    WhenSuspect,
};
use operations::Aws;

use super::take_back::{self, Extent, Outcome};
use super::{is_watched, report};
use crate::analysis::metrics::{self, Asked, MINUTE, minute_of};
use crate::analysis::{facts, logs, trial};
use crate::context::WorkerCall;
use crate::{Error, Releases};

/// What stays the same throughout a look.
struct Look<'a> {
    aws: &'a Aws,
    releases: &'a Releases,
    release: &'a Release,
    entry: &'a WatchEntry,
    /// Since the release landed.
    elapsed: Duration,
}

/// Returns the pause before the next look, or `None` when the watch is over.
pub(super) async fn look(
    call: &WorkerCall<'_>,
    entry: &WatchEntry,
) -> Result<Option<Duration>, Error> {
    let release = call.releases.status(&entry.release).await?;
    if release.phase != Phase::Done {
        return Ok(Some(judge::WATCH_EVERY));
    }
    if release.ending != Some(Ending::Released) {
        return Ok(None);
    }
    let elapsed = call.aws.clock().now().duration_since(entry.landed);
    let look = Look {
        aws: call.aws,
        releases: call.releases,
        release: &release,
        entry,
        elapsed: elapsed.try_into().unwrap_or_default(),
    };
    let mut trial = look.open().await?;
    look.drop_moved(&mut trial).await?;
    look.read(&mut trial).await.map_err(unread)?;
    let mut pause: Option<Duration> = None;
    let mut trouble = None;
    for index in 0..trial.subjects.len() {
        match look.judge(&mut trial, index).await {
            Ok(own) => pause = pause.into_iter().chain(own).min(),
            Err(error) => trouble = Some(error),
        }
    }
    call.releases.journal().save(&mut trial).await?;
    trouble.map_or(Ok(pause), Err)
}

fn unread(failure: Failure) -> Error {
    Error::Undelivered(failure.to_string())
}

impl Look<'_> {
    /// The watch has a trial of its own, so that the canary's evidence stays as it was judged.
    async fn open(&self) -> Result<Stored<Trial>, Error> {
        let journal = self.releases.journal();
        let id = &self.release.id;
        let key = keys::watch(id, self.entry.target);
        if let Some(trial) = journal.get(&key).await? {
            return Ok(trial);
        }
        let canary = journal.get(&keys::trial(id, self.entry.target)).await?;
        let began = canary
            .as_ref()
            .map_or(self.release.started, |canary| canary.began);
        let target = self.target().await?;
        let changes = target.changes.iter().filter(|change| is_watched(change));
        let (mut trial, _) = trial::begin(self.aws, changes, 1.0, began)
            .await
            .map_err(unread)?;
        if self.release.targets().end > 1 {
            trial.evidence.target = Some(target.place.to_string());
        }
        let canary_minutes = canary.map(|canary| canary.evidence.minutes_so_far());
        trial.evidence.due_minutes = canary_minutes;
        Ok(journal.put(&key, trial).await?)
    }

    async fn target(&self) -> Result<Target, Error> {
        let index = self.entry.target;
        let mut targets = self
            .releases
            .targets(&self.release.id, index..index + 1)
            .await?;
        Ok(targets.remove(0))
    }

    /// A function's watch ends when a later release moves its alias.
    async fn drop_moved(&self, trial: &mut Trial) -> Result<(), Error> {
        for (subject, function) in trial::each(trial) {
            if subject.watched == Watched::Over {
                continue;
            }
            let record = self
                .releases
                .journal()
                .get(&keys::alias(&subject.alias))
                .await?;
            let expected = record.as_ref().and_then(|record| record.expected.as_ref());
            let live = expected.and_then(|expected| expected.routing.as_ref());
            if live.and_then(|routing| routing.version.parse().ok()) != function.new_version {
                end(subject, function);
            }
        }
        Ok(())
    }

    async fn read(&self, trial: &mut Trial) -> Result<(), Failure> {
        let minutes = trial::minutes_between(trial.began, self.aws.clock().now()) + 1;
        for (subject, function) in trial::each(trial) {
            if subject.watched != Watched::Over {
                function
                    .minutes
                    .resize(minutes as usize, judge::Minute::default());
            }
        }
        logs::read_landed(self.aws, trial).await;
        logs::read_old_versions(self.aws, trial).await;
        facts::note_other_aliases(self.aws, trial).await;
        let ask = |(subject, function): (&mut Subject, &mut judge::Function)| {
            let queries = match subject.watched {
                Watched::Unsuspected | Watched::Suspect => function.watch_queries(),
                Watched::Over => Vec::new(),
            };
            Asked::new(subject, function, queries)
        };
        let asked = trial::each(trial).map(ask).collect();
        let time = trial.began..trial.began + MINUTE * minutes;
        let answers = metrics::read(self.aws, asked, time, MINUTE).await?;
        for (function, answer) in trial.evidence.functions.iter_mut().zip(answers) {
            function.record_watch(answer.points());
        }
        Ok(())
    }

    /// Acts on one function's health. Returns the pause before it needs another look, if it does.
    async fn judge(&self, trial: &mut Trial, index: usize) -> Result<Option<Duration>, Error> {
        let subject = &trial.subjects[index];
        if subject.watched == Watched::Over {
            return Ok(None);
        }
        let function = &trial.evidence.functions[index];
        let watch_time = subject.settings.watch_time();
        let mut landed = Landed {
            function,
            first_minute: trial.evidence.due_minutes.unwrap_or(0) as usize,
            old_worked_just_before: false,
            old_logs: subject.logs.before,
            start_failure: subject.logs.start_failure.clone(),
            functions: trial.subjects.len() as u32 * self.release.targets().end,
            // The look that ends the watch comes up to a patrol late.
            overtime: self.elapsed > watch_time + judge::WATCH_EVERY,
        };
        if !landed.has_worked() && landed.health() != Health::Unsuspected {
            let worked = self
                .old_worked_just_before(subject, function, trial.began)
                .await;
            landed.old_worked_just_before = worked.map_err(unread)?;
        }
        let health = landed.health();
        let mut pause = judge::next_watch(self.elapsed, watch_time, landed.has_enough_calls());
        let goes_back_whole = subject.settings.when_suspect == WhenSuspect::Rollback;
        let watched = match health {
            Health::Unsuspected => subject.watched,
            Health::Suspect(reason) | Health::NeverWorked(reason)
                if goes_back_whole && !landed.overtime =>
            {
                self.act(trial, index, reason, Some(Extent::Release))
                    .await?
            }
            Health::Suspect(reason) => self.act(trial, index, reason, None).await?,
            Health::NeverWorked(reason) => {
                self.act(trial, index, reason, Some(Extent::Function))
                    .await?
            }
        };
        if watched == Watched::Over {
            pause = None;
        }
        trial.subjects[index].watched = watched;
        if pause.is_none() {
            end(
                &mut trial.subjects[index],
                &mut trial.evidence.functions[index],
            );
        }
        Ok(pause)
    }

    async fn old_worked_just_before(
        &self,
        subject: &Subject,
        function: &judge::Function,
        began: Timestamp,
    ) -> Result<bool, Failure> {
        let Some(first_called) = function.first_called() else {
            return Ok(false);
        };
        let end = minute_of(began) + MINUTE * first_called as u32;
        let asked = Asked::new(subject, function, function.old_version_queries());
        let answers = metrics::read(self.aws, vec![asked], end - MINUTE..end, MINUTE).await?;
        Ok(function.old_version_worked(answers[0].points()))
    }

    /// Announces the function as suspect, and takes back as much as `extent` says if nothing stands in the way.
    async fn act(
        &self,
        trial: &Trial,
        index: usize,
        reason: String,
        extent: Option<Extent>,
    ) -> Result<Watched, Error> {
        let subject = &trial.subjects[index];
        let function = &trial.evidence.functions[index];
        let key = &function.key;
        let mut news = match &trial.evidence.target {
            Some(place) => format!("In {place}, {key}: {reason}"),
            None => format!("{key}: {reason}"),
        };
        let mut watched = Watched::Suspect;
        let mut is_new = subject.watched == Watched::Unsuspected;
        if let Some(extent) = extent {
            let target = self.target().await?;
            let request = take_back::Request {
                release: self.release,
                target: &target,
                key,
                reason: &news,
                extent,
            };
            match take_back::start(self.aws, self.releases, request).await? {
                Outcome::Started(rollback) => {
                    news += &format!(" Rollback {rollback} takes it back.");
                    watched = Watched::Over;
                    is_new = true;
                }
                Outcome::Barred(obstacle) => {
                    news += &format!(" It is not taken back, as {obstacle}.");
                    watched = Watched::Over;
                    is_new = true;
                }
                Outcome::Postponed(obstacle) => {
                    news += &format!(" It is not taken back while {obstacle}.");
                }
            }
        }
        if is_new {
            let suspicion = Suspicion {
                release: self.release.id.clone(),
                version: function.new_version.unwrap_or_default().to_string(),
                reason,
            };
            report::mark(self.releases, &subject.alias, suspicion).await?;
            report::announce_suspect(self.aws, self.releases, &self.release.id, news).await?;
        }
        Ok(watched)
    }
}

fn end(subject: &mut Subject, function: &mut judge::Function) {
    subject.watched = Watched::Over;
    function.minutes.clear();
}
