//! Holds on code: how a rollback places them, and what a release does when it meets one.
//!
//! A function that is just what was rolled back, and was only swept up with others, stays while they go on. In any
//! other case that could end with the rejected code live, or with half a release, the release is refused before any
//! alias moves.

mod meeting;
mod placing;
mod settled;
mod waves;
mod within_target;

pub(crate) use meeting::{hold_on, keep_back_or_refuse};
pub(crate) use placing::{HoldEdit, hold_unlanded};
pub use settled::check_settled;
pub(crate) use settled::{check_not_rejected_elsewhere, check_source, check_source_still_stands};
pub(crate) use waves::{Survey, check_across_targets};
pub(crate) use within_target::settle;
