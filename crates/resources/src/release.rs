//! Custom::LambdaRelease. Its physical id never changes, so it is never replaced.

use custom_resource::{Handled, Provider, Reason, Request, Resource};
use manifest::{Document, notes};
use model::{AliasId, Plan, Selection};
use platform::Connection;

use crate::front_door::{FrontDoor, unchanged};
use crate::macro_notes;
use crate::pending_reply::OnSuccess;
use crate::problem::Problem;
use crate::removals::read_with_removals;
use crate::requests::Admitted;

pub struct ReleaseResource(pub FrontDoor);

impl Provider for ReleaseResource {
    async fn handle(&self, request: &Request) -> Result<Handled, Reason> {
        let release = async |admitted: &Admitted| self.release(request, admitted).await;
        let delete = async |admitted: &Admitted| self.delete(request, admitted).await;
        self.0.dispatch(request, release, delete).await
    }
}

impl ReleaseResource {
    pub fn new(connection: &Connection) -> Result<Self, String> {
        FrontDoor::new(connection).map(Self)
    }

    async fn release(&self, request: &Request, admitted: &Admitted) -> Result<Handled, Problem> {
        let door = &self.0;
        let mut manifest = read_with_removals(request, door.home(), manifest::read_release)?;
        self.skip_helpers(request, &mut manifest.selection).await?;
        // In a fleet, each target numbers its versions by itself.
        let attributes = if manifest.fleet.is_some() {
            Some(Vec::new())
        } else {
            manifest.attributes.clone()
        };
        let base = Resource::new(physical_id(request)).with("ReleaseId", &admitted.id);
        let plan = Plan::Release(Box::new(manifest));
        let on_success = OnSuccess::Release {
            base,
            attributes,
            id_if_idle: macro_notes::earlier_release_id(request, admitted),
        };
        door.start(request, admitted, plan, on_success).await
    }

    /// Leaves out what the macro has noted as a framework's helper, but not one whose alias the resource has already.
    async fn skip_helpers(
        &self,
        request: &Request,
        selection: &mut Selection,
    ) -> Result<(), Problem> {
        let helpers = notes::list(&request.properties, notes::HELPERS);
        for entry in &selection.functions {
            if let Some(function) = &entry.function
                && helpers.contains(&entry.key)
            {
                let alias = AliasId {
                    place: function.place(self.0.home()),
                    function: function.name.clone(),
                    name: entry.settings.alias.clone(),
                };
                if !self.0.claims(request, &alias).await? {
                    selection.exclude.push(entry.key.clone());
                }
            }
        }
        Ok(())
    }

    async fn delete(&self, request: &Request, admitted: &Admitted) -> Result<Handled, Problem> {
        let resource = unchanged(request);
        let properties = Document::deployed(&request.properties);
        let is_ours = resource.physical_id == physical_id(request);
        if !is_ours || manifest::read_release(&properties).is_err() {
            return Ok(Handled::Done(resource));
        }
        let plan = Plan::Remove { only: None };
        let on_success = OnSuccess::Fixed(resource);
        self.0.start(request, admitted, plan, on_success).await
    }
}

fn physical_id(request: &Request) -> String {
    format!("release:{}", request.address.logical_id)
}
