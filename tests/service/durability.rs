//! Races, hang-ups, kills and lost logs.

use std::{
    io::Write,
    net::TcpStream,
    sync::atomic::{AtomicUsize, Ordering::SeqCst},
    time::Duration,
};

use redis::Commands;
use reqwest::Method;
use serde_json::json;

use crate::support::{Api, Project, Service, Store, TOKEN, at_once, eventually, serve};

on_both_stores!(
    every_acknowledged_call_is_journalled_once_after_kill_9,
    one_of_twelve_concurrent_redemptions_succeeds,
    two_busy_replicas_both_get_their_turns,
    a_client_that_hangs_up_leaves_the_session_working,
    replicas_that_start_together_share_one_first_workspace,
    another_replica_acts_at_once_on_a_deploy_a_stop_and_a_delete,
);

fn shop() -> Project {
    let world = "
  entity_types:
    stock: { records: { widget: { count: 100 } } }
    coupon: { records: { ONCE: { used: false } } }";
    let handlers = r#"
def adjust(world, by, label = None, spin = 0):
    for _ in range(spin):
        pass
    stock = world.get("stock", "widget")
    stock["count"] += by
    world.put("stock", "widget", stock)
    return stock["count"]

def redeem(world):
    if world.get("coupon", "ONCE")["used"]:
        fail("already used")
    world.put("coupon", "ONCE", {"used": True})
"#;
    Project::of_handlers(world, handlers)
}

fn every_acknowledged_call_is_journalled_once_after_kill_9(store: Store) {
    let (mut service, mock) = serve(store, &shop());
    let sessions: Vec<Api> = (0..4).map(|_| mock.session()).collect();
    let mut acknowledged = Vec::new();
    for round in 0..3 {
        let (answered, targets) =
            (AtomicUsize::new(0), sessions.iter().map(|session| session.via(&service)).collect::<Vec<_>>());
        let client = |client: usize| {
            let call = |number| {
                let label = format!("{round}/{client}/{number}");
                let reply = targets[client % 4].try_send(
                    Method::POST,
                    "/tools/adjust",
                    json!({ "by": 1, "label": label }).to_string(),
                );
                answered.fetch_add(1, SeqCst);
                Some((client % 4, label, reply.ok()?.ok()))
            };
            (0..100_000).map_while(call).collect::<Vec<_>>()
        };
        std::thread::scope(|scope| {
            let load = scope.spawn(|| at_once(16, client));
            eventually(|| answered.load(SeqCst) > 400);
            service.kill();
            acknowledged.extend(load.join().unwrap().concat());
        });
        service.restart();
    }

    assert!(acknowledged.len() > 1_200);
    for (index, session) in sessions.iter().map(|session| session.via(&service)).enumerate() {
        let journal = session.journal();
        for (_, label, reply) in acknowledged.iter().filter(|(session, ..)| *session == index) {
            let entries: Vec<_> = journal.iter().filter(|entry| entry["args"]["label"] == **label).collect();
            assert_eq!(entries.len(), 1, "{label}");
            assert_eq!((&entries[0]["seq"], &entries[0]["result"]), (&reply["seq"], &reply["result"]));
        }
        assert_eq!(session.call("adjust", json!({ "by": 0 })).result(), 100 + journal.len());
    }
}

fn one_of_twelve_concurrent_redemptions_succeeds(store: Store) {
    let (first, mock) = serve(store, &shop());
    let replicas = [first.replica(), first];
    for replica_count in [1, 2, 2, 2] {
        let session = mock.session();
        let replies = at_once(12, |index| session.via(&replicas[index % replica_count]).call("redeem", "{}").ok());
        assert_eq!(replies.iter().filter(|reply| reply.get("result").is_some()).count(), 1);
        assert_eq!(session.journal().len(), 12);
    }
}

fn two_busy_replicas_both_get_their_turns(store: Store) {
    let (first, mock) = serve(store, &shop());
    let (replicas, session) = ([first.replica(), first], mock.session());
    at_once(16, |index| {
        (0..40).for_each(|_| drop(session.via(&replicas[index % 2]).call("adjust", json!({ "by": 1 })).result()))
    });
    assert_eq!(session.changes(), json!({ "stock": { "widget": { "count": 740 } } }));
}

fn a_client_that_hangs_up_leaves_the_session_working(store: Store) {
    let (service, mock) = serve(store, &shop());
    let (session, address) = (mock.session(), service.url.trim_start_matches("http://"));
    for wait in 0..20 {
        let (body, path) = (
            json!({ "by": 1, "label": wait, "spin": 200_000 }).to_string(),
            session.url.trim_start_matches(&service.url),
        );
        let mut socket = TcpStream::connect(address).unwrap();
        let head = format!(
            "POST {path}/tools/adjust HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: {}",
            body.len()
        );
        socket.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).unwrap();
        std::thread::sleep(Duration::from_micros(wait * 400));
        drop(socket);
        let reply = session.call("adjust", json!({ "by": 1 })).ok();
        assert_eq!(reply["result"], 100 + reply["seq"].as_u64().unwrap());
    }
    let labels: Vec<_> = session.journal().iter().filter_map(|entry| entry["args"]["label"].as_u64()).collect();
    assert!(!labels.is_empty());
    assert_eq!(labels.iter().collect::<std::collections::HashSet<_>>().len(), labels.len());
}

fn replicas_that_start_together_share_one_first_workspace(store: Store) {
    let (variables, data_dir) =
        (store.variables().split_off(1), std::sync::Arc::new(tempfile::TempDir::new().unwrap()));
    let replicas = at_once(3, |_| Service::launch("serve", variables.clone(), data_dir.clone()));
    let tokens: Vec<_> = replicas.iter().filter_map(|replica| replica.greeting["token"].as_str()).collect();
    assert_eq!(tokens.len(), 1);
    for replica in &replicas {
        replica.api().with_token(tokens[0]).post("/api/v1/environments", "{}").ok();
    }
}

fn another_replica_acts_at_once_on_a_deploy_a_stop_and_a_delete(store: Store) {
    let project = shop();
    let (first, mock) = serve(store, &project);
    let (second, adjust) = (first.replica(), |session: &Api| session.call("adjust", json!({ "by": 0 })));
    let (there, environment) =
        (mock.via(&second), first.as_holder(TOKEN).at(&format!("/environments/{}", mock.get("").text("env_id"))));
    for count in [100, 101, 102] {
        assert_eq!(adjust(&there.session()).result(), count);
        assert_eq!(there.post("/tools/adjust", json!({ "by": 0 })).result(), count);
        project.edit("plurai.config.yaml", &count.to_string(), &(count + 1).to_string());
        first.deploy(&project);
    }
    let session = there.session();
    adjust(&session).result();
    environment.post("/stop", "").ok();
    adjust(&session).refusal(409, "stopped");
    environment.post("/redeploy", "").ok();
    adjust(&session).result();
    environment.delete().ok();
    adjust(&session).refusal(404, "not_found");
}

#[test]
fn a_session_that_redis_lost_is_not_made_again_by_name() {
    let (_service, mock) = serve(Store::RedisAlone, &shop());
    let (mut redis, env_id) = (redis::Client::open(Store::redis_url()).unwrap(), mock.get("").text("env_id"));
    mock.open(json!({ "id": "opened" }));
    let generated = mock.session().last_part().to_owned();
    let adjust = |name: &str| mock.with("mockyard-session", name).post("/tools/adjust", json!({ "by": 1 }));
    ["~default", "named", "opened", &generated].into_iter().for_each(|name| assert_eq!(adjust(name).result(), 101));
    let keys: Vec<String> = redis.keys(format!("*/{env_id}/*")).unwrap();
    redis.del::<_, ()>(keys).unwrap();

    ["~default", "named", "opened"].into_iter().for_each(|name| drop(adjust(name).refusal(409, "session_lost")));
    adjust(&generated).refusal(404, "not_found");
    mock.post("/sessions/~default/reset", "").ok();
    mock.at("/sessions/named").delete().ok();
    mock.open(json!({ "id": "opened" }));
    ["~default", "named", "opened"].into_iter().for_each(|name| assert_eq!(adjust(name).result(), 101));
}

#[test]
fn a_rewound_log_is_an_error_on_every_replica_until_a_reset() {
    let (service, mock) = serve(Store::RedisAlone, &shop());
    let (session, mut redis) = (mock.session(), redis::Client::open(Store::redis_url()).unwrap());
    let adjust = |session: &Api| session.call("adjust", json!({ "by": 1 }));
    adjust(&session).result();
    let key = redis.keys::<_, Vec<String>>(format!("*{}", session.last_part())).unwrap().remove(0);
    let backup: Vec<u8> = redis::cmd("DUMP").arg(&key).query(&mut redis).unwrap();
    adjust(&session).result();
    redis::cmd("RESTORE").arg((&key, 60_000, backup, "REPLACE")).exec(&mut redis).unwrap();

    let other = service.replica();
    adjust(&session.via(&other).with("mockyard-seq", 2)).refusal(409, "session_lost");
    adjust(&session).refusal(409, "session_lost");
    adjust(&session.via(&other)).refusal(409, "session_lost");
    session.post("/reset", "").ok();
    assert_eq!(adjust(&session.via(&other)).result(), 101);
}

#[test]
fn a_mock_counts_right_every_time() {
    let (_service, mock) = serve(Store::Embedded, &shop());
    for counts in at_once(8, |_| {
        let session = mock.session();
        [-30, 5, 1].map(|by| session.call("adjust", json!({ "by": by })).result())
    }) {
        assert_eq!(counts, [70, 75, 76]);
    }
}
