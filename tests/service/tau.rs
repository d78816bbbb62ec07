//! τ-bench's two worlds, call for call.

use std::{collections::BTreeSet, io::Write, path::PathBuf};

use mockyard_spec::json::same;
use serde_json::{Value, json};

use crate::support::{Project, Service, Store, serve};

on_both_stores!(
    airline_matches_the_recording,
    retail_matches_the_recording,
    airline_conversations_give_the_published_row
);

fn airline_matches_the_recording(store: Store) {
    replay(store, "airline", 659);
}

fn retail_matches_the_recording(store: Store) {
    replay(store, "retail", 1_300);
}

/// The domain's data, and its folder with our handlers.
fn world(domain: &str) -> Option<(PathBuf, Project)> {
    let data = Project::repository().join("../shared/tau").join(domain);
    if !data.exists() {
        // Not `eprintln!`, which the test harness would hide.
        std::io::stderr().write_all(format!("skipped: ../shared/tau/{domain} is absent\n").as_bytes()).unwrap();
        return None;
    }
    let handlers = std::fs::read(Project::repository().join(format!("tests/tau/{domain}.star"))).unwrap();
    let project = Project::copy_of(&data.join("plurai_sim")).with("mocks.star", handlers);
    Some((data, project))
}

fn airline_conversations_give_the_published_row(store: Store) {
    let Some((data, project)) = world("airline") else { return };
    let conversations = data.join("conversations.jsonl");
    let report = Service::start(store).run(&project, &["replay", conversations.to_str().unwrap(), "--json"]).json(1);
    assert_eq!(report["calls"], json!({ "total": 1_164, "matched": 1_164 }));
    let rates: Vec<String> =
        report["pass_k"].as_array().unwrap().iter().map(|rate| format!("{:.3}", rate.as_f64().unwrap())).collect();
    assert_eq!(rates, ["0.420", "0.273", "0.220", "0.200"]);

    let brief = |attempt: &Value| format!("{} {} {}", attempt["scenario"], attempt["trial"], attempt["verdict"]);
    let ours: BTreeSet<String> = report["attempts"].as_array().unwrap().iter().map(brief).collect();
    let theirs = std::fs::read_to_string(data.join("verdicts.jsonl")).unwrap();
    assert_eq!(ours, theirs.lines().map(|line| brief(&serde_json::from_str(line).unwrap())).collect());
    assert_eq!(ours.len(), 200);
}

fn replay(store: Store, domain: &str, expected_calls: usize) {
    let Some((data, project)) = world(domain) else { return };
    let (_service, mock) = serve(store, &project);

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
