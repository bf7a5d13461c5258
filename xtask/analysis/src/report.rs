//! The results, as Markdown.

use std::fmt::{self, Display};

#[derive(Default)]
pub struct Report {
    goals: Vec<String>,
    sections: Vec<String>,
    pub missed: usize,
}

impl Report {
    pub fn goal(&mut self, case: &str, goal: &str, measured: &str, met: bool) {
        self.goals.push(format!(
            "{case} | {goal} | {measured} | {}",
            if met { "yes" } else { "**no**" }
        ));
        self.missed += usize::from(!met);
    }

    /// The cells of the header and of each row are separated by ` | `.
    pub fn section(&mut self, title: &str, note: &str, header: &str, rows: &[String]) {
        self.sections
            .push(format!("### {title}\n\n{note}\n\n{}", table(header, rows)));
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "### Goals\n\n{}",
            table("Case | Goal | Measured | Met", &self.goals)
        )?;
        self.sections
            .iter()
            .try_for_each(|section| write!(f, "\n{section}"))
    }
}

fn table(header: &str, rows: &[String]) -> String {
    let head = format!(
        "| {header} |\n|{}\n",
        "---|".repeat(header.split(" | ").count())
    );
    rows.iter()
        .fold(head, |table, row| format!("{table}| {row} |\n"))
}

pub fn percent(some: u32, all: u32) -> String {
    format!("{:.1}%", f64::from(some) * 100.0 / f64::from(all))
}
