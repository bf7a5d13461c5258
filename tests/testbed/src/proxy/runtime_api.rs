//! Lambda's runtime API, which shows the proxy each event, and so which test a process is working for.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use http::request::Parts;
use serde_json::Value;

use super::{Answer, Process, Proxy, Scope};

const WORKER: &str = "release-worker";

/// One event that a binary received.
#[derive(Clone, Debug)]
pub struct Invocation {
    pub binary: String,
    pub event: Value,
    /// Its result or its error. `None` while it runs, and if it was killed.
    pub result: Option<Value>,
    log_file: PathBuf,
    log_start: usize,
    log_end: Option<usize>,
    log_checked: usize,
}

impl Invocation {
    pub fn log(&self) -> String {
        let file = std::fs::read(&self.log_file).unwrap_or_default();
        String::from_utf8_lossy(&file[self.log_start..self.log_end.unwrap_or(file.len())])
            .into_owned()
    }

    /// Looks for secrets in the lines that are new since the last look.
    pub(super) fn check_log(&mut self, scope: &Scope) {
        let log = self.log();
        scope.look_for_secrets(
            &format!("the log of {}", self.binary),
            &log[self.log_checked..],
        );
        self.log_checked = log.rfind('\n').map_or(0, |end| end + 1);
    }
}

impl Proxy {
    /// The path is `/_runtime/BACKEND/BINARY/PID/PORT/…`, where the emulator serves that process on PORT.
    pub(super) async fn runtime_api(&self, head: Parts, body: Bytes) -> Answer {
        let [_, _, backend, binary, pid, port, path] =
            head.uri.path().splitn(7, '/').collect::<Vec<_>>()[..]
        else {
            return Answer::new(404, "");
        };
        let (id, url) = (format!("p{pid}"), format!("http://127.0.0.1:{port}/{path}"));
        let earlier = self.world().processes.get(&id).cloned();
        let earlier = earlier
            .and_then(|process| Some((process.invocation?, self.or_strays(Some(&process.scope)))));
        let log_file = self.emulator.folder().join(format!("logs/{binary}.{pid}"));
        let logged = std::fs::metadata(&log_file).map_or(0, |file| file.len() as usize);
        let asks_for_next = path.ends_with("/next");
        if let Some((invocation, scope)) = &earlier {
            let mut invocation = invocation.lock().unwrap();
            if asks_for_next {
                invocation.log_end = Some(logged);
                invocation.check_log(scope);
            } else {
                invocation.result = serde_json::from_slice(&body).ok();
                if binary == WORKER {
                    scope.look_for_secrets("the worker's result", &String::from_utf8_lossy(&body));
                }
            }
        }

        let mut answer = self
            .send(head.method.clone(), &url, &head.headers, body)
            .await;
        if !asks_for_next || !answer.is_success() {
            return answer;
        }
        let mut event = answer.document();
        let scope = self.owner(&event);
        if self.redirect_reply(&scope, &mut event) {
            answer.body = event.to_string().into();
        }
        if let Some(time) = scope.state().deadlines.get(binary).copied() {
            answer = answer.with_header("lambda-runtime-deadline-ms", &deadline(time));
        }
        let invocation = Arc::new(Mutex::new(Invocation {
            binary: binary.to_owned(),
            event,
            result: None,
            log_file,
            // A process's first invocation owns what it logged while starting.
            log_start: if earlier.is_some() { logged } else { 0 },
            log_end: None,
            log_checked: 0,
        }));
        scope.state().invocations.push(invocation.clone());
        let (backend, binary, pid) = (
            backend.to_owned(),
            binary.to_owned(),
            pid.parse().expect("a process id"),
        );
        self.world().processes.insert(
            id,
            Process {
                backend,
                binary,
                pid,
                scope,
                invocation: Some(invocation),
            },
        );
        answer
    }

    fn owner(&self, event: &Value) -> Arc<Scope> {
        let mut scopes = self.world().scopes.clone();
        scopes.retain(|scope| !scope.state().closed);
        let text = event.to_string();
        let sender = scopes.iter().find(|scope| scope.sent(event));
        self.or_strays(sender.or_else(|| scopes.iter().find(|scope| scope.is_named_in(&text))))
    }
}

fn deadline(time: Duration) -> String {
    (jiff::Timestamp::now() + time).as_millisecond().to_string()
}
