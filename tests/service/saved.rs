//! Saved environments, between teammates and with real git.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Api, Project, Service, Store, TOKEN};

on_both_stores!(a_teammate_clones_switches_and_gets_the_same_mock);

fn clone_of(project: &Project, options: &[&str]) -> Project {
    let clone = Project::empty();
    clone.git(&[&["clone", "--quiet"], options, &[project.root.path().to_str().unwrap(), "."]].concat());
    clone
}

fn env(service: &Service, project: &Project, arguments: &[&str], code: i32) -> Value {
    service.run(project, &[&["env", "--json"], arguments].concat()).json(code)
}

fn best_passage(service: &Service, project: &Project) -> Value {
    service.run(project, &["corpus", "search", "--json", "refund"]).json(0)["results"][0]["text"].take()
}

fn saved_team(service: &Service) -> (Project, Api) {
    let project = Project::full();
    project.git(&["init", "--quiet"]);
    let mock = service.deploy(&project);
    assert_eq!(
        env(service, &project, &["save", "happy"], 0)["env_id"],
        mock.last_part(),
        "the first save keeps the URL"
    );
    project.commit();
    (project, mock)
}

fn a_teammate_clones_switches_and_gets_the_same_mock(store: Store) {
    let service = Service::start(store);
    let (first, mock) = saved_team(&service);
    let api = service.api().at(&format!("/api/v1/environments/{}", mock.last_part()));
    let deployed = api.post("/stop", "").ok()["deployment"].take();

    let second = clone_of(&first, &["--config", "core.autocrlf=true"]);
    assert!(second.read("envs/happy/mocks.star").contains("\r\n") && !second.path("envs/happy/rag_corpus").exists());
    assert_eq!(second.read("envs/happy/.corpus_id").trim(), deployed["sets"]["corpus"]["set_id"]);
    let row = |deployed: bool, active: bool, missing: Value| json!({ "envs": [{ "name": "happy", "env_id": mock.last_part(), "active": active, "deployed": deployed, "missing": missing, "drifted": [] }] });
    assert_eq!(env(&service, &second, &["list"], 0), row(false, false, json!([])));
    assert_eq!(second.git(&["status", "--porcelain", "--ignored"]), "", "listing writes nothing");

    assert_eq!(env(&service, &second, &["switch", "happy", "--strict"], 0)["warnings"], json!([]));
    assert_eq!(
        [second.read(".active-env"), second.read(".mock_service_url")],
        ["happy\n".to_owned(), format!("{}/\n", mock.url)]
    );
    assert_eq!(api.get("").ok()["deployment"], deployed, "nothing is regenerated");
    assert_eq!(best_passage(&service, &second), "A refund takes five days.");
    service.deploy(&second);
    let redeployed = api.get("").ok()["deployment"].take();
    assert_eq!(
        (&redeployed["revision"], &redeployed["sets"]),
        (&deployed["revision"], &deployed["sets"]),
        "an absent folder is no deletion"
    );
    assert_eq!(second.git(&["diff", "--stat"]), "");

    service
        .api()
        .at(&format!("/api/v1/scenario-sets/{}", deployed["sets"]["scenario_set"]["set_id"].as_str().unwrap()))
        .delete()
        .ok();
    assert_eq!(env(&service, &second, &["list"], 0), row(true, true, json!(["scenario_set"])));
    assert!(
        env(&service, &second, &["switch", "happy"], 0)["warnings"][0]
            .as_str()
            .unwrap()
            .contains("scenario set was deleted")
    );
    service.deploy(&second).open(json!({ "scenario": "billed-twice" }));

    api.delete().ok();
    assert_eq!(env(&service, &second, &["list"], 0), row(false, true, json!(["environment"])));
    assert!(
        env(&service, &second, &["switch", "happy"], 2)["error"]["hint"]
            .as_str()
            .unwrap()
            .contains("deploy --new --env happy")
    );
    assert_ne!(service.run(&second, &["deploy", "--new", "--json"]).json(0)["env_id"], mock.last_part());
    assert_eq!(
        best_passage(&service, &second),
        "A refund takes five days.",
        "the replacement takes over the stored corpus"
    );
}

#[test]
fn a_stale_copy_neither_rolls_back_nor_overwrites_a_teammate() {
    let service = Service::start(Store::Embedded);
    let (first, mock) = saved_team(&service);
    let second = clone_of(&first, &[]);
    let message = || mock.call("refund_invoice", json!({ "invoice_id": "x" })).tool_error("not_found");
    first.edit("envs/happy/mocks.star", "invoice not found", "theirs");
    service.deploy(&first);

    assert!(
        env(&service, &second, &["switch", "happy", "--strict"], 0)["warnings"][0]
            .as_str()
            .unwrap()
            .contains("stays in force")
    );
    assert_eq!(service.run(&second, &["deploy", "--json"]).json(1)["error"]["code"], "stale");
    second.edit("envs/happy/mocks.star", "invoice not found", "ours");
    assert_eq!(service.run(&second, &["deploy", "--json"]).json(1)["error"]["code"], "stale");
    assert_eq!(message(), "theirs");
    assert!(
        env(&service, &second, &["pull"], 2)["error"]["message"].as_str().unwrap().contains("edits to `mocks.star`")
    );
    service.run(&second, &["deploy", "--force", "--json"]).json(0);
    assert_eq!(message(), "ours");
}

#[test]
fn a_corpus_left_behind_by_git_does_not_overwrite_a_newer_one() {
    let service = Service::start(Store::Embedded);
    let (first, _) = saved_team(&service);
    let second = clone_of(&first, &[]);
    second.write("envs/happy/rag_corpus/mine.md", "Only this.");
    assert_eq!(
        service.run(&second, &["deploy", "--json"]).json(1)["error"]["code"],
        "stale",
        "it never had the stored documents"
    );
    env(&service, &second, &["pull", "--force"], 0);
    assert!(std::fs::read_dir(second.root.path().join(".plurai/replaced")).unwrap().count() > 0);
    second.git(&["checkout", "."]);

    first.write("envs/happy/rag_corpus/refunds.md", "A refund takes two days.");
    service.deploy(&first);
    first.commit();
    second.git(&["pull", "--quiet"]);
    assert_eq!(env(&service, &second, &["switch", "happy", "--strict"], 0)["warnings"], json!([]));
    second.edit("envs/happy/mocks.star", "invoice not found", "ours");
    service.deploy(&second);
    assert_eq!(best_passage(&service, &second), "A refund takes two days.");
    assert!(second.run(&["corpus", "search", "refund"]).stderr.contains("lacks the deployed documents"));
    second.write("envs/happy/rag_corpus/more.md", "More.");
    assert_eq!(service.run(&second, &["deploy", "--json"]).json(1)["error"]["code"], "stale");
}

#[test]
fn two_names_are_two_environments() {
    let service = Service::start(Store::Embedded);
    let (first, happy) = saved_team(&service);
    let project = clone_of(&first, &[]);
    let edge_id = env(&service, &project, &["save", "edge"], 0)["env_id"].take();
    project.edit("envs/edge/records/invoices.csv", "inv_7,u_1,1200", "inv_7,u_1,7");
    assert_eq!(env(&service, &project, &["list"], 0)["envs"][0]["drifted"], json!(["records/invoices.csv"]));
    env(&service, &project, &["switch", "happy"], 0);
    assert_eq!(env(&service, &project, &["switch", "edge", "--strict"], 1)["error"]["code"], "drifted");
    assert_eq!(project.read(".active-env"), "happy\n");
    assert_eq!(env(&service, &project, &["switch", "edge"], 0)["drifted"], json!(["records/invoices.csv"]));

    let edge = service.deploy(&project);
    assert!(edge.last_part() == edge_id && edge.url != happy.url);
    assert_eq!([&happy, &edge].map(|mock| mock.session().records()["invoice"]["inv_7"]["amount"].take()), [1200, 7]);
    env(&service, &project, &["save", "happy"], 2);

    std::fs::remove_file(project.path(".active-env")).unwrap();
    assert!(
        project.run(&["check", "--json"]).json(2)["error"]["message"].as_str().unwrap().contains("`edge` and `happy`")
    );
    project.run(&["check", "--json", "--env", "edge"]).json(0);
    env(&service, &project, &["delete", "happy", "--remote"], 0);
    happy.get("/").refusal(404, "not_found");
    assert_eq!(
        best_passage(&service, &project),
        "A refund takes five days.",
        "the sole one is used, and has a corpus of its own"
    );
}

#[test]
fn names_that_share_an_id_cannot_overwrite_each_other_and_nothing_is_destroyed() {
    let service = Service::start(Store::Embedded);
    let (project, mock) = saved_team(&service);
    project.write("envs/twin/mocks.star", "# a draft");
    env(&service, &project, &["pull", mock.last_part(), "--env", "twin"], 0);
    assert!(service.run(&project, &["deploy"]).stderr.contains("both name the environment"));
    env(&service, &project, &["delete", "twin", "--remote"], 2);
    project.write("envs/twin/notes.txt", "only here");
    env(&service, &project, &["delete", "twin"], 0);
    service.deploy(&project);

    let aside: Vec<_> = std::fs::read_dir(project.root.path().join(".plurai/replaced"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    for (file, text) in [("mocks.star", "# a draft"), ("notes.txt", "only here")] {
        assert!(
            aside.iter().any(|place| std::fs::read_to_string(place.join(file)).is_ok_and(|held| held == text)),
            "{file}"
        );
    }
}

#[test]
fn after_a_rollback_only_force_sends_the_corpus_again() {
    let service = Service::start(Store::Embedded);
    let (project, _) = saved_team(&service);
    project.write("envs/happy/rag_corpus/refunds.md", "A refund takes two days.");
    service.deploy(&project);
    env(&service, &project, &["rollback"], 0);
    assert!(service.run(&project, &["deploy"]).stderr.contains("the service has another corpus"));
    assert_eq!(best_passage(&service, &project), "A refund takes five days.");
    service.run(&project, &["deploy", "--force"]);
    assert_eq!(best_passage(&service, &project), "A refund takes two days.");
}

#[test]
fn an_environment_saved_before_any_deploy_cannot_be_switched_to_yet() {
    let (service, project) = (Service::start(Store::Embedded), Project::billing());
    assert_eq!(project.run(&["env", "save", "early", "--json"]).json(0)["env_id"], Value::Null);
    assert_eq!(env(&service, &project, &["switch", "early"], 2)["error"]["hint"], "run `mockyard deploy --env early`");
    assert_eq!(env(&service, &project, &["list"], 0)["envs"][0]["drifted"], json!([]));
    service.deploy(&project);
    env(&service, &project, &["switch", "early", "--strict"], 0);
    for name in ["../out", "a/b", ".hidden", "", "traces"] {
        assert!(
            env(&service, &project, &["save", name], 2)["error"]["message"]
                .as_str()
                .unwrap()
                .contains("cannot be an environment's name")
        );
    }
}

#[test]
fn a_pull_rebuilds_the_folder_and_stays_inside_it() {
    let service = Service::start(Store::Embedded);
    let ((first, mock), empty) = (saved_team(&service), Project::empty());
    env(&service, &empty, &["pull", mock.last_part()], 0);
    for file in [
        "plurai.config.yaml",
        "records/invoices.csv",
        "scenarios.yaml",
        "evals.yaml",
        "rag_corpus/refunds.md",
        "traces/brief.md",
        "doc_examples/scan.png",
        "plurai.env.yaml",
    ] {
        assert_eq!(std::fs::read(empty.path(file)).unwrap(), std::fs::read(first.path(file)).unwrap(), "{file}");
    }
    assert_eq!(service.run(&empty, &["deploy", "--dry-run", "--json"]).json(0)["files"], json!([]));

    let api = Api::new(&format!("{}/api/v1", service.url), TOKEN);
    let environment = api.at(&format!("/environments/{}", mock.last_part()));
    let hash = mockyard_spec::files::chunk_hash(b"{}");
    api.try_send(Method::PUT, &format!("/chunks/{hash}"), "{}".into()).unwrap().ok();
    for path in [".git/hooks/pre-commit", "envs/happy/mocks.star", "conftest.py"] {
        let revision = environment
            .post("/revisions", json!({ "files": { "plurai.config.yaml": [hash], path: [hash] } }))
            .ok()["revision"]
            .take();
        environment.post("/deployments", json!({ "revision": revision })).ok();
        assert!(env(&service, &empty, &["pull"], 2)["error"]["message"].as_str().unwrap().contains("has no place"));
        assert!(!empty.path(path).exists() && empty.path("mocks.star").exists());
    }
}

#[test]
fn the_managed_block_ignores_what_it_should_and_keeps_the_users_lines() {
    let project = Project::empty();
    project.git(&["init", "--quiet"]);
    let path = project.root.path().join(".gitignore");
    std::fs::write(&path, "mine/\r\n# BEGIN plurai-simulation rev 3\r\nold\r\n# END plurai-simulation\r\n*.log")
        .unwrap();
    project.run(&["init"]);
    let written = std::fs::read_to_string(&path).unwrap();
    assert!(
        written.starts_with("mine/\r\n# BEGIN")
            && written.ends_with("plurai-simulation\r\n*.log\r\n.plurai/\r\n")
            && !written.contains("old\r")
    );
    project.run(&["env", "save", "a"]);
    assert_eq!(std::fs::read_to_string(&path).unwrap(), written);

    let is_ignored = |file: &str| !project.git(&["check-ignore", file]).is_empty();
    assert!(is_ignored(".plurai/upload-audit.jsonl"));
    project.run(&["init", "--dir", "sim"]);
    for folder in ["plurai_sim", "plurai_sim/envs/a", "service/plurai_sim", "sim"] {
        for file in [
            ".active-env",
            ".mock_service_url",
            ".env_id",
            ".env",
            ".synced.json",
            "rag_corpus/a.md",
            "traces/a",
            "doc_examples/a",
            "runs/a",
            "artifacts/raw.json",
        ] {
            assert!(is_ignored(&format!("{folder}/{file}")), "{folder}/{file}");
        }
        for file in [
            "plurai.env.yaml",
            "anonymize.key",
            ".scenario_set_id",
            ".eval_set_id",
            ".corpus_id",
            ".workspace_id",
            "records/a.csv",
            "artifacts/suite.json",
        ] {
            assert!(!is_ignored(&format!("{folder}/{file}")), "{folder}/{file}");
        }
    }
}

#[test]
fn an_edit_to_the_files_that_a_save_left_behind_is_pointed_out() {
    let project = Project::billing();
    project.run(&["env", "save", "early", "--json"]).json(0);
    let is_warned = || project.run(&["check"]).stderr.contains("mocks.star was edited, but commands read");
    let touch = || {
        let later = std::time::SystemTime::now() + std::time::Duration::from_secs(60);
        std::fs::File::open(project.path("mocks.star")).unwrap().set_modified(later).unwrap();
    };
    touch();
    assert!(!is_warned());
    project.write("mocks.star", "");
    touch();
    assert!(is_warned());
}

#[test]
fn with_no_service_a_switch_only_activates() {
    let project = Project::billing();
    for name in ["one", "two"] {
        project.run(&["env", "save", name, "--json"]).json(0);
    }
    assert_eq!(project.run(&["env", "switch", "one", "--json"]).json(0)["url"], Value::Null);
    assert_eq!(project.read(".active-env"), "one\n");
}
