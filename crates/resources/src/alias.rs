//! Custom::LambdaAlias. Its physical id is the alias's ARN.

use custom_resource::{Failure, Handled, Provider, Request};
use journal::keys;
use manifest::Document;
use model::{AliasId, Manifest, Plan};
use platform::Connection;

use crate::admission::{Problem, owner};
use crate::front_door::{FrontDoor, unchanged};
use crate::macro_notes;
use crate::pending_reply::OnSuccess;
use crate::removals::read_with_removals;
use crate::requests::{Admitted, Meaning};

pub struct AliasResource(pub FrontDoor);

impl AliasResource {
    pub fn new(connection: &Connection) -> Result<Self, String> {
        FrontDoor::new(connection).map(Self)
    }

    /// Only the alias in the physical id goes: after a replacement, the resource claims its successor too.
    async fn delete(&self, request: &Request, admitted: &Admitted) -> Result<Handled, Problem> {
        if let Some(alias) = self.alias_of(request)
            && read(request).is_ok()
            && self
                .0
                .releases
                .journal()
                .get(&keys::claim(&owner(&request.address), &alias))
                .await?
                .is_some()
        {
            let plan = Plan::Remove { only: Some(alias) };
            return self
                .0
                .start(
                    request,
                    admitted,
                    plan,
                    OnSuccess::Fixed(unchanged(request)),
                )
                .await;
        }
        Ok(Handled::Done(unchanged(request)))
    }

    fn alias_of(&self, request: &Request) -> Option<AliasId> {
        let (function, name) = manifest::parse_function(request.physical_id()?).ok()?;
        Some(AliasId {
            place: function.place(&self.0.aws.backend().home),
            function: function.name,
            name: name?,
        })
    }
}

impl Provider for AliasResource {
    async fn handle(&self, request: &Request) -> Result<Handled, Failure> {
        let door = &self.0;
        door.if_newest(request, async |admitted| match &admitted.meaning {
            Meaning::Forward => {
                if let Some(resource) = macro_notes::unchanged_but_for_them(request, admitted) {
                    return Ok(Handled::Done(resource));
                }
                let manifest = read_with_removals(
                    request,
                    &door.aws.backend().home,
                    manifest::read_alias_resource,
                )?;
                door.start(
                    request,
                    admitted,
                    Plan::Release(Box::new(manifest)),
                    OnSuccess::Alias,
                )
                .await
            }
            Meaning::RollBack { undoes } => {
                door.roll_back(request, admitted, undoes.as_deref()).await
            }
            Meaning::RollBackCreate { undoes } => {
                door.roll_back_create(request, admitted, undoes).await
            }
            Meaning::Delete => self.delete(request, admitted).await,
        })
        .await
    }
}

fn read(request: &Request) -> Result<Manifest, manifest::Error> {
    manifest::read_alias_resource(&Document::from_properties(&request.properties))
}
