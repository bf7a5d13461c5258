//! Publishes a release's events. The trail is the outbox: only what the journal holds is announced, and the release's
//! entry among the open ones says how far that has come. Whatever is cut short here, the patrol finishes.

use std::cell::{Cell, RefCell};
use std::pin::pin;
use std::time::Duration;

use jiff::Timestamp;
use journal::{Stored, keys};
use model::{AliasChange, Announcement, Ending, OpenRelease, Phase, Release};
use operations::{Aws, EVENTS_AT_ONCE};
use serde_json::Value;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};

use crate::execution::Outbox;
use crate::{Error, Releases};

/// The most of a pause that announcing may use.
const GRACE: Duration = Duration::from_secs(3);
/// As that, once the release is over.
const LAST_GRACE: Duration = Duration::from_secs(10);
/// A try whose reply is lost has delivered its events all the same, so each failure waits four times as long.
const FIRST_BACKOFF: Duration = Duration::from_secs(5);
const LONGEST_BACKOFF: Duration = Duration::from_secs(20 * 60);

/// Works beside one call of the worker.
#[derive(Default)]
pub(crate) struct Announcer {
    /// The release as last saved, until it is taken up.
    saved: RefCell<Option<Release>>,
    changed: Notify,
    outbox: Cell<Outbox>,
    closed: Cell<bool>,
}

/// One event that the bus is to have.
struct News {
    sequence: u32,
    at: Timestamp,
    detail: Value,
}

impl Announcer {
    /// `release` must be as the journal has it.
    pub fn note(&self, release: &Release) {
        // The first event waits until the aliases are known.
        let is_early =
            matches!(release.phase, Phase::Expand | Phase::Prepare) && release.held_up_by.is_none();
        let has_news = self.outbox.get().announced < release.news;
        if !is_early && (has_news || release.phase == Phase::Done) {
            self.saved.replace(Some(release.clone()));
            self.changed.notify_one();
        }
    }

    /// Announces while `work` runs, and then in the pause that it returns, which is shortened by as much. So a bus
    /// that hangs delays nothing.
    pub async fn beside(
        &self,
        aws: &Aws,
        releases: &Releases,
        outbox: Outbox,
        work: impl Future<Output = Result<Option<Duration>, Error>>,
    ) -> Result<(Option<Duration>, Outbox), Error> {
        self.outbox.set(outbox);
        let mut announcing = pin!(Box::pin(self.run(aws, releases)));
        let pause = tokio::select! {
            biased;
            pause = work => pause?,
            () = &mut announcing => unreachable!("it runs until it is closed"),
        };
        self.closed.set(true);
        self.changed.notify_one();
        let began = Instant::now();
        let grace = pause.map_or(LAST_GRACE, |pause| pause.min(GRACE));
        let _ = timeout(grace, announcing).await;
        let pause_left = pause.map(|pause| pause.saturating_sub(began.elapsed()));
        Ok((pause_left, self.outbox.get()))
    }

    async fn run(&self, aws: &Aws, releases: &Releases) {
        loop {
            match self.saved.take() {
                Some(release) => self.try_if_due(aws, releases, &release).await,
                None if self.closed.get() => return,
                None => self.changed.notified().await,
            }
        }
    }

    async fn try_if_due(&self, aws: &Aws, releases: &Releases, release: &Release) {
        let now = aws.clock().now();
        let outbox = self.outbox.get();
        let is_backing_off = outbox.announce_again_at.is_some_and(|due| now < due);
        if is_backing_off && release.phase != Phase::Done {
            return;
        }
        // It counts as failed from the start, as it may be dropped.
        let backoff =
            FIRST_BACKOFF.saturating_mul(4_u32.saturating_pow(outbox.failed_announcements));
        self.outbox.set(Outbox {
            failed_announcements: outbox.failed_announcements + 1,
            announce_again_at: Some(now + backoff.min(LONGEST_BACKOFF)),
            ..outbox
        });
        match catch_up(aws, releases, release).await {
            Ok(()) => self.outbox.set(Outbox {
                announced: release.events,
                ..Outbox::default()
            }),
            Err(error) => tracing::warn!("the events of release {} must wait: {error}", release.id),
        }
    }
}

async fn catch_up(aws: &Aws, releases: &Releases, release: &Release) -> Result<(), Error> {
    match releases.journal().get(&keys::open(&release.id)).await? {
        Some(entry) => announce(aws, releases, release, entry).await,
        None => Ok(()),
    }
}

/// Publishes what `entry` has not covered, and removes it if the release needs no more attention.
pub(crate) async fn announce(
    aws: &Aws,
    releases: &Releases,
    release: &Release,
    mut entry: Stored<OpenRelease>,
) -> Result<(), Error> {
    let is_settled = release.phase == Phase::Done && release.ending != Some(Ending::Stuck);
    let news = news_since(aws, releases, release, entry.announced).await?;
    for batch in news.chunks(EVENTS_AT_ONCE) {
        let events = batch.iter().map(|news| (news.at, &news.detail));
        let published = aws.publish_events(events).await;
        published.map_err(|error| Error::Undelivered(error.to_string()))?;
        entry.announced = batch[batch.len() - 1].sequence + 1;
        if !is_settled || entry.announced < release.news {
            releases.journal().save(&mut entry).await?;
        }
    }
    if is_settled {
        releases.journal().remove(entry).await?;
    }
    Ok(())
}

async fn news_since(
    aws: &Aws,
    releases: &Releases,
    release: &Release,
    announced: u32,
) -> Result<Vec<News>, Error> {
    if announced >= release.news {
        return Ok(Vec::new());
    }
    let (events, changes) = tokio::try_join!(
        releases.trail(release, announced),
        first_changes(releases, release)
    )?;
    let announcement = Announcement {
        release,
        backend: &aws.backend().name,
        command: &|arguments: &str| aws.backend().command(arguments),
        changes: &changes,
    };
    let news = (announced..).zip(&events).filter_map(|(sequence, event)| {
        let detail = announcement.detail(sequence, event)?;
        Some(News {
            sequence,
            at: event.at,
            detail,
        })
    });
    Ok(news.collect())
}

async fn first_changes(releases: &Releases, release: &Release) -> Result<Vec<AliasChange>, Error> {
    let all_targets = release.targets().end;
    let aliases_per_target = (release.counts.aliases / all_targets.max(1)).max(1);
    let wanted_targets = (Announcement::ALIASES as u32)
        .div_ceil(aliases_per_target)
        .min(all_targets);
    let targets = releases.targets(&release.id, 0..wanted_targets).await?;
    let mut changes: Vec<_> = targets
        .into_iter()
        .flat_map(|target| target.changes)
        .collect();
    // A message names only the first few.
    changes.sort_by_key(|change| !change.moves_traffic());
    changes.truncate(Announcement::ALIASES);
    Ok(changes)
}
