//! Recognising the calls that logged an exception, on records in each runtime's documented formats.

use jiff::Timestamp;
use judge::logs::{LogEvent, Logged, Source, filter_pattern, message_of};
use serde_json::json;

const STREAM: &str = "2027/01/15/[2]0123456789abcdef0123456789abcdef";
const START: &str = "START RequestId: 8f507cfc-7b8a Version: 2\n";
const NODE: &str = "2027-01-15T08:00:00.000Z\t8f507cfc-7b8a\tERROR\t";
/// Every message holds it.
const SECRET: &str = "hunter2";

fn source() -> Source {
    Source {
        function: "orders".to_owned(),
        version: "2".to_owned(),
        group: "/aws/lambda/orders".to_owned(),
        logs_starts: true,
        logs_errors: true,
    }
}

fn second(number: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 + number).unwrap()
}

/// One event for each line, as Lambda makes them. A carriage return keeps a record in one event.
fn events(stream: &str, output: &str) -> Vec<LogEvent> {
    let event = |line: &str| LogEvent {
        stream: stream.to_owned(),
        at: second(1),
        message: format!("{line}\n"),
    };
    output.lines().map(event).collect()
}

/// Only what CloudWatch would let through.
fn filtered(mut events: Vec<LogEvent>, ignore: &[String]) -> Vec<LogEvent> {
    if let Some(pattern) = filter_pattern(ignore) {
        let terms: Vec<_> = pattern.split('"').skip(1).step_by(2).collect();
        events.retain(|event| terms.iter().any(|term| event.message.contains(term)));
    }
    events
}

fn read(source: &Source, events: &[LogEvent], ignore: &[String]) -> Logged {
    Logged::of(source, events, &(second(0)..second(60)), ignore)
}

fn logged(output: &str) -> Logged {
    read(&source(), &filtered(events(STREAM, output), &[]), &[])
}

/// Each output of one call, and the exception that it shows.
fn exceptions() -> Vec<(String, &'static str)> {
    let node_stack = [
        "TypeError: bad hunter2",
        "    at parse (/var/task/node_modules/zod/index.js:7:1)",
        "    at total (/var/task/cart.js:41:18)",
        "    at Runtime.handler (file:///var/task/index.mjs:3:9)",
    ];
    let python_frames = [
        "  File \"/var/task/flask/app.py\", line 1511, in wsgi_app\n    response = self.full_dispatch_request()\n",
        "  File \"/var/task/cart.py\", line 41, in total\n    return prices[item]\n",
        "  File \"/var/lang/lib/python3.12/json/decoder.py\", line 3, in decode\n    raise error\n",
    ];
    let traceback = format!(
        "Traceback (most recent call last):\n{}",
        python_frames.concat()
    );
    let java_frames = [
        "java.base/java.util.Objects.requireNonNull(Objects.java:209)",
        "shop.Cart.total(Cart.java:41)",
    ];
    let dotnet_frames = [
        "at System.Linq.Enumerable.First(IEnumerable`1 source)",
        "at Shop.Cart.Total(Order order) in C:\\src\\Cart.cs:line 41",
    ];
    let node = "TypeError at cart.js:41";
    let python = "KeyError at cart.py:41";
    let java = "NullPointerException at Cart.java:41";
    let dotnet = "InvalidOperationException at Cart.cs:41";
    let ruby_record = json!({"errorMessage": SECRET, "errorType": "Function<KeyError>", "stackTrace": ["/var/task/cart.rb:41:in `fetch'"]});
    vec![
        // Node.js: console.error, the runtime's record, Koa's indented trace, the JSON format, pino and the wrapper.
        (format!("{NODE}{}", node_stack.join("\r")), node),
        (format!("{NODE}Request failed: {}", node_stack.join("\r")), node),
        (format!("{NODE}Invoke Error \t{}", json!({"errorType": "TypeError", "errorMessage": SECRET, "stack": node_stack})), node),
        (format!("\n  {}\n", node_stack.join("\n  ")), node),
        (json!({"level": "ERROR", "requestId": "8f507cfc-7b8a", "message": {"errorType": "TypeError", "errorMessage": SECRET, "stackTrace": node_stack}}).to_string(), node),
        (json!({"level": "ERROR", "message": node_stack.join("\n")}).to_string(), node),
        (json!({"level": 50, "name": "api", "err": {"type": "TypeError", "message": SECRET, "stack": node_stack.join("\n")}}).to_string(), node),
        (format!("{NODE}NoSuchKey: hunter2\r    at /var/task/cart.js:41:3 {{\r  code: 7\r}}"), "NoSuchKey at cart.js:41"),
        (format!("{NODE}TypeError [ERR_INVALID_URL]: hunter2\r    at new URL (node:internal/url:806:29)\r    at total (/var/task/cart.js:41:3)"), node),
        (format!("{NODE}{}", json!({"errorType": "Status500", "errorMessage": SECRET})), "Status500"),
        // Python: the runtime's record, logging.exception, print_exc, a chain, a group, the JSON format and Powertools.
        (format!("[ERROR] KeyError: 'hunter2'\r{}", traceback.replace('\n', "\r").replace("  ", "\u{a0}\u{a0}")), python),
        (format!("[ERROR]\t2027-01-15T08:00:00.000Z\t8f507cfc\tException on /cart [GET]\r{}KeyError: 'hunter2'", traceback.replace('\n', "\r")), python),
        (format!("{traceback}KeyError: 'hunter2'"), python),
        (format!("{traceback}shop.models.Cart.DoesNotExist: hunter2").replace('\n', "\r"), "DoesNotExist at cart.py:41"),
        (format!("Traceback (most recent call last):\n  File \"/var/task/db.py\", line 2, in get\nOSError: hunter2\n\nDuring handling of the above exception, another exception occurred:\n\n{traceback}KeyError: 'hunter2'"), python),
        ("  + Exception Group Traceback (most recent call last):\n  |   File \"/var/task/starlette/base.py\", line 9, in call\n  | ExceptionGroup: hunter2\n  +-+--- 1 ---\n    | Traceback (most recent call last):\n    |   File \"/var/task/cart.py\", line 41, in total\n    | KeyError: 'hunter2'".to_owned(), python),
        (json!({"log_level": "ERROR", "errorMessage": SECRET, "errorType": "KeyError", "stackTrace": python_frames}).to_string(), python),
        (json!({"level": "ERROR", "exception": format!("{traceback}KeyError: 'hunter2'"), "exception_name": "KeyError"}).to_string(), python),
        (json!({"level": "ERROR", "message": SECRET, "stack_trace": {"type": "KeyError", "frames": [{"file": "/var/task/cart.py", "line": 41}]}, "exception_name": "KeyError"}).to_string(), python),
        // Java: the runtime's text, printStackTrace, and the JSON format.
        (format!("hunter2: java.lang.NullPointerException\rjava.lang.NullPointerException: hunter2\r\tat {}", java_frames.join("\r\tat ")), java),
        (format!("java.lang.NullPointerException: hunter2\n\tat {}\nCaused by: java.io.IOException\n\t... 3 more", java_frames.join("\n\tat ")), java),
        (json!({"level": "ERROR", "errorType": "java.lang.NullPointerException", "errorMessage": SECRET, "stackTrace": java_frames}).to_string(), java),
        // .NET, with and without symbols.
        (format!("2027-01-15T08:00:00.000Z\t8f507cfc\tfail\tSystem.InvalidOperationException: hunter2\r   {}", dotnet_frames.join("\r   ")), dotnet),
        (format!("System.InvalidOperationException: hunter2\n   {}", dotnet_frames[0]), "InvalidOperationException"),
        (json!({"level": "Error", "errorType": "System.InvalidOperationException", "errorMessage": SECRET, "stackTrace": dotnet_frames}).to_string(), dotnet),
        // Go: a returned error, a panic that the runtime caught, one that it did not, and zap.
        (format!("2027/01/15 08:00:00 {}", json!({"errorMessage": SECRET, "errorType": "errorString"})), "errorString"),
        (format!("2027/01/15 08:00:00 {}", json!({"errorMessage": SECRET, "errorType": "boundsError", "stackTrace": [{"path": "github.com/aws/aws-lambda-go@v1.47.0/lambda/errors.go", "line": 39}, {"path": "runtime/panic.go", "line": 770}, {"path": "shop/cart.go", "line": 41}]})), "boundsError at cart.go:41"),
        ("panic: hunter2\n\ngoroutine 1 [running]:\nmain.total(0x0)\n\t/src/cart.go:41 +0x1d\nmain.main()\n\t/src/main.go:9 +0x25".to_owned(), "panic at cart.go:41"),
        (json!({"level": "error", "msg": SECRET, "stacktrace": "main.total\n\t/src/cart.go:41"}).to_string(), "an exception at cart.go:41"),
        // Ruby: the runtime's record in one event and in many, and full_message.
        (format!("Error raised from handler method\n{ruby_record:#}").replace('\n', "\r"), "KeyError at cart.rb:41"),
        (format!("Error raised from handler method\n{ruby_record:#}"), "KeyError at cart.rb:41"),
        ("/var/task/cart.rb:41:in 'Hash#fetch': hunter2 (KeyError)\n\tfrom /var/task/app.rb:3:in 'handler'".to_owned(), "KeyError at cart.rb:41"),
        // Any runtime that dies.
        ("RequestId: 8f507cfc Error: Runtime exited with error: hunter2\rRuntime.ExitError".to_owned(), "Runtime.ExitError"),
    ]
}

#[test]
fn an_exception_is_known_by_type_and_place_in_each_runtimes_formats_filtered_or_not() {
    let mut wrong = Vec::new();
    for (output, expected) in exceptions() {
        let all = events(STREAM, &format!("{START}{output}"));
        for events in [filtered(all.clone(), &[]), all] {
            let logged = read(&source(), &events, &[]);
            let found = logged.commonest().map(ToString::to_string);
            if found.as_deref() != Some(expected) || logged.failed() != 1 {
                wrong.push(format!("{found:?} for {output:?}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_text_to_ignore_excuses_its_whole_stack_trace_and_no_other() {
    let ignore = [SECRET.to_owned()];
    for (output, _) in exceptions() {
        let excused = filtered(events(STREAM, &format!("{START}{output}")), &ignore);
        assert_eq!(read(&source(), &excused, &ignore).failed(), 0, "{output}");

        let other = format!("{NODE}RangeError: other\r    at /var/task/other.js:1:1");
        let both = filtered(
            events(STREAM, &format!("{START}{output}\n{other}")),
            &ignore,
        );
        let found = read(&source(), &both, &ignore)
            .commonest()
            .map(ToString::to_string);
        assert_eq!(
            found.as_deref(),
            Some("RangeError at other.js:1"),
            "{output}"
        );
    }
}

#[test]
fn a_text_that_a_filter_cannot_hold_turns_the_filter_off() {
    assert_eq!(filter_pattern(&["say \"no\"".to_owned()]), None);
    assert_eq!(filter_pattern(&["long".repeat(250)]), None);
}

#[test]
fn no_part_of_a_message_is_taken_for_a_type_or_a_place() {
    for output in [
        format!("{NODE}hunter2: wrong\r    at /var/task/cart.js:41:3"),
        format!("{NODE}first line\rHunterTwo: wrong\r    at /var/task/cart.js:41:3"),
        format!("{NODE}Error: x\r    at https://user:hunter2@example.com/hunter2:443:1"),
        json!({"errorType": "my password is hunter2", "errorMessage": ""}).to_string(),
        json!({"name": "hunter2", "stack": "    at /var/task/cart.js:41:3"}).to_string(),
    ] {
        let logged = read(&source(), &events(STREAM, &format!("{START}{output}")), &[]);
        assert_eq!(logged.failed(), 1, "{output}");
        assert!(
            !format!("{logged:?}").to_lowercase().contains("hunter"),
            "{logged:?}"
        );
    }
}

#[test]
fn the_message_is_given_only_when_it_is_asked_for() {
    let events = events(STREAM, &format!("{START}{}", exceptions()[0].0));
    assert_eq!(
        message_of("TypeError at other.js:1", &source(), &events, &[]),
        None
    );
    let message = message_of("TypeError at cart.js:41", &source(), &events, &[]).unwrap();
    assert!(message.ends_with("TypeError: bad hunter2"), "{message}");
}

#[test]
fn a_line_at_level_error_is_no_exception() {
    for output in [
        format!("{NODE}Error: the card was declined"),
        "[ERROR]\t2027-01-15T08:00:00.000Z\t8f507cfc\tValueError while reading cart.py".to_owned(),
        json!({"level": "ERROR", "message": "declined", "error": "CardError", "stack": "shop-prod"}).to_string(),
        "Error report\n  at 12:30\n  at noon (UTC)".to_owned(),
        format!("{NODE}(node:8) DeprecationWarning: old\r    at /var/task/cart.js:41:3"),
        "REPORT RequestId: 8f507cfc\tDuration: 3000.00 ms\tStatus: timeout".to_owned(),
    ] {
        let logged = logged(&format!("{START}{output}"));
        assert_eq!([logged.calls.len(), logged.failed()], [1, 0], "{output}");
    }
}

#[test]
fn calls_are_counted_and_not_lines_and_what_an_environment_logs_as_it_starts_is_no_call() {
    let thrown = format!("{}\n", exceptions()[0].0);
    let init = "INIT_START Runtime Version: nodejs:22.v1\n";
    let logged = logged(&format!(
        "{init}{thrown}{START}{START}{}{START}{init}{thrown}",
        thrown.repeat(200)
    ));
    assert_eq!([logged.calls.len(), logged.failed()], [3, 1]);
    assert_eq!(logged.start_failure, None);
}

#[test]
fn a_version_that_cannot_be_loaded_fails_the_call_that_waited_for_it() {
    let text = "[ERROR] Runtime.ImportModuleError: No module named 'x'\rTraceback (most recent call last):\n\
                INIT_REPORT Init Duration: 81.02 ms\tPhase: invoke\tStatus: error\tError Type: Runtime.ImportModuleError";
    let report = json!({"type": "platform.initReport", "record": {"phase": "invoke", "status": "error", "errorType": "Runtime.ImportModuleError"}});
    let start = json!({"type": "platform.start", "record": {"requestId": "8f507cfc"}});
    for output in [format!("{text}\n{START}"), format!("{report}\n{start}")] {
        let logged = logged(&output);
        assert!(
            logged.start_failure.as_ref().unwrap().is_load_error(),
            "{output}"
        );
        assert_eq!(logged.commonest(), logged.start_failure.as_ref());
    }

    // Its database may be down, which says nothing of its code.
    let crash = "INIT_REPORT Init Duration: 81.02 ms\tPhase: init\tStatus: error\tError Type: Runtime.Unknown";
    let failure = logged(&format!("{}\n{crash}", exceptions()[0].0))
        .start_failure
        .unwrap();
    assert_eq!(failure.to_string(), "TypeError at cart.js:41");
    assert!(!failure.is_load_error());
}

#[test]
fn calls_that_overlap_or_have_no_start_are_told_apart_by_their_request_ids() {
    let start = |id| json!({"type": "platform.start", "record": {"requestId": id}});
    let error = |id| json!({"requestId": id, "errorType": "KeyError", "errorMessage": ""});
    let overlapping = logged(&format!("{}\n{}\n{}", start("a"), start("b"), error("a")));
    let failed: Vec<_> = overlapping
        .calls
        .iter()
        .map(|call| call.exception.is_some())
        .collect();
    assert_eq!(failed, [true, false]);

    let quiet = Source {
        logs_starts: false,
        ..source()
    };
    let output = format!(
        "{}\n{}\n{}\n{}",
        error(""),
        error("a"),
        error("a"),
        error("b")
    );
    assert_eq!(read(&quiet, &events(STREAM, &output), &[]).failed(), 2);
}

#[test]
fn only_the_streams_of_that_function_and_version_count() {
    let shared = Source {
        group: "shop".to_owned(),
        ..source()
    };
    for (source, stream, calls) in [
        (source(), "2027/01/15/[2]ab", 1),
        (source(), "2027/01/15/[12]ab", 0),
        (source(), "2027/01/15/[$LATEST]ab", 0),
        (source(), "2027/01/15/billing[2]ab", 0),
        (shared.clone(), "2027/01/15/orders[2][ab]", 1),
        (shared.clone(), "2027/01/15/old-orders[2]ab", 0),
        (shared.clone(), "2027/01/15/[2]ab", 0),
    ] {
        assert_eq!(
            read(&source, &events(stream, START), &[]).calls.len(),
            calls,
            "{stream}"
        );
    }
    // It is 08:00, so an environment of yesterday may still be running.
    assert_eq!(
        shared.stream_prefixes(&(second(0)..second(60))),
        ["2027/01/14/orders[", "2027/01/15/orders["]
    );
}
