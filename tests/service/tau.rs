//! τ-bench's two worlds, call for call.

use std::io::Write;

use mockyard_spec::json::same;
use serde_json::Value;

use crate::support::{Project, Store, serve};

on_both_stores!(airline_matches_the_recording, retail_matches_the_recording);

fn airline_matches_the_recording(store: Store) {
    replay(store, "airline", 659);
}

fn retail_matches_the_recording(store: Store) {
    replay(store, "retail", 1_300);
}

fn replay(store: Store, domain: &str, expected_calls: usize) {
    let data = Project::repository().join("../shared/tau").join(domain);
    if !data.exists() {
        // Not `eprintln!`, which the test harness would hide.
        return std::io::stderr().write_all(format!("skipped: ../shared/tau/{domain} is absent\n").as_bytes()).unwrap();
    }
    let handlers = std::fs::read(Project::repository().join(format!("tests/tau/{domain}.star"))).unwrap();
    let (_service, mock) = serve(store, &Project::copy_of(&data.join("plurai_sim")).with("mocks.star", handlers));

    let mut calls = 0;
    for (line, recorded) in std::fs::read_to_string(data.join("calls.jsonl")).unwrap().lines().enumerate() {
        let (recorded, session): (Value, _) = (serde_json::from_str(recorded).unwrap(), mock.session());
        for call in recorded["calls"].as_array().unwrap() {
            let reply = session.as_agent().call(call["tool"].as_str().unwrap(), &call["args"]).ok();
            let matches = match call.get("result") {
                Some(result) => reply.get("result").is_some_and(|ours| same(ours, result)),
                None => reply["error"]["message"] == call["error"],
            };
            assert!(matches, "line {}:\n recorded {call}\n answered {reply}", line + 1);
            calls += 1;
        }
        let changes = session.changes();
        assert!(
            same(&changes, &recorded["changes"]),
            "line {}:\n recorded {}\n left {changes}",
            line + 1,
            recorded["changes"]
        );
    }
    assert_eq!(calls, expected_calls);
}
