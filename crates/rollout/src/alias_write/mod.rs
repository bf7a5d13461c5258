//! The guarded alias write, for the way forward and the way back alike.
//!
//! A write carries the revision last seen. If it fails, the alias is read again: in a state that this release
//! left or intended, or in Lambda's own version of one, the write goes on; in any other it is left alone.
//!
//! An undo is sent even when the write that it undoes seems not to have landed. That changes the revision, so
//! a write that is still on its way is refused when it arrives.

mod decide;
mod observe;
mod send;

pub(crate) use observe::{check_warm_up, observe, read_and_recognise, warm_up_failure};
pub(crate) use send::{Write, Written};
