//! Custom::LambdaRelease. Its physical id never changes, so it is never replaced.

use custom_resource::{Failure, Handled, Provider, Request, Resource};
use journal::Plan;
use manifest::Document;
use model::Manifest;
use platform::Connection;

use crate::front_door::{FrontDoor, unchanged};
use crate::history::{Course, Turn};
use crate::promise::Answer;
use crate::removals::read_with_removals;

pub struct ReleaseResource(FrontDoor);

impl ReleaseResource {
    pub fn new(connection: &Connection) -> Result<Self, String> {
        FrontDoor::new(connection).map(Self)
    }

    async fn release(&self, request: &Request, turn: &Turn) -> Result<Handled, Failure> {
        let manifest = read_with_removals(request, &self.0.aws.backend().home, manifest::read_release)?;
        // In a fleet, each target numbers its versions by itself.
        let attributes = if manifest.fleet.is_some() { Some(Vec::new()) } else { manifest.attributes.clone() };
        let base = Resource::new(physical_id(request)).with("ReleaseId", &turn.id);
        self.0.start(request, turn, Plan::Release(Box::new(manifest)), Answer::Release { base, attributes }).await
    }

    async fn delete(&self, request: &Request, turn: &Turn) -> Result<Handled, Failure> {
        let resource = unchanged(request);
        if resource.physical_id != physical_id(request) || read(request).is_err() {
            return Ok(Handled::Done(resource));
        }
        self.0.start(request, turn, Plan::Remove { only: None }, Answer::Fixed(resource)).await
    }
}

impl Provider for ReleaseResource {
    async fn handle(&self, request: &Request) -> Result<Handled, Failure> {
        let door = &self.0;
        door.in_turn(request, async |turn| match &turn.course {
            Course::Forward => self.release(request, turn).await,
            Course::RollBack { undoes } => door.roll_back(request, turn, undoes.as_deref()).await,
            Course::Withdraw { undoes } => door.withdraw(request, turn, undoes).await,
            Course::Delete => self.delete(request, turn).await,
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
