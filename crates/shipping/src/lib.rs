//! Puts new code on functions, with the caller's own credentials, so that an ordinary release can publish it.
//!
//! 1. [`Sources::gather`] zips and hashes what is on disk. It needs no AWS account.
//! 2. [`Shipment::prepare`] reads each function and the source of its code, and finds what differs. It only reads.
//! 3. [`Shipment::ship`] fetches whatever is copied, tries each upload as a dry run, and only then uploads.
//! 4. [`Shipment::pin`] puts each hash in the manifest, so that the release publishes that code or fails.
//!
//! Each upload is guarded by the `RevisionId` of step 2, so it never overwrites a change that nobody has seen. Uploads
//! are not undone: after a failure, each [`Package`] says what became of its function.

mod download;
mod folder;
mod limits;
mod origin;
mod package;
mod progress;
mod shipment;
mod sources;
mod spool;
mod upload;

pub use folder::zip_folder;
pub use package::{Package, Stage};
pub use shipment::Shipment;
pub use sources::Sources;
