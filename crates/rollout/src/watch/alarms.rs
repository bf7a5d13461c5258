//! Reads the alarms of the targets that have been released so far.
//!
//! Each account and Region is read in a loop of its own, so one that hangs delays no other's alarm.

use std::cell::{Cell, RefCell};
use std::future::pending;
use std::time::Duration;

use futures::stream::FuturesUnordered;
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use model::{Failure, FailureCode, Place, Release, Target};
use operations::Alarm;
use tokio::sync::{Notify, Semaphore};
use tokio::time::timeout;

use super::reading::{alarms_of, persist_in};
use crate::context::{Context, Halt};
use crate::schedule::{self, POLL};

/// Reads further apart than this leave a gap, which does not count towards a wait.
const GAP: Duration = Duration::from_secs(15);
/// A change of state may show a little after the time that it bears.
const LAG: Duration = Duration::from_secs(5);
/// A round of a wait ends with a read, usually within this time, so it need not begin with one too.
const ABOUT_TO_ASK: Duration = Duration::from_millis(500);
const BATCHES_AT_ONCE: usize = 8;

#[derive(Default)]
pub(crate) struct Alarms {
    sites: Vec<Site>,
    /// How many targets `sites` covers.
    targets: u32,
    /// Once a fresh read is wanted, how many sites have yet to have one.
    stale: Cell<Option<usize>>,
    wanted: Notify,
    all_fresh: Notify,
    /// When alarms went unread, until that is recorded in the head.
    gap: Cell<Option<Gap>>,
}

#[derive(Clone, Copy)]
struct Gap {
    from: Timestamp,
    to: Timestamp,
}

/// The alarms that one target has in one account and Region.
struct Site {
    place: Place,
    names: Vec<String>,
    /// Nothing that they did before this counts.
    first_read_at: Timestamp,
    /// When the last good read began.
    read_at: Cell<Timestamp>,
    ignored: RefCell<Vec<String>>,
}

impl Alarms {
    /// Takes in the targets whose alarms count in this phase.
    pub async fn cover(&mut self, context: &Context<'_>) -> Result<(), Halt> {
        let end = schedule::watched(context.release).end;
        self.stale.set(None);
        if context.traffic().alarms.is_empty() || end == 0 {
            self.sites.clear();
            self.targets = 0;
            return Ok(());
        }
        let batches = stream::iter(schedule::batches(self.targets..end)).map(|batch| async move {
            let targets = context.releases.targets(&context.release.id, batch).await?;
            let sites = targets.iter().flat_map(|target| sites_of(context, target));
            Ok::<Vec<_>, Halt>(sites.collect())
        });
        self.sites
            .extend(batches.buffered(BATCHES_AT_ONCE).try_concat().await?);
        self.targets = end;
        Ok(())
    }

    /// Returns once [`Self::until_fired`], which must run beside it, has read every alarm anew.
    pub async fn read_afresh(&self) {
        self.stale.set(Some(self.sites.len()));
        self.wanted.notify_waiters();
        while self.stale.get() != Some(0) {
            self.all_fresh.notified().await;
        }
    }

    /// Notes in the head how far the alarms have been watched.
    pub fn record(&self, context: &Context<'_>, release: &mut Release) {
        let Some(read_at) = self.sites.iter().map(|site| site.read_at.get()).min() else {
            return;
        };
        if let Some(gap) = self.gap.take() {
            let recorded_until = release
                .watch
                .alarms_read_at
                .unwrap_or(release.since)
                .max(release.since);
            let unwatched = gap.to.duration_since(gap.from.max(recorded_until));
            release.watch.unwatched += Duration::try_from(unwatched).unwrap_or_default();
        }
        release.watch.alarms_read_at = Some(read_at.min(context.now()));
    }

    pub(super) async fn until_fired(&self, context: &Context<'_>) -> Failure {
        let slots = &Semaphore::new(platform::sockets::ALARMS);
        let loops = self
            .sites
            .iter()
            .map(|site| self.keep_reading(context, site, slots));
        match FuturesUnordered::from_iter(loops).next().await {
            Some(failure) => failure,
            None => pending().await,
        }
    }

    fn is_fresh_read_wanted(&self) -> bool {
        self.stale.get().is_some()
    }

    async fn keep_reading(&self, context: &Context<'_>, site: &Site, slots: &Semaphore) -> Failure {
        if context.release.phase.is_a_wait() && !self.is_fresh_read_wanted() {
            let _ = timeout(ABOUT_TO_ASK, self.wanted.notified()).await;
        }
        let mut is_fresh = false;
        loop {
            if is_fresh || !self.is_fresh_read_wanted() {
                let until_due = context.aws.clock().until(site.read_at.get() + POLL);
                let _ = timeout(until_due, self.wanted.notified()).await;
            }
            let was_wanted = self.is_fresh_read_wanted();
            let read = async || {
                let _slot = slots.acquire().await;
                self.read(context, site).await
            };
            if let Err(failure) = persist_in(context.aws, &site.place, read).await {
                return failure;
            }
            if was_wanted && !is_fresh {
                is_fresh = true;
                self.stale.update(|stale| stale.map(|stale| stale - 1));
                self.all_fresh.notify_one();
            }
        }
    }

    async fn read(&self, context: &Context<'_>, site: &Site) -> Result<(), Failure> {
        let began = context.now();
        let mut fired = Vec::new();
        for alarm in context.aws.alarms(&site.place, &site.names).await? {
            let label = context.aws.backend().label(&site.place, &alarm.name);
            if !alarm.firing {
                site.ignored
                    .borrow_mut()
                    .retain(|ignored| *ignored != label);
                if site.has_fired_unseen(context, &alarm).await? {
                    fired.push(format!("{label}, which has cleared since,"));
                }
            } else if !site.ignores(&label, &alarm) {
                fired.push(label);
            }
        }
        if !fired.is_empty() {
            let message = format!("alarm {} fired", fired.join(", "));
            return Err(Failure::new(FailureCode::Alarm, message));
        }
        let last_read = site.read_at.replace(began);
        if began > last_read + GAP {
            self.note_gap(Gap {
                from: last_read,
                to: began,
            });
        }
        Ok(())
    }

    fn note_gap(&self, new: Gap) {
        let known = self.gap.get().unwrap_or(new);
        self.gap.set(Some(Gap {
            from: known.from.min(new.from),
            to: known.to.max(new.to),
        }));
    }
}

impl Site {
    /// Whether the alarm has been firing ever since the release began.
    fn ignores(&self, label: &String, alarm: &Alarm) -> bool {
        self.ignored.borrow().contains(label) && alarm.changed_at <= Some(self.first_read_at)
    }

    /// Whether an alarm that is quiet now has fired since the last read.
    async fn has_fired_unseen(
        &self,
        context: &Context<'_>,
        alarm: &Alarm,
    ) -> Result<bool, Failure> {
        let since = (self.read_at.get() - LAG).max(self.first_read_at);
        if alarm.changed_at <= Some(since) {
            return Ok(false);
        }
        Ok(context.aws.has_fired(&self.place, alarm, since).await?)
    }
}

fn sites_of(context: &Context<'_>, target: &Target) -> Vec<Site> {
    let release = context.release;
    let site = |(place, names)| Site {
        place,
        names,
        first_read_at: target.alarms_read_at.unwrap_or(release.since),
        read_at: release.watch.alarms_read_at.unwrap_or(release.since).into(),
        ignored: target.ignored_alarms.clone().into(),
    };
    alarms_of(context.traffic(), target)
        .into_iter()
        .map(site)
        .collect()
}
