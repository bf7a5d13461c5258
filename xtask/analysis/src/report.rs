//! The results, as Markdown.

use std::fmt::{self, Display};

#[derive(Default)]
pub struct Report {
    goals: Vec<String>,
    sections: Vec<String>,
    pub missed: usize,
}

/// So many of so many runs. It displays as a percentage.
#[derive(Clone, Copy, Default)]
pub struct Rate {
    pub hits: u32,
    pub runs: u32,
}

impl Report {
    pub fn goal(&mut self, case: &str, goal: &str, measured: impl Display, met: bool) {
        let answer = if met { "yes" } else { "**no**" };
        self.goals
            .push(format!("{case} | {goal} | {measured} | {answer}"));
        self.missed += usize::from(!met);
    }

    pub fn at_least(&mut self, case: &str, percent: u32, what: &str, rate: Rate) {
        let met = rate.hits * 100 >= percent * rate.runs;
        self.goal(case, &format!("{percent}% {what}"), rate, met);
    }

    /// The goal holds for the highest of `rates`.
    pub fn at_most(&mut self, case: &str, percent: u32, what: &str, rates: &[Rate]) {
        let highest = rates.iter().max_by(|a, b| a.part().total_cmp(&b.part()));
        let highest = highest.expect("something was measured");
        let met = highest.hits * 100 <= percent * highest.runs;
        self.goal(case, &format!("at most {percent}% {what}"), highest, met);
    }

    /// The cells of the header and of each row are separated by ` | `.
    pub fn section(&mut self, title: &str, note: &str, header: &str, rows: &[String]) {
        self.sections
            .push(format!("### {title}\n\n{note}\n\n{}", table(header, rows)));
    }
}

impl Rate {
    pub fn count(&mut self, hit: bool) {
        self.hits += u32::from(hit);
        self.runs += 1;
    }

    fn part(self) -> f64 {
        f64::from(self.hits) / f64::from(self.runs.max(1))
    }
}

impl Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.1}%", self.part() * 100.0)
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let goals = table("Case | Goal | Measured | Met", &self.goals);
        write!(f, "### Goals\n\n{goals}")?;
        for section in &self.sections {
            write!(f, "\n{section}")?;
        }
        Ok(())
    }
}

fn table(header: &str, rows: &[String]) -> String {
    let rule = "---|".repeat(header.split(" | ").count());
    let mut table = format!("| {header} |\n|{rule}\n");
    for row in rows {
        table += &format!("| {row} |\n");
    }
    table
}

pub fn join(cells: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    let cells: Vec<_> = cells.into_iter().map(|cell| cell.to_string()).collect();
    cells.join(separator)
}
