//! Reading CloudWatch Logs: paged, late, throttled, shared and bounded.

use std::ops::Range;
use std::time::Duration;

use futures::future::join_all;
use jiff::{SignedDuration, Timestamp};
use judge::logs::{Source, Unseen};
use model::{FunctionRef, Place};
use operations::{Aws, LogReading};
use serde_json::{Value, json};
use simulator::aws::{Fault, Function, Process, TYPE_ERROR};
use simulator::{Backend, simulate};
use tokio::time::sleep;

const SEARCH: &str = "logs:FilterLogEvents";

struct Reader<'a> {
    backend: &'a Backend,
    aws: Aws,
    home: Place,
    began: Timestamp,
}

impl<'a> Reader<'a> {
    async fn new(backend: &'a Backend) -> Self {
        let aws = backend.aws(&Process::new(&backend.cloud).sdk_config().await);
        let home = backend.world().home.clone();
        let began = aws.clock().now();
        Self {
            backend,
            aws,
            home,
            began,
        }
    }

    /// Makes a function with this `LoggingConfig`, and returns where its versions 1 and 2 log.
    async fn function(&self, name: &str, logging: Value) -> Vec<Source> {
        let mut function = Function::default();
        function.latest.logging = logging;
        self.backend
            .world()
            .home_site()
            .functions
            .insert(name.to_owned(), function);
        let handle = self
            .aws
            .function(&FunctionRef::named(name), &self.home)
            .await
            .unwrap();
        let mut sources = Vec::new();
        for _ in 0..2 {
            let published = handle.publish(Default::default()).await.unwrap();
            sources.push(published.version.log_source());
            self.backend.world().function(name).change_code();
        }
        sources
    }

    fn log(&self, function: &str, version: &str, count: u64, output: &str) {
        self.backend
            .world()
            .log_calls(&self.home, function, version, count, output);
    }

    fn so_far(&self) -> Range<Timestamp> {
        self.began..self.aws.clock().now() + SignedDuration::from_secs(1)
    }

    async fn read(&self, sources: &[Source]) -> Result<LogReading, Unseen> {
        self.aws
            .logged_calls(&self.home, sources, &self.so_far(), &[])
            .await
    }

    /// Each version's calls, and how many of them logged an exception.
    async fn counts(&self, sources: &[Source]) -> Vec<[usize; 2]> {
        let versions = self.read(sources).await.unwrap().versions;
        versions
            .iter()
            .map(|logged| [logged.calls.len(), logged.failed()])
            .collect()
    }
}

#[test]
fn every_page_is_read_past_empty_ones_and_a_late_event_shows_at_a_later_look() {
    simulate(async |backend| {
        let reader = Reader::new(&backend).await;
        let sources = reader.function("orders", Value::Null).await;
        {
            let mut world = backend.world();
            let service = &mut world.home_site().logs.service;
            service.page_size = Some(5);
            service.lag = 10.0;
        }
        reader.log("orders", "1", 8, "a line that the filter leaves out");
        reader.log("orders", "2", 3, TYPE_ERROR);
        assert_eq!(reader.counts(&sources).await, [[0, 0], [0, 0]]);

        sleep(Duration::from_secs(10)).await;
        backend.world().home_site().logs.service.empty_pages = 2;
        assert_eq!(reader.counts(&sources).await, [[8, 0], [3, 3]]);
        assert_eq!(backend.world().count(SEARCH), 1 + 2 + 3);
    });
}

#[test]
fn in_a_shared_group_only_the_functions_own_streams_are_fetched() {
    simulate(async |backend| {
        let reader = Reader::new(&backend).await;
        let orders = reader
            .function("orders", json!({"LogGroup": "/shop"}))
            .await;
        reader
            .function("orders-old", json!({"LogGroup": "/shop"}))
            .await;
        // So many would use up the bound, if they were fetched.
        backend.world().home_site().logs.service.page_size = Some(10);
        reader.log("orders-old", "2", 200, TYPE_ERROR);
        reader.log("orders", "1", 4, "");
        reader.log("orders", "2", 2, TYPE_ERROR);
        assert_eq!(reader.counts(&orders).await, [[4, 0], [2, 2]]);
    });
}

#[test]
fn a_flood_is_read_only_so_far_and_both_versions_up_to_the_same_moment() {
    simulate(async |backend| {
        let reader = Reader::new(&backend).await;
        let sources = reader.function("orders", Value::Null).await;
        backend.world().home_site().logs.service.page_size = Some(25);
        for _ in 0..60 {
            reader.log("orders", "1", 9, "");
            reader.log("orders", "2", 1, TYPE_ERROR);
            sleep(Duration::from_secs(1)).await;
        }
        let end = reader.so_far().end;
        let reading = reader.read(&sources).await.unwrap();
        assert!(reading.until < end);
        assert_eq!(backend.world().count(SEARCH), 10);
        let [old, new] = &reading.versions[..] else {
            panic!("two versions were asked for")
        };
        assert_eq!(
            [old.calls.len(), new.calls.len(), new.failed()],
            [198, 22, 22]
        );
    });
}

#[test]
fn the_searches_of_many_functions_stay_inside_the_quota() {
    simulate(async |backend| {
        let reader = Reader::new(&backend).await;
        let mut functions = Vec::new();
        for number in 0..30 {
            let name = format!("f{number}");
            functions.push(reader.function(&name, Value::Null).await);
            reader.log(&name, "2", 1, TYPE_ERROR);
        }
        let counts = join_all(functions.iter().map(|sources| reader.counts(sources))).await;
        assert!(counts.iter().all(|counts| *counts == [[0, 0], [1, 1]]));
        assert_eq!(backend.world().throttled, 0);
    });
}

#[test]
fn logs_that_cannot_be_read_are_never_taken_for_logs_without_exceptions() {
    simulate(async |backend| {
        let reader = Reader::new(&backend).await;
        let sources = reader.function("orders", Value::Null).await;
        let group = || "/aws/lambda/orders".to_owned();
        let unseen = async || reader.read(&sources).await.unwrap_err();
        assert_eq!(unseen().await, Unseen::NoGroup(group()));

        reader.log("orders", "2", 1, TYPE_ERROR);
        for (fault, expected) in [
            (Fault::Throttled, Unseen::Throttled),
            (Fault::Hangs, Unseen::Unavailable),
            (Fault::Rejected, Unseen::Denied(group())),
        ] {
            backend.cloud.intercept(move |_, _| Some(fault));
            assert_eq!(unseen().await, expected);
        }
        backend.cloud.intercept(|_, _| None);

        backend.world().home_site().logs.service.empty_pages = 100;
        assert_eq!(unseen().await, Unseen::Unavailable);

        backend
            .world()
            .home_site()
            .logs
            .service
            .infrequent_access
            .insert(group());
        assert_eq!(unseen().await, Unseen::UnsupportedClass(group()));

        let silent = reader
            .function("silent", json!({"ApplicationLogLevel": "FATAL"}))
            .await;
        assert_eq!(
            reader.read(&silent).await.unwrap_err(),
            Unseen::NoErrorsLogged
        );
    });
}

#[test]
fn a_denied_group_is_unseen_and_only_a_role_with_no_right_at_all_is_refused() {
    simulate(async |backend| {
        let reader = Reader::new(&backend).await;
        let sources = reader
            .function("orders", json!({"LogGroup": "/shop"}))
            .await;
        let check = async || reader.aws.check_logs(&reader.home, &sources[1]).await;

        backend
            .cloud
            .intercept(|call, _| match call.text("logGroupName") {
                Some("/shop") => Some(Fault::Rejected),
                _ => None,
            });
        assert_eq!(
            check().await.unwrap(),
            Some(Unseen::Denied("/shop".to_owned()))
        );

        backend.cloud.intercept(|_, _| Some(Fault::Rejected));
        let refusal = check().await.unwrap_err().to_string();
        assert!(
            refusal.contains(SEARCH) && refusal.contains("Logs: false"),
            "{refusal}"
        );
    });
}
