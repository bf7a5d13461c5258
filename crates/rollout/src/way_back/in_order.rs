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

/// The group whose jobs are being started.
#[derive(Default)]
struct Group {
    number: Option<u32>,
    unfinished: usize,
    in_vain_in_a_row: usize,
}

/// Runs `jobs`, at most `at_once` at a time. Each comes with its group, and a group starts when the one before it has
/// finished, fallen silent, or had the rest of its jobs put off until last. Every job runs to its end.
pub(super) async fn in_order<F: Future>(
    at_once: usize,
    jobs: impl Iterator<Item = (u32, F)>,
    was_in_vain: impl Fn(&F::Output) -> bool,
) -> Vec<F::Output> {
    let mut running = FuturesUnordered::new();
    let mut outcomes = Vec::new();
    let mut put_off = Vec::new();
    let mut current = Group::default();
    let mut silence = SILENCE;
    for (group, job) in jobs {
        let job = job.map(move |outcome| (group, outcome));
        let begins_a_group = current.number != Some(group);
        if !begins_a_group && current.in_vain_in_a_row >= IN_VAIN {
            put_off.push(job);
            continue;
        }
        let mut falls_silent_at = Instant::now() + silence;
        while running.len() >= at_once || (begins_a_group && current.unfinished > 0) {
            let finished = if running.len() >= at_once {
                running.next().await
            } else {
                timeout_at(falls_silent_at, running.next())
                    .await
                    .unwrap_or_default()
            };
            let Some((its_group, outcome)) = finished else {
                silence /= 2;
                break;
            };
            if current.number == Some(its_group) {
                current.unfinished -= 1;
                if was_in_vain(&outcome) {
                    current.in_vain_in_a_row += 1;
                } else {
                    current.in_vain_in_a_row = 0;
                    falls_silent_at = Instant::now() + silence;
                }
            }
            outcomes.push(outcome);
        }
        if begins_a_group {
            current = Group {
                number: Some(group),
                ..Group::default()
            };
        }
        current.unfinished += 1;
        running.push(job);
    }
    let mut put_off = put_off.into_iter();
    loop {
        let free_slots = at_once - running.len();
        running.extend(put_off.by_ref().take(free_slots));
        let Some((_, outcome)) = running.next().await else {
            return outcomes;
        };
        outcomes.push(outcome);
    }
}
