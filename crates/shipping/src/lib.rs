//! Puts new code on functions, with the caller's own credentials, so that an ordinary release can publish it.
//!
//! 1. [`Sources::gather`] zips and hashes what is on disk, and refuses secrets. It needs no AWS account.
//! 2. [`Shipment::prepare`] reads each function and the source of its code, and finds what differs. It refuses
//!    code that cannot start, and an upload that callers of `$LATEST` would get at once. It only reads.
//! 3. [`Shipment::ship`] fetches whatever is copied, tries each upload as a dry run, and only then uploads.
//! 4. [`Shipment::pin`] puts each hash in the manifest, so that the release publishes that code or fails.
//!
//! Each upload is guarded by the `RevisionId` of step 2, so it never overwrites a change that nobody has seen. Uploads
//! are not undone: after a failure, each [`Package`] says what became of its function.

mod binary;
mod bucket;
mod contents;
mod download;
mod folder;
mod handler;
mod latest;
mod limits;
mod origin;
mod package;
mod progress;
mod secrets;
mod shipment;
mod sources;
mod spool;
mod startup;
mod upload;
mod words;

pub use contents::Contents;
pub use folder::zip_folder;
pub use package::{Package, Stage};
pub use shipment::Shipment;
pub use sources::Sources;
pub use startup::check_start;
