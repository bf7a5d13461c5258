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
        if self.first.len() < Self::NAMES && self.bytes() + name.len() <= Self::BYTES {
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

    /// As [`Self::push_new`], for what must not be crowded out. It takes the first place, and the last ones make room.
    pub fn lead_with(&mut self, name: String) {
        let name = text::one_line(&name);
        if self.first.contains(&name) {
            return;
        }
        self.count += 1;
        self.first.insert(0, name);
        while self.first.len() > Self::NAMES || self.bytes() > Self::BYTES {
            self.first.pop();
        }
    }

    fn bytes(&self) -> usize {
        self.first.iter().map(String::len).sum()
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

#[cfg(test)]
mod tests {
    use super::CappedList;

    #[test]
    fn what_leads_is_listed_once_however_full_the_list_is() {
        let mut list = CappedList::default();
        for number in 0..400 {
            list.push(format!("note {number}"));
        }
        list.lead_with("unjudged".to_owned());
        list.lead_with("unjudged".to_owned());
        assert_eq!(list.join(2, "; "), "unjudged; note 0; and 399 more");
        assert_eq!(list.first.len(), CappedList::NAMES);
    }
}
