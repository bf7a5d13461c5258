//! The contract suite and the switches, on both stand-ins.

mod live;
mod stand_in;
mod switches;

use contract::{Outcome, Setting};
use futures::StreamExt;

use crate::stand_in::StandIn;

/// The facts that did not hold, with the reasons.
async fn broken(setting: &Setting, at_once: usize) -> Vec<String> {
    let outcomes: Vec<_> = contract::check_all(setting, at_once).collect().await;
    let broken = outcomes
        .into_iter()
        .filter_map(|(fact, outcome)| match outcome {
            Outcome::Held => None,
            Outcome::Failed(error) => Some(format!("{}: {error:#}", fact.name)),
            Outcome::Skipped(why) => Some(format!("{}: {why}", fact.name)),
        });
    broken.collect()
}

#[tokio::test(start_paused = true)]
async fn every_fact_holds_on_the_simulator() {
    let (_, setting) = StandIn::simulator().await;
    assert_eq!(broken(&setting, 1).await.join("\n"), "");
}

#[tokio::test]
async fn every_fact_holds_on_the_testbed() {
    let (_testbed, setting) = StandIn::testbed().await;
    assert_eq!(broken(&setting, 4).await.join("\n"), "");
}

#[tokio::test(start_paused = true)]
async fn the_suite_notices_another_reading_and_removes_its_functions_all_the_same() {
    let (simulator, mut setting) = StandIn::simulator().await;
    let (usual, other) = (
        std::mem::replace(&mut setting.on_function, Box::new(|_| {})),
        simulator.clone(),
    );
    setting.on_function = Box::new(move |name| {
        usual(name);
        other.switch(name, |it| {
            (it.warm_up_weight_in_reply, it.weight_decimals) = (true, Some(2))
        });
    });

    let broken = broken(&setting, 1).await;
    let names: Vec<_> = broken
        .iter()
        .filter_map(|line| line.split(':').next())
        .collect();
    let expected = [
        "a_weight_comes_back_exactly_to_six_places",
        "the_reply_to_a_move_shows_nothing_of_the_warm_up_that_it_starts",
    ];
    assert_eq!(names, expected);
    let StandIn::Simulator(cloud) = simulator else {
        unreachable!()
    };
    assert!(cloud.world().home_site().functions.is_empty());
}
