//! Lambda's limits on a function's code.

/// The largest zip that Lambda takes in a request.
pub(crate) const ZIP_BYTES: u64 = 50 << 20;
/// The most that a function's files may take once they are unzipped.
pub(crate) const UNZIPPED_BYTES: u64 = 250 << 20;

pub(crate) fn too_large() -> anyhow::Error {
    anyhow::anyhow!("it is over Lambda's limit of 250 MB. Use a container image")
}
