//! What a release's head knows of all its targets, in a bounded size.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Counts {
    pub aliases: u32,
    /// The most aliases that one target has.
    pub widest: u32,
    pub moved: u32,
    pub pruned: u32,
    /// Invocations that succeeded.
    pub invoked: u32,
    /// The undo's first round left something for the later ones.
    pub undo_unfinished: bool,
    pub restored: CappedList,
    /// Aliases that could not be put back, or invocations that failed.
    pub problems: CappedList,
    pub warnings: CappedList,
}

/// A count, and as many of the things counted as fit a bounded item. The targets hold them all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct CappedList {
    pub count: u32,
    pub first: Vec<String>,
}

impl CappedList {
    const NAMES: usize = 300;
    const BYTES: usize = 40_000;

    pub fn push(&mut self, name: String) {
        self.count += 1;
        let bytes: usize = self.first.iter().map(String::len).sum();
        if self.first.len() < Self::NAMES && bytes + name.len() <= Self::BYTES {
            self.first.push(text::one_line(&name));
        }
    }

    /// For what may be found again and again.
    pub fn push_new(&mut self, name: String) {
        let lists_all = self.count as usize == self.first.len();
        if lists_all && !self.first.contains(&name) {
            self.push(name);
        }
    }

    /// The first `most`, and how many are left out.
    pub fn join(&self, most: usize, separator: &str) -> String {
        let shown = &self.first[..self.first.len().min(most)];
        let names = shown.join(separator);
        match self.count as usize - shown.len() {
            0 => names,
            rest => format!("{names}{separator}and {rest} more"),
        }
    }
}
