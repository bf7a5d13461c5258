//! Which functions a release moves, and in what order.
//!
//! The same resolution runs twice: while reading, when errors have their lines but a stack's functions are unknown,
//! and again in each target.

mod draft;
mod exclusion;
mod ranks;
mod resolution;

use crate::error::{Blame, Error};
use crate::limits;
pub(crate) use draft::{Draft, Keys};
pub use exclusion::Exclusion;
use model::{AliasSettings, FunctionRef, Place, Selection};
pub(crate) use resolution::Origins;
use resolution::{Fate, Resolution};

/// A selected function once a stack's functions are known.
#[derive(Clone, Debug, PartialEq)]
pub struct Selected {
    pub key: String,
    pub function: FunctionRef,
    /// Zero without `DependsOn`, else one more than the highest rank it depends on.
    pub rank: u32,
    pub settings: AliasSettings,
}

/// The functions to release in `place`, in input order. `stack_functions` holds keys and function names.
pub fn resolve(
    selection: &Selection,
    place: &Place,
    stack_functions: &[(String, String)],
) -> Result<Vec<Selected>, Error> {
    let origins = Origins::paths(selection);
    let resolution = Resolution::new(selection, &origins, place, Some(stack_functions))?;
    let ranks = resolution.ranks()?;
    let versions = selection
        .stack
        .as_ref()
        .and_then(|stack| stack.versions.as_deref());
    let mut selected = Vec::new();
    for (index, candidate) in resolution.candidates.into_iter().enumerate() {
        if candidate.fate != Fate::Released {
            continue;
        }
        let Some(function) = candidate.function else {
            continue;
        };
        let mut settings = candidate.settings.clone();
        if let Some(versions) = versions {
            draft::pin(&mut settings, candidate.key, &function, versions, place)
                .map_err(|cause| candidate.origin.error(cause))?;
        }
        selected.push(Selected {
            key: candidate.key.to_owned(),
            function,
            rank: ranks[index],
            settings,
        });
    }
    if selected.len() > limits::FUNCTIONS {
        return Err(Error::new(format!(
            "over the limit of {} functions: Exclude some",
            limits::FUNCTIONS
        )));
    }
    Ok(selected)
}
