mod analysis;
mod auto;
mod code;
mod coercion;
mod errors;
mod fleets;
mod limits;
mod resources;
mod samples;
mod selection;
mod templates;
mod text;
mod traffic;

use manifest::{Document, Error};
use model::{Manifest, Place};
use proptest::test_runner::{Config, RngSeed};

fn document(text: &str) -> Document {
    Document::parse(text.as_bytes()).unwrap()
}

fn try_read(text: &str) -> Result<Manifest, Error> {
    manifest::read_release(&Document::parse(text.as_bytes())?)
}

fn read(text: &str) -> Manifest {
    try_read(text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// A release of the function `f`; `keys` starts on line 3.
fn with(keys: &str) -> String {
    format!("Alias: live\nFunctions: f\n{keys}")
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, Error>, words: &str) {
    let message = result.expect_err(words).to_string();
    assert!(message.contains(words), "{message:?} lacks {words:?}");
}

fn home() -> Place {
    Place {
        account: "999999999999".into(),
        region: "eu-north-1".into(),
    }
}

fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
