//! Every route that the router has, as everyone who could ask. One that is not in the table fails the test.

use std::collections::{BTreeSet, HashMap};

use regex::Regex;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Browser, PASSWORD, Service, Store, TOKEN, eventually, recording, shop};

on_both_stores!(every_route_admits_only_its_own);

const ROLES: [&str; 4] = ["viewer", "runner", "editor", "owner"];

/// Who may, then the methods and the path. `agent` is a viewer, or the session's own token; `caller` is a runner, or that.
const TABLE: &str = "
anyone GET /healthz /readyz /api/v1/openapi.json /static/style.css /static/icon.svg /oidc/start /oidc/callback
anyone GET,POST /sign-in /sign-up /join
anyone POST /sign-out
account GET / /authorize
account GET,POST /account
agent GET M M/ S/tools
agent * M/mcp S/mcp
caller POST M/tools/{tool} S/tools/{tool}
caller * S/ S/{*path}
viewer GET S S/state S/changes S/journal
runner POST M/sessions S/observe/{tool} S/fork S/clock S/reset
runner DELETE S
viewer GET A/workspace A/workspace/usage A/members A/chunks/{hash} A/environments E E/deployments E/revisions
viewer GET E/revisions/{revision} E/runs E/shares R R/attempts/{attempt_id} A/corpora/{set_id}/versions/{version}/search
viewer GET K K/{set_id} K/{set_id}/versions K/{set_id}/versions/{version}
runner POST A/chunks/missing A/environments E/revisions E/runs R/sessions R/attempts R/end K K/{set_id}/versions
runner PUT A/chunks/{hash}
editor POST E/stop E/redeploy E/rollback E/deployments
editor DELETE E R K/{set_id}
owner GET A/workspace/audit
owner GET,POST A/invitations A/tokens
owner PUT,DELETE A/members/{member_id} E/shares/{workspace_id}
owner DELETE A/invitations/{invitation_id} A/tokens/{token_id}
viewer GET W W/sets/{kind} W/sets/{kind}/{set_id} W/runs W/runs/{run_id} W/runs/{run_id}/compare W/members W/tokens W/usage
viewer GET W/runs/{run_id}/attempts/{attempt_id} P P/revisions P/diff P/map P/runs P/sessions P/sessions/{session}
viewer POST W/tokens W/authorize
maker POST W/tokens/{token_id}/revoke
runner POST P/sessions P/sessions/{session}/tools/{tool} P/sessions/{session}/fork P/sessions/{session}/delete
editor POST P/stop P/redeploy P/rollback
owner GET W/audit
owner POST W/members/{member_id}/role W/members/{member_id}/remove W/invitations W/invitations/{invitation_id}/revoke P/share P/unshare";

fn table() -> HashMap<(String, String), &'static str> {
    let prefixes = |letter: &str| match letter {
        "K" => ["scenario-sets", "eval-sets", "corpora", "trace-sets", "document-sets"]
            .map(|kind| format!("/api/v1/{kind}"))
            .to_vec(),
        "A" => vec!["/api/v1".into()],
        "E" => vec!["/api/v1/environments/{env_id}".into()],
        "R" => vec!["/api/v1/runs/{run_id}".into()],
        "M" => vec!["/mock/{env_id}".into()],
        "S" => vec!["/mock/{env_id}/sessions/{session}".into()],
        "W" => vec!["/w/{workspace}".into()],
        "P" => vec!["/w/{workspace}/environments/{env_id}".into()],
        _ => vec![letter.to_owned()],
    };
    let mut table = HashMap::new();
    for row in TABLE.trim().lines().map(|row| row.split(' ').collect::<Vec<_>>()) {
        for (letter, rest) in row[2..].iter().map(|path| path.split_at(1)) {
            for prefix in prefixes(letter) {
                table.extend(row[1].split(',').map(|method| ((method.to_owned(), format!("{prefix}{rest}")), row[0])));
            }
        }
    }
    table
}

/// A workspace with one of everything, whose ids fill the paths.
fn furnish(service: &Service, guest: &str) -> HashMap<&'static str, String> {
    let project = shop("- { id: s, expect: { actions: [] } }")
        .configure("anonymize: false")
        .with("evals.yaml", "- never: broken");
    let project = project.with("rag_corpus/a.md", "a").with("traces/a.md", "a").with("doc_examples/a.md", "a");
    project.record([recording("s", "> Hi")]);
    let (mock, api) = (service.deploy(&project), service.as_holder(TOKEN));
    let report = service.run(&project, &["replay", "recorded.jsonl", "--json"]).json(0);
    let (session, text) = (mock.session(), |value: &Value| value.as_str().unwrap().to_owned());
    let email = format!("{}@example.com", mock.last_part());
    Browser::invited(service, TOKEN, &email, "viewer");
    let mut ids = HashMap::from([
        ("env_id", mock.last_part().to_owned()),
        ("session", session.last_part().to_owned()),
        ("agent", session.session_token.clone()),
        ("tool", "get_order".to_owned()),
        ("path", "orders".to_owned()),
        ("kind", "scenario-sets".to_owned()),
        ("workspace", api.get("/workspace").text("workspace_id")),
        ("workspace_id", guest.to_owned()),
        ("hash", mockyard_spec::files::chunk_hash(b"a")),
        ("revision", text(&report["run"]["subject"]["revision"])),
        ("run_id", text(&report["run_id"])),
        ("attempt_id", text(&report["attempts"][0]["attempt_id"])),
        ("member_id", text(&api.get("/members").ok()["items"][0]["member_id"])),
        ("invitation_id", api.post("/invitations", json!({ "role": "viewer" })).text("invitation_id")),
        ("token_id", api.post("/tokens", json!({ "name": "spare", "role": "viewer" })).text("token_id")),
    ]);
    api.put(&format!("/environments/{}/shares/{guest}", ids["env_id"]), "").ok();
    ids.insert("sets", report["run"]["subject"]["sets"].to_string());
    ids
}

/// The address and a body that get as far as the operation.
fn request(path: &str, ids: &HashMap<&str, String>) -> (String, String) {
    let kinds = [
        ("eval-sets", "eval_set"),
        ("corpora", "corpus"),
        ("trace-sets", "trace_set"),
        ("document-sets", "doc_examples_set"),
    ];
    let set = serde_json::from_str::<Value>(&ids["sets"]).unwrap()
        [kinds.iter().find(|kind| path.contains(kind.0)).map_or("scenario_set", |kind| kind.1)]
    .take();
    let filled = Regex::new(r"\{\*?(\w+)\}").unwrap().replace_all(path, |name: &regex::Captures| {
        ids.get(&name[1]).map_or_else(|| set[&name[1]].as_str().unwrap().to_owned(), Clone::clone)
    });
    let (revision, last) = (&ids["revision"], path.rsplit('/').next().unwrap());
    let query = match last {
        "search" => "?q=a".to_owned(),
        "diff" => format!("?from={revision}&to={revision}"),
        "compare" => format!("?baseline={}", ids["run_id"]),
        "authorize" => "?hash=0".to_owned(),
        _ => String::new(),
    };
    let body = match last {
        _ if !path.starts_with("/api") && !path.starts_with("/mock") => {
            let guest = &ids["workspace_id"];
            return (
                format!("{filled}{query}"),
                format!("role=viewer&name=n&hash=0&at=0&to=1&guest={guest}&current=x&password=x"),
            );
        }
        "mcp" => json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list" }),
        "{tool}" if path.contains("observe") => json!({ "result": 1 }),
        "missing" => json!({ "hashes": [] }),
        "revisions" | "versions" => json!({ "files": {} }),
        "deployments" => json!({ "revision": revision }),
        "runs" => json!({ "subject": { "kind": "run", "revision": revision, "sets": {} }, "plan": {} }),
        "sessions" | "attempts" => json!({ "scenario": "s" }),
        "tokens" => json!({ "name": "n", "role": "viewer" }),
        "invitations" | "{member_id}" => json!({ "role": "viewer" }),
        _ => json!({}),
    };
    (format!("{filled}{query}"), body.to_string())
}

fn every_route_admits_only_its_own(store: Store) {
    let service = Service::start_with([store.variables(), vec![("MOCKYARD_LOG", "trace,sqlx=info".into())]].concat());
    eventually(|| service.log().contains("RouteId"));
    let log = service.log();
    let paths: BTreeSet<&str> = Regex::new(r#"RouteId\(\d+\): \\"([^"]+)\\""#)
        .unwrap()
        .captures_iter(&log)
        .map(|found| found.get(1).unwrap().as_str())
        .filter(|path| !path.contains("axum_fallback"))
        .collect();
    let (stranger, guest) =
        (service.stranger(), service.as_holder(&service.stranger()).get("/workspace").text("workspace_id"));
    let nobody = Browser::new(&service);
    let holding = |token: &str| {
        let headers = [
            ("authorization", format!("Bearer {token}")),
            ("accept", "application/json, text/event-stream".into()),
            ("content-type", "application/json".into()),
        ];
        Browser { headers: headers.to_vec(), ..nobody.clone() }
    };
    let members = ROLES.map(|role| Browser::invited(&service, TOKEN, &format!("{role}@example.com"), role));
    let tokens =
        ROLES.map(|role| service.as_holder(TOKEN).post("/tokens", json!({ "name": role, "role": role })).text("token"));
    let outsider = Browser::invited(&service, &stranger, "outsider@example.com", "owner");
    let document = service.as_holder("").get("/openapi.json").ok();

    let (table, mut walked, mut ids) = (table(), BTreeSet::new(), furnish(&service, &guest));
    let methods = [Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE];
    for (path, method) in paths.iter().flat_map(|path| methods.iter().map(move |method| (*path, method))) {
        let (address, body) = request(path, &ids);
        let ask = |who: &Browser| who.send(method.clone(), &address, body.clone());
        let (unknown, route) = (ask(&nobody), format!("{method} {path}"));
        if unknown.status == 405 {
            continue;
        }
        let key = [method.as_str(), "*"]
            .map(|method| (method.to_owned(), path.to_owned()))
            .into_iter()
            .find(|key| table.contains_key(key));
        let key = key.unwrap_or_else(|| panic!("{route} is not in the table"));
        let (least, is_page) = (table[&key], !path.starts_with("/api") && !path.starts_with("/mock"));
        walked.insert(key);
        if unknown.header("content-type").starts_with("text/html") || unknown.status == 303 {
            assert!(
                unknown.header("content-security-policy").starts_with("default-src 'none'; style-src 'self';"),
                "{route}"
            );
        }
        if is_page && *method == Method::POST {
            let from = |header: (&'static str, &str)| Browser {
                headers: vec![members[3].headers[1].clone(), (header.0, header.1.into())],
                ..nobody.clone()
            };
            for header in [("origin", "http://elsewhere.example"), ("sec-fetch-site", "same-site"), ("x-neither", "")] {
                assert!(ask(&from(header)).text.contains("not sent from this site"), "{route}");
            }
        }
        if least == "anyone" {
            assert!(unknown.status < 500, "{route}");
            continue;
        }

        // Neither kind of credential works in the other's place.
        let (askers, other, misplaced) = match is_page {
            true => (
                members.clone(),
                outsider.clone(),
                Browser { headers: [holding(TOKEN).headers, nobody.headers.clone()].concat(), ..nobody.clone() },
            ),
            false => (tokens.each_ref().map(|token| holding(token)), holding(&stranger), members[3].clone()),
        };
        for refused in [unknown, ask(&misplaced)] {
            assert!(
                if is_page { refused.header("location").starts_with("/sign-in") } else { refused.status == 401 },
                "{route}"
            );
        }
        if least == "account" {
            continue;
        }
        if path.contains("_id}") || path.contains("{workspace}") || (path.contains("{hash}") && *method == Method::GET)
        {
            assert_eq!(ask(&other).status, 404, "{route} as another workspace");
        }
        if !is_page {
            assert_eq!(
                ask(&holding(&ids["agent"])).status != 403,
                ["agent", "caller"].contains(&least),
                "{route} as the agent"
            );
        }
        if path.starts_with("/api") {
            assert_eq!(
                document["paths"][path][method.as_str().to_lowercase()]["security"],
                json!([{ "token": [] }]),
                "{route}"
            );
        }
        let rank = ROLES.iter().position(|role| *role == least).unwrap_or(match least {
            "agent" => 0,
            "caller" => 1,
            _ => 3,
        });
        let destroys = *method == Method::DELETE
            || ["delete", "remove", "revoke", "unshare", "stop"].iter().any(|verb| path.ends_with(verb));
        for (index, asker) in askers.iter().enumerate() {
            let (address, body) = request(path, &ids);
            let answer = asker.send(method.clone(), &address, body);
            let expected: &[u16] = match least {
                "maker" if index < rank => &[404],
                _ if index < rank => &[403],
                // No tool here has a route.
                _ if path.ends_with("{session}/") || path.ends_with("{*path}") => &[404],
                _ if *method == Method::GET && !path.ends_with("mcp") => &[200],
                _ => &[200, 201, 204, 303, 400, 405, 409, 422],
            };
            assert!(
                expected.contains(&answer.status),
                "{route} as {}: {} {}",
                ROLES[index],
                answer.status,
                answer.text
            );
            if destroys && answer.status < 400 {
                ids = furnish(&service, &guest);
            }
        }
    }
    assert_eq!(walked, table.into_keys().collect());

    let cookie = members[3].headers[1].1.rsplit('.').next().unwrap();
    let log = service.log();
    assert!(log.contains("/join") && log.contains("/api/v1/tokens"));
    for secret in [TOKEN, "myd_", "key_", cookie, ids["agent"].rsplit('.').next().unwrap(), PASSWORD, "a+long"] {
        assert!(!log.contains(secret), "the log holds {secret}");
    }
}
