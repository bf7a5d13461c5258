//! Whether code may be promoted from where it runs.

use model::{AliasId, FunctionRef, Release};

use super::error::Result;
use super::handle::Operator;
use crate::locks;

impl Operator {
    /// The running release that has locked the alias `qualifier`, and so may yet undo what it runs.
    pub async fn release_trying(
        &self,
        function: &FunctionRef,
        qualifier: &str,
    ) -> Result<Option<Release>> {
        let alias = AliasId {
            place: function.place(self.home()),
            function: function.name.clone(),
            name: qualifier.to_owned(),
        };
        Ok(locks::running_holder(self.journal(), &alias).await?)
    }
}
