//! What goes on around a backend from day to day: its patrol, its operators, and its functions' callers.

use std::time::Duration;

use model::Release;
use operations::Aws;
use serde_json::json;
use tokio::time::sleep;

use crate::aws::{Behaviour, Process};
use crate::backend::Backend;

impl Backend {
    /// One patrol, to its end. `retention_days` is the template's parameter.
    pub async fn patrol(&self, retention_days: &str) {
        let event = json!({"patrol": {"payload_retention_days": retention_days}});
        assert!(
            self.invoke_worker(event).await.is_ok(),
            "a patrol never fails"
        );
    }

    /// What the command line holds, beside [`Self::releases`].
    pub async fn operator(&self) -> Aws {
        self.aws(&Process::new(&self.cloud).sdk_config_apart().await)
    }

    /// The longest that one call of the worker has taken.
    pub fn longest_call(&self) -> Duration {
        self.shared.workers.longest.get()
    }

    /// Reads a release every second until it is as `wanted`.
    pub async fn release_when(&self, id: &str, wanted: impl Fn(&Release) -> bool) -> Release {
        let releases = self.releases().await;
        loop {
            match releases.status(id).await {
                Ok(release) if wanted(&release) => return release,
                Ok(release) => assert!(
                    !release.is_over(),
                    "it ended first: {}",
                    model::Summary::of(&release)
                ),
                Err(_) => {}
            }
            sleep(Duration::from_secs(1)).await;
        }
    }

    /// From now on, the alias `live` of every function gets `calls` each minute, in three bursts. `behaviour` is told
    /// the function and the version.
    pub fn send_traffic(&self, calls: u64, behaviour: impl Fn(&str, &str) -> Behaviour + 'static) {
        let backend = self.clone();
        self.spawn(async move {
            loop {
                {
                    let mut world = backend.world();
                    let sites = world.sites.iter();
                    let all: Vec<_> = sites
                        .flat_map(|(at, it)| {
                            it.functions.keys().map(|name| (at.clone(), name.clone()))
                        })
                        .collect();
                    for (place, name) in all {
                        world.call_live(&place, &name, calls / 3, |version| {
                            behaviour(&name, version)
                        });
                    }
                }
                sleep(Duration::from_secs(20)).await;
            }
        });
    }
}
