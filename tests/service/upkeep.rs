//! Backups, moves between stores, and retention.

use std::{os::unix::fs::PermissionsExt, sync::Arc};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Api, Browser, Project, Service, Store, TOKEN, recording, shop};

on_both_stores!(content_goes_once_nothing_refers_to_it, old_runs_go_but_for_each_branchs_latest);

/// The operator's command, on a store that no service need have opened.
fn operate(variables: &[(&'static str, String)], data_dir: &TempDir, arguments: &[&str]) -> crate::support::Ran {
    let variables: Vec<_> = variables.iter().map(|(name, value)| (*name, value.as_str())).collect();
    Project::empty()
        .run_with(&variables, &[arguments, &["--json", "--data-dir", data_dir.path().to_str().unwrap()]].concat())
}

fn replay(service: &Service, project: &Project, branch: &str) -> String {
    project.record([recording("s", "> Cancel it\ncancel_order {\"order_id\": \"ord_1\"}\n< Done")]);
    let ran = service.run(project, &["replay", "recorded.jsonl", "--json", "--branch", branch]);
    ran.json(0)["run_id"].as_str().unwrap().into()
}

fn a_shop() -> Project {
    shop("- { id: s, turns: [Cancel it], expect: { says: [Done] } }\n")
}

#[test]
fn an_install_moves_between_stores_with_its_ids_and_sessions() {
    let (mut service, project, files) = (Service::start(Store::Embedded), a_shop(), TempDir::new().unwrap());
    let mock = service.deploy(&project);
    let (run, other, session) = (replay(&service, &project, "main"), service.stranger(), mock.session());
    let member = Browser::invited(&service, TOKEN, "member@example.com", "editor");
    let documents = Project::full();
    service.deploy(&documents);
    (0..3).for_each(|_| drop(session.call("place_order", json!({ "item": "é\u{0}", "total": 1.5 })).result()));
    let seen = |service: &Service| {
        let paths = ["/environments", &format!("/runs/{run}"), "/members", "/workspace/audit", "/corpora"];
        let mut seen: Vec<_> = paths.iter().map(|path| service.as_holder(TOKEN).get(path).ok()).collect();
        seen.extend([service.as_holder(&other).get("/workspace").ok(), session.via(service).journal().into()]);
        json!(seen).to_string().replace(&service.url, "")
    };

    for (number, store) in [Store::PostgresAndRedis, Store::PostgresAlone, Store::Embedded].into_iter().enumerate() {
        let (before, file) = (seen(&service), files.path().join(number.to_string()));
        service.kill();
        let file = file.to_str().unwrap();
        let copied = operate(&service.variables, &service.data_dir, &["backup", "--sessions", file]).json(0);
        assert_eq!(copied, json!({ "workspaces": 2, "sessions": 1 }));
        assert_eq!(std::fs::metadata(file).unwrap().permissions().mode() & 0o777, 0o600);
        let (variables, data_dir) = (store.variables().split_off(1), Arc::new(TempDir::new().unwrap()));
        assert_eq!(operate(&variables, &data_dir, &["restore", file]).json(0), copied);

        service = Service::launch("serve", variables, data_dir);
        assert_eq!(service.greeting["token"], Value::Null);
        assert_eq!(seen(&service), before);
        assert_eq!(
            session.via(&service).as_agent().call("get_order", json!({ "order_id": "ord_1" })).ok()["seq"],
            4 + number
        );
        assert_eq!(Browser { url: service.url.clone(), ..member.clone() }.get("/account").status, 200);
        let found = service.run(&documents, &["corpus", "search", "refund"]);
        assert!(found.stdout.contains("five days"), "{found:?}");
    }
    assert_eq!(std::fs::read_dir(files.path()).unwrap().count(), 3);
}

#[test]
fn a_restore_that_is_refused_changes_nothing() {
    let (mut service, files) = (Service::start(Store::PostgresAndRedis), TempDir::new().unwrap());
    let mock = service.deploy(&a_shop());
    let (session, path) = (mock.session(), |name: &str| files.path().join(name).to_str().unwrap().to_owned());
    let command = |arguments: &[&str]| operate(&service.variables, &service.data_dir, arguments);
    assert_eq!(command(&["backup", &path("whole")]).json(0)["sessions"], 0);
    assert!(command(&["backup", &path("whole")]).json(2).to_string().contains("exists already"));
    let later = service.deploy(&a_shop());

    assert!(command(&["restore", &path("whole")]).json(2).to_string().contains("--replace"));
    let whole = std::fs::read(path("whole")).unwrap();
    for broken in [&whole[..whole.len() / 2], b"", b"not a backup"] {
        std::fs::write(path("broken"), broken).unwrap();
        assert!(command(&["restore", "--replace", &path("broken")]).json(2).to_string().contains("not a whole backup"));
    }
    later.session();

    command(&["restore", "--replace", &path("whole")]).json(0);
    service.restart();
    mock.via(&service).session();
    later.via(&service).get("").refusal(404, "not_found");
    session.via(&service).get("").refusal(404, "not_found");
}

fn prune(service: &Service, options: &[&str]) -> Value {
    operate(&service.variables, &service.data_dir, &[&["prune"], options].concat()).json(0)
}

fn content_goes_once_nothing_refers_to_it(store: Store) {
    let (mut service, kept) = (Service::start(store), a_shop());
    let mock = service.deploy(&kept);
    let stored =
        |service: &Service| service.as_holder(TOKEN).get("/workspace/usage").ok()["stored_bytes"].as_u64().unwrap();
    let (before, doomed) = (stored(&service), a_shop());
    doomed.edit("mocks.star", "Cancelled", "Withdrawn");
    let doomed_id = |mock: Api| mock.url.trim_end_matches('/').rsplit('/').next().unwrap().to_owned();
    service.as_holder(TOKEN).at(&format!("/environments/{}", doomed_id(service.deploy(&doomed)))).delete().ok();

    assert_eq!(prune(&service, &[])["content_bytes"], 0);
    assert_eq!(prune(&service, &["--keep-unused", "0s"])["content_bytes"], doomed.read("mocks.star").len());
    assert_eq!(stored(&service), before);
    service.restart();
    assert_eq!(mock.via(&service).session().call("cancel_order", json!({ "order_id": "ord_1" })).result(), "done");
}

fn old_runs_go_but_for_each_branchs_latest(store: Store) {
    let (mut service, project) = (Service::start(store), a_shop());
    let mock = service.deploy(&project);
    let runs = ["main", "main", "main", "topic", "main"].map(|branch| {
        let run = replay(&service, &project, branch);
        project.write("mocks.star", project.read("mocks.star") + "# edited\n");
        service.as_holder(TOKEN).get(&format!("/runs/{run}")).ok()
    });
    let revision = |index: usize| json!({ "revision": runs[index]["run"]["subject"]["revision"] });
    let pinned = mock.open(revision(2));

    assert_eq!(prune(&service, &[])["runs"], 0);
    assert_eq!(prune(&service, &["--keep-runs", "1d"])["runs"], 0);
    let pruned = prune(&service, &["--keep-runs", "0s", "--keep-unused", "0s"]);
    assert_eq!((&pruned["runs"], &pruned["versions"]), (&json!(3), &json!(1)));
    service.restart();
    let is_kept =
        |run: &Value| service.as_holder(TOKEN).get(&format!("/runs/{}", run["run_id"].as_str().unwrap())).status == 200;
    assert_eq!(runs.each_ref().map(is_kept), [false, false, false, true, true]);
    let opens = |index| mock.via(&service).post("/sessions", revision(index)).status == 201;
    assert_eq!([0, 1, 2, 3, 4].map(opens), [true, false, true, true, true]);
    pinned.via(&service).call("get_order", json!({ "order_id": "ord_1" })).result();
}
