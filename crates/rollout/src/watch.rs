//! What may end a phase while it works: an alarm, an abort, or the deadline.
//!
//! Each account and Region is read in a loop of its own, so one that hangs delays no other's alarm.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::future::pending;
use std::time::Duration;

use futures::stream::FuturesUnordered;
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use journal::{Stored, keys};
use model::{Failure, FailureCode, Place, Release, Stop, Target, Traffic};
use operations::{Alarm, Aws};
use platform::Fault;
use tokio::sync::{Notify, Semaphore};
use tokio::time::{sleep, timeout};

use crate::context::{Context, Halt};
use crate::schedule::{self, BATCH, POLL};

/// A blip in CloudWatch should not undo a day's bake, but traffic cannot go unwatched for long.
const BLIND_FOR: Duration = Duration::from_secs(30);
const READ_LIMIT: Duration = Duration::from_secs(8);
/// Reads further apart than this leave a gap, which does not count towards a wait.
const GAP: Duration = Duration::from_secs(15);
/// A change of state may show a little after the time that it bears.
const LAG: Duration = Duration::from_secs(5);
/// A round of a wait ends with a read, usually within this time, so it need not begin with one too.
const ABOUT_TO_ASK: Duration = Duration::from_millis(500);

/// Fails if the release has been told to stop, or is out of time.
pub(crate) fn check_may_go_on(context: &Context<'_>, stop: Option<&Stop>) -> Result<(), Failure> {
    let release = context.release;
    if schedule::cutoff(release).is_some_and(|cutoff| context.now() >= cutoff) {
        return Err(out_of_time());
    }
    match stop.filter(|_| schedule::on_failure(release).is_some()) {
        Some(stop) if !schedule::is_going_back(release) => Err(stop.failure()),
        Some(stop) if stop.give_up => {
            Err(Failure::new(FailureCode::Lost, "its worker kept failing"))
        }
        Some(_) | None => Ok(()),
    }
}

fn out_of_time() -> Failure {
    Failure::new(
        FailureCode::Timeout,
        "it could not finish inside ServiceTimeout",
    )
    .advise("Raise that, or release from a pipeline")
}

/// Returns only when the phase must end.
pub(crate) async fn until_interrupted(context: &Context<'_>, alarms: &Alarms) -> Failure {
    let release = context.release;
    // The way back keeps its own time, so that it can record how far it came.
    if schedule::on_failure(release).is_none() || schedule::is_going_back(release) {
        return pending().await;
    }
    let stopped = async {
        loop {
            sleep(POLL).await;
            // A journal that cannot be read is no reason to drop a hook.
            if let Ok(Ok(Some(stop))) =
                timeout(POLL, context.journal().get(&keys::stop(&release.id))).await
            {
                return stop.failure();
            }
        }
    };
    let late = async {
        let Some(cutoff) = schedule::cutoff(release) else {
            return pending().await;
        };
        sleep(context.aws.clock().until(cutoff)).await;
        out_of_time()
    };
    tokio::select! {
        biased;
        failure = alarms.until_fired(context) => failure,
        failure = stopped => failure,
        failure = late => failure,
    }
}

/// Refuses to start while an alarm fires, or returns the alarms to ignore until they clear.
pub(crate) async fn check_at_start(
    aws: &Aws,
    traffic: &Traffic,
    target: &Target,
) -> Result<Vec<String>, Failure> {
    let mut firing = Vec::new();
    for (place, names) in alarms_of(traffic, target) {
        let subject = aws.backend().label(&place, "the alarms");
        let alarms = persist(aws, &subject, READ_LIMIT, async || {
            Ok(aws.alarms(&place, &names).await?)
        })
        .await?;
        firing.extend(
            alarms
                .iter()
                .filter(|alarm| alarm.firing)
                .map(|alarm| aws.backend().label(&place, &alarm.name)),
        );
    }
    if firing.is_empty() || traffic.ignore_alarms_at_start {
        return Ok(firing);
    }
    let message = format!(
        "alarm {} is in ALARM, so the release did not start",
        firing.join(", ")
    );
    Err(Failure::new(FailureCode::Alarm, message)
        .advise("For a hotfix, set IgnoreAlarmsAtStart: true"))
}

/// An alarm with a place of its own is the same for all targets, so only the first reads it.
fn alarms_of(traffic: &Traffic, target: &Target) -> BTreeMap<Place, Vec<String>> {
    let mut names: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for alarm in traffic
        .alarms
        .iter()
        .filter(|alarm| alarm.place.is_none() || target.index == 0)
    {
        names
            .entry(alarm.place.as_ref().unwrap_or(&target.place).clone())
            .or_default()
            .push(alarm.name.clone());
    }
    names
}

/// An alarm or a metric that cannot be read is no proof of health, so a lasting outage is a failure too.
/// Each read is cut off after `limit`.
pub(crate) async fn persist<T>(
    aws: &Aws,
    subject: &str,
    limit: Duration,
    read: impl AsyncFn() -> Result<T, Failure>,
) -> Result<T, Failure> {
    let until = aws.clock().now() + BLIND_FOR;
    loop {
        let outcome = timeout(limit, Box::pin(read())).await.unwrap_or_else(|_| {
            Err(Failure::new(
                FailureCode::Unavailable,
                format_args!("cannot read {subject}: CloudWatch does not answer"),
            ))
        });
        match outcome {
            Err(failure) if failure.may_pass() && aws.clock().now() < until => {
                sleep(Duration::from_secs(2)).await
            }
            outcome => return outcome,
        }
    }
}

/// The alarms of the targets that have been released so far.
#[derive(Default)]
pub(crate) struct Alarms {
    sites: Vec<Site>,
    /// How many targets `sites` covers.
    targets: u32,
    /// Once a fresh read is wanted, how many sites have yet to have one.
    stale: Cell<Option<usize>>,
    wanted: Notify,
    all_fresh: Notify,
    /// From when to when alarms went unread, until that is recorded in the head.
    gap: Cell<Option<(Timestamp, Timestamp)>>,
    warnings: RefCell<Vec<String>>,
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
    /// Takes in the targets whose alarms count in this phase. `at_hand` saves reading them again.
    pub async fn cover(
        &mut self,
        context: &Context<'_>,
        at_hand: &[Stored<Target>],
    ) -> Result<(), Halt> {
        let (release, end) = (context.release, schedule::watched(context.release).end);
        self.stale.set(None);
        if context.traffic().alarms.is_empty() || end == 0 {
            (self.sites, self.targets) = (Vec::new(), 0);
            return Ok(());
        }
        let sites_of = |target: &Target| {
            let first_read_at = target.alarms_read_at.unwrap_or(release.since);
            let read_at = release.watch.alarms_read_at.unwrap_or(release.since);
            let site = |(place, names)| Site {
                place,
                names,
                first_read_at,
                read_at: read_at.into(),
                ignored: target.ignored_alarms.clone().into(),
            };
            alarms_of(context.traffic(), target)
                .into_iter()
                .map(site)
                .collect::<Vec<_>>()
        };
        if at_hand
            .iter()
            .map(|target| target.index)
            .eq(self.targets..end)
        {
            self.sites
                .extend(at_hand.iter().flat_map(|target| sites_of(target)));
        } else {
            let pages =
                stream::iter((self.targets..end).step_by(BATCH as usize)).map(|first| async move {
                    let targets = context
                        .releases
                        .targets(&release.id, first..end.min(first + BATCH))
                        .await?;
                    Ok::<_, Halt>(targets.iter().flat_map(sites_of).collect::<Vec<_>>())
                });
            self.sites.extend(pages.buffered(8).try_concat().await?);
        }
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
        self.warnings
            .take()
            .into_iter()
            .for_each(|warning| release.counts.warnings.push_new(warning));
        let Some(read_at) = self.sites.iter().map(|site| site.read_at.get()).min() else {
            return;
        };
        let before = release
            .watch
            .alarms_read_at
            .unwrap_or(release.since)
            .max(release.since);
        if let Some((from, to)) = self.gap.take() {
            release.watch.unwatched +=
                Duration::try_from(to.duration_since(from.max(before))).unwrap_or_default();
        }
        release.watch.alarms_read_at = Some(read_at.min(context.now()));
    }

    async fn until_fired(&self, context: &Context<'_>) -> Failure {
        let slots = &Semaphore::new(platform::sockets::ALARMS);
        let mut loops: FuturesUnordered<_> = self
            .sites
            .iter()
            .map(|site| self.keep_reading(context, site, slots))
            .collect();
        match loops.next().await {
            Some(failure) => failure,
            None => pending().await,
        }
    }

    async fn keep_reading(&self, context: &Context<'_>, site: &Site, slots: &Semaphore) -> Failure {
        if context.release.phase.is_a_wait() && self.stale.get().is_none() {
            let _ = timeout(ABOUT_TO_ASK, self.wanted.notified()).await;
        }
        let mut fresh = false;
        loop {
            if fresh || self.stale.get().is_none() {
                let _ = timeout(
                    context.aws.clock().until(site.read_at.get() + POLL),
                    self.wanted.notified(),
                )
                .await;
            }
            let wanted = self.stale.get().is_some();
            let read = async || {
                let _slot = slots.acquire().await;
                self.read(context, site).await
            };
            let subject = context.aws.backend().label(&site.place, "the alarms");
            if let Err(failure) = persist(context.aws, &subject, READ_LIMIT, read).await {
                return failure;
            }
            if wanted && !fresh {
                fresh = true;
                self.stale.update(|stale| stale.map(|stale| stale - 1));
                self.all_fresh.notify_one();
            }
        }
    }

    async fn read(&self, context: &Context<'_>, site: &Site) -> Result<(), Failure> {
        let (began, mut fired) = (context.now(), Vec::new());
        for alarm in context.aws.alarms(&site.place, &site.names).await? {
            let label = context.aws.backend().label(&site.place, &alarm.name);
            if !alarm.firing {
                site.ignored
                    .borrow_mut()
                    .retain(|ignored| *ignored != label);
            }
            let ignored = site.ignored.borrow().contains(&label)
                && alarm.changed_at <= Some(site.first_read_at);
            if alarm.firing && !ignored {
                fired.push(label);
            } else if !alarm.firing && self.fired_unseen(context, site, &alarm).await? {
                fired.push(format!("{label}, which has cleared since,"));
            }
        }
        if !fired.is_empty() {
            return Err(Failure::new(
                FailureCode::Alarm,
                format_args!("alarm {} fired", fired.join(", ")),
            ));
        }
        let last = site.read_at.replace(began);
        if began > last + GAP {
            self.gap.update(|gap| {
                Some(gap.map_or((last, began), |(from, to)| (from.min(last), to.max(began))))
            });
        }
        Ok(())
    }

    /// Whether an alarm that is quiet now has fired since the last read.
    async fn fired_unseen(
        &self,
        context: &Context<'_>,
        site: &Site,
        alarm: &Alarm,
    ) -> Result<bool, Failure> {
        let since = (site.read_at.get() - LAG).max(site.first_read_at);
        if alarm.changed_at <= Some(since) {
            return Ok(false);
        }
        match context.aws.has_fired(&site.place, alarm, since).await {
            // A spoke role from before this call existed must not fail a release.
            Err(error) if error.fault() == Some(Fault::Denied) => {
                let alarm = context.aws.backend().label(&site.place, &alarm.name);
                self.warnings.borrow_mut().push(format!(
                    "alarm {alarm} changed state between two reads, and cloudwatch:DescribeAlarmHistory is denied, \
                     so it may have fired unseen. Deploy the current spoke-role.yaml"
                ));
                Ok(false)
            }
            fired => Ok(fired?),
        }
    }
}
