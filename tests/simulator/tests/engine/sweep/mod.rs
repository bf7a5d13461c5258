//! One release, run again and again with each of its AWS calls going wrong in each way.

mod trouble;
mod verdict;

use std::collections::BTreeMap;
use std::panic::catch_unwind;
use std::sync::Mutex;
use std::thread;

use model::Ending;
use simulator::aws::{Call, Fault, Routing};
use simulator::{Backend, simulate};

use crate::support::{seconds, shop};
use trouble::{Script, Trouble};

/// One alias is plain, one has weights and moves after it, and one does not exist yet.
const MANIFEST: &str = "
Alias: live
Functions:
  orders: orders
  billing: {FunctionName: billing, DependsOn: orders}
  search: search
Steps: [{Weight: 10%, Wait: 1s}]
Alarms: errors
BeforeTraffic: [{Function: orders, Expect: {/statusCode: 200}}]
AfterTraffic: [{FunctionName: smoke}]
";

#[derive(Clone, Copy, Debug)]
struct Run {
    /// The last hook fails, so the release has everything to undo.
    doomed: bool,
    /// Which call meets what.
    trouble: Option<(usize, Trouble)>,
}

#[test]
fn whichever_call_goes_wrong_the_release_lands_whole_or_is_put_back() {
    let (ending, calls) = run(Run { doomed: false, trouble: None });
    assert_eq!(ending, Some(Ending::Released));
    let endings = sweep(false, calls.iter().enumerate());
    assert!(endings.contains_key("Released") && endings.contains_key("RolledBack"));
}

#[test]
fn whichever_undo_call_goes_wrong_every_alias_is_put_back_or_named() {
    let (ending, calls) = run(Run { doomed: true, trouble: None });
    assert_eq!(ending, Some(Ending::RolledBack));
    let last_hook = calls.iter().rposition(|call| call.action == "lambda:Invoke").unwrap();
    let endings = sweep(true, calls.iter().enumerate().skip(last_hook + 1));
    assert!(endings.contains_key("RolledBack") && endings.contains_key("Stuck") && !endings.contains_key("Released"));
}

/// Counts the endings.
fn sweep<'a>(doomed: bool, calls: impl Iterator<Item = (usize, &'a Call)> + Clone) -> BTreeMap<String, usize> {
    let each =
        |(index, call)| troubles(call).into_iter().map(move |trouble| Run { doomed, trouble: Some((index, trouble)) });
    let runs: Vec<_> = calls.clone().flat_map(each).collect();
    let (count, queue, endings, broken) =
        (runs.len(), Mutex::new(runs), Mutex::new(BTreeMap::new()), Mutex::new(Vec::new()));
    let next = || queue.lock().unwrap().pop();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some(next) = next() {
                    match catch_unwind(|| run(next).0) {
                        Ok(ending) => {
                            let ending = ending.map_or("never started".to_owned(), |ending| format!("{ending:?}"));
                            *endings.lock().unwrap().entry(ending).or_default() += 1;
                        }
                        Err(_) => broken.lock().unwrap().push(next),
                    }
                }
            });
        }
    });
    let (endings, broken) = (endings.into_inner().unwrap(), broken.into_inner().unwrap());
    // Past the harness's capture, so that every run reports it.
    let report = format!("swept {} calls in {count} runs: {endings:?}\n", calls.count());
    std::io::Write::write_all(&mut std::io::stderr(), report.as_bytes()).unwrap();
    assert!(broken.is_empty(), "{} runs broke a promise: {broken:?}", broken.len());
    endings
}

fn troubles(call: &Call) -> Vec<Trouble> {
    let mut troubles = vec![
        Trouble::Once(Fault::Rejected),
        Trouble::EveryAttempt(Fault::ReplyLost),
        Trouble::EveryAttempt(Fault::Throttled),
        Trouble::EveryAttempt(Fault::Hangs),
        Trouble::AliasMoved,
        Trouble::Once(Fault::Kills),
    ];
    let is_read = ["Get", "List", "Describe", "Query"].iter().any(|verb| call.action.contains(verb));
    if !is_read {
        troubles.push(Trouble::Once(Fault::LandsAfter(seconds(15))));
    }
    if call.writes_alias() {
        troubles.extend([
            Trouble::Once(Fault::ReplyLost),
            Trouble::EveryAttempt(Fault::LandsAfter(seconds(100))),
            Trouble::FromNowOn(Fault::Rejected),
            Trouble::FromNowOn(Fault::ServerError),
            Trouble::AliasDescribed,
            Trouble::AliasDeleted,
        ]);
    }
    troubles
}

/// Panics if a promise is broken. Gives the ending, unless the release never started, and every call.
fn run(run: Run) -> (Option<Ending>, Vec<Call>) {
    simulate(async |backend| {
        set_up(&backend, run.doomed);
        let script = Script::install(&backend, run.trouble);
        let id = backend.order(MANIFEST).id;
        let refusal = deliver(&backend, &id).await;
        backend.fall_quiet().await;
        // Long enough for any late write to land.
        tokio::time::sleep(seconds(200)).await;
        backend.fall_quiet().await;
        let ending = verdict::judge(&backend, &id, refusal.is_some(), &script.lock().unwrap());
        let ending = ending.unwrap_or_else(|broken| panic!("{run:?} at {}: {broken}", script.lock().unwrap().struck()));
        (ending, std::mem::take(&mut backend.world().calls))
    })
}

fn set_up(backend: &Backend, doomed: bool) {
    shop(backend);
    let mut world = backend.world();
    for name in crate::support::SHOP {
        *world.function(name) = simulator::aws::Function::with_versions(3);
    }
    world.function("billing").point("live", Routing::to(3).and(2, 0.25));
    world.function("search").delete_alias("live");
    if doomed {
        world.function("smoke").result = Err("the smoke test failed".to_owned());
    }
}

/// Plays a front door, which Lambda invokes again if it dies. Gives the error that it would report.
async fn deliver(backend: &Backend, id: &str) -> Option<rollout::Error> {
    loop {
        let (releases, process) = backend.front_door().await;
        let order = rollout::StartRequest { id: id.to_owned(), ..backend.order(MANIFEST) };
        tokio::select! {
            biased;
            () = process.death() => tokio::time::sleep(seconds(60)).await,
            started = releases.start(order) => match started {
                // A front door asks again until it knows.
                Err(rollout::Error::MayHaveStarted { .. }) => {}
                started => return started.err(),
            },
        }
    }
}
