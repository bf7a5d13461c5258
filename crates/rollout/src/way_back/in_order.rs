//! Keeps the order of waves and ranks while that is cheap, and gives it up for one that hangs or keeps failing.

use std::time::Duration;

use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use tokio::time::{Instant, timeout_at};

/// How long a group may go without getting a job done before the next one starts anyway. It is halved each time that
/// happens, so all the groups together wait for less than twice this.
const SILENCE: Duration = Duration::from_secs(2);
/// Once so many of a group's jobs in a row were in vain, the rest would only keep the other groups waiting.
pub(super) const IN_VAIN: usize = 15;

/// Runs `jobs`, at most `at_once` at a time. Each comes with its group, and a group starts when the one before it has
/// finished, fallen silent, or had the rest of its jobs put off until last. Every job runs to its end.
pub(super) async fn in_order<F: Future>(
    at_once: usize,
    jobs: impl Iterator<Item = (u32, F)>,
    was_in_vain: impl Fn(&F::Output) -> bool,
) -> Vec<F::Output> {
    let (mut running, mut outcomes, mut put_off) =
        (FuturesUnordered::new(), Vec::new(), Vec::new());
    let (mut current, mut unfinished, mut in_vain, mut silence) = (None, 0, 0, SILENCE);
    for (group, job) in jobs {
        let job = job.map(move |outcome| (group, outcome));
        if current == Some(group) && in_vain >= IN_VAIN {
            put_off.push(job);
            continue;
        }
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
            if current == Some(its_group) {
                unfinished -= 1;
                (in_vain, until) = if was_in_vain(&outcome) {
                    (in_vain + 1, until)
                } else {
                    (0, Instant::now() + silence)
                };
            }
            outcomes.push(outcome);
        }
        (unfinished, in_vain) = if current == Some(group) {
            (unfinished + 1, in_vain)
        } else {
            (1, 0)
        };
        current = Some(group);
        running.push(job);
    }
    let mut put_off = put_off.into_iter();
    loop {
        running.extend(put_off.by_ref().take(at_once - running.len()));
        let Some((_, outcome)) = running.next().await else {
            return outcomes;
        };
        outcomes.push(outcome);
    }
}
