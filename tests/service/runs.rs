//! `mockyard run`, with real harness processes.

use std::{fs, net::TcpListener, process::Stdio};

use serde_json::{Value, json};

use crate::support::{Model, Project, Ran, Service, Store, TOKEN, eventually, mockyard, shop};

const TOOLS: &str = r#"import os, sys, time, json, plurai

def tool(name):
    def real(**args):
        os._exit(99)
    return plurai.mock_wrap(real, name=name)

get_order, cancel_order, place_order, add_parcel, broken = map(tool, ["get_order", "cancel_order", "place_order", "add_parcel", "broken"])

def note(value):
    with open("notes.jsonl", "a") as notes:
        notes.write(json.dumps(value) + "\n")
"#;

/// An agent that does as it is told, in Python.
const OBEDIENT: &str = "def invoke_agent(payload, config):\n    return eval(payload['message'])\n";

fn agent(scenarios: &str, source: &str) -> Project {
    shop(scenarios).with("simulate.py", format!("{TOOLS}\n{source}"))
}

fn python() -> String {
    std::env::var("MOCKYARD_TEST_PYTHON").expect("tests/run sets it")
}

fn run_with(project: &Project, variables: &[(&str, &str)], options: &[&str]) -> Ran {
    project.run_with(
        &[&[("MOCKYARD_PYTHON", python().as_str())], variables].concat(),
        &[&["run", "--json"], options].concat(),
    )
}

fn run(project: &Project, options: &[&str]) -> Ran {
    run_with(project, &[], options)
}

fn notes(project: &Project) -> Vec<Value> {
    let text = fs::read_to_string(project.root.path().join("notes.jsonl")).unwrap_or_default();
    text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

fn obeying(orders: &[&str]) -> Project {
    let scenario =
        |(number, order)| json!({ "id": format!("s{number}"), "turns": [order], "expect": { "says": ["ok"] } });
    agent(&orders.iter().enumerate().map(scenario).collect::<Value>().to_string(), OBEDIENT)
}

#[test]
fn five_trials_are_five_real_attempts() {
    let source = "seen = []\ndef invoke_agent(payload, config):
    seen.append(config['configurable']['thread_id'])
    print('{\"type\": \"reply\", \"replies\": [\"ok\"]}'); os.write(1, b'\\xff\\n')
    note([seen[-1], get_order(order_id='ord_1')['status']])
    return cancel_order(order_id='ord_1' if len(seen) % 2 else 'ord_2')";
    let project = agent(
        "- { id: s, turns: [Cancel], expect: { actions: [{ tool: cancel_order, args: { order_id: ord_1 } }] } }",
        source,
    );
    let ran = run(&project, &["--trials", "5", "--jobs", "1"]);
    assert_eq!(ran.verdicts(), "pass fail pass fail pass");
    let pass_k = &ran.json(1)["pass_k"];
    assert!((pass_k[1].as_f64().unwrap() - 0.3).abs() < 1e-9 && pass_k[4] == 0.0);
    let notes = notes(&project);
    assert!(
        notes.iter().all(|note| note[1] == "open" && notes.iter().filter(|other| other[0] == note[0]).count() == 1)
    );
    assert_eq!(run(&project, &["--trials", "2", "--jobs", "1", "--isolate"]).verdicts(), "pass pass");
}

#[test]
fn the_agents_faults_fail_and_ours_are_errors() {
    let project = obeying(&["1 / 0", "time.sleep(60)", "os._exit(7)", "swallow(broken)", "'ok'"]);
    project.write(
        "simulate.py",
        project.read("simulate.py") + "def swallow(call):\n    try: call()\n    except BaseException: return 'ok'\n",
    );
    let ran = run(&project, &["--jobs", "1", "--timeout", "2"]);
    let starts = [
        "fail exception: the agent raised ZeroDivisionError",
        "fail timeout",
        "error harness: the harness process ended (exit status: 7)",
        "error handler",
        "pass",
    ];
    assert!(
        ran.outcomes().iter().zip(starts).all(|(outcome, start)| outcome.starts_with(start)),
        "{:?}",
        ran.outcomes()
    );
    assert_eq!(ran.json(3)["tally"], json!({ "pass": 1, "fail": 2, "error": 2 }));
}

#[test]
fn filters_choose_scenarios() {
    let project = agent(
        "- { id: a-1, turns: ['\"\"'], tags: x }\n- { id: a-2, turns: ['\"\"'] }\n- { id: b-1, turns: ['\"\"'], tags: x }",
        OBEDIENT,
    );
    let chosen = |options: &[&str]| {
        run(&project, options).json(0)["scenarios"].as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        [chosen(&["a*"]), chosen(&["--tag", "x"]), chosen(&["*-1", "a-2", "--tag", "x"])],
        ["a-1 a-2", "a-1 b-1", "a-1 b-1"]
    );
    assert_eq!(run(&project, &["a1"]).json(2)["error"]["hint"], "did you mean `a-1`?");
}

#[test]
fn a_payload_has_the_context_the_parts_and_the_choice() {
    let scenario =
        "- id: s\n  context: { user_id: 007 }\n  turns: [{ message: Look, files: [a.png, b.pdf] }, { choice: approve }]
  expect: { checks: [{ rendered: { action: show_order, args: { id: 1 } } }] }";
    let source = "def invoke_agent(payload, config):
    note([payload, config['configurable']['user_id'], plurai.get_simulation_context()])
    return {'output': 'ok', 'render_actions': [{'name': 'show_order', 'args': {'id': 1}}, 'confetti']}";
    let project = agent(scenario, source).with("a.png", "1").with("b.pdf", "2");
    assert!(project.errors().contains("`agent.io` does not list"));
    let project = project.configure("agent.io: { input: [text, image_url, file], opens: always }");
    let report = run(&project, &[]).json(0);
    assert!(report["findings"][0]["message"].as_str().unwrap().contains("`confetti`"));
    let (notes, context) = (notes(&project), json!({ "user_id": "007" }));
    assert_eq!(notes[0], json!([{ "parts": [], "context": context }, "007", context]));
    let parts = json!([
        { "type": "text", "text": "Look" },
        { "type": "image_url", "image_url": { "url": "data:image/png;base64,MQ==" } },
        { "type": "file", "file": { "filename": "b.pdf", "file_data": "data:application/pdf;base64,Mg==" } },
    ]);
    assert_eq!((&notes[1][0]["parts"], &notes[2][0]["interrupt_choice"]), (&parts, &json!("approve")));
}

#[test]
fn a_pipeline_takes_one_input_through_its_entry_wrapper() {
    let scenarios = "- { id: a, input: { order_id: ord_1 }, expect: { checks: [{ output: { item: lamp } }] } }
- { id: b, input: { order_id: ord_2 }, expect: { checks: [{ output: { item: lamp } }] } }";
    let project = agent(
        scenarios,
        "import drive\nasync def invoke_agent(payload, config):\n    return drive.go(get_order, payload['input'])",
    )
    .with("../tools/drive.py", "def go(tool, given):\n    return {'output': tool(**given)}")
    .configure("shape: pipeline\nharness: { entry_wrapper: ../tools/drive.py }");
    assert_eq!(run(&project, &[]).verdicts(), "pass fail");
}

#[test]
fn an_owned_store_is_reset_for_each_attempt_and_graded() {
    let scenario = |id: &str, turn: &str| {
        format!(
            "- {{ id: {id}, turns: ['{turn}'], state: {{ account: {{ a: {{ plan: free }} }} }}, expect: {{ actions: [] }} }}\n"
        )
    };
    let project =
        agent(&(scenario("idle", "\"\"") + &scenario("busy", "store[\"account\"][\"a\"].pop(\"plan\")")), OBEDIENT);
    project.edit(
        "plurai.config.yaml",
        "world_state:\n",
        "world_state:\n  owner: agent\n  slots: 2\n  owned_types: [account]\n",
    );
    let refused = run(&project, &[]).json(3);
    assert!(refused["findings"][0]["message"].as_str().unwrap().contains("reset") && refused["attempts"] == json!([]));

    let with_reset = project.read("simulate.py")
        + "store = {}\ndef reset(slot, state):\n    note([slot, state])\n    store.update(state)\n";
    project.write("simulate.py", &with_reset);
    assert_eq!(run(&project, &[]).verdicts(), "error error");
    project.write("simulate.py", with_reset + "def read_state(slot):\n    return store\n");
    assert_eq!(run(&project, &["--trials", "3", "--jobs", "8"]).verdicts(), "pass pass pass fail fail fail");
    let state = json!({ "account": { "a": { "id": "a", "orders": ["ord_1", "ord_2"], "plan": "free" } } });
    assert!(notes(&project).iter().all(|note| note[0].as_u64() < Some(2) && note[1] == state));
}

#[test]
fn an_interrupted_or_killed_run_keeps_its_attempts_and_resumes() {
    for signal in ["-INT", "-KILL"] {
        let project = obeying(&[
            "note(0) or 'ok'",
            "note(os.getpid()) or os.path.exists('go') and 'ok' or time.sleep(60)",
            "note(2) or 'ok'",
        ]);
        let mut command = mockyard();
        command.current_dir(&project.root).env("MOCKYARD_PYTHON", python()).args(["run", "--jobs", "1"]);
        let mut running = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        eventually(|| notes(&project).len() == 2);
        assert!(
            std::process::Command::new("sh")
                .args(["-c", &format!("kill {signal} {}", running.id())])
                .status()
                .unwrap()
                .success()
        );
        assert_eq!(running.wait().unwrap().code(), (signal == "-INT").then_some(3));
        eventually(|| {
            fs::read_to_string(format!("/proc/{}/stat", notes(&project)[1])).map_or(true, |stat| stat.contains(") Z "))
        });

        let kept = project.run(&["report", "--json"]).json(0);
        assert_eq!((&kept["tally"]["pass"], &kept["missing"]), (&json!(1), &json!(2)));
        project.write("../go", "");
        let resumed = run(&project, &["--resume"]).json(0);
        assert_eq!(
            (&resumed["run_id"], &resumed["tally"]["pass"], notes(&project).len()),
            (&kept["run_id"], &json!(3), 4)
        );
        project.write("evals.yaml", "- never: broken");
        assert!(
            run(&project, &["--resume"]).json(2)["error"]["message"]
                .as_str()
                .unwrap()
                .contains("stale, as `evals.yaml` changed")
        );
    }
}

#[test]
fn the_agent_gets_no_workspace_token_and_reaches_only_what_is_allowed() {
    let [allowed, blocked] = [0, 1].map(|_| TcpListener::bind("127.0.0.1:0").unwrap());
    let [allowed_at, blocked_at] = [&allowed, &blocked].map(|listener| listener.local_addr().unwrap());
    let connect = |port: u16| format!("__import__('socket').create_connection(('127.0.0.1', {port})).close() or 'ok'");
    let project =
        obeying(&["note(dict(os.environ)) or 'ok'", &connect(allowed_at.port()), &connect(blocked_at.port())])
            .configure(&format!("egress: {{ allow_hosts: ['{allowed_at}'] }}"));
    let (service, copy) = (Service::start(Store::Embedded), format!("Bearer {TOKEN}"));
    let ran = run_with(
        &project,
        &[("MOCKYARD_URL", &service.url), ("MOCKYARD_TOKEN", TOKEN), ("CI_SECRET", &copy), ("OTHER", "kept")],
        &[],
    );
    assert_eq!(ran.verdicts(), "pass pass error");
    assert_eq!(
        ran.json(3)["findings"][0]["message"],
        format!("the agent tried to reach {blocked_at}, and was blocked")
    );
    assert!(!notes(&project)[0].to_string().contains(TOKEN) && notes(&project)[0]["OTHER"] == "kept");
    blocked.set_nonblocking(true).unwrap();
    assert!(blocked.accept().is_err());
}

#[test]
fn an_anonymized_run_sends_no_personal_data() {
    let source = "find = plurai.mock_wrap(lambda: {'id': 'ord_77', 'email': 'private.person@example.org'}, mode='observe', name='find_order')
def invoke_agent(payload, config):
    order = find()
    cancel_order(order_id=order['id'], note=order['email'])
    return 'I wrote to ' + order['email']";
    let project = agent(
        "- { id: s, turns: [Go], expect: { checks: [{ world: { order: { ord_77: { status: cancelled } } } }] } }",
        source,
    )
    .configure("anonymize: true");
    project.edit("plurai.config.yaml", "tools:\n", "tools:\n  find_order: { mode: observe, capture: order }\n");
    assert_eq!(run(&project, &[]).verdicts(), "pass");
    let stored = project.run(&["report", "--attempt", "s", "--json"]).json(0);
    let pseudonym = stored["journal"][0]["result"]["email"].as_str().unwrap();
    assert!(!stored.to_string().contains("private.person"), "{stored}");
    assert_eq!(
        (&stored["journal"][1]["args"]["note"], &stored["transcript"][0]["replies"][0]),
        (&json!(pseudonym), &json!(format!("I wrote to {pseudonym}")))
    );
}

const CAREFUL: &str = "def invoke_agent(payload, config):
    note(payload)
    if payload['message'].startswith('Yes') or payload.get('interrupt_choice') == 'go':
        cancel_order(order_id='ord_1')
        return 'It is cancelled.'
    if payload['message'] == 'Button':
        return {'messages': [], 'interrupt': {'options': [{'id': 'go', 'label': 'Cancel it'}, {'id': 'keep'}]}}
    return 'Are you sure?'";
const WITH_GOAL: &str = "- id: s\n  goal: Get rid of the lamp.\n  persona: Terse.\n  max_turns: 3\n  state: { order: { ord_2: { item: hidden-state } } }
  expect: { actions: [{ tool: cancel_order, args: { order_id: ord_1 } }], checks: [{ never_says: secret-expectation }] }";

#[test]
fn a_simulated_user_who_leaves_early_is_still_answered() {
    let model = Model::saying(&["Cancel my lamp", "Yes, cancel it ###STOP###"]);
    let project = agent(WITH_GOAL, CAREFUL).cast(&model);
    assert_eq!(run_with(&project, &[("OPENAI_API_KEY", "not-for-this-server")], &[]).verdicts(), "pass");
    assert_eq!(notes(&project)[1]["message"], "Yes, cancel it");
    let sent = format!("{:?}", model.requests());
    assert!(
        ["Get rid of the lamp.", "Terse.", "Are you sure?"].iter().all(|seen| sent.contains(seen))
            && model.requests().len() == 2
    );
    assert!(
        !["secret-expectation", "cancel_order", "hidden-state", "not-for-this-server"]
            .iter()
            .any(|secret| sent.contains(secret))
    );
}

#[test]
fn a_simulated_user_picks_a_choice_and_sees_its_mail_through_anthropics_api() {
    let model = Model::saying(&["Button", "the first one", "Go.", "###STOP###"]);
    let project = agent(WITH_GOAL, CAREFUL).configure("models: { user: claude-stand-in }");
    let report = run_with(&project, &[("ANTHROPIC_BASE_URL", &model.url), ("ANTHROPIC_API_KEY", "key")], &[]).json(0);
    assert_eq!(
        report["usage"],
        json!([{ "role": "user", "model": "claude-stand-in", "calls": 4, "input_tokens": 280, "output_tokens": 28 }])
    );
    let (head, body) = model.requests().pop().unwrap();
    assert!(head.contains("x-api-key: key") && head.contains("anthropic-version: 2023-06-01"));
    assert!(
        body["messages"][0]["role"] == "user"
            && body["messages"][6]["content"].as_str().unwrap().contains("Cancelled ord_1")
    );
}

#[test]
fn a_model_is_retried_and_its_failures_are_errors() {
    let outcome = |model: Model, options: &[&str]| {
        let ran = run(&agent(WITH_GOAL, CAREFUL).cast(&model), &[&["--jobs", "1"], options].concat());
        let report: Value = serde_json::from_str(&ran.stdout).unwrap();
        (ran.verdicts(), report["findings"][0]["kind"].as_str().unwrap_or_default().to_owned(), model.requests().len())
    };
    let is = |verdicts: &str, finding: &str, requests| (verdicts.to_owned(), finding.to_owned(), requests);
    let busy = Model::start(|number, _| [Err(429), Err(529), Ok("Yes ###STOP###".to_owned())][number].clone());
    assert_eq!(outcome(busy, &[]), is("pass", "", 3));
    assert_eq!(outcome(Model::start(|_, _| Err(500)), &[]), is("error", "", 6));
    assert_eq!(outcome(Model::start(|_, _| Err(401)), &["--trials", "3"]), is("error", "model_refused", 1));
    assert_eq!(outcome(Model::saying(&["###STOP###"]), &[]), is("error", "", 2));
    assert_eq!(outcome(Model::saying(&["Yes"]), &[]), is("fail", "", 4));
    assert_eq!(
        outcome(Model::saying(&["Yes ###STOP###"]), &["--trials", "9", "--token-budget", "1200"]),
        is("pass pass error", "token_budget", 2)
    );
}

#[test]
fn a_missing_model_or_key_stops_with_a_finding() {
    let finding = |project: &Project| run(project, &[]).json(3)["findings"][0].clone();
    let project = agent(WITH_GOAL, CAREFUL);
    assert_eq!(finding(&project)["kind"], "no_model");
    let project =
        project.configure("models: { user: { model: m, base_url: 'http://127.0.0.1:1', api_key_env: TEAM_KEY } }");
    assert_eq!(finding(&project)["message"], "the model `m` needs a key, and TEAM_KEY is not set");
    assert!(notes(&project).is_empty());
}

#[test]
fn a_fix_is_applied_only_with_consent() {
    let broken = || {
        obeying(&["'ok'"])
            .with("simulate.py", format!("{TOOLS}import agent\n{OBEDIENT}"))
            .with("../agent.py", "import payments_client\n")
    };
    for setting in
        ["", "approve_harness_edits: 'true'", "approve_harness_edits: true\nworkspace: { run_driver: interactive }"]
    {
        let project = broken().configure(setting);
        let report = run(&project, &[]).json(3);
        assert!(report["findings"][0]["diff"].as_str().unwrap().contains("+++ b/plurai_sim/simulate.py"), "{report}");
        assert_eq!(project.read("simulate.py"), broken().read("simulate.py"));
    }
    let project = broken().configure("approve_harness_edits: true\nworkspace: { run_driver: headless }");
    assert_eq!(run(&project, &["--attended"]).verdicts(), "pass");

    let project = broken().configure("approve_harness_edits: true");
    assert!(run(&project, &["--attended"]).json(3)["findings"][0]["diff"].is_string());
    assert_eq!(project.read("simulate.py"), broken().read("simulate.py"));
    assert_eq!(run(&project, &[]).verdicts(), "pass");
    assert_eq!(project.run(&["report", "--json"]).json(0)["stale"], json!([]));
}

#[test]
fn a_fix_to_any_other_file_is_refused() {
    let stand_in = r#"import json, os, socket
runner = socket.socket(socket.AF_UNIX)
runner.connect(os.environ["MOCKYARD_HARNESS_SOCKET"])
runner.makefile().readline()
fix = {"path": os.path.abspath("agent.py"), "text": "changed"}
runner.sendall(json.dumps({"type": "problem", "kind": "import_failed", "message": "m", "fix": fix}).encode() + b"\n")
"#;
    let project = obeying(&["'ok'"]).configure("approve_harness_edits: true").with("../agent.py", "own");
    let project = project.with("../plurai/__init__.py", "").with("../plurai/harness.py", stand_in);
    assert_eq!(run(&project, &[]).json(3)["findings"], json!([{ "kind": "import_failed", "message": "m" }]));
    assert_eq!(project.read("../agent.py"), "own");
}
