//! The watch after landing, with each of its calls going wrong in turn.

use fastrand::Rng;
use serde_json::json;
use simulator::aws::{Behaviour, Call, Routing};
use simulator::{Backend, simulate};
use tokio::time::sleep;

use super::trouble::{Planned, Script, Trouble};
use super::verdict::{Verdict, ensure};
use super::{candidates, describe, own_part, say, setting, side_by_side};
use crate::support::{SHOP, live, locks, seconds, shop};

/// The new version of `orders` fails every call.
const MANIFEST: &str =
    "Alias: live\nFunctions: {orders: , billing: {DependsOn: orders}, search: }\nAnalysis: true";

/// Gives up to `most` runs one trouble each.
pub fn sweep(most: u64) {
    let calls = play(&[]).unwrap_or_else(|broken| panic!("the watch: {broken}"));
    let mut planned = candidates(&calls, 0, &mut Rng::with_seed(setting("SWEEP_SEED", 1)));
    // A foreign write has tests of its own.
    planned.retain(|(_, trouble)| !matches!(trouble, Trouble::Meddle(_)));
    planned.truncate(most as usize);
    let planned = own_part(planned);
    let runs = planned.len();
    side_by_side(planned, |planned| {
        if let Err(broken) = play(&[planned]) {
            let victim = describe(&calls[planned.0]);
            panic!("the watch with {planned:?} at {victim}: {broken}");
        }
    });
    say(&format!("swept the watch in {runs} runs"));
}

/// Gives the calls of the patrol that meets the troubles, and of what it sets going.
fn play(planned: &[Planned]) -> Verdict<Vec<Call>> {
    simulate(async |backend| {
        shop(&backend);
        backend.send_traffic(9, |function, version| {
            Behaviour::failing(f64::from((function, version) == ("orders", "2")))
        });
        sleep(seconds(300)).await;
        backend.release(MANIFEST).await;
        backend.fall_quiet().await;
        let home = backend.world().home.clone();
        let names = SHOP.map(|name| (home.clone(), name)).to_vec();
        let script = Script::install(&backend, planned, names);
        patrol(&backend).await;
        backend.cloud.intercept(|_, _| None);
        for _ in 0..2 {
            patrol(&backend).await;
        }
        let script = std::mem::take(&mut *script.lock().unwrap());
        ensure!(script.fired() == planned.len(), "a fault never fired");
        kept_its_promises(&backend, &script)?;
        Ok(script.calls)
    })
}

async fn patrol(backend: &Backend) {
    sleep(seconds(300)).await;
    backend.deliver(json!({"patrol": {}}));
    backend.fall_quiet().await;
}

fn kept_its_promises(backend: &Backend, script: &Script) -> Verdict {
    let world = &mut *backend.world();
    let bystander = live(world, "search");
    ensure!(
        bystander == Some(Routing::to(2)),
        "search is on {bystander:?}"
    );
    let events = world.bus.events.iter().map(|(_, event)| event);
    let of_rollback: Vec<_> = events.filter(|event| event["Kind"] == "Restore").collect();
    let has_ended = |state: &str| of_rollback.iter().any(|event| event["State"] == state);
    let is_told = has_ended("Released");
    let is_told_of_failure = has_ended("Stuck") || has_ended("RolledBack");
    let routings = ["orders", "billing"].map(|name| live(world, name));
    if routings == [Some(Routing::to(1)), Some(Routing::to(1))] {
        ensure!(
            is_told || is_told_of_failure,
            "nobody was told of the rollback"
        );
    } else {
        let lasted = script
            .strikes
            .iter()
            .any(|strike| !matches!(strike.trouble, Trouble::Once(_)));
        ensure!(lasted, "one passing fault left {routings:?}");
        ensure!(
            is_told_of_failure,
            "nobody was told that it left {routings:?}"
        );
    }
    let late_write = script.strikes.iter().any(super::verdict::is_late);
    ensure!(locks(world).is_empty() || late_write, "locks are left");
    Ok(())
}
