//! Events from files, and the rules that any list of events must keep.

use answers::Part;
use model::{Sample, Samples};
use serde_json::value::RawValue;

use crate::{Document, Error};

/// Gives the events of a file or folder, by its path as the manifest has it, or says why it cannot.
pub type SampleFiles<'a> = &'a dyn Fn(&str) -> Result<Vec<Sample>, String>;

/// Reads a file that holds an event, a list of them, or one after another. No error quotes it, as it may be secret.
pub fn read_sample_file(name: &str, bytes: &[u8]) -> Result<Vec<Sample>, Error> {
    let text = Document::decode(bytes)?;
    let mut events = Vec::new();
    for value in serde_json::Deserializer::from_str(&text).into_iter::<&RawValue>() {
        let value = value.map_err(|error| Error::new(format!("not valid JSON: {error}")))?;
        match serde_json::from_str::<Vec<&RawValue>>(value.get()) {
            Ok(items) => events.extend(items),
            Err(_) => events.push(value),
        }
    }
    if events.is_empty() {
        return Err(Error::new("it holds no event"));
    }
    let mut samples = Vec::new();
    for (number, event) in (1..).zip(&events) {
        let name = if events.len() == 1 {
            name.to_owned()
        } else {
            format!("{name}#{number}")
        };
        samples.push(sample(name, event.get()).map_err(Error::new)?);
    }
    Ok(samples)
}

pub(crate) fn sample(name: String, json: &str) -> Result<Sample, String> {
    let event: &RawValue = serde_json::from_str(json)
        .map_err(|error| format!("an event is not valid JSON: {error}"))?;
    let event = Part::of(event.get());
    if !event.is_map() && !event.is_list() {
        return Err("an event must be a JSON map or list, and not a single value".to_owned());
    }
    Ok(Sample {
        name: text::one_line(&name),
        event: event.text(),
    })
}

/// `switch` is how the user says that side effects are allowed.
pub fn check_samples(samples: &Samples, switch: &str) -> Result<(), String> {
    let count = samples.events.len();
    if count > Samples::MOST_EVENTS {
        return Err(format!(
            "{count} events are over the limit of {} for a function",
            Samples::MOST_EVENTS
        ));
    }
    if samples.side_effects {
        return Ok(());
    }
    for Sample { name, event } in &samples.events {
        if !answers::has_safe_method(event) {
            return Err(format!(
                "sample {name} is not an HTTP event for GET, HEAD or OPTIONS. Each sample runs the function three \
                 times under its production role. If that does no harm, say so with {switch}"
            ));
        }
    }
    Ok(())
}
