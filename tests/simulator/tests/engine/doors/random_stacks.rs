//! Random weeks in the life of a stack with one migration. The oracle knows only the runs and the replies.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};
use simulator::{Backend, HUB, simulate};
use tokio::time::sleep;

use super::cloudformation::{Ending, Stack, Template, template};
use super::queue::Delivery;
use super::schema::{self, ACCOUNTS, Run, assert_no_overlap, in_waves, migration};
use crate::support::seconds;

const DEPLOYMENTS: u64 = 7;

/// What the template says.
#[derive(Clone, Debug)]
struct Wanted {
    logical_id: String,
    payload: Value,
    deletes: bool,
    /// `None` without a fleet.
    accounts: Option<Vec<&'static str>>,
    service_timeout: u64,
}

impl Wanted {
    fn first(random: &mut Rng) -> Self {
        let fleet = Some(ACCOUNTS[..2].to_vec());
        Self {
            logical_id: "Migration".to_owned(),
            payload: json!({"to": 100}),
            deletes: random.bool(),
            accounts: if random.bool() { fleet } else { None },
            service_timeout: 3600,
        }
    }

    fn edited(&self, day: u64, random: &mut Rng) -> Self {
        let mut next = self.clone();
        match random.u8(..6) {
            0 => next.logical_id = format!("Migration{day}"),
            1 => next.service_timeout -= 1,
            2 => next.change_accounts(random),
            choice => {
                next.payload = json!({"to": day, "seconds": ([1, 40, 400][random.usize(..3)])});
                if random.u8(..5) == 0 {
                    next.payload["fails_in"] = json!(ACCOUNTS[random.usize(..2)]);
                }
                if choice == 3 {
                    next.change_accounts(random);
                }
            }
        }
        next
    }

    fn change_accounts(&mut self, random: &mut Rng) {
        if let Some(accounts) = &mut self.accounts {
            *accounts = ACCOUNTS.to_vec();
            random.shuffle(accounts);
            accounts.truncate(random.usize(1..=3));
        }
    }

    fn template(&self) -> Template {
        let mut invoke_on = vec!["Create", "Update", "Rollback"];
        if self.deletes {
            invoke_on.push("Delete");
        }
        let mut properties = migration(&self.payload, &invoke_on);
        properties["ServiceTimeout"] = json!(self.service_timeout.to_string());
        if let Some(accounts) = &self.accounts {
            properties = in_waves(properties, accounts);
        }
        template(&self.logical_id, &properties)
    }

    /// The schemas once it has been deployed over these.
    fn schemas(&self, mut schemas: BTreeMap<String, u64>) -> BTreeMap<String, u64> {
        if self.deletes {
            schemas.clear();
        }
        for account in self.accounts.as_deref().unwrap_or(&[HUB]) {
            schemas.insert(account.to_string(), self.payload["to"].as_u64().unwrap());
        }
        schemas
    }
}

/// Returns how many deployments were rolled back after a migration had run.
async fn week(backend: &Backend, seed: u64) -> usize {
    let mut random = Rng::with_seed(seed);
    let weather = schema::install(backend);
    let mut stack = Stack::new(backend);
    let mut deliveries = random.fork();
    stack.delivery = Box::new(move || Delivery::random(&mut deliveries));
    let mut deployed = Wanted::first(&mut random);
    let mut undone = 0;
    for day in 1..=DEPLOYMENTS {
        let wanted = deployed.edited(day, &mut random);
        let fails_after = [None, None, None, Some(3), Some(30), Some(600)][random.usize(..6)];
        stack.updates_replaced = random.bool();
        {
            let mut weather = weather.lock().unwrap();
            weather.kills_caller = random.u8(..8) == 0;
            if random.u8(..6) == 0 {
                weather.replies_fail_until = backend.world().now() + seconds(240);
            }
        }
        let schemas_before = schema::schemas(backend);
        let runs_before = schema::runs(backend).len();

        let ending = stack
            .run(&wanted.template(), fails_after.map(seconds))
            .await;

        let ended_at = backend.world().now();
        // Until every late delivery has come.
        sleep(seconds(600)).await;
        let runs = schema::runs(backend).split_off(runs_before);
        let story = format!("seed {seed}, day {day}: {deployed:?} to {wanted:?}: {runs:#?}");
        assert!(
            runs.iter().all(|run| run.ended <= ended_at),
            "a run outlasted its deployment, {story}"
        );
        assert!(
            undoes_only_what_ran(&runs),
            "an undo without its migration, {story}"
        );
        let expected = match ending {
            Ending::Complete => wanted.schemas(schemas_before),
            Ending::RolledBack => schemas_before,
            Ending::Stuck(reason) => panic!("{reason}, {story}"),
        };
        assert_eq!(schema::schemas(backend), expected, "{ending:?}, {story}");
        if ending == Ending::Complete {
            deployed = wanted;
        } else if !runs.is_empty() {
            undone += 1;
        }
    }
    assert_no_overlap(backend);
    for request in &stack.awaited {
        let replies = stack.replies(request);
        assert!(
            replies.iter().all(|reply| *reply == replies[0]),
            "seed {seed}: {replies:#?}"
        );
    }
    undone
}

/// In each account, a deployment migrates once at most, and undoes that once at most.
fn undoes_only_what_ran(runs: &[Run]) -> bool {
    ACCOUNTS.iter().all(|account| {
        let own = runs.iter().filter(|run| run.account == *account);
        let actions: Vec<_> = own.map(|run| run.action.as_str()).collect();
        matches!(
            actions[..],
            [] | ["create" | "update" | "delete"]
                | ["create" | "update", "rollback"]
                | ["create", "delete"]
        )
    })
}

#[test]
fn a_migration_never_overlaps_and_is_undone_exactly_when_it_ran() {
    let mut undone = 0;
    for seed in super::seeds(4) {
        undone += simulate(async |backend| week(&backend, seed).await);
    }
    assert!(undone > 0, "no week had anything to undo");
}
