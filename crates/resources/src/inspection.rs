//! Answers what Terraform cannot see while it plans: whether aliases exist, and whether functions have changed.
//! It only reads, and leaves no record.

use custom_resource::{Reason, Request, Resource};
use futures::future::try_join_all;
use manifest::limits;
use operations::{Aws, Version};
use platform::Fault;
use serde::Deserialize;
use sha2::{Digest, Sha256};

const KEY: &str = "Inspect";

/// Lists of ARNs.
#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default, deny_unknown_fields)]
struct Question {
    aliases: Vec<String>,
    functions: Vec<String>,
}

/// No stack can ask.
pub(crate) fn is_asked(request: &Request) -> bool {
    request.address.is_manual() && request.properties.get(KEY).is_some()
}

pub(crate) async fn answer(aws: &Aws, request: &Request) -> Result<Resource, Reason> {
    let question = Question::deserialize(&request.properties[KEY])
        .map_err(|_| format!("{KEY} takes Aliases and Functions, each a list of ARNs"))?;
    if question.aliases.len().max(question.functions.len()) > limits::FUNCTIONS {
        return Err(format!("{KEY} takes at most {} of each", limits::FUNCTIONS).into());
    }
    let aliases = try_join_all(question.aliases.iter().map(|arn| describe(aws, arn))).await?;
    let missing = aliases.iter().filter(|alias| alias.is_none()).count();

    let functions = try_join_all(question.functions.iter().map(|arn| describe(aws, arn))).await?;
    let mut fingerprint = Sha256::new();
    for function in functions.iter().flatten() {
        fingerprint.update(function.code_sha256());
        fingerprint.update(function.configuration_hash());
    }
    Ok(Resource::new("inspection")
        .with("MissingAliases", missing.to_string())
        .with("Fingerprint", hex::encode(fingerprint.finalize())))
}

/// `None` if there is no such function or alias.
async fn describe(aws: &Aws, arn: &str) -> Result<Option<Version>, String> {
    let (named, qualifier) = manifest::parse_function(arn)?;
    let described = async {
        let function = aws.function(&named, &aws.backend().home).await?;
        function.describe(qualifier.as_deref()).await
    };
    match described.await {
        Ok(version) => Ok(Some(version)),
        Err(error) if error.fault() == Some(Fault::NotFound) => Ok(None),
        Err(error) => Err(error.to_string()),
    }
}
