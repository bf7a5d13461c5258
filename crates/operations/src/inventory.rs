//! What an account has in a Region: its functions, and the event source mappings that call them.

use aws_sdk_lambda::Client;
use aws_sdk_lambda::types::EventSourceMappingConfiguration;
use model::Place;
use platform::AwsError;

use crate::paging::pages;
use crate::{Aws, Error, Result};

/// An event source mapping that is, or is about to be, enabled.
#[derive(Clone, Debug)]
pub struct ActiveMapping {
    pub function: String,
    /// A version or an alias. `None` is the bare function.
    pub qualifier: Option<String>,
    /// The ARN of a queue or a stream. A source with no ARN has the mapping's id.
    pub source: String,
}

impl Aws {
    pub async fn function_names(&self, place: &Place) -> Result<Vec<String>> {
        let client = Client::new(&self.config_for(place).await?);
        let quotas = self.quotas(place).await?;
        let read = |marker| {
            let page = client.list_functions().set_marker(marker).send();
            quotas.control.send("lambda:ListFunctions", page)
        };
        let pages = pages(read).await;
        let pages = pages.map_err(|error| self.unlisted(place, "the functions", &error))?;
        let functions = pages.into_iter().flat_map(|page| page.functions).flatten();
        Ok(functions
            .filter_map(|function| function.function_name)
            .collect())
    }

    pub async fn active_mappings(&self, place: &Place) -> Result<Vec<ActiveMapping>> {
        let client = Client::new(&self.config_for(place).await?);
        let quotas = self.quotas(place).await?;
        let read = |marker| {
            let request = client.list_event_source_mappings().set_marker(marker);
            let action = "lambda:ListEventSourceMappings";
            quotas.control.send(action, request.send())
        };
        let pages = pages(read).await;
        let pages =
            pages.map_err(|error| self.unlisted(place, "the event source mappings", &error))?;
        let mappings = pages.iter().flat_map(|page| page.event_source_mappings());
        Ok(mappings.filter_map(if_active).collect())
    }

    fn unlisted(&self, place: &Place, what: &str, cause: &AwsError) -> Error {
        let label = self.backend().label(place, what);
        Error::aws(format_args!("cannot list {label}"), cause)
    }
}

fn if_active(mapping: &EventSourceMappingConfiguration) -> Option<ActiveMapping> {
    if matches!(mapping.state(), Some("Disabling" | "Disabled" | "Deleting")) {
        return None;
    }
    let (_, target) = mapping.function_arn()?.split_once(":function:")?;
    let mut parts = target.split(':').map(str::to_owned);
    Some(ActiveMapping {
        function: parts.next()?,
        qualifier: parts.next(),
        source: mapping.event_source_arn().or(mapping.uuid())?.to_owned(),
    })
}
