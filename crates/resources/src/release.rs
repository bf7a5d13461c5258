//! Custom::LambdaRelease. Its physical id never changes, so it is never replaced.

use custom_resource::{Failure, Handled, Provider, Request, Resource};
use manifest::Document;
use model::{Manifest, Plan};
use platform::Connection;

use crate::admission::Problem;
use crate::front_door::{FrontDoor, unchanged};
use crate::macro_notes;
use crate::pending_reply::OnSuccess;
use crate::removals::read_with_removals;
use crate::requests::{Admitted, Meaning};

pub struct ReleaseResource(pub FrontDoor);

impl ReleaseResource {
    pub fn new(connection: &Connection) -> Result<Self, String> {
        FrontDoor::new(connection).map(Self)
    }

    async fn release(&self, request: &Request, admitted: &Admitted) -> Result<Handled, Problem> {
        if let Some(resource) = macro_notes::unchanged_but_for_them(request, admitted) {
            return Ok(Handled::Done(resource));
        }
        let mut manifest =
            read_with_removals(request, &self.0.aws.backend().home, manifest::read_release)?;
        macro_notes::skip_helpers(&self.0, request, &mut manifest.selection).await?;
        // In a fleet, each target numbers its versions by itself.
        let attributes = if manifest.fleet.is_some() {
            Some(Vec::new())
        } else {
            manifest.attributes.clone()
        };
        let base = Resource::new(physical_id(request)).with("ReleaseId", &admitted.id);
        self.0
            .start(
                request,
                admitted,
                Plan::Release(Box::new(manifest)),
                OnSuccess::Release { base, attributes },
            )
            .await
    }

    async fn delete(&self, request: &Request, admitted: &Admitted) -> Result<Handled, Problem> {
        let resource = unchanged(request);
        if resource.physical_id != physical_id(request) || read(request).is_err() {
            return Ok(Handled::Done(resource));
        }
        self.0
            .start(
                request,
                admitted,
                Plan::Remove { only: None },
                OnSuccess::Fixed(resource),
            )
            .await
    }
}

impl Provider for ReleaseResource {
    async fn handle(&self, request: &Request) -> Result<Handled, Failure> {
        let door = &self.0;
        door.if_newest(request, async |admitted| match &admitted.meaning {
            Meaning::Forward => self.release(request, admitted).await,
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
    manifest::read_release(&Document::from_properties(&request.properties))
}

fn physical_id(request: &Request) -> String {
    format!("release:{}", request.address.logical_id)
}
