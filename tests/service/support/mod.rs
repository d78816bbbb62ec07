mod browser;
mod http;
mod model;
mod project;
mod proxy;
mod service;
mod shop;

use std::time::{Duration, Instant};

pub use self::{
    browser::{Browser, PASSWORD},
    http::{Api, Reply},
    model::Model,
    project::{Project, Ran, mockyard},
    proxy::{Proxy, Tap},
    service::{Service, Store, TOKEN},
    shop::{recording, shop},
};

/// A running service with `project` deployed, and the owner's client for its stable URL.
pub fn serve(store: Store, project: &Project) -> (Service, Api) {
    let service = Service::start(store);
    let mock = service.deploy(project);
    (service, mock)
}

#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(30), "it never came to hold");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub fn at_once<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let gate = std::sync::Barrier::new(count);
    std::thread::scope(|scope| {
        let (gate, work) = (&gate, &work);
        let threads: Vec<_> = (0..count).map(|index| scope.spawn(move || (gate.wait(), work(index)).1)).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}
