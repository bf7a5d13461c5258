//! The `LambdaRelease` macro: rewrites a template so that every change to a function is released. No I/O.
//!
//! Running it on its own output changes nothing.

mod expression;
mod properties;
mod routing;
mod secrets;
mod stack_functions;
mod template;
mod tokens;
mod triggers;

use serde_json::{Map, Value};

use crate::template::Template;
pub use crate::tokens::Backend;

/// What the template's author must fix.
pub type Refusal = String;

pub fn process(
    template: Map<String, Value>,
    parameters: Map<String, Value>,
    backend: &Backend,
) -> Result<Value, Refusal> {
    let mut template = Template::new(template, parameters)?;
    properties::respell(&mut template);
    stack_functions::expand(&mut template)?;
    triggers::add(&mut template)?;
    routing::route_events(&mut template)?;
    // Last, because routing can add resources.
    backend.fill_in(&mut template);
    Ok(template.into_value())
}
