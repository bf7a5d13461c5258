//! Reading a listing page by page. The SDK's paginators would send each page past the pacer.

use aws_sdk_cloudwatch::operation as cloudwatch;
use aws_sdk_lambda::operation as lambda;

/// One answer of a listing. It may be empty, and still not be the last.
pub(crate) trait Page {
    fn next_token(&self) -> Option<String>;
}

/// Every page. `read` is given the token of the page before.
pub(crate) async fn pages<P: Page, E, F>(read: impl Fn(Option<String>) -> F) -> Result<Vec<P>, E>
where
    F: Future<Output = Result<P, E>>,
{
    pages_until(read, |_| false).await
}

/// As [`pages`], but it stops after the first page that `is_enough`.
pub(crate) async fn pages_until<P: Page, E, F>(
    read: impl Fn(Option<String>) -> F,
    mut is_enough: impl FnMut(&P) -> bool,
) -> Result<Vec<P>, E>
where
    F: Future<Output = Result<P, E>>,
{
    let mut pages = Vec::new();
    let mut token = None;
    loop {
        let page = read(token).await?;
        token = page.next_token().filter(|token| !token.is_empty());
        let is_last = token.is_none() || is_enough(&page);
        pages.push(page);
        if is_last {
            return Ok(pages);
        }
    }
}

macro_rules! paged_by {
    ($field:ident: $($page:ty),+ $(,)?) => {
        $(impl Page for $page {
            fn next_token(&self) -> Option<String> {
                self.$field.clone()
            }
        })+
    };
}

paged_by!(next_marker:
    lambda::list_aliases::ListAliasesOutput,
    lambda::list_durable_executions_by_function::ListDurableExecutionsByFunctionOutput,
    lambda::list_event_source_mappings::ListEventSourceMappingsOutput,
    lambda::list_functions::ListFunctionsOutput,
    lambda::list_provisioned_concurrency_configs::ListProvisionedConcurrencyConfigsOutput,
    lambda::list_versions_by_function::ListVersionsByFunctionOutput,
);

paged_by!(next_token:
    aws_sdk_cloudwatchlogs::operation::filter_log_events::FilterLogEventsOutput,
    cloudwatch::describe_alarm_history::DescribeAlarmHistoryOutput,
    cloudwatch::describe_alarms::DescribeAlarmsOutput,
    cloudwatch::get_metric_data::GetMetricDataOutput,
);
