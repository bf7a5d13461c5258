use anyhow::{Error, Result, anyhow, bail};
use clap::Args;
use manifest::Document;
use operations::Aws;
use serde_json::json;

use crate::backend;
use crate::options::{Access, examples};
use crate::output::Report;

const USUAL_ALIAS: &str = "live";
/// What some reader of YAML takes for a value that is not text.
const YAML_WORDS: [&str; 9] = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"];

/// Print a first manifest, with comments
#[derive(Args)]
#[group(required = true, multiple = false)]
#[command(after_help = examples!("init orders billing > release.yaml", "init --stack shop > release.yaml"))]
pub struct Options {
    /// Names or ARNs, each with :ALIAS after it if the alias is not live
    #[arg(value_name = "FUNCTION")]
    functions: Vec<String>,
    /// Release the functions of this deployed stack
    #[arg(long, value_name = "NAME")]
    stack: Option<String>,
}

/// What a first manifest says of its functions.
struct Selected {
    alias: String,
    /// The lines that select the functions.
    lines: String,
    first_key: String,
}

pub async fn run(options: &Options, access: &Access) -> Result<Report> {
    let selected = match &options.stack {
        Some(stack) => of_stack(stack, access).await?,
        None => of_functions(&options.functions)?,
    };
    let alias = scalar(&selected.alias);
    let first_key = scalar(&selected.first_key);
    let selection = selected.lines;
    let text = format!(
        "\
# Save this as release.yaml. To see what it would do: lambda-release plan release.yaml

# Callers should use this alias. A release publishes each function and points the alias at the new version.
Alias: {alias}

{selection}
# Give the new versions a little traffic first, and the rest once their calls show that they are no worse.
# That takes 4 to 12 minutes. Without this, all of it moves at once.
Strategy: Auto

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
    Document::parse(text.as_bytes())
        .and_then(|document| manifest::read_release(&document))
        .map_err(|error| anyhow!(error.without_location()))?;
    Ok(Report::new(&text, json!({"Manifest": text})))
}

fn of_functions(given: &[String]) -> Result<Selected> {
    let mut functions = Vec::new();
    for text in given {
        let (function, alias) = manifest::parse_function(text).map_err(Error::msg)?;
        let entry = (function, alias.unwrap_or(USUAL_ALIAS.to_owned()));
        if !functions.contains(&entry) {
            functions.push(entry);
        }
    }
    let Some((first, shared_alias)) = functions.first() else {
        bail!("name a function, or give --stack");
    };
    let mut lines = "# These are released as one: all of their aliases move, or none does.\n\
                     # With Code, apply first uploads that zip or folder. Without it, what is deployed is released.\n\
                     Functions:\n"
        .to_owned();
    for (index, (function, alias)) in functions.iter().enumerate() {
        let name = &function.name;
        let earlier = functions[..index].iter();
        let key = match earlier.filter(|(other, _)| other.name == *name).count() {
            0 => name.clone(),
            namesakes => format!("{name}-{}", namesakes + 1),
        };
        lines += &format!("  {}:\n", scalar(&key));
        lines += &format!("    FunctionName: {}\n", scalar(&function.to_string()));
        if alias != shared_alias {
            lines += &format!("    Alias: {}\n", scalar(alias));
        }
        lines += &format!("    #Code: dist/{name}\n");
    }
    Ok(Selected {
        alias: shared_alias.clone(),
        lines,
        first_key: first.name.clone(),
    })
}

/// It needs no backend: the stack's own id says where it is.
async fn of_stack(name: &str, access: &Access) -> Result<Selected> {
    let config = backend::load(access).await?;
    let found = backend::stack(&config, name).await?;
    let id = found.stack_id().unwrap_or(name);
    let stack = operations::Backend::new(id, "", "").map_err(Error::msg)?;
    let aws = Aws::new(config, stack.clone());
    let functions = aws.stack_functions(&stack.home, id).await?;
    let [(first_key, _), others @ ..] = &functions[..] else {
        bail!("stack {name} has no Lambda functions, nor have its nested stacks");
    };

    let mut lines =
        "# The functions of this stack and its nested stacks are released as one. Their keys are their logical ids:\n"
            .to_owned();
    for (key, function) in &functions {
        lines += &format!("#   {key} is {function}\n");
    }
    lines += &format!("StackName: {}\n\n", scalar(&stack.name));
    let excluded = others
        .last()
        .map(|(key, _)| scalar(key))
        .unwrap_or_default();
    lines += "# Leave out functions by key or pattern, such as the helpers of custom resources.\n";
    lines += &format!("#Exclude: [{excluded}]\n");
    Ok(Selected {
        alias: USUAL_ALIAS.to_owned(),
        lines,
        first_key: first_key.clone(),
    })
}

/// In quotes, unless every reader of YAML takes it for text.
fn scalar(text: &str) -> String {
    let is_word = YAML_WORDS.contains(&text.to_lowercase().as_str());
    if text.starts_with(|c: char| c.is_ascii_alphabetic()) && !is_word {
        text.to_owned()
    } else {
        json!(text).to_string()
    }
}
