//! A reply that is owed for a release. It is stored with the release, so its serialised form is part of the journal's format.

use custom_resource::{Attributes, REPLY_LIMIT, Reason, ReplyAddress, Resource};
use model::{AliasChange, Ending, Output, Release, Source, Summary, Target};
use operations::Backend;
use serde::{Deserialize, Serialize};

use crate::requests::Outcome;

/// Stands for a version that is still to be published.
const LONG_VERSION: &str = "99999";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct PendingReply {
    pub address: ReplyAddress,
    pub on_success: OnSuccess,
}

/// What to reply if the release lands.
#[derive(Serialize, Deserialize)]
#[serde(rename_all_fields = "PascalCase")]
pub(crate) enum OnSuccess {
    /// Its one alias.
    Alias,
    /// `base`, with these attributes of its functions; `None` means every version.
    Release {
        base: Resource,
        attributes: Option<Vec<String>>,
        /// The `ReleaseId` to keep if no alias moves, as another resource may take a new one for a change.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        id_if_idle: Option<String>,
    },
    /// This, with `Count`, the number of targets invoked.
    Fleet(Resource),
    Fixed(Resource),
}

impl PendingReply {
    /// Refuses a release whose reply could not be made.
    pub fn validate(&self, backend: &Backend, changes: &[AliasChange]) -> Result<(), String> {
        let OnSuccess::Release {
            base, attributes, ..
        } = &self.on_success
        else {
            return Ok(());
        };
        let resource = with_attributes(base, attributes.as_deref(), backend, changes)?;
        let size = resource.reply_size(&self.address);
        if size <= REPLY_LIMIT {
            return Ok(());
        }
        let advice = match (attributes, changes.first()) {
            (None, Some(first)) => {
                format!(
                    "Add Attributes with only those you need, such as [{}.Version], or []",
                    first.key
                )
            }
            _ => "Shorten the list in Attributes".to_owned(),
        };
        Err(format!(
            "the attributes could make a reply of {size} bytes, and CloudFormation takes {REPLY_LIMIT}. {advice}"
        ))
    }

    /// The outcome of a release that is over.
    pub fn outcome(&self, backend: &Backend, release: &Release, first: Option<&Target>) -> Outcome {
        if release.ending != Some(Ending::Released) {
            let summary = Summary::of(release).short();
            let quotation = summary.output().map(Output::quoted);
            return Err(Reason::from(summary).quoting(quotation));
        }
        let changes = first.map_or(&[][..], |target| &target.changes);
        match &self.on_success {
            OnSuccess::Alias => {
                let change = changes.first().ok_or("the release holds no alias")?;
                Ok(alias(backend, change))
            }
            OnSuccess::Release {
                base,
                attributes,
                id_if_idle,
            } => {
                let mut base = base.clone();
                if let Some(id) = id_if_idle
                    && release.counts.moved == 0
                {
                    base = base.with("ReleaseId", id);
                }
                with_attributes(&base, attributes.as_deref(), backend, changes).map_err(Into::into)
            }
            OnSuccess::Fleet(resource) => {
                let count = release.counts.invoked.to_string();
                Ok(resource.clone().with("Count", count))
            }
            OnSuccess::Fixed(resource) => Ok(resource.clone()),
        }
    }
}

fn alias(backend: &Backend, change: &AliasChange) -> Resource {
    let mut resource = Resource::new(backend.alias_arn(&change.alias));
    for (name, value) in describe(backend, change) {
        resource = resource.with(name, value);
    }
    resource
}

fn with_attributes(
    base: &Resource,
    wanted: Option<&[String]>,
    backend: &Backend,
    changes: &[AliasChange],
) -> Result<Resource, String> {
    let mut offered = Attributes::new();
    for change in changes {
        for (name, value) in describe(backend, change) {
            offered.insert(format!("{}.{name}", change.key), value);
        }
    }
    let every_version: Vec<_> = changes
        .iter()
        .map(|change| format!("{}.Version", change.key))
        .collect();
    let mut resource = base.clone();
    for name in wanted.unwrap_or(&every_version) {
        let Some(value) = offered.get(name) else {
            return Err(format!(
                "Attributes lists {name}, but no released function has that key. \
                 Use a key of Functions, or a function's logical id"
            ));
        };
        resource = resource.with(name, value);
    }
    Ok(resource)
}

fn describe(backend: &Backend, change: &AliasChange) -> [(&'static str, String); 3] {
    let version = match (change.version(), &change.settings.source) {
        (Some(version), _) => version,
        (None, Source::Version(pinned)) => pinned,
        (None, _) => LONG_VERSION,
    };
    [
        ("Version", version.to_owned()),
        ("VersionArn", backend.version_arn(&change.alias, version)),
        ("AliasArn", backend.alias_arn(&change.alias)),
    ]
}
