//! What earlier backends stored must open for ever. `fixtures/` holds journals of each format, and one that has been
//! released is never edited.

mod handshake;
mod in_flight;
mod items;
mod recording;

use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use simulator::Backend;

/// The id of the release that most fixtures leave in mid-canary.
const RUNNING: &str = "running";

fn folder() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/engine/fixtures")
}

fn fixture(name: &str) -> PathBuf {
    folder().join(format!("format-{name}.jsonl"))
}

fn items(name: &str) -> Vec<Value> {
    let lines = fs::read_to_string(fixture(name)).unwrap();
    lines
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn load(backend: &Backend, name: &str) {
    for item in items(name) {
        backend.world().table.insert(&item);
    }
}

fn text<'a>(item: &'a Value, attribute: &str) -> &'a str {
    item[attribute]["S"].as_str().unwrap()
}

/// The first words of an item's keys.
fn kind(item: &Value) -> (&str, &str) {
    let first_word = |key| text(item, key).split('#').next().unwrap();
    (first_word("pk"), first_word("sk"))
}
