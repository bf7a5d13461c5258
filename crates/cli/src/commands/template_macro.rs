use std::path::{Path, PathBuf};

use anyhow::{Error, Result, anyhow, bail};
use clap::Args;
use platform::AwsError;
use serde_json::{Map, Value};
use transform::Processed;

use crate::backend;
use crate::file::Input;
use crate::options::{Access, examples};
use crate::output::{Report, inert_json, note, table};

/// Print a template as the macro would leave it, and list who is rerouted and who is left on $LATEST
#[derive(Args)]
#[group(required = true, multiple = false)]
#[command(after_help = examples!("macro template.yaml", "macro --stack shop"))]
pub struct Options {
    /// Plain CloudFormation in YAML or JSON, or - for standard input
    #[arg(value_name = "FILE")]
    path: Option<PathBuf>,
    /// A deployed stack, in place of FILE
    #[arg(long, value_name = "NAME")]
    stack: Option<String>,
}

/// A template, and what the macro would be told beside it.
struct Template {
    input: Input,
    parameters: Map<String, Value>,
    backend: transform::MacroBackend,
}

pub async fn run(options: &Options, access: &Access) -> Result<Report> {
    let template = match (&options.stack, &options.path) {
        (Some(stack), _) => deployed(stack, access).await?,
        (None, Some(path)) => on_disk(path, access)?,
        (None, None) => bail!("give a FILE or --stack"),
    };
    crate::template::check(&template.input)?;
    let processed = transform::read_template(&template.input.bytes)
        .and_then(|read| {
            transform::process(read, template.parameters, &template.backend, "preview")
        })
        .map_err(|refusal| anyhow!("{}: {refusal}", template.input.name))?;
    note(&callers(&processed));
    Ok(Report::new(
        inert_json(&processed.template),
        processed.template,
    ))
}

fn on_disk(path: &Path, access: &Access) -> Result<Template> {
    Ok(Template {
        input: Input::read(path, manifest::limits::TEXT_BYTES)?,
        parameters: Map::new(),
        backend: transform::MacroBackend::named(&access.backend),
    })
}

/// The stack's template after every transform.
async fn deployed(name: &str, access: &Access) -> Result<Template> {
    let config = backend::load(access).await?;
    let stack = backend::stack(&config, name).await?;
    let template = aws_sdk_cloudformation::Client::new(&config)
        .get_template()
        .stack_name(name)
        .template_stage("Processed".into())
        .send()
        .await
        .map_err(|error| AwsError::new("cloudformation:GetTemplate", &error))
        .map_err(|error| anyhow!("cannot read stack {name}: {error}"))?;
    let mut parameters = Map::new();
    for parameter in stack.parameters() {
        if let Some(key) = parameter.parameter_key()
            && let Some(value) = parameter.resolved_value().or(parameter.parameter_value())
        {
            parameters.insert(key.to_owned(), value.into());
        }
    }
    let id = stack.stack_id().unwrap_or_default();
    let beside = transform::MacroBackend::from_stack_id(id).map_err(Error::msg)?;
    Ok(Template {
        input: Input {
            name: format!("stack {name}"),
            bytes: template.template_body.unwrap_or_default().into_bytes(),
        },
        parameters,
        backend: beside.renamed(&access.backend),
    })
}

fn callers(processed: &Processed) -> String {
    let groups = [
        (&processed.rerouted, "rerouted to the alias"),
        (&processed.allowed, "$LATEST, by AllowLatest"),
        (&processed.left, "left on $LATEST"),
    ];
    let mut rows = Vec::new();
    for (calls, outcome) in groups {
        for call in calls.iter().cloned() {
            rows.push([call.caller, call.kind, call.function, outcome.to_owned()]);
        }
    }
    let mut lines = Vec::new();
    if rows.is_empty() {
        lines.push(
            "Nothing in the template calls a function whose events go to an alias.".to_owned(),
        );
    } else {
        lines.push(table(["CALLER", "TYPE", "FUNCTION", "CALLS"], rows));
    }
    if !processed.left.is_empty() {
        let advice = transform::advice_for(&processed.left);
        lines.push(format!(
            "warning: A caller on $LATEST gets new code at once, with no canary or undo. {advice}"
        ));
    }
    for warning in &processed.warnings {
        lines.push(format!("warning: {warning}"));
    }
    lines.join("\n")
}
