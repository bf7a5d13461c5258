//! The event source mappings that call one qualifier of a function.

use aws_sdk_lambda::types::{EventSourceMappingConfiguration, FunctionResponseType};

use crate::error::optional;
use crate::{Function, Result};

pub struct EventSource {
    /// The source's ARN, or else the mapping's id.
    pub name: String,
    pub disabled: bool,
    pub reports_batch_failures: bool,
}

impl Function {
    /// Those that call exactly this qualifier, or with none the bare function.
    pub async fn mappings(&self, qualifier: Option<&str>) -> Result<Vec<EventSource>> {
        let arn = match qualifier {
            Some(qualifier) => format!("{}:{qualifier}", self.arn()),
            None => self.arn().to_owned(),
        };
        let request = self.client.list_event_source_mappings().function_name(&arn);
        let send = |marker| request.clone().set_marker(marker).send();
        let action = "lambda:ListEventSourceMappings";
        let pages = self
            .list(action, "list its event source mappings", send)
            .await;
        let pages = optional(pages)?.unwrap_or_default();
        let listed = pages.iter().flat_map(|page| page.event_source_mappings());
        let own = listed.filter(|mapping| mapping.function_arn() == Some(&arn));
        Ok(own.map(event_source).collect())
    }

    /// The names of [`Self::mappings`].
    pub async fn event_sources(&self, qualifier: Option<&str>) -> Result<Vec<String>> {
        let mappings = self.mappings(qualifier).await?;
        Ok(mappings.into_iter().map(|mapping| mapping.name).collect())
    }
}

fn event_source(mapping: &EventSourceMappingConfiguration) -> EventSource {
    let name = mapping.event_source_arn().or(mapping.uuid());
    let responses = mapping.function_response_types();
    EventSource {
        name: name.unwrap_or_default().to_owned(),
        disabled: matches!(mapping.state(), Some("Disabled" | "Disabling")),
        reports_batch_failures: responses.contains(&FunctionResponseType::ReportBatchItemFailures),
    }
}
