//! The results, as Markdown.

use std::fmt;
use std::time::Duration;

#[derive(Default)]
pub struct Report {
    goals: Vec<Goal>,
    sections: Vec<(&'static str, String)>,
}

struct Goal {
    work: String,
    goal: String,
    measured: String,
    met: bool,
}

impl Report {
    pub fn goal(&mut self, work: &str, goal: &str, measured: String, met: bool) {
        self.goals.push(Goal {
            work: work.to_owned(),
            goal: goal.to_owned(),
            measured,
            met,
        });
    }

    pub fn section(&mut self, title: &'static str, body: String) {
        self.sections.push((title, body));
    }

    pub fn missed(&self) -> usize {
        self.goals.iter().filter(|goal| !goal.met).count()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.goals.is_empty() {
            let rows = self.goals.iter().map(Goal::row);
            let table = table(["Work", "Goal", "Measured", "Met"], rows);
            writeln!(f, "### Goals\n\n{table}")?;
        }
        for (title, body) in &self.sections {
            writeln!(f, "### {title}\n\n{body}")?;
        }
        Ok(())
    }
}

impl Goal {
    fn row(&self) -> [String; 4] {
        let met = if self.met { "yes" } else { "**no**" };
        [&self.work, &self.goal, &self.measured, met].map(str::to_owned)
    }
}

pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut table = format!("| {} |\n|{}\n", header.join(" | "), "---|".repeat(N));
    for row in rows {
        table += &format!("| {} |\n", row.join(" | "));
    }
    table
}

pub fn median<T: Ord>(samples: impl IntoIterator<Item = T>) -> T {
    let mut samples: Vec<_> = samples.into_iter().collect();
    samples.sort();
    samples.swap_remove(samples.len() / 2)
}

pub fn milliseconds(time: Duration) -> String {
    format!("{:.1} ms", time.as_secs_f64() * 1e3)
}

pub fn seconds(time: Duration) -> String {
    format!("{:.1} s", time.as_secs_f64())
}

/// In Lambda's megabytes, which are 2^20 bytes.
pub fn megabytes(bytes: u64) -> String {
    format!("{:.1} MB", bytes as f64 / f64::from(1 << 20))
}
