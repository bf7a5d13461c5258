//! Keeps the order of waves and ranks while that is cheap, and gives it up for one that hangs.

use std::time::Duration;

use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use tokio::time::{Instant, timeout_at};

/// How long a group may go without finishing a job before the next one starts anyway. It is halved each time that
/// happens, so all the groups together wait for less than twice this.
const SILENCE: Duration = Duration::from_secs(2);

/// Runs `jobs`, at most `at_once` at a time. Each comes with its group, and a group starts when the one before it has
/// finished or fallen silent. Every job that is started runs to its end.
pub(super) async fn in_order<F: Future>(at_once: usize, jobs: impl Iterator<Item = (u32, F)>) -> Vec<F::Output> {
    let (mut running, mut outcomes) = (FuturesUnordered::new(), Vec::new());
    let (mut current, mut unfinished, mut silence) = (None, 0, SILENCE);
    for (group, job) in jobs {
        let mut until = Instant::now() + silence;
        while running.len() >= at_once || (current != Some(group) && unfinished > 0) {
            let next = match running.len() >= at_once {
                true => Ok(running.next().await),
                false => timeout_at(until, running.next()).await,
            };
            let Ok(Some((its_group, outcome))) = next else {
                silence /= 2;
                break;
            };
            outcomes.push(outcome);
            if current == Some(its_group) {
                (unfinished, until) = (unfinished - 1, Instant::now() + silence);
            }
        }
        unfinished = if current == Some(group) { unfinished + 1 } else { 1 };
        current = Some(group);
        running.push(job.map(move |outcome| (group, outcome)));
    }
    outcomes.extend(running.map(|(_, outcome)| outcome).collect::<Vec<_>>().await);
    outcomes
}
