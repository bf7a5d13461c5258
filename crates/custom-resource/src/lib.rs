//! CloudFormation's custom resource protocol.
//!
//! An [`Event`] is read in two steps: first its [`ReplyAddress`], which cannot fail, then the [`Request`], whose
//! properties stay untyped. A [`Provider`] handles the request, and [`answer`] turns whatever happens (an error, a
//! panic, a failed start-up, the deadline) into one [`Reply`]. A provider may instead store the address and leave the
//! reply to another process, which sends it with a [`ReplySender`].
//!
//! An event without a `ResponseURL` is a manual invocation: the reply is only returned.

mod address;
mod event;
mod reason;
mod reply;
mod request;
mod sender;
mod serve;

pub use address::ReplyAddress;
pub use event::Event;
pub use reason::Reason;
pub use reply::{Attributes, REPLY_LIMIT, Reply, Resource};
pub use request::{Change, Request};
pub use sender::{ReplySender, Undelivered};
pub use serve::{Answer, Handled, Provider, answer, serve};
