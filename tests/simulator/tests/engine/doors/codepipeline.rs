//! Plays CodePipeline and its bucket for the real actions.

use std::collections::BTreeMap;
use std::io::{Cursor, Read};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::time::Duration;

use actions::{AliasAction, InvokeAction, ReleaseAction, VersionAction, Watcher};
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_types::body::SdkBody;
use aws_types::SdkConfig;
use pipeline_job::Runner;
use serde_json::{Value, json};
use simulator::Backend;
use simulator::aws::{Process, World};
use tokio::time::{Instant, sleep};

use super::queue::{Delivery, TIMEOUT, releases};
use crate::support::seconds;

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Version,
    Alias,
    Release,
    Invoke,
}

/// An action in one execution. Artifacts are named by their keys.
#[derive(Clone, Debug)]
pub struct Action {
    pub kind: Kind,
    pub parameters: String,
    pub inputs: Vec<String>,
    pub output: Option<String>,
}

/// How an action ended.
#[derive(Debug)]
pub struct Ending {
    pub succeeded: bool,
    pub message: String,
    pub release: Option<String>,
    pub variables: Value,
}

#[derive(Debug, Default)]
pub struct Service {
    objects: BTreeMap<String, Vec<u8>>,
    keys_issued: usize,
    /// Every result that was sent for each job. The first one counts.
    pub results: BTreeMap<String, Vec<Value>>,
    pub down_until: Option<Instant>,
    pub calls_refused: usize,
    /// So many downloads stall after their headers.
    pub stalls: usize,
}

#[derive(Clone, Debug, Default)]
struct Network(Arc<Mutex<Service>>);

#[derive(Clone)]
pub struct Pipeline {
    backend: Backend,
    name: &'static str,
    network: Network,
}

impl Action {
    pub fn new(kind: Kind, parameters: &str, inputs: &[&str]) -> Self {
        Self {
            kind,
            parameters: parameters.to_owned(),
            inputs: inputs.iter().map(ToString::to_string).collect(),
            output: None,
        }
    }
}

impl Pipeline {
    pub fn new(backend: &Backend) -> Self {
        Self {
            backend: backend.clone(),
            name: "shop",
            network: Network::default(),
        }
    }

    /// Another pipeline with the same bucket.
    pub fn neighbour(&self) -> Self {
        Self {
            name: "hotfix",
            ..self.clone()
        }
    }

    pub fn service(&self) -> std::sync::MutexGuard<'_, Service> {
        self.network.0.lock().unwrap()
    }

    /// Each execution gives each artifact a key of its own.
    pub fn new_key(&self) -> String {
        let mut service = self.service();
        service.keys_issued += 1;
        format!("{}/Artifact/{}", self.name, service.keys_issued)
    }

    pub fn put(&self, text: &str) -> String {
        let key = self.new_key();
        self.service().objects.insert(key.clone(), text.into());
        key
    }

    pub fn output(&self, key: &str) -> Value {
        let bytes = self.service().objects[key].clone();
        let mut zip = zip::ZipArchive::new(Cursor::new(bytes)).unwrap();
        let mut text = String::new();
        zip.by_name("output.json")
            .unwrap()
            .read_to_string(&mut text)
            .unwrap();
        serde_json::from_str(&text).unwrap()
    }

    pub async fn run(&self, action: &Action) -> Ending {
        self.run_with(action, Delivery::default).await
    }

    pub async fn run_with(
        &self,
        action: &Action,
        mut delivery: impl FnMut() -> Delivery,
    ) -> Ending {
        let mut token = Value::Null;
        loop {
            let job = self.send(action, &token, delivery());
            let result = self.result(&job).await;
            token = result["continuationToken"].clone();
            if token.is_null() {
                return ending(&result);
            }
            sleep(seconds(30)).await;
        }
    }

    async fn result(&self, job: &str) -> Value {
        for _ in 0..20 * 60 {
            sleep(seconds(1)).await;
            if let Some(result) = self.service().results[job].first() {
                return result.clone();
            }
        }
        panic!("{job} got no result in 20 minutes");
    }

    fn send(&self, action: &Action, token: &Value, delivery: Delivery) -> String {
        let job = format!("job-{}", self.service().results.len());
        self.service().results.insert(job.clone(), Vec::new());
        let artifact = |key: &String| {
            let place = json!({"bucketName": "artifacts", "objectKey": key});
            json!({"name": "Artifact", "location": {"s3Location": place}})
        };
        let expiry = World::timestamp(self.backend.world().now()) + Duration::from_mins(15);
        let event = json!({"CodePipeline.job": {"id": job, "data": {
            "actionConfiguration": {"configuration": {"UserParameters": action.parameters}},
            "inputArtifacts": action.inputs.iter().map(artifact).collect::<Value>(),
            "outputArtifacts": action.output.iter().map(artifact).collect::<Value>(),
            "artifactCredentials": {
                "accessKeyId": "LENT",
                "secretAccessKey": "secret",
                "expirationTime": expiry.as_millisecond(),
            },
            "continuationToken": token,
        }}});
        let network = self.network.clone();
        let kind = action.kind;
        delivery.send(&self.backend, async move |backend, process| {
            invoke(backend, process, &network, kind, &event).await
        });
        job
    }
}

fn ending(result: &Value) -> Ending {
    let succeeded = result["failureDetails"].is_null();
    let (details, message) = if succeeded {
        (&result["executionDetails"], "summary")
    } else {
        (&result["failureDetails"], "message")
    };
    Ending {
        succeeded,
        message: details[message].as_str().unwrap().to_owned(),
        release: details["externalExecutionId"].as_str().map(str::to_owned),
        variables: result["outputVariables"].clone(),
    }
}

async fn invoke(
    backend: &Backend,
    process: &Process,
    network: &Network,
    kind: Kind,
    event: &Value,
) -> bool {
    async fn answer(config: SdkConfig, action: impl pipeline_job::Action, event: &Value) -> bool {
        let runner = Runner::new(config, Ok(action));
        Box::pin(runner.answer(event, TIMEOUT)).await.is_ok()
    }
    let config = process.sdk_config_apart().await;
    let watcher = Watcher {
        aws: backend.aws(&config),
        releases: releases(&config),
    };
    let connector = SharedHttpConnector::new(network.clone());
    let client = http_client_fn(move |_, _| connector.clone());
    let config = config.into_builder().http_client(client).build();
    match kind {
        Kind::Version => {
            let journal = watcher.releases.journal().clone();
            let aws = watcher.aws;
            answer(config, VersionAction { aws, journal }, event).await
        }
        Kind::Alias => answer(config, AliasAction(watcher), event).await,
        Kind::Release => answer(config, ReleaseAction(watcher), event).await,
        Kind::Invoke => answer(config, InvokeAction(watcher), event).await,
    }
}

impl HttpConnector for Network {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let mut service = self.0.lock().unwrap();
        let (status, body) = if request.headers().contains_key("x-amz-target") {
            service.take_result(&request)
        } else {
            service.serve_object(&request)
        };
        HttpConnectorFuture::ready(Ok(HttpResponse::new(status.try_into().unwrap(), body)))
    }
}

impl Service {
    fn take_result(&mut self, request: &HttpRequest) -> (u16, SdkBody) {
        if self.down_until > Some(Instant::now()) {
            self.calls_refused += 1;
            return (503, r#"{"__type": "ServiceUnavailable"}"#.into());
        }
        let result: Value = serde_json::from_slice(request.body().bytes().unwrap()).unwrap();
        let results = self
            .results
            .get_mut(result["jobId"].as_str().unwrap())
            .unwrap();
        results.push(result);
        match results.len() {
            1 => (200, "{}".into()),
            _ => (400, r#"{"__type": "InvalidJobStateException"}"#.into()),
        }
    }

    fn serve_object(&mut self, request: &HttpRequest) -> (u16, SdkBody) {
        let url = url::Url::parse(request.uri()).unwrap();
        let key = url
            .path()
            .trim_start_matches("/artifacts")
            .trim_start_matches('/');
        if request.method() == "PUT" {
            self.objects
                .insert(key.to_owned(), request.body().bytes().unwrap().to_vec());
            return (200, SdkBody::empty());
        }
        let object = self.objects[key].clone();
        if self.stalls == 0 {
            return (200, object.into());
        }
        self.stalls -= 1;
        (200, SdkBody::from_body_1_x(Stalled))
    }
}

/// A body that never comes.
struct Stalled;

impl http_body::Body for Stalled {
    type Data = bytes::Bytes;
    type Error = std::io::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<http_body::Frame<Self::Data>, Self::Error>>> {
        Poll::Pending
    }
}
