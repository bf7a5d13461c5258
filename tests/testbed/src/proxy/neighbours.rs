//! Step Functions, CloudFormation, CloudWatch, S3 and Organizations, where the emulator differs from AWS.

use serde_json::{Value, json};

use super::{Answer, Call, Proxy, Scope};
use crate::support::elements;

/// AWS promises no page size, and a small one makes every test read past the first page.
const ORGANIZATION_PAGE: usize = 2;

impl Proxy {
    /// Starting a running execution again, with the same input, succeeds.
    pub(super) async fn start_execution(&self, scope: &Scope, call: &Call) -> Answer {
        let input: Value = call.body["input"]
            .as_str()
            .and_then(|text| text.parse().ok())
            .unwrap_or_default();
        if let Some(release) = input["release"].as_str() {
            scope.claim(release);
        }
        let answer = self.forward(call).await;
        if let Some(arn) = answer.document()["executionArn"].as_str() {
            scope.state().executions.push(arn.to_owned());
        }
        if !String::from_utf8_lossy(&answer.body).contains("ExecutionAlreadyExists") {
            return answer;
        }
        let name = call.body["name"].as_str().unwrap_or_default();
        let arn = format!(
            "{}:{name}",
            call.resource.replace(":stateMachine:", ":execution:")
        );
        let mut describe = call.clone();
        describe.headers.insert(
            "x-amz-target",
            http::HeaderValue::from_static("AWSStepFunctions.DescribeExecution"),
        );
        let found = self
            .forward_with(&describe, json!({"executionArn": arn}).to_string().into())
            .await
            .document();
        if found["status"] == "RUNNING" && found["input"] == call.body["input"] {
            return Answer::json(
                200,
                &json!({"executionArn": arn, "startDate": found["startDate"]}),
            );
        }
        answer
    }

    /// A stack names the change set that it is executing.
    pub(super) async fn describe_stacks(&self, call: &Call) -> Answer {
        let mut answer = self.forward(call).await;
        let described = String::from_utf8_lossy(&answer.body).into_owned();
        if !described.contains("<StackStatus>UPDATE_IN_PROGRESS") {
            return answer;
        }
        // The emulator lists change sets by the stack's name only.
        let name = elements(&described, "StackName")[0];
        let request = format!("Action=ListChangeSets&Version=2010-05-15&StackName={name}");
        let listed = self.forward_with(call, request.into()).await.body;
        let listed = String::from_utf8_lossy(&listed);
        for summary in elements(&listed, "member") {
            if summary.contains("EXECUTE_IN_PROGRESS")
                && let [id] = elements(summary, "ChangeSetId")[..]
            {
                let named = format!("<ChangeSetId>{id}</ChangeSetId><StackStatus>");
                answer.body = described.replacen("<StackStatus>", &named, 1).into();
                answer.headers.remove(http::header::CONTENT_LENGTH);
            }
        }
        answer
    }

    /// At most 100 names may be asked for, and not every Region knows every type of alarm.
    pub(super) async fn describe_alarms(&self, scope: &Scope, call: &Call) -> Answer {
        let list = |name: &str| call.body[name].as_array().map_or(&[][..], Vec::as_slice);
        if list("AlarmNames").len() > 100 {
            return Answer::error(
                call,
                400,
                "ValidationError",
                "AlarmNames must have at most 100 members",
            );
        }
        if list("AlarmTypes").contains(&json!("LogAlarm"))
            && scope.state().without_log_alarms.contains(&call.region)
        {
            return Answer::error(
                call,
                400,
                "ValidationError",
                "AlarmTypes must be out of [CompositeAlarm, MetricAlarm]",
            );
        }
        self.forward(call).await
    }

    /// KMS encryption that names no key uses the AWS managed one.
    pub(super) async fn put_object(&self, call: &Call) -> Answer {
        let mut put = call.clone();
        if call.header("x-amz-server-side-encryption") == Some("aws:kms") {
            let key = put
                .headers
                .entry("x-amz-server-side-encryption-aws-kms-key-id");
            key.or_insert(http::HeaderValue::from_static("alias/aws/s3"));
        }
        self.forward(&put).await
    }

    /// Lists come in pages, and an account has a `State`.
    pub(super) async fn list_organization(&self, call: &Call) -> Answer {
        let start = call.body["NextToken"]
            .as_str()
            .and_then(|token| token.parse().ok())
            .unwrap_or(0);
        self.forward(call).await.edited(|answer| {
            for key in ["Accounts", "OrganizationalUnits"] {
                let Some(all) = answer[key].as_array().cloned() else {
                    continue;
                };
                let mut page: Vec<_> = all
                    .iter()
                    .skip(start)
                    .take(ORGANIZATION_PAGE)
                    .cloned()
                    .collect();
                for entry in page.iter_mut().filter_map(Value::as_object_mut) {
                    if let Some(status) = entry.shift_remove("Status") {
                        entry.insert("State".to_owned(), status);
                    }
                }
                answer[key] = page.into();
                if start + ORGANIZATION_PAGE < all.len() {
                    answer["NextToken"] = (start + ORGANIZATION_PAGE).to_string().into();
                }
            }
        })
    }
}
