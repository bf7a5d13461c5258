//! CloudWatch's wire format, as JSON.

use ciborium::Value as Cbor;
use serde_json::Value;

pub fn read(body: &[u8]) -> Value {
    from_cbor(ciborium::from_reader(body).expect("CBOR"))
}

pub fn write(document: &Value) -> Vec<u8> {
    let mut body = Vec::new();
    ciborium::into_writer(&to_cbor("", document), &mut body).expect("writing to memory");
    body
}

/// CBOR marks a time with this tag. Here a time is a number of seconds, in a member whose name says so.
const TIME: u64 = 1;

fn from_cbor(value: Cbor) -> Value {
    match value {
        Cbor::Tag(TIME, seconds) => from_cbor(*seconds),
        Cbor::Array(items) => items.into_iter().map(from_cbor).collect(),
        Cbor::Map(members) => members
            .into_iter()
            .map(|(name, it)| (name.into_text().expect("a name"), from_cbor(it)))
            .collect(),
        scalar => scalar.deserialized().expect("a scalar"),
    }
}

fn to_cbor(name: &str, value: &Value) -> Cbor {
    match value {
        Value::Number(seconds) if name.contains("Timestamp") => {
            Cbor::Tag(TIME, Box::new(seconds.as_f64().expect("a time").into()))
        }
        Value::Array(items) => Cbor::Array(items.iter().map(|item| to_cbor(name, item)).collect()),
        Value::Object(members) => Cbor::Map(
            members
                .iter()
                .map(|(name, it)| (name.as_str().into(), to_cbor(name, it)))
                .collect(),
        ),
        scalar => Cbor::serialized(scalar).expect("a scalar"),
    }
}
