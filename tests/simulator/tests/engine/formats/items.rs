//! Every item of every fixture, taken through the model and written again.

use std::fs;

use journal::keys::LargeKey;
use journal::{Journal, Key, keys};
use model::AliasId;
use resources::StackResponder;
use rollout::Responder;
use serde_json::{Value, json};
use simulator::aws::{Process, place};
use simulator::{Backend, simulate};

use super::{folder, items, kind, load, text};
use crate::support::*;

/// Values of format 1 that are now said by a type, by another word, or by being left out.
const RESPELT: [&str; 12] = [
    "Publish",
    "Advance",
    "Survey",
    "Settle",
    "Close",
    "Answer",
    "Judged",
    "Approved",
    "Approval",
    "Analysis",
    "Canary",
    "RollbackOptions",
];

#[test]
fn every_stored_item_opens_and_loses_nothing() {
    for file in fs::read_dir(folder()).unwrap() {
        let file = file.unwrap().file_name().into_string().unwrap();
        let name = file
            .trim_start_matches("format-")
            .trim_end_matches(".jsonl");
        simulate(async |backend| {
            load(&backend, name);
            for item in items(name) {
                let Some(reopened) = reopen(&backend, &item).await else {
                    continue;
                };
                let stored: Value = serde_json::from_str(text(&item, "body")).unwrap();
                let lost = missing(&stored, &reopened);
                assert!(
                    lost.is_empty(),
                    "{name} lost {lost:?}:\n{stored}\nwas read as\n{reopened}"
                );
            }
        });
    }
}

#[test]
fn what_a_resource_remembered_of_its_requests_opens_and_loses_nothing() {
    simulate(async |backend| {
        let fixture: Value = serde_json::from_str(include_str!("format-1-resource.json")).unwrap();
        let owner = resource("Thing").unwrap();
        backend.world().table.insert(&json!({
        "pk": {"S": format!("resource#{}#Thing", owner.stack_id)},
        "sk": {"S": "requests"},
        "format": {"N": "1"},
        "rev": {"S": "old"},
        "body": {"S": fixture["History"].to_string()},
        }));
        let responder = StackResponder {
            aws: backend.operator().await,
            journal: backend.releases().await.journal().clone(),
            sender: Process::new(&backend.cloud).reply_sender(),
        };
        // It takes the item through its type, and writes it again without the oldest result.
        responder
            .forget_results(&owner, "2026-12-01T12:01:30Z".parse().unwrap())
            .await
            .unwrap();

        let item = backend.world().table.items().next().unwrap();
        assert_eq!(item["format"]["N"], journal::FORMAT.to_string());
        let rewritten = text(&item, "body");
        assert_eq!(missing(&fixture["History"], rewritten), [&Value::Null; 0]);
        assert!(rewritten.contains("RollBackCreate"), "{rewritten}");
    });
}

/// A renamed field would open as its default, so each text and number that was stored must come back.
fn missing<'a>(stored: &'a Value, reopened: &str) -> Vec<&'a Value> {
    let is_kept = match stored {
        Value::Object(fields) => {
            // An event's text is made from its facts, and a gate no longer has a step.
            let is_derived =
                |name: &str| (name == "Text" && fields.contains_key("What")) || name == "Step";
            let values = fields.iter().filter(|(name, _)| !is_derived(name));
            return values
                .flat_map(|(_, value)| missing(value, reopened))
                .collect();
        }
        Value::Array(values) => {
            return values
                .iter()
                .flat_map(|value| missing(value, reopened))
                .collect();
        }
        Value::String(text) => {
            let escaped = |line: &str| Value::from(line).to_string().trim_matches('"').to_owned();
            let mut lines = text.trim_start_matches("Started by ").lines();
            RESPELT.contains(&text.as_str()) || lines.all(|line| reopened.contains(&escaped(line)))
        }
        Value::Number(number) => reopened.contains(&number.to_string()),
        Value::Bool(_) | Value::Null => true,
    };
    if is_kept { Vec::new() } else { vec![stored] }
}

/// The whole value as today's code writes it. `None` for an item that another test opens.
async fn reopen(backend: &Backend, item: &Value) -> Option<String> {
    let releases = backend.releases().await;
    let parts = |key| text(item, key).split('#').collect::<Vec<_>>();
    let (pk, sk) = (parts("pk"), parts("sk"));
    let id = pk[1];
    let number = || sk[1].parse::<u32>().unwrap();
    let alias = |name: &str| AliasId {
        place: place(pk[1], pk[2]),
        function: pk[3].to_owned(),
        name: name.to_owned(),
    };
    let reader = Reader(releases.journal());
    Some(match kind(item) {
        ("release", "head") => reader.small(keys::release(id)).await,
        ("release", "plan") => reader.large(keys::plan(id)).await,
        ("release", "fleet") => reader.large(keys::fleet(id)).await,
        ("release", "source") => reader.large(keys::source(id)).await,
        ("release", "stop") => reader.small(keys::stop(id)).await,
        ("release", "steering") => reader.small(keys::steering(id)).await,
        ("release", "target") => reader.small(keys::target(id, number())).await,
        ("release", "trail") => reader.small(keys::event(id, number())).await,
        ("release", "lease") => reader.small(keys::worker_lease(id)).await,
        ("invocation", "lease") => reader.small(keys::invocation_lease(id)).await,
        ("invocation", "outcome") => reader.large(keys::invocation(id)).await,
        ("function", "alias") => reader.small(keys::alias(&alias(sk[1]))).await,
        ("function", "version") => {
            reader
                .small(keys::version(&place(pk[1], pk[2]), pk[3], number().into()))
                .await
        }
        ("function", "history") => {
            let started = jiff::Timestamp::from_millisecond(sk[1].parse().unwrap()).unwrap();
            reader
                .small(keys::history_entry(&alias(sk[3]), started, sk[2]))
                .await
        }
        ("resource", "claim") => {
            let alias = AliasId {
                place: place(sk[1], sk[2]),
                function: sk[3].to_owned(),
                name: sk[4].to_owned(),
            };
            reader
                .small(keys::claim(&resource(pk[2]).unwrap(), &alias))
                .await
        }
        ("resource", "lease") => {
            reader
                .small(keys::resource_lease(&resource(pk[2]).unwrap()))
                .await
        }
        ("hooks", "running") => {
            let (account, region) = id.split_once('/').unwrap();
            reader
                .small(keys::running_hooks(&place(account, region)))
                .await
        }
        ("index", "place") => reader.small(keys::place(pk[2], &place(sk[1], sk[2]))).await,
        ("index", "release") if id == "watch" => {
            reader
                .small(keys::watch_entry(sk[1], sk[2].parse().unwrap()))
                .await
        }
        ("index", "release") if id == "open" => reader.small(keys::open(sk[1])).await,
        ("index", "release") => reader.small(keys::by_id(sk[sk.len() - 1])).await,
        ("index", "lists") => reader.small(keys::listing_pass()).await,
        // Only the bookmark of a pass that listed less than today's does, and so must not count for it.
        ("index", "listing") => return None,
        ("index", "expiry") => reader.small(keys::expiry_pass()).await,
        ("release", "watch") => {
            // A trial is stored compressed, so there is no text to compare.
            reader.small(keys::watch(id, number())).await;
            return None;
        }
        // The releases in flight cannot finish without these.
        ("release", "trial") | ("reply", "caller") | ("resource", "requests") => return None,
        // A private copy is read with its item.
        ("private", _) => return None,
        other => panic!("no type for {other:?}"),
    })
}

struct Reader<'a>(&'a Journal);

impl Reader<'_> {
    async fn small<T: serde::Serialize>(&self, key: Key<T>) -> String {
        serde_json::to_string(&*self.0.get(&key).await.unwrap().unwrap()).unwrap()
    }

    async fn large<T: serde::Serialize>(&self, key: LargeKey<T>) -> String {
        serde_json::to_string(&self.0.get_large(&key).await.unwrap().unwrap()).unwrap()
    }
}
