//! Floods, slow clients and stopping.

use std::{
    io::{Read, Write},
    net::TcpStream,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    time::Duration,
};

use reqwest::Method;
use serde_json::json;

use crate::support::{Api, Browser, Project, Service, Store, TOKEN, at_once, eventually};

fn spinner() -> Project {
    Project::of_handlers(
        " {}",
        "def spin(world, turns = 0):\n    for _ in range(turns):\n        pass\n    return turns\n",
    )
}

fn start(variables: &[(&'static str, &str)]) -> (Service, Api) {
    let own = variables.iter().map(|(name, value)| (*name, value.to_string()));
    let service = Service::start_with(Store::Embedded.variables().into_iter().chain(own).collect());
    let mock = service.deploy(&spinner());
    (service, mock)
}

fn strangers_session(service: &Service) -> Api {
    let token = service.stranger();
    Api::new(service.run_as(&token, &spinner(), &["deploy", "--json"]).json(0)["url"].as_str().unwrap(), &token)
        .session()
}

fn connect(service: &Service, sent: &str) -> TcpStream {
    let mut socket = TcpStream::connect(service.url.trim_start_matches("http://")).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    socket.write_all(sent.as_bytes()).unwrap();
    socket
}

/// A request that lacks its body, `{}`.
fn unfinished(service: &Service, url: &str) -> TcpStream {
    let path = url.trim_start_matches(&service.url);
    let head = format!("POST {path} HTTP/1.1\r\nHost: x\r\nConnection: close\r\nAuthorization: Bearer {TOKEN}");
    connect(service, &format!("{head}\r\nContent-Length: 2\r\n\r\n"))
}

fn rest(mut socket: TcpStream) -> String {
    let mut reply = String::new();
    socket.read_to_string(&mut reply).unwrap();
    reply
}

fn finish(mut socket: TcpStream) -> String {
    socket.write_all(b"{}").unwrap();
    rest(socket)
}

fn gauge(service: &Service, name: &str) -> usize {
    let metrics =
        Browser { url: service.greeting["metrics_url"].as_str().unwrap().into(), headers: Vec::new() }.get("");
    let line = metrics.text.lines().find(|line| line.starts_with(name)).unwrap();
    line.rsplit(' ').next().unwrap().parse().unwrap()
}

const METRICS: (&str, &str) = ("MOCKYARD_METRICS_LISTEN", "127.0.0.1:0");

#[test]
fn a_workspace_gets_half_of_the_places_and_another_is_still_served() {
    let (service, mock) = start(&[("MOCKYARD_MAX_REQUESTS", "8"), METRICS]);
    let (session, quiet) = (mock.session(), strangers_session(&service));
    let call = format!("{}/tools/spin", session.url);
    let held: Vec<_> = (0..4).map(|_| unfinished(&service, &call)).collect();
    eventually(|| gauge(&service, "mockyard_requests_active") == 4);

    let refusal = rest(unfinished(&service, &call));
    assert!(refusal.starts_with("HTTP/1.1 503") && refusal.contains("retry-after: 1"), "{refusal}");
    assert_eq!(quiet.call("spin", "{}").result(), 0);
    held.into_iter().for_each(|socket| assert!(finish(socket).starts_with("HTTP/1.1 200")));
    assert_eq!(session.journal().len(), 4);
}

#[test]
fn connections_past_the_limit_are_told_so_and_the_process_still_counts_as_alive() {
    let (service, mock) = start(&[("MOCKYARD_MAX_CONNECTIONS", "30"), METRICS]);
    let busy: Vec<_> = (0..30).map(|_| unfinished(&service, &format!("{}/sessions", mock.url))).collect();
    eventually(|| gauge(&service, "mockyard_requests_active") == 30);
    let ask =
        |path: &str| rest(connect(&service, &format!("GET {path} HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n")));
    assert!(ask("/readyz").contains("retry-after: 1"));
    assert!(ask("/healthz").starts_with("HTTP/1.1 200"));
    drop(busy);
    eventually(|| gauge(&service, "mockyard_connections_open") == 0);

    let _idle: Vec<_> = (0..30).map(|_| connect(&service, "GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n")).collect();
    let first = ask("/readyz");
    assert!(first.starts_with("HTTP/1.1 503"), "{first}");
    eventually(|| ask("/readyz").starts_with("HTTP/1.1 200"));
}

#[test]
fn slow_clients_are_cut_off_and_hold_up_nobody() {
    let (service, mock) = start(&[]);
    let heads = [connect(&service, ""), connect(&service, "GET /healthz HTTP/1.1\r\nHo")];
    let bodies: Vec<_> = (0..40).map(|_| unfinished(&service, &format!("{}/sessions", mock.url))).collect();
    assert_eq!(mock.session().call("spin", "{}").result(), 0);
    assert!(bodies.iter().all(|socket| {
        socket.set_nonblocking(true).unwrap();
        let is_waiting = socket.peek(&mut [0]).is_err();
        socket.set_nonblocking(false).unwrap();
        is_waiting
    }));
    heads.into_iter().for_each(|socket| assert_eq!(rest(socket), ""));
    bodies.into_iter().for_each(|socket| assert!(rest(socket).starts_with("HTTP/1.1 408")));
}

#[test]
fn a_flood_of_slow_handlers_is_shed_and_demoted_while_another_workspace_is_answered() {
    let (service, mock) = start(&[]);
    let (quiet, is_over, refusals) = (strangers_session(&service), AtomicBool::new(false), AtomicUsize::new(0));
    let is_demoted = |id: &String| {
        let stat = std::fs::read_to_string(format!("/proc/{id}/stat")).unwrap_or_default();
        stat.rsplit(") ")
            .next()
            .unwrap()
            .split(' ')
            .nth(16)
            .is_some_and(|niceness| niceness.parse::<i32>().unwrap() >= 15)
    };
    let clients = 40 * std::thread::available_parallelism().unwrap().get().max(3);
    let flood = |_| {
        let (session, mut answered) = (mock.session(), 0);
        while !is_over.load(SeqCst) {
            match session.call("spin", json!({ "turns": 3_000_000 })) {
                reply if reply.status == 200 => answered += 1,
                reply => {
                    reply.refusal(503, "unavailable");
                    refusals.fetch_add(1, SeqCst);
                    std::thread::sleep(Duration::from_millis(100));
                }
            }
        }
        assert_eq!(session.journal().len(), answered, "a refused call has no effect");
    };
    std::thread::scope(|scope| {
        scope.spawn(|| at_once(clients, flood));
        let watched = scope.spawn(|| {
            eventually(|| {
                assert_eq!(quiet.call("spin", "{}").result(), 0);
                refusals.load(SeqCst) > 0 && service.workers().iter().any(is_demoted)
            })
        });
        let watched = watched.join();
        is_over.store(true, SeqCst);
        watched.unwrap();
    });
}

#[test]
fn at_sigterm_it_turns_unready_then_answers_what_is_under_way() {
    let (mut service, mock) = start(&[("MOCKYARD_SHUTDOWN_DELAY", "3s"), METRICS]);
    let session = mock.session();
    let under_way = unfinished(&service, &format!("{}/tools/spin", session.url));
    eventually(|| gauge(&service, "mockyard_requests_active") == 1);
    service.terminate();
    eventually(|| service.api().get("/readyz").status == 503);
    assert_eq!(session.call("spin", "{}").ok()["seq"], 1);
    eventually(|| service.api().try_send(Method::GET, "/healthz", String::new()).is_err());
    assert!(finish(under_way).contains(r#""seq":2"#));
    assert!(service.wait().success());
}

#[test]
fn a_request_that_never_ends_does_not_keep_it_from_stopping() {
    let (mut service, mock) = start(&[("MOCKYARD_SHUTDOWN_TIMEOUT", "200ms"), METRICS]);
    let stuck = unfinished(&service, &format!("{}/sessions", mock.url));
    eventually(|| gauge(&service, "mockyard_requests_active") == 1);
    service.terminate();
    assert!(service.wait().success());
    assert_eq!(rest(stuck), "");
}
