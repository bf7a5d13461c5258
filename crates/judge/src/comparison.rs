//! The old and the new version side by side, for a terminal or a log.

use std::cmp::Reverse;
use std::fmt::{self, Display};

use crate::counts::Counts;
use crate::evidence::OPEN_MINUTES;
use crate::judgement::{Finding, Judgement, Verdict};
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
        let limit = finding.limit();
        let mut columns = vec![
            self.column(finding, "failed", |counts| {
                part(counts.errors, counts.calls)
            }),
            self.column(finding, "slow", |counts| {
                part(counts.slow?[limit], counts.timed)
            }),
        ];
        if finding.old.threw > 0 || finding.new.threw > 0 {
            columns.push(self.column(finding, "threw", |counts| {
                part(counts.threw, counts.calls_seen())
            }));
        }
        let function = finding.function;
        let names = [
            name("old", function.old_version),
            name("new", function.new_version),
        ];
        let width = names[0].len().max(names[1].len());
        writeln!(
            f,
            "{}: {}{}",
            function.key,
            finding.verdict,
            clearance(finding)
        )?;
        for (row, totals) in [finding.old, finding.new].iter().enumerate() {
            let calls = number(totals.calls_seen());
            write!(f, "  {:width$} {calls:>9} calls", names[row])?;
            for column in &columns {
                f.write_str(&column[row])?;
            }
            writeln!(f)?;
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
        let newest = &minutes[minutes.len().saturating_sub(OPEN_MINUTES)..];
        let old_rates: Vec<_> = newest.iter().map(|minute| rate(&minute.old)).collect();
        let new_rates: Vec<_> = newest.iter().map(|minute| rate(&minute.new)).collect();
        let all_rates = old_rates.iter().chain(&new_rates).flatten();
        let top = all_rates.copied().fold(f64::MIN_POSITIVE, f64::max);
        let bar = |rate: f64| BARS[(rate / top * (BARS.len() - 1) as f64).round() as usize];
        let cell = |total: f64, rates: &[Option<f64>]| {
            let mut cell = format!(" {:>7} {label}", percent(total));
            if self.plots {
                cell.push(' ');
                cell.extend(rates.iter().map(|rate| rate.map_or(GAP, bar)));
            }
            cell
        };
        [cell(old, &old_rates), cell(new, &new_rates)]
    }
}

/// How far Auto is with the function.
fn clearance(finding: &Finding) -> String {
    if finding.function.first_percent.is_none() || finding.verdict > Verdict::TooFewCalls {
        return String::new();
    }
    if finding.is_cleared() {
        return ", cleared".to_owned();
    }
    let percent = (finding.clearance() * 100.0).floor();
    format!(", {percent}% of the way to cleared")
}

fn name(age: &str, version: Option<u64>) -> String {
    match version {
        Some(version) => format!("{age} {version}"),
        None => age.to_owned(),
    }
}

fn part(some: u64, all: u64) -> Option<f64> {
    if all == 0 {
        return None;
    }
    Some(some as f64 / all as f64)
}

impl Display for Comparison<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut findings: Vec<_> = self.judgement.functions.iter().collect();
        findings.sort_by_key(|finding| Reverse(finding.verdict));
        let (shown, hidden) = findings.split_at(self.most_functions.min(findings.len()));
        for finding in shown {
            self.function(f, finding)?;
        }
        for alike in hidden.chunk_by(|a, b| a.verdict == b.verdict) {
            let more = count(alike.len() as u64, "more function");
            writeln!(f, "{more}: {}", alike[0].verdict)?;
        }
        Ok(())
    }
}
