//! Shows a release's progress on standard error: a live panel on a terminal, plain lines anywhere else.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish};
use jiff::Timestamp;
use model::{AliasChange, Event, Happening, Phase, Release, in_words};
use rollout::Follower;
use rollout::operator::{Operator, Result};
use text::printable;

use crate::output::note;
use crate::view;

/// Only so much of a wave is read on each poll, and shown in the panel.
const TARGETS_WATCHED: u32 = 20;
const PANEL_LINES: usize = 15;
const REDRAW: Duration = Duration::from_millis(120);
/// How long the journal may be unavailable before following is given up.
const OUTAGE: Duration = Duration::from_secs(30 * 60);

/// Returns when the release is over.
pub async fn follow(id: &str, operator: &Operator) -> Result<()> {
    let mut screen = Screen::new(operator);
    let mut follower = Follower::new(operator.releases(), id);
    let mut unread_since = None;
    loop {
        let shown = async {
            let release = follower.next().await?;
            screen.show(&release).await?;
            Result::Ok(release.is_over())
        };
        match shown.await {
            Ok(true) => return Ok(()),
            Ok(false) => unread_since = None,
            Err(error) if !error.may_pass() => return Err(error),
            Err(error) => match unread_since {
                None => {
                    screen.print(&format!(
                        "The release goes on, but cannot be read just now: {error}"
                    ));
                    unread_since = Some(Instant::now());
                }
                Some(since) if since.elapsed() >= OUTAGE => return Err(error),
                Some(_) => {}
            },
        }
    }
}

struct Screen<'a> {
    operator: &'a Operator,
    panel: ProgressBar,
    /// How many events have been shown.
    events: u32,
    warnings: HashSet<String>,
    /// Without a terminal, the last line printed about each subject.
    states: HashMap<String, String>,
    /// The judge's latest look is known by when the next one is due.
    next_look: Option<Timestamp>,
    comparison: String,
    /// When the wait that the last event began is over.
    wait_ends: Option<Timestamp>,
}

/// One line of the panel.
struct State {
    subject: String,
    words: String,
}

impl<'a> Screen<'a> {
    fn new(operator: &'a Operator) -> Self {
        let panel = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
        panel.enable_steady_tick(REDRAW);
        Self {
            operator,
            panel,
            events: 0,
            warnings: HashSet::new(),
            states: HashMap::new(),
            next_look: None,
            comparison: String::new(),
            wait_ends: None,
        }
    }

    fn print(&self, line: &str) {
        self.panel.suspend(|| note(line));
    }

    async fn show(&mut self, release: &Release) -> Result<()> {
        self.print_new_events(release).await?;
        if release.is_over() {
            return Ok(());
        }
        let wave = wave_at_work(release);
        let watched = first_targets(release, wave);
        let targets = self
            .operator
            .releases()
            .targets(&release.id, watched.clone())
            .await?;
        let changes: Vec<_> = targets.iter().flat_map(|target| &target.changes).collect();
        for warning in changes.iter().flat_map(|change| &change.warning) {
            if self.warnings.insert(warning.clone()) {
                self.print(&format!("Warning: {warning}"));
            }
        }
        self.update_comparison(release, watched).await?;
        let states = self.states_of(release, &changes);
        if self.panel.is_hidden() {
            self.print_changed(states);
        } else {
            let mut heading = heading(release, wave);
            if let Some(left) = self.time_left(release) {
                heading += &format!(": {} left", in_words(left));
            }
            self.draw(heading, &states);
        }
        Ok(())
    }

    async fn print_new_events(&mut self, release: &Release) -> Result<()> {
        for event in self.operator.trail(release, self.events).await? {
            if let Some(end) = end_of_wait(&event) {
                self.wait_ends = Some(end);
            }
            // The last event repeats the outcome.
            if event.phase != Phase::Reply {
                self.print(&view::event_line(&event));
            }
        }
        if self.events < release.events
            && let Some(gate) = release.gate()
        {
            let approve = self.operator.command(&gate.approval(&release.id));
            self.print(&format!("  To let it go on: {approve}"));
        }
        self.events = release.events;
        Ok(())
    }

    async fn update_comparison(&mut self, release: &Release, targets: Range<u32>) -> Result<()> {
        if release.judged.is_none() || self.next_look == release.watch.next_look {
            return Ok(());
        }
        let trials = self.operator.trials(&release.id, targets).await?;
        let plots = !self.panel.is_hidden();
        self.comparison = view::comparison(&trials, plots).unwrap_or_default();
        self.next_look = release.watch.next_look;
        if self.panel.is_hidden() {
            for line in self.comparison.lines() {
                note(&format!("  {line}"));
            }
        }
        Ok(())
    }

    fn states_of(&self, release: &Release, changes: &[&AliasChange]) -> Vec<State> {
        let mut states = Vec::new();
        if let Some(reason) = &release.held_up_by {
            states.push(State {
                subject: "waiting:".to_owned(),
                words: reason.to_string(),
            });
        }
        // Until its version is chosen, nobody knows whether an alias moves.
        for change in changes.iter().filter(|change| change.moves_traffic()) {
            let function = self.operator.function_label(&change.alias);
            states.push(State {
                subject: format!("{function}: {}", change.alias.name),
                words: match change.last_seen() {
                    Some(routing) => format!("is on {routing}"),
                    None => "does not exist".to_owned(),
                },
            });
        }
        let staying = changes.iter().filter(|change| view::stays(change)).count();
        if staying > 0 && release.phase != Phase::Publish {
            states.push(State {
                subject: "staying:".to_owned(),
                words: text::counted(staying, "alias", "aliases"),
            });
        }
        states
    }

    fn time_left(&self, release: &Release) -> Option<Duration> {
        if !release.phase.is_a_wait() {
            return None;
        }
        let end = self.wait_ends? + release.watch.unwatched;
        let seconds = self.operator.aws().clock().until(end).as_secs();
        if seconds == 0 {
            return None;
        }
        Some(Duration::from_secs(seconds))
    }

    fn print_changed(&mut self, states: Vec<State>) {
        for State { subject, words } in states {
            if self.states.get(&subject) != Some(&words) {
                note(&format!("  {subject} {words}"));
                self.states.insert(subject, words);
            }
        }
    }

    fn draw(&self, heading: String, states: &[State]) {
        let mut lines = vec![heading];
        for State { subject, words } in states.iter().take(PANEL_LINES) {
            lines.push(format!("  {subject} {words}"));
        }
        if states.len() > PANEL_LINES {
            lines.push(format!("  and {} more", states.len() - PANEL_LINES));
        }
        // The spinner takes two columns of the first line.
        let columns = usize::from(console::Term::stderr().size().1).saturating_sub(2);
        let wrapping = textwrap::Options::new(columns)
            .subsequent_indent("    ")
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        for line in self.comparison.lines() {
            lines.push(format!("  {line}"));
        }
        let text = textwrap::fill(&printable(&lines.join("\n")), wrapping);
        self.panel.set_message(text);
    }
}

fn end_of_wait(event: &Event) -> Option<Timestamp> {
    match event.what {
        Happening::Waiting { time, .. }
        | Happening::Baking { time, .. }
        | Happening::AwaitingApproval { time, .. } => Some(event.at + time),
        // The judge's last look has no set time.
        Happening::AwaitingMetrics { .. } => Some(event.at),
        _ => None,
    }
}

fn wave_at_work(release: &Release) -> usize {
    if let Some(wave) = release.phase.live_wave() {
        return wave as usize;
    }
    match release.phase {
        Phase::Expand | Phase::Prepare | Phase::Publish => 0,
        Phase::Undo { wave } => wave as usize,
        _ => release.waves.len().saturating_sub(1),
    }
}

fn first_targets(release: &Release, wave: usize) -> Range<u32> {
    match release.waves.get(wave) {
        Some(wave) => wave.first..wave.end.min(wave.first + TARGETS_WATCHED),
        None => 0..0,
    }
}

fn heading(release: &Release, index: usize) -> String {
    let targets = release.targets().len();
    match release.waves.get(index) {
        Some(wave) if targets > 1 => format!(
            "Wave {} of {}: {} of {targets} targets",
            index + 1,
            release.waves.len(),
            wave.targets().len()
        ),
        _ => format!("Release {}", release.id),
    }
}
