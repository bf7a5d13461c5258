//! Lambda, where the emulator is more forgiving than AWS, or quicker. The rules are in the crate `lambda-rules`.

mod aliases;
pub(super) mod code;
mod provisioned;
mod versions;

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use http::{HeaderMap, Method};
use lambda_rules::aliases::StaleReads;
use lambda_rules::provisioned::Allocation;
use lambda_rules::{LATEST, Refusal, Scaling, Switches, invalid, invoke, refuse};
use serde_json::Value;

use super::{Answer, Call, Proxy, authorization};

/// A Python function returns `{PLAIN_TEXT: text}` to stand for one that returns `text` as it is.
pub(crate) const PLAIN_TEXT: &str = "testbed:plain-text";

type Outcome = Result<Answer, Refusal>;

/// What the proxy pretends about one function.
#[derive(Default)]
pub(crate) struct Condition {
    pub switches: Switches,
    pub scaling: Scaling,
    pub updating: Option<Period>,
    /// How long a new version is Pending, and its state afterwards.
    pub publishing: Option<(Duration, &'static str)>,
    /// How long provisioned concurrency takes to warm up, and whether that of the newest version then fails.
    pub warming: (Duration, bool),
    /// Versions that have been idle for weeks.
    pub inactive: BTreeSet<String>,
    last_published: String,
    /// By version: until when it is Pending, and its state afterwards.
    pending: HashMap<String, (Instant, &'static str)>,
    /// By qualifier. The emulator knows which have provisioned concurrency, and this how far along it is.
    allocations: HashMap<String, Allocation>,
    stale: StaleReads,
}

/// A length of time that starts when it is first asked about.
pub(crate) struct Period {
    length: Duration,
    start: Option<Instant>,
}

impl Period {
    pub fn new(length: Duration) -> Self {
        Self {
            length,
            start: None,
        }
    }

    fn is_running(&mut self) -> bool {
        self.start.get_or_insert_with(Instant::now).elapsed() < self.length
    }
}

/// The time, as the rules take it.
pub(crate) fn now() -> Duration {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed()
}

impl Proxy {
    pub fn condition<T>(&self, function_arn: &str, look: impl FnOnce(&mut Condition) -> T) -> T {
        look(
            self.world()
                .conditions
                .entry(function_arn.to_owned())
                .or_default(),
        )
    }

    fn condition_of<T>(&self, call: &Call, look: impl FnOnce(&mut Condition) -> T) -> T {
        self.condition(&function_arn(call), look)
    }

    pub(super) async fn lambda(self: &Arc<Self>, call: &Call) -> Answer {
        let outcome = self.serve_lambda(call).await;
        outcome.unwrap_or_else(|refusal| {
            Answer::error(call, refusal.status, refusal.code, &refusal.message)
        })
    }

    async fn serve_lambda(self: &Arc<Self>, call: &Call) -> Outcome {
        check_address(call)?;
        match &call.action["lambda:".len()..] {
            "GetFunction" => Ok(self.forward(call).await.edited(|found| {
                self.pretend(call, &mut found["Configuration"]);
                self.link_code(call, found);
            })),
            "UpdateFunctionCode" => self.update_code(call).await,
            "GetFunctionConfiguration" => Ok(self
                .forward(call)
                .await
                .edited(|found| self.pretend(call, found))),
            "PublishVersion" => self.publish(call).await,
            "ListVersionsByFunction" => Ok(self.list_versions(call).await),
            "DeleteFunction" => self.delete_version(call).await,
            "ListEventSourceMappings" => Ok(self.list_mappings(call).await),
            "GetFunctionScalingConfig" | "PutFunctionScalingConfig" => self.scale(call).await,
            "ListDurableExecutionsByFunction" => self.list_durable_executions(call).await,
            "InvokeFunction" => self.invoke(call).await,
            "GetAlias" => self.get_alias(call).await,
            "CreateAlias" | "UpdateAlias" => self.write_alias(call).await,
            "DeleteAlias" => Ok(self.delete_alias(call).await),
            "GetProvisionedConcurrencyConfig" => self.get_provisioned(call).await,
            "PutProvisionedConcurrencyConfig" => self.put_provisioned(call).await,
            "DeleteProvisionedConcurrencyConfig" => Ok(self.delete_provisioned(call).await),
            "ListProvisionedConcurrencyConfigs" => self.list_provisioned(call).await,
            _ => Ok(self.forward(call).await),
        }
    }

    async fn invoke(&self, call: &Call) -> Outcome {
        let qualifier = call.qualifier.as_deref();
        let configuration = self.configuration(call, qualifier.unwrap_or(LATEST)).await;
        if let Some(configuration) = &configuration {
            let [invocation_type, log_type, tenant_id] =
                ["x-amz-invocation-type", "x-amz-log-type", "x-amz-tenant-id"]
                    .map(|name| call.header(name));
            let request = invoke::Request {
                qualifier,
                invocation_type,
                log_type,
                tenant_id,
            };
            self.condition_of(call, |condition| {
                condition.revive(configuration["Version"].as_str().unwrap_or_default());
                invoke::check(&request, configuration, &mut condition.switches)
            })?;
        }
        let alias = match qualifier.filter(|it| !it.starts_with('$') && it.parse::<u64>().is_err())
        {
            Some(name) => self.read(call, &format!("/aliases/{name}")).await,
            None => None,
        };
        let began = super::metrics::now();
        let mut answer = match alias {
            Some(alias) => self.invoke_alias(call, &alias).await,
            None => self.forward(call).await,
        };
        if let Some(configuration) = &configuration {
            self.note_invocation(configuration, &answer, began);
        }
        if let Some(text) = answer.document()[PLAIN_TEXT].as_str() {
            answer.body = text.to_owned().into();
        }
        Ok(answer)
    }

    /// Deleting a version or an alias that is not there succeeds, if the function is.
    async fn forgive_absence(&self, call: &Call) -> Answer {
        let answer = self.forward(call).await;
        if answer.status == 404 && self.read(call, "/configuration").await.is_some() {
            return Answer::new(204, "");
        }
        answer
    }

    /// Reads something about the function of `call` from the emulator.
    async fn read(&self, call: &Call, path: &str) -> Option<Value> {
        Some(self.ask(call, Method::GET, path, &Value::Null).await)
            .filter(Answer::is_success)
            .map(|found| found.document())
    }

    /// All of the function's `Versions` or `Aliases`.
    async fn read_all(&self, call: &Call, list: &str) -> Result<Vec<Value>, Refusal> {
        let listed = self
            .read(call, &format!("/{}?MaxItems=10000", list.to_lowercase()))
            .await;
        listed
            .and_then(|listed| listed[list].as_array().cloned())
            .map_or_else(|| not_found(call), Ok)
    }

    async fn ask(&self, call: &Call, method: Method, path: &str, body: &Value) -> Answer {
        let authorization = authorization(&call.account, &call.region, "lambda")
            .parse()
            .expect("a header's value");
        let headers = HeaderMap::from_iter([(http::header::AUTHORIZATION, authorization)]);
        let url = format!(
            "{}/2015-03-31/functions/{}{path}",
            self.emulator.url(),
            call.function
        );
        self.send(
            method,
            &url,
            &headers,
            if body.is_null() {
                String::new()
            } else {
                body.to_string()
            }
            .into(),
        )
        .await
    }
}

/// A qualifier may be given in the name and beside it, if the two agree.
fn check_address(call: &Call) -> Result<(), Refusal> {
    let path = crate::support::decode_percent(call.path.split('?').next().unwrap_or_default());
    let named = path
        .split('/')
        .nth(3)
        .unwrap_or_default()
        .rsplit("function:")
        .next()
        .unwrap_or_default();
    match named.split_once(':') {
        Some((_, suffix))
            if !call.function.is_empty()
                && call.query().get("Qualifier").is_some_and(|it| it != suffix) =>
        {
            invalid(
                "The derived qualifier from the function name does not match the specified qualifier",
            )
        }
        _ => Ok(()),
    }
}

fn function_arn(call: &Call) -> String {
    format!(
        "arn:aws:lambda:{}:{}:function:{}",
        call.region, call.account, call.function
    )
}

fn not_found<T>(call: &Call) -> Result<T, Refusal> {
    refuse(
        404,
        "ResourceNotFoundException",
        format!("Function not found: {}", call.resource),
    )
}
