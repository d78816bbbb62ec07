//! Stored runs, their reports, and the gates that CI uses.

use serde_json::{Value, json};

use crate::support::{Project, Service, Store, recording, serve, shop};

on_both_stores!(runs_are_stored_without_deploying, a_measured_attempt_is_never_replaced);

fn suite(scenarios: usize) -> Project {
    shop(&(0..scenarios).map(|number| format!("- {{ id: s{number}, expect: {{ says: good }} }}\n")).collect::<String>())
}

/// Each row is a scenario's trials, with `+` for one that passes.
fn record(project: &Project, rows: &[&str]) {
    let trial =
        |number: usize, mark: char| recording(&format!("s{number}"), if mark == '+' { "< good" } else { "< bad" });
    project.record(rows.iter().enumerate().flat_map(|(number, row)| row.chars().map(move |mark| trial(number, mark))));
}

fn replay(project: &Project, rows: &[&str], options: &[&str], code: i32) -> Value {
    record(project, rows);
    project.run(&[&["replay", "recorded.jsonl", "--json"], options].concat()).json(code)
}

#[test]
fn pass_k_leaves_out_scenarios_with_too_few_trials() {
    let report = replay(&suite(2), &["++-+-", "+"], &["--min-pass", "0.8"], 0);
    let rates: Vec<String> =
        report["pass_k"].as_array().unwrap().iter().map(|rate| format!("{:.2}", rate.as_f64().unwrap())).collect();
    assert_eq!(rates, ["0.80", "0.30", "0.10", "0.00", "0.00"]);
    assert_eq!((&report["intervals"][1]["scenarios"], &report["intervals"][1]["left_out"]), (&json!(1), &json!(1)));
    assert_eq!(
        (&report["scenarios"]["s0"]["flaky"], &report["scenarios"]["s1"]["flaky"]),
        (&json!(true), &json!(false))
    );
    replay(&suite(2), &["++-+-", "+"], &["--min-pass", "0.81"], 1);
}

#[test]
fn a_baseline_tells_a_regression_from_noise() {
    let project = suite(6);
    let before = replay(
        &project,
        &["++++++", "+++-+-", "++-+++", "++++++", "+-++++", "++++++"],
        &["--branch", "main", "--report", "main.json"],
        1,
    );
    // Neither a later run of one scenario nor one of another branch takes its place.
    replay(&project, &["-"], &["--branch", "main"], 1);
    for name in [before["run_id"].as_str().unwrap(), "main.json", "branch:main"] {
        let noisy = replay(
            &project,
            &["+++++-", "+-+-+-", "++++++", "++++++", "+-++-+", "++++++"],
            &["--baseline", name, "--min-pass", "0"],
            0,
        );
        assert_eq!((&noisy["baseline"]["run_id"], &noisy["baseline"]["regressed"]), (&before["run_id"], &json!(false)));
    }
    let gate = ["--baseline", "main.json", "--min-pass", "0"];
    let all_worse = replay(&project, &["+++-+-", "+--+--", "+--++-", "++-+++", "+-+--+", "+++-++"], &gate, 1);
    assert!(all_worse["baseline"]["p_value"].as_f64().unwrap() < 0.05);
    // The others' luck hides this one from the whole suite's test.
    let one_broke = replay(&project, &["------", "++++++", "++++++", "++++++", "++++++", "++++++"], &gate, 1);
    assert!(one_broke["baseline"]["p_value"].as_f64().unwrap() > 0.05);
    assert_eq!(
        (&one_broke["baseline"]["changes"][0]["scenario"], &one_broke["baseline"]["changes"][0]["regressed"]),
        (&json!("s0"), &json!(true))
    );
    replay(&project, &["+"], &["--baseline", "branch:absent"], 2);
}

#[test]
fn each_form_of_the_report_keeps_users_text_as_text() {
    let id = "<b>&`x`</b>";
    let project =
        shop(&format!("- {{ id: '{id}', expect: {{ actions: [], checks: [{{ never_matches: '(?s)rude.*' }}] }} }}"));
    let rude = "> Hi\ncancel_order {\"order_id\": \"ord_2\"}\n= done\n< rude \u{1b}[2J ``` ]]> </failure>";
    project.record([recording(id, rude), recording(id, "< fine"), recording(id, "broken {}")]);
    let ran = project.run(&["replay", "recorded.jsonl", "--report", "out/report.md", "--report", "junit.xml"]);
    let run_id = project.run(&["report", "--json"]).json(0)["run_id"].as_str().unwrap().to_owned();
    let read = |name: &str| std::fs::read_to_string(project.root.path().join(name)).unwrap();
    let shown =
        [ran.stdout, project.run(&["report", "--attempt", id]).stdout, read("out/report.md").replace("run\\_", "run_")];
    insta::assert_snapshot!(shown.join("\n──────\n").replace(&run_id, "RUN"));

    let junit = read("junit.xml");
    let junit = roxmltree::Document::parse(&junit).unwrap();
    let cases = junit.descendants().filter(|node| node.has_tag_name("testcase"));
    let cases: Vec<_> = cases
        .map(|case| {
            (case.attribute("classname").unwrap(), case.first_element_child().map(|child| child.tag_name().name()))
        })
        .collect();
    assert_eq!(cases, [(id, Some("failure")), (id, None), (id, Some("error"))]);
}

#[test]
fn a_change_to_an_input_or_the_harness_marks_earlier_runs_stale() {
    let project = suite(1).with("simulate.py", "# one\n").with("../wrapper.py", "# one\n");
    let stale = || project.run(&["report", "--json"]).json(0)["stale"].clone();
    replay(&project, &["+"], &[], 0);
    project.write("simulate.py", "# one\r\n");
    assert_eq!(stale(), json!([]));
    project.edit("plurai.config.yaml", "tools:", "harness: { entry_wrapper: ../wrapper.py }\ntools:");
    assert_eq!(stale(), json!(["plurai.config.yaml", "../wrapper.py"]));
    replay(&project, &["+"], &[], 0);
    project.write("../wrapper.py", "# two\n");
    project.write("simulate.py", "# two\n");
    assert_eq!(stale(), json!(["../wrapper.py", "simulate.py"]));
    assert_eq!(project.run(&["report", "--list"]).stdout.matches("stale").count(), 2);
}

fn runs_are_stored_without_deploying(store: Store) {
    let project = shop("- { id: s0, expect: { says: good } }");
    let (service, mock) = serve(store, &project);
    let (deployed, manifest) = (mock.get("").ok()["revision"].clone(), project.read("plurai.env.yaml"));
    project.edit("mocks.star", "\"done\"", "\"changed on a branch\"");
    project.write("scenarios.yaml", "- { id: new, expect: { actions: [] } }");
    project.write("evals.yaml", "- never: get_order");
    project.record([recording("new", "> Go\ncancel_order {\"order_id\": \"ord_1\"}\n= changed on a branch")]);
    let report = service.run(&project, &["replay", "recorded.jsonl", "--json"]).json(1);
    assert_eq!(
        (&report["calls"]["matched"], report["attempts"][0]["checks"].as_array().unwrap().len()),
        (&json!(1), 2)
    );
    assert_eq!((mock.get("").ok()["revision"].clone(), project.read("plurai.env.yaml")), (deployed, manifest));
    assert_eq!(
        mock.open(json!({ "scenario": "s0" })).call("cancel_order", json!({ "order_id": "ord_1" })).result(),
        "done"
    );

    let run = service.api().at(&format!("/api/v1/runs/{}", report["run_id"].as_str().unwrap()));
    let attempt = format!("/attempts/{}", report["attempts"][0]["attempt_id"].as_str().unwrap());
    let detail = run.get(&attempt).ok();
    assert_eq!(
        (&detail["transcript"][0]["message"], &detail["journal"][0]["writes"][0]["id"]),
        (&json!("Go"), &json!("ord_1"))
    );
    run.with_token(&service.stranger()).get(&attempt).refusal(404, "not_found");
    let opened = run.post("/sessions", json!({ "scenario": "new" })).ok();
    run.with_token(opened["session"]["token"].as_str().unwrap()).get("").refusal(403, "forbidden");
    run.delete().ok();
    run.get(&attempt).refusal(404, "not_found");
}

fn a_measured_attempt_is_never_replaced(store: Store) {
    let (service, project) = (Service::start(store), suite(1));
    record(&project, &["-"]);
    let report = service.run(&project, &["replay", "recorded.jsonl", "--json"]).json(1);
    assert!(!project.path("plurai.env.yaml").exists());
    assert_eq!(service.run(&project, &["report", "--json"]).json(0)["run_id"], report["run_id"]);

    let run = service.api().at(&format!("/api/v1/runs/{}", report["run_id"].as_str().unwrap()));
    let hand_in = |trial: u64, has_session: bool| {
        let session =
            has_session.then(|| run.post("/sessions", json!({ "scenario": "s0" })).ok()["session"]["id"].clone());
        let attempt =
            json!({ "scenario": "s0", "trial": trial, "session": session, "transcript": [{ "replies": ["good"] }] });
        run.post("/attempts", attempt).ok()["verdict"].clone()
    };
    assert_eq!(
        [hand_in(0, true), hand_in(1, false), hand_in(1, true), hand_in(1, false)],
        ["fail", "error", "pass", "pass"]
    );
}
