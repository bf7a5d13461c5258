//! The four pipeline actions. Each turns a job into work for `operations` or the release engine, and the
//! outcome into variables and an artifact. `pipeline-job` does the talking to CodePipeline.

mod alias;
mod continuation;
mod invoke;
mod once;
mod parameters;
mod release;
mod released;
mod stage;
mod version;
mod version_list;
mod watch;

pub use alias::AliasAction;
pub use invoke::InvokeAction;
pub use release::ReleaseAction;
pub use version::VersionAction;
pub use watch::Watcher;
