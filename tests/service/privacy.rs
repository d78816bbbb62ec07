//! What leaves the machine, seen from the service's side of the line.

use std::{io::Write, process::Stdio};

use serde_json::{Value, json};

use crate::support::{Api, Project, Service, Store, TOKEN, Tap, mockyard};

/// Made up for this test.
const PLANTED: [&str; 6] =
    ["Margaret", "Okonkwo", "mokonkwo@fastmail.com", "867-5309", "4111 1111 1111 1111", "4111111111111111"];

fn customers() -> Project {
    let config = "
anonymize: true
project: For Margaret Okonkwo
tools:
  find_customer_by_email: { descriptor: { args: { email: str } } }
  update_customer: { descriptor: { args: { customer_id: str, phone: str } } }
  charge: { descriptor: { args: { name: str, card: str } } }
world_state:
  entity_types:
    customer:
      fields:
        id: { type: str, required: true }
        name: { type: str, required: true }
        email: { type: str, required: true }
        phone: { type: str, required: true }
        card: { type: str, required: true }
      records: customers.csv";
    let scenarios = "
- id: new-phone
  goal: You are Margaret Okonkwo, mokonkwo@fastmail.com. Pay with 4111 1111 1111 1111.
  expect:
    actions:
      - { tool: find_customer_by_email, args: { email: mokonkwo@fastmail.com } }
      - { tool: update_customer, args: { customer_id: margaret_okonkwo_1, phone: 415-867-5309 } }
      - { tool: charge, args: { name: Margaret Okonkwo, card: '4111111111111111' } }";
    Project::new(config)
        .with("customers.csv", "id,name,email,phone,card\nmargaret_okonkwo_1,Margaret Okonkwo,mokonkwo@fastmail.com,415-867-5309,4111111111111111\n")
        .with("mocks.star", "def charge(world, name, card):\n    return world.find('customer', name = name, card = card) or fail('declined')\n")
        .with("scenarios.yaml", scenarios)
        .with("rag_corpus/Margaret Okonkwo.html", "<p>Call Margaret Okonkwo on (415) 867-5309.</p>")
        .with("traces/one.jsonl", json!({ "role": "user", "content": "I am Margaret Okonkwo, card 4111 1111 1111 1111" }).to_string())
}

fn python() -> String {
    std::env::var("MOCKYARD_TEST_PYTHON").expect("run the tests with tests/run, which installs the anonymizer")
}

#[test]
fn planted_values_never_reach_the_service_and_the_scenario_still_works() {
    let (service, project, python) = (Service::start(Store::Embedded), customers(), python());
    let tap = Tap::before(&service);
    let run = |project: &Project, arguments: &[&str]| {
        tap.run(project, &[("MOCKYARD_PYTHON", &python)], &[arguments, &["--json"]].concat())
    };

    let preview = run(&project, &["deploy", "--dry-run"]).json(0);
    assert_eq!((tap.take().as_str(), &preview["anonymized"]), ("", &json!(true)));
    let previewed = std::fs::read_to_string(format!("{}/customers.csv", preview["copy"].as_str().unwrap())).unwrap();
    let deployed = run(&project, &["deploy"]).json(0);
    let (received, key) = (tap.take(), project.read("anonymize.key"));
    assert!(received.contains(&previewed) && received.contains("Call ") && received.contains("I am "));
    for planted in PLANTED.into_iter().chain(key.lines().last()) {
        assert!(!received.to_lowercase().contains(&planted.to_lowercase()), "{planted}");
    }
    assert!(project.read("customers.csv").contains("Margaret"), "the user's own files are left as they are");

    let (pulled, mock) = (Project::empty(), Api::new(deployed["url"].as_str().unwrap(), TOKEN));
    run(&pulled, &["env", "pull", mock.last_part()]).json(0);
    let scenarios: Value = mockyard_spec::read::Source::decode("", pulled.read("scenarios.yaml").as_bytes())
        .unwrap()
        .whole()
        .yaml()
        .unwrap();
    let (session, actions) =
        (mock.open(json!({ "scenario": "new-phone" })), scenarios[0]["expect"]["actions"].as_array().unwrap());
    let results: Vec<Value> =
        actions.iter().map(|action| session.call(action["tool"].as_str().unwrap(), &action["args"]).result()).collect();
    assert!(
        results.len() == 3 && scenarios[0]["goal"].as_str().unwrap().contains(results[0]["name"].as_str().unwrap())
    );
    let email = json!({ "email": results[0]["email"] }).to_string();
    assert_eq!(
        run(&project, &["call", "--local", "find_customer_by_email", &email]).json(0)["result"],
        results[0],
        "local calls read the scrubbed copy"
    );

    // A pulled folder holds pseudonyms, which stay as they are beside a new name that does not.
    pulled.write(
        "customers.csv",
        pulled.read("customers.csv") + "c_2,Desmond Whitfield,dwhitfield@fastmail.com,415-555-0142,5555555555554444\n",
    );
    assert!(run(&pulled, &["deploy"]).json(2)["error"]["message"].as_str().unwrap().contains("its key is not at"));
    pulled.write("anonymize.key", "0".repeat(64));
    assert_eq!(run(&pulled, &["deploy"]).json(2)["error"]["code"], "posture_mismatch");
    pulled.write("anonymize.key", key);
    run(&pulled, &["deploy"]).json(0);
    assert!(!tap.take().contains("Whitfield"));
    assert_eq!(mock.call("find_customer_by_email", email).result(), results[0]);

    project.edit("plurai.config.yaml", "anonymize: true", "anonymize: false");
    tap.take();
    assert_eq!(run(&project, &["deploy", "--force"]).json(2)["error"]["code"], "posture_mismatch");
    assert!(!tap.take().contains("PUT "));
}

#[test]
fn a_name_found_in_a_folder_that_this_clone_lacks_is_still_replaced() {
    let (service, python) = (Service::start(Store::Embedded), python());
    let (tap, variables) = (Tap::before(&service), [("MOCKYARD_PYTHON", python.as_str())]);
    let project = Project::new("anonymize: true").with("traces/a.jsonl", r#"{"customer_name": "Margaret Okonkwo"}"#);
    let env_id = tap.run(&project, &variables, &["deploy", "--json"]).json(0)["env_id"].take();
    let pull = tap.run(&project, &variables, &["env", "pull", "--json", env_id.as_str().unwrap()]).json(2);
    assert!(pull["error"]["message"].as_str().unwrap().contains("the originals"));

    std::fs::remove_dir_all(project.path("traces")).unwrap();
    project.write("scenarios.yaml", "- id: okonkwo-refund");
    tap.run(&project, &variables, &["deploy", "--json"]).json(0);
    let received = tap.take().to_lowercase();
    assert!(received.contains("-refund") && !received.contains("okonkwo"));
}

#[test]
fn without_the_anonymizer_or_with_a_picture_nothing_is_uploaded() {
    let service = Service::start(Store::Embedded);
    let tap = Tap::before(&service);
    let refused = tap.run(&customers(), &[("MOCKYARD_PYTHON", "/nonexistent/python")], &["deploy", "--json"]).json(2);
    assert!(refused["error"]["hint"].as_str().unwrap().contains("mockyard[anonymize]"));
    let picture = tap.run(
        &customers().with("doc_examples/id.png", b"\x89PNG\xff"),
        &[("MOCKYARD_PYTHON", &python())],
        &["deploy"],
    );
    assert!(picture.code == 2 && picture.stderr.contains("cannot be anonymized"), "{picture:?}");
    assert_eq!(tap.take(), "");
}

#[test]
fn the_first_upload_asks_once_and_keeps_the_configs_comments() {
    let (service, project) = (Service::start(Store::Embedded), Project::billing());
    project.edit("plurai.config.yaml", "project: billing", "workspace: { run_driver: interactive } # ours");
    let before = project.read("plurai.config.yaml");
    let deploy = || {
        let mut deploy = mockyard();
        deploy
            .arg("deploy")
            .current_dir(&project.root)
            .envs([("MOCKYARD_URL", service.url.as_str()), ("MOCKYARD_TOKEN", TOKEN)]);
        let mut running = deploy.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        running.stdin.take().unwrap().write_all(b"maybe\nn\n").unwrap();
        let output = running.wait_with_output().unwrap();
        assert!(output.status.success());
        String::from_utf8(output.stderr).unwrap().matches("Anonymize personal data").count()
    };
    assert_eq!([deploy(), deploy()], [1, 0]);
    assert_eq!(project.read("plurai.config.yaml"), before + "\nanonymize: false\n");
    assert_eq!(service.run(&project, &["deploy", "--dry-run", "--json"]).json(0)["files"], json!([]));
}

#[test]
fn with_nobody_to_ask_customer_content_waits_for_an_answer() {
    let service = Service::start(Store::Embedded);
    let tap = Tap::before(&service);
    for file in ["rag_corpus/a.md", "traces/a.jsonl", "doc_examples/a.txt"] {
        let project = Project::billing().with(file, "private");
        assert_eq!(tap.run(&project, &[], &["deploy", "--json"]).json(1)["error"]["code"], "anonymize_unanswered");
        assert_eq!(tap.take(), "");
        project.run(&["call", "--json", "list_invoices", r#"{"user_id": "u_1"}"#]).json(0);
    }
}

#[test]
fn credentials_stay_home_and_every_upload_is_in_the_audit_log() {
    let (service, project) = (Service::start(Store::Embedded), Project::full());
    for file in [
        ".env",
        "traces/.env",
        "traces/prod.env.bak",
        "traces/aws_credentials",
        "traces/secrets.prod.yaml",
        "doc_examples/server.pem",
        "doc_examples/credentials.json",
        "rag_corpus/.git/config.txt",
        "notes.txt",
    ] {
        project.write(file, "TOP-SECRET");
    }
    std::os::unix::fs::symlink(project.path(".env"), project.path("rag_corpus/settings.txt")).unwrap();
    let tap = Tap::before(&service);
    let env_id = tap.run(&project, &[], &["deploy", "--json"]).json(0)["env_id"].take();
    assert!(!tap.take().contains("TOP-SECRET"));

    let log = std::fs::read_to_string(project.root.path().join(".plurai/upload-audit.jsonl")).unwrap();
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        lines.iter().map(|line| &line["kind"]).collect::<Vec<_>>(),
        ["revision", "scenario set", "eval set", "corpus", "trace set", "document set"]
    );
    assert!(
        lines.iter().all(|line| line["env_id"] == env_id && line["service"] == tap.url && line["anonymized"] == false)
    );
    assert_eq!(lines[4]["files"][0]["path"], "traces/brief.md");

    project.edit("plurai.config.yaml", "records/invoices.csv", "doc_examples/credentials.json");
    assert!(project.errors().contains("looks like credentials"));
}
