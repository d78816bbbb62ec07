//! The API for environments and sets, and what `deploy` sends to it.

use serde_json::{Value, json};

use crate::support::{Api, Project, Service, Store, Tap, eventually, serve};

on_both_stores!(
    lists_are_paged_newest_first,
    an_environment_is_rolled_back_stopped_redeployed_and_deleted,
    a_posture_is_enforced_by_the_service
);

fn environment(service: &Service, mock: &Api) -> Api {
    service.api().at(&format!("/api/v1/environments/{}", mock.last_part()))
}

/// The value of `key` in each item, through every page.
fn paged(api: &Api, key: &str) -> Vec<Value> {
    let (mut values, mut query) = (Vec::new(), Some(String::new()));
    while let Some(after) = query {
        let page = api.get(&format!("?limit=2{after}")).ok();
        values.extend(page["items"].as_array().unwrap().iter().map(|item| item[key].clone()));
        query = page["next"].as_str().map(|next| format!("&after={next}"));
    }
    values
}

fn lists_are_paged_newest_first(store: Store) {
    let service = Service::start(store);
    for (collection, key) in
        [("environments", "env_id"), ("scenario-sets", "id"), ("eval-sets", "id"), ("corpora", "id")]
    {
        let api = service.api().at(&format!("/api/v1/{collection}"));
        let make = |_| (std::thread::sleep(std::time::Duration::from_millis(2)), api.post("", "").ok()[key].take()).1;
        let mut made: Vec<Value> = (0..5).map(make).collect();
        made.reverse();
        assert_eq!(paged(&api, key), made);
        assert_eq!(paged(&api.with_token(&service.stranger()), key), [0; 0]);
        api.get("?after=junk").refusal(400, "invalid_request");
        api.get("?limit=0").refusal(400, "invalid_request");
    }
}

fn an_environment_is_rolled_back_stopped_redeployed_and_deleted(store: Store) {
    let project = Project::full();
    let (service, mock) = serve(store, &project);
    let (api, other) = (environment(&service, &mock), service.replica());
    let first = api.get("").ok()["deployment"].take();
    project.edit("mocks.star", "invoice not found", "gone");
    project.edit("scenarios.yaml", "billed-twice", "renamed");
    service.deploy(&project);
    service.deploy(&project);
    let scenarios = service
        .api()
        .at(&format!("/api/v1/scenario-sets/{}", first["sets"]["scenario_set"]["set_id"].as_str().unwrap()));
    assert_eq!([paged(&api.at("/revisions"), "id").len(), paged(&scenarios.at("/versions"), "id").len()], [2, 2]);

    let rolled_back = service.run(&project, &["env", "rollback", "--json"]).json(0)["deployment"].take();
    assert_eq!((&rolled_back["revision"], &rolled_back["sets"]), (&first["revision"], &first["sets"]));
    assert_eq!(paged(&api.at("/deployments"), "number"), [4, 3, 2, 1]);
    api.post("/deployments", json!({ "revision": first["revision"], "replaces": 3 })).refusal(409, "stale");
    let session = mock.open(json!({ "scenario": "billed-twice" }));
    let call = |session: &Api| session.call("refund_invoice", json!({ "invoice_id": "x" }));
    assert_eq!(call(&session.via(&other)).tool_error("not_found"), "invoice not found");

    assert_eq!(service.run(&project, &["env", "stop", "--json"]).json(0)["state"], "stopped");
    call(&session).refusal(409, "stopped");
    mock.post("/sessions", "").refusal(409, "stopped");
    eventually(|| call(&session.via(&other)).status == 409);
    session.get("/journal").ok();
    assert_eq!(api.post("/redeploy", "").ok()["deployment"], rolled_back);
    call(&session.via(&other)).tool_error("not_found");

    scenarios.delete().ok();
    assert!(
        mock.post("/sessions", json!({ "scenario": "billed-twice" }))
            .refusal(404, "not_found")
            .contains("scenario set")
    );
    api.delete().ok();
    call(&session).refusal(404, "not_found");
    eventually(|| call(&session.via(&other)).status == 404);
    api.get("").refusal(404, "not_found");
}

fn a_posture_is_enforced_by_the_service(store: Store) {
    let (service, mock) = serve(store, &Project::billing());
    let api = environment(&service, &mock);
    let revision = api.get("").ok()["deployment"]["revision"].take();
    let mut upload = api.get(&format!("/revisions/{}", revision.as_str().unwrap())).ok();
    upload["posture"] = json!({ "key_fingerprint": "aaaa" });
    api.post("/revisions", &upload).refusal(409, "posture_mismatch");

    let set_id = service.api().post("/api/v1/trace-sets", "").ok()["id"].take();
    let versions = service.api().at(&format!("/api/v1/trace-sets/{}/versions", set_id.as_str().unwrap()));
    let with_key = |key: &str| versions.post("", json!({ "files": {}, "posture": { "key_fingerprint": key } }));
    let version = with_key("aaaa").ok();
    with_key("bbbb").refusal(409, "posture_mismatch");
    api.post("/deployments", json!({ "revision": revision, "sets": { "trace_set": version } }))
        .refusal(409, "posture_mismatch");
}

#[test]
fn a_deploy_sends_only_what_changed_and_an_interrupted_one_changes_nothing() {
    let (service, project) = (Service::start(Store::Embedded), Project::full());
    let tap = Tap::before(&service);
    let env_id = tap.run(&project, &[], &["deploy", "--json"]).json(0)["env_id"].take();
    assert!(tap.take().contains("five days"));
    tap.run(&project, &[], &["deploy", "--json"]).json(0);
    assert!(!tap.take().contains("PUT "));

    let api = service.api().at(&format!("/api/v1/environments/{}", env_id.as_str().unwrap()));
    let (before, manifest) = (api.get("").ok(), project.read("plurai.env.yaml"));
    project.edit("mocks.star", "invoice not found", "gone");
    project.write("rag_corpus/new.md", "Shipping is free.");
    tap.cut_at(Some("Shipping"));
    tap.run(&project, &[], &["deploy", "--json"]).json(3);
    assert_eq!((api.get("").ok(), project.read("plurai.env.yaml")), (before, manifest));
    let sent = tap.take();
    assert!(sent.contains("def refund_invoice") && !sent.contains("inv_5,u_1") && !sent.contains("Callers ask"));

    tap.cut_at(None);
    tap.run(&project, &[], &["deploy", "--json"]).json(0);
    assert!(!tap.take().contains("def refund_invoice"), "what arrived the first time is not sent again");
}
