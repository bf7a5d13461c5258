//! Custom::LambdaVersion. Its physical id is the version's ARN, so each new version replaces the resource.

use std::time::Duration;

use custom_resource::{Change, Failure, Handled, Provider, Request, Resource};
use journal::Journal;
use manifest::{Document, VersionProperties};
use model::FunctionRef;
use operations::{Aws, Backend, Function, Publish, Version};
use platform::{Connection, Fault};

use crate::admission::{Problem, if_newest, is_cancelled, owner};
use crate::front_door::unchanged;
use crate::requests::Meaning;
use crate::stack::{LATE, Stack};
use crate::version_claims::Claimant;

pub struct VersionResource {
    aws: Aws,
}

impl Provider for VersionResource {
    async fn handle(&self, request: &Request) -> Result<Handled, Failure> {
        match VersionProperties::read(&Document::from_properties(&request.properties)) {
            Ok(properties) if properties.delete_version => {
                Box::pin(self.handle_claimed(request, &properties)).await
            }
            _ if matches!(request.change, Change::Delete { .. }) => {
                Ok(Handled::Done(unchanged(request)))
            }
            properties => loop {
                match self.handle_unrecorded(request, &properties).await {
                    Ok(resource) => return Ok(Handled::Done(resource)),
                    Err(Problem::Failed(failure)) => return Err(failure),
                    Err(Problem::Unsure(cause) | Problem::Refused(cause)) => {
                        tracing::warn!("trying again: {cause}")
                    }
                }
                tokio::time::sleep(Duration::from_secs(2)).await;
            },
        }
    }
}

impl VersionResource {
    pub fn new(connection: &Connection) -> Result<Self, String> {
        Ok(Self {
            aws: Aws::new(connection.aws.clone(), Backend::from_env()?),
        })
    }

    async fn handle_unrecorded(
        &self,
        request: &Request,
        properties: &Result<VersionProperties, manifest::Error>,
    ) -> Result<Resource, Problem> {
        match Stack::of(&self.aws, request).await? {
            Some(stack) if stack.no_longer_awaits(request) => Err(Problem::failed(LATE)),
            Some(stack) if stack.is_rolling_back() => self.restored(request).await,
            _ => self.publish(&properties.clone()?, None).await,
        }
    }

    /// Only `VersionDeletionPolicy: Delete` needs the journal, so only it pays for that client.
    async fn handle_claimed(
        &self,
        request: &Request,
        properties: &VersionProperties,
    ) -> Result<Handled, Failure> {
        let journal = &Journal::from_env(self.aws.config())?;
        let claimant = Claimant {
            aws: &self.aws,
            journal,
            owner: owner(&request.address),
        };
        let handled = if_newest(&self.aws, journal, request, async |admitted| {
            Ok(Handled::Done(match admitted.meaning {
                Meaning::Forward => self.publish(properties, Some(&claimant)).await?,
                Meaning::RollBack { .. } => match &admitted.known {
                    Some(known) if !known.attributes.is_empty() => known.clone(),
                    _ => self.restored(request).await?,
                },
                Meaning::RollBackCreate { .. } | Meaning::Delete => {
                    // A Create that CloudFormation cancelled is deleted under an id that it made up.
                    let issued = admitted
                        .known
                        .as_ref()
                        .map(|known| known.physical_id.as_str());
                    if let Some((function, version)) =
                        issued.or(request.physical_id()).and_then(version_named_by)
                    {
                        claimant.let_go(&function, version).await?;
                    }
                    unchanged(request)
                }
            }))
        })
        .await?;
        // A Delete that came during the Create knew of no version, so the Create lets go of it.
        if let (Change::Create, Handled::Done(made)) = (&request.change, &handled)
            && let Some((function, version)) = version_named_by(&made.physical_id)
            && is_cancelled(journal, request).await.unwrap_or(false)
            && claimant.let_go(&function, version).await.is_err()
        {
            tracing::warn!(
                function = function.name,
                version,
                "cannot let go of the version of a cancelled Create"
            );
        }
        Ok(handled)
    }

    async fn publish(
        &self,
        properties: &VersionProperties,
        claimant: Option<&Claimant<'_>>,
    ) -> Result<Resource, Problem> {
        let function = self
            .aws
            .function(&properties.function, &self.aws.backend().home)
            .await?;
        let (code_sha256, description) = (
            properties.code_sha256.as_deref(),
            properties.description.as_deref(),
        );
        let published = function
            .publish(Publish {
                code_sha256,
                description,
                prove_new: claimant.is_some(),
            })
            .await?;
        if let Some(claimant) = claimant {
            claimant.claim(&properties.function, &published).await?;
        }
        let version = function.wait_until_active(published.version).await?;
        Ok(resource(&function, &version))
    }

    /// Answers a rollback that has no record. Other resources read the version, so it should be the one that
    /// matches the function as CloudFormation has restored it.
    async fn restored(&self, request: &Request) -> Result<Resource, Problem> {
        let Some((function, echoed)) = request.physical_id().and_then(version_named_by) else {
            return Ok(unchanged(request));
        };
        let properties = VersionProperties::read(&Document::from_properties(&request.properties));
        let home = &self.aws.backend().home;
        let given = self.aws.function(&function, home).await?;
        let function = self
            .aws
            .function(
                &properties.map_or(function, |properties| properties.function),
                home,
            )
            .await?;
        let echoed = (function.arn() == given.arn()).then_some(echoed);
        match matching_version(&function, echoed).await {
            Ok(Some(version)) => Ok(resource(&function, &version)),
            // A failed rollback leaves the stack stuck, and no retry would bring a deleted version back.
            Err(error) if error.fault() != Some(Fault::NotFound) => Err(error.into()),
            _ => Ok(attributes_of(unchanged(request).physical_id, "")),
        }
    }
}

/// The `echoed` version if it matches the function as it is now, else the newest before it that does, else the echoed
/// one. A later version is someone else's: the resource cannot have had it.
async fn matching_version(
    function: &Function,
    echoed: Option<u64>,
) -> operations::Result<Option<Version>> {
    let deployed = function.describe(None).await?;
    let mut versions = function.versions().await?;
    versions.retain(|version| echoed.is_none() || version.number() <= echoed);
    versions.sort_by_key(Version::number);
    let mut fallback = None;
    // A listing leaves out some settings, so each candidate is read in full.
    for listed in versions
        .iter()
        .rev()
        .filter(|it| it.number() == echoed || it.code_sha256() == deployed.code_sha256())
    {
        let version = function.describe(Some(listed.id())).await?;
        if version.same_as(&deployed) {
            return Ok(Some(version));
        }
        if version.number() == echoed {
            fallback = Some(version);
        }
    }
    Ok(fallback)
}

/// `None` for a physical id that is no version's ARN, and so not one of ours.
fn version_named_by(physical_id: &str) -> Option<(FunctionRef, u64)> {
    let (function, version) = manifest::parse_function(physical_id).ok()?;
    Some((function, version?.parse().ok()?))
}

fn resource(function: &Function, version: &Version) -> Resource {
    attributes_of(
        format!("{}:{}", function.arn(), version.id()),
        version.code_sha256(),
    )
}

fn attributes_of(version_arn: String, code_sha256: &str) -> Resource {
    Resource::new(&version_arn)
        .with(
            "Version",
            version_arn.rsplit(':').next().unwrap_or_default(),
        )
        .with("VersionArn", &version_arn)
        .with("FunctionArn", &version_arn)
        .with("CodeSha256", code_sha256)
}
