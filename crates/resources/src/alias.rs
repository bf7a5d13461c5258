//! Custom::LambdaAlias. Its physical id is the alias's ARN.

use custom_resource::{Failure, Handled, Provider, Request};
use journal::{Plan, keys};
use manifest::Document;
use model::{AliasId, FunctionRef, Manifest};
use platform::Connection;

use crate::front_door::{FrontDoor, unchanged};
use crate::history::{Course, Turn};
use crate::promise::Answer;
use crate::removals::read_with_removals;
use crate::turn::owner;

pub struct AliasResource(FrontDoor);

impl AliasResource {
    pub fn new(connection: &Connection) -> Result<Self, String> {
        FrontDoor::new(connection).map(Self)
    }

    /// Only the alias in the physical id goes: after a replacement, the resource claims its successor too.
    async fn delete(&self, request: &Request, turn: &Turn) -> Result<Handled, Failure> {
        if let Some(alias) = self.alias_of(request)
            && read(request).is_ok()
            && self.0.releases.journal().get(&keys::claim(&owner(&request.address), &alias)).await?.is_some()
        {
            let plan = Plan::Remove { only: Some(alias) };
            return self.0.start(request, turn, plan, Answer::Fixed(unchanged(request))).await;
        }
        Ok(Handled::Done(unchanged(request)))
    }

    fn alias_of(&self, request: &Request) -> Option<AliasId> {
        let (function, name) = manifest::parse_function(request.physical_id()?).ok()?;
        Some(AliasId { place: function.place(&self.0.aws.backend().home), function: function.name, name: name? })
    }
}

impl Provider for AliasResource {
    async fn handle(&self, request: &Request) -> Result<Handled, Failure> {
        let door = &self.0;
        door.in_turn(request, async |turn| match &turn.course {
            Course::Forward => {
                let manifest = read_with_removals(request, &door.aws.backend().home, manifest::read_alias_resource)?;
                door.start(request, turn, Plan::Release(Box::new(manifest)), Answer::Alias).await
            }
            Course::RollBack { undoes } => door.roll_back(request, turn, undoes.as_deref()).await,
            Course::Withdraw { undoes } => door.withdraw(request, turn, undoes).await,
            Course::Delete => self.delete(request, turn).await,
        })
        .await
    }
}

fn read(request: &Request) -> Result<Manifest, manifest::Error> {
    manifest::read_alias_resource(&Document::from_properties(&request.properties))
}
