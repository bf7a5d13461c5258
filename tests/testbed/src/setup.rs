//! For tests of `setup` and `doctor`, which work before there is a backend.

use std::path::PathBuf;
use std::sync::Arc;

use crate::backend::stage;
use crate::{Backend, Function, Testbed, repository};

impl Testbed {
    /// The name of this test's own backend.
    pub fn own_backend_name(&self) -> String {
        self.name("backend")
    }

    /// A new build of that backend's functions, as a folder for `setup --from`.
    pub fn stage_functions(&self) -> PathBuf {
        let run = self.emulator().folder();
        let project = stage(
            run,
            &self.proxy.url,
            &self.own_backend_name(),
            &repository().join("template.yaml"),
            &run.join("bin"),
        );
        project.join("target/lambda")
    }

    /// From now on uses that backend, with the roles and outputs that it has now.
    pub async fn use_own_backend(&mut self) {
        self.backend = self.read_own_roles().await;
    }

    /// Has the proxy judge that backend's calls by the roles that it has now.
    pub async fn read_own_roles(&self) -> Arc<Backend> {
        let backend = Backend::read(self, &self.own_backend_name()).await;
        self.proxy.add_backend(backend)
    }

    /// Adds to the metrics calls that were made an hour ago. With no `alias`, they went to the bare function.
    pub fn count_earlier_calls(&self, function: &Function, alias: &str, count: u64) {
        self.proxy
            .count_earlier_calls(self, function.name(), alias, count);
    }
}
