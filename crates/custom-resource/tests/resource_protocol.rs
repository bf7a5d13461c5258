//! The promises that no real provider can be made to break on purpose, checked on a scripted one.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use custom_resource::{
    Handled, Provider, REPLY_LIMIT, Reason, Reply, ReplyAddress, ReplySender, Request, Resource,
    Undelivered, answer,
};
use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

const MINUTE: Duration = Duration::from_secs(60);

/// Does what the property `Do` says.
#[derive(Default)]
struct Scripted {
    runs: AtomicUsize,
}

impl Provider for Scripted {
    async fn handle(&self, request: &Request) -> Result<Handled, Reason> {
        self.runs.fetch_add(1, Ordering::Relaxed);
        match request.properties["Do"].as_str() {
            Some("panic") => panic!("the bug"),
            Some("hang") => std::future::pending().await,
            Some("fail") => Err("the cause".into()),
            Some("overflow") => Ok(Handled::Done(
                Resource::new("made").with("Big", "x".repeat(REPLY_LIMIT)),
            )),
            Some("defer") => {
                let address = json!(request.address).to_string();
                Ok(Handled::Deferred([("Address".to_owned(), address)].into()))
            }
            _ => Ok(Handled::Done(
                Resource::new("made").with("Identity", &request.identity),
            )),
        }
    }
}

#[derive(Default)]
struct Received {
    statuses: VecDeque<u16>,
    puts: Vec<(Uri, HeaderMap, String)>,
}

/// A provider, and a stand-in for the bucket that takes replies.
struct Scene {
    provider: Result<Scripted, String>,
    sender: ReplySender,
    url: String,
    received: Arc<Mutex<Received>>,
}

async fn take(
    State(received): State<Arc<Mutex<Received>>>,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> StatusCode {
    let mut received = received.lock().unwrap();
    received.puts.push((uri, headers, body));
    StatusCode::from_u16(received.statuses.pop_front().unwrap_or(200)).unwrap()
}

impl Scene {
    async fn new() -> Self {
        let received = Arc::new(Mutex::default());
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let bucket = axum::Router::new()
            .fallback_service(axum::routing::put(take).with_state(received.clone()));
        tokio::spawn(axum::serve(listener, bucket).into_future());
        let sender = ReplySender::new(platform::http_client().unwrap(), Some(&url));
        Self {
            provider: Ok(Scripted::default()),
            sender,
            url,
            received,
        }
    }

    fn event(&self, request_type: &str, action: &str) -> Value {
        json!({
            "RequestType": request_type, "ResponseURL": format!("{}/reply", self.url), "StackId": "stack",
            "RequestId": "request", "LogicalResourceId": "Thing", "PhysicalResourceId": "given",
            "ResourceProperties": {"Do": action},
        })
    }

    async fn answer(&self, event: Value) -> Value {
        let now = Timestamp::now();
        let answered = answer(&self.provider, &self.sender, event, now, MINUTE).await;
        json!(answered.unwrap())
    }

    fn replies(&self) -> Vec<Value> {
        self.received
            .lock()
            .unwrap()
            .puts
            .iter()
            .map(|(.., body)| serde_json::from_str(body).unwrap())
            .collect()
    }

    fn runs(&self) -> usize {
        self.provider.as_ref().unwrap().runs.load(Ordering::Relaxed)
    }
}

#[track_caller]
fn assert_failed(reply: &Value, words: &str) {
    assert_eq!(reply["Status"], "FAILED", "{reply}");
    assert!(reply["Reason"].as_str().unwrap().contains(words), "{reply}");
}

#[tokio::test]
async fn an_error_a_panic_the_deadline_and_an_overflow_each_give_one_failed_reply_with_the_id_echoed()
 {
    let cases = [
        ("fail", "the cause"),
        ("panic", "the bug"),
        ("hang", "did not finish"),
        ("overflow", "4096"),
    ];
    for (action, words) in cases {
        let scene = Scene::new().await;
        let event = scene.event("Update", action);
        let reply = answer(
            &scene.provider,
            &scene.sender,
            event,
            jiff::Timestamp::now(),
            Duration::from_millis(100),
        )
        .await
        .unwrap();
        let reply = json!(reply);
        assert_failed(&reply, words);
        assert_eq!(reply["PhysicalResourceId"], "given");
        assert_eq!(scene.replies(), [reply]);
    }
}

#[tokio::test]
async fn a_failed_start_up_fails_the_create_but_not_the_delete_that_follows() {
    let scene = Scene {
        provider: Err("no table".to_owned()),
        ..Scene::new().await
    };
    let failed = scene.answer(scene.event("Create", "")).await;
    assert_failed(&failed, "no table");

    let mut delete = scene.event("Delete", "");
    delete["PhysicalResourceId"] = failed["PhysicalResourceId"].clone();
    let deleted = scene.answer(delete).await;
    assert_eq!(
        (&deleted["Status"], &deleted["PhysicalResourceId"]),
        (&json!("SUCCESS"), &failed["PhysicalResourceId"])
    );
    assert_failed(&scene.answer(scene.event("Delete", "")).await, "no table");
}

#[tokio::test]
async fn a_malformed_event_is_still_answered() {
    let scene = Scene::new().await;
    scene.answer(scene.event("Destroy", "")).await;
    assert_failed(&scene.replies()[0], "Destroy");
    assert_failed(&scene.answer(json!([1])).await, "JSON object");
    assert_eq!(scene.runs(), 0);
}

#[tokio::test]
async fn the_put_keeps_the_url_as_signed_and_has_no_content_type() {
    let scene = Scene::new().await;
    let signed = "/arn%3Aaws%3Astack/a%7CThing%7Cb?Signature=a%2Bb%3D&X-Amz-Credential=A%2F2026";
    let mut event = scene.event("Create", "");
    event["ResponseURL"] = json!(format!("{}{signed}", scene.url));
    scene.answer(event).await;

    let (uri, headers, body) = &scene.received.lock().unwrap().puts[0];
    assert_eq!(uri, signed);
    assert_eq!(headers.get("content-type"), None);
    assert_eq!(headers["content-length"], body.len().to_string());
}

#[tokio::test]
async fn a_put_is_sent_again_until_it_is_taken_or_refused_for_good() {
    for (statuses, puts) in [(vec![500, 503], 3), (vec![403], 1)] {
        let scene = Scene::new().await;
        scene.received.lock().unwrap().statuses = statuses.into();
        let reply = scene.answer(scene.event("Create", "")).await;
        assert_eq!(scene.replies(), vec![reply; puts]);
        assert_eq!(scene.runs(), 1);
    }
}

#[tokio::test]
async fn a_reply_that_never_gets_through_fails_the_invocation_so_that_lambda_retries() {
    let scene = Scene::new().await;
    scene.received.lock().unwrap().statuses = [503; 100].into();
    let result = answer(
        &scene.provider,
        &scene.sender,
        scene.event("Create", ""),
        jiff::Timestamp::now(),
        Duration::from_secs(5),
    )
    .await;
    assert!(matches!(result, Err(Undelivered::Unreachable(_))));
}

#[tokio::test]
async fn plain_http_is_refused_before_any_work_unless_aws_itself_is_local() {
    let scene = Scene {
        sender: ReplySender::new(platform::http_client().unwrap(), None),
        ..Scene::new().await
    };
    assert_failed(&scene.answer(scene.event("Create", "")).await, "https");
    assert_eq!((scene.runs(), scene.replies().len()), (0, 0));

    let scene = Scene::new().await;
    for url in [scene.url.replace("http", "ftp"), "not a URL".to_owned()] {
        let mut event = scene.event("Create", "");
        event["ResponseURL"] = json!(url);
        assert_failed(&scene.answer(event).await, "https");
    }
    assert_eq!(scene.runs(), 0);
}

#[tokio::test]
async fn a_request_signed_longer_ago_than_its_service_timeout_does_no_work() {
    let scene = Scene::new().await;
    let signed = (Timestamp::now() - 2 * MINUTE).strftime("%Y%m%dT%H%M%SZ");
    let mut event = scene.event("Create", "");
    event["ResponseURL"] = json!(format!("{}/reply?X-Amz-Date={signed}", scene.url));
    event["ResourceProperties"]["ServiceTimeout"] = json!("60");
    assert_failed(&scene.answer(event.clone()).await, "ServiceTimeout of 60 s");
    assert_eq!(scene.runs(), 0);

    event["ResourceProperties"]["ServiceTimeout"] = json!("600");
    assert_eq!(scene.answer(event).await["Status"], "SUCCESS");
}

#[tokio::test]
async fn a_redelivery_is_the_same_request_and_a_manual_invocation_never_is() {
    let scene = Scene::new().await;
    let identity =
        async |event: &Value| scene.answer(event.clone()).await["Data"]["Identity"].take();
    let delivered = scene.event("Create", "");
    assert_eq!(identity(&delivered).await, identity(&delivered).await);
    for manual in [
        json!({"RequestType": "Create"}),
        json!({"RequestType": "Create", "ResponseURL": ""}),
    ] {
        assert_ne!(identity(&manual).await, identity(&manual).await);
    }
    assert_eq!(scene.replies().len(), 2);
}

#[tokio::test]
async fn a_stored_address_lets_another_process_reply() {
    let scene = Scene::new().await;
    let stored = scene.answer(scene.event("Update", "defer")).await;
    assert!(scene.replies().is_empty());

    let address: ReplyAddress = serde_json::from_str(stored["Address"].as_str().unwrap()).unwrap();
    scene
        .sender
        .deliver(
            &address,
            &Reply::new(&address, Ok(Resource::new("made").with("A", "1"))),
            MINUTE,
        )
        .await
        .unwrap();
    let expected = json!({
        "Status": "SUCCESS", "PhysicalResourceId": "made", "StackId": "stack", "RequestId": "request",
        "LogicalResourceId": "Thing", "NoEcho": false, "Data": {"A": "1"},
    });
    assert_eq!(scene.replies(), [expected]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_reason_fits_and_loses_only_what_it_must(piece in "[a\"\\\\\\x01\né🚀]{1,8}", repeats in 1..3000_usize) {
        let reason = piece.repeat(repeats);
        let reply = json!(Reply::new(&ReplyAddress::of(&json!({"StackId": "stack"})), Err(reason.as_str().into())));
        let size = reply.to_string().len();
        let sent = reply["Reason"].as_str().unwrap();
        let reason = reason.replace('\x01', "\u{fffd}");
        prop_assert!(size <= REPLY_LIMIT);
        prop_assert!(sent == reason || (size > REPLY_LIMIT - 6 && reason.starts_with(sent.trim_end_matches('.'))));
    }
}
