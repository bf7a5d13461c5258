//! `Functions`, in each of its forms.

use std::collections::HashMap;

use indexmap::IndexMap;
use model::{AliasSettings, FunctionEntry, FunctionRef, Selection, Source, StackSelection};
use schemars::JsonSchema;
use serde::Deserialize;

use super::alias::{ProvisionedConcurrencyConfig, RoutingConfig, extra_share};
use super::analysis::WrittenAnalysis;
use super::samples::{KeyedSamples, WrittenSamples};
use super::scalars::{
    self, AliasName, CodeHash, CodeOrigin, CodeSource, Description, Flag, Function, Label, Version,
    VersionDescription,
};
use super::{Many, over_limit};
use crate::error::{Blame, Error, Origin};
use crate::reader::{At, Shape, by_shape};
use crate::selection::{Draft, Origins};
use crate::{Code, limits};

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
    version: Option<At<Version>>,
    /// Release the version that this other alias points at, and publish nothing.
    from_alias: Option<AliasName>,
    /// Keys of the functions that move before this one, and are undone after it.
    #[serde(default)]
    depends_on: Many<At<Label>>,
    /// Fail unless the version's code has this hash, in base64 or hex.
    code_sha256: Option<CodeHash>,
    /// Command line only: upload this first. A zip or a folder relative to this file, s3://BUCKET/KEY, or an image's URI.
    code: Option<At<CodeSource>>,
    /// Command line only: upload the code that runs at this FUNCTION:ALIAS or qualified ARN first.
    code_from: Option<At<CodeOrigin>>,
    /// With Code or CodeFrom: upload even though callers of $LATEST get the code before any step, hook or alarm.
    allow_latest: Option<At<Flag>>,
    /// The description of a newly published version.
    version_description: Option<VersionDescription>,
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
    analysis: Option<WrittenAnalysis>,
    /// Events whose answers from the old and the new version are compared, before any hook or traffic.
    samples: Option<At<WrittenSamples>>,
}

/// A key, and what was written for it.
pub(super) struct Keyed {
    pub origin: Origin,
    pub key: String,
    pub written: EntryKeys,
}

impl Keyed {
    pub fn take_samples(&mut self) -> Option<KeyedSamples> {
        Some((self.key.clone(), self.written.samples.take()?))
    }

    /// With no `key`, the function's name is the key.
    fn new(origin: Origin, key: Option<String>, entry: Option<Entry>) -> Result<Self, Error> {
        let written = match entry {
            Some(Entry::Name(Function(function))) => EntryKeys::of(function),
            Some(Entry::Settings(keys)) => *keys,
            None => EntryKeys::default(),
        };
        let key = match (&key, &written.function_name) {
            (Some(key), _) => key,
            (None, Some(Function(function))) => &function.name,
            (None, None) => return Err(origin.error("FunctionName is required")),
        };
        let key = scalars::label(key.trim()).map_err(|cause| origin.error(cause))?;
        Ok(Self {
            origin,
            key,
            written,
        })
    }
}

impl Functions {
    pub fn is_empty(&self) -> bool {
        match self {
            Self::ByKey(map) => map.is_empty(),
            Self::Listed(list) => list.is_empty(),
        }
    }

    pub fn entries(self) -> Result<Vec<Keyed>, Error> {
        match self {
            Self::ByKey(map) => map
                .into_iter()
                .map(|(key, entry)| Keyed::new(entry.origin, Some(key), entry.value))
                .collect(),
            Self::Listed(list) => list
                .into_iter()
                .map(|entry| Keyed::new(entry.origin, None, Some(entry.value)))
                .collect(),
        }
    }
}

impl EntryKeys {
    pub fn of(function: FunctionRef) -> Self {
        Self {
            function_name: Some(Function(function)),
            ..Self::default()
        }
    }

    /// Whether it has a key that means nothing where versions are only published.
    pub fn concerns_an_alias(&self) -> bool {
        let Self {
            function_name: _,
            depends_on: _,
            code_sha256: _,
            code: _,
            code_from: _,
            allow_latest: _,
            version_description: _,
            alias,
            version,
            from_alias,
            description,
            routing_config,
            provisioned_concurrency_config,
            create_only,
            canary,
            analysis,
            samples,
        } = self;
        alias.is_some()
            || version.is_some()
            || from_alias.is_some()
            || description.is_some()
            || routing_config.is_some()
            || provisioned_concurrency_config.is_some()
            || create_only.is_some()
            || canary.is_some()
            || analysis.is_some()
            || samples.is_some()
    }

    fn new_code(&self) -> Result<Option<At<Code>>, Error> {
        let (origin, code) = match (&self.code, &self.code_from) {
            (Some(code), _) => (&code.origin, &code.value.0),
            (None, Some(from)) => (&from.origin, &from.value.0),
            (None, None) => return Ok(None),
        };
        let has_both = self.code.is_some() && self.code_from.is_some();
        if has_both || self.version.is_some() || self.from_alias.is_some() {
            return Err(origin.error("give only one of Code, CodeFrom, Version and FromAlias"));
        }
        Ok(Some(At {
            origin: origin.clone(),
            value: code.clone(),
        }))
    }

    fn settings(self, defaults: &AliasSettings) -> Result<AliasSettings, Error> {
        let new_code = self.new_code()?;
        let Self {
            // These belong to the entry, and not to its alias.
            samples: _,
            function_name: _,
            depends_on: _,
            code: _,
            code_from: _,
            allow_latest,
            alias,
            version,
            from_alias,
            code_sha256,
            version_description,
            description,
            routing_config,
            provisioned_concurrency_config,
            create_only,
            canary,
            analysis,
        } = self;
        let defaults = defaults.clone();
        let create_only = create_only.map_or(defaults.create_only, |flag| flag.0);
        if create_only && let Some(code) = &new_code {
            let cause =
                "with CreateOnly, the alias would never move to this code. Remove one of them";
            return Err(code.origin.error(cause));
        }
        if let Some(allowed) = &allow_latest
            && new_code.is_none()
        {
            let cause =
                "in an entry, it concerns only an upload: give Code or CodeFrom, or remove it";
            return Err(allowed.origin.error(cause));
        }
        let source = match (version, from_alias) {
            (Some(version), Some(_)) => {
                return Err(version.origin.error("give Version or FromAlias, not both"));
            }
            (Some(version), None) => Source::Version(version.value.0),
            (None, Some(alias)) => Source::FromAlias(alias.0),
            (None, None) if new_code.is_some() => Source::Publish,
            (None, None) => defaults.source,
        };
        let no_canary = canary == Some(Flag(false));
        let analysis = match analysis {
            Some(own) => own.normalise(defaults.analysis)?,
            None => defaults.analysis,
        };
        let provisioned = provisioned_concurrency_config.map(|config| config.executions());
        let version_description = version_description.map(|text| text.0);
        let description = description.map(|text| text.0);
        Ok(AliasSettings {
            alias: alias.map_or(defaults.alias, |alias| alias.0),
            extra: extra_share(routing_config, &source)?,
            source,
            code_sha256: code_sha256.map(|hash| hash.0),
            version_description: version_description.or(defaults.version_description),
            description: description.or(defaults.description),
            provisioned_concurrency: provisioned.or(defaults.provisioned_concurrency),
            create_only,
            no_canary,
            allow_latest: allow_latest.is_some_and(|allowed| allowed.value.0),
            analysis: if no_canary { None } else { analysis },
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
    if let Some(extra) = entries.get(limits::FUNCTIONS) {
        return Err(over_limit(&extra.origin, limits::FUNCTIONS, "functions"));
    }
    let mut functions = Vec::<FunctionEntry>::new();
    let mut origins = Origins::default();
    let mut indexes = HashMap::<String, usize>::new();
    let mut code = Vec::new();
    for Keyed {
        origin,
        key,
        mut written,
    } in entries
    {
        if let Some(given) = written.new_code()? {
            code.push((key.clone(), given));
        }
        let function = match written.function_name.take() {
            Some(function) => Some(function.0),
            None if stack.is_some() => None,
            None => match scalars::unqualified(&key) {
                Ok(function) => Some(function),
                Err(_) => return Err(origin.error("FunctionName is required")),
            },
        };
        let (depends_on, dependency_origins) = labels(std::mem::take(&mut written.depends_on));
        let entry = FunctionEntry {
            key,
            function,
            depends_on,
            settings: written.settings(defaults)?,
        };
        if let Some(&first) = indexes.get(&entry.key) {
            if functions[first] == entry {
                continue;
            }
            let key = &entry.key;
            let other = &origins.entries[first];
            let advice = "remove one, or write Functions as a map with a key for each";
            return Err(origin.error(format!(
                "collides with {other}, which also has the key {key}: {advice}"
            )));
        }
        indexes.insert(entry.key.clone(), functions.len());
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
