//! Custom::LambdaAlias, and the keys that it takes from AWS::Lambda::Alias.

use indexmap::IndexMap;
use model::{AliasSettings, FunctionEntry, Manifest, Selection, Share, Source};
use schemars::JsonSchema;
use serde::Deserialize;

use super::scalars::{
    self, Adopt, AliasName, CodeHash, Count, Description, Flag, Fraction, Function, Version,
    VersionDescription,
};
use super::traffic::TrafficKeys;
use crate::Document;
use crate::error::{Blame, Error};
use crate::function::is_digits;
use crate::reader::{At, Sections, Shape, by_shape, keys};
use crate::selection::Keys;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct AliasKeys {
    function_name: Function,
    name: AliasName,
    function_version: Option<Version>,
    description: Option<Description>,
    routing_config: Option<At<RoutingConfig>>,
    provisioned_concurrency_config: Option<ProvisionedConcurrencyConfig>,
    code_sha256: Option<CodeHash>,
    version_description: Option<VersionDescription>,
    create_only: Option<Flag>,
    adopt: Option<Adopt>,
}

/// Reads Custom::LambdaAlias as a release of one function, whose key is its name.
pub fn read_alias_resource(document: &Document) -> Result<Manifest, Error> {
    let sections = Sections::of(document, &[keys::<AliasKeys>(), keys::<TrafficKeys>()])?;
    let AliasKeys {
        function_name: Function(function),
        name,
        function_version,
        description,
        routing_config,
        provisioned_concurrency_config,
        code_sha256,
        version_description,
        create_only,
        adopt,
    } = sections.read()?;
    let mut traffic: TrafficKeys = sections.read()?;
    let source = function_version.map_or(Source::Publish, |version| Source::Version(version.0));
    let settings = AliasSettings {
        alias: name.0,
        extra: extra_share(routing_config, &source)?,
        source,
        code_sha256: code_sha256.map(|hash| hash.0),
        version_description: version_description.map(|text| text.0),
        description: description.map(|text| text.0),
        provisioned_concurrency: provisioned_concurrency_config.map(|config| config.executions()),
        create_only: Flag::is_on(create_only),
        no_canary: false,
        allow_latest: false,
        analysis: traffic.take_analysis()?,
    };
    let keys = Keys::only(&function.name);
    let entry = FunctionEntry {
        key: function.name.clone(),
        function: Some(function),
        depends_on: vec![],
        settings,
    };
    let selection = Selection {
        functions: vec![entry],
        ..Selection::default()
    };
    let traffic = traffic.normalise(&selection, &keys)?;
    let adoption = adopt.map(|adopt| adopt.0).unwrap_or_default();
    Ok(Manifest {
        selection,
        traffic,
        adopt: adoption.is_on,
        is_retained: adoption.is_retained,
        ..Manifest::default()
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
pub(super) struct ProvisionedConcurrencyConfig {
    /// How many execution environments to keep warm; 0 removes the setting.
    provisioned_concurrent_executions: Count,
}

impl ProvisionedConcurrencyConfig {
    pub fn executions(&self) -> u32 {
        self.provisioned_concurrent_executions.0
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
pub(super) struct RoutingConfig {
    /// One more version, and its part of the traffic.
    additional_version_weights: Option<Weights>,
}

/// CloudFormation writes a list, and Lambda's API a map from version to weight.
#[derive(JsonSchema)]
#[schemars(untagged)]
enum Weights {
    Listed(Vec<VersionWeight>),
    One(VersionWeight),
    ByVersion(IndexMap<String, Fraction>),
}

by_shape!(Weights {
    Shape::List => Listed,
    map if map.has_key("FunctionVersion") => One,
    Shape::Map(_) => ByVersion,
} else "a list or a map");

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct VersionWeight {
    function_version: Version,
    /// From 0 to 1.
    function_weight: Fraction,
}

pub(super) fn extra_share(
    routing: Option<At<RoutingConfig>>,
    source: &Source,
) -> Result<Option<Share>, Error> {
    let Some(At { origin, value }) = routing else {
        return Ok(None);
    };
    let pair = |keys: VersionWeight| (keys.function_version.0, keys.function_weight);
    let mut weights: Vec<_> = match value.additional_version_weights {
        None => Vec::new(),
        Some(Weights::Listed(weights)) => weights.into_iter().map(pair).collect(),
        Some(Weights::One(weight)) => vec![pair(weight)],
        Some(Weights::ByVersion(weights)) => weights.into_iter().collect(),
    };
    let Some((version, Fraction(weight))) = weights.pop() else {
        return Ok(None);
    };
    let version = scalars::version(&version).map_err(|cause| origin.error(cause))?;
    let main = match source {
        Source::Version(main) => Some(main),
        Source::Publish | Source::FromAlias(_) => None,
    };
    if !weights.is_empty() {
        Err(origin.error("Lambda allows one additional version only"))
    } else if !is_digits(&version) || main.is_some_and(|main| !is_digits(main)) {
        Err(origin.error("Lambda splits traffic between published versions only, not $LATEST"))
    } else if main == Some(&version) {
        Err(origin.error(format!(
            "version {version} is already the alias's main version"
        )))
    } else {
        Ok(Some(Share { version, weight }))
    }
}
