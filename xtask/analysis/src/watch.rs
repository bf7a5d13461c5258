//! Watches a simulated release for an hour after it has landed.

use judge::{Counts, Health, Landed, Minute, WATCH_EVERY};
use rand::rngs::SmallRng;

use crate::release::Release;
use crate::traffic::{Both, Traffic};

const WATCH_MINUTES: usize = 60;
const MINUTES_BETWEEN_LOOKS: usize = WATCH_EVERY.as_secs() as usize / 60;

#[derive(Clone, Copy, Default)]
pub struct Watched {
    pub suspect: bool,
    pub taken_back: bool,
    /// The minute of the release in which either first happened.
    pub first_alarm: Option<usize>,
}

/// `called_just_before` says of each function whether it had a call in the minute before the first shift.
pub fn watch<T: Traffic>(
    release: &mut Release<T>,
    called_just_before: &[bool],
    random: &mut SmallRng,
) -> Watched {
    let first_minute = release.happened[0].len();
    let functions = release.traffic.len() as u32;
    let mut watched = Watched::default();
    for _ in 0..WATCH_MINUTES / MINUTES_BETWEEN_LOOKS {
        for _ in 0..MINUTES_BETWEEN_LOOKS {
            release.pass_minute(1.0, random);
        }
        for (index, function) in release.evidence.functions.iter_mut().enumerate() {
            function.minutes = seen(&release.happened[index], random);
            let traffic = &release.traffic[index];
            let mut old_logs = None;
            if traffic.reads_logs() {
                let last_day = traffic.history().week.iter().rev().take(24 * 6);
                old_logs = Some(Counts {
                    logged: last_day.map(|period| period.calls as u64).sum(),
                    ..Counts::default()
                });
            }
            let landed = Landed {
                function,
                first_minute,
                old_worked_just_before: called_just_before[index],
                old_logs,
                start_failure: None,
                functions,
                overtime: false,
            };
            match landed.health() {
                Health::Unsuspected => {}
                Health::Suspect(_) => watched.suspect = true,
                Health::NeverWorked(_) => watched.taken_back = true,
            }
        }
        if watched.suspect || watched.taken_back {
            watched.first_alarm.get_or_insert(release.happened[0].len());
        }
        if watched.taken_back {
            break;
        }
    }
    watched
}

/// The newest minute has not arrived, and the one before is partial.
fn seen(happened: &[Both], random: &mut SmallRng) -> Vec<Minute> {
    let whole = happened.len() - 2;
    let partial = happened[whole].partial(random);
    let minutes = happened[..whole].iter().chain([&partial]);
    let minute = |both: &Both| Minute {
        weight: 1.0,
        new: both.new.counts,
        ..Minute::default()
    };
    minutes.map(minute).collect()
}
