//! What no real action can be made to do: panic, or exceed every limit at once.

use std::time::Duration;

use aws_sdk_s3::config::{Credentials, Region};
use axum::http::{HeaderMap, StatusCode};
use pipeline_job::{Action, Done, Job, JobFailure, Progress, Runner};
use serde_json::json;
use testbed::codepipeline::{CodePipeline, JobResult};

struct Scripted(fn() -> Result<Progress, JobFailure>);

impl Action for Scripted {
    async fn run(&self, _: &Job) -> Result<Progress, JobFailure> {
        self.0()
    }
}

/// Asserts that CodePipeline was sent one result, and took it.
async fn result_of(script: fn() -> Result<Progress, JobFailure>) -> JobResult {
    let codepipeline = CodePipeline::default();
    let service = codepipeline.clone();
    let answer = async move |headers: HeaderMap, body: String| {
        let operation = headers["x-amz-target"]
            .to_str()
            .unwrap()
            .rsplit('.')
            .next()
            .unwrap();
        let (status, body) = service.answer(operation, body.as_bytes());
        (StatusCode::from_u16(status).unwrap(), body.to_string())
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let aws = platform::sdk_loader(&platform::http_client().unwrap())
        .endpoint_url(format!("http://{}", listener.local_addr().unwrap()))
        .region(Region::new("us-east-1"))
        .credentials_provider(Credentials::new("test", "test", None, None, "test"));
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());

    let job = codepipeline.open_job();
    let event = json!({"CodePipeline.job": {"id": job, "data": {}}});
    Runner::new(aws.load().await, Ok(Scripted(script)))
        .answer(&event, Duration::from_secs(60))
        .await
        .unwrap();
    assert_eq!(codepipeline.attempts(&job), 1);
    codepipeline.result(&job).unwrap()
}

#[tokio::test]
async fn a_panic_gives_one_failure() {
    let result = result_of(|| panic!("index out of range")).await;
    assert_eq!(result.failure_type.unwrap(), "JobFailed");
    assert!(
        result
            .message
            .contains("internal error: index out of range")
    );
}

#[tokio::test]
async fn long_and_empty_messages_are_fitted() {
    let long = result_of(|| {
        Err(JobFailure {
            execution_id: Some("x".repeat(2000)),
            ..JobFailure::job("é".repeat(9000))
        })
    })
    .await;
    assert!(long.message.starts_with(&"é".repeat(2400)) && long.message.ends_with("..."));
    let empty = result_of(|| {
        Err(JobFailure {
            execution_id: Some(String::new()),
            ..JobFailure::job("")
        })
    })
    .await;
    assert_eq!(
        (empty.message.as_str(), empty.execution_id),
        ("No details.", None)
    );
}

#[tokio::test]
async fn the_longest_variable_is_cut_and_named_and_the_others_are_whole() {
    let result = result_of(|| {
        let variables = [
            ("Huge", "é".repeat(100_000)),
            ("Large", "x".repeat(50_000)),
            ("a.b", "1".to_owned()),
        ];
        let variables = variables
            .map(|(name, value)| (name.to_owned(), value))
            .into();
        Ok(Progress::Done(Done {
            summary: "s".repeat(3000),
            variables,
            ..Done::default()
        }))
    })
    .await;
    assert_eq!(
        (
            result.variables["a_b"].as_str(),
            result.variables["Large"].len()
        ),
        ("1", 50_000)
    );
    assert!(result.variables["Huge"].len() > 70_000 && result.variables["Huge"].ends_with("..."));
    assert!(
        result.message.ends_with("limit: Huge."),
        "{}",
        result.message
    );
}

#[test]
fn the_stand_in_refuses_what_codepipeline_refuses() {
    let codepipeline = CodePipeline::default();
    let job = codepipeline.open_job();
    let send = |operation: &str, mut request: serde_json::Value| {
        request
            .as_object_mut()
            .unwrap()
            .entry("jobId")
            .or_insert(json!(job));
        codepipeline
            .answer(operation, request.to_string().as_bytes())
            .1["__type"]
            .clone()
    };
    let succeed = |request| send("PutJobSuccessResult", request);
    for request in [
        json!({"jobId": job.to_uppercase()}),
        json!({"continuationToken": ""}),
        json!({"continuationToken": "t".repeat(2049)}),
        json!({"continuationToken": "t", "outputVariables": {"a": "1"}}),
        json!({"outputVariables": {"a.b": "1"}}),
        json!({"executionDetails": {"summary": "s".repeat(2049)}}),
        json!({"executionDetails": {"percentComplete": 101}}),
    ] {
        assert_eq!(succeed(request.clone()), "ValidationException", "{request}");
    }
    for details in [
        json!({"type": "Oops", "message": "m"}),
        json!({"type": "JobFailed", "message": "m".repeat(5001)}),
    ] {
        assert_eq!(
            send("PutJobFailureResult", json!({"failureDetails": details})),
            "ValidationException"
        );
    }
    assert_eq!(
        succeed(json!({"outputVariables": {"a": "x".repeat(122_880)}})),
        "OutputVariablesSizeExceededException"
    );
    assert_eq!(
        succeed(json!({"jobId": CodePipeline::default().open_job()})),
        "JobNotFoundException"
    );
    assert!(succeed(json!({})).is_null());
    assert_eq!(succeed(json!({})), "InvalidJobStateException");
}
