//! How much of Lambda the account may use in this Region.

use operations::Aws;

use crate::call::call;

/// The account's unreserved concurrency, or why that is not known.
pub(crate) type Unreserved = Result<i32, String>;

pub(crate) async fn unreserved_concurrency(aws: &Aws) -> Unreserved {
    let request = aws_sdk_lambda::Client::new(aws.config()).get_account_settings();
    let settings = call("lambda:GetAccountSettings", request.send()).await;
    let settings = settings.map_err(|error| error.to_string())?;
    let limit = settings.account_limit();
    let unreserved = limit.and_then(|limit| limit.unreserved_concurrent_executions());
    unreserved.ok_or_else(|| "Lambda did not give the account's limits".to_owned())
}
