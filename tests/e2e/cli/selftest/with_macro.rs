//! The emulator has no macros. This endpoint stands in front of it, so that the check of the macro can run.

use axum::body::Bytes;
use axum::http::{HeaderMap, Method, Uri, header};
use selftest::Template;
use serde_json::{Value, json};
use testbed::{Testbed, tool};
use url::form_urlencoded::{Serializer, parse};

const NAME: &str = "Releases";
const PARAMETER: &str = "<ParameterKey>MacroName</ParameterKey><ParameterValue>";
const TO_JSON: &str = "
import json, sys
from samtranslator.yaml_helper import yaml_parse
print(json.dumps(yaml_parse(sys.argv[1])))";

/// Says that the backend has a macro, and deploys the macro's output in place of the template that lists it.
pub async fn endpoint(bed: &Testbed) -> String {
    let written = Template::Macro(NAME).body();
    let processed = process(bed, &written).await;
    let client = bed.raw("cloudformation").build_split().0;
    let proxy = bed.owner_config().endpoint_url().unwrap().to_owned();
    let forward = move |method: Method, uri: Uri, mut headers: HeaderMap, mut body: Bytes| async move {
        if parse(&body).any(|(_, value)| value == written) {
            let fields = parse(&body).map(|(key, value)| {
                if value == written {
                    (key, processed.as_str().into())
                } else {
                    (key, value)
                }
            });
            body = Serializer::new(String::new())
                .extend_pairs(fields)
                .finish()
                .into();
        }
        headers.remove(header::CONTENT_LENGTH);
        let answer = client
            .request(method, format!("{proxy}{uri}"))
            .headers(headers)
            .body(body)
            .send()
            .await;
        let answer = answer.unwrap();
        let status = answer.status();
        let mut headers = answer.headers().clone();
        let mut body = answer.bytes().await.unwrap();
        if let Ok(text) = str::from_utf8(&body) {
            body = text
                .replace(PARAMETER, &format!("{PARAMETER}{NAME}"))
                .into();
        }
        headers.remove(header::CONTENT_LENGTH);
        (status, headers, body)
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(forward)).into_future());
    url
}

async fn process(bed: &Testbed, yaml: &str) -> String {
    let parsed = bed
        .emulator()
        .command(tool("ministack", "python"))
        .args(["-c", TO_JSON, yaml])
        .output()
        .unwrap();
    let mut fragment: Value = serde_json::from_slice(&parsed.stdout).unwrap();
    assert_eq!(
        fragment
            .as_object_mut()
            .unwrap()
            .remove("Transform")
            .unwrap(),
        NAME
    );
    let event = json!({"requestId": bed.name("request"), "fragment": fragment, "templateParameterValues": {}});
    let answer = bed.invoke("template-macro", &event).await.result;
    assert_eq!(answer["status"], "success", "{answer}");
    answer["fragment"].to_string()
}
