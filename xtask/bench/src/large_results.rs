//! The peak memory of the two binaries that invoke, when the function returns 6 MB.

use anyhow::{Result, ensure};
use axum::body::Bytes;
use axum::extract::Request;
use axum::middleware::{Next, from_fn};
use axum::response::IntoResponse;
use serde_json::{Value, json};
use simulator::aws::Function;

use crate::endpoint::{Endpoint, Latency};
use crate::report::{Report, megabytes, table};
use crate::runtime::Instance;
use crate::tls::Authority;

const RESULT_BYTES: usize = 6 << 20;
/// What template.yaml gives both.
const MEMORY: u64 = 256 << 20;
const BINARIES: [&str; 2] = ["invoke-resource", "invoke-action"];

/// A result: its start, a piece that is repeated to fill it, and its end.
struct Shape {
    name: &'static str,
    parts: [&'static [u8]; 3],
    /// It is JSON with the key `ok`, which `Expect` and `Outputs` read.
    is_json: bool,
}

const SHAPES: [Shape; 6] = [
    Shape::json("One string", [b"{\"a\":\"", b"x", b"\",\"ok\":1}"]),
    Shape::json("Small numbers", [b"{\"a\":[", b"0,", b"0],\"ok\":1}"]),
    Shape::json("Small maps", [b"{\"a\":[", b"{\"b\":[]},", b"0],\"ok\":1}"]),
    Shape::json(
        "JSON in a string",
        [b"\"{\\\"a\\\":[", b"0,", b"0],\\\"ok\\\":1}\""],
    ),
    Shape::text("Control characters", b"\x01"),
    Shape::text("Bytes that are not UTF-8", b"\xff"),
];

impl Shape {
    const fn json(name: &'static str, parts: [&'static [u8]; 3]) -> Self {
        Self {
            name,
            parts,
            is_json: true,
        }
    }

    const fn text(name: &'static str, piece: &'static [u8]) -> Self {
        Self {
            name,
            parts: [b"", piece, b""],
            is_json: false,
        }
    }

    fn body(&self) -> Bytes {
        let [start, piece, end] = self.parts;
        let count = (RESULT_BYTES - start.len() - end.len()) / piece.len();
        [start, &piece.repeat(count), end].concat().into()
    }

    fn event(&self, binary: &str) -> Value {
        let mut settings = json!({"FunctionName": "hello"});
        if self.is_json {
            settings["Expect"] = json!({"/ok": 1});
            settings["Outputs"] = json!({"Ok": "/ok"});
        }
        if binary == "invoke-resource" {
            return json!({"RequestType": "Create", "ResourceProperties": settings});
        }
        let configuration = json!({"configuration": {"UserParameters": settings}});
        json!({"CodePipeline.job": {"data": {"actionConfiguration": configuration}}})
    }
}

pub async fn measure(authority: &Authority, report: &mut Report) -> Result<()> {
    eprintln!(
        "Invoking a function that returns 6 MB, in {} shapes",
        SHAPES.len()
    );
    let mut rows = Vec::new();
    let mut most = 0;
    for shape in &SHAPES {
        let resource = peak_memory(authority, BINARIES[0], shape).await?;
        let action = peak_memory(authority, BINARIES[1], shape).await?;
        most = most.max(resource).max(action);
        rows.push([
            shape.name.to_owned(),
            megabytes(resource),
            megabytes(action),
        ]);
    }
    report.goal(
        "Peak memory with a result of 6 MB",
        "at most half of the function's 256 MB",
        megabytes(most),
        most <= MEMORY / 2,
    );
    let header = ["Result", "`invoke-resource`", "`invoke-action`"];
    report.section("A result of 6 MB", table(header, rows));
    Ok(())
}

async fn peak_memory(authority: &Authority, binary: &str, shape: &Shape) -> Result<u64> {
    let body = shape.body();
    let answer_invoke = move |request: Request, next: Next| {
        let body = body.clone();
        async move {
            if request.uri().path().ends_with("/invocations") {
                return body.into_response();
            }
            next.run(request).await
        }
    };
    let front = |api: axum::Router| api.layer(from_fn(answer_invoke));
    let endpoint = Endpoint::start_behind(authority, Latency::default(), front).await?;
    let hello = ("hello".to_owned(), Function::default());
    endpoint.cloud.world().home_site().functions.extend([hello]);

    let mut instance = Instance::of(binary, &endpoint).await?;
    let result = instance.invoke(&shape.event(binary)).await?;
    let attributes = result.get("Data").unwrap_or(&result["outputVariables"]);
    ensure!(
        attributes["ResultTruncated"] == "true",
        "{binary} failed on {}: {result}",
        shape.name
    );
    instance.peak_memory()
}
