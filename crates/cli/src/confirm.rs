//! Asking before a command makes or deletes stacks.

use anyhow::{Context, Result, bail};

use crate::output::note;

/// Shows `notice`, and fails unless the user agrees, or `has_agreed` already.
pub fn confirm(notice: &str, has_agreed: bool) -> Result<()> {
    note(notice);
    if has_agreed {
        return Ok(());
    }
    note("Go on? Type yes or no.");
    let mut answer = String::new();
    std::io::stdin()
        .read_line(&mut answer)
        .context("cannot read the answer")?;
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => bail!("nothing was changed: answer yes, or pass --yes"),
    }
}
