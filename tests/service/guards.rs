//! Handlers that run away. `tests/bench` times how soon they are stopped.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::json;

use crate::support::{Project, Store, at_once, eventually, serve};

on_both_stores!(a_runaway_writes_nothing_and_fails_no_other_call);

fn project() -> Project {
    let handlers = r#"
def count(world):
    tally = world.get("tally", "t")
    world.put("tally", "t", {"n": tally["n"] + 1})
    return tally["n"] + 1

def run_away(world, how):
    world.put("tally", "t", {"n": -1})
    return RUNAWAYS[how](len(how))

def _loop(n):
    for a in range(1000000000):
        for b in range(1000000000):
            n += 1

def _grow(n):
    kept = []
    for _ in range(1000000000):
        kept.append("x" * (n * 100000))

def _nest(n):
    value = []
    for _ in range(n * 100000):
        value = [value]
    return value

def _double(n):
    value = ["x" * 100]
    for _ in range(n * 8):
        value = [value, value]
    return value

def _recurse(n):
    return _recurse(n + 1)

RUNAWAYS = {
    "loop": _loop,
    "builtin": lambda n: max(range(n * 300000000)),
    "allocate": lambda n: len("x" * (n * 250000000)),
    "grow": _grow,
    "result": lambda n: "x" * (n * 5000000),
    "nest": _nest,
    "print nested": lambda n: repr(struct(deep = _nest(n))),
    "double": _double,
    "recurse": _recurse,
}
"#;
    Project::of_handlers(" { entity_types: { tally: { records: { t: { n: 0 } } } } }", handlers)
}

fn a_runaway_writes_nothing_and_fails_no_other_call(store: Store) {
    let (_service, mock) = serve(store, &project());
    let (session, is_over) = (mock.session(), AtomicBool::new(false));
    let runaways = [
        ("loop", &["processor time"][..]),
        ("builtin", &["processor time", "memory"]),
        ("allocate", &["256 MiB of memory"]),
        ("grow", &["256 MiB of memory", "processor time"]),
        ("result", &["larger than 8 MiB"]),
        ("nest", &["nested"]),
        ("print nested", &["nested too deeply", "processor time"]),
        ("double", &["larger than 8 MiB"]),
        ("recurse", &["stack overflow"]),
    ];
    let replies = at_once(4, |index| {
        if index == 0 {
            let replies = runaways.map(|(how, _)| session.call("run_away", json!({ "how": how })));
            is_over.store(true, SeqCst);
            return Vec::from(replies);
        }
        let neighbour = mock.session();
        for expected in (1..).take_while(|_| !is_over.load(SeqCst)) {
            assert_eq!(neighbour.call("count", "").result(), expected);
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        Vec::new()
    });
    for (reply, (how, causes)) in replies.into_iter().flatten().zip(runaways) {
        let message = reply.refusal(500, "handler_failed");
        assert!(causes.iter().any(|cause| message.contains(cause)), "{how}: {message}");
    }
    assert_eq!(session.call("count", "").ok(), json!({ "seq": 1, "result": 1 }));
}

#[test]
fn source_that_would_crash_or_hang_the_parser_is_an_error_in_the_file() {
    let nested = format!("x = {}1{}", "(".repeat(200_000), ")".repeat(200_000));
    let endless = "x = [a for a in range(1000000000) for b in range(1000000000) if b < 0]";
    for (source, cause) in
        [(nested.as_str(), "nested too deeply"), (endless, "processor time"), ("x = 'x' * 2000000000", "memory")]
    {
        let errors = Project::new("tools: {}").with("mocks.star", source).errors();
        assert!(errors.contains(cause) && errors.contains("mocks.star"), "{errors}");
    }
}

#[test]
fn workers_are_bare_and_are_replaced_when_killed() {
    let (mut service, mock) = serve(Store::Embedded, &project());
    let session = mock.session();
    for expected in 1..4 {
        assert_eq!(session.call("count", "").result(), expected);
        let workers = service.workers();
        assert!(!workers.is_empty());
        for worker in workers {
            assert_eq!(std::fs::read(format!("/proc/{worker}/environ")).unwrap(), b"");
            for descriptor in std::fs::read_dir(format!("/proc/{worker}/fd")).unwrap() {
                let target = std::fs::read_link(descriptor.unwrap().path()).unwrap().display().to_string();
                assert!(
                    target == "/dev/null"
                        || target == std::fs::read_link(format!("/proc/{worker}/fd/0")).unwrap().display().to_string(),
                    "{target}"
                );
            }
            assert!(
                std::process::Command::new("sh").args(["-c", &format!("kill -9 {worker}")]).status().unwrap().success()
            );
        }
    }
    session.call("count", "").result();
    let workers = service.workers();
    service.kill();
    let has_ended = |worker: &String| {
        std::fs::read_to_string(format!("/proc/{worker}/stat")).map_or(true, |stat| stat.contains(") Z "))
    };
    eventually(|| workers.iter().all(has_ended));
}

#[test]
fn a_handler_that_keeps_killing_workers_still_answers_sound_calls() {
    let source = "def pad(world, size):\n    return len('x' * size)";
    let (_service, mock) = serve(Store::Embedded, &Project::of_handlers("", source));
    at_once(12, |index| match index % 3 {
        0 => assert_eq!(mock.session().call("pad", json!({ "size": 5 })).result(), 5),
        _ => drop(mock.session().call("pad", json!({ "size": 2_000_000_000 })).refusal(500, "handler_failed")),
    });
}
