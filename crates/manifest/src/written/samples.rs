//! `Samples`, in each of its forms.

use indexmap::IndexMap;
use model::{Sample, Samples};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::Many;
use super::invocation::Pointer;
use super::scalars::Flag;
use crate::error::{Blame, Error};
use crate::limits;
use crate::reader::{At, JsonText, Shape, by_shape};
use crate::sample_files::{SampleFiles, check_samples, sample};
use crate::selection::Keys;

/// With the key of their entry.
pub(super) type KeyedSamples = (String, At<WrittenSamples>);

#[derive(JsonSchema)]
#[schemars(untagged, rename = "Samples")]
pub(crate) enum WrittenSamples {
    Settings(SampleKeys),
    Events(#[schemars(with = "TextOrList")] Events),
}

by_shape!(WrittenSamples {
    Shape::Map(_) => Settings,
    _ => Events,
});

#[derive(JsonSchema)]
#[schemars(untagged, inline)]
#[expect(
    dead_code,
    reason = "only describes: a map is never a list of one here"
)]
enum TextOrList {
    Text(String),
    List(Vec<WrittenEvent>),
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
#[schemars(rename = "SampleSettings")]
pub(crate) struct SampleKeys {
    /// Up to 20 events, each a map or JSON text. On the command line, also files and folders of JSON.
    events: Events,
    /// Stop the release at any difference in the answers, and not only at a failure.
    same_answers: Option<Flag>,
    /// JSON Pointers into the answers that may differ. A step of * is any key or index.
    #[serde(default)]
    #[schemars(with = "Many<String>")]
    ignore: Many<Pointer>,
    /// Accept any event, and not only HTTP requests for GET, HEAD and OPTIONS. Each runs the function three times.
    side_effects: Option<Flag>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct Events(Many<At<WrittenEvent>>);

#[derive(JsonSchema)]
#[schemars(untagged, rename = "SampleEvent")]
enum WrittenEvent {
    /// JSON, or a path.
    Text(String),
    Structured(#[schemars(with = "Map<String, Value>")] JsonText),
}

by_shape!(WrittenEvent {
    Shape::Text(_) => Text,
    Shape::Map(_) | Shape::List => Structured,
} else "an event");

/// The samples of the functions that are released, each under the key that it is released as.
pub(super) fn normalise(
    written: Vec<KeyedSamples>,
    keys: &Keys,
    files: Option<SampleFiles<'_>>,
) -> Result<IndexMap<String, Samples>, Error> {
    let mut all = IndexMap::new();
    let mut bytes = 0;
    for (key, At { origin, value }) in written {
        // The only error is that it is excluded.
        let Ok(key) = keys.released(&key, &origin) else {
            continue;
        };
        let samples = value.normalise(files)?;
        if samples.events.is_empty() {
            continue;
        }
        check_samples(&samples, "SideEffects: true").map_err(|cause| origin.error(cause))?;
        let sizes = samples.events.iter().map(|sample| sample.event.len());
        bytes += sizes.sum::<usize>();
        if bytes > limits::SAMPLE_BYTES {
            let limit = limits::SAMPLE_BYTES / 1024;
            return Err(origin.error(format!(
                "over the limit of {limit} KiB for all events together"
            )));
        }
        if let Some(other) = all.insert(key.clone(), samples.clone())
            && other != samples
        {
            return Err(origin.error(format!("{key} is also given other Samples: keep one")));
        }
    }
    Ok(all)
}

impl WrittenSamples {
    fn normalise(self, files: Option<SampleFiles<'_>>) -> Result<Samples, Error> {
        match self {
            Self::Events(events) => Ok(Samples {
                events: events.read(files)?,
                ..Samples::default()
            }),
            Self::Settings(keys) => Ok(Samples {
                events: keys.events.read(files)?,
                same_answers: Flag::is_on(keys.same_answers),
                ignore: keys.ignore.map(|pointer| pointer.0),
                side_effects: Flag::is_on(keys.side_effects),
            }),
        }
    }
}

impl Events {
    fn read(self, files: Option<SampleFiles<'_>>) -> Result<Vec<Sample>, Error> {
        let mut samples = Vec::new();
        for At { origin, value } in self.0.0 {
            let read = match value {
                WrittenEvent::Text(path) if !is_json(&path) => read_path(path.trim(), files),
                WrittenEvent::Text(json) | WrittenEvent::Structured(JsonText(json)) => {
                    let name = (samples.len() + 1).to_string();
                    sample(name, &json).map(|sample| vec![sample])
                }
            };
            samples.extend(read.map_err(|cause| origin.error(cause))?);
        }
        Ok(samples)
    }
}

/// Text that only begins like JSON counts, so that a slip in an event is not quoted as a path.
fn is_json(text: &str) -> bool {
    text.trim_start().starts_with(['{', '['])
}

fn read_path(path: &str, files: Option<SampleFiles<'_>>) -> Result<Vec<Sample>, String> {
    let Some(read) = files else {
        return Err(
            "only the command line reads samples from files. Write each event here, as JSON text"
                .to_owned(),
        );
    };
    if path.is_empty() {
        return Err("expected an event, a file or a folder, found nothing".to_owned());
    }
    // A manifest that was written on Windows also runs in CI.
    read(&path.replace('\\', "/"))
}
