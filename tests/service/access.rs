//! Tokens, workspaces, and the API's guarantees.

use reqwest::Method;
use serde_json::json;

use crate::support::{Api, Project, Store, serve};

on_both_stores!(a_token_reaches_only_what_is_its_own, a_refused_upload_or_deploy_changes_nothing);

const SESSION_ROUTES: [(Method, &str); 9] = [
    (Method::GET, ""),
    (Method::GET, "/state"),
    (Method::GET, "/changes"),
    (Method::GET, "/journal"),
    (Method::POST, "/fork"),
    (Method::POST, "/clock"),
    (Method::POST, "/reset"),
    (Method::POST, "/observe/list_invoices"),
    (Method::DELETE, ""),
];
const TOOL_ROUTES: [(Method, &str); 3] =
    [(Method::GET, "/tools"), (Method::POST, "/tools/list_invoices"), (Method::POST, "/mcp")];

fn send(api: &Api, (method, path): &(Method, &str)) -> crate::support::Reply {
    let body = match *path {
        "/mcp" => json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list" }),
        path if path.starts_with("/observe") => json!({ "result": 1 }),
        _ => json!({}),
    };
    let api = api.with("accept", "application/json, text/event-stream").with("content-type", "application/json");
    api.try_send(method.clone(), path, body.to_string()).unwrap()
}

fn a_token_reaches_only_what_is_its_own(store: Store) {
    let (service, mock) = serve(store, &Project::billing());
    let (session, sibling, stranger) = (mock.open(json!({ "id": "s" })), mock.session(), service.stranger());
    let (agent, env_id) = (session.as_agent(), mock.last_part());
    let forged =
        format!("{}.{}", agent.token.rsplit_once('.').unwrap().0, sibling.session_token.rsplit_once('.').unwrap().1);

    for route in SESSION_ROUTES.iter().chain(&TOOL_ROUTES) {
        for bad in ["", "wrong", &forged] {
            send(&session.with_token(bad), route).refusal(401, "unauthorized");
        }
        assert_eq!(
            send(&session.with_token(&stranger), route),
            send(&service.api().at("/mock/env_none/sessions/s"), route)
        );
        send(&session.with_token(&stranger), route).refusal(404, "not_found");
        send(&sibling.with_token(&agent.token), route).refusal(403, "forbidden");
    }
    SESSION_ROUTES.iter().for_each(|route| drop(send(&agent, route).refusal(403, "forbidden")));
    TOOL_ROUTES.iter().for_each(|route| drop(send(&agent, route).ok()));

    let stable = mock.with_token(&agent.token);
    assert_eq!(stable.call("list_invoices", "").ok()["seq"], 2, "at the stable URL, its own session answers");
    stable.post("/sessions", "").refusal(403, "forbidden");
    stable.with("mockyard-session", "other").call("list_invoices", "").refusal(403, "forbidden");
    for route in [(Method::GET, "/"), (Method::POST, "/sessions"), (Method::POST, "/tools/list_invoices")] {
        let message = send(&mock.with_token(&stranger), &route).refusal(404, "not_found");
        assert_eq!(
            message.replace(env_id, "env_none"),
            send(&service.api().at("/mock/env_none"), &route).refusal(404, "not_found")
        );
    }
    service.api().get("/mock/a%00b/").refusal(404, "not_found");
}

fn a_refused_upload_or_deploy_changes_nothing(store: Store) {
    let (service, mock) = serve(store, &Project::billing());
    let (api, environment) =
        (service.api().at("/api/v1"), service.api().at(&format!("/api/v1/environments/{}", mock.last_part())));
    let before = environment.get("").ok();
    let upload = |name: &str, text: &str| {
        let hash = mockyard_spec::files::chunk_hash(text.as_bytes());
        api.try_send(Method::PUT, &format!("/chunks/{hash}"), text.to_owned()).unwrap().ok();
        json!({ "files": { name: [hash] } })
    };

    let invalid = environment.post("/revisions", upload("plurai.config.yaml", "shape: round"));
    assert_eq!(invalid.body["error"]["diagnostics"][0]["location"]["column"], 8);
    invalid.refusal(422, "invalid_files");
    environment.post("/revisions", upload("../plurai.config.yaml", "{}")).refusal(400, "invalid_request");
    api.try_send(Method::PUT, "/chunks/abc", "other".into()).unwrap().refusal(400, "invalid_request");

    // The revision is valid, but the scenarios that would go with it name tools that it lacks.
    let files = upload("plurai.config.yaml", "tools: { ping: }");
    let revision = environment.post("/revisions", &files).ok()["revision"].take();
    environment
        .post("/deployments", json!({ "revision": revision, "sets": before["deployment"]["sets"] }))
        .refusal(422, "invalid_files");
    assert_eq!(environment.get("").ok(), before);
    assert_eq!(mock.open(json!({ "revision": revision })).call("ping", "").result(), json!({ "ok": true }));

    let hashes = json!({ "hashes": files["files"]["plurai.config.yaml"] });
    assert_eq!(api.post("/chunks/missing", &hashes).ok(), json!({ "hashes": [] }));
    assert_eq!(
        api.with_token(&service.stranger()).post("/chunks/missing", &hashes).ok(),
        hashes,
        "content is not shared between workspaces"
    );
    assert_eq!(
        [service.api().with_token("").get("/healthz").status, service.api().with_token("").get("/readyz").status],
        [200, 200]
    );
}
