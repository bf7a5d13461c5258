//! The command line's peak memory while it uploads the largest zips that Lambda takes, and its calls for many small ones.

use std::collections::HashMap;
use std::fs;
use std::io::{Cursor, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{Request, State};
use axum::http::Method;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use simulator::aws::Function;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::endpoint::{Endpoint, Latency, stack_id};
use crate::report::{Report, megabytes, seconds, table};
use crate::runtime::peak_memory;
use crate::tls::Authority;

const FOLDER: &str = "target/bench/upload";
const ZIP_BYTES: usize = 50 << 20;
const MOST_MEMORY: u64 = 250 << 20;
const MANY: usize = 300;
const MOST_CALLS: usize = 11 * MANY;
const CALLER: &str = "<GetCallerIdentityResponse><GetCallerIdentityResult><Arn>arn:aws:iam::123456789012:user/bench</Arn>\
                      </GetCallerIdentityResult></GetCallerIdentityResponse>";

#[derive(Default)]
struct Seen {
    /// The hash of what each function was sent, by its path in Lambda's API.
    hashes: HashMap<String, String>,
    calls: usize,
}

type Received = Arc<Mutex<Seen>>;

struct Applied {
    peak_memory: u64,
    calls: usize,
    time: Duration,
}

pub async fn measure(authority: &Authority, report: &mut Report) -> Result<()> {
    eprintln!("Uploading zips of 50 MB");
    fs::create_dir_all(FOLDER)?;
    let mut rows = Vec::new();
    let mut most = 0;
    for functions in [1, 3] {
        let peak = apply(authority, functions, ZIP_BYTES).await?.peak_memory;
        rows.push([functions.to_string(), megabytes(peak)]);
        most = most.max(peak);
    }
    eprintln!("Uploading {MANY} small zips");
    let Applied { calls, time, .. } = apply(authority, MANY, 1000).await?;
    fs::remove_dir_all(FOLDER)?;
    report.goal(
        "Uploading to 300 functions",
        "at most 11 calls for each",
        format!("{calls} calls"),
        calls <= MOST_CALLS,
    );
    let time = seconds(time);
    report.goal(
        "Uploading zips of 50 MB",
        "at most 250 MB of memory",
        megabytes(most),
        most <= MOST_MEMORY,
    );
    let table = table(["Zips of 50 MB", "Peak memory"], rows);
    report.section(
        "Uploading code",
        format!("`lambda-release apply`, built in the dev profile. With `Code` for {MANY} functions and `KeepVersions`, \
             it makes {calls} calls and takes {time} until its release has started.\n\n{table}"),
    );
    Ok(())
}

async fn apply(authority: &Authority, functions: usize, bytes: usize) -> Result<Applied> {
    let received = Received::default();
    let layer = from_fn_with_state(received.clone(), stand_in);
    let endpoint =
        Endpoint::start_behind(authority, Latency::default(), |api| api.layer(layer)).await?;
    let mut entries = Vec::new();
    for number in 0..functions {
        let name = format!("f{number}");
        fs::write(
            Path::new(FOLDER).join(format!("{name}.zip")),
            zip_of_size(bytes, number as u8)?,
        )?;
        endpoint
            .cloud
            .world()
            .home_site()
            .functions
            .insert(name.clone(), Function::with_versions(1));
        entries.push(json!({"FunctionName": name, "Code": format!("{name}.zip")}));
    }
    let manifest = Path::new(FOLDER).join("release.json");
    fs::write(
        &manifest,
        json!({"Alias": "live", "Functions": entries, "KeepVersions": 5}).to_string(),
    )?;

    let mut command = Command::new(std::env::current_exe()?.with_file_name("lambda-release"));
    endpoint.configure(
        command
            .arg("apply")
            .arg(manifest)
            .arg("--detach")
            .stdout(Stdio::null()),
    );
    let began = Instant::now();
    let mut process = command.spawn()?;
    let mut peak = 0;
    // The figure only rises, and the command still has a release to start after its last upload.
    let status = loop {
        peak = peak_memory(process.id()).unwrap_or(peak);
        match process.try_wait()? {
            Some(status) => break status,
            None => tokio::time::sleep(Duration::from_millis(2)).await,
        }
    };
    let seen = received.lock().expect("no holder panics");
    let uploads = seen.hashes.len();
    ensure!(
        status.success() && uploads == functions,
        "apply ended with {status} after {uploads} uploads"
    );
    Ok(Applied {
        peak_memory: peak,
        calls: seen.calls,
        time: began.elapsed(),
    })
}

fn zip_of_size(size: usize, filling: u8) -> Result<Vec<u8>> {
    let zip_of = |bytes: usize| {
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        zip.start_file(
            "index.py",
            SimpleFileOptions::default().compression_method(CompressionMethod::Stored),
        )?;
        zip.write_all(&vec![filling; bytes])?;
        anyhow::Ok(zip.finish()?.into_inner())
    };
    zip_of(size - zip_of(0)?.len())
}

/// What the simulator lacks, since the backend never asks for it: the backend's outputs, the caller, and real zips.
async fn stand_in(State(received): State<Received>, request: Request, simulator: Next) -> Response {
    received.lock().expect("no holder panics").calls += 1;
    let whole = async |body| to_bytes(body, usize::MAX).await.expect("a whole body");
    let (head, body) = request.into_parts();
    let path = head.uri.path().to_owned();
    let body = whole(body).await;
    if body.starts_with(b"Action=DescribeStacks&") {
        return Response::new(backend_stack().into());
    }
    if body.starts_with(b"Action=GetCallerIdentity&") {
        return Response::new(CALLER.into());
    }
    if head.method == Method::PUT
        && let Some(function) = path.strip_suffix("/code")
    {
        if let Some(zip) = document(&body)["ZipFile"].as_str() {
            let hash = Sha256::digest(BASE64_STANDARD.decode(zip).expect("base64"));
            received
                .lock()
                .expect("no holder panics")
                .hashes
                .insert(function.to_owned(), BASE64_STANDARD.encode(hash));
        }
        return Response::new(json!({"RevisionId": "uploaded"}).to_string().into());
    }
    let answer = simulator.run(Request::from_parts(head, body.into())).await;
    let Some(hash) = received
        .lock()
        .expect("no holder panics")
        .hashes
        .get(&path)
        .cloned()
    else {
        return answer;
    };
    let mut function = document(&whole(answer.into_body()).await);
    function["Configuration"]["CodeSha256"] = hash.into();
    function["Configuration"]["RevisionId"] = "uploaded".into();
    Response::new(Body::from(function.to_string()))
}

fn document(body: &Bytes) -> Value {
    serde_json::from_slice(body).expect("JSON")
}

fn backend_stack() -> String {
    let machine = "arn:aws:states:us-east-1:123456789012:stateMachine:lambda-release-releases";
    let format = rollout::FORMAT.to_string();
    let outputs = [
        ("JournalTable", "journal"),
        ("StateMachineArn", machine),
        ("Format", &format),
    ];
    let outputs = outputs.map(|(key, value)| {
        format!("<member><OutputKey>{key}</OutputKey><OutputValue>{value}</OutputValue></member>")
    });
    format!(
        "<DescribeStacksResponse><DescribeStacksResult><Stacks><member><StackId>{}</StackId><Outputs>{}</Outputs>\
         </member></Stacks></DescribeStacksResult></DescribeStacksResponse>",
        stack_id("lambda-release"),
        outputs.concat()
    )
}
