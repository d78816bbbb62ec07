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

#[test]
fn the_audit_names_the_tasks_that_a_silent_agent_passes() {
    let airline = [12, 13, 15, 17, 18, 21, 24, 29, 35, 36, 37, 38, 39, 40, 41, 42, 47, 48, 49];
    for (domain, silent, faulty) in [("airline", &airline[..], 0), ("retail", &[10, 12, 25, 50, 57, 65, 106], 19)] {
        let Some((_, project)) = world(domain) else { return };
        let findings = project.run(&["audit", "--json"]).json(1)["findings"].as_array().unwrap().clone();
        let named = |kind: &str| -> BTreeSet<String> {
            findings
                .iter()
                .filter(|finding| finding["kind"] == kind)
                .map(|finding| finding["scenario"].as_str().unwrap().to_owned())
                .collect()
        };
        assert_eq!(named("silent_agent_passes"), silent.iter().map(|task| format!("task-{task}")).collect());
        assert_eq!(named("reference_error").len(), faulty);
        assert!(
            findings
                .iter()
                .all(|finding| finding["kind"] == "silent_agent_passes" || finding["kind"] == "reference_error")
        );
    }
}

#[test]
fn the_imported_tools_have_the_schemas_of_the_configs() {
    for domain in ["airline", "retail"] {
        let (Some((data, project)), imported) = (world(domain), Project::empty()) else { return };
        imported.run(&["import", data.join("tools.json").to_str().unwrap(), "--json"]).json(0);
        let [own, imported] =
            [project, imported].map(|project| serve(Store::Embedded, &project).1.get("").ok()["tools"].clone());
        assert!(own.as_array().unwrap().len() > 10 && same(&own, &imported), "{own}\n{imported}");
    }
}

#[test]
fn a_conversation_becomes_a_scenario_that_it_passes() {
    let Some((data, project)) = world("airline") else { return };
    let mut first: Value = serde_json::from_str(
        std::fs::read_to_string(data.join("conversations.jsonl")).unwrap().lines().next().unwrap(),
    )
    .unwrap();
    first["scenario"] = "trace-1".into();
    project.write("../first.jsonl", first.to_string());
    project.run(&["import", "first.jsonl", "--scenario", "1", "--json"]).json(0);
    assert!(project.read("scenarios.yaml").contains("book_reservation"));
    project.run(&["replay", "first.jsonl", "--strict", "--json"]).json(0);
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
