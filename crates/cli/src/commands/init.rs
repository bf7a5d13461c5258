//! `init`: a first manifest, with the keys that most people want next as comments.

use anyhow::{Context, Error, Result, anyhow, ensure};
use clap::Args;
use manifest::Document;
use operations::Aws;
use platform::AwsError;
use serde_json::json;

use crate::arguments::Access;
use crate::backend;
use crate::output::Report;

const USUAL_ALIAS: &str = "live";

#[derive(Args)]
#[group(id = "released", required = true, multiple = false)]
pub struct Options {
    /// Names or ARNs, each with :ALIAS after it if the alias is not live
    #[arg(value_name = "FUNCTION")]
    functions: Vec<String>,
    /// Release the functions of this deployed stack
    #[arg(long, value_name = "NAME")]
    stack: Option<String>,
}

pub async fn init(options: &Options, access: &Access) -> Result<Report> {
    let (alias, selection, first_key) = match &options.stack {
        Some(stack) => of_stack(stack, access).await?,
        None => of_functions(&options.functions)?,
    };
    let (alias, first_key) = (scalar(&alias), scalar(&first_key));
    let text = format!(
        "\
# Save this as release.yaml. To see what it would do: lambda-release plan release.yaml

# Callers should use this alias. A release publishes each function and points the alias at the new version.
Alias: {alias}

{selection}
# Send a tenth of the traffic to the new versions first. Without this, all of it moves at once.
#Strategy: Canary10Percent5Minutes

# If one of these CloudWatch alarms fires, every alias goes back.
#Alarms: [my-errors-alarm]

# Call a new version before it gets any traffic, and stop unless it answers as expected.
#BeforeTraffic:
#  - Function: {first_key}
#    Payload: {{ping: true}}
#    Expect: {{/statusCode: 200}}

# Delete unused versions, but for the newest ten.
#KeepVersions: 10
"
    );
    let checked =
        Document::parse(text.as_bytes()).and_then(|document| manifest::read_release(&document));
    checked.map_err(|error| anyhow!(error.without_location()))?;
    Ok(Report::new(&text, json!({"Manifest": text})))
}

/// The alias, the lines that select functions, and one function's key.
type Selected = (String, String, String);

fn of_functions(given: &[String]) -> Result<Selected> {
    let mut functions = Vec::new();
    for text in given {
        let function = manifest::parse_function(text).map_err(Error::msg)?;
        if !functions.contains(&function) {
            functions.push(function);
        }
    }
    let alias_of = |named: &Option<String>| named.clone().unwrap_or(USUAL_ALIAS.to_owned());
    let (first, alias) = functions
        .first()
        .map(|(it, alias)| (it.name.clone(), alias_of(alias)))
        .context("no function")?;
    let mut lines = "# These are released as one: all of their aliases move, or none does.\n\
                     # With Code, apply first uploads that zip or folder. Without it, what is deployed is released.\n\
                     Functions:\n"
        .to_owned();
    for (index, (function, own)) in functions.iter().enumerate() {
        let key = match functions[..index]
            .iter()
            .filter(|(earlier, _)| earlier.name == function.name)
            .count()
        {
            0 => function.name.clone(),
            earlier => format!("{}-{}", function.name, earlier + 1),
        };
        lines += &format!(
            "  {}:\n    FunctionName: {}\n",
            scalar(&key),
            scalar(&function.to_string())
        );
        if alias_of(own) != alias {
            lines += &format!("    Alias: {}\n", scalar(&alias_of(own)));
        }
        lines += &format!("    #Code: dist/{}\n", function.name);
    }
    Ok((alias, lines, first))
}

/// It needs no backend: the stack's own id says where it is.
async fn of_stack(name: &str, access: &Access) -> Result<Selected> {
    let config = backend::load(access).await?;
    let found = aws_sdk_cloudformation::Client::new(&config)
        .describe_stacks()
        .stack_name(name)
        .send()
        .await;
    let found = found.map_err(|error| AwsError::new("cloudformation:DescribeStacks", &error));
    let found = found.with_context(|| format!("cannot read stack {name}"))?;
    let id = found
        .stacks()
        .first()
        .and_then(|stack| stack.stack_id())
        .unwrap_or(name);
    let stack = operations::Backend::new(id, "", "").map_err(Error::msg)?;
    let functions = Aws::new(config, stack.clone())
        .stack_functions(&stack.home, id)
        .await?;
    ensure!(
        !functions.is_empty(),
        "stack {name} has no Lambda functions, nor have its nested stacks"
    );

    let first = functions[0].0.clone();
    let listed: String = functions
        .iter()
        .map(|(key, function)| format!("#   {key} is {function}\n"))
        .collect();
    let lines = format!(
        "# The functions of this stack and its nested stacks are released as one. Their keys are their logical ids:\n\
         {listed}StackName: {}\n\n\
         # Leave out functions by key or pattern, such as the helpers of custom resources.\n\
         #Exclude: {}\n",
        scalar(&stack.name),
        functions
            .get(1..)
            .and_then(<[_]>::last)
            .map_or("[]".to_owned(), |(key, _)| format!("[{}]", scalar(key))),
    );
    Ok((USUAL_ALIAS.to_owned(), lines, first))
}

/// In quotes, unless every reader of YAML takes it for text.
fn scalar(text: &str) -> String {
    let is_word = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"]
        .contains(&&*text.to_lowercase());
    if text.starts_with(|c: char| c.is_ascii_alphabetic()) && !is_word {
        text.to_owned()
    } else {
        json!(text).to_string()
    }
}
