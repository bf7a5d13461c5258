//! How far a release has come with its samples, and what they showed. Nothing here holds a value, and its size is bounded.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};
use text::{counted, cut, one_line};

const MOST_CHANGES: usize = 20;
const NAME_BYTES: usize = 60;
const POINTER_BYTES: usize = 100;

/// One target's samples, which are sent in batches.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Sampling {
    /// How many batches have been compared.
    pub compared: u32,
    /// The next batch may have been sent, so it must not be sent again.
    pub is_sending: bool,
    pub findings: Findings,
}

/// Displays as one line that is safe to log and to publish.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Findings {
    pub compared: u32,
    pub changed: u32,
    /// Samples that the old version failed, and that therefore prove little.
    pub old_fails: u32,
    /// Samples that were not sent, as their alias is new.
    pub unsent: u32,
    pub changes: Vec<ChangedAnswer>,
    /// More has changed than `changes` has room for.
    pub is_cut: bool,
}

/// One place at which a function's answers have changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct ChangedAnswer {
    pub key: String,
    /// With `*` for each key that may be data.
    pub pointer: String,
    /// The first sample that showed it.
    pub sample: String,
}

impl ChangedAnswer {
    pub fn new(key: &str, pointer: &str, sample: &str) -> Self {
        Self {
            key: cut(key, NAME_BYTES),
            pointer: cut(pointer, POINTER_BYTES),
            sample: cut(&one_line(sample), NAME_BYTES),
        }
    }

    /// The items of a list count as one place, so that one long list cannot crowd out the rest.
    fn is_at_same_place(&self, other: &Self) -> bool {
        self.key == other.key && self.named_steps().eq(other.named_steps())
    }

    fn named_steps(&self) -> impl Iterator<Item = &str> {
        let steps = self.pointer.split('/');
        steps.map(|step| {
            if step.parse::<u64>().is_ok() {
                "*"
            } else {
                step
            }
        })
    }

    /// Its pointer, in words if that is empty.
    pub fn place(&self) -> &str {
        if self.pointer.is_empty() {
            "the whole answer"
        } else {
            &self.pointer
        }
    }
}

impl Findings {
    pub fn is_empty(&self) -> bool {
        self.compared == 0 && self.unsent == 0
    }

    pub fn note(&mut self, change: ChangedAnswer) {
        if self
            .changes
            .iter()
            .any(|known| known.is_at_same_place(&change))
        {
            return;
        }
        if self.changes.len() < MOST_CHANGES {
            self.changes.push(change);
        } else {
            self.is_cut = true;
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.compared += other.compared;
        self.changed += other.changed;
        self.old_fails += other.old_fails;
        self.unsent += other.unsent;
        self.is_cut |= other.is_cut;
        for change in &other.changes {
            self.note(change.clone());
        }
    }

    /// Like `3 compared, 1 changed`.
    pub fn counts(&self) -> String {
        let mut words = format!("{} compared, {} changed", self.compared, self.changed);
        if self.old_fails > 0 {
            let samples = counted(self.old_fails, "proves", "prove");
            words += &format!(", {samples} little as the old version failed");
        }
        if self.unsent > 0 {
            words += &format!(", {} not sent for want of an old version", self.unsent);
        }
        words
    }
}

impl Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.counts())?;
        let same_sample =
            |a: &ChangedAnswer, b: &ChangedAnswer| a.key == b.key && a.sample == b.sample;
        for group in self.changes.chunk_by(same_sample) {
            let ChangedAnswer { key, sample, .. } = &group[0];
            let places: Vec<_> = group.iter().map(ChangedAnswer::place).collect();
            write!(f, "; {key}, sample {sample}: {}", places.join(", "))?;
        }
        if self.is_cut {
            f.write_str("; and more")?;
        }
        Ok(())
    }
}
