//! Lambda tells of one version's callers at a time, and of 15 a second. So a preview asks about only so many.

use std::cell::Cell;

use operations::Function;

/// A release prunes one version of each function, once its backlog is gone.
const FOR_EACH_FUNCTION: usize = 1;
const FOR_BACKLOGS: usize = 30;

#[derive(Default)]
pub(super) struct VersionChecks {
    /// Of [`FOR_BACKLOGS`].
    spent: Cell<usize>,
    unchecked: Cell<usize>,
}

impl VersionChecks {
    /// `old` without the versions that something refers to, or all of it if it is too long to check.
    pub async fn unreferenced(
        &self,
        function: &Function,
        old: Vec<u64>,
    ) -> operations::Result<Vec<u64>> {
        let spent = self.spent.get() + old.len().saturating_sub(FOR_EACH_FUNCTION);
        if spent > FOR_BACKLOGS {
            self.unchecked.set(self.unchecked.get() + old.len());
            return Ok(old);
        }
        self.spent.set(spent);
        let mut unreferenced = Vec::new();
        for version in old {
            if !function.is_referenced(version).await? {
                unreferenced.push(version);
            }
        }
        Ok(unreferenced)
    }

    pub fn warning(&self) -> Option<String> {
        let count = self.unchecked.get();
        if count == 0 {
            return None;
        }
        Some(format!(
            "{count} old versions are too many to check now. The release keeps any of them that has a permission, \
             an event source or a running execution"
        ))
    }
}
