//! Custom::LambdaVersion. Its physical id is the version's ARN, so each new version replaces the resource.

use custom_resource::{Change, Handled, Provider, Reason, Request, Resource};
use journal::Journal;
use manifest::{Document, VersionProperties};
use model::FunctionRef;
use operations::{Aws, Backend, Publish};
use platform::Connection;

use crate::admission::{if_newest, is_cancelled, owner};
use crate::front_door::unchanged;
use crate::inspection;
use crate::problem::Problem;
use crate::requests::{Admitted, Meaning};
use crate::version_claims::{Claimant, Policy, VersionId};

pub struct VersionResource {
    pub aws: Aws,
    pub journal: Journal,
}

impl Provider for VersionResource {
    async fn handle(&self, request: &Request) -> Result<Handled, Reason> {
        if inspection::is_asked(request) {
            let answer = inspection::answer(&self.aws, request);
            return Box::pin(answer).await.map(Handled::Done);
        }
        let work = async |admitted: &Admitted| {
            let resource = match admitted.meaning {
                Meaning::Forward => Box::pin(self.publish(request, admitted)).await?,
                Meaning::RollBack { .. } => Box::pin(self.restore(request, admitted)).await?,
                Meaning::RollBackCreate { .. } | Meaning::Delete => {
                    self.delete(request, admitted).await?
                }
            };
            Ok(Handled::Done(resource))
        };
        let handled = if_newest(&self.aws, &self.journal, request, work).await?;
        if matches!(request.change, Change::Create)
            && let Handled::Done(made) = &handled
            && self.let_go_if_cancelled(request, made).await.is_err()
        {
            let version = &made.physical_id;
            tracing::warn!(
                version,
                "cannot tell whether the Create was cancelled, or let go"
            );
        }
        Ok(handled)
    }
}

impl VersionResource {
    pub fn new(connection: &Connection) -> Result<Self, String> {
        Ok(Self {
            aws: Aws::new(connection.aws.clone(), Backend::from_env()?),
            journal: Journal::from_env(&connection.aws)?,
        })
    }

    async fn publish(&self, request: &Request, admitted: &Admitted) -> Result<Resource, Problem> {
        let properties = VersionProperties::read(&Document::from_properties(&request.properties))?;
        let claimant = self.claimant(request);
        // With `UpdateReplacePolicy: Retain`, no Delete ever comes for it.
        if let Some(retired) = admitted.retired.as_deref().and_then(|id| self.version(id)) {
            claimant.let_go(&retired, Policy::Retain).await?;
        }

        let home = &self.aws.backend().home;
        let function = self.aws.function(&properties.function, home).await?;
        let publish = Publish {
            code_sha256: properties.code_sha256.as_deref(),
            description: properties.description.as_deref(),
            prove_new: properties.delete_version,
        };
        let published = function.publish(publish).await?;
        let arn = format!("{}:{}", function.arn(), published.version.id());
        // It is claimed only once it is ready: no Delete would name one that fails.
        let version = function.wait_until_active(published.version).await?;
        if let Some(id) = self.version(&arn) {
            claimant.claim(&id, published.proven_new).await?;
        }
        Ok(resource(&arn, version.code_sha256()))
    }

    /// Answers a rollback with the version that the resource had before, which other resources read.
    async fn restore(&self, request: &Request, admitted: &Admitted) -> Result<Resource, Problem> {
        let earlier = admitted.known.clone().unwrap_or_else(|| unchanged(request));
        if !earlier.attributes.is_empty() {
            return Ok(earlier);
        }
        // Nothing is on record of it but its physical id.
        let Some(version) = self.version(&earlier.physical_id) else {
            return Ok(earlier);
        };
        let code_sha256 = match self.code_of(&version).await {
            Ok(code_sha256) => code_sha256,
            Err(error) if error.is_outage() => return Err(Problem::Unsure(error.to_string())),
            // A failed rollback leaves the stack stuck, and no retry would bring a deleted version back.
            Err(_) => String::new(),
        };
        Ok(resource(&earlier.physical_id, &code_sha256))
    }

    async fn code_of(&self, version: &VersionId) -> operations::Result<String> {
        let name = FunctionRef::named(&version.function);
        let function = self.aws.function(&name, &version.place).await?;
        let number = version.number.to_string();
        let described = function.describe(Some(&number)).await?;
        Ok(described.code_sha256().to_owned())
    }

    async fn delete(&self, request: &Request, admitted: &Admitted) -> Result<Resource, Problem> {
        // A Create that CloudFormation cancelled is deleted under an id that it made up.
        let issued = admitted.known.clone().unwrap_or_else(|| unchanged(request));
        self.let_go(request, &issued).await?;
        Ok(unchanged(request))
    }

    /// A Delete that came during the Create knew of no version, so the Create lets go of it.
    async fn let_go_if_cancelled(&self, request: &Request, made: &Resource) -> Result<(), Problem> {
        if is_cancelled(&self.journal, request).await? {
            self.let_go(request, made).await?;
        }
        Ok(())
    }

    async fn let_go(&self, request: &Request, resource: &Resource) -> Result<(), Problem> {
        let Some(version) = self.version(&resource.physical_id) else {
            return Ok(());
        };
        let document = Document::deployed(&request.properties);
        let policy = match VersionProperties::read(&document) {
            Ok(properties) if properties.delete_version => Policy::Delete,
            _ => Policy::Retain,
        };
        Box::pin(self.claimant(request).let_go(&version, policy)).await
    }

    fn claimant(&self, request: &Request) -> Claimant<'_> {
        Claimant {
            aws: &self.aws,
            journal: &self.journal,
            owner: owner(&request.address),
        }
    }

    /// `None` for a physical id that is no version's ARN, and so not one of ours.
    fn version(&self, physical_id: &str) -> Option<VersionId> {
        let (function, qualifier) = manifest::parse_function(physical_id).ok()?;
        Some(VersionId {
            place: function.place(&self.aws.backend().home),
            function: function.name,
            number: qualifier?.parse().ok()?,
        })
    }
}

fn resource(version_arn: &str, code_sha256: &str) -> Resource {
    let number = version_arn.rsplit(':').next().unwrap_or_default();
    Resource::new(version_arn)
        .with("Version", number)
        .with("VersionArn", version_arn)
        .with("FunctionArn", version_arn)
        .with("CodeSha256", code_sha256)
}
