//! Finds the mistakes in a template's resources that the backend would find only in mid-deployment.

use anyhow::Result;
use manifest::{Document, check_template};

use crate::file::{Input, InvalidManifest};
use crate::output::note;

/// How many of our resources the template has. `None` if the input is no template.
pub fn check(input: &Input) -> Result<Option<usize>> {
    let Ok(text) = Document::decode(&input.bytes) else {
        return Ok(None);
    };
    let located = |mistake| InvalidManifest::new(&input.name, &text, mistake);
    let template = match Document::parse_template(&input.bytes) {
        Ok(template) => template,
        // Read as a manifest, its first tag would get the blame.
        Err(slip) if text.lines().any(|line| line.starts_with("Resources:")) => {
            return Err(located(slip).into());
        }
        Err(_) => return Ok(None),
    };
    let Some(mut checked) = check_template(&template) else {
        return Ok(None);
    };
    let Some(last) = checked.mistakes.pop() else {
        return Ok(Some(checked.resources));
    };
    for mistake in checked.mistakes {
        note(&format!("error: {}", located(mistake)));
    }
    Err(located(last).into())
}
