//! `Functions`, in each of its forms.

use std::collections::HashMap;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::alias::{ProvisionedConcurrencyConfig, RoutingConfig, extra_share};
use super::analysis::WrittenAnalysis;
use super::scalars::{
    self, AliasName, CodeHash, CodeOrigin, CodeSource, Description, Flag, Function, Label, Version,
};
use super::{Many, at_most};
use crate::error::Blame;
use crate::error::{Error, Origin};
use crate::reader::{At, Shape, by_shape, present};
use crate::selection::{Draft, Origins};
use crate::{
    AliasSettings, Code, FunctionEntry, FunctionRef, Selection, Source, StackSelection, limits,
};

#[derive(JsonSchema)]
#[schemars(untagged)]
pub(super) enum Functions {
    /// Keys of your choice, each with a function's name or its settings.
    ByKey(IndexMap<String, At<Option<Entry>>>),
    /// Functions whose keys are their names.
    Listed(#[schemars(with = "NameOrList")] Vec<At<Entry>>),
}

by_shape!(Functions {
    Shape::Map(_) => ByKey,
    _ => Listed,
});

#[derive(JsonSchema)]
#[schemars(untagged, inline)]
#[expect(
    dead_code,
    reason = "only describes: a map is never a list of one here"
)]
enum NameOrList {
    Name(Function),
    List(Vec<Entry>),
}

#[derive(JsonSchema)]
#[schemars(untagged, rename = "FunctionEntry")]
pub(super) enum Entry {
    Name(Function),
    Settings(Box<EntryKeys>),
}

by_shape!(Entry {
    Shape::Text(_) => Name,
    Shape::Map(_) | Shape::Nothing => Settings,
} else "a single value or a map");

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
#[schemars(rename = "FunctionSettings")]
pub(super) struct EntryKeys {
    /// A name or ARN. The default is the stack's function with this key, or without StackName the key itself.
    function_name: Option<Function>,
    /// The alias to move, in place of the manifest's.
    alias: Option<AliasName>,
    /// Release this existing version, and publish nothing.
    #[serde(default, deserialize_with = "present")]
    version: Option<At<Version>>,
    /// Release the version that this other alias points at, and publish nothing.
    #[serde(default, deserialize_with = "present")]
    from_alias: Option<AliasName>,
    /// Keys of the functions that move before this one, and are undone after it.
    #[serde(default)]
    depends_on: Many<At<Label>>,
    /// Fail unless the version's code has this hash, in base64 or hex.
    #[serde(default, deserialize_with = "present")]
    code_sha256: Option<CodeHash>,
    /// Command line only: upload this first. A zip or a folder relative to this file, s3://BUCKET/KEY, or an image's URI.
    #[serde(default, deserialize_with = "present")]
    code: Option<At<CodeSource>>,
    /// Command line only: upload the code that runs at this FUNCTION:ALIAS or qualified ARN first.
    #[serde(default, deserialize_with = "present")]
    code_from: Option<At<CodeOrigin>>,
    /// The description of a newly published version.
    version_description: Option<Description>,
    /// The alias's description.
    description: Option<Description>,
    /// A second version that keeps a part of the traffic after the release.
    routing_config: Option<At<RoutingConfig>>,
    /// The alias's provisioned concurrency.
    provisioned_concurrency_config: Option<ProvisionedConcurrencyConfig>,
    /// Create the alias if it is missing, but never move it.
    create_only: Option<Flag>,
    /// With false, the function takes no partial step, and moves with the last one.
    canary: Option<Flag>,
    /// In place of the manifest's Analysis: false, or the settings that differ.
    #[serde(default, deserialize_with = "present")]
    analysis: Option<WrittenAnalysis>,
}

/// A key, and what was written for it.
pub(super) type Keyed = At<(String, EntryKeys)>;

impl Functions {
    pub fn is_empty(&self) -> bool {
        match self {
            Self::ByKey(map) => map.is_empty(),
            Self::Listed(list) => list.is_empty(),
        }
    }

    pub fn entries(self) -> Result<Vec<Keyed>, Error> {
        let written: Vec<_> = match self {
            Self::ByKey(map) => map
                .into_iter()
                .map(|(key, entry)| (Some(key), entry.origin, entry.value))
                .collect(),
            Self::Listed(list) => list
                .into_iter()
                .map(|entry| (None, entry.origin, Some(entry.value)))
                .collect(),
        };
        let keyed = written.into_iter().map(|(key, origin, entry)| {
            let keys = match entry {
                Some(Entry::Name(Function(function))) => EntryKeys::of(function),
                Some(Entry::Settings(keys)) => *keys,
                None => EntryKeys::default(),
            };
            let key = key.or_else(|| {
                keys.function_name
                    .as_ref()
                    .map(|function| function.0.name.clone())
            });
            let key = key.ok_or_else(|| origin.error("FunctionName is required"))?;
            let key = scalars::label(key.trim()).map_err(|cause| origin.error(cause))?;
            Ok(At {
                origin,
                value: (key, keys),
            })
        });
        keyed.collect()
    }
}

impl EntryKeys {
    pub fn of(function: FunctionRef) -> Self {
        Self {
            function_name: Some(Function(function)),
            ..Self::default()
        }
    }

    pub fn concerns_an_alias(&self) -> bool {
        let sources = self.version.is_some() || self.from_alias.is_some();
        let configs =
            self.routing_config.is_some() || self.provisioned_concurrency_config.is_some();
        let traffic = self.canary.is_some() || self.analysis.is_some();
        sources
            || configs
            || traffic
            || self.alias.is_some()
            || self.description.is_some()
            || self.create_only.is_some()
    }

    fn new_code(&self) -> Result<Option<At<Code>>, Error> {
        let code = self.code.iter().map(|it| (&it.origin, &it.value.0));
        let mut given = code.chain(self.code_from.iter().map(|it| (&it.origin, &it.value.0)));
        let Some((origin, code)) = given.next() else {
            return Ok(None);
        };
        if given.next().is_some() || self.version.is_some() || self.from_alias.is_some() {
            return Err(origin.error("give only one of Code, CodeFrom, Version and FromAlias"));
        }
        Ok(Some(At {
            origin: origin.clone(),
            value: code.clone(),
        }))
    }

    fn settings(self, defaults: &AliasSettings) -> Result<AliasSettings, Error> {
        let defaults = defaults.clone();
        let create_only = self
            .create_only
            .as_ref()
            .map_or(defaults.create_only, |flag| flag.0);
        if let Some(code) = self.new_code()?.filter(|_| create_only) {
            return Err(code.origin.error(
                "with CreateOnly, the alias would never move to this code. Remove one of them",
            ));
        }
        let source = match (self.version, self.from_alias) {
            (Some(version), Some(_)) => {
                return Err(version.origin.error("give Version or FromAlias, not both"));
            }
            (Some(version), None) => Source::Version(version.value.0),
            (None, Some(alias)) => Source::FromAlias(alias.0),
            (None, None) if self.code.is_some() || self.code_from.is_some() => Source::Publish,
            (None, None) => defaults.source,
        };
        let provisioned = self
            .provisioned_concurrency_config
            .map(|config| config.executions());
        let analysis = match self.analysis {
            Some(own) => own.normalise(defaults.analysis)?,
            None => defaults.analysis,
        };
        let no_canary = self.canary.is_some_and(|flag| !flag.0);
        Ok(AliasSettings {
            no_canary,
            analysis: analysis.filter(|_| !no_canary),
            alias: self.alias.map_or(defaults.alias, |alias| alias.0),
            extra: extra_share(self.routing_config, &source)?,
            source,
            code_sha256: self.code_sha256.map(|hash| hash.0),
            version_description: self
                .version_description
                .map(|it| it.0)
                .or(defaults.version_description),
            description: self.description.map(|it| it.0).or(defaults.description),
            provisioned_concurrency: provisioned.or(defaults.provisioned_concurrency),
            create_only,
        })
    }
}

/// Applies the defaults to each entry.
pub(super) fn draft(
    entries: Vec<Keyed>,
    stack: Option<Label>,
    exclude: Many<At<Label>>,
    defaults: &AliasSettings,
) -> Result<Draft, Error> {
    at_most(limits::FUNCTIONS, "functions", &entries)?;
    let (mut functions, mut origins) = (Vec::<FunctionEntry>::new(), Origins::default());
    let (mut indexes, mut code) = (HashMap::<String, usize>::new(), Vec::new());
    for At {
        origin,
        value: (key, mut keys),
    } in entries
    {
        code.extend(keys.new_code()?.map(|given| (key.clone(), given)));
        let function = match keys.function_name.take() {
            Some(function) => Some(function.0),
            None if stack.is_some() => None,
            None => Some(
                scalars::unqualified(&key).map_err(|_| origin.error("FunctionName is required"))?,
            ),
        };
        let (depends_on, dependency_origins) = labels(std::mem::take(&mut keys.depends_on));
        let entry = FunctionEntry {
            key,
            function,
            depends_on,
            settings: keys.settings(defaults)?,
        };
        match indexes.get(&entry.key) {
            Some(&first) if functions[first] == entry => continue,
            Some(&first) => {
                let (key, other) = (&entry.key, &origins.entries[first]);
                let advice = "remove one, or write Functions as a map with a key for each";
                return Err(origin.error(format!(
                    "collides with {other}, which also has the key {key}: {advice}"
                )));
            }
            None => indexes.insert(entry.key.clone(), functions.len()),
        };
        functions.push(entry);
        origins.entries.push(origin);
        origins.dependencies.push(dependency_origins);
    }
    let (exclude, exclude_origins) = labels(exclude);
    origins.exclude = exclude_origins;
    let stack = stack.map(|name| StackSelection {
        name: name.0,
        settings: defaults.clone(),
        versions: None,
    });
    Ok(Draft {
        selection: Selection {
            functions,
            stack,
            exclude,
        },
        origins,
        code,
    })
}

fn labels(written: Many<At<Label>>) -> (Vec<String>, Vec<Origin>) {
    written.map(|label| (label.value.0, label.origin))
}
