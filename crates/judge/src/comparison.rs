//! The old and the new version side by side, for a terminal or a log.

use std::cmp::Reverse;
use std::fmt::{self, Display};

use crate::evidence::{Counts, OPEN_MINUTES};
use crate::judgement::{Finding, Judgement};
use crate::words::{count, number, percent};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// Stands for a minute with no calls.
const GAP: char = '·';

/// Displays three lines for each function, the worst functions first.
pub struct Comparison<'a> {
    pub judgement: &'a Judgement<'a>,
    pub most_functions: usize,
    /// Whether to draw a bar for each of the newest minutes. Without them, the text is plain ASCII.
    pub plots: bool,
}

impl Comparison<'_> {
    fn function(&self, f: &mut fmt::Formatter<'_>, finding: &Finding) -> fmt::Result {
        let failed = |counts: &Counts| part(counts.errors, counts.calls);
        let slow = |counts: &Counts| part(counts.slow?[finding.limit], counts.timed);
        let (failed, slow) = (
            self.column(finding, "failed", failed),
            self.column(finding, "slow", slow),
        );
        let function = finding.function;
        let names =
            [("old", function.old_version), ("new", function.new_version)].map(|(age, version)| {
                version.map_or(age.to_owned(), |version| format!("{age} {version}"))
            });
        let width = names[0].len().max(names[1].len());
        writeln!(f, "{}: {}", function.key, finding.verdict)?;
        for (row, totals) in [finding.old, finding.new].iter().enumerate() {
            let line = format!(
                "  {:width$} {:>9} calls{}{}",
                names[row],
                number(totals.calls),
                failed[row],
                slow[row]
            );
            writeln!(f, "{line}")?;
        }
        Ok(())
    }

    /// The old and the new version's rate, each with its plot. Both plots have one scale, so that they compare.
    fn column(
        &self,
        finding: &Finding,
        label: &str,
        rate: impl Fn(&Counts) -> Option<f64>,
    ) -> [String; 2] {
        let (Some(old), Some(new)) = (rate(&finding.old), rate(&finding.new)) else {
            return Default::default();
        };
        let minutes = &finding.function.minutes;
        let minutes = minutes[minutes.len().saturating_sub(OPEN_MINUTES)..].iter();
        let rates: Vec<_> = minutes
            .map(|minute| [rate(&minute.old), rate(&minute.new)])
            .collect();
        let top = rates
            .iter()
            .flatten()
            .flatten()
            .copied()
            .fold(f64::MIN_POSITIVE, f64::max);
        let bar = |rate: f64| BARS[(rate / top * (BARS.len() - 1) as f64).round() as usize];
        [(0, old), (1, new)].map(|(row, total)| {
            let mut cell = format!(" {:>7} {label}", percent(total));
            if self.plots {
                cell.push(' ');
                cell.extend(rates.iter().map(|minute| minute[row].map_or(GAP, bar)));
            }
            cell
        })
    }
}

fn part(some: u64, all: u64) -> Option<f64> {
    (all > 0).then(|| some as f64 / all as f64)
}

impl Display for Comparison<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut findings: Vec<_> = self.judgement.functions.iter().collect();
        findings.sort_by_key(|finding| Reverse(finding.verdict));
        let (shown, hidden) = findings.split_at(self.most_functions.min(findings.len()));
        shown
            .iter()
            .try_for_each(|finding| self.function(f, finding))?;
        for alike in hidden.chunk_by(|a, b| a.verdict == b.verdict) {
            writeln!(
                f,
                "{}: {}",
                count(alike.len() as u64, "more function"),
                alike[0].verdict
            )?;
        }
        Ok(())
    }
}
