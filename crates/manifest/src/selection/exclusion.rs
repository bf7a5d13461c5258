//! One item of `Exclude`.

use wildmatch::WildMatchPattern;

/// A key, or a pattern in which `*` stands for any text.
pub struct Exclusion(WildMatchPattern<'*', '\0'>);

impl Exclusion {
    pub fn new(written: &str) -> Self {
        Self(WildMatchPattern::new(written.trim()))
    }

    pub fn covers(&self, key: &str) -> bool {
        self.0.matches(key)
    }
}
