//! Custom::LambdaAlias. Its physical id is the alias's ARN.

use custom_resource::{Handled, Provider, Reason, Request};
use manifest::Document;
use model::{AliasId, Plan};
use platform::Connection;

use crate::front_door::{FrontDoor, unchanged};

use crate::pending_reply::OnSuccess;
use crate::problem::Problem;
use crate::removals::read_with_removals;
use crate::requests::Admitted;

pub struct AliasResource(pub FrontDoor);

impl Provider for AliasResource {
    async fn handle(&self, request: &Request) -> Result<Handled, Reason> {
        let release = async |admitted: &Admitted| self.release(request, admitted).await;
        let delete = async |admitted: &Admitted| self.delete(request, admitted).await;
        self.0.dispatch(request, release, delete).await
    }
}

impl AliasResource {
    pub fn new(connection: &Connection) -> Result<Self, String> {
        FrontDoor::new(connection).map(Self)
    }

    async fn release(&self, request: &Request, admitted: &Admitted) -> Result<Handled, Problem> {
        let door = &self.0;
        let manifest = read_with_removals(request, door.home(), manifest::read_alias_resource)?;
        let plan = Plan::Release(Box::new(manifest));
        door.start(request, admitted, plan, OnSuccess::Alias).await
    }

    /// Only the alias in the physical id goes: after a replacement, the resource claims its successor too.
    async fn delete(&self, request: &Request, admitted: &Admitted) -> Result<Handled, Problem> {
        let door = &self.0;
        let resource = unchanged(request);
        let properties = Document::deployed(&request.properties);
        if let Some(alias) = self.alias_of(request)
            && manifest::read_alias_resource(&properties).is_ok()
            && door.claims(request, &alias).await?
        {
            let plan = Plan::Remove { only: Some(alias) };
            let on_success = OnSuccess::Fixed(resource);
            return door.start(request, admitted, plan, on_success).await;
        }
        Ok(Handled::Done(resource))
    }

    fn alias_of(&self, request: &Request) -> Option<AliasId> {
        let (function, name) = manifest::parse_function(request.physical_id()?).ok()?;
        Some(AliasId {
            place: function.place(self.0.home()),
            function: function.name,
            name: name?,
        })
    }
}
