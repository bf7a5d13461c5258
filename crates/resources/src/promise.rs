//! A reply that is owed for a release. It is stored with the release, so its serialised form is part of the journal's format.

use custom_resource::{REPLY_LIMIT, ReplyAddress, Resource};
use journal::{Ending, Move, Release};
use model::Source;
use operations::Backend;
use rollout::Releases;
use serde::{Deserialize, Serialize};

use crate::history::Outcome;

/// Stands for a version that is still to be published.
const LONG_VERSION: &str = "99999";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Promise {
    pub address: ReplyAddress,
    pub answer: Answer,
}

/// What to reply if the release lands.
#[derive(Serialize, Deserialize)]
#[serde(rename_all_fields = "PascalCase")]
pub(crate) enum Answer {
    /// Its one alias.
    Alias,
    /// `base`, with these attributes of its functions; `None` means every version.
    Release {
        base: Resource,
        attributes: Option<Vec<String>>,
    },
    /// This, with `Count`, the number of targets invoked.
    Fleet(Resource),
    Fixed(Resource),
}

impl Promise {
    /// Refuses a release whose reply could not be made.
    pub fn vet(&self, backend: &Backend, moves: &[Move]) -> Result<(), String> {
        let Answer::Release { base, attributes } = &self.answer else { return Ok(()) };
        let size = with_attributes(base, attributes.as_deref(), backend, moves)?.reply_size(&self.address);
        let advice = match (attributes, moves.first()) {
            _ if size <= REPLY_LIMIT => return Ok(()),
            (None, Some(first)) => {
                format!("Add Attributes with only those you need, such as [{}.Version], or []", first.key)
            }
            _ => "Shorten the list in Attributes".to_owned(),
        };
        Err(format!(
            "the attributes could make a reply of {size} bytes, and CloudFormation takes {REPLY_LIMIT}. {advice}"
        ))
    }

    /// The outcome of a release that is over.
    pub async fn outcome(
        &self,
        releases: &Releases,
        backend: &Backend,
        release: &Release,
    ) -> Result<Outcome, rollout::Error> {
        if release.ending != Some(Ending::Released) {
            return Ok(Err(rollout::summary(release).into()));
        }
        let moves = async || {
            let first = releases.targets(&release.id, 0..1).await;
            first.map(|targets| targets.into_iter().flat_map(|target| target.moves).collect::<Vec<_>>())
        };
        Ok(match &self.answer {
            Answer::Alias => {
                moves().await?.first().map(|step| alias(backend, step)).ok_or("the release holds no alias".into())
            }
            Answer::Release { base, attributes } => {
                with_attributes(base, attributes.as_deref(), backend, &moves().await?).map_err(Into::into)
            }
            Answer::Fleet(resource) => Ok(resource.clone().with("Count", release.tally.invoked.to_string())),
            Answer::Fixed(resource) => Ok(resource.clone()),
        })
    }
}

fn alias(backend: &Backend, step: &Move) -> Resource {
    Resource {
        attributes: describe(backend, step).map(|(name, value)| (name.to_owned(), value)).into(),
        ..Resource::new(backend.alias_arn(&step.alias))
    }
}

fn with_attributes(
    base: &Resource,
    wanted: Option<&[String]>,
    backend: &Backend,
    moves: &[Move],
) -> Result<Resource, String> {
    let mut offered = custom_resource::Attributes::new();
    for step in moves {
        offered.extend(describe(backend, step).map(|(name, value)| (format!("{}.{name}", step.key), value)));
    }
    let every_version: Vec<_> = moves.iter().map(|step| format!("{}.Version", step.key)).collect();
    wanted.unwrap_or(&every_version).iter().try_fold(base.clone(), |resource, name| match offered.get(name) {
        Some(value) => Ok(resource.with(name, value)),
        None => Err(format!("Attributes lists {name}, but no released function has that key. Use a key of Functions, or a function's logical id")),
    })
}

fn describe(backend: &Backend, step: &Move) -> [(&'static str, String); 3] {
    let version = match (step.version(), &step.settings.source) {
        (Some(version), _) => version,
        (None, Source::Version(pinned)) => pinned,
        (None, _) => LONG_VERSION,
    };
    [
        ("Version", version.to_owned()),
        ("VersionArn", backend.version_arn(&step.alias, version)),
        ("AliasArn", backend.alias_arn(&step.alias)),
    ]
}
