//! One account and Region of the emulator, as a test sees it: directly, with no limits.

use std::sync::Arc;

use aws_sdk_cloudwatch::types::{ComparisonOperator, StateValue, Statistic};
use aws_sdk_s3::types::CreateBucketConfiguration;
use aws_types::SdkConfig;
use aws_types::region::Region;
use serde_json::Value;

use crate::proxy::{Proxy, Scope};

#[derive(Clone)]
pub struct Site {
    pub(crate) proxy: Arc<Proxy>,
    pub(crate) scope: Arc<Scope>,
    account: String,
    region: String,
    http: reqwest::Client,
    config: SdkConfig,
}

/// What an invocation returned.
#[derive(Clone, Debug)]
pub struct Invoked {
    pub result: Value,
    /// Whether it was a function error.
    pub failed: bool,
    pub version: String,
}

impl Site {
    pub(crate) async fn new(
        proxy: &Arc<Proxy>,
        scope: &Arc<Scope>,
        account: &str,
        region: &str,
    ) -> Self {
        let (http, config) = (
            crate::proxy::loopback_client(),
            proxy.emulator.config(account, region).await,
        );
        Self {
            proxy: proxy.clone(),
            scope: scope.clone(),
            account: account.into(),
            region: region.into(),
            http,
            config,
        }
    }

    /// The same account in another Region.
    pub fn in_region(&self, region: &str) -> Self {
        let config = self
            .config
            .to_builder()
            .region(Region::new(region.to_owned()))
            .build();
        Self {
            region: region.to_owned(),
            config,
            ..self.clone()
        }
    }

    pub fn account(&self) -> &str {
        &self.account
    }

    pub fn region(&self) -> &str {
        &self.region
    }

    /// `short` with this test's prefix. It is the same in every account and Region.
    pub fn name(&self, short: &str) -> String {
        format!("{}-{short}", self.scope.prefix)
    }

    /// For clients that have no method here.
    pub fn config(&self) -> &SdkConfig {
        &self.config
    }

    /// From now on DescribeAlarms in this Region refuses the type `LogAlarm`, for this test's calls.
    pub fn reject_log_alarms(&self) {
        self.scope
            .state()
            .without_log_alarms
            .insert(self.region.clone());
    }

    /// Changes how CloudWatch Logs answers this test's calls.
    pub fn log_service(&self, change: impl FnOnce(&mut lambda_rules::logs::LogService)) {
        change(&mut self.scope.state().logs);
    }

    pub fn lambda(&self) -> aws_sdk_lambda::Client {
        aws_sdk_lambda::Client::new(&self.config)
    }

    pub fn cloudformation(&self) -> aws_sdk_cloudformation::Client {
        aws_sdk_cloudformation::Client::new(&self.config)
    }

    pub fn cloudwatch(&self) -> aws_sdk_cloudwatch::Client {
        aws_sdk_cloudwatch::Client::new(&self.config)
    }

    pub fn dynamodb(&self) -> aws_sdk_dynamodb::Client {
        aws_sdk_dynamodb::Client::new(&self.config)
    }

    pub fn s3(&self) -> aws_sdk_s3::Client {
        aws_sdk_s3::Client::new(&self.config)
    }

    pub fn sfn(&self) -> aws_sdk_sfn::Client {
        aws_sdk_sfn::Client::new(&self.config)
    }

    pub fn ssm(&self) -> aws_sdk_ssm::Client {
        aws_sdk_ssm::Client::new(&self.config)
    }

    /// A POST to the root of a service that has no SDK crate here.
    pub fn raw(&self, service: &str) -> reqwest::RequestBuilder {
        let authorization = crate::proxy::authorization(&self.account, &self.region, service);
        self.http
            .post(self.proxy.emulator.url())
            .header("authorization", authorization)
    }

    /// A call in AWS's JSON protocol, such as `AWSEvents.DisableRule`.
    pub async fn call_json(&self, service: &str, target: &str, body: &Value) -> Value {
        let request = self
            .raw(service)
            .header("x-amz-target", target)
            .header("content-type", "application/x-amz-json-1.1");
        let answer = request
            .body(body.to_string())
            .send()
            .await
            .and_then(reqwest::Response::error_for_status);
        answer
            .unwrap_or_else(|error| panic!("{target}: {error}"))
            .json()
            .await
            .unwrap_or_default()
    }

    /// Stores an object in a bucket of this test's own, and returns the bucket's name.
    pub async fn upload(&self, key: &str, content: impl Into<Vec<u8>>) -> String {
        let bucket = self.name(&format!("{}-{}", self.account, self.region));
        // S3 wants every Region named but its first.
        let location = (self.region != "us-east-1").then(|| {
            CreateBucketConfiguration::builder()
                .location_constraint(self.region.as_str().into())
                .build()
        });
        // It may be there already, and any other failure shows in the upload.
        let _ = self
            .s3()
            .create_bucket()
            .bucket(&bucket)
            .set_create_bucket_configuration(location)
            .send()
            .await;
        self.s3()
            .put_object()
            .bucket(&bucket)
            .key(key)
            .body(content.into().into())
            .send()
            .await
            .expect("an upload");
        bucket
    }

    /// A metric alarm, in state OK.
    pub async fn alarm(&self, short: &str) -> Alarm {
        let name = self.name(short);
        let put = self
            .cloudwatch()
            .put_metric_alarm()
            .alarm_name(&name)
            .namespace("Testbed")
            .metric_name(&name);
        let put = put
            .statistic(Statistic::Sum)
            .period(60)
            .evaluation_periods(1)
            .threshold(0.0);
        put.comparison_operator(ComparisonOperator::GreaterThanThreshold)
            .send()
            .await
            .expect("a new alarm");
        Alarm::healthy(self, name).await
    }

    /// A handle on an alarm by its whole name, such as one that a stack made.
    pub fn alarm_named(&self, name: &str) -> Alarm {
        Alarm {
            name: name.to_owned(),
            client: self.cloudwatch(),
        }
    }

    /// A composite alarm, in state OK, with a rule such as `ALARM(name)`.
    pub async fn composite_alarm(&self, short: &str, rule: &str) -> Alarm {
        let name = self.name(short);
        self.cloudwatch()
            .put_composite_alarm()
            .alarm_name(&name)
            .alarm_rule(rule)
            .send()
            .await
            .expect("a new alarm");
        Alarm::healthy(self, name).await
    }
}

#[derive(Clone)]
pub struct Alarm {
    name: String,
    client: aws_sdk_cloudwatch::Client,
}

impl Alarm {
    async fn healthy(site: &Site, name: String) -> Self {
        let alarm = site.alarm_named(&name);
        alarm.clear().await;
        alarm
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub async fn fire(&self) {
        self.set(StateValue::Alarm).await;
    }

    pub async fn clear(&self) {
        self.set(StateValue::Ok).await;
    }

    pub async fn lose_data(&self) {
        self.set(StateValue::InsufficientData).await;
    }

    async fn set(&self, state: StateValue) {
        let set = self
            .client
            .set_alarm_state()
            .alarm_name(&self.name)
            .state_value(state);
        set.state_reason("Set by hand")
            .send()
            .await
            .expect("the alarm to change");
    }
}
