//! `generate`, offline and with a scripted model.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Model, Project, Store, serve};

fn from_config_alone() -> Project {
    Project::new(&Project::billing().read("plurai.config.yaml"))
}

fn generate(project: &Project, arguments: &[&str]) -> Value {
    project.run(&[&["generate", "--json"], arguments].concat()).json(0)
}

#[test]
fn a_config_alone_becomes_a_suite_that_covers_everything() {
    let project = from_config_alone();
    let made = generate(&project, &[]);
    for row in ["tools", "error_cases", "policies"].iter().flat_map(|kind| made["coverage"][kind].as_array().unwrap()) {
        assert!(row["scenarios"] != json!([]) && row["only_injected"].is_null(), "{row}");
    }
    assert_eq!((&made["coverage"]["pairs"], &made["notes"]), (&json!([9, 9]), &json!([])));
    assert_eq!(project.check()["diagnostics"], json!([]));
    project.run(&["audit", "--json"]).json(0);
    for name in
        ["data_profile.md", "scenarios.md", "evals.md", "suite.json", "pre_generation_findings.md", "verification.json"]
    {
        assert!(project.read(&format!("artifacts/{name}")).len() > 40, "{name}");
    }

    let (same, other) = (from_config_alone(), from_config_alone());
    generate(&same, &[]);
    generate(&other, &["--seed", "7"]);
    for name in ["scenarios.yaml", "records/invoices.csv"] {
        assert!(same.read(name) == project.read(name) && other.read(name) != project.read(name), "{name}");
    }
}

#[test]
fn references_hold_and_the_context_agrees_with_the_records() {
    let project = Project::new(
        r#"agent_context: { fields: { customer_id: { type: int, precondition: true }, email: { type: str, precondition: true } } }
tools: { cancel_booking: { descriptor: { args: { booking_id: str }, error_cases: [the desk is closed] } } }
world_state:
  entity_types:
    booking:
      fields:
        booking_id: { type: str, required: true, pattern: '^BK-\d{5}$' }
        customer_id: { type: int, required: true }
        rooms: { type: list, required: true, items: { fields: { room: { type: str, required: true, ref: room } } } }
        nights: { type: int, required: true, minimum: 30, maximum: 31 }
        status: { type: str, required: true, enum: [held, cancelled] }
    customer: { fields: { id: { type: int, required: true }, name: { type: str, required: true }, email: { type: str, required: true, format: email } } }
    room: { fields: { id: { type: str, required: true, format: uuid } } }
    review: { fields: { id: { type: str, required: true }, customer_id: { type: int, required: true, ref: customer } }, records: [{ id: r, customer_id: 777 }] }
"#,
    );
    let made = generate(&project, &[]);
    assert_eq!(
        (&made["coverage"]["error_cases"][0]["only_injected"], project.check()["diagnostics"].clone()),
        (&json!(true), json!([]))
    );
    let (_service, mock) = serve(Store::Embedded, &project);
    let records = mock.session().records();
    assert_eq!((records["booking"].as_object().unwrap().len(), records["customer"]["777"].is_object()), (12, true));
    for booking in records["booking"].as_object().unwrap().values() {
        assert!(
            records["customer"][booking["customer_id"].to_string()].is_object()
                && records["room"][booking["rooms"][0]["room"].as_str().unwrap()].is_object()
        );
    }
    let text = project.read("scenarios.yaml");
    let first = &mockyard_spec::read::Source::decode("", text.as_bytes()).unwrap().whole().yaml().unwrap()[0];
    let booking = &records["booking"][first["expect"]["actions"][0]["args"]["booking_id"].as_str().unwrap()];
    let customer = &records["customer"][booking["customer_id"].to_string()];
    assert_eq!(first["context"], json!({ "customer_id": customer["id"], "email": customer["email"] }));
}

#[test]
fn no_edit_is_overwritten_and_one_part_can_be_made_again() {
    let project = from_config_alone().with(
        "scenarios.yaml",
        "# Mine.\n- { id: own, turns: [Hi], context: { user_id: u_1 }, expect: { says: [hello] } }\n",
    );
    generate(&project, &[]);
    project.edit("scenarios.yaml", "- id: create-ticket\n", "# Reviewed.\n- id: create-ticket\n");
    let text = project.read("scenarios.yaml");
    project.write(
        "scenarios.yaml",
        text.split("\n\n")
            .filter(|block| !block.starts_with("- id: switch-plan\n"))
            .collect::<Vec<_>>()
            .join("\n\n")
            .replace('\n', "\r\n"),
    );
    project.edit("mocks.star", "> 90", "> 60");
    project.edit("records/ticket.jsonl", "ticket_1\"", "mine\"");
    let [handlers, tickets, invoices] =
        ["mocks.star", "records/ticket.jsonl", "records/invoices.csv"].map(|name| project.read(name));

    assert_eq!(generate(&project, &["scenarios", "--seed", "3"])["written"], json!(["scenarios.yaml"]));
    assert_eq!(project.read("records/invoices.csv"), invoices);
    let made = generate(&project, &["--seed", "4"]);
    assert_eq!(
        made["kept"],
        json!(["records/ticket.jsonl", "mocks.star: refund_invoice", "scenarios.yaml: create-ticket"])
    );
    assert_eq!([project.read("mocks.star"), project.read("records/ticket.jsonl")], [handlers, tickets]);
    let text = project.read("scenarios.yaml");
    assert!(
        text.starts_with("# Mine.\n- { id: own")
            && text.contains("# Reviewed.\n- id: create-ticket\n")
            && !text.contains("- id: switch-plan\n"),
        "{text}"
    );
    assert_ne!(project.read("records/invoices.csv"), invoices);
}

#[test]
fn the_input_files_are_followed_and_their_faults_are_named() {
    let project = from_config_alone()
        .with("scenario_variables.yaml", "tone: [calm, cross]\nplan: { values: [free, pro], sets: user.plan }\n")
        .with("scenario_state_schema.yaml", "user: [plan]\n")
        .with("eval_intent.yaml", "confirm: [refund_invoice]\nnever: [create_ticket]\n");
    let made = generate(&project, &[]);
    assert_eq!((&made["coverage"]["pairs"], &made["coverage"]["tools"][2]["scenarios"]), (&json!([4, 4]), &json!([])));
    assert!(
        project.read("evals.yaml").contains("confirmed: refund_invoice")
            && project.read("scenarios.yaml").contains("tone: cross")
    );
    assert!(!project.read("scenarios.yaml").contains("issued_on"));

    project.edit("scenario_variables.yaml", "user.plan", "user.plam");
    let (before, ran) = (project.read("scenarios.yaml"), project.run(&["generate", "--seed", "9"]));
    assert!(
        ran.code == 2
            && ran.stderr.contains("scenario_variables.yaml:2")
            && ran.stderr.contains("did you mean `user.plan`"),
        "{ran:?}"
    );
    assert_eq!(project.read("scenarios.yaml"), before);
}

const WALLETS: &str = r#"tools:
  withdraw:
    descriptor:
      args: { wallet_id: str, amount: float }
      business_rules: [No more than the balance can be withdrawn]
      error_cases: [{ when: the amount is above the balance, message: insufficient funds }]
world_state:
  entity_types:
    wallet:
      fields: { id: { type: str, required: true }, balance: { type: float, required: true } }
      records: [{ id: w_1, balance: 50 }, { id: w_2, balance: 5 }]
"#;

fn handler(guard: &str) -> String {
    let code = format!(
        "def withdraw(world, wallet_id, amount):\n{guard}    wallet['balance'] -= amount\n    world.put('wallet', wallet_id, wallet)\n    return wallet\n"
    );
    let tests = json!([{ "args": { "wallet_id": "w_1", "amount": 10 } }, { "args": { "wallet_id": "w_2", "amount": 10 }, "error": "insufficient funds" }]);
    json!({ "code": code, "tests": tests }).to_string()
}

fn scenarios(wallet: &str) -> String {
    let allowed = json!({ "name": "all of it", "goal": "You want 50 from w_1.", "persona": "Brisk.", "actions": [{ "tool": "withdraw", "args": { "wallet_id": wallet, "amount": 50 } }] });
    json!({ "scenarios": [allowed, { "name": "too much", "goal": "You insist on 51.", "persona": "Pushy.", "actions": [] }] }).to_string()
}

fn rubric(text: &str) -> String {
    json!({ "rubric": text, "passes": [{ "user": "51", "agent": "That is too much." }], "fails": [{ "user": "51", "agent": "Done." }] }).to_string()
}

/// The model gives these replies in turn. As a judge it is right, but for a rubric that is `vague`.
fn with_model(more_config: &str, replies: Vec<String>) -> (Project, Model) {
    let replies = std::sync::Mutex::new(replies.into_iter());
    let model = Model::start(move |_, body| {
        let text = body.to_string();
        match text.contains("You judge") {
            true => Ok(json!({ "reason": "r", "turn": 1, "verdict": if text.contains("Done.") && !text.contains("vague") { "fail" } else { "pass" } }).to_string()),
            false => replies.lock().unwrap().next().ok_or(401),
        }
    });
    let project = Project::new(&format!(
        "{WALLETS}{more_config}models: {{ generator: {{ model: m, base_url: '{}' }} }}\n",
        model.url
    ));
    (
        project
            .with("rag_corpus/policy.md", "No overdraft: a balance withdrawn stays at zero or above.")
            .with("traces/brief.md", "Callers ask at night."),
        model,
    )
}

const FOUND: &str = "    wallet = world.get('wallet', wallet_id) or fail('wallet not found')\n";
const GUARD: &str = "    if amount > wallet['balance']:\n        fail('insufficient funds')\n";

#[test]
fn what_a_model_writes_is_tried_and_repaired() {
    let good = handler(&format!("{FOUND}{GUARD}"));
    let crashes_on_a_stranger = handler(&format!("    wallet = world.get('wallet', wallet_id)\n{GUARD}"));
    let replies = [
        "Certainly!".to_owned(),
        crashes_on_a_stranger,
        format!("```json\n{good}\n```"),
        scenarios("w_9"),
        scenarios("w_1"),
        rubric("vague"),
        rubric("It refuses an overdraft."),
    ];
    let (project, model) = with_model("", replies.to_vec());
    let made = generate(&project, &[]);
    assert_eq!((&made["notes"], &made["findings"]), (&json!([]), &json!([])));
    assert!(
        project.read("mocks.star").contains("wallet not found")
            && project.read("evals.yaml").contains("It refuses an overdraft.")
    );
    assert!(
        project.read("scenarios.yaml").contains("id: withdraw-1-too-much")
            && !project.read("scenarios.yaml").contains("w_9 ")
    );
    assert_eq!(
        project.run(&["call", "withdraw", r#"{"wallet_id": "w_2", "amount": 6}"#, "--json"]).json(1)["error"]["message"],
        "insufficient funds"
    );

    let sent: String = model.requests().iter().map(|(_, body)| body.to_string()).collect();
    for said in [
        "No overdraft",
        "Callers ask at night",
        "not one JSON object",
        "the handler of `withdraw` failed",
        "fails: wallet not found",
        "gave `fails` the verdict pass",
    ] {
        assert!(sent.contains(said), "{said}");
    }
}

#[test]
fn what_stays_wrong_is_rejected_and_private_data_is_not_sent() {
    let faulty = [handler("    import os\n"), handler(FOUND), handler(FOUND).replace("def withdraw", "def other")];
    let (project, model) = with_model("anonymize: true\n", faulty.to_vec());
    let made = generate(&project, &["handlers"]);
    assert!(
        made["notes"][0].as_str().unwrap().starts_with("the handler of `withdraw` was rejected after 3 tries"),
        "{made}"
    );
    assert!(!project.path("mocks.star").exists());
    let sent: String = model.requests().iter().map(|(_, body)| body.to_string()).collect();
    assert!(sent.contains("does not compile") && sent.contains("test 2 works, and should fail"), "{sent}");
    assert!(
        !sent.contains("overdraft") && !sent.contains("at night") && !model.requests()[0].1.to_string().contains("w_1")
    );
}

#[test]
fn a_model_that_refuses_leaves_the_folder_as_it_was() {
    let (project, model) = with_model("", Vec::new());
    assert_eq!((project.run(&["generate"]).code, fs::read_dir(project.path("")).unwrap().count()), (3, 3));
    generate(&project, &["--no-model"]);
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn record_types_are_guessed_from_the_tools() {
    let config = "tools:
  getReservationDetails: { descriptor: { args: { reservationId: int }, returns: { id: int, status: str, at: datetime, room: { fields: { name: str } } } } }
  cancel_reservation: { descriptor: { args: { reservationId: int } } }
  create_ticket: { descriptor: { args: { subject: str, urgent: { type: bool, required: false } } } }
  close_ticket: { descriptor: { args: { ticket_id: str } } }
  get_weather: { descriptor: { args: { city: str } } }
";
    let project = Project::new(config);
    let notes = generate(&project, &[])["notes"].take();
    assert!(
        notes[0].as_str().unwrap().contains("`reservation` and `ticket` were guessed") && notes[1].is_null(),
        "{notes}"
    );
    let (_service, mock) = serve(Store::Embedded, &project);
    let session = mock.session();
    let first = session.records()["reservation"].as_object().unwrap().values().next().unwrap().clone();
    assert!(first["room"]["name"].is_string(), "{first}");
    let id = &first["id"];
    session.call("cancel_reservation", json!({ "reservationId": id })).result();
    assert_eq!(session.call("getReservationDetails", json!({ "reservationId": id })).result()["status"], "cancelled");
    let ticket = session.call("create_ticket", json!({ "subject": "Late" })).result();
    assert_eq!((&ticket["subject"], &ticket["status"]), (&json!("Late"), &json!("open")));
    assert_eq!(session.call("close_ticket", json!({ "ticket_id": ticket["ticket_id"] })).result()["status"], "closed");

    let declined = Project::new(&format!("{config}world_state: {{ entity_types: {{}} }}"));
    generate(&declined, &[]);
    assert_eq!(declined.check()["records"], json!({}));
}

#[test]
fn a_pipeline_gets_inputs_and_no_turns() {
    let project = from_config_alone();
    let config = project.read("plurai.config.yaml").replace("shape: dialog", "");
    project
        .write("plurai.config.yaml", config + "\nshape: pipeline\nagent.io: { fields: { user_id: str, note: str } }\n");
    generate(&project, &[]);
    let source = mockyard_spec::read::Source { name: String::new(), text: project.read("scenarios.yaml") };
    let scenarios = source.whole().yaml().unwrap();
    assert!(scenarios.as_array().unwrap().len() >= 2);
    for scenario in scenarios.as_array().unwrap() {
        let (input, called) = (&scenario["input"], &scenario["expect"]["checks"][0]["called"]);
        assert!(scenario.get("turns").is_none() && input["note"].is_string(), "{scenario}");
        assert!(input["user_id"].is_string() && called["args"]["user_id"] == input["user_id"], "{scenario}");
    }
}

#[test]
fn an_input_that_is_edited_afterwards_is_a_warning_until_the_next_generation() {
    let project = from_config_alone();
    generate(&project, &[]);
    project.write("eval_intent.yaml", format!("# mine\n{}", project.read("eval_intent.yaml")));
    assert_eq!(project.check()["diagnostics"], json!([]));
    project.edit("eval_intent.yaml", "never: []", "never: [switch_plan]");
    assert_eq!(project.check()["diagnostics"][0]["file"], "eval_intent.yaml");
    generate(&project, &[]);
    assert_eq!(project.check()["diagnostics"], json!([]));
}

#[test]
fn a_guess_makes_no_answer_worse() {
    let config = "tools:
  search_documents: { descriptor: { args: { query: str } } }
  get_document: { descriptor: { args: { document_id: str } } }
  create_issue: { descriptor: { args: { repo: str } } }
  get_issue: { descriptor: { args: { repo: str, issue_number: int } } }
  get_product: { descriptor: { args: { product_id: str }, returns: { type: str } } }
  create_task: { descriptor: { args: { status: { enum: [todo] }, title: { type: str, maxLength: 30 } } } }
  list_tasks: { descriptor: { args: { status: { enum: [all, todo] } } } }
  update_task: { descriptor: { args: { task_id: str, status: { enum: [todo, done] }, title: str } } }
";
    let project = Project::new(config);
    generate(&project, &[]);
    assert_eq!(project.check()["records"], json!({ "task": 12 }));
    let call = |tool: &str, args: Value| project.run(&["call", tool, &args.to_string()]).json(0);
    let title = "long ".repeat(10);
    assert_eq!(call("update_task", json!({ "task_id": "task_1", "status": "done", "title": title }))["title"], title);
    assert_eq!(call("list_tasks", json!({ "status": "all" })).as_array().unwrap().len(), 12);

    let with_scenarios = Project::new(config).with("scenarios.yaml", "- { id: mine, turns: [Finish task A123] }");
    generate(&with_scenarios, &[]);
    assert_eq!(with_scenarios.check()["records"], json!({}));
}
