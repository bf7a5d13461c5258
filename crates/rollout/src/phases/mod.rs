//! What each phase does to one target. Any of them may run twice, or be dropped part-way.

pub(crate) mod drift;
pub(crate) mod expand;
pub(crate) mod fleet_invoke;
pub(crate) mod hooks;
pub(crate) mod outcome;
pub(crate) mod prepare;
pub(crate) mod prune;
pub(crate) mod publish;
pub(crate) mod samples;
pub(crate) mod shift;
pub(crate) mod unlock;
