//! Custom::LambdaInvoke, which treats its call as a migration: one at a time, and undone only where it ran.
//!
//! A request first waits for the resource's earlier calls. It then goes `forward`, or it is an `undo` or a `delete`.
//! Each works out its `calls` from what is `declared`, from the `deployment` that it follows, and from the stack's
//! other `holders` of the same call.
//!
//! The physical id names the function, so another function is another resource. It also changes when an account
//! leaves, as only a replacement makes CloudFormation send a Delete once the deployment has succeeded.

mod attributes;
mod calls;
mod declared;
mod delete;
mod deployment;
mod forward;
mod holders;
mod task;
mod undo;

use std::time::Duration;

use custom_resource::{Handled, Provider, Reason, Request};
use journal::keys;
use platform::Connection;
use rollout::Follower;
use tokio::time::{Instant, sleep};

use crate::admission::{is_open, owner};
use crate::front_door::FrontDoor;
use crate::problem::Problem;
use crate::requests::{Admitted, Meaning};
pub(crate) use deployment::forget_properties;
use task::Task;

const PAUSE: Duration = Duration::from_secs(2);
/// After a wait this long, a call is left to the next delivery, which has all of its 15 minutes.
const LONG_WAIT: Duration = Duration::from_mins(5);

pub struct InvokeResource(pub FrontDoor);

impl Provider for InvokeResource {
    async fn handle(&self, request: &Request) -> Result<Handled, Reason> {
        let began = Instant::now();
        let work = async |admitted: &Admitted| {
            let task = Task {
                door: &self.0,
                request,
                admitted,
                owner: owner(&request.address),
            };
            in_turn(&task, began).await
        };
        self.0.if_newest(request, work).await
    }
}

impl InvokeResource {
    pub fn new(connection: &Connection) -> Result<Self, String> {
        FrontDoor::new(connection).map(Self)
    }
}

/// One process at a time works for a resource, so its records need no other guard.
async fn in_turn(task: &Task<'_>, began: Instant) -> Result<Handled, Problem> {
    let journal = task.journal();
    for earlier in &task.admitted.unfinished {
        rollout::cancel_invocation(journal, earlier).await?;
    }
    let work = async {
        if !is_open(journal, task.request).await? {
            let cause = "another delivery or a newer request has come first";
            return Err(Problem::Unsure(cause.to_owned()));
        }
        wait_for_earlier_calls(task).await?;
        if began.elapsed() > LONG_WAIT && task.request.may_come_again {
            let cause = "an earlier call has taken much of this delivery's time";
            return Ok(Handled::Unsure(cause.to_owned()));
        }
        match &task.admitted.meaning {
            Meaning::Forward => Box::pin(forward::run(task)).await,
            Meaning::RollBack { undoes } => Box::pin(undo::update(task, undoes.as_deref())).await,
            Meaning::RollBackCreate { undoes } => Box::pin(undo::create(task, undoes)).await,
            Meaning::Delete => Box::pin(delete::run(task)).await,
        }
    };
    let lease = keys::resource_lease(&task.owner);
    // Dropping the work for an outage of the journal could lose an invocation's result.
    journal.with_lease(&lease, || true, Box::pin(work)).await?
}

async fn wait_for_earlier_calls(task: &Task<'_>) -> Result<(), Problem> {
    let door = task.door;
    for earlier in &task.admitted.unfinished {
        if door.has_release(earlier).await? {
            let time = door.time_for_work(task.request);
            let release = Follower::new(&door.releases, earlier).wait(time).await?;
            if !release.is_over() {
                let cause = format!("release {earlier} is still running");
                return Err(Problem::Unsure(cause));
            }
        }
    }
    // If time runs out, a request that calls nothing may go on. A call takes its own turn, and fails.
    let clock = door.aws.clock();
    let until = clock.now() + door.time_for_work(task.request).mul_f32(0.9);
    while clock.now() + PAUSE < until {
        let id = &task.admitted.id;
        if rollout::running_call(task.journal(), &task.owner, id, clock.now())
            .await?
            .is_none()
        {
            break;
        }
        sleep(PAUSE).await;
    }
    Ok(())
}
