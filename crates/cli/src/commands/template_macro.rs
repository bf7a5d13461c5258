//! `macro`: a template as the macro would leave it, and what becomes of its callers.

use anyhow::{Context, Error, Result, anyhow};
use platform::AwsError;
use serde_json::{Map, Value};
use transform::{Backend, Call, Processed};

use crate::arguments::{Access, TemplateSource};
use crate::output::{Report, inert_json, note, table};
use crate::{backend, file};

pub async fn preview(source: &TemplateSource, access: &Access) -> Result<Report> {
    let (name, bytes, parameters, backend) = match (&source.stack, &source.path) {
        (Some(stack), _) => deployed(stack, access).await?,
        (None, path) => {
            let (name, bytes) =
                file::read_bytes(path.as_deref().context("give a FILE or --stack")?)?;
            (name, bytes, Map::new(), Backend::named(&access.backend))
        }
    };
    let processed = transform::read_template(&bytes)
        .and_then(|it| transform::process(it, parameters, &backend));
    let processed = processed.map_err(|refusal| anyhow!("{name}: {refusal}"))?;
    note(&callers(&processed));
    Ok(Report::new(
        inert_json(&processed.template),
        processed.template,
    ))
}

/// What to call the stack, its template after every transform, its parameters, and the backend beside it.
async fn deployed(
    name: &str,
    access: &Access,
) -> Result<(String, Vec<u8>, Map<String, Value>, Backend)> {
    let client = aws_sdk_cloudformation::Client::new(&backend::load(access).await?);
    let unreadable = |error: AwsError| anyhow!("cannot read stack {name}: {error}");
    let found = client.describe_stacks().stack_name(name).send().await;
    let found = found
        .map_err(|error| unreadable(AwsError::new("cloudformation:DescribeStacks", &error)))?;
    let stack = found
        .stacks()
        .first()
        .with_context(|| format!("there is no stack {name}"))?;
    let template = client
        .get_template()
        .stack_name(name)
        .template_stage("Processed".into())
        .send()
        .await;
    let template = template
        .map_err(|error| unreadable(AwsError::new("cloudformation:GetTemplate", &error)))?;

    let parameters = stack.parameters().iter().filter_map(|parameter| {
        let value = parameter.resolved_value().or(parameter.parameter_value())?;
        Some((parameter.parameter_key()?.to_owned(), Value::from(value)))
    });
    let backend =
        Backend::from_stack_id(stack.stack_id().unwrap_or_default()).map_err(Error::msg)?;
    let body = template.template_body.unwrap_or_default().into_bytes();
    Ok((
        format!("stack {name}"),
        body,
        parameters.collect(),
        backend.renamed(&access.backend),
    ))
}

fn callers(
    Processed {
        rerouted,
        left,
        allowed,
        warnings,
        ..
    }: &Processed,
) -> String {
    let groups = [
        (rerouted, "rerouted to the alias"),
        (allowed, "$LATEST, by AllowLatest"),
        (left, "left on $LATEST"),
    ];
    let rows = groups.into_iter().flat_map(|(calls, outcome)| {
        calls.iter().cloned().map(
            move |Call {
                      caller,
                      kind,
                      function,
                  }| [caller, kind, function, outcome.to_owned()],
        )
    });
    let mut parts = vec![match rerouted.len() + left.len() + allowed.len() {
        0 => "Nothing in the template calls a function whose events go to an alias.".to_owned(),
        _ => table(["CALLER", "TYPE", "FUNCTION", "CALLS"], rows),
    }];
    if !left.is_empty() {
        let advice = "Try RouteEvents: all, or list it under AllowLatest.";
        parts.push(format!(
            "warning: A caller on $LATEST gets new code at once, with no canary or undo. {advice}"
        ));
    }
    parts.extend(warnings.iter().map(|warning| format!("warning: {warning}")));
    parts.join("\n")
}
