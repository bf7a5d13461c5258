//! The `LambdaRelease` macro: rewrites a template so that every change to a function is released. No I/O.
//!
//! It keeps three promises:
//!
//! - Whatever calls a released function has its permission before it calls, keeps it while it calls, and is created
//!   after all that it needs. Where no order can give that, or a caller stays on `$LATEST`, it says so.
//! - Running it on its own output, in the same deployment, changes nothing.
//! - A newer backend writes the same logical ids and the same properties for a template that already worked, because
//!   a difference would replace a resource or run a Custom::LambdaInvoke again. Adding an order is harmless.

mod attributes;
mod backend;
mod dependencies;
mod expression;
mod file;
mod helpers;
mod kinds;
mod limits;
mod mentions;
mod policies;
mod prerequisites;
mod properties;
mod qualify;
mod report;
mod routing;
mod sites;
mod stack_functions;
mod template;
mod text;

mod triggers;

use serde_json::{Map, Value};

pub use crate::backend::MacroBackend;
use crate::dependencies::Dependencies;
pub use crate::file::read_template;
use crate::mentions::Finder;
use crate::report::Report;
pub use crate::report::{Processed, TemplateCall, advice_for};
use crate::template::Template;

/// What the template's author must fix.
pub type Refusal = String;

/// A parameter that `parameters` lacks has its default. `run` is a text that differs at each deployment.
pub fn process(
    template: Map<String, Value>,
    parameters: Map<String, Value>,
    backend: &MacroBackend,
    run: &str,
) -> Result<Processed, Refusal> {
    let template = &mut Template::new(template, parameters)?;
    let finder = Finder::new(template, backend);
    let mut report = Report::default();

    properties::respell(template);
    properties::check_sizes(template)?;
    let mut dependencies = Dependencies::of(template);
    prerequisites::check_alarms(template, &dependencies)?;
    stack_functions::expand(template, &mut dependencies)?;
    attributes::list_those_read(template);
    let sources = triggers::find_sources(template, &mut dependencies);
    triggers::warn_of_unseen(template, &mut report);
    routing::route_events(template, dependencies, &finder, &mut report)?;
    prerequisites::wait_for_them(template, &sources, &mut report);
    backend.fill_in(template);
    report.leave_notes(template);
    // Last, because triggers take the form that fits the room that is left.
    let crowded = triggers::add(template, &sources, run)?;
    limits::check_output(template.resources().count(), template.bytes())?;

    let mut processed = report.into_processed(template.take_value());
    processed.warnings.extend(crowded);
    Ok(processed)
}
