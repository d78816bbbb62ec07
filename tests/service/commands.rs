//! The command line, as a newcomer meets it.

use serde_json::json;

use crate::support::{Api, Project, Service, Store, at_once};

#[test]
fn init_check_and_call_work_with_no_set_up() {
    let project = Project::empty();
    assert_eq!(
        project.run(&["check", "--json"]).json(2)["error"]["hint"],
        "run `mockyard init`, or name the folder with `--dir`"
    );
    project.run(&["init", "--json"]).json(0);
    assert_eq!(project.check()["diagnostics"], json!([]));

    let plan = |extra: &[&str]| {
        project.run(&[&["call", "get_user", r#"{"user_id": "u_1"}"#], extra].concat()).json(0)["plan"].take()
    };
    let upgrade = || project.run(&["call", "--json", "update_user", r#"{"user_id": "u_1", "plan": "pro"}"#]).json(0);
    let mut seqs: Vec<_> = at_once(3, |_| upgrade()["seq"].as_u64().unwrap());
    seqs.sort_unstable();
    assert_eq!(seqs, [1, 2, 3]);
    assert_eq!([plan(&[]), plan(&["--session", "other"]), plan(&["--reset"])], ["pro", "free", "free"]);

    upgrade();
    project.write("scenarios.yaml", "- { id: rich, state: { user: { u_1: { plan: pro } } } }");
    assert_eq!(
        [plan(&[]), plan(&["--scenario", "rich", "--session", "other"]), plan(&["--session", "other"])],
        ["free", "pro", "pro"]
    );
    assert_eq!(
        project.run(&["call", "--json", "get_user", r#"{"user_id": "x"}"#]).json(1)["error"]["code"],
        "not_found"
    );
    assert_eq!(project.run(&["call", "get_user", "{user_id: x}"]).code, 2);
    assert!(!project.path("plurai.env.yaml").exists());

    project.write("mocks.star", "def get_user(world, user_id):\n    return [][0]");
    project.run(&["init"]);
    assert_eq!(project.run(&["call", "--json", "get_user", r#"{"user_id": "x"}"#]).json(3)["error"]["line"], 2);
}

#[test]
fn the_folder_is_found_by_walking_up() {
    let project = Project::billing();
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_mockyard"));
    assert!(command.env_clear().current_dir(project.path("records")).arg("check").output().unwrap().status.success());
    assert_eq!(
        Project::empty().run(&["check", "--json", "--dir", project.path("").to_str().unwrap()]).json(0)["records"]["invoice"],
        4
    );
}

#[test]
fn teammates_share_an_environment_through_the_manifest() {
    let (service, project) = (Service::start(Store::Embedded), Project::billing());
    let first = service.run(&project, &["deploy", "--json"]).json(0);
    assert_eq!(first["url"], format!("{}/mock/{}/", service.url, first["env_id"].as_str().unwrap()));
    let teammate = Project::billing().with("plurai.env.yaml", project.read("plurai.env.yaml"));
    assert_eq!(service.run(&teammate, &["deploy", "--json"]).json(0), first, "the same files are the same revision");
    assert_eq!(
        service.run(&teammate, &["call", "--json", "refund_invoice", r#"{"invoice_id": "inv_7"}"#]).json(0)["seq"],
        1
    );

    let stranger = service.stranger();
    let as_stranger = |arguments: &[&str]| {
        teammate.run_with(&[("MOCKYARD_URL", &service.url), ("MOCKYARD_TOKEN", &stranger)], arguments)
    };
    let refused = as_stranger(&["deploy"]);
    assert!(
        refused.code == 2
            && refused.stderr.contains("can see no environment")
            && refused.stderr.contains("deploy --new"),
        "{refused:?}"
    );
    assert_eq!(teammate.read("plurai.env.yaml"), project.read("plurai.env.yaml"));
    let own = as_stranger(&["deploy", "--new", "--json"]).json(0);
    assert!(
        own["env_id"] != first["env_id"] && teammate.read("plurai.env.yaml").contains(own["env_id"].as_str().unwrap())
    );
}

#[test]
fn deploy_says_why_it_cannot() {
    let (mut service, project) = (Service::start(Store::Embedded), Project::billing());
    assert_eq!(project.run(&["deploy", "--json"]).json(2)["error"]["message"], "no service is set");
    let wrong_token =
        project.run_with(&[("MOCKYARD_URL", &service.url), ("MOCKYARD_TOKEN", "wrong")], &["deploy", "--json"]);
    assert_eq!(wrong_token.json(3)["error"]["code"], "unauthorized");
    assert_eq!(
        service.run(&Project::new("shape: round"), &["deploy", "--json"]).json(2)["error"]["code"],
        "invalid_files"
    );
    service.kill();
    assert_eq!(service.run(&project, &["deploy", "--json"]).json(3)["error"]["code"], "unreachable");
    assert!(!project.path("plurai.env.yaml").exists());
}

#[test]
fn the_demo_serves_the_example() {
    let demo = Service::launch("demo", Vec::new(), tempfile::TempDir::new().unwrap().into());
    let mock = Api::new(&demo.url, demo.greeting["token"].as_str().unwrap());
    assert_eq!(mock.call("refund_invoice", json!({ "invoice_id": "inv_7" })).result()["status"], "refunded");
}

#[test]
fn large_records_are_checked_once_and_answer_as_their_files_are_now() {
    let config = "world_state:\n  entity_types:\n    user:\n      key: user_id\n      records: users.jsonl\n      \
        fields: { user_id: str, plan: str, boss: { type: str, ref: user } }\ntools:\n  get_user: { mode: mock, descriptor: { args: { user_id: str } } }";
    let users = |plan: &str| -> String {
        (0..25_000)
            .map(|id| format!("{}\n", json!({ "user_id": format!("u_{id}"), "plan": plan, "boss": "gone" })))
            .collect()
    };
    let project = Project::new(config);
    let kept = || -> Vec<_> {
        project.path("../.plurai/packs").read_dir().unwrap().map(|shelf| shelf.unwrap().path()).collect()
    };
    let plan = || project.run(&["call", "get_user", r#"{"user_id": "u_7"}"#]).json(0)["plan"].take();

    project.write("users.jsonl", users("free"));
    let first = project.check();
    assert!(first["diagnostics"].to_string().contains("refers to `gone`"), "{first}");
    let written = || kept()[0].join("pack").metadata().unwrap().modified().unwrap();
    let at_first = written();
    assert_eq!((project.check(), plan(), kept().len(), written()), (first, json!("free"), 1, at_first));

    for handler in ["edited", "edited again"] {
        project.write("mocks.star", format!("def get_user(world, user_id):\n    return {{'plan': '{handler}'}}\n"));
        assert_eq!((plan(), kept().len(), written()), (json!(handler), 1, at_first));
    }
    std::fs::remove_file(project.path("mocks.star")).unwrap();

    std::fs::write(kept()[0].join("pack"), "cut short").unwrap();
    assert_eq!(plan(), "free");
    for changed in ["team", "plus", "gold", "best"] {
        project.write("users.jsonl", users(changed));
        assert_eq!(plan(), changed);
    }
    assert_eq!(kept().len(), 4);
}

#[test]
fn an_example_that_is_no_object_is_not_written_into() {
    let returns = "{ type: dict, examples: [text], fields: { sku: str } }";
    let project =
        Project::new(&format!("tools:\n  quote: {{ descriptor: {{ args: {{ sku: str }}, returns: {returns} }} }}"));
    assert_eq!(project.run(&["call", "quote", r#"{"sku": "a"}"#]).json(0), "text");
}
