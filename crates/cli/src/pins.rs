//! What a pinned manifest records beside its code: each function's configuration, and where promoted code came from.

use std::collections::BTreeMap;

use anyhow::{Context, Error, Result};
use futures::{StreamExt, TryStreamExt, stream};
use manifest::Document;
use model::AliasId;
use operations::Aws;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const SIDE_BY_SIDE: usize = 25;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default, deny_unknown_fields)]
pub struct Pins {
    /// The hash of the configuration of each function that is published, by the function's ARN.
    pub configurations: BTreeMap<String, String>,
    /// The version that each source of promoted code was on, by the alias's ARN.
    pub sources: BTreeMap<String, String>,
}

/// A version that is promoted from an alias.
pub struct Source {
    pub alias: AliasId,
    pub version: String,
}

impl Pins {
    const KEY: &str = "Pins";

    /// Takes them out of `document`, whose other keys are an ordinary manifest.
    pub fn take(document: &mut Document) -> Result<Self> {
        let Some(pins) = document.take(Self::KEY) else {
            return Ok(Self::default());
        };
        serde_json::from_value(pins.to_json())
            .context("Pins is not as plan --out wrote it. Plan again")
    }

    pub fn add_to(&self, manifest: &mut Value) {
        if !self.configurations.is_empty() || !self.sources.is_empty() {
            manifest[Self::KEY] = json!(self);
        }
    }

    pub async fn configuration_hashes(
        aws: &Aws,
        arns: impl IntoIterator<Item = String>,
    ) -> Result<BTreeMap<String, String>> {
        let reads = stream::iter(arns).map(async |arn| {
            let (function, _) = manifest::parse_function(&arn).map_err(Error::msg)?;
            let function = aws.function(&function, &aws.backend().home).await?;
            let hash = function.describe(None).await?.configuration_hash();
            Ok((arn, hash))
        });
        reads.buffered(SIDE_BY_SIDE).try_collect().await
    }

    /// A problem for each function whose configuration is no longer what the plan saw.
    pub async fn changed_configurations(&self, aws: &Aws) -> Result<Vec<String>> {
        let mut problems = Vec::new();
        let arns = self.configurations.keys().cloned();
        for (arn, hash) in Self::configuration_hashes(aws, arns).await? {
            if self.configurations[&arn] != hash {
                problems.push(format!(
                    "{arn}: its configuration has changed since the plan was pinned. Plan again"
                ));
            }
        }
        Ok(problems)
    }

    pub fn sources(&self, aws: &Aws) -> Result<Vec<Source>> {
        let mut sources = Vec::new();
        for (arn, version) in &self.sources {
            let (function, alias) = manifest::parse_function(arn).map_err(Error::msg)?;
            let alias = AliasId {
                place: function.place(&aws.backend().home),
                function: function.name,
                name: alias.with_context(|| format!("Pins: {arn} names no alias. Plan again"))?,
            };
            let version = version.clone();
            sources.push(Source { alias, version });
        }
        Ok(sources)
    }
}
