//! Finds the mistakes in a template's resources that the backend would find only in mid-deployment.

use anyhow::Result;
use manifest::{Document, check_template};

use crate::file::{Input, InvalidManifest};
use crate::output::note;

/// How many of our resources the template has. `None` if the input is no template.
pub fn check(input: &Input) -> Result<Option<usize>> {
    let template = Document::parse_template(&input.bytes).ok();
    let Some(mut checked) = template.as_ref().and_then(check_template) else {
        return Ok(None);
    };
    let text = Document::decode(&input.bytes)?;
    let located = |mistake| InvalidManifest::new(&input.name, &text, mistake);
    let Some(last) = checked.mistakes.pop() else {
        return Ok(Some(checked.resources));
    };
    for mistake in checked.mistakes {
        note(&format!("error: {}", located(mistake)));
    }
    Err(located(last).into())
}
