//! Shows a release's progress on standard error: a live panel on a terminal, plain lines anywhere else.

use std::collections::HashMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish};
use jiff::Timestamp;
use model::{AliasChange, Phase, Release, Target};
use rollout::Follower;
use text::printable;

use crate::backend::Backend;
use crate::output::note;
use crate::view;

/// Only so much of a wave is read on each poll, and shown in the panel.
const TARGETS_WATCHED: u32 = 20;
const PANEL_LINES: usize = 15;
/// How long the journal may be unavailable before following is given up.
const OUTAGE: Duration = Duration::from_secs(30 * 60);

/// Returns when the release is over.
pub async fn follow(id: &str, backend: &Backend) -> Result<()> {
    let panel = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    panel.enable_steady_tick(Duration::from_millis(120));
    let mut screen = Screen {
        panel,
        events: 0,
        shown: HashMap::new(),
        comparison: (None, String::new()),
    };
    let (mut follower, mut unread_since) = (Follower::new(&backend.releases, id), None);
    loop {
        match async { screen.show(&follower.next().await?, backend).await }.await {
            Ok(true) => return Ok(()),
            Ok(false) => unread_since = None,
            Err(error) if error.may_pass() && unread_since.is_none() => {
                screen.panel.suspend(|| {
                    note(&format!(
                        "The release goes on, but cannot be read just now: {error}"
                    ))
                });
                unread_since = Some(Instant::now());
            }
            Err(error)
                if error.may_pass()
                    && unread_since.is_some_and(|since| since.elapsed() < OUTAGE) => {}
            Err(error) => return Err(error.into()),
        }
    }
}

struct Screen {
    panel: ProgressBar,
    /// How many events have been shown.
    events: u32,
    /// Without a terminal, the last line printed about each subject.
    shown: HashMap<String, String>,
    /// The judge's latest look, which is known by when the next one is due.
    comparison: (Option<Timestamp>, String),
}

impl Screen {
    /// Returns whether the release is over.
    async fn show(&mut self, release: &Release, backend: &Backend) -> Result<bool, rollout::Error> {
        // The last event repeats the outcome.
        for event in backend
            .releases
            .trail(release, self.events)
            .await?
            .iter()
            .filter(|it| it.phase != Phase::Reply)
        {
            self.panel.suspend(|| note(&view::event_line(event)));
        }
        if let Some(gate) = release.gate().filter(|_| self.events < release.events) {
            let approve = backend.command(&gate.approval(&release.id));
            self.panel
                .suspend(|| note(&format!("  To let it go on: {approve}")));
        }
        self.events = release.events;
        if release.is_over() {
            return Ok(true);
        }
        let (wave, range) = watched(release);
        let targets = backend.releases.targets(&release.id, range.clone()).await?;
        for warning in targets
            .iter()
            .flat_map(|target| &target.changes)
            .flat_map(|change| &change.warning)
        {
            if self.shown.insert(warning.clone(), String::new()).is_none() {
                self.panel.suspend(|| note(&format!("Warning: {warning}")));
            }
        }
        if release.judged.is_some() && self.comparison.0 != release.watch.next_look {
            let text = view::comparison(
                &view::trials(&release.id, range, backend).await?,
                !self.panel.is_hidden(),
            );
            self.comparison = (release.watch.next_look, text.unwrap_or_default());
            if self.panel.is_hidden() {
                self.comparison
                    .1
                    .lines()
                    .for_each(|line| note(&format!("  {line}")));
            }
        }
        let aliases = aliases(&targets, backend);
        if self.panel.is_hidden() {
            let waiting = release
                .held_up_by
                .iter()
                .map(|reason| ("waiting:".to_owned(), reason.clone()));
            for (subject, state) in aliases.into_iter().chain(waiting) {
                if self.shown.insert(subject.clone(), state.clone()).as_ref() != Some(&state) {
                    note(&format!("  {subject} {state}"));
                }
            }
        } else {
            let comparison: String = self
                .comparison
                .1
                .lines()
                .map(|line| format!("\n  {line}"))
                .collect();
            self.panel.set_message(printable(
                &(panel_text(release, wave, &aliases) + &comparison),
            ));
        }
        Ok(false)
    }
}

/// The wave at work, and the first of its targets.
fn watched(release: &Release) -> (usize, Range<u32>) {
    let not_begun = matches!(
        release.phase,
        Phase::Expand | Phase::Prepare | Phase::Publish
    );
    let last = if not_begun {
        0
    } else {
        release.waves.len().saturating_sub(1)
    };
    let undone = if let Phase::Undo { wave } = release.phase {
        Some(wave)
    } else {
        None
    };
    let wave = release
        .phase
        .live_wave()
        .or(undone)
        .map_or(last, |wave| wave as usize);
    (
        wave,
        release
            .waves
            .get(wave)
            .map_or(0..0, |it| it.first..it.end.min(it.first + TARGETS_WATCHED)),
    )
}

fn aliases(targets: &[Target], backend: &Backend) -> Vec<(String, String)> {
    let changes = targets
        .iter()
        .flat_map(|target| &target.changes)
        .filter(|change| change.tracked.is_read());
    let describe = |change: &AliasChange| {
        let state = change
            .last_seen()
            .map_or("does not exist".to_owned(), |routing| {
                format!("is on {routing}")
            });
        (
            format!("{}: {}", view::function(change, backend), change.alias.name),
            state,
        )
    };
    changes.map(describe).collect()
}

fn panel_text(release: &Release, wave: usize, aliases: &[(String, String)]) -> String {
    let mut lines = vec![match release.waves.get(wave) {
        Some(it) if release.targets().end > 1 => {
            format!(
                "Wave {} of {}: {} of {} targets",
                wave + 1,
                release.waves.len(),
                it.end - it.first,
                release.targets().end
            )
        }
        _ => format!("Release {}", release.id),
    }];
    lines.extend(
        release
            .held_up_by
            .iter()
            .map(|reason| format!("  waiting: {reason}")),
    );
    lines.extend(
        aliases
            .iter()
            .take(PANEL_LINES)
            .map(|(alias, routing)| format!("  {alias} {routing}")),
    );
    if aliases.len() > PANEL_LINES {
        lines.push("  and more".to_owned());
    }
    lines.join("\n")
}
